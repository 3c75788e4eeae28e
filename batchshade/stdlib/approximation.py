"""What the transcendental functions are built from. `tools/fit_polynomials.py` gives their coefficients."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from batchshade.lanes import Float, Int, chain, fma, minimum, outlined

SIGN_BIT = -(2**31)
SMALLEST_NORMAL = 2.0**-126
LARGEST = (2 - 2.0**-23) * 2.0**127
# Adding this to a float below 2**22 rounds it to a whole number, and leaves that number in the sum's low bits.
ROUNDER = 1.5 * 2.0**23


def polynomial(x: Float, coefficients: Sequence[Float | float]) -> Float:
    """Lowest power first."""
    total = Float.of(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def odd_polynomial(x: Float, coefficients: Sequence[float]) -> Float:
    """`x + x**3 * P(x**2)`, which is exact for small `x`."""
    square = x * x
    return fma(x * square, polynomial(square, coefficients), x)


def flip_sign(x: Float, sign: Int) -> Float:
    """`sign` is 0 or `SIGN_BIT`. The result has no derivatives."""
    return (x.bits ^ sign).as_float()


def sign_bit(x: Float) -> Int:
    """0 for NaN, whose own sign depends on the processor and on the order of operands."""
    return minimum(x.value, LARGEST).bits & SIGN_BIT


def with_sign_of(x: Float, magnitude: Float) -> Float:
    return flip_sign(magnitude, sign_bit(x))


def differentiable(body: Callable[[Float], tuple[Float, Float]]) -> Callable[[Float], Float]:
    """A function that carries derivatives, from a body that gives its value and its slope at a plain float."""
    value_and_slope = outlined(body)

    @functools.wraps(body)
    def function(x: Float) -> Float:
        value, slope = value_and_slope(x.value)
        return chain(value, (x,), lambda: (slope,))

    return function
