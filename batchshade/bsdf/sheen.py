"""The soft rim of cloth."""

from __future__ import annotations

import math

from batchshade.bsdf.geometry import TINY, Frame, around_pole, cosine_weighted, largest, only, root, unit
from batchshade.bsdf.lobe import Lobe, Scattering, View, closure
from batchshade.bsdf.tables import Integral
from batchshade.lanes import Float, Int, Vec, clamp, cond, maximum, minimum, sqrt
from batchshade.stdlib.exponential import exp, power


def _fibres(outgoing: Vec, incoming: Vec, roughness: Float) -> Float:
    """Conty and Kulla's distribution, with Neubelt and Pettineo's visibility, times the cosine."""
    height, sharpness = unit(outgoing + incoming).z, 1 / maximum(roughness, 0.06)
    density = power(maximum(1 - height * height, 0), 0.5 * sharpness) * (2 + sharpness) * (1 / math.tau)
    return density * incoming.z / (4 * maximum(incoming.z + outgoing.z - incoming.z * outgoing.z, TINY))


def _fibres_weight(outgoing: Vec, u: Float, v: Float, roughness: Float) -> list[Float]:
    return [_fibres(outgoing, around_pole(u * u, v), roughness * roughness) * (2 * math.tau) * u]


_FIBRES_ALBEDO = Integral(_fibres_weight, 32, 32)


@closure("sheen_bsdf")
class Sheen(Lobe):
    """With a "mode" of 1, the transformed cosine of Zeltner, Burley and Chiang, by Hill's fit of their table."""

    def __init__(self, view: View, normal: Vec, color: Vec, roughness: Float, mode: Int) -> None:
        self.frame = Frame.along(view.visible(normal), view.outgoing)
        self.outgoing, self.color = self.frame.local(view.outgoing), only(~view.backfacing, color)
        self.roughness, self.is_volume = view.blurred(clamp(roughness, 0, 1)), mode == 1

    def _fit(self) -> tuple[Float, Float, Float]:
        """How the cosine is scaled and sheared, and the albedo."""
        x, y = clamp(self.outgoing.z, 0, 1), maximum(sqrt(self.roughness), 0.02)
        scale = (2.58126 * x + 0.813703 * y) * y / (1 + 0.310327 * x * x + 2.60994 * x * y)
        shear = root(1 - x) * (y - 1) * y * y * y / (0.0000254053 + 1.71228 * x - 1.71506 * x * y + 1.34174 * y * y)
        narrowness = (0.0379424 + y * (1.32227 + y)) / (y * (0.0206607 + 1.58491 * y))
        centre = y * (-0.193854 + y * (-1.14885 + y * (1.7932 - 0.95943 * y * y))) / (0.046391 + y)
        floor = y * (0.000654023 + (-0.0207818 + 0.119681 * y) * y) / (1.26264 + y * (-1.92021 + y))
        distance = (x - centre) * narrowness
        return scale, shear, clamp(exp(-0.5 * distance * distance) * narrowness / math.sqrt(math.tau) + floor, 0, 1)

    def albedo(self) -> Vec:
        return self.color * cond(
            self.is_volume, lambda: self._fit()[2], lambda: _FIBRES_ALBEDO(self.outgoing.z, sqrt(self.roughness)).x
        )

    def opacity(self) -> Vec:
        return Vec.of(minimum(largest(self.albedo()), 1))

    def evaluate(self, incoming: Vec) -> Scattering:
        incoming = self.frame.local(incoming)

        def volume() -> tuple[Float, Float]:
            scale, shear, albedo = self._fit()
            original = Vec(scale * incoming.x + shear * incoming.z, scale * incoming.y, incoming.z)
            stretch = scale / original.dot(original)
            pdf = stretch * stretch * incoming.z * (1 / math.pi)
            return albedo * pdf, pdf

        value, pdf = cond(
            self.is_volume, volume, lambda: (_fibres(self.outgoing, incoming, self.roughness), Float.of(1 / math.tau))
        )
        return Scattering(self.color * value, pdf).where(incoming.z > 0)

    def sample(self, u: Float, v: Float, w: Float) -> Vec:
        def volume() -> Vec:
            (x, y, z), (scale, shear, _) = cosine_weighted(u, v), self._fit()
            return unit(Vec(x - z * shear, y, z * scale))

        return self.frame.world(cond(self.is_volume, volume, lambda: around_pole(1 - u, v)))
