"""Rough mirrors and rough glass."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from batchshade.bsdf import fresnel
from batchshade.bsdf.distributions import Facets
from batchshade.bsdf.geometry import TINY, Frame, largest, mean, mirrored, only, refracted, root, unit
from batchshade.bsdf.lobe import BLACK, WHITE, Lobe, Scattering, View, closure
from batchshade.bsdf.tables import Integral
from batchshade.lanes import Bool, Float, Int, Vec, clamp, cond, maximum, minimum, select, sqrt
from batchshade.stdlib.exponential import exp, log, power
from batchshade.stdlib.interning import intern
from batchshade.stdlib.shading_globals import RAY_TYPES

_SMOOTHEST = 1e-4
_LEAST_INDEX, _MOST_INDEX = 1.001, 5.0


def _survival(facets: Facets, outgoing: Vec, incoming: Vec) -> Float:
    """The chance that light leaves a visible facet unblocked, with the heights of the two blockers correlated."""
    behind = 1 + facets.hidden(outgoing)
    return behind / (behind + facets.hidden(incoming))


def _isotropic(is_ggx: bool, roughness: Float) -> Facets:
    alpha = maximum(roughness * roughness, _SMOOTHEST)
    return Facets(Bool.of(is_ggx), alpha, alpha)


def _mirror_moments(is_ggx: bool, outgoing: Vec, u: Float, v: Float, roughness: Float) -> list[Float]:
    """The albedo of one bounce on perfect mirrors, and the same weighted by Schlick's curve."""
    facets = _isotropic(is_ggx, roughness)
    normal = facets.visible(outgoing, u, v)
    incoming = mirrored(outgoing, normal)
    kept = select(incoming.z > 0, _survival(facets, outgoing, incoming), 0.0)
    return [kept, kept * power(maximum(1 - outgoing.dot(normal), 0), 5)]


def _glass_albedos(is_ggx: bool, outgoing: Vec, u: Float, v: Float, roughness: Float, place: Float) -> list[Float]:
    """Of one bounce: what is reflected, and what is transmitted."""
    facets, side = _isotropic(is_ggx, roughness), 2 * place - 1
    normal, eta = facets.visible(outgoing, u, v), exp(side * abs(side) * math.log(_MOST_INDEX))
    share, back, on = (
        fresnel.dielectric(outgoing.dot(normal), eta),
        mirrored(outgoing, normal),
        refracted(outgoing, normal, eta),
    )
    return [
        select(back.z > 0, share * _survival(facets, outgoing, back), 0.0),
        select(on.z < 0, (1 - share) * _survival(facets, outgoing, on), 0.0),
    ]


_MIRROR = [Integral(functools.partial(_mirror_moments, is_ggx), 32, 32) for is_ggx in (True, False)]
_GLASS = [Integral(functools.partial(_glass_albedos, is_ggx), 16, 12, 20) for is_ggx in (True, False)]


