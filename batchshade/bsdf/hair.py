"""Hair, after Chiang, Bitterli, Tappan and Burley, "A Practical and Controllable Hair and Fur Model"."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from batchshade.bsdf import fresnel
from batchshade.bsdf.geometry import TINY, Frame, around_pole, mean, root, unit
from batchshade.bsdf.lobe import BLACK, Lobe, Scattering, View, closure
from batchshade.lanes import Float, Vec, clamp, maximum, outlined, rint, select
from batchshade.stdlib.approximation import polynomial
from batchshade.stdlib.exponential import exp, log
from batchshade.stdlib.shading_globals import RAY_TYPES
from batchshade.stdlib.trigonometry import asin, atan2, sine_cosine

# I0 over exp, by Abramowitz and Stegun 9.8.1 and 9.8.2.
_NEAR = (1, 3.5156229, 3.0899424, 1.2067492, 0.2659732, 0.0360768, 0.0045813)
_FAR = (0.39894228, 0.01328592, 0.00225319, -0.00157565, 0.00916281, -0.02057706, 0.02635537, -0.01647633, 0.00392377)
_TILTS = (2, -1, -4, 0)  # of each path, in cuticle angles
_EVEN = 1e3  # an azimuthal spread that favours no direction


class _Path(NamedTuple):
    """Light that crossed the fibre a number of times: how much, and the centre and spread of each of its angles."""

    color: Vec
    sine: Float
    cosine: Float
    variance: Float
    azimuth: Float
    spread: Float


def _logistic(x: Float) -> Float:
    return 1 / (1 + exp(-x))


@outlined
def _density(path: _Path, sine: Float, azimuth: Float) -> Float:
    x = root(1 - sine * sine) * path.cosine / path.variance
    bessel = select(x < 3.75, polynomial(x * x / 3.75**2, _NEAR) * exp(-x), polynomial(3.75 / x, _FAR) / root(x))
    along = bessel * exp(x - (1 + sine * path.sine) / path.variance) / (path.variance * (1 - exp(-2 / path.variance)))
    turn = (azimuth - path.azimuth) * (1 / math.tau)
    tail = _logistic(-abs(turn - rint(turn)) * math.tau / path.spread)
    return Float.of(along * tail * (1 - tail) / (path.spread * (2 * _logistic(math.pi / path.spread) - 1)))


@closure("chiang_hair_bsdf")
class Hair(Lobe):
    """The normal is that of the fibre's round surface, and tells how far off its axis the ray struck.

    The roughnesses are the model's own variance and logistic scale, and a cuticle angle of 0.5 is no tilt.
    """

    raytype = RAY_TYPES["glossy"]

    def __init__(self, view: View, normal: Vec, direction: Vec, *arguments: Any) -> None:
        *tints, index = arguments[:4]
        variances, spreads, (cuticle, absorption) = arguments[4:7], arguments[7:10], arguments[10:]
        self.frame = Frame.along(unit(direction), view.outgoing)
        sine, facing = clamp(self.frame.normal.dot(view.outgoing), -1, 1), self.frame.local(normal)
        cosine, offset = root(1 - sine * sine), clamp(-unit(Vec(facing.x, facing.y, BLACK.x)).y, -1, 1)
        index = maximum(index, 1.001)
        stretched = root(index * index - sine * sine)
        inner_offset = offset * cosine / stretched
        crossing = (absorption * (-2 * root(1 - inner_offset * inner_offset) * index / stretched)).map(exp)
        share = fresnel.dielectric(cosine * root(1 - offset * offset), index)
        through, again = crossing * ((1 - share) * (1 - share)), crossing * share
        rest = through * again * again / (1 - again).map(maximum, 1e-6)
        colors = [tints[0] * share, tints[1] * through, tints[2] * through * again, tints[2] * rest]
        self.paths = []
        for count, color in enumerate(colors):
            tilted = sine_cosine(asin(sine) - _TILTS[count] * (cuticle - 0.5) * math.pi)
            azimuth = count * (2 * asin(inner_offset) + math.pi) - 2 * asin(offset)
            variance = clamp(variances[min(count, 2)], 1e-3, 4)
            spread = clamp(spreads[count], 1e-3, 4) if count < 3 else Float.of(_EVEN)
            self.paths.append(_Path(color, tilted[0], abs(tilted[1]), variance, azimuth, spread))
        self.roughness = root(self.paths[0].variance)

    def albedo(self) -> Vec:
        return sum((path.color for path in self.paths), BLACK)

    def evaluate(self, incoming: Vec) -> Scattering:
        x, y, sine = self.frame.local(incoming)
        value = sum((path.color * _density(path, sine, atan2(y, x)) for path in self.paths), BLACK)
        return Scattering(value, mean(value) / maximum(mean(self.albedo()), TINY))

    def sample(self, u: Float, v: Float, w: Float) -> Vec:
        path, left = self.paths[0], w * mean(self.albedo())
        within = left / maximum(mean(path.color), TINY)
        for before, each in zip(self.paths, self.paths[1:], strict=False):
            left -= mean(before.color)
            path, within = select(left >= 0, (each, left / maximum(mean(each.color), TINY)), (path, within))
        # A von Mises-Fisher lobe about the cone of reflection, of which only the height is kept.
        blur = around_pole(1 + path.variance * log(1 - u + u * exp(-2 / path.variance)), within)
        edge = _logistic(-math.pi / path.spread)
        level = clamp(edge + v * (1 - 2 * edge), 1e-7, 1 - 1e-7)
        azimuth = path.azimuth + path.spread * log(level / (1 - level))
        return self.frame.world(around_pole(blur.x * path.cosine - blur.z * path.sine, azimuth * (1 / math.tau)))
