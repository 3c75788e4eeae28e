"""The fraction of light that a smooth interface reflects."""

from __future__ import annotations

import math
from collections.abc import Callable

from batchshade.bsdf.geometry import root
from batchshade.lanes import Float, Vec, clamp, cond, maximum, select, sqrt
from batchshade.stdlib.exponential import power
from batchshade.stdlib.trigonometry import cos

_NANOMETRES = (620, 545, 455)


def dielectric(cosine: Float, eta: Float) -> Float:
    """`eta` is the index beyond the surface over that before it. As OSL has it, 0 reflects everything."""
    square = eta * eta - 1 + cosine * cosine
    beyond = root(square)
    across = (beyond - cosine) / (beyond + cosine)
    ratio = (cosine * (beyond + cosine) - 1) / (cosine * (beyond - cosine) + 1)
    return Float.of(select((square > 0) & (eta != 0), 0.5 * across * across * (1 + ratio * ratio), 1.0))


def conductor(cosine: Float, index: Vec, extinction: Vec) -> Vec:
    sine_squared = 1 - cosine * cosine

    def channel(n: Float, k: Float) -> Float:
        real = n * n - k * k - sine_squared
        modulus = sqrt(real * real + 4 * n * n * k * k)
        twice = 2 * cosine * root(0.5 * (modulus + real))
        plain, slanted = modulus + cosine * cosine, modulus * cosine * cosine + sine_squared * sine_squared
        across = (plain - twice) / maximum(plain + twice, 1e-20)
        ratio = (slanted - twice * sine_squared) / maximum(slanted + twice * sine_squared, 1e-20)
        return clamp(0.5 * across * (1 + ratio), 0, 1)

    return index.map(channel, extinction)


def schlick(cosine: Float, facing: Vec, grazing: Vec, exponent: Float) -> Vec:
    color = facing + (grazing - facing) * power(clamp(1 - cosine, 0, 1), exponent)
    return color.map(lambda each: clamp(each, 0, 1))


def filmed(base: Callable[[Float, Float], Vec], index: Float, film: tuple[Float, Float], cosine: Float) -> Vec:
    """Under a film with this thickness in nanometres and this index, by Airy's sum at one wavelength a channel.

    `base(cosine, outside)` is what the surface reflects under a medium of that index, and `index` is its own.
    """
    thickness, own = film[0], maximum(film[1], 1)

    def interfering() -> Vec:
        inside, above = root(1 - (1 - cosine * cosine) / (own * own)), dielectric(cosine, own)
        # Reflection off a denser medium turns the phase by half, which the top one always is.
        sign: Float = select(index > own, 2.0, -2.0)

        def channel(below: Float, wavelength: Float) -> Float:
            crossed = sign * root(above * below) * cos(2 * math.tau * own * thickness * inside / wavelength)
            return clamp((above + below + crossed) / maximum(1 + above * below + crossed, 1e-20), 0, 1)

        return base(inside, own).map(channel, Vec.of(_NANOMETRES))

    return cond(thickness > 0, interfering, lambda: base(cosine, Float.of(1)))
