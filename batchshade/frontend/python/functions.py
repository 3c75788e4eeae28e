"""Check a shader's function, and each helper once for each list of argument types."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping
from functools import cache
from types import FunctionType
from typing import Any

from batchshade.errors import InputError
from batchshade.frontend.builder import RESERVED_NAMES
from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import UNKNOWN, zero
from batchshade.frontend.core.report import Invalid, line_of
from batchshade.frontend.core.scopes import WRITABLE_GLOBALS
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Node, Variable, reference
from batchshade.frontend.python.definition import Annotation, Definition
from batchshade.frontend.python.statements import Body, Statements
from batchshade.frontend.python.values import fit
from batchshade.ir.shader import Kind, Metadatum
from batchshade.stdlib.signature import Parameter, Signature
from batchshade.types import UNSIZED, VOID, Type

RESULT = "result"


class Functions(Statements):
    def __init__(self) -> None:
        super().__init__()
        self._definition = cache(Definition)
        self._helpers: dict[tuple[FunctionType, tuple[Parameter, ...]], typed.Function | Invalid] = {}
        self._callers: list[FunctionType] = []

    def shader(self, definition: Definition, kind: str, metadata: Mapping[str, Any]) -> typed.Shader:
        self.frame = Body(definition)
        tree, at = definition.tree, definition.token(definition.tree, definition.name)
        self._check_heading(definition)
        parameters = []
        for argument in definition.arguments:
            default = definition.signature.parameters[argument.arg].default
            annotation = definition.annotation_of(argument.arg, argument)
            parameters.append(self._parameter(self.at(argument, argument.arg), annotation, default))
        variables, result = [each.variable for each in parameters], None
        if (returned := definition.annotation_of("return", tree)).type not in (None, VOID):
            if RESULT in definition.signature.parameters:
                raise Invalid(at, f"the returned value is the output '{RESULT}', so no parameter can have that name")
            output = returned._replace(is_output=True)
            parameters.append(self._parameter(at._replace(text=RESULT), output, inspect.Parameter.empty))
            result = parameters[-1].variable
        outputs = [variable for variable in variables if variable.kind is Kind.OUTPUT]
        statements = self._body(definition, variables, outputs, result, is_shader=True)
        help = {"help": text} if (text := ast.get_docstring(tree)) else {}
        return typed.Shader(
            at, kind, self._metadata(at, help | dict(metadata)), parameters, statements, self.osl.structs
        )

    def _check_heading(self, definition: Definition) -> None:
        if rest := definition.tree.args.vararg or definition.tree.args.kwarg:
            raise Invalid(definition.token(rest), "a shader cannot use '*args' or '**kwargs'")

    def _parameter(self, at: Token, annotation: Annotation, default: Any) -> typed.Declare:
        name, type = at.text, annotation.type
        if name in RESERVED_NAMES or not name.isascii():
            raise Invalid(at, f"a parameter cannot be named '{name}': use ASCII, and no global's or type's name")
        if default is not inspect.Parameter.empty:
            value = self.constant(at, default, type or UNKNOWN)
        elif type and not type.is_array and type != VOID:
            value = zero(at, type)
        else:
            raise Invalid(at, f"parameter '{name}' needs {'a default' if type else 'a type, as in x: float'}")
        type = type or value.type
        if type.struct:
            raise Invalid(at, f"parameter '{name}' cannot be a tuple, except of three numbers")
        value = fit(value, type, f"parameter '{name}'")
        if annotation.is_output:
            variable = Variable(name, type.array(value.type.length), Kind.OUTPUT, at)
        else:
            variable = Variable(name, type, Kind.PARAM, at)
        return typed.Declare(at, VOID, variable, value, self._metadata(at, annotation.metadata))

    def _metadata(self, at: Token, data: Mapping[str, Any]) -> tuple[Metadatum, ...]:
        found = []
        for name, value in data.items():
            node = self.constant(at, value)
            if not (str(name).isidentifier() and (values := typed.literal_values(node))):
                raise Invalid(at, f"metadata {name!r} needs an identifier for its name, and a constant value")
            found.append(Metadatum(name, node.type, values))
        return tuple(found)

    def call_helper(self, node: ast.Call, function: Any) -> Node:
        at = self.at(node)
        if not isinstance(function, FunctionType):
            return super().call_helper(node, function)
        if function in self._callers:
            raise Invalid(at, f"'{function.__name__}' cannot call itself: a shader has no recursion")
        try:
            definition = self._definition(function)
            keywords = {keyword.arg or "": keyword.value for keyword in node.keywords}
            given = definition.signature.bind(*node.args, **keywords).arguments
        except (InputError, TypeError) as error:
            raise Invalid(at, f"cannot call '{ast.unparse(node.func)}': {error}") from None
        arguments, parameters = [], []
        try:
            self._check_heading(definition)
            for argument in definition.arguments:
                name = argument.arg
                type, is_output, _ = definition.annotation_of(name, argument)
                if name in given:
                    value = self.expression(given[name], type or UNKNOWN)
                else:
                    value = self.constant(at, definition.signature.parameters[name].default, type or UNKNOWN)
                if value.type == VOID:
                    raise Invalid(value.at, f"argument '{name}' has no value")
                arguments.append(fit(value, type, f"argument '{name}'") if type and not is_output else value)
                type = (type or value.type).array(value.type.length if not type or type.is_array else 0)
                parameters.append(Parameter(type, is_output, name))
            helper = self._helper(definition, tuple(parameters))
        except Invalid as fault:
            if fault.at.source is not at.source:
                fault.notes = [*fault.notes, f"called from {line_of(at)}"]
            raise
        return self.osl.apply(at, helper, arguments)

    def _helper(self, definition: Definition, parameters: tuple[Parameter, ...]) -> typed.Function:
        """A fault is remembered too, since each of the callers may be checked more than once."""
        key = (definition.function, parameters)
        if key not in self._helpers:
            caller, size = self.frame, self.osl.size
            try:
                self._helpers[key] = self._checked(definition, parameters)
            except Invalid as fault:
                self._helpers[key] = fault
            self.frame, self.osl.size = caller, size
        if isinstance(helper := self._helpers[key], Invalid):
            raise Invalid(helper.at, helper.message, helper.notes)
        return helper

    def _checked(self, definition: Definition, parameters: tuple[Parameter, ...]) -> typed.Function:
        tree = definition.tree
        tokens = [definition.token(argument, argument.arg) for argument in definition.arguments]
        variables = [Variable(each.name, each.type, at=at) for each, at in zip(parameters, tokens, strict=True)]
        outputs = [variable for variable, each in zip(variables, parameters, strict=True) if each.is_output]
        declared = definition.annotation_of("return", tree).type
        result = Variable("the result", declared) if declared and not declared.is_array else None
        statements = self._body(definition, variables, outputs, result)
        type: Type = self.frame.result.type if self.frame.result else VOID
        if type.length == UNSIZED:
            raise Invalid(self.at(tree), f"'{definition.name}' cannot return a list whose length is not fixed")
        if type != VOID and not _always_returns(tree.body):
            raise Invalid(self.at(tree), f"'{definition.name}' may reach its end without returning a value")
        body = typed.Body(variables, statements, self.osl.size, has_return=True)
        return typed.Function(Signature(definition.name, type, parameters), body=lambda: body)

    def _body(
        self,
        definition: Definition,
        parameters: list[Variable],
        outputs: list[Variable],
        result: Variable | None,
        is_shader: bool = False,
    ) -> list[Node]:
        assigned, changed = _targets(definition.tree)
        at, widened, depth = definition.token(definition.tree), dict[tuple[int, int], Type](), len(self._callers)
        reserved = self.osl.reserved
        while True:
            self._callers[depth:] = [definition.function]
            frame = self.frame = Body(definition, assigned, widened=widened, result=result, is_shader=is_shader)
            frame.variables |= {
                name: self.global_(at, name) for name in WRITABLE_GLOBALS if is_shader and name in assigned
            }
            self.osl.size, self.osl.reserved, copies = 0, reserved, []
            for each in parameters:
                # Python passes values, except that a list's items are shared.
                is_changed = each.name in assigned or (each.name in changed and not each.type.is_array)
                if is_changed and each not in outputs and each.at:
                    copies.append(self.assign_name(each.at, reference(each.at, each)))
                else:
                    frame.variables[each.name] = each
            try:
                statements = self.block(definition.tree.body)
            except Invalid:
                if not frame.is_stale:
                    raise
            if frame.is_stale:
                continue
            del self._callers[depth:]
            for variable in frame.locals:
                variable.name = variable.name.encode("ascii", "backslashreplace").decode().replace("\\", "_")
            declarations = [typed.Declare(at, VOID, each, zero(at, each.type)) for each in frame.locals]
            return [*declarations, *copies, *statements]


def _targets(tree: ast.FunctionDef) -> tuple[set[str], set[str]]:
    """The names that are assigned, and those of which a part is."""
    assigned, changed = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            assigned.add(node.id)
        elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            while isinstance(node, ast.Subscript | ast.Attribute):
                node = node.value
            changed.add(ast.unparse(node))
    return assigned, changed


def _always_returns(block: list[ast.stmt]) -> bool:
    match block[-1:]:
        case [ast.If() as last]:
            return _always_returns(last.body) and _always_returns(last.orelse)
        case [ast.Return()] | [ast.While(test=ast.Constant(value=True))]:
            return True
    return False
