"""OSL's binary operators: how tightly they bind, what they compile to, and their value on literals."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple


class Operator(NamedTuple):
    precedence: int
    # Also the WORD of a function `__operator__WORD__` that overloads it.
    instruction: str
    apply: Callable[[Any, Any], Any]


def _divide(a: float, b: float) -> float:
    if not b:
        return b
    if isinstance(a, float):
        return a / b
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _remainder(a: int, b: int) -> float:
    return a - b * _divide(a, b) if b else 0


BINARY = {
    "||": Operator(1, "or", lambda a, b: bool(a or b)),
    "&&": Operator(2, "and", lambda a, b: bool(a and b)),
    "|": Operator(3, "bitor", operator.or_),
    "^": Operator(4, "xor", operator.xor),
    "&": Operator(5, "bitand", operator.and_),
    "==": Operator(6, "eq", operator.eq),
    "!=": Operator(6, "neq", operator.ne),
    "<": Operator(7, "lt", operator.lt),
    "<=": Operator(7, "le", operator.le),
    ">": Operator(7, "gt", operator.gt),
    ">=": Operator(7, "ge", operator.ge),
    "<<": Operator(8, "shl", lambda a, b: a << (b & 31)),
    ">>": Operator(8, "shr", lambda a, b: a >> (b & 31)),
    "+": Operator(9, "add", operator.add),
    "-": Operator(9, "sub", operator.sub),
    "*": Operator(10, "mul", operator.mul),
    "/": Operator(10, "div", _divide),
    "%": Operator(10, "mod", _remainder),
}
BINARY |= {"or": BINARY["||"], "and": BINARY["&&"]}

UNARY = {"-": "neg", "+": "add", "~": "compl", "!": "not", "not": "not"}

ARITHMETIC = ("add", "sub", "mul", "div")
EQUALITIES = ("eq", "neq")
COMPARISONS = (*EQUALITIES, "lt", "le", "gt", "ge")
