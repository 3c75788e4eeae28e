"""Give Python's expressions their types."""

from __future__ import annotations

import ast
import operator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from batchshade.errors import did_you_mean
from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import UNKNOWN, compare_with_zero, literal, zero
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.scopes import GLOBAL_NAMES
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Node, Variable, reference
from batchshade.frontend.python.definition import Definition
from batchshade.frontend.python.terms import Term
from batchshade.frontend.python.values import ANY_LIST, Values, holding
from batchshade.ir.oso_values import float32, int32
from batchshade.ir.shader import Scalar
from batchshade.types import CLOSURE, FLOAT, INT, MATRIX, VECTOR, Type

MARKS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Not: "not",
}
# For a syntax that is not here, the name of its class in lower case is its keyword.
_DESCRIPTIONS = {
    "ListComp": "a list comprehension",
    "SetComp": "a set comprehension",
    "DictComp": "a dict comprehension",
    "GeneratorExp": "a generator expression",
    "Dict": "a dict",
    "Set": "a set",
    "Slice": "a slice",
    "Starred": "unpacking with '*'",
    "NamedExpr": "':='",
    "MatMult": "'@'",
    "IsNot": "'is not'",
    "YieldFrom": "'yield from'",
    "FunctionDef": "a nested 'def'",
    "ClassDef": "'class'",
    "ImportFrom": "'import'",
    "Delete": "'del'",
}
_EXACT: dict[type[ast.AST], Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.USub: operator.neg,
}
_TOO_LARGE = "this integer does not fit in 32 bits: make it a float, or give bits as a hex literal or a np.uint32"
NOT_STATIC = object()


class _Converted(NamedTuple):
    value: object
    node: Node
    size: int


@dataclass
class Frame:
    """One attempt at checking a function."""

    definition: Definition
    # The names that it assigns, which hide those outside it from its first line on.
    own_names: set[str] = field(default_factory=set)
    variables: dict[str, Variable] = field(default_factory=dict)


