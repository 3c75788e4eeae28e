"""Check RSL's declarations: variables, functions and the shader."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import UNKNOWN, literal, zero
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Constant, Function, Node, Variable, reference
from batchshade.frontend.osl import syntax
from batchshade.frontend.osl.check_expressions import is_list
from batchshade.frontend.rsl import syntax as rsl
from batchshade.frontend.rsl.check_expressions import function_key
from batchshade.frontend.rsl.check_statements import Routine, Statements, block
from batchshade.frontend.rsl.environment import INTERPOLATED, Environment
from batchshade.frontend.rsl.parse import SHADER_KINDS
from batchshade.ir.shader import Kind
from batchshade.stdlib.signature import Parameter, Signature
from batchshade.types import FLOAT, UNSIZED, VOID, Type

Definitions = Mapping[str, Sequence[syntax.Function]]


def check(declarations: Sequence[syntax.Node], library: Definitions, environment: Environment) -> typed.Shader | None:
    for node in declarations:
        if isinstance(node, syntax.Function) and node.type_name.text in SHADER_KINDS:
            environment.kind, environment.name = node.type_name.text, node.at.text
    return _Checker(environment, _Library(library, environment)).file(declarations, SHADER_KINDS)


class _Library(Mapping[str, list[Function]]):
    """Its functions use the shader's globals and lights, so each shader checks afresh those that it calls."""

    def __init__(self, definitions: Definitions, environment: Environment) -> None:
        self._definitions, self._environment = definitions, environment
        self._declared: dict[str, list[Function]] = {}

    def __getitem__(self, name: str) -> list[Function]:
        if name not in self._declared:
            self._declared[name] = [*map(self._declare, self._definitions[name])]
        return self._declared[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._definitions)

    def __len__(self) -> int:
        return len(self._definitions)

    def _declare(self, node: syntax.Function) -> Function:
        checker = _Checker(self._environment, self)
        signature = checker.signature(node)
        return Function(signature, node.at, cache(lambda: checker.body(node, signature)))


