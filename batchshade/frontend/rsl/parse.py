"""Parse RSL. Blocks, conditionals, loops and the recovery from errors are OSL's."""

from __future__ import annotations

from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.osl import syntax
from batchshade.frontend.osl.cursor import Cursor
from batchshade.frontend.osl.parse import Parser
from batchshade.frontend.osl.syntax import Block, Expression, Jump, Node
from batchshade.frontend.rsl.syntax import Declaration, Function, LightBlock
from batchshade.ir.oso_values import float32
from batchshade.types import UNSIZED

SHADER_KINDS = ("surface", "displacement", "light", "volume")

_OTHER_KINDS = ("imager", "transformation", "class")
_TYPES = ("float", "color", "point", "vector", "normal", "matrix", "string", "void")
_QUALIFIERS = ("uniform", "varying", "output", "extern")
_LIGHT_BLOCKS = ("illuminance", "illuminate", "solar")
_KEYWORDS = {*_TYPES, *_QUALIFIERS, *_LIGHT_BLOCKS, "if", "else", "for", "while", "break", "continue", "return"}
_LEVELS = ("||", "&&", "== !=", "< <= > >=", "+ -", "^", "* /", ".")
_PRECEDENCE = {mark: level for level, marks in enumerate(_LEVELS, 1) for mark in marks.split()}


def parse(tokens: list[Token], report: Report) -> list[syntax.Function | syntax.Struct]:
    return _Parser(tokens, report).file() if tokens else []


def _is_type(token: Token) -> bool:
    """Our library needs ints, to call OSL's."""
    return token.text in _TYPES or (token.text == "int" and token.source.is_bundled)


def _starts_declaration(token: Token) -> bool:
    return _is_type(token) or token.text in _QUALIFIERS


class _Parser(Parser):
    def unexpected(self, wanted: str) -> Invalid:
        return Cursor.unexpected(self, wanted)

    def is_name(self, token: Token) -> bool:
        return token.kind == "name" and token.text not in _KEYWORDS and not _is_type(token)

    def precedence(self, mark: str) -> int:
        return _PRECEDENCE.get(mark, 0)

    # Declarations

    def _definition(self) -> Function:
        token = self.token
        if token.text in _OTHER_KINDS and self.peek().kind == "name":
            raise Invalid(token, f"{token.text} shaders are not supported: only {', '.join(SHADER_KINDS)}")
        if token.text in SHADER_KINDS and self.peek().kind == "name":
            return self._routine(frozenset(), self.advance())
        if not _starts_declaration(token) and self.peek().text != "(":
            raise self.unexpected("a function or a shader")
        qualifiers, type_name = self._heading()
        if self.peek().text in ("=", ";", ",", "["):
            raise Invalid(self.token, "a variable can be declared only inside a shader or function")
        return self._routine(qualifiers, type_name)

    def _heading(self) -> tuple[frozenset[str], Token]:
        """A type that is left out is float."""
        qualifiers = set()
        while self.token.text in _QUALIFIERS:
            qualifiers.add(self.advance().text)
        if {"uniform", "varying"} <= qualifiers:
            raise Invalid(self.token, "nothing can be both uniform and varying")
        if _is_type(self.token):
            return frozenset(qualifiers), self.advance()
        if self.peek().kind == "name":
            raise self.unexpected(f"a type ({', '.join(_TYPES)})")
        return frozenset(qualifiers), self.token._replace(text="float")

    def _routine(self, qualifiers: frozenset[str], type_name: Token) -> Function:
        name, parameters = self.name(), list[syntax.Declaration]()
        self.expect("(")
        self.allows_empty_lists = True
        while not self.accept(")"):
            parameters += self._declarators(*self._heading())
            if self.token.text != ")" and not _starts_declaration(self.token):
                self.expect(";")
            while self.accept(";"):
                pass
        self.allows_empty_lists = False
        body = None if self.accept(";") else self._block().statements
        while self.accept(";"):
            pass
        return Function(name, type_name, parameters, [], body, qualifiers)

    def _declarators(self, qualifiers: frozenset[str], type_name: Token) -> list[Declaration]:
        found: list[Declaration] = []
        while not found or (self.accept(",") and not _starts_declaration(self.token) and self.token.text != ")"):
            name, length, size = self.name(), 0, None
            if self.accept("["):
                length, size = UNSIZED, None if self.token.text == "]" else self.expression()
                self.expect("]")
            initialiser = self.expression_or_list() if self.accept("=") else None
            found.append(
                Declaration(name, type_name, length, initialiser, "output" in qualifiers, [], size, qualifiers)
            )
        return found

    # Statements

    def _jump(self) -> Jump:
        at = self.advance()
        value = None if self.token.text == ";" else self.expression()
        self.expect(";")
        return Jump(at, value)

    def _simple_statement(self) -> Node:
        at = self.token
        if at.text in _LIGHT_BLOCKS:
            self.advance()
            self.expect("(")
            return LightBlock(at, self._items(")"), self._statement())
        if at.text == "gather" and self.peek().text == "(":
            raise Invalid(at, "'gather' is not in RISpec 3.2: it is a later extension")
        if _starts_declaration(at) or (self.is_name(at) and self.is_name(self.peek())):
            qualifiers, type_name = self._heading()
            if self.peek().text == "(":
                return self._routine(qualifiers, type_name)
            statement: Node = Block(at, [*self._declarators(qualifiers, type_name)], is_scope=False)
        else:
            statement = Block(at, []) if at.text == ";" else self.comma_expression()
        self.expect(";")
        return statement

    # Expressions

    def number(self, token: Token) -> float:
        value = float(token.text) if token.text.isdigit() else super().number(token)
        return float32(value % 2**32 if isinstance(value, int) else value)  # a float has no sign bit among its digits

    def _variable(self) -> Node:
        return self._indexed(Expression(self.name(), "name", []))

    def _indexed(self, node: Node) -> Node:
        while self.token.text == "[":
            node = Expression(self.advance(), "index", [node, self.expression()])
            self.expect("]")
        return node

    def _value(self) -> Node:
        token = self.token
        if token.kind == "string":
            return self._indexed(self._string())
        if token.text in ("-", "+", "!"):
            return Expression(self.advance(), "unary", [self._operand()])
        if _is_type(token):
            self.advance()
            names_space = self.token.kind == "string" and token.text not in ("float", "string")
            space: list[Node] = [self._string()] if names_space else []
            return Expression(token, "cast", [*space, self._operand()])
        if self.accept("("):
            if _is_type(self.token) and self.peek().text == ")":
                type_name, _ = self.advance(), self.advance()
                return Expression(type_name, "cast", [self._operand()])
            items = self._items(")")
            return items[0] if len(items) == 1 else Expression(token, "tuple", items)
        if not self.is_name(token):
            raise self.unexpected("an expression")
        self.advance()
        self.expect("(")
        return Expression(token, "call", self._items(")"))
