"""Perlin's improved gradient noise, in one to four dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from batchshade.lanes import Float, Int, floor, fma, outlined, select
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
    """What depends on one coordinate alone. The pairs are for the near and the far side of the cell."""

    keys: tuple[Int, Int]
    offsets: tuple[Float, Float]
    fade: Float
    fade_slope: Float


def _axis(x: Float, period: Float | None) -> _Axis:
    cell = floor(x)
    t = x - cell
    if period is None:
        near = cell.to_int()
        far = near + 1
    else:
        near = wrapped([cell], [period])[0].to_int()
        far = select(near + 1 == whole_period(period).to_int(), 0, near + 1)
    bell = t * (t - 1)
    return _Axis((near, far), (t, t - 1), t * t * t * fma(fma(t, 6, -15), t, 10), 30 * bell * bell)


@outlined
def _perlin(
    position: Sequence[Float], periods: Sequence[Float], channels: int, on_lattice: Sequence[bool]
) -> list[list[Float]]:
    """For each channel, the value followed by its partial derivatives."""
    dimensions = len(position)
    axes = [_axis(x, periods[index] if periods else None) for index, x in enumerate(position)]
    directions = _DIRECTIONS[dimensions]
    hash_bits = _BITS_PER_CHANNEL * (channels - 1) + index_bits(directions)

    def corner(channel: int, sides: dict[int, int]) -> list[Float]:
        hashed = hash_of([axis.keys[sides[index]] for index, axis in enumerate(axes)], hash_bits)
        gradient = doubled_gradient(directions, hashed.unsigned_shift(_BITS_PER_CHANNEL * channel))
        return [dot(gradient, [axis.offsets[sides[index]] for index, axis in enumerate(axes)]), *gradient]

    def blended(channel: int, sides: dict[int, int]) -> list[Float]:
        index = next((index for index in _OUTERMOST_FIRST if index < dimensions and index not in sides), None)
        if index is None:
            return corner(channel, sides)
        near = blended(channel, sides | {index: 0})
        if on_lattice[index]:
            return near
        far = blended(channel, sides | {index: 1})
        blend = [fma(axes[index].fade, b - a, a) for a, b in zip(near, far, strict=True)]
        blend[1 + index] = fma(axes[index].fade_slope, far[0] - near[0], blend[1 + index])
        return blend

    return [[part * (_SCALES[dimensions] / 2) for part in blended(channel, {})] for channel in range(channels)]


def perlin_noise(position: Sequence[Float], periods: Sequence[Float], channels: int) -> list[Float]:
    # A constant whole coordinate, such as the 0 of a flat point, gives half of the corners no weight.
    on_lattice = [x.literal is not None and x.literal.is_integer() for x in position]
    rows = _perlin([x.value for x in position], periods, channels, on_lattice)
    return [with_gradient(row, position) for row in rows]
