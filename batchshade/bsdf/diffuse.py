"""Matte surfaces."""

from __future__ import annotations

import math
from typing import Any

from batchshade.bsdf.geometry import cosine_weighted, root, unit
from batchshade.bsdf.lobe import WHITE, Lobe, Scattering, View, closure
from batchshade.bsdf.tables import Integral
from batchshade.lanes import Float, Int, Vec, clamp, cond, maximum, select
from batchshade.stdlib.trigonometry import acos

_FUJII = 0.5 - 2 / (3 * math.pi)
_FUJII_MEAN = 2 / 3 - 28 / (15 * math.pi)


@closure("diffuse")
class Lambert(Lobe):
    def __init__(self, view: View, normal: Vec, color: Vec = WHITE) -> None:
        self.normal, self.color = unit(normal), color

    def albedo(self) -> Vec:
        return self.color

    def evaluate(self, incoming: Vec) -> Scattering:
        cosine = maximum(self.normal.dot(incoming), 0)
        return Scattering(self.reflectance(incoming, cosine) * (cosine * (1 / math.pi)), cosine * (1 / math.pi))

    def reflectance(self, incoming: Vec, cosine: Float) -> Vec:
        """The BSDF times pi."""
        return self.color


@closure("translucent", "translucent_bsdf")
def translucent(view: View, normal: Vec, color: Vec = WHITE) -> Lobe:
    return Lambert(view, -normal, color)


@closure("subsurface_bssrdf")
def subsurface(view: View, normal: Vec, color: Vec, *_: Any) -> Lobe:
    """In the limit of a short radius."""
    return Lambert(view, normal, color)


class _Rough(Lambert):
    def __init__(self, view: View, normal: Vec, color: Vec, roughness: Float) -> None:
        self.normal, self.color, self.sigma = view.visible(normal), color, clamp(roughness, 0, 1)
        self.outgoing, self.cosine = view.outgoing, clamp(self.normal.dot(view.outgoing), 1e-6, 1)


@closure("oren_nayar_diffuse_bsdf")
class OrenNayar(_Rough):
    """The qualitative model, or with compensation "EON" of Portsmouth, Kutz and Hill, which loses no energy."""

    def __init__(self, view: View, normal: Vec, color: Vec, roughness: Float, compensates: Int) -> None:
        super().__init__(view, normal, color, roughness)
        self.compensates, variance = compensates != 0, self.sigma * self.sigma
        fujii = 1 / (1 + _FUJII * self.sigma)
        self.flat = select(self.compensates, fujii, 1 - 0.5 * variance / (variance + 0.33))
        self.peaked = select(self.compensates, fujii * self.sigma, 0.45 * variance / (variance + 0.09))

    def _single(self, cosine: Float) -> Float:
        """The albedo of one bounce on a white surface."""
        sine = root(1 - cosine * cosine)
        # (1 - sine**3) / cosine, without the cancellation at normal incidence or the division at grazing.
        tail = cosine * (1 + sine + sine * sine) / (1 + sine) - select(self.compensates, 1.0, 0.0)
        return Float.of(self.flat + self.peaked / math.pi * sine * (acos(cosine) - sine * cosine + 2 / 3 * tail))

    def _multiple(self) -> tuple[Vec, Float]:
        """The albedo of the further bounces, and the mean fraction of light that makes them."""
        kept = self.flat * (1 + _FUJII_MEAN * self.sigma)
        color = self.color * self.color * kept / (1 - self.color * (1 - kept))
        return color * maximum(1 - self._single(self.cosine), 0), maximum(1 - kept, 1e-7)

    def albedo(self) -> Vec:
        return self.color * self._single(self.cosine) + cond(
            self.compensates, lambda: self._multiple()[0], lambda: Vec.of(0)
        )

    def reflectance(self, incoming: Vec, cosine: Float) -> Vec:
        toward = self.outgoing.dot(incoming) - cosine * self.cosine
        peak = select(toward > 0, toward / maximum(cosine, self.cosine), select(self.compensates, toward, 0.0))

        def further() -> Vec:
            albedo, lost = self._multiple()
            return albedo * (maximum(1 - self._single(cosine), 0) / lost)

        return self.color * Float.of(self.flat + self.peaked * peak) + cond(
            self.compensates, further, lambda: Vec.of(0)
        )


@closure("oren_nayar")
def oren_nayar(view: View, normal: Vec, sigma: Float) -> Lobe:
    return OrenNayar(view, normal, WHITE, sigma, Int.of(0))


def _burley(cosine_out: Float, cosine_in: Float, between: Float, roughness: Float) -> Float:
    gain = roughness * (1 + between) - 0.5

    def side(cosine: Float) -> Float:
        square = (1 - cosine) * (1 - cosine)
        return 1 + gain * square * square * (1 - cosine)

    return side(cosine_out) * side(cosine_in)


def _burley_weight(outgoing: Vec, u: Float, v: Float, roughness: Float) -> list[Float]:
    incoming = cosine_weighted(u, v)
    return [_burley(outgoing.z, incoming.z, outgoing.dot(incoming), roughness)]


_BURLEY_ALBEDO = Integral(_burley_weight, 32, 4)


@closure("burley_diffuse_bsdf")
class Burley(_Rough):
    """From "Physically Based Shading at Disney". By design it gains energy at grazing angles when rough."""

    def albedo(self) -> Vec:
        return self.color * _BURLEY_ALBEDO(self.cosine, self.sigma).x

    def reflectance(self, incoming: Vec, cosine: Float) -> Vec:
        return self.color * _burley(self.cosine, cosine, self.outgoing.dot(incoming), self.sigma)