class Expressions(Values):
    frame: Frame

    def __init__(self) -> None:
        super().__init__()
        # Each entry keeps its value alive, so that no other takes its identity.
        self._converted: dict[tuple[int, Type], _Converted] = {}
        self._tables: dict[int, tuple[Node, tuple[Scalar, ...] | None]] = {}

    def at(self, node: ast.AST, text: str = "") -> Token:
        return self.frame.definition.token(node, text)

    def refusal(self, node: ast.AST, syntax: ast.AST | None = None) -> Invalid:
        name = type(syntax or node).__name__
        return Invalid(self.at(node), f"a shader cannot use {_DESCRIPTIONS.get(name, repr(name.lower()))}")

    def mark(self, node: ast.AST, syntax: ast.AST) -> str:
        if type(syntax) not in MARKS:
            raise self.refusal(node, syntax)
        return MARKS[type(syntax)]

    def expression(self, node: ast.expr, expected: Type = UNKNOWN) -> Node:
        """`expected` chooses among results, as of `noise`, and says what a tuple is. It converts nothing."""
        at = self.at(node)
        self.osl.size += 1
        if (value := self.static(node)) is not NOT_STATIC:
            return self.constant(at, value, expected)
        match node:
            case ast.Name():
                return reference(at, self.frame.variables[node.id])
            case ast.Attribute():
                return self.osl.member(self.at(node, node.attr), self.expression(node.value))
            case ast.Subscript():
                return self._subscript(node)
            case ast.BinOp():
                return self.binary(at, self.mark(node, node.op), self.operand(node.left), self.operand(node.right))
            case ast.UnaryOp():
                return self.osl.operate_on_one(self.at(node, self.mark(node, node.op)), self.operand(node.operand))
            case ast.BoolOp():
                is_and = isinstance(node.op, ast.And)
                return reduce(lambda a, b: self._either(is_and, a, b), map(self.expression, node.values))
            case ast.Compare():
                return self._compare(node, self.operand(node.left), 0)
            case ast.IfExp():
                arms = self.expression(node.body, expected), self.expression(node.orelse, expected)
                return self.choice(at, self.condition(node.test), *arms)
            case ast.Tuple():
                return self.tuple_of(at, [self.expression(each) for each in node.elts], expected)
            case ast.List():
                return self.list_of(at, [self.operand(each) for each in node.elts])
        raise self.refusal(node)

    def operand(self, node: ast.expr) -> Node:
        """Where a tuple can only be a triple."""
        return self.expression(node, VECTOR if isinstance(node, ast.Tuple) else UNKNOWN)

    def condition(self, node: ast.expr) -> Node:
        if isinstance(node, ast.BoolOp):
            at, is_and = self.at(node), isinstance(node.op, ast.And)
            return reduce(lambda a, b: typed.Logic(at, INT, is_and, a, b), [self.condition(v) for v in node.values])
        return compare_with_zero(self.expression(node))

    def static(self, node: ast.expr) -> Any:
        """The Python value of a literal, of a dotted name from outside the function, or of arithmetic on such ints."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.BinOp | ast.UnaryOp) and type(node.op) in _EXACT:
            return self._exact(node)
        if isinstance(node, ast.Name) and node.id not in self.frame.variables:
            return self._outer(node)
        if isinstance(node, ast.Attribute):
            owner = self.static(node.value)
            if hasattr(owner, node.attr) and not isinstance(owner, Term) and owner is not NOT_STATIC:
                return getattr(owner, node.attr)
            if owner is not NOT_STATIC and not isinstance(owner, Term | tuple):
                hint = did_you_mean(node.attr, dir(owner))
                raise Invalid(self.at(node), f"'{ast.unparse(node.value)}' has no attribute '{node.attr}'{hint}")
        return NOT_STATIC

    def _exact(self, node: ast.BinOp | ast.UnaryOp) -> Any:
        """In Python's own ints, so that `2**31 - 1` is right, and `2**32` is refused rather than zero."""
        operands: list[int] = []
        for each in (node.right, node.left) if isinstance(node, ast.BinOp) else (node.operand,):
            if type(value := self.static(each)) is not int:
                return NOT_STATIC
            operands.insert(0, value)
        exponent = operands[1] if isinstance(node.op, ast.Pow | ast.LShift) else 0
        if exponent < 0:
            return NOT_STATIC
        if exponent > 64 or max(map(abs, operands)) > 2**64:
            raise Invalid(self.at(node), _TOO_LARGE)
        return _EXACT[type(node.op)](*operands)

    def _outer(self, node: ast.Name) -> Any:
        name, namespace = node.id, self.frame.definition.namespace
        if name in self.frame.own_names and name not in GLOBAL_NAMES:
            raise Invalid(self.at(node), f"'{name}' is used before it is assigned")
        if name not in namespace:
            hint = did_you_mean(name, [*namespace, *self.frame.variables])
            raise Invalid(self.at(node), f"'{name}' is not defined above this shader{hint}")
        return namespace[name]

    def constant(self, at: Token, value: Any, expected: Type = UNKNOWN) -> Node:
        """A table may be used often, and a term may be built of the same parts many times over."""
        if not isinstance(value, np.ndarray | list | tuple | Term):
            return self._constant(at, value, expected)
        if known := self._converted.get((id(value), expected)):
            self.osl.grow(at, known.size)
            return replace(known.node, at=at)
        size, node = self.osl.size, self._constant(at, value, expected)
        self.osl.size += 1
        self._converted[id(value), expected] = _Converted(value, node, self.osl.size - size)
        return node

    def _constant(self, at: Token, value: Any, expected: Type) -> Node:
        if isinstance(value, np.ndarray | np.generic):
            self.osl.reserve(at, FLOAT.array(value.size))
            value = value.astype(np.int32) if value.dtype == np.uint32 else value  # patterns of bits
            if value.shape == (4, 4):
                return self.constant(at, tuple(value.ravel().tolist()), MATRIX)
            value = tuple(value.tolist()) if value.shape == (3,) else value.tolist()
        if isinstance(value, int):
            is_hexadecimal = at.source.lines[at.line - 1].startswith(("0x", "0X"), at.column - 1)
            if not -(2**31) <= value < (2**32 if is_hexadecimal else 2**31):
                raise Invalid(at, _TOO_LARGE)
            return literal(at, int32(value))
        if isinstance(value, float | str):
            return literal(at, float32(value) if isinstance(value, float) else str(value))
        if isinstance(value, list | tuple):
            items = [self.constant(at, tuple(each) if isinstance(each, list) else each) for each in value]
            return self.tuple_of(
                at, items, ANY_LIST if isinstance(value, list) and not expected.is_triple else expected
            )
        if isinstance(value, Term):
            if value.arguments is not None:
                return self.named_call(at, value.name, [self.constant(at, each) for each in value.arguments], expected)
            if isinstance(variable := GLOBAL_NAMES.get(value.name), Variable):
                return reference(at, variable)
            raise Invalid(at, f"'{value.name}' is not a variable: call it")
        if value is None and expected == CLOSURE:
            return zero(at, CLOSURE)
        raise Invalid(at, f"a shader cannot use {'None' if value is None else f'a Python {type(value).__name__}'} here")

    def named_call(self, at: Token, name: str, arguments: list[Node], expected: Type) -> Node:
        if name in MARKS.values() and len(arguments) == 2:
            return self.binary(at, name, *arguments)
        return self.call(at, name, arguments, FLOAT if expected == UNKNOWN else expected)

    def _subscript(self, node: ast.Subscript) -> Node:
        at, base = self.at(node), self.expression(node.value)
        if base.type.is_array and isinstance(node.ctx, ast.Load):
            base = self._table(base)
        if base.type != MATRIX:
            return self.item(at, base, self.from_start(self.expression(node.slice), self.length(at, base)))
        if not (isinstance(node.slice, ast.Tuple) and len(node.slice.elts) == 2):
            raise Invalid(at, "a matrix takes two indices, as in m[row, column]")
        indices = [self.from_start(self.expression(each), literal(at, 4)) for each in node.slice.elts]
        return typed.Index(at, FLOAT, base, indices)

    def _table(self, array: Node) -> Node:
        """A list of literals is read where it is, and not copied for each use."""
        if not isinstance(array, typed.Aggregate):
            return array
        if id(array.items) not in self._tables:
            self._tables[id(array.items)] = array, typed.literal_values(array)
        values = self._tables[id(array.items)][1]
        return typed.Constant(array.at, array.type, values) if values else array

    def _either(self, is_and: bool, left: Node, right: Node) -> Node:
        """The value of `and` and `or` is one of their operands."""

        def use(held: Node) -> Node:
            return self.choice(left.at, compare_with_zero(held), *((right, held) if is_and else (held, right)))

        return holding(left, use)

    def _compare(self, node: ast.Compare, left: Node, position: int) -> Node:
        at, operator, following = self.at(node), node.ops[position], node.comparators[position]
        if isinstance(operator, ast.In | ast.NotIn):
            choices = self.expression(following, ANY_LIST)
            if not isinstance(choices, typed.Aggregate) or len(node.ops) > 1:
                raise Invalid(at, "'in' needs a tuple or list that is written out, and cannot be chained")
            found = holding(left, lambda held: self._among(held, choices.items))
            return found if isinstance(operator, ast.In) else compare_with_zero(found, "eq")
        mark, right = self.mark(node, operator), self.operand(following)
        if position + 1 == len(node.ops):
            return self.osl.operate(at, mark, left, right)
        return holding(
            right,
            lambda held: typed.Logic(
                at, INT, True, self.osl.operate(at, mark, left, held), self._compare(node, held, position + 1)
            ),
        )

    def _among(self, value: Node, choices: list[Node]) -> Node:
        tests = [self.osl.operate(value.at, "==", value, each) for each in choices]
        return reduce(lambda a, b: self.osl.operate(value.at, "|", a, b), tests)
