"""Check declarations and statements. An error abandons only its own statement, so that one run reports several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import UNKNOWN, assignable, compare_with_zero, convert, is_aggregate, literal
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.scopes import GLOBAL_NAMES, Names, with_closure_options
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Node, Series, Variable
from batchshade.frontend.osl import syntax
from batchshade.frontend.osl.check_expressions import ExpressionChecker, is_list
from batchshade.frontend.osl.parse import SHADER_KINDS
from batchshade.frontend.osl.parse_expressions import TYPE_NAMES
from batchshade.frontend.osl.syntax import Declaration
from batchshade.ir.shader import Kind, Metadatum
from batchshade.ir.verify import size_fault
from batchshade.stdlib.signature import Parameter, Signature
from batchshade.types import CLOSURE, UNSIZED, VOID, Type

MAX_STRUCT_MEMBERS = 10_000

_TYPE_WORDS = ("closure", *sorted(TYPE_NAMES))


def check(declarations: Sequence[syntax.Node], library: Names, report: Report) -> typed.Shader | None:
    return Checker(library, report).file(declarations, SHADER_KINDS)


def declare_library(functions: Sequence[syntax.Node], outer: Names = GLOBAL_NAMES) -> Names:
    """The names that every file starts with. A body is checked when first called, against these names alone."""
    checker = Checker(outer, Report())
    names = checker.scopes.stack[0]

    def declare(node: syntax.Function) -> None:
        signature = checker.signature(node)

        @cache
        def body() -> typed.Body:
            own = Checker(names, Report())
            checked = own.body(node, signature)
            own.report.stop_if_failed()
            return checked

        checker.scopes.declare(node.at, typed.Function(signature, node.at, body))

    for node in functions:
        assert isinstance(node, syntax.Function)
        declare(node)
    return names


@dataclass
class Frame:
    """The function being checked. The shader has no result."""

    result: Type | None = None
    loops: int = 0
    has_return: bool = False


class Checker(ExpressionChecker):
    def __init__(self, outermost: Names, report: Report) -> None:
        super().__init__(outermost, report)
        self._frame = Frame()
        # For each struct: how many members it has at all levels, and whether any is an array.
        self._contents: dict[str, tuple[int, bool]] = {}

    def file(self, declarations: Sequence[syntax.Node], shader_kinds: Sequence[str]) -> typed.Shader | None:
        shader = None
        for node in declarations:
            if not (isinstance(node, syntax.Function) and node.type_name.text in shader_kinds):
                self.statement(node)
            elif shader:
                self.report.error(node.at, f"a file holds one shader, and this has '{shader.name.text}' already")
            else:
                shader = self.shader(node)
        return shader

    # Types

    def _type(self, name: Token) -> Type:
        if name.text in _TYPE_WORDS:
            return Type(name.text)
        meaning = self.scopes.find(name.text)
        if isinstance(meaning, Type):
            return meaning
        words = _TYPE_WORDS + SHADER_KINDS * (not self.enclosing)
        self.report.error(name, f"'{name.text}' is not a type{self.scopes.suggest(name.text, (Type,), words)}")
        return UNKNOWN

    def _declared_type(self, node: Declaration, may_be_unsized: bool = False) -> Type:
        element = self._type(node.type_name)
        type = element.array(node.length)
        if element == UNKNOWN:
            return UNKNOWN
        if element == VOID:
            fault = f"'{node.at.text}' cannot be void"
        elif node.length == UNSIZED and not may_be_unsized:
            fault = f"array '{node.at.text}' needs a length: only an input, or a function's parameter, may lack one"
        elif node.length and type.struct and self._contents[type.struct][1]:
            fault = f"there can be no array of '{element}', since it has an array in it"
        else:
            fault = size_fault(type, 0)
        if fault:
            self.report.error(node.at, fault)
        return UNKNOWN if fault else type

    def _struct(self, node: syntax.Struct) -> None:
        name, fields = node.at.text, dict[str, Type]()
        for field in node.fields:
            if field.at.text in fields:
                self.report.error(field.at, f"struct '{name}' has a field '{field.at.text}' already")
            fields.setdefault(field.at.text, self._declared_type(field))
        inner = [self._contents[type.struct] for type in fields.values() if type.struct]
        members = len(fields) + sum(count for count, _ in inner)
        if members > MAX_STRUCT_MEMBERS:
            raise self.report.fatal(node.at, f"struct '{name}' has over {MAX_STRUCT_MEMBERS} members, at all levels")
        has_array = any(type.is_array for type in fields.values()) or any(has for _, has in inner)
        self.scopes.declare(node.at, Type("struct", 0, name))
        if name not in self.structs:
            self.structs[name], self._contents[name] = fields, (members, has_array)

    # Variables

    def _variable(self, node: Declaration, kind: Kind = Kind.LOCAL) -> typed.Declare:
        type = self._declared_type(node, may_be_unsized=kind is Kind.PARAM)
        initialiser = self._initialiser(node, type)
        variable = Variable(node.at.text, type, kind, node.at)
        self.scopes.declare(node.at, variable)
        return typed.Declare(node.at, VOID, variable, initialiser, self._metadata(node.metadata))

    def _initialiser(self, node: Declaration, type: Type) -> Node | None:
        if node.initialiser is None or type == UNKNOWN:
            return None
        try:
            if not is_list(node.initialiser):
                return self.for_assignment(node.at, self.expression(node.initialiser, type), type)
            if not is_aggregate(type) and type.components == 1:
                raise Invalid(node.at, f"a list cannot initialise a '{type}'")
            return self.expression(node.initialiser, type)
        except Invalid as fault:
            self.report.invalid(fault)
            return None

    def _metadata(self, nodes: list[Declaration]) -> tuple[Metadatum, ...]:
        found = []
        for node in nodes:
            errors, type = self.report.errors, self._declared_type(node)
            self.reserve(node.at, type)
            value = self._initialiser(node, type)
            if value and (values := typed.literal_values(value)):
                found.append(Metadatum(node.at.text, type, values))
            elif self.report.errors == errors:
                self.report.error(node.at, f"metadata '{node.at.text}' needs a literal value of type '{type}'")
        return tuple(found)

    # Functions

    def shader(self, node: syntax.Function) -> typed.Shader:
        metadata, parameters = self._metadata(node.metadata), []
        for each in node.parameters:
            parameters.append(self._variable(each, Kind.OUTPUT if each.is_output else Kind.PARAM))
            if each.initialiser is None:
                self.report.error(each.at, f"shader parameter '{each.at.text}' needs a default value")
            elif each.length and parameters[-1].variable.type.struct:
                self.report.error(each.at, "a shader's parameter cannot be an array of structs")
        statements = [self.statement(each) for each in node.body or ()]
        return typed.Shader(node.at, node.type_name.text, metadata, parameters, statements, self.structs)

    def signature(self, node: syntax.Function) -> Signature:
        parameters = []
        for each in node.parameters:
            if each.initialiser:
                self.report.error(each.at, "a function's parameter cannot have a default value")
            parameters.append(Parameter(self._declared_type(each, may_be_unsized=True), each.is_output, each.at.text))
        return Signature(node.at.text, self._type(node.type_name), tuple(parameters))

    def _function(self, node: syntax.Function) -> None:
        signature = self.signature(node)
        if signature.result == UNKNOWN or any(each.type == UNKNOWN for each in signature.parameters):
            # The error is reported, and a variable of no type keeps each call from adding another.
            self.scopes.stack[-1][signature.name] = Variable(signature.name, UNKNOWN)
        elif any(each.at.text == "builtin" for each in node.metadata):
            self.scopes.declare(node.at, typed.Function(with_closure_options(signature), node.at, is_builtin=True))
        elif node.body is None:
            self.scopes.declare(node.at, typed.Function(signature, node.at))
        else:
            body = self.body(node, signature)
            self.scopes.declare(node.at, typed.Function(signature, node.at, lambda: body))

    def body(self, node: syntax.Function, signature: Signature) -> typed.Body:
        outer = self._frame, self.size
        self._frame, self.size = Frame(signature.result), 0
        self.enclosing.append(signature.name)
        with self.scopes.inner():
            parameters = []
            for each, (type, is_output, name) in zip(node.parameters, signature.parameters, strict=True):
                parameters.append(Variable(name, type, at=each.at, is_read_only=not (is_output or type.is_array)))
                self.scopes.declare(each.at, parameters[-1])
            statements = [self.statement(each, signature.result) for each in node.body or ()]
        body = typed.Body(parameters, statements, self.size, self._frame.has_return)
        self.enclosing.pop()
        self._frame, self.size = outer
        return body

    # Statements

    def statement(self, node: syntax.Node, expected: Type = UNKNOWN) -> Node:
        """oslc expects a function's own result type of each expression that stands directly in its body."""
        self.size += 1
        try:
            match node:
                case syntax.Expression() | syntax.Literal():
                    return self.expression(node, expected)
                case syntax.Declaration():
                    return self._variable(node)
                case syntax.Block(is_scope=False):
                    return Series(node.at, VOID, [self.statement(each) for each in node.statements])
                case syntax.Block():
                    with self.scopes.inner():
                        return Series(node.at, VOID, [self.statement(each, expected) for each in node.statements])
                case syntax.If():
                    condition, if_true = self._test(node.condition), self.statement(node.if_true)
                    return typed.Choice(node.at, VOID, condition, if_true, self._optional(node.if_false, node.at))
                case syntax.Jump():
                    return self._jump(node)
                case syntax.Loop() if node.at.text == "for":
                    with self.scopes.inner():
                        return self._loop(node)
                case syntax.Loop():
                    return self._loop(node)
                case syntax.Function():
                    self._function(node)
                case syntax.Struct():
                    self._struct(node)
        except Invalid as fault:
            self.report.invalid(fault)
        return Series(node.at, VOID, [])

    def _optional(self, node: syntax.Node | None, at: Token) -> Node:
        return self.statement(node) if node else Series(at, VOID, [])

    def _test(self, node: syntax.Node) -> Node:
        """A condition whose error does not hide those of the statements under it."""
        try:
            return self.condition(node)
        except Invalid as fault:
            self.report.invalid(fault)
            return literal(node.at, 0)

    def _loop(self, node: syntax.Loop) -> Node:
        at, start = node.at, self._optional(node.start, node.at)
        condition = compare_with_zero(self._test(node.condition) if node.condition else literal(at, 1))
        step = self._optional(node.step, at)
        self._frame.loops += 1
        body = self.statement(node.body)
        self._frame.loops -= 1
        return typed.Loop(at, VOID, "dowhile" if at.text == "do" else at.text, start, condition, step, body)

    def _jump(self, node: syntax.Jump) -> Node:
        at, result = node.at, self._frame.result
        if at.text != "return":
            if not self._frame.loops:
                raise Invalid(at, f"'{at.text}' is outside any loop")
            return typed.Operation(at, VOID, at.text, [])
        if result is None:
            if node.value:
                raise Invalid(at, "a shader cannot return a value: assign it to an output parameter")
            return typed.Operation(at, VOID, "exit", [])
        self._frame.has_return = True
        value = self.expression(node.value, result) if node.value else None
        given = value.type if value else VOID
        if not assignable(result, given):
            hint = "; return a closure variable that was set to 0" if result == CLOSURE and value else ""
            raise Invalid(at, f"'{self.enclosing[-1]}' must return a '{result}', not a '{given}'{hint}")
        return typed.Return(at, VOID, value and convert(value, result))
