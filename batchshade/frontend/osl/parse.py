"""Parse declarations and statements. After a syntax error, parsing resumes at the next statement."""

from __future__ import annotations

from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.osl.parse_expressions import TYPE_NAMES, ExpressionParser
from batchshade.frontend.osl.syntax import Block, Declaration, Function, If, Jump, Loop, Node, Struct
from batchshade.types import UNSIZED

SHADER_KINDS = ("shader", "surface", "displacement", "volume")


def parse(tokens: list[Token], report: Report) -> list[Function | Struct]:
    """The declarations before the first syntax error: checking later ones would report its consequences."""
    return Parser(tokens, report).file() if tokens else []


class Parser(ExpressionParser):
    is_broken = False

    def file(self) -> list[Function | Struct]:
        declarations: list[Function | Struct] = []
        while self.token.kind != "end":
            try:
                declaration = self._definition()
            except Invalid as fault:
                self._recover(fault, 0)
                while self.accept("}") or self.accept(";"):
                    pass
            else:
                if not self.is_broken:
                    declarations.append(declaration)
        return declarations

    def _recover(self, fault: Invalid, depth: int) -> None:
        """Skip past the next ';' or braced block, or up to the brace that closes the present one."""
        if not (self.is_broken and fault.at.kind == "end"):
            self.report.invalid(fault)
        self.is_broken, self.depth, self.allows_empty_lists = True, depth, False
        braces = 0
        while self.token.kind != "end":
            text = self.token.text
            if text == "}" and not braces and self.peek().text not in (";", ",", ")"):
                return
            braces = max(0, braces + (text == "{") - (text == "}"))
            self.advance()
            if not braces and text in (";", "}") and self.token.text not in (";", ",", ")", "else"):
                return

    def _struct(self) -> Struct:
        self.advance()
        name = self.name()
        self.expect("{")
        fields: list[Declaration] = []
        while not fields or not self.accept("}"):
            fields += self._variables(self._type_name(), may_initialise=False)
        self.expect(";")
        return Struct(name, fields)

    def _definition(self) -> Function | Struct:
        if self.token.text == "struct":
            return self._struct()
        type_name = self._type_name()
        if self.peek().text in ("=", ";", ","):
            raise Invalid(self.token, "a variable can be declared only inside a shader or function")
        return self._function(type_name)

    def _type_name(self) -> Token:
        if self.token.text == "closure":
            closure = self.advance()
            # oslc takes any basic type here, and means the same closure by all of them.
            if self.token.text not in TYPE_NAMES:
                raise self.unexpected("'color'")
            self.advance()
            return closure
        if self.token.text not in TYPE_NAMES and not self.is_name(self.token):
            raise self.unexpected("a type")
        return self.advance()

    def _function(self, type_name: Token) -> Function:
        name = self.name()
        metadata = self._metadata()
        self.expect("(")
        self.allows_empty_lists = type_name.text in SHADER_KINDS
        parameters = []
        while not self.accept(")"):
            is_output = self.accept("output")
            parameter = self._declarator(self._type_name())
            parameter.is_output, parameter.metadata = is_output, self._metadata()
            parameters.append(parameter)
            self._separator(")")
        self.allows_empty_lists = False
        metadata += self._metadata()
        return Function(name, type_name, parameters, metadata, None if self.accept(";") else self._block().statements)

    def _separator(self, closing: str) -> None:
        """Lists of parameters and of metadata allow spare commas."""
        if self.token.text not in (",", closing):
            raise self.unexpected(f"',' or '{closing}'")
        while self.accept(","):
            pass

    def _metadata(self) -> list[Declaration]:
        items: list[Declaration] = []
        if self.opens_metadata():
            self.advance()
            self.advance()
            while not items or not self.accept("]"):
                items.append(self._declarator(self._type_name()))
                self._separator("]")
            self.expect("]")
        return items

    def _declarator(self, type_name: Token, may_initialise: bool = True) -> Declaration:
        name = self.name()
        length = self._array_length() if self.token.text == "[" and not self.opens_metadata() else 0
        initialiser = None
        if may_initialise and self.accept("="):
            if length and self.token.text != "{":
                raise self.unexpected("'{', since an array is initialised by a list")
            initialiser = self.expression_or_list()
        return Declaration(name, type_name, length, initialiser, False, [])

    def _array_length(self) -> int:
        self.advance()
        if self.accept("]"):
            return UNSIZED
        token = self.token
        length = self.number(token) if token.kind == "number" else None
        if not isinstance(length, int) or self.peek().text != "]":
            raise Invalid(token, "an array's length must be one integer literal")
        if length < 1:
            self.report.error(token, "an array's length must be at least 1")
        self.advance()
        self.advance()
        return max(length, 1)

    def _variables(self, type_name: Token, may_initialise: bool = True) -> list[Declaration]:
        variables = [self._declarator(type_name, may_initialise)]
        while self.accept(","):
            variables.append(self._declarator(type_name, may_initialise))
        self.expect(";")
        return variables

    def _block(self) -> Block:
        block = Block(self.expect("{"), [])
        depth = self.depth
        while not self.accept("}"):
            if self.token.kind == "end":
                raise Invalid(self.token, f"the '{{' on line {block.at.line} has no closing '}}'")
            try:
                block.statements.append(self._statement())
            except Invalid as fault:
                self._recover(fault, depth)
        return block

    def _statement(self) -> Node:
        statement: Node
        self.descend()
        match self.token.text:
            case "{":
                statement = self._block()
            case "if":
                at, condition, if_true = self.advance(), self._condition(), self._statement()
                statement = If(at, condition, if_true, self._statement() if self.accept("else") else None)
            case "for":
                statement = self._for()
            case "while":
                statement = Loop(self.advance(), None, self._condition(), None, self._statement())
            case "do":
                at, body = self.advance(), self._statement()
                self.expect("while")
                statement = Loop(at, None, self._condition(), None, body)
                self.expect(";")
            case "break" | "continue" | "return":
                statement = self._jump()
            case _:
                statement = self._simple_statement()
        self.depth -= 1
        return statement

    def _jump(self) -> Jump:
        at = self.advance()
        value = self.expression_or_list() if at.text == "return" and self.token.text != ";" else None
        self.expect(";")
        return Jump(at, value)

    def _simple_statement(self) -> Node:
        at = self.token
        if self.accept(";"):
            return Block(at, [])
        names_type = at.text in TYPE_NAMES and self.peek().text != "("
        if names_type or at.text == "closure" or (self.is_name(at) and self.is_name(self.peek())):
            type_name = self._type_name()
            if self.peek().text == "(":
                return self._function(type_name)
            return Block(at, [*self._variables(type_name)], is_scope=False)
        expression = self.comma_expression()
        self.expect(";")
        return expression

    def _condition(self) -> Node:
        self.expect("(")
        condition = self.comma_expression()
        self.expect(")")
        return condition

    def _for(self) -> Loop:
        at = self.advance()
        self.expect("(")
        start = self._simple_statement()
        condition = None if self.token.text == ";" else self.comma_expression()
        self.expect(";")
        step = None if self.token.text == ")" else self.comma_expression()
        self.expect(")")
        return Loop(at, start, condition, step, self._statement())
