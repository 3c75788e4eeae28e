"""Exponentials, logarithms, powers, and the functions made of them. As in OSL, none gives an infinity or a NaN."""

from __future__ import annotations

import math

from batchshade.lanes import Float, chain, clamp, floor, fma, maximum, minimum, outlined, select, sqrt
from batchshade.stdlib.approximation import (
    LARGEST,
    ROUNDER,
    SMALLEST_NORMAL,
    differentiable,
    polynomial,
    with_sign_of,
)
from batchshade.stdlib.table import componentwise

_EXP2 = (0.6931471, 0.24022351, 0.055505, 0.0096662035, 0.001333355)
_LOG2 = (1.442695, -0.72135276, 0.48092312, -0.36024058, 0.28710327, -0.24886888, 0.23399861, -0.14578134)
_LOG2_ERFC = (-1.6279079, -0.9183947, -0.14877817, 0.029326865, -0.0024002062, -0.00033239936, 6.689386e-05)

_LN_2, _LOG2_E, _LOG10_2 = math.log(2), math.log2(math.e), math.log10(2)
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_SQRT_HALF_BITS = 0x3F3504F3
_LARGEST_MULTIPLIED_POWER = 16


def _exp2_parts(x: Float) -> tuple[Float, Float, Float]:
    """`scale`, `fraction` and `rate` such that `2**x == scale * (1 + fraction * rate)`."""
    x = clamp(x, -126, 126)
    shifted = x + (ROUNDER + _EXPONENT_BIAS)
    fraction = x - (shifted - (ROUNDER + _EXPONENT_BIAS))
    return (shifted.bits << _MANTISSA_BITS).as_float(), fraction, polynomial(fraction, _EXP2)


def _exp2(x: Float) -> Float:
    scale, fraction, rate = _exp2_parts(x)
    return scale * fma(fraction, rate, 1)


def _exp2_minus_one(x: Float) -> Float:
    scale, fraction, rate = _exp2_parts(x)
    return fma(scale, fraction * rate, scale - 1)


def _log2(x: Float) -> Float:
    # A mantissa between sqrt(1/2) and sqrt(2) keeps the relative error small on both sides of 1.
    offset = clamp(x, SMALLEST_NORMAL, LARGEST).bits - _SQRT_HALF_BITS
    excess = ((offset & (2**_MANTISSA_BITS - 1)) + _SQRT_HALF_BITS).as_float() - 1
    return fma(excess, polynomial(excess, _LOG2), (offset >> _MANTISSA_BITS).to_float())


@componentwise("T exp2(T)")
@differentiable
def exp2(x: Float) -> tuple[Float, Float]:
    value = _exp2(x)
    return value, value * _LN_2


@componentwise("T exp(T)")
@differentiable
def exp(x: Float) -> tuple[Float, Float]:
    value = _exp2(x * _LOG2_E)
    return value, value


@componentwise("T expm1(T)")
@differentiable
def expm1(x: Float) -> tuple[Float, Float]:
    return _exp2_minus_one(x * _LOG2_E), _exp2(x * _LOG2_E)


def _logarithm(x: Float, log_of_two: float) -> tuple[Float, Float]:
    return _log2(x) * log_of_two, select(x < SMALLEST_NORMAL, 0.0, log_of_two * _LOG2_E / x)


@componentwise("T log2(T)")
@differentiable
def log2(x: Float) -> tuple[Float, Float]:
    return _logarithm(x, 1)


@componentwise("T log(T)")
@differentiable
def log(x: Float) -> tuple[Float, Float]:
    return _logarithm(x, _LN_2)


@componentwise("T log10(T)")
@differentiable
def log10(x: Float) -> tuple[Float, Float]:
    return _logarithm(x, _LOG10_2)


@componentwise("T logb(T)")
def logb(x: Float) -> Float:
    return ((clamp(abs(x), SMALLEST_NORMAL, LARGEST).bits >> _MANTISSA_BITS) - _EXPONENT_BIAS).to_float()


