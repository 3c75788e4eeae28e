"""RSL's expressions. Unlike in OSL, every number is a float, and a function may share a variable's name."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from batchshade.errors import did_you_mean
from batchshade.frontend import osl
from batchshade.frontend.core import overloads, typed
from batchshade.frontend.core.conversions import SCALARS, UNKNOWN, convert, literal
from batchshade.frontend.core.operators import ARITHMETIC, BINARY
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.scopes import Scopes
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Constant, Function, Node, Variable
from batchshade.frontend.osl import syntax
from batchshade.frontend.osl.check import Checker
from batchshade.frontend.osl.syntax import Expression
from batchshade.frontend.rsl.details import variable_of
from batchshade.frontend.rsl.environment import Environment
from batchshade.ir.oso_values import float32
from batchshade.types import COLOR, FLOAT, INT, MATRIX, STRING, VECTOR, Type

# The types of `name[3]` and `matrix[3]`, which exist only where they are expected: in a lookup, and before an index.
CHANNEL = Type("texture channel")
_ROW = Type("row of a matrix")

_CONSTANTS = {"PI": float32(math.pi), "ncomps": 3.0}
_COMPUTED = ("du", "dv")
_PRODUCTS = {".": "dot", "^": "cross"}
_FROM_SPACE = {"color": "_from_color_space", "matrix": "_from_matrix_space"}
_FROM_SPACE |= {"point": "transform", "vector": "vtransform", "normal": "ntransform"}


def function_key(name: str) -> str:
    return f"{name}()"


class Expressions(Checker):
    def __init__(self, environment: Environment, library: Mapping[str, list[Function]]) -> None:
        super().__init__({**environment.globals}, environment.report)
        self.environment, self.details, self.library = environment, environment.details, library
        self.scopes.stack.append({})
        self._osl = Scopes(osl.standard_library()[1], self.report)
        self._forms["tuple"] = self._tuple
        # The value being checked is to be stored in a uniform variable.
        self.wants_uniform = False

    def osl_functions(self, name: str) -> list[Function]:
        functions = self._osl.find(name)
        assert isinstance(functions, list), name
        return functions

    def call_osl(self, at: Token, name: str, arguments: Sequence[Node], expected: Type = FLOAT) -> Node:
        return self.call(at, self.osl_functions(name), arguments, expected)

    def call_library(self, at: Token, name: str, arguments: Sequence[Node], expected: Type = FLOAT) -> Node:
        return self.call(at, self.library[name], arguments, expected)

    def call(self, at: Token, functions: list[Function], given: Sequence[Node], expected: Type) -> Node:
        # RSL's triples are all alike, so the ties that OSL warns of mean nothing.
        function, arguments, _ = overloads.choose(at, functions, given, expected, Report())
        parameters = function.signature.parameters
        for position, parameter in enumerate(parameters):
            if parameter.is_output and not variable_of(arguments[position]) and not function.is_builtin:
                arguments[position] = typed.Operation(at, parameter.type, "assign", [arguments[position]])
        call = self.apply(at, function, arguments)
        if isinstance(call, typed.Call):
            for formal, argument in zip(call.body.parameters, arguments, strict=True):
                if formal in self.details.uniform:
                    self.details.need_uniform(argument.at, f"parameter '{formal.name}' of '{call.name}'", argument)
            for position in call.outputs:
                variable = variable_of(arguments[position])
                if variable not in self.details.uniform or (function.at and function.at.source.is_bundled):
                    self.details.assign(at, variable, call)
        return call

    # Variables

    def _name(self, node: Expression, expected: Type) -> Node:
        at, name = node.at, node.at.text
        if isinstance(variable := self.scopes.find(name), Variable):
            self.environment.used.add(variable)
            return super()._name(node, expected)
        if name in _CONSTANTS:
            return literal(at, _CONSTANTS[name])
        if name in _COMPUTED:
            return self.call_library(at, f"_{name}", [])
        known = [each for scope in self.scopes.stack for each in scope if each.isidentifier()]
        raise Invalid(at, f"'{name}' is not declared{did_you_mean(name, [*known, *_CONSTANTS, *_COMPUTED])}")

    def _index(self, node: Expression, expected: Type) -> Node:
        base, index = self.expression(node.operands[0], _ROW), self.whole_number(self.expression(node.operands[1]))
        if base.type == STRING and expected == CHANNEL:
            return typed.Series(node.at, CHANNEL, [base, index])
        if base.type == MATRIX:
            if expected != _ROW:
                raise Invalid(node.at, "a matrix takes two indices")
            return typed.Index(node.at, _ROW, base, [index])
        if isinstance(base, typed.Index) and base.type == _ROW:
            return typed.Index(node.at, FLOAT, base.base, [*base.indices, index])
        if not (base.type.is_array or base.type.is_triple):
            raise Invalid(node.at, f"a value of type '{base.type}' takes no index")
        return typed.Index(node.at, base.type.element if base.type.is_array else FLOAT, base, [index])

    def whole_number(self, value: Node) -> Node:
        if value.type not in SCALARS:
            raise Invalid(value.at, f"expected a float here, not a '{value.type}'")
        if isinstance(value, Constant) and abs(float(value.values[0])) < 2**31:
            return literal(value.at, int(value.values[0]))
        return convert(value, INT)

    def _assign(self, node: Expression, expected: Type) -> Node:
        target = node.operands[0]
        while isinstance(target, Expression) and target.form == "index":
            target = target.operands[0]
        variable = self.scopes.find(target.at.text)
        wanted, self.wants_uniform = (
            self.wants_uniform,
            isinstance(variable, Variable) and variable in self.details.uniform,
        )
        try:
            assignment = super()._assign(node, expected)
        finally:
            self.wants_uniform = wanted
        assert isinstance(assignment, typed.Assign)
        if not variable_of(assignment.target):
            raise Invalid(node.at, f"'{target.at.text}' cannot be assigned")
        self.details.assign(node.at, variable_of(assignment.target), assignment)
        return assignment

    def _warn_if_read_only(self, at: Token, target: Node) -> None:
        if variable := variable_of(target):
            self.environment.written.add(variable)
        super()._warn_if_read_only(at, target)

    # Operators and casts

    def _binary(self, node: Expression, expected: Type) -> Node:
        at = node.at
        if at.text not in _PRODUCTS:
            return super()._binary(node, expected if BINARY[at.text].instruction in ARITHMETIC else FLOAT)
        operands = [self.expression(each, VECTOR) for each in node.operands]
        if not all(each.type.is_triple or each.type in SCALARS for each in operands):
            raise Invalid(at, f"'{at.text}' does not apply to a '{operands[0].type}' and a '{operands[1].type}'")
        return self.call_osl(at, _PRODUCTS[at.text], operands)

    def _tuple(self, node: Expression, expected: Type) -> Node:
        if len(node.operands) not in (3, 16):
            raise Invalid(node.at, f"a triple has 3 values and a matrix has 16, not {len(node.operands)}")
        type = MATRIX if len(node.operands) == 16 else expected if expected.is_triple else VECTOR
        return self.construct(node.at, type, [self.expression(each, FLOAT) for each in node.operands])

    def _cast(self, node: Expression, expected: Type) -> Node:
        at, type = node.at, Type(node.at.text)
        *space, value = [self.expression(each, type) for each in node.operands]
        if value.type != type:
            value = self.construct(at, type, [value])
        if not space:
            return value
        arguments = [*space, value] if type in (COLOR, MATRIX) else [*space, literal(at, "current"), value]
        return self.call_library(at, _FROM_SPACE[type.base], arguments)

    def condition(self, node: syntax.Node, expected: Type = UNKNOWN) -> Node:
        return super().condition(node, FLOAT)
