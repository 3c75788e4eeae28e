"""Which types stand in for which, and the nodes that convert them."""

from __future__ import annotations

from batchshade.frontend.builder import LITERAL_TYPES
from batchshade.frontend.core.operators import ARITHMETIC, COMPARISONS, EQUALITIES
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Aggregate, Constant, Logic, Node, Operation
from batchshade.ir.oso_values import float32, zeros
from batchshade.ir.shader import Scalar
from batchshade.types import CLOSURE, COLOR, FLOAT, INT, MATRIX, POINT, STRING, UNSIZED, VECTOR, VOID, Type

# The type expected where nothing is, and that of a variable whose declaration failed.
UNKNOWN = Type("unknown")
SCALARS = (INT, FLOAT)


def literal(at: Token, value: Scalar) -> Constant:
    return Constant(at, LITERAL_TYPES[type(value)], (value,))


def is_numeric(type: Type) -> bool:
    return not type.length and (type == INT or type.is_float_based)


def is_aggregate(type: Type) -> bool:
    return type.is_array or type.base == "struct"


def stored_alike(a: Type, b: Type) -> bool:
    if a.is_array and b.is_array and UNSIZED in (a.length, b.length):
        return a.element.equivalent(b.element)
    return a.equivalent(b)


def assignable(to: Type, given: Type) -> bool:
    return (given in SCALARS and to.is_float_based and not to.length) or stored_alike(to, given)


def convert(node: Node, to: Type) -> Node:
    """The node as a value that is stored like `to`."""
    if node.type == to or stored_alike(node.type, to):
        return node
    if isinstance(node, Constant) and node.type == INT and to.is_float_based:
        return convert(literal(node.at, float32(float(node.values[0]))), to)
    return Operation(node.at, to, "assign", [node])


def zero(at: Token, type: Type) -> Node:
    if is_aggregate(type):
        return Aggregate(at, type, [])
    return convert(literal(at, 0), type) if type == CLOSURE else Constant(at, type, zeros(type, type.size))


def is_null_closure(node: Node, to: Type) -> bool:
    return to == CLOSURE and isinstance(node, Constant) and node.values == (0,)


def wider(a: Type, b: Type) -> Type:
    if a.components != b.components:
        return a if a.components > b.components else b
    return b if b.is_float_based else a


def compare_with_zero(node: Node, op: str = "neq") -> Node:
    """An int that is 1 where the node is true (or, with "eq", false) and otherwise 0."""
    if is_aggregate(node.type) or node.type == VOID:
        raise Invalid(node.at, f"a value of type '{node.type}' cannot be a condition")
    if op == "neq" and (isinstance(node, Logic) or (isinstance(node, Operation) and node.op in COMPARISONS)):
        return node
    zero: Scalar = "" if node.type == STRING else 0.0 if node.type.is_float_based else 0
    return Operation(node.at, INT, op, [node, literal(node.at, zero)])


def binary_type(op: str, left: Type, right: Type) -> Type | None:
    """The type of a built-in operator's result, or None where it does not apply."""
    if CLOSURE in (left, right):
        other = right if left == CLOSURE else left
        return CLOSURE if (op, other) == ("add", CLOSURE) or (op == "mul" and other in (*SCALARS, COLOR)) else None
    if op in EQUALITIES and left == right == STRING:
        return INT
    if not (is_numeric(left) and is_numeric(right)):
        return None
    if op not in ARITHMETIC and op not in EQUALITIES:
        allowed = SCALARS if op in COMPARISONS else (INT,)
        return INT if left in allowed and right in allowed else None
    if not (left in SCALARS or right in SCALARS or left.equivalent(right)):
        return None
    if op in EQUALITIES:
        return INT
    if op in ("add", "sub"):
        if MATRIX in (left, right):
            return None
        if POINT in (left, right):
            return VECTOR if op == "sub" and left == right else POINT
    return left if left.equivalent(right) else wider(left, right)