class Microfacet(Lobe):
    """Walter's model. If it `compensates`, Turquin's scaling gives back what further bounces would have scattered.

    `reflectance` is the Fresnel term, and `eta` the index beyond the surface over that before it.
    """

    raytype = RAY_TYPES["glossy"]

    def __init__(
        self,
        outgoing: Vec,
        frame: Frame,
        facets: Facets,
        reflectance: Callable[[Float], Vec],
        eta: Float,
        tints: tuple[Vec, Vec],
        *,
        compensates: bool,
    ) -> None:
        self.frame, self.outgoing, self.facets = frame, frame.local(outgoing), facets
        self.reflectance, self.eta, self.tints, self.compensates = reflectance, eta, tints, compensates
        self.reflects, self.transmits = (largest(tint) > 0 for tint in tints)
        self.width = sqrt(0.5 * (facets.along + facets.across))
        self.roughness = self.width if compensates else maximum(facets.along, facets.across)
        self.clearness = WHITE

    def _look_up(self, tables: list[Integral], *more: Float) -> Vec:
        ggx, beckmann = (functools.partial(table, self.outgoing.z, self.width, *more) for table in tables)
        return cond(self.facets.is_ggx, ggx, beckmann)

    def _glass(self) -> Vec:
        side = log(self.eta) * (1 / math.log(_MOST_INDEX))
        return self._look_up(_GLASS, 0.5 + select(side < 0, -0.5, 0.5) * sqrt(abs(side)))

    def _gains(self) -> tuple[Float, Float]:
        """Compensation scales a bounce by the first, plus the second times the Fresnel term."""
        if not self.compensates:
            return WHITE.x, BLACK.x
        return cond(
            self.transmits,
            lambda: (1 / maximum(3 * mean(self._glass()), 0.01), BLACK.x),
            lambda: (WHITE.x, 1 / self._look_up(_MIRROR).x - 1),
        )

    def _albedos(self) -> tuple[Vec, Vec]:
        """Reflected and transmitted, before the tints."""
        plain, boost = self._gains()

        def as_mirror() -> tuple[Vec, Vec]:
            # The Fresnel term at the one angle that would be exact for Schlick's curve.
            kept, weighted, _ = self._look_up(_MIRROR)
            share = self.reflectance(1 - power(weighted / kept, 0.2))
            return share * kept * (1 + share * boost), BLACK

        def as_glass() -> tuple[Vec, Vec]:
            # The table is too coarse for the edge of total reflection, which is sharp on smooth glass.
            back, on, _ = self._glass()
            smooth, trust = self.reflectance(self.outgoing.z), minimum(self.width * self.width * 16, 1)
            reflected = smooth + (back - smooth) * trust
            return reflected * (plain + reflected * boost), (back + on - reflected) * plain

        return cond(self.transmits | ((self.eta < 1) & (self.eta > 0)), as_glass, as_mirror)

    def albedo(self) -> Vec:
        reflected, transmitted = self._albedos()
        return reflected * self.tints[0] + transmitted * self.tints[1]

    def opacity(self) -> Vec:
        return Vec(*select(self.transmits, WHITE, 1 - (1 - self._albedos()[0]) * self.clearness))

    def _chance_of_reflecting(self, share: Vec) -> Float:
        return Float.of(select(self.transmits, select(self.reflects, mean(share), 0.0), 1.0))

    def evaluate(self, incoming: Vec) -> Scattering:
        outgoing, incoming = self.outgoing, self.frame.local(incoming)
        is_through = self.transmits & (incoming.z < 0)
        sum_ = outgoing + incoming * select(is_through, self.eta, 1.0)
        normal = unit(sum_) * select(sum_.z < 0, -1.0, 1.0)
        leaving, arriving = normal.dot(outgoing), normal.dot(incoming)
        change = select(is_through, -arriving * leaving * self.eta * self.eta / maximum(sum_.dot(sum_), TINY), 0.25)
        density = self.facets.density(normal) * change / ((1 + self.facets.hidden(outgoing)) * outgoing.z)
        share, (plain, boost) = self.reflectance(leaving), self._gains()
        color = select(is_through, (1 - share) * self.tints[1], share * self.tints[0]) * (plain + share * boost)
        chance = self._chance_of_reflecting(share)
        value = color * (density * _survival(self.facets, outgoing, incoming))
        scattering = Scattering(value, density * select(is_through, 1 - chance, chance))
        return scattering.where((outgoing.z > 0) & (leaving > 0) & select(is_through, arriving < 0, incoming.z > 0))

    def sample(self, u: Float, v: Float, w: Float) -> Vec:
        normal = self.facets.visible(self.outgoing, u, v)
        back, on = mirrored(self.outgoing, normal), refracted(self.outgoing, normal, self.eta)
        is_through = self.transmits & (w >= self._chance_of_reflecting(self.reflectance(normal.dot(self.outgoing))))
        return self.frame.world(select(is_through, only(on.z < 0, on), only(back.z > 0, back)))