def _any_power(x: Float, y: Float) -> Float:
    magnitude = _exp2(y * _log2(abs(x)))
    # These two depend on the exponent alone, which is usually uniform.
    power_of_minus_one = select(floor(y) == y, select(floor(y * 0.5) == y * 0.5, 1.0, -1.0), 0.0)
    power_of_zero = select(y == 0, 1.0, 0.0)
    general = select(x == 0, power_of_zero, select(x < 0, magnitude * power_of_minus_one, magnitude))
    result: Float = select(y == 1, x, select(y == 2, minimum(x * x, LARGEST), general))
    return result


@outlined
def _power_and_slopes(x: Float, y: Float) -> tuple[Float, Float, Float]:
    value = _any_power(x, y)
    return value, y * _any_power(x, y - 1), select(x > 0, _log2(abs(x)) * _LN_2 * value, 0.0)


def _by_squaring(x: Float, count: int) -> Float:
    if count < 2:
        return x if count else Float.of(1)
    root = _by_squaring(x, count // 2)
    return root * root * _by_squaring(x, count % 2)


@componentwise("V pow(V, V)", "V pow(V, float)", "float pow(float, float)")
def power(x: Float, y: Float | float) -> Float:
    """0 for a fractional power of a negative number, and for any power of 0 but the zeroth."""
    y = Float.of(y)
    exponent = math.nan if y.slopes or y.literal is None else y.literal
    if exponent in (0, 1):
        return _by_squaring(x, int(exponent))
    if exponent in range(2, _LARGEST_MULTIPLIED_POWER + 1):
        product = _by_squaring(x, int(exponent))
        return clamp(product, -LARGEST, LARGEST) if exponent % 2 else minimum(product, LARGEST)
    if exponent == 0.5:
        root = sqrt(clamp(x.value, 0, LARGEST))
        return chain(root, (x,), lambda: (select(x > 0, 0.5 / root, 0.0),))
    value, *slopes = _power_and_slopes(x.value, y.value)
    return chain(value, (x, y), lambda: slopes)


@componentwise("T cbrt(T)")
@differentiable
def cbrt(x: Float) -> tuple[Float, Float]:
    cube = clamp(abs(x), SMALLEST_NORMAL, LARGEST)
    # A float's bits are nearly linear in its logarithm, so a third of them, biased again, is within 4% of the root.
    root = fma(cube.bits.to_float(), 1 / 3, (2 / 3 * _EXPONENT_BIAS - 0.034) * 2**_MANTISSA_BITS).to_int().as_float()
    for _ in range(3):
        root = fma(cube / (root * root) - root, 1 / 3, root)
    value, slope = select(x == 0, 0.0, (root, 1 / 3 / (root * root)))
    return with_sign_of(x, value), slope


def _hyperbolic_sine_cosine(x: Float) -> tuple[Float, Float]:
    growth = _exp2_minus_one(abs(x) * _LOG2_E)
    decay = 1 / (growth + 1)
    return with_sign_of(x, 0.5 * fma(growth, decay, growth)), fma(growth + decay, 0.5, 0.5)


@componentwise("T sinh(T)")
@differentiable
def sinh(x: Float) -> tuple[Float, Float]:
    return _hyperbolic_sine_cosine(x)


@componentwise("T cosh(T)")
@differentiable
def cosh(x: Float) -> tuple[Float, Float]:
    sine, cosine = _hyperbolic_sine_cosine(x)
    return maximum(cosine, 1), sine


@componentwise("T tanh(T)")
@differentiable
def tanh(x: Float) -> tuple[Float, Float]:
    growth = _exp2_minus_one(abs(x) * (2 * _LOG2_E))
    tangent = growth / (growth + 2)
    return with_sign_of(x, tangent), fma(-tangent, tangent, 1)


@componentwise("float erf(float)")
@differentiable
def erf(x: Float) -> tuple[Float, Float]:
    distance = minimum(abs(x), 4)  # from here on the result rounds to 1
    value = abs(_exp2_minus_one(distance * polynomial(distance, _LOG2_ERFC)))
    return with_sign_of(x, value), _exp2(x * x * -_LOG2_E) * (2 / math.sqrt(math.pi))


@componentwise("float erfc(float)")
def erfc(x: Float) -> Float:
    return 1 - erf(x)
