"""Perlin's improved gradient noise, in one to four dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from batchshade.lanes import Float, Int, coherently, cond, floor, fma, outlined, select
from batchshade.stdlib.noise.gradients import LINE, Directions, dot, doubled_gradient, index_bits, with_gradient
from batchshade.stdlib.noise.hashing import hash_of, whole_period, wrapped


def _directions(dimensions: int, terms: Sequence[tuple[int, str]]) -> Directions:
    """A term is a length, and the axis that it lies along for each hash. Bit n of the hash negates term n."""
    rows = [[0] * dimensions for _ in terms[0][1]]
    for bit, (length, axes) in enumerate(terms):
        for hashed, axis in enumerate(axes):
            rows[hashed]["xyzw".index(axis)] = -length if hashed >> bit & 1 else length
    return rows


_DIRECTIONS = {
    1: LINE,
    2: _directions(2, [(1, "xxxxyyyy"), (2, "yyyyxxxx")]),
    3: _directions(3, [(1, "xxxxxxxxyyyyyyyy"), (1, "yyyyzzzzzzzzxzxz")]),
    4: _directions(4, [(1, 24 * "x" + 8 * "y"), (1, 16 * "y" + 16 * "z"), (1, 8 * "z" + 24 * "w")]),
}
_SCALES = {1: 0.25, 2: 0.6616, 3: 0.982, 4: 0.8344}
# Corners that differ only along the last axis here share the most of their hash, and so are computed together.
_OUTERMOST_FIRST = (2, 1, 0, 3)
_BITS_PER_CHANNEL = 8


class _Axis(NamedTuple):
    """Where a point is within its cell, along one axis. The offsets are from the near and the far side."""

    offsets: tuple[Float, Float]
    fade: Float
    fade_slope: Float


def _axis(x: Float) -> _Axis:
    t = x - floor(x)
    bell = t * (t - 1)
    return _Axis((t, t - 1), t * t * t * fma(fma(t, 6, -15), t, 10), 30 * bell * bell)


def _far_key(near: Int, period: Float | None) -> Int:
    far: Int = near + 1 if period is None else select(near + 1 == whole_period(period).to_int(), 0, near + 1)
    return far


@outlined
def _perlin(position: Sequence[Float], periods: Sequence[Float], channels: int) -> list[list[Float]]:
    """For each channel, the value followed by its partial derivatives."""
    dimensions, axes = len(position), [_axis(x) for x in position]
    directions = _DIRECTIONS[dimensions]
    hash_bits = _BITS_PER_CHANNEL * (channels - 1) + index_bits(directions)

    def in_cell(cell: Sequence[Int]) -> list[list[Float]]:
        keys = [(near, _far_key(near, periods[index] if periods else None)) for index, near in enumerate(cell)]

        def corner(sides: dict[int, int]) -> list[list[Float]]:
            hashed = hash_of([pair[sides[index]] for index, pair in enumerate(keys)], hash_bits)
            offsets = [axis.offsets[sides[index]] for index, axis in enumerate(axes)]
            shifted = (hashed.unsigned_shift(_BITS_PER_CHANNEL * channel) for channel in range(channels))
            return [[dot(g, offsets), *g] for g in (doubled_gradient(directions, each) for each in shifted)]

        def blended(sides: dict[int, int]) -> list[list[Float]]:
            index = next((index for index in _OUTERMOST_FIRST if index < dimensions and index not in sides), None)
            if index is None:
                return corner(sides)
            near = blended(sides | {index: 0})

            def across() -> list[list[Float]]:
                return [
                    _blend(index, axes[index], *pair) for pair in zip(near, blended(sides | {index: 1}), strict=True)
                ]

            # A flat pattern has a whole number for z, which gives the far half of the corners no weight.
            return cond(axes[index].offsets[0] != 0, across, lambda: near) if index == 2 else across()

        return blended({})

    cell = [x.to_int() for x in wrapped([floor(x) for x in position], periods)]
    return [[part * (_SCALES[dimensions] / 2) for part in row] for row in coherently(cell, in_cell)]


def _blend(index: int, axis: _Axis, near: Sequence[Float], far: Sequence[Float]) -> list[Float]:
    blend = [fma(axis.fade, b - a, a) for a, b in zip(near, far, strict=True)]
    blend[1 + index] = fma(axis.fade_slope, far[0] - near[0], blend[1 + index])
    return blend


def perlin_noise(position: Sequence[Float], periods: Sequence[Float], channels: int) -> list[Float]:
    return [with_gradient(row, position) for row in _perlin([x.value for x in position], periods, channels)]
