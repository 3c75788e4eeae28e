"""The lane primitives, defined on NumPy scalars and arrays.

These definitions are the interpreter's and the constant folder's, and the reference for every other back end.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from batchshade.lanes.host import Column

INT_MIN = np.int32(-(2**31))


class Primitive(NamedTuple):
    evaluate: Callable[..., Column]
    result: str = ""  # its kind, where that is not the kind of the last argument
    commutes: bool = False


def is_varying(column: Column) -> bool:
    return type(column) is np.ndarray


def select(condition: Column, chosen: Column, other: Column) -> Column:
    if not is_varying(condition):
        return chosen if condition else other
    count = np.count_nonzero(condition)
    if count in (0, len(condition)):
        return chosen if count else other
    if chosen.dtype == np.bool_:
        return (condition & chosen) | (~condition & other)
    # np.where branches on each element, which is ten times slower on an irregular condition.
    other_bits = other.view(np.int32)
    bits = np.multiply(condition, chosen.view(np.int32) ^ other_bits)
    bits ^= other_bits
    return bits.view(chosen.dtype)


def _minimum(a: Column, b: Column) -> Column:
    """`b` where either is NaN or they are equal, as x86's instruction has it."""
    return np.minimum(a, b) if a.dtype == np.int32 else select(a < b, a, b)


def _maximum(a: Column, b: Column) -> Column:
    return np.maximum(a, b) if a.dtype == np.int32 else select(a > b, a, b)


def _divide(a: Column, b: Column) -> Column:
    """Integers round towards zero; a zero divisor gives 0, and INT_MIN / -1 wraps."""
    return a / b if a.dtype == np.float32 else (a - _remainder(a, b)) // b


def _remainder(a: Column, b: Column) -> Column:
    return np.fmod(a, b)


def _fused_multiply_add(a: Column, b: Column, c: Column) -> Column:
    """The product is exact in float64. Rounding the sum twice errs only on a tie, or below the normal range."""
    if not (is_varying(a) or is_varying(b) or is_varying(c)):
        return _rounded_once(np.float64(a) * b, c)
    total = np.multiply(a, b, dtype=np.float64)
    total = np.add(total, c, out=total if is_varying(total) else None)
    try:
        with np.errstate(under="raise"):
            result = total.astype(np.float32)
    except FloatingPointError:
        return _rounded_once(np.multiply(a, b, dtype=np.float64), c)
    (ties,) = (total.view(np.int64).astype(np.int32) << 3 == INT_MIN).nonzero()
    if len(ties):
        a, b, c = (column.take(ties) if is_varying(column) else column for column in (a, b, c))
        result[ties] = _rounded_once(np.multiply(a, b, dtype=np.float64), c)
    return result


def _rounded_once(product: Column, c: Column) -> Column:
    """Rounding the sum to an odd float64 first makes the second rounding right."""
    total = product + c
    part = total - product
    lost = (product - (total - part)) + (c - part)
    if not lost.any():
        return total.astype(np.float32)
    inexact = (lost != 0) & np.isfinite(total)
    bits = (total.view(np.int64) - (inexact & ((lost < 0) != (total < 0)))) | inexact
    return bits.view(np.float64).astype(np.float32)


def _to_int(x: Column) -> Column:
    """Towards zero; INT_MIN for NaN and out of range, as OSL gives on x86."""
    return select(abs(x) < np.float32(2.0**31), x.astype(np.int32), INT_MIN)


def _unsigned(x: Column) -> Column:
    return x.view(np.uint32)


def gather(values: Any, index: Column) -> Column:
    """Any index outside the array reads its last element."""
    return values.take(np.minimum(_unsigned(index), np.uint32(len(values) - 1)))


def _pick(index: Column, *choices: Column) -> Column:
    if not is_varying(index):
        return choices[min(_unsigned(index), len(choices) - 1)]
    if not any(map(is_varying, choices)):
        return gather(np.array(choices), index)
    rows = np.minimum(_unsigned(index), np.uint32(len(choices) - 1))
    return np.stack(np.broadcast_arrays(*choices))[rows, np.arange(len(index))]


ACROSS_LANES = ("some_lane", "every_lane")
PRIMITIVES = {
    "add": Primitive(operator.add, commutes=True),
    "sub": Primitive(operator.sub),
    "mul": Primitive(operator.mul, commutes=True),
    "div": Primitive(_divide),
    "rem": Primitive(_remainder),
    "neg": Primitive(operator.neg),
    "abs": Primitive(operator.abs),
    "min": Primitive(_minimum),
    "max": Primitive(_maximum),
    "fma": Primitive(_fused_multiply_add),
    "sqrt": Primitive(np.sqrt),
    "floor": Primitive(np.floor),
    "ceil": Primitive(np.ceil),
    "trunc": Primitive(np.trunc),
    "rint": Primitive(np.rint),
    "and": Primitive(operator.and_, commutes=True),
    "or": Primitive(operator.or_, commutes=True),
    "xor": Primitive(operator.xor, commutes=True),
    "not": Primitive(operator.invert),
    # Shifts use the low five bits of the count.
    "shl": Primitive(lambda x, count: x << (count & 31)),
    "shr": Primitive(lambda x, count: x >> (count & 31)),
    "ushr": Primitive(lambda x, count: (_unsigned(x) >> _unsigned(count & 31)).view(np.int32)),
    "lt": Primitive(operator.lt, "b"),
    "le": Primitive(operator.le, "b"),
    "eq": Primitive(operator.eq, "b", commutes=True),
    "ne": Primitive(operator.ne, "b", commutes=True),
    "ult": Primitive(lambda a, b: _unsigned(a) < _unsigned(b), "b"),
    "select": Primitive(select),
    "pick": Primitive(_pick),
    # These look across lanes, so they may only choose between ways of computing the same thing.
    "some_lane": Primitive(lambda x: x.flat[0]),
    "every_lane": Primitive(lambda truth: truth.all()),
    "to_int": Primitive(_to_int, "i"),
    "to_float": Primitive(lambda x: x.astype(np.float32), "f"),
    "bits": Primitive(lambda x: x.view(np.int32), "i"),
    "from_bits": Primitive(lambda x: x.view(np.float32), "f"),
    # The float16 in the low sixteen bits.
    "from_half": Primitive(lambda x: x.astype(np.uint16).view(np.float16).astype(np.float32), "f"),
}
