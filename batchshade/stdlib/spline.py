"""Cubic splines through evenly spaced knots, and their inverses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from batchshade.lanes import Float, Int, chain, clamp, cond, loop, maximum, minimum, outlined, pick, select
from batchshade.lanes.trees import zip_map
from batchshade.stdlib.approximation import polynomial
from batchshade.stdlib.call import Call
from batchshade.stdlib.table import call_op
from batchshade.stdlib.values import convert, scalars_of
from batchshade.types import FLOAT

_KNOTS_PER_SEGMENT = 4
_TOLERANCE = 1e-6
_FALSE_POSITION_ROUNDS, _ALL_ROUNDS = 24, 44


class _Basis(NamedTuple):
    """Row n of `weights` makes the coefficient of t**n from a segment's knots. The next segment starts `step` on."""

    step: Int
    weights: Sequence[Sequence[Float]]


def _basis(step: int, divisor: int, *rows: Sequence[int]) -> _Basis:
    padded = [*rows, *[(0, 0, 0, 0)] * (4 - len(rows))]
    return _Basis(Int.of(step), [[Float.of(weight / divisor) for weight in row] for row in padded])


_LINEAR = _basis(1, 1, (0, 1, 0, 0), (0, -1, 1, 0))  # which, as in OSL, any unknown name also means
_BASES = {
    "catmull-rom": _basis(1, 2, (0, 2, 0, 0), (-1, 0, 1, 0), (2, -5, 4, -1), (-1, 3, -3, 1)),
    "bezier": _basis(3, 1, (1, 0, 0, 0), (-3, 3, 0, 0), (3, -6, 3, 0), (-1, 3, -3, 1)),
    "bspline": _basis(1, 6, (1, 4, 1, 0), (-3, 0, 3, 0), (3, -6, 3, 0), (-1, 3, -3, 1)),
    "hermite": _basis(2, 1, (1, 0, 0, 0), (0, 1, 0, 0), (-3, -2, 3, -1), (2, 1, -2, 1)),
    "constant": _basis(1, 1, (0, 1, 0, 0)),
}


class _Curve:
    """The spline that an instruction's arguments describe."""

    def __init__(self, call: Call) -> None:
        name, self.basis = call.args[1].get(), _LINEAR
        for known, basis in _BASES.items():
            self.basis = select(name == known, basis, self.basis)
        self.knot, self.length, count = _knots(call)
        is_misfit = (count < _KNOTS_PER_SEGMENT) | (count > self.length)
        call.fault(is_misfit, f"{call.name} needs at least 4 knots, and was asked to use %d of {self.length}", count)
        self.segments = self._segments_in(minimum(count, self.length))
        self._table = None
        if name.literal is not None and self._has_literal_knots():
            most = self._segments_in(Int.of(self.length)).literal
            self._table = [self._computed_coefficients(Int.of(segment)) for segment in range(most)]

    def coefficients(self, segment: Int) -> list[Any]:
        """Of the segment's polynomial in t, from 0 to 1. Lowest power first."""
        return pick(segment, self._table) if self._table else self._computed_coefficients(segment)

    def _segments_in(self, count: Int) -> Int:
        return 1 + maximum(count - _KNOTS_PER_SEGMENT, 0) // self.basis.step

    def _has_literal_knots(self) -> bool:
        scalars = (scalar for index in range(self.length) for scalar in scalars_of(self.knot(Int.of(index))))
        return all(scalar.literal is not None and not scalar.slopes for scalar in scalars)

    def _computed_coefficients(self, segment: Int) -> list[Any]:
        first = segment * self.basis.step
        knots = [self.knot(minimum(first + offset, self.length - 1)) for offset in range(_KNOTS_PER_SEGMENT)]
        rows = (
            [knot * weight for knot, weight in zip(knots, row, strict=True) if weight.literal != 0]
            for row in self.basis.weights
        )
        return [sum(terms[1:], terms[0]) for terms in rows if terms]


def _knots(call: Call) -> tuple[Callable[[Int], Any], int, Int]:
    """The knot at an index, how many there are, and how many to use."""
    *counts, array = call.args[3:]
    if array.type.is_array:
        return array.element, array.type.length, counts[0].get() if counts else Int.of(array.type.length)
    listed = [convert(knot, call.args[0].type) for knot in call.values(3)]
    length = max(len(listed), _KNOTS_PER_SEGMENT)  # a lone knot stands for all four
    return lambda index: pick(index, listed), length, Int.of(length)


