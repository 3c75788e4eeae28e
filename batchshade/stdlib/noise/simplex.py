"""Simplex noise, in one to four dimensions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from batchshade.lanes import Bool, Float, Int, floor, fma, maximum, outlined, select
from batchshade.stdlib.noise.gradients import LINE, Directions, dot, doubled_gradient, index_bits, with_gradient
from batchshade.stdlib.noise.hashing import GOLDEN_SEED, finalized


def _directions(signs: str) -> Directions:
    return [["-0+".index(sign) - 1 for sign in word] for word in signs.split()]


_DIRECTIONS: dict[int, Directions] = {
    1: LINE,
    2: _directions("-- +0 -0 ++ -+ 0- 0+ +-"),
    3: _directions("+0+ 0++ -0+ 0-+ +0- 0+- -0- 0-- +-0 ++0 -+0 --0 +0+ -0+ 0+- 0--"),
    4: [(*signs[:flat], 0, *signs[flat:]) for flat in range(4) for signs in itertools.product((1, -1), repeat=3)],
}
_SCALES = {1: 0.36, 2: 64.0, 3: 68.0, 4: 54.0}


def _scrambled(keys: Sequence[Int], low_bits: int = 32) -> Int:
    a, b, c = [*keys, Int.of(0)][:3]
    return finalized(a, b, c ^ GOLDEN_SEED, low_bits)


def _corner_hash(cell: Sequence[Int], steps: Sequence[Bool], seed: Int, low_bits: int) -> Int:
    keys = [select(step, index + 1, index) for index, step in zip(cell, steps, strict=True)]
    if len(cell) == 3:  # the inner hash has only two values among the four corners
        seed = select(steps[2], _scrambled([cell[2] + 1, seed]), _scrambled([cell[2], seed]))
    elif len(cell) == 4:
        seed = _scrambled([*keys[2:], seed])
    return _scrambled([*keys[:2], seed], low_bits)


def _steps(offset: Sequence[Float], axis: int) -> list[Bool]:
    """For each corner, whether the way to it has stepped along this axis. The largest offsets step first."""
    stepped = [Bool.of(False), Bool.of(True)]
    for other in range(len(offset)):
        if other != axis:
            is_ahead = offset[axis] > offset[other] if axis < other else ~(offset[other] > offset[axis])
            later = itertools.pairwise([*stepped, Bool.of(True)])
            stepped = [stepped[0], *(behind | (is_ahead & ahead) for behind, ahead in later)]
    return stepped


@outlined
def _simplex(position: Sequence[Float], seed: int) -> list[Float]:
    """The value followed by its partial derivatives."""
    dimensions = len(position)
    directions = _DIRECTIONS[dimensions]
    stretch, squared_reach = (1.0, 1.0) if dimensions == 1 else (math.sqrt(dimensions + 1), 0.5)
    skew, unskew = (stretch - 1) / dimensions, (1 - 1 / stretch) / dimensions
    shift = sum(position[1:], position[0]) * skew
    origin = [floor(x + shift) for x in position]
    shift_back = sum(origin[1:], origin[0]) * unskew
    first_offset = [x - (index - shift_back) for x, index in zip(position, origin, strict=True)]
    cell = [index.to_int() for index in origin]

    totals = [Float.of(0)] * (1 + dimensions)
    for corner, steps in enumerate(zip(*(_steps(first_offset, axis) for axis in range(dimensions)), strict=True)):
        offset = first_offset
        if corner:
            moves = [select(step, corner * unskew - 1, corner * unskew) for step in steps]
            offset = [x + move for x, move in zip(first_offset, moves, strict=True)]
        gradient = doubled_gradient(directions, _corner_hash(cell, steps, Int.of(seed), index_bits(directions)))
        falloff = maximum(squared_reach - dot(offset, offset), 0)
        square, ramp = falloff * falloff, dot(gradient, offset)
        weight, pull = square * square, -8 * falloff * square * ramp
        totals = [fma(weight, part, total) for part, total in zip([ramp, *gradient], totals, strict=True)]
        totals[1:] = [fma(pull, x, total) for x, total in zip(offset, totals[1:], strict=True)]
    return [total * (_SCALES[dimensions] / 2) for total in totals]


def simplex_noise(position: Sequence[Float], channels: int) -> list[Float]:
    return [with_gradient(_simplex([x.value for x in position], seed), position) for seed in range(channels)]
