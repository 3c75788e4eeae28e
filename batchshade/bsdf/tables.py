"""Integrals over directions that have no closed form, computed by a kernel when first needed."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from batchshade.bsdf.geometry import root
from batchshade.jit.launch.lane_kernel import Columns, LaneKernel
from batchshade.lanes import Buffer, Float, Int, Vec, clamp, floor, gather, loop, maximum, sqrt
from batchshade.support.forks import cached_property

_SAMPLES = 377  # a Fibonacci number, for an even lattice
_GOLDEN = 233 / _SAMPLES


class _Cell(NamedTuple):
    value: Vec


class Integral:
    """The mean of up to three numbers, `integrand(outgoing, u, v, *parameters)`, over the unit square.

    It is tabulated with `shape` nodes along the cosine of `outgoing` and each parameter, which lie in [0, 1].
    """

    def __init__(self, integrand: Callable[..., Sequence[Any]], *shape: int) -> None:
        self.integrand, self.shape = integrand, shape
        self.buffer = Buffer("integral", lambda arrays: self._words)

    def __call__(self, cosine: Float, *parameters: Float) -> Vec:
        _ = self._kernel  # which compiles while the caller's own kernel does
        # The nodes are closer at grazing angles, where albedos change fastest.
        cell, fractions = Int.of(0), []
        for coordinate, nodes in zip((root(cosine), *parameters), self.shape, strict=True):
            position = clamp(coordinate, 0, 0.99999) * (nodes - 1)
            cell = cell * nodes + position.to_int()
            fractions.append(position - floor(position))
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        offsets = [sum(corner) for corner in itertools.product(*((0, stride) for stride in strides))]
        pairs = [
            (gather(self.buffer, cell * 2 + 2 * at), gather(self.buffer, cell * 2 + (2 * at + 1))) for at in offsets
        ]
        corners = [Vec(first.as_half(), (first >> 16).as_half(), second.as_half()) for first, second in pairs]
        for fraction in reversed(fractions):
            corners = [low + (high - low) * fraction for low, high in zip(corners[::2], corners[1::2], strict=True)]
        return corners[0]

    @cached_property
    def _kernel(self) -> LaneKernel:
        return LaneKernel(self._integrate, _Cell)

    @cached_property
    def _words(self) -> Any:
        count = math.prod(self.shape)
        cells = Columns(_Cell, count)
        for row, nodes, index in zip(cells["value"], self.shape, np.indices(self.shape), strict=False):
            row[:count] = index.ravel() / (nodes - 1)
        self._kernel.bind([cells], [cells], {})(count)
        halves = np.zeros((count, 4), np.float16)  # so that one gather brings two numbers
        halves[:, :3] = cells["value"].T[:count]
        return halves.view(np.int32).ravel()

    def _integrate(self, cell: _Cell) -> list[_Cell]:
        cosine = maximum(cell.value.x * cell.value.x, 1e-4)
        outgoing = Vec(sqrt(1 - cosine * cosine), Float.of(0), cosine)

        def step(state: Any) -> Any:
            index, total = state
            place = index.to_float() + 0.5
            turn = place * _GOLDEN
            numbers = self.integrand(outgoing, place / _SAMPLES, turn - floor(turn), *cell.value[1 : len(self.shape)])
            return index + 1, total + Vec.of([*numbers, 0, 0][:3])

        return [_Cell(loop(lambda state: state[0] < _SAMPLES, step, (Int.of(0), Vec.of(0)))[1] / _SAMPLES)]
