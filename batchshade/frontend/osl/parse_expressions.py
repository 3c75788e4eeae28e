"""Parse expressions, by precedence climbing."""

from __future__ import annotations

import re

from batchshade.frontend.core.operators import BINARY, UNARY
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.osl.cursor import Cursor
from batchshade.frontend.osl.syntax import Expression, Literal, Node
from batchshade.ir.oso_values import float32, int32, unquote
from batchshade.ir.verify import MAX_NESTING
from batchshade.types import BASIC_TYPES

TYPE_NAMES = frozenset({*BASIC_TYPES, "void"})
_KEYWORDS = TYPE_NAMES | {
    *("and", "break", "closure", "continue", "do", "else", "for", "if", "not", "or", "output", "return", "struct"),
    "while",
}
_RESERVED = frozenset({
    "bool", "case", "char", "class", "const", "default", "double", "enum", "extern", "false", "friend", "illuminance",
    "illuminate", "inline", "long", "private", "protected", "public", "short", "signed", "sizeof", "static", "switch",
    "template", "this", "true", "typedef", "uniform", "union", "unsigned", "varying", "virtual",
})  # fmt: skip
_NOT_NAMES = _KEYWORDS | _RESERVED
_ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "&=", "|=", "^=", "<<=", ">>="})
_STEPS = ("++", "--")
_NUMBER = re.compile(
    r"(?P<decimal>[0-9]+)|0[xX](?P<hex>[0-9a-fA-F]+)|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)


class ExpressionParser(Cursor):
    def __init__(self, tokens: list[Token], report: Report) -> None:
        super().__init__(tokens, tokens[-1])
        self.report = report
        self.depth = 0
        self.allows_empty_lists = False
        self._negated: Token | None = None

    def unexpected(self, wanted: str) -> Invalid:
        if self.token.text in _RESERVED:
            return Invalid(self.token, f"'{self.token.text}' is a reserved word")
        return super().unexpected(wanted)

    def is_name(self, token: Token) -> bool:
        return token.kind == "name" and token.text not in _NOT_NAMES

    def precedence(self, mark: str) -> int:
        """Zero for what is not a binary operator."""
        return BINARY[mark].precedence if mark in BINARY else 0

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.report.fatal(self.token, f"statements and expressions nest more than {MAX_NESTING} deep")

    def name(self) -> Token:
        if not self.is_name(self.token):
            raise self.unexpected("a name")
        return self.advance()

    def opens_metadata(self) -> bool:
        return self.token.text == "[" and self.peek().text == "["

    def comma_expression(self) -> Node:
        items = [self.expression()]
        at = self.token
        while self.accept(","):
            items.append(self.expression())
        return items[0] if len(items) == 1 else Expression(at, "comma", items)

    def expression_or_list(self) -> Node:
        if self.token.text != "{":
            return self.expression()
        self.descend()
        at = self.advance()
        items = self._items("}")
        if not items and not self.allows_empty_lists:
            self.report.error(at, "only a shader's parameter may have an empty initialiser list")
        self.depth -= 1
        return Expression(at, "list", items)

    def _items(self, closing: str) -> list[Node]:
        if self.accept(closing):
            return []
        items = [self.expression_or_list()]
        while self.accept(","):
            items.append(self.expression_or_list())
        if not self.accept(closing):
            raise self.unexpected(f"',' or '{closing}'")
        return items

    def expression(self, precedence: int = 0) -> Node:
        left = self._operand()
        while (level := self.precedence(self.token.text)) > precedence:
            at = self.advance()
            left = Expression(at, "binary", [left, self.expression(level)])
        if not precedence and self.token.text == "?":
            self.descend()
            at = self.advance()
            if_true = self.expression()
            self.expect(":")
            left = Expression(at, "ternary", [left, if_true, self.expression()])
            self.depth -= 1
        return left

    def _operand(self) -> Node:
        token = self.token
        if token.kind == "number":
            return Literal(self.advance(), self.number(token))
        self.descend()
        operand = self._reference() if self.is_name(token) and self.peek().text != "(" else self._value()
        self.depth -= 1
        return operand

    def _reference(self) -> Node:
        """A variable, or an assignment to it, which takes all that follows whatever operator came before."""
        target = self._variable()
        if self.token.text in _ASSIGNMENTS:
            return Expression(self.advance(), "assign", [target, self.expression()])
        if self.token.text in _STEPS:
            return Expression(self.advance(), "postfix", [target])
        return target

    def _variable(self) -> Node:
        node = Expression(self.name(), "name", [])
        while True:
            if self.accept("."):
                node = Expression(self.name(), "member", [node])
            elif self.token.text == "[" and not self.opens_metadata():
                at = self.advance()
                if node.form != "index":
                    node = Expression(at, "index", [node])
                node.operands.append(self.expression())
                self.expect("]")
            else:
                return node

    def _value(self) -> Node:
        token = self.token
        if token.kind == "string":
            return self._string()
        if token.text in UNARY:
            self._negated = self.peek() if token.text == "-" else None
            return Expression(self.advance(), "unary", [self._operand()])
        if token.text in _STEPS:
            return Expression(self.advance(), "prefix", [self._variable()])
        if token.text == "(":
            value = self._parenthesised()
        elif self.is_name(token) or token.text in TYPE_NAMES:
            self.advance()
            self.expect("(")
            value = Expression(token, "call", self._items(")"))
        else:
            raise self.unexpected("an expression")
        if self.token.text in (".", "[") and not self.opens_metadata():
            raise Invalid(self.token, f"'{self.token.text}' applies only to a variable: assign this value to one first")
        return value

    def _string(self) -> Node:
        at, pieces = self.token, []
        while self.token.kind == "string":
            pieces.append(unquote(self.advance().text))
        return Literal(at, "".join(pieces))

    def _parenthesised(self) -> Node:
        opening = self.advance()
        if self.token.text in TYPE_NAMES and self.peek().text == ")":
            type_name = self.advance()
            self.advance()
            return Expression(type_name, "cast", [self._operand()])
        inside = self.comma_expression()
        self.expect(")")
        if isinstance(inside, Expression) and inside.form == "comma":
            self.report.warning(opening, "these commas keep only the last value; a triple is written color(r, g, b)")
        return inside

    def number(self, token: Token) -> int | float:
        match = _NUMBER.fullmatch(token.text)
        if not match:
            hint = ": a float takes no suffix" if token.text[-1] in "fF" else ""
            raise Invalid(token, f"'{token.text}' is not a number{hint}")
        if not match.lastgroup:
            return float32(float(token.text))
        is_negated = token is self._negated  # -2147483648 fits
        base, greatest = (10, 2**31 - 1 + is_negated) if match.lastgroup == "decimal" else (16, 2**32 - 1)
        value = int(match[match.lastgroup].lstrip("0")[:12] or "0", base)
        if value > greatest:
            self.report.error(token, "this integer does not fit in 32 bits")
        return int32(value)
