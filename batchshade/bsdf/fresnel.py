"""The fraction of light that a smooth interface reflects."""

from __future__ import annotations

from batchshade.bsdf.geometry import root
from batchshade.lanes import Float, Vec, clamp, maximum, select, sqrt
from batchshade.stdlib.exponential import power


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
