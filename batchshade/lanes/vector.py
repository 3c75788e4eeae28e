"""Three floats with componentwise arithmetic: a colour, point, vector or normal."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from batchshade.lanes.values import Float


class Vec(NamedTuple):
    x: Float
    y: Float
    z: Float

    @classmethod
    def of(cls, value: Any) -> Vec:
        """From three numbers or floats, or from one for all three."""
        return cls(*map(Float.of, value if isinstance(value, tuple | list) else (value,) * 3))

    def map(self, function: Callable[..., Float], *others: Vec | Float | float) -> Vec:
        return Vec(*map(function, self, *map(Vec.of, others)))

    @property
    def value(self) -> Vec:
        return self.map(lambda each: each.value)

    @property
    def dx(self) -> Vec:
        return self.map(lambda each: each.dx)

    @property
    def dy(self) -> Vec:
        return self.map(lambda each: each.dy)

    def __add__(self, other: Vec | Float | float) -> Vec:  # type: ignore[override]
        return self.map(operator.add, other)

    def __radd__(self, other: Float | float) -> Vec:
        return self + other

    def __sub__(self, other: Vec | Float | float) -> Vec:
        return self.map(operator.sub, other)

    def __rsub__(self, other: Float | float) -> Vec:
        return Vec.of(other) - self

    def __mul__(self, other: Vec | Float | float) -> Vec:  # type: ignore[override]
        return self.map(operator.mul, other)

    def __rmul__(self, other: Float | float) -> Vec:  # type: ignore[override]
        return self * other

    def __truediv__(self, other: Vec | Float | float) -> Vec:
        return self.map(operator.truediv, other)

    def __rtruediv__(self, other: Float | float) -> Vec:
        return Vec.of(other) / self

    def __neg__(self) -> Vec:
        return self.map(operator.neg)

    def dot(self, other: Vec) -> Float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: Vec) -> Vec:
        x, y, z = self
        return Vec(y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x)
