"""OSL's values as nests of lane values: `Int`, `Float`, `Str`, `Closure`, `Vec`, `Matrix`, and lists for arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from batchshade.lanes import Bool, Float, Int, Value, Vec
from batchshade.lanes.trees import leaves
from batchshade.stdlib.interning import intern, text_of
from batchshade.types import FLOAT, INT, Type


class Str(Int):
    """An interned string. Compare it with a Python string or another `Str`."""

    __slots__ = ()

    @classmethod
    def of(cls, value: Any) -> Self:
        return super().of(intern(value) if isinstance(value, str) else value)

    @property
    def literal(self) -> Any:
        return text_of(int(self.node.data)) if self.node.op == "const" else None


class Closure(Int):
    """The handle of a closure's record on the tape; 0 is the null closure."""

    __slots__ = ()


class Matrix(tuple[Float, ...]):
    """Sixteen floats, row after row. Points are rows, and multiply it from the left."""

    __slots__ = ()

    @classmethod
    def diagonal(cls, scale: Float | float) -> Matrix:
        return cls(Float.of(scale if index % 5 == 0 else 0) for index in range(16))


def scalar_class(type_: Type) -> type[Value]:
    return {"int": Int, "string": Str, "closure": Closure}.get(type_.base, Float)


def kinds_of(type_: Type) -> str:
    """The kinds of its scalars, as a service lists its results."""
    return scalar_class(type_).kind * type_.size


def assemble(type_: Type, scalars: Sequence[Any]) -> Any:
    """A value of this type from its scalars, which may be lane values or Python constants."""
    if type_.is_array:
        element, step = type_.element, type_.components
        return [assemble(element, scalars[start : start + step]) for start in range(0, len(scalars), step)]
    if type_.is_triple:
        return Vec(*map(Float.of, scalars))
    return Matrix(map(Float.of, scalars)) if type_.base == "matrix" else scalar_class(type_).of(scalars[0])


def scalars_of(value: Any) -> list[Any]:
    return list(leaves(value))


def fits(given: Type, wanted: Type) -> bool:
    """Whether an option of the wanted type takes such a value."""
    return given.equivalent(wanted) or (given, wanted) == (INT, FLOAT)


def convert(value: Any, type_: Type) -> Any:
    """The value as assignment to this type makes it."""
    if type_.is_array:
        return [convert(item, type_.element) for item in (value if isinstance(value, list) else [value] * type_.length)]
    if isinstance(value, Bool):
        value = value.to_int()
    if type_.base == "closure":
        return value if isinstance(value, Closure) else Closure.of(0)
    if not type_.is_float_based:
        return scalar_class(type_).of(value.to_int() if isinstance(value, Float) else value)
    if isinstance(value, tuple):
        return value
    number = value.to_float() if isinstance(value, Int) else Float.of(value)
    return Vec.of(number) if type_.is_triple else Matrix.diagonal(number) if type_.base == "matrix" else number