class _Checker(Statements):
    def _declared_type(self, node: syntax.Declaration, may_be_unsized: bool = False) -> Type:
        assert isinstance(node, rsl.Declaration)
        if node.size:
            size = self._number(node.size)
            if not (isinstance(size, Constant) and size.type == FLOAT and 1 <= float(size.values[0]) < 2**31):
                self.report.error(node.size.at, "an array's length must be a constant, and at least 1")
                return UNKNOWN
            node.length = int(size.values[0])
        elif node.length and not may_be_unsized and isinstance(items := node.initialiser, syntax.Expression):
            node.length = len(items.operands) if is_list(items) and items.operands else UNSIZED
        return super()._declared_type(node, may_be_unsized)

    def _number(self, node: syntax.Node) -> Node | None:
        try:
            return self.expression(node)
        except Invalid as fault:
            self.report.invalid(fault)
            return None

    def _initial_value(self, node: rsl.Declaration, type: Type) -> Node | None:
        """One value fills a whole array."""
        self.wants_uniform, given = "uniform" in node.qualifiers, node.initialiser
        is_array = given and isinstance(other := self.scopes.find(given.at.text), Variable) and other.type.is_array
        fills = type.length > 0 and not is_list(given) and not is_array
        value = self._initialiser(node, type.element if fills else type)
        self.wants_uniform = False
        return self._filled(node.at, type, value) if value and fills else value

    def _filled(self, at: Token, type: Type, value: Node) -> Node:
        self.reserve(at, type)
        if values := typed.literal_values(value):
            return Constant(at, type, values * type.length)
        once = Variable("", type.element)
        self.details.assign(at, once, value)
        copies = typed.Aggregate(at, type, [reference(at, once)] * type.length)
        return typed.Series(at, type, [typed.Declare(at, VOID, once, value), copies])

    def _declare(self, node: rsl.Declaration, variable: Variable) -> None:
        if node.at.text in self.scopes.stack[-1]:
            self.report.warning(node.at, f"'{node.at.text}' is already declared in this scope")
        self.scopes.stack[-1][node.at.text] = variable
        self.details.declare(variable, node.qualifiers)

    def _variable(self, node: syntax.Declaration, kind: Kind = Kind.LOCAL) -> typed.Declare:
        assert isinstance(node, rsl.Declaration)
        type = self._declared_type(node, may_be_unsized=kind is Kind.PARAM)
        value, variable = self._initial_value(node, type), Variable(node.at.text, type, kind, node.at)
        self._declare(node, variable)
        if value and kind is Kind.LOCAL:
            self.details.assign(node.at, variable, value)
        metadata = INTERPOLATED * (kind is Kind.PARAM and "varying" in node.qualifiers)
        return typed.Declare(
            node.at, VOID, variable, value or (zero(node.at, type) if type != UNKNOWN else None), metadata
        )

    def statement(self, node: syntax.Node, expected: Type = UNKNOWN) -> Node:
        if not (isinstance(node, rsl.Declaration) and "extern" in node.qualifiers):
            return super().statement(node)
        name, type = node.at.text, Type(node.type_name.text)
        try:
            outer = self.expression(syntax.Expression(node.at, "name", [])).type.element
            if not outer.equivalent(type):
                raise Invalid(node.at, f"extern '{name}' is a '{outer}', not a '{type}'")
        except Invalid as fault:
            self.report.invalid(fault)
        return block(node.at)

    # Functions

    def signature(self, node: syntax.Function) -> Signature:
        parameters = [
            Parameter(self._declared_type(each, True), each.is_output, each.at.text) for each in node.parameters
        ]
        return Signature(node.at.text, Type(node.type_name.text), tuple(parameters))

    def _function(self, node: syntax.Function) -> None:
        signature = self.signature(node)
        if node.body is None or any(each.type == UNKNOWN for each in signature.parameters):
            return
        body = self.body(node, signature)
        # Arguments are passed by reference, so one that is written is an output, though it may not say so.
        parameters = tuple(
            each._replace(is_output=each.is_output or variable in self.environment.written)
            for each, variable in zip(signature.parameters, body.parameters, strict=True)
        )
        signature = signature._replace(parameters=parameters, result=signature.result if body.has_return else VOID)
        scope, key = self.scopes.stack[-1], function_key(node.at.text)
        earlier = scope.get(key)
        scope[key] = [Function(signature, node.at, lambda: body), *(earlier if isinstance(earlier, list) else ())]

    def body(self, node: syntax.Function, signature: Signature) -> typed.Body:
        assert isinstance(node, rsl.Function)
        outer = self._frame, self.size
        frame = self._frame = Routine(signature.result)
        self.size, parameters = 0, []
        self.enclosing.append(signature.name)
        with self.scopes.inner():
            for each, (type, is_output, name) in zip(node.parameters, signature.parameters, strict=True):
                assert isinstance(each, rsl.Declaration)
                parameters.append(Variable(name, type, at=each.at, is_read_only=not is_output))
                self._declare(each, parameters[-1])
                # Each call knows whether its argument varies.
                self.details.varying.discard(parameters[-1])
            statements = [self.statement(each) for each in node.body or ()]
        body = typed.Body(parameters, statements, self.size, frame.has_return)
        self.enclosing.pop()
        self._frame, self.size = outer
        varying = [value for value in frame.returned if self.details.varies(value)]
        if varying and "uniform" in node.qualifiers:
            self.report.error(varying[0].at, f"'{signature.name}' is uniform, and cannot return a varying value")
        if varying or "varying" in node.qualifiers:
            self.details.varying_bodies.add(id(body))
        return body

    def shader(self, node: syntax.Function) -> typed.Shader:
        at, environment = node.at, self.environment
        self._frame, declared, views = Routine(VOID), list[typed.Declare](), {}
        self.scopes.stack += [{**environment.inputs}, {}]
        for each in node.parameters:
            if each.at.text in self.scopes.stack[-1]:
                self.report.error(each.at, f"there are two parameters named '{each.at.text}'")
            if each.initialiser is None:
                self.report.error(each.at, f"shader parameter '{each.at.text}' needs a default value")
            declared.append(self._variable(each, Kind.OUTPUT if each.is_output else Kind.PARAM))
        names = self.scopes.stack.pop()
        self.scopes.stack[-1:] = [names, {}]
        for each, declaration in zip(node.parameters, declared, strict=True):
            parameter = declaration.variable
            if isinstance(each, rsl.Declaration) and not each.is_output and parameter.type.length != UNSIZED:
                view = Variable(parameter.name, parameter.type, at=each.at, is_read_only=True)
                names[parameter.name], views[view] = view, parameter
                self.details.declare(view, each.qualifiers)
        statements = [self.statement(each) for each in node.body or ()]
        if self._frame.has_return:
            statements = [typed.Call(at, VOID, at.text, typed.Body([], statements, 0, True), [], ())]
        for declaration in declared:
            if environment.kind == "displacement" and (output := declaration.variable).kind is Kind.OUTPUT:
                name = self.message_name(literal(at, output.name))
                statements.append(typed.Operation(at, VOID, "setmessage", [name, reference(at, output)]))
        parameters, start = environment.interface(at, declared)
        start += [environment.inside(at, view, parameter) for view, parameter in views.items()]
        return typed.Shader(at, environment.kind, (), parameters, [*start, *statements], {})
