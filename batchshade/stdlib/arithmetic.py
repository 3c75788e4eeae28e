"""Operators, rounding, and interpolation."""

from __future__ import annotations

import math
import operator
from typing import Any

from batchshade import lanes
from batchshade.lanes import Bool, Float, Int, chain, select
from batchshade.lanes.trees import zip_map
from batchshade.stdlib import closures, matrix
from batchshade.stdlib.table import componentwise, op
from batchshade.stdlib.values import Closure, Matrix, convert
from batchshade.types import FLOAT


def _each(body: Any, a: Any, b: Any) -> Any:
    if isinstance(a, Int) and isinstance(b, Int):
        return body(a, b)
    return zip_map(body, convert(a, FLOAT), convert(b, FLOAT))


def is_zero(x: Float | Int) -> bool:
    """Adding and multiplying by a literal zero are dropped, as in OSL, though that forgets infinities and signs."""
    return x.literal == 0 and not (isinstance(x, Float) and x.slopes)


@op("add")
def add(a: Any, b: Any) -> Any:
    if isinstance(a, Closure) or isinstance(b, Closure):
        return closures.add(a, b)
    return _each(lambda x, y: y if is_zero(x) else x if is_zero(y) else x + y, a, b)


@componentwise("sub")
def subtract(a: Any, b: Any) -> Any:
    return a - b


@op("mul")
def multiply(a: Any, b: Any) -> Any:
    if isinstance(a, Closure) or isinstance(b, Closure):
        return closures.scale(a, b) if isinstance(a, Closure) else closures.scale(b, a)
    if isinstance(a, Matrix) and isinstance(b, Matrix):
        return matrix.multiply(a, b)
    return _each(lambda x, y: x if is_zero(x) else y if is_zero(y) else x * y, a, b)


@op("div")
def divide(a: Any, b: Any) -> Any:
    if isinstance(b, Matrix):
        return multiply(a, matrix.inverse(b))
    return _each(lambda x, y: x // y if isinstance(x, Int) else safe_divide(x, y), a, b)


def is_finite(x: Float) -> Bool:
    return abs(x.value) < math.inf


def safe_divide(a: Float, b: Float) -> Float:
    """0 wherever the quotient is not finite."""
    if b.literal and not b.slopes:
        return a / b
    plain = a.value / b.value
    quotient: Float = select(is_finite(plain), plain, 0.0)
    if not (a.slopes or b.slopes):
        return quotient
    inverse = safe_divide(Float.of(1), b.value)
    return chain(quotient, (a, b), lambda: (inverse, -quotient * inverse))


@op("neg")
def negate(x: Any) -> Any:
    return closures.scale(x, Float.of(-1)) if isinstance(x, Closure) else zip_map(lambda each: -each, x)


@componentwise("mod", "T fmod(T, T)", "V fmod(V, float)")
def remainder(a: Any, b: Any) -> Any:
    """With the sign of `a`; 0 when `b` is."""
    if isinstance(a, Int):
        return a % b
    return Float(select(b != 0, a.value - lanes.trunc(a.value / b.value) * b.value, 0.0).node, a.slopes)


op("bitand")(operator.and_)
op("bitor")(operator.or_)
op("xor")(operator.xor)
op("compl")(operator.invert)
op("shl")(operator.lshift)
op("shr")(operator.rshift)

componentwise("T abs(T)", "int abs(int)", "T fabs(T)", "int fabs(int)")(abs)
componentwise("T floor(T)")(lanes.floor)
componentwise("T ceil(T)")(lanes.ceil)
componentwise("T trunc(T)")(lanes.trunc)


@componentwise("T min(T, T)", "int min(int, int)")
def minimum(a: Any, b: Any) -> Any:
    """As in OSL, `a` where either is NaN, so that `min(1, x)` stops one. A tie has the derivatives of `a`."""
    return lanes.minimum(b, a)


@componentwise("T max(T, T)", "int max(int, int)")
def maximum(a: Any, b: Any) -> Any:
    """Likewise `a` where either is NaN, but a tie has the derivatives of `b`."""
    most = lanes.maximum(b, a)
    return Float(most.node, select(a <= b, b, a).slopes) if isinstance(a, Float) and most.slopes else most


@componentwise("clamp")
def clamp(x: Any, low: Any, high: Any) -> Any:
    return maximum(minimum(x, high), low)


@componentwise("T round(T)")
def round_half_away(x: Float) -> Float:
    # Adding the float just below one half cannot carry a smaller fraction up to the next whole number.
    nudge = ((x.bits & 0x80000000) | Float.of(0.49999997).bits).as_float()
    return lanes.trunc(x.value + nudge)


@componentwise("T sign(T)")
def sign(x: Float) -> Any:
    return select(x < 0, -1.0, select(x == 0, 0.0, 1.0))


@componentwise("degrees")
def degrees(x: Float) -> Float:
    return x * (180 / math.pi)


@componentwise("radians")
def radians(x: Float) -> Float:
    return x * (math.pi / 180)


@componentwise("T sqrt(T)")
def safe_sqrt(x: Float) -> Float:
    root = lanes.sqrt(lanes.maximum(x.value, 0.0))
    return chain(root, (x,), lambda: (select(x > 0, 0.5 / root, 0.0),))


@componentwise("T inversesqrt(T)")
def inversesqrt(x: Float) -> Any:
    return select(x > 0, 1 / lanes.sqrt(x), 0.0)


@op("int isnan(float)")
def is_nan(x: Float) -> Bool:
    return x != x


@op("int isinf(float)")
def is_infinite(x: Float) -> Bool:
    return abs(x.value) == math.inf


op("int isfinite(float)")(is_finite)


@componentwise("T mix(T, T, T)", "V mix(V, V, float)")
def mix(a: Float, b: Float, t: Float) -> Any:
    return add(multiply(a, 1 - t), multiply(b, t))


@componentwise("T select(T, T, T)", "V select(V, V, float)", "T select(T, T, int)")
def choose(a: Float, b: Float, condition: Float) -> Any:
    return select(condition != 0, b, a)


@componentwise("T step(T, T)")
def step(edge: Float, x: Float) -> Any:
    return select(x < edge, 0.0, 1.0)


@componentwise("float smoothstep(float, float, float)")
def smoothstep(low: Float, high: Float, x: Float) -> Any:
    t = (x - low) / (high - low)
    return select(x < low, 0.0, select(x >= high, 1.0, (3 - 2 * t) * (t * t)))