@closure("microfacet")
def microfacet(
    view: View, distribution: Int, normal: Vec, tangent: Vec, along: Float, across: Float, eta: Float, refracts: Int
) -> Lobe:
    """`refracts` is 0 to reflect, 1 to transmit and 2 for both."""
    facets = Facets(distribution == intern("ggx"), maximum(along, _SMOOTHEST), maximum(across, _SMOOTHEST))
    tints = only(refracts != 1, WHITE), only(refracts != 0, WHITE)
    eta = select(abs(eta - 1) < _LEAST_INDEX - 1, _LEAST_INDEX, eta)

    def reflectance(cosine: Float) -> Vec:
        return Vec.of(fresnel.dielectric(cosine, eta))

    frame = Frame.along(unit(normal), tangent)
    lobe = Microfacet(view.outgoing, frame, facets, reflectance, eta, tints, compensates=False)
    lobe.reflects, lobe.transmits = refracts != 1, refracts != 0
    return lobe


def _materialx(
    view: View,
    axes: tuple[Vec, Vec],
    alphas: tuple[Float, Float],
    reflectance: Callable[[Float], Vec],
    eta: Float,
    tints: tuple[Vec, Vec],
) -> Microfacet:
    """Always GGX, the one distribution that MaterialX defines."""
    along, across = (clamp(alpha, _SMOOTHEST, 1) for alpha in alphas)
    width = sqrt(0.5 * (along + across))
    growth = view.blurred(width) / width
    facets = Facets(Bool.of(True), along * growth * growth, across * growth * growth)
    frame = Frame.along(view.visible(axes[0]), axes[1])
    return Microfacet(view.outgoing, frame, facets, reflectance, eta, tints, compensates=True)


def _relative(view: View, index: Float) -> Float:
    index = clamp(index, _LEAST_INDEX, _MOST_INDEX)
    return Float.of(select(view.backfacing, 1 / index, index))


@closure("conductor_bsdf")
def conductor(
    view: View, normal: Vec, tangent: Vec, along: Float, across: Float, index: Vec, extinction: Vec, _: Int
) -> Lobe:
    reflectance = functools.partial(fresnel.conductor, index=index, extinction=extinction)
    lobe = _materialx(view, (normal, tangent), (along, across), reflectance, BLACK.x, (WHITE, BLACK))
    lobe.clearness = BLACK
    return lobe


@closure("dielectric_bsdf")
def dielectric(
    view: View,
    normal: Vec,
    tangent: Vec,
    back: Vec,
    on: Vec,
    along: Float,
    across: Float,
    index: Float,
    _: Int,
    absorption: Vec,
) -> Lobe:
    eta = _relative(view, index)

    def reflectance(cosine: Float) -> Vec:
        return Vec.of(fresnel.dielectric(cosine, eta))

    lobe = _materialx(view, (normal, tangent), (along, across), reflectance, eta, (back, on))
    inside = maximum(root(1 - (1 - lobe.outgoing.z * lobe.outgoing.z) / (eta * eta)), 1e-6)
    lobe.clearness = cond(largest(absorption) > 0, lambda: (absorption * (-1 / inside)).map(exp), lambda: WHITE)
    return lobe


@closure("generalized_schlick_bsdf")
def generalized_schlick(
    view: View,
    normal: Vec,
    tangent: Vec,
    back: Vec,
    on: Vec,
    along: Float,
    across: Float,
    facing: Vec,
    grazing: Vec,
    exponent: Float,
    _: Int,
) -> Lobe:
    """It refracts as the dielectric that reflects as much at normal incidence."""
    amplitude = sqrt(clamp(mean(facing), 0, 0.99))
    eta = _relative(view, (1 + amplitude) / (1 - amplitude))

    def reflectance(cosine: Float) -> Vec:
        is_total = cosine * cosine < 1 - eta * eta
        return Vec(*select(is_total, WHITE, fresnel.schlick(cosine, facing, grazing, exponent)))

    return _materialx(view, (normal, tangent), (along, across), reflectance, eta, (back, on))
