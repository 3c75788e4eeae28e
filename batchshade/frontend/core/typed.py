"""The tree that the checker builds: names are resolved, and every conversion is a node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from batchshade.frontend.core.tokens import Token
from batchshade.ir.oso_values import zeros
from batchshade.ir.shader import Kind, Metadatum, Program, Scalar, Symbol
from batchshade.stdlib.signature import Signature
from batchshade.types import MATRIX, Type

Structs = dict[str, dict[str, Type]]


@dataclass(slots=True, eq=False)
class Variable:
    name: str
    type: Type
    kind: Kind = Kind.LOCAL
    at: Token | None = None
    is_read_only: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """An expression; or a statement, whose type is void."""

    at: Token
    type: Type


@dataclass(slots=True, eq=False, repr=False)
class Constant(Node):
    values: tuple[Scalar, ...]


@dataclass(slots=True, eq=False, repr=False)
class Reference(Node):
    variable: Variable


@dataclass(slots=True, eq=False, repr=False)
class Field(Node):
    base: Node
    name: str


@dataclass(slots=True, eq=False, repr=False)
class Index(Node):
    """An element of an array, or a component of a triple or matrix."""

    base: Node
    indices: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class Operation(Node):
    """One instruction, whose first argument is the result unless that is void."""

    op: str
    operands: list[Node]
    # The positions among `operands` of those that it writes.
    outputs: tuple[int, ...] = ()


@dataclass(slots=True, eq=False, repr=False)
class Aggregate(Node):
    """The first fields of a struct, whose others are zero, or the first elements of an array."""

    items: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class Call(Node):
    name: str
    body: Body
    arguments: list[Node]
    outputs: tuple[int, ...]


@dataclass(slots=True, eq=False, repr=False)
class Assign(Node):
    target: Node
    value: Node
    # In `x += y` and `x++`, the variable by which `value` reads the target, whose indices are computed only once.
    before: Variable | None = None
    yields_before: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Logic(Node):
    """A short-circuit operator, on operands that are 0 or 1."""

    is_and: bool
    left: Node
    right: Node


@dataclass(slots=True, eq=False, repr=False)
class Choice(Node):
    """An `if` statement or a ternary expression."""

    condition: Node
    if_true: Node
    if_false: Node


@dataclass(slots=True, eq=False, repr=False)
class Series(Node):
    """Statements, or the operands of commas. Its value is that of the last."""

    items: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class Declare(Node):
    variable: Variable
    initialiser: Node | None
    metadata: tuple[Metadatum, ...] = ()


@dataclass(slots=True, eq=False, repr=False)
class Alias(Node):
    """Declares a variable that shares the storage of another."""

    variable: Variable
    other: Reference


@dataclass(slots=True, eq=False, repr=False)
class Include(Node):
    """The code of a compiled shader, in which these values stand for some of its symbols."""

    program: Program
    sections: list[range]
    stand_ins: dict[Symbol, Node]


@dataclass(slots=True, eq=False, repr=False)
class Loop(Node):
    op: str
    start: Node
    condition: Node
    step: Node
    body: Node


@dataclass(slots=True, eq=False, repr=False)
class Return(Node):
    value: Node | None


class Body(NamedTuple):
    parameters: list[Variable]
    statements: list[Node]
    # Roughly how many nodes it has once its calls are inlined.
    size: int
    has_return: bool


class Function(NamedTuple):
    signature: Signature
    at: Token | None = None
    # A getter, so that the standard library's bodies need be checked only when called.
    body: Callable[[], Body] | None = None
    is_builtin: bool = False


class Shader(NamedTuple):
    name: Token
    kind: str
    metadata: tuple[Metadatum, ...]
    parameters: list[Declare]
    statements: list[Node]
    structs: Structs


def reference(at: Token, variable: Variable) -> Reference:
    return Reference(at, variable.type, variable)


def literal_values(node: Node) -> tuple[Scalar, ...] | None:
    """The flat value of a node that is made of literals alone, and has no struct or closure in it."""
    type = node.type
    if isinstance(node, Constant):
        return node.values
    if isinstance(node, Aggregate) and type.base not in ("struct", "closure"):
        values: list[Scalar] = []
        for item in node.items:
            if (part := literal_values(item)) is None:
                return None
            values += part
        return (*values, *zeros(type, type.size - len(values)))
    if isinstance(node, Operation) and node.op in ("assign", "matrix") and type.is_float_based:
        constants = [each for each in node.operands if isinstance(each, Constant) and each.type.is_float_based]
        if len(constants) == len(node.operands):
            numbers = tuple(value for constant in constants for value in constant.values)
            if len(numbers) == type.size:
                return numbers
            return (*numbers, 0.0, 0.0, 0.0, 0.0) * 3 + numbers if type == MATRIX else numbers * 3
    return None
