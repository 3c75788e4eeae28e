"""Circular functions and their inverses."""

from __future__ import annotations

import math

import numpy as np

from batchshade.lanes import Float, Int, Vec, chain, clamp, fma, maximum, minimum, outlined, select, sqrt
from batchshade.stdlib.approximation import (
    ROUNDER,
    differentiable,
    flip_sign,
    odd_polynomial,
    polynomial,
    sign_bit,
    with_sign_of,
)
from batchshade.stdlib.call import Call
from batchshade.stdlib.table import call_op, componentwise

_SINE = (-0.1666666, 0.008333057, -0.00019808878, 2.6040948e-06)
_COSINE = (1.0, -0.49999928, 0.0416639, -0.0013855195, 2.3176817e-05)
_TANGENT = (0.33333144, 0.13339186, 0.05337879, 0.02454779, 0.0029286789, 0.009499992)
_ARCSINE = (0.16665582, 0.07540463, 0.040040452, 0.049940158)
_ROUGH_ARCCOSINE = (math.pi / 2, -0.213300989, 0.077980478, -0.02164095)
_ARCCOSINE = (math.pi / 2, -0.2145901, 0.08879667, -0.048948843, 0.027151002, -0.011351676, 0.0023603602)
_ARCTANGENT = (-0.33332393, 0.19974263, -0.1404168, 0.09969631, -0.0602222, 0.024749406, -0.004827329)


def _reduced(x: Float, period: float) -> tuple[Float, Int]:
    """`x` less the nearest multiple of the period, and the sign bit if that multiple is odd."""
    shifted = fma(x, 1 / period, ROUNDER)
    multiple = shifted - ROUNDER
    rounded_period = float(np.float32(period))
    return fma(multiple, rounded_period - period, fma(multiple, -rounded_period, x)), shifted.bits << 31


@outlined
def _sine_cosine(x: Float) -> tuple[Float, Float]:
    angle, sign = _reduced(x, math.pi)
    # Beyond a few million the reduction fails, and the limits here keep the results in range.
    sine = clamp(odd_polynomial(angle, _SINE), -1, 1)
    cosine = polynomial(minimum(angle * angle, 3), _COSINE)
    return flip_sign(sine, sign), flip_sign(cosine, sign)


def sine_cosine(x: Float) -> tuple[Float, Float]:
    sine, cosine = _sine_cosine(x.value)
    return chain(sine, (x,), lambda: (cosine,)), chain(cosine, (x,), lambda: (-sine,))


@componentwise("T sin(T)")
def sin(x: Float) -> Float:
    return sine_cosine(x)[0]


@componentwise("T cos(T)")
def cos(x: Float) -> Float:
    return sine_cosine(x)[1]


@call_op("void sincos(T, output T, output T)")
def sincos(call: Call) -> None:
    angle, sine, cosine = call.args
    x = angle.get()
    sines, cosines = (x.map(sin), x.map(cos)) if isinstance(x, Vec) else sine_cosine(x)
    sine.set(sines)
    cosine.set(cosines)


@componentwise("T tan(T)")
@differentiable
def tan(x: Float) -> tuple[Float, Float]:
    angle, sign = _reduced(x, math.pi / 2)
    near = odd_polynomial(clamp(angle, -1, 1), _TANGENT)
    tangent = select(sign < 0, -1 / near, near)
    return tangent, fma(tangent, tangent, 1)


def _arcsine_slope(x: Float) -> Float:
    slope: Float = select(abs(x) < 1, 1 / sqrt(fma(-x, x, 1)), 0.0)
    return slope


@differentiable
def asin(x: Float) -> tuple[Float, Float]:
    sine = minimum(abs(x), 1)
    is_steep = sine > 0.5
    angle = odd_polynomial(select(is_steep, sqrt(fma(sine, -0.5, 0.5)), sine), _ARCSINE)
    return with_sign_of(x, select(is_steep, fma(angle, -2, math.pi / 2), angle)), _arcsine_slope(x)


@differentiable
def acos(x: Float) -> tuple[Float, Float]:
    cosine = minimum(abs(x), 1)
    angle = sqrt(1 - cosine) * polynomial(cosine, _ARCCOSINE)
    return select(x < 0, math.pi - angle, angle), -_arcsine_slope(x)


def _rough_arccosine(x: Float) -> Float:
    """Of the magnitude. Shaders get the cubic that OSL uses, since its error of 5e-5 shows in their values."""
    cosine = minimum(abs(x), 1)
    return sqrt(1 - cosine) * polynomial(cosine, _ROUGH_ARCCOSINE)


@componentwise("T asin(T)")
@differentiable
def rough_asin(x: Float) -> tuple[Float, Float]:
    return with_sign_of(x, math.pi / 2 - _rough_arccosine(x)), _arcsine_slope(x)


@componentwise("T acos(T)")
@differentiable
def rough_acos(x: Float) -> tuple[Float, Float]:
    angle = _rough_arccosine(x)
    return select(x < 0, math.pi - angle, angle), -_arcsine_slope(x)


def _first_quadrant_angle(rise: Float, run: Float) -> Float:
    # The limit turns the NaN of infinity over infinity into 1.
    ratio = minimum(minimum(rise, run) / maximum(rise, run), 1)
    angle = odd_polynomial(ratio, _ARCTANGENT)
    result: Float = select(rise > run, math.pi / 2 - angle, angle)
    return result


@componentwise("T atan(T)")
@differentiable
def atan(x: Float) -> tuple[Float, Float]:
    return with_sign_of(x, _first_quadrant_angle(abs(x), Float.of(1))), 1 / fma(x, x, 1)


@outlined
def _angle_and_slopes(y: Float, x: Float) -> tuple[Float, Float, Float]:
    angle = select(y == 0, 0.0, _first_quadrant_angle(abs(y), abs(x)))
    square = fma(x, x, y * y)
    scale = select(square == 0, 0.0, 1 / square)
    return with_sign_of(y, select(sign_bit(x) < 0, math.pi - angle, angle)), x * scale, -y * scale


@componentwise("T atan2(T, T)")
def atan2(y: Float, x: Float) -> Float:
    angle, *slopes = _angle_and_slopes(y.value, x.value)
    return chain(angle, (y, x), lambda: slopes)