@outlined
def _evaluated(t: Float, coefficients: Sequence[Any]) -> Any:
    return zip_map(lambda *component: polynomial(t, component), *coefficients)


@call_op(
    "T spline(string, float, T[])",
    "T spline(string, float, int, T[])",
    "T spline(string, float, T, T, T, T, ...)",
    "V spline(string, float, V)",  # oslc takes a lone triple for an array
)
def spline(call: Call) -> None:
    curve, x = _Curve(call), convert(call.args[2].get(), FLOAT)
    inside = clamp(x.value, 0, 1)
    # Unlike a plain clamp, this keeps the derivatives at exactly 0 and 1.
    along = select(inside == x, Float(inside.node, x.slopes), inside) * curve.segments.to_float()
    segment = minimum(along.to_int(), curve.segments - 1)
    call.args[0].set(_evaluated(along - segment.to_float(), curve.coefficients(segment)))


class _Bracket(NamedTuple):
    """An interval around a root: the residual is negative at `low` and positive at `high`."""

    low: Float
    high: Float
    below: Float
    above: Float


@outlined
def _root(residual: Sequence[Float], below: Float, above: Float) -> Float:
    """By false position, then bisection. Where a segment has several roots, this finds the one that OSL does."""

    def improve(state: tuple[Int, Float, Float, _Bracket]) -> tuple[Int, Float, Float, _Bracket]:
        rounds, _, _, around = state
        share = around.below / (around.below - around.above)
        share = select((rounds < _FALSE_POSITION_ROUNDS) & (share > 0) & (share < 1), share, 0.5)
        t = around.low + share * (around.high - around.low)
        miss = polynomial(t, residual)
        around = select(miss < 0, around._replace(low=t, below=miss), around._replace(high=t, above=miss))
        return rounds + 1, t, minimum(abs(miss), around.high - around.low), around

    zero, one = Float.of(0), Float.of(1)
    start = (Int.of(0), zero, one, _Bracket(zero, one, below, above))
    return loop(lambda state: (state[0] < _ALL_ROUNDS) & (state[2] >= _TOLERANCE), improve, start)[1]


@call_op(
    "float splineinverse(string, float, float[])",
    "float splineinverse(string, float, int, float[])",
    "float splineinverse(string, float, float, float, float, float, ...)",
)
def splineinverse(call: Call) -> None:
    """As in OSL, the result's derivatives come from `y` alone, and none from the knots."""
    curve, y = _Curve(call), convert(call.args[2].get(), FLOAT)
    last, width = curve.segments - 1, 1 / curve.segments.to_float()

    def start_of(segment: Int) -> Any:
        return curve.coefficients(segment)[0].value

    start, end = start_of(Int.of(0)), _evaluated(Float.of(1), curve.coefficients(last)).value
    direction = select(start < end, 1.0, -1.0)

    def excess(value: Float) -> Any:
        return (value - y.value) * direction

    def solved() -> Float:
        segment = Int.of(0)  # becomes the last that starts short of y, by binary search
        for bit in reversed(range(max(curve.length - _KNOTS_PER_SEGMENT, 0).bit_length())):
            later = minimum(segment + 2**bit, last)
            segment = select(excess(start_of(later)) < 0, later, segment)
        following = select(segment == last, end, start_of(minimum(segment + 1, last)))
        constant, *higher = curve.coefficients(segment)
        residual = [excess(constant.value), *(each.value * direction for each in higher)]
        t = _root(residual, residual[0], excess(following))
        slope = _evaluated(t.with_derivatives(1, 0), residual).dx * direction
        return chain((segment.to_float() + t) * width, (y,), lambda: (select(slope == 0, 0.0, width / slope),))

    def nearer_end() -> Any:
        # As in OSL, a rising staircase stays at the start of its last step until y reaches the knot after that step.
        next_knot = curve.knot(minimum(last + 2, curve.length - 1))
        is_on_last_step = (call.args[1].get() == "constant") & (start < end) & (y < next_knot)
        return select(excess(start) < 0, select(is_on_last_step, last.to_float() * width, 1.0), 0.0)

    call.args[0].set(cond((excess(start) < 0) & (excess(end) > 0), solved, nearer_end))
