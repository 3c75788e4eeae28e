"""Mirrors, clear glass, and the two classical highlights."""

from __future__ import annotations

import math
from collections.abc import Callable

from batchshade.bsdf import fresnel
from batchshade.bsdf.geometry import TINY, Frame, around_pole, mirrored, only, refracted, root, unit
from batchshade.bsdf.lobe import BLACK, WHITE, Lobe, Scattering, View, closure
from batchshade.bsdf.tables import Integral
from batchshade.lanes import Bool, Float, Vec, clamp, maximum, select, sqrt
from batchshade.stdlib.exponential import exp, log, power
from batchshade.stdlib.shading_globals import RAY_TYPES

UP = Vec.of((0, 0, 1))


class _Sharp(Lobe):
    is_sharp, roughness = True, Float.of(0)

    def __init__(self, raytype: str, direction: Vec, weight: Vec, opacity: Vec) -> None:
        self.raytype, self._direction, self._weight, self._opacity = RAY_TYPES[raytype], direction, weight, opacity

    def albedo(self) -> Vec:
        return self._weight

    def opacity(self) -> Vec:
        return self._opacity

    def sample(self, u: Float, v: Float, w: Float) -> Vec:
        return self._direction


@closure("reflection")
def reflection(view: View, normal: Vec, eta: Float) -> Lobe:
    normal = unit(normal)
    cosine = normal.dot(view.outgoing)
    weight = only(cosine > 0, Vec.of(fresnel.dielectric(cosine, eta)))
    return _Sharp("reflection", mirrored(view.outgoing, normal), weight, weight)


@closure("refraction")
def refraction(view: View, normal: Vec, eta: Float) -> Lobe:
    is_behind = normal.dot(view.outgoing) < 0
    normal, eta = unit(select(is_behind, -normal, normal)), select(is_behind, 1 / eta, eta)
    weight = Vec.of(1 - fresnel.dielectric(normal.dot(view.outgoing), eta))
    return _Sharp("refraction", refracted(view.outgoing, normal, eta), weight, WHITE)


@closure("transparent", "transparent_bsdf")
def transparent(view: View) -> Lobe:
    return _Sharp("refraction", -view.outgoing, WHITE, WHITE)


def _albedo_by_sampling(make: Callable[[View, Float], Lobe]) -> Integral:
    def weight(outgoing: Vec, u: Float, v: Float, width: Float) -> list[Float]:
        lobe = make(View(outgoing, Bool.of(False), BLACK.x), maximum(width, 0.01))
        value, pdf = lobe.evaluate(lobe.sample(u, v, u))
        return [value.x / maximum(pdf, TINY)]

    return Integral(weight, 32, 32)


@closure("phong")
class Phong(Lobe):
    raytype = RAY_TYPES["glossy"]

    def __init__(self, view: View, normal: Vec, exponent: Float) -> None:
        self.normal, self.exponent = unit(normal), clamp(exponent, 0, 1e6)
        self.cosine, self.peak = self.normal.dot(view.outgoing), mirrored(view.outgoing, self.normal)
        self.roughness = 1 / (1 + self.exponent)

    def albedo(self) -> Vec:
        return Vec.of(_PHONG_ALBEDO(self.cosine, sqrt(self.roughness)).x)

    def evaluate(self, incoming: Vec) -> Scattering:
        cosine, closeness = self.normal.dot(incoming), self.peak.dot(incoming)
        lobe = power(closeness, self.exponent) * (1 / math.tau)
        scattering = Scattering(Vec.of(lobe * cosine * (self.exponent + 2)), lobe * (self.exponent + 1))
        return scattering.where((cosine > 0) & (closeness > 0) & (self.cosine > 0))

    def sample(self, u: Float, v: Float, w: Float) -> Vec:
        return Frame.about(self.peak).world(around_pole(power(1 - u, self.roughness), v))


@closure("ward")
class Ward(Lobe):
    """With Walter's sampling, from "Notes on the Ward BRDF"."""

    raytype = RAY_TYPES["glossy"]

    def __init__(self, view: View, normal: Vec, tangent: Vec, along: Float, across: Float) -> None:
        self.frame = Frame.along(unit(normal), tangent)
        self.outgoing = self.frame.local(view.outgoing)
        self.along, self.across = maximum(along, 1e-4), maximum(across, 1e-4)
        self.roughness = maximum(self.along, self.across)

    def albedo(self) -> Vec:
        return Vec.of(_WARD_ALBEDO(self.outgoing.z, sqrt(sqrt(self.along * self.across))).x)

    def evaluate(self, incoming: Vec) -> Scattering:
        incoming = self.frame.local(incoming)
        half = unit(incoming + self.outgoing)
        x, y = half.x / self.along, half.y / self.across
        peak = exp(-(x * x + y * y) / (half.z * half.z)) / (4 * math.pi * self.along * self.across)
        pdf = peak / (half.dot(incoming) * half.z * half.z * half.z)
        scattering = Scattering(Vec.of(peak * root(incoming.z / self.outgoing.z)), pdf)
        return scattering.where((incoming.z > 0) & (self.outgoing.z > 0))

    def sample(self, u: Float, v: Float, w: Float) -> Vec:
        slope = around_pole(BLACK.x, v) * root(-log(1 - u))
        return self.frame.world(mirrored(self.outgoing, unit(Vec(slope.x * self.along, slope.y * self.across, UP.z))))


_PHONG_ALBEDO = _albedo_by_sampling(lambda view, width: Phong(view, UP, 1 / (width * width) - 1))
_WARD_ALBEDO = _albedo_by_sampling(lambda view, width: Ward(view, UP, BLACK, width * width, width * width))
