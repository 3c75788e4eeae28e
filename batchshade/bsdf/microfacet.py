"""Rough mirrors and rough glass."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from batchshade.bsdf import fresnel
from batchshade.bsdf.distributions import Facets
from batchshade.bsdf.geometry import TINY, Frame, largest, mean, mirrored, only, refracted, root, unit
from batchshade.bsdf.lobe import BLACK, WHITE, Lobe, Scattering, View, closure
from batchshade.bsdf.tables import Integral
from batchshade.lanes import Bool, Float, Int, Vec, clamp, cond, maximum, minimum, select, sqrt
from batchshade.stdlib.exponential import exp, log, power
from batchshade.stdlib.interning import intern
from batchshade.stdlib.shading_globals import RAY_TYPES
from batchshade.support.forks import cached_property

_SMOOTHEST = 1e-4
_MIN_INDEX, _MAX_INDEX = 1.001, 5.0


def _survival(facets: Facets, outgoing: Vec, incoming: Vec) -> Float:
    """A sampled facet's weight: the chance that light leaves it unblocked, with the blockers' heights correlated."""
    behind = 1 + facets.hidden(outgoing)
    return facets.share_kept(outgoing) * behind / (behind + facets.hidden(incoming))


def _isotropic(model: str, roughness: Float) -> Facets:
    alpha = maximum(roughness * roughness, _SMOOTHEST)
    return Facets(Bool.of(model != "beckmann"), alpha, alpha, model == "bounded")


def _mirror_moments(model: str, outgoing: Vec, u: Float, v: Float, roughness: Float) -> list[Float]:
    """The albedo of one bounce on perfect mirrors, and the same weighted by Schlick's curve."""
    facets = _isotropic(model, roughness)
    normal = facets.visible(outgoing, u, v)
    incoming = mirrored(outgoing, normal)
    kept = select(incoming.z > 0, _survival(facets, outgoing, incoming), 0.0)
    return [kept, kept * power(maximum(1 - outgoing.dot(normal), 0), 5)]


def _both_ways(model: str, outgoing: Vec, u: Float, v: Float, roughness: Float, place: Float) -> tuple[Float, ...]:
    """At a visible facet of glass: the index, the cosine, and the survival of reflected and of transmitted light."""
    facets, side = _isotropic(model, roughness), 2 * place - 1
    normal, eta = facets.visible(outgoing, u, v), exp(side * abs(side) * math.log(_MAX_INDEX))
    back, on = mirrored(outgoing, normal), refracted(outgoing, normal, eta)
    reflected, transmitted = (_survival(facets, outgoing, each) for each in (back, on))
    return eta, outgoing.dot(normal), select(back.z > 0, reflected, 0.0), select(on.z < 0, transmitted, 0.0)


def _glass_albedos(model: str, *sample: Any) -> list[Float]:
    """Of one bounce: what is reflected, and what is transmitted."""
    eta, cosine, reflected, transmitted = _both_ways(model, *sample)
    share = fresnel.dielectric(cosine, eta)
    return [share * reflected, (1 - share) * transmitted]


def _is_total(cosine: Float, eta: Float) -> Bool:
    return cosine * cosine < 1 - eta * eta


def _schlick_glass_moments(*sample: Any) -> list[Float]:
    """The albedo of one bounce is the first, plus the others times the colours at normal and at grazing incidence."""
    eta, cosine, reflected, transmitted = _both_ways("bounded", *sample)
    gain, curve = reflected - transmitted, power(maximum(1 - cosine, 0), 5)
    return list(select(_is_total(cosine, eta), (reflected, 0.0, 0.0), (transmitted, gain * (1 - curve), gain * curve)))


_MODELS = ("bounded", "ggx", "beckmann")
_MIRROR = {model: Integral(functools.partial(_mirror_moments, model), 32, 32) for model in _MODELS}
_GLASS = {model: Integral(functools.partial(_glass_albedos, model), 16, 16, 28) for model in _MODELS}
_SCHLICK_GLASS = Integral(_schlick_glass_moments, 16, 16, 28)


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
        self.mirror = self._look_up(_MIRROR)
        self.kept_by_glass: Callable[[], Float] = lambda: 3 * mean(self._glass())

    def _look_up(self, tables: dict[str, Integral], *more: Float) -> Vec:
        bounded, ggx, beckmann = (
            functools.partial(table, self.outgoing.z, self.width, *more) for table in tables.values()
        )
        return bounded() if self.facets.is_bounded else cond(self.facets.is_ggx, ggx, beckmann)

    def index_place(self) -> Float:
        """Along the tables' axis."""
        side = log(self.eta) * (1 / math.log(_MAX_INDEX))
        return Float.of(0.5 + select(side < 0, -0.5, 0.5) * sqrt(abs(side)))

    def _glass(self) -> Vec:
        return self._look_up(_GLASS, self.index_place())

    @cached_property
    def _gains(self) -> tuple[Float, Float]:
        """Compensation scales a bounce by the first, plus the second times the Fresnel term."""
        if not self.compensates:
            return WHITE.x, BLACK.x
        return cond(
            self.transmits,
            lambda: (1 / maximum(self.kept_by_glass(), 0.01), BLACK.x),
            lambda: (WHITE.x, 1 / self.mirror.x - 1),
        )

    @cached_property
    def _albedos(self) -> tuple[Vec, Vec]:
        """Reflected and transmitted, before the tints."""
        _, boost = self._gains

        def as_mirror() -> tuple[Vec, Vec]:
            # The Fresnel term at the one angle that would be exact for Schlick's curve.
            kept, weighted, _ = self.mirror
            share = self.reflectance(1 - power(weighted / kept, 0.2))
            return share * kept * (1 + share * boost), BLACK

        def as_glass() -> tuple[Vec, Vec]:
            # The table is too coarse for the edge of total reflection, which is sharp on smooth glass.
            back, on, _ = self._glass()
            smooth, trust = self.reflectance(self.outgoing.z), minimum(self.width * self.width * 16, 1)
            reflected = smooth + (back - smooth) * trust
            scale = select(self.transmits, 1 / maximum(back + on, 0.01), 1.0) if self.compensates else 1.0
            return reflected * (scale + reflected * boost), (back + on - reflected) * scale

        return cond(self.transmits | ((self.eta < 1) & (self.eta > 0)), as_glass, as_mirror)

    def albedo(self) -> Vec:
        reflected, transmitted = self._albedos
        return reflected * self.tints[0] + transmitted * self.tints[1]

    def opacity(self) -> Vec:
        return Vec(*select(self.transmits, WHITE, 1 - (1 - self._albedos[0]) * self.clearness))

    def _chance_of_reflecting(self, share: Vec) -> Float:
        return Float.of(select(self.transmits, select(self.reflects, mean(share), 0.0), 1.0))

    def evaluate(self, incoming: Vec) -> Scattering:
        outgoing, incoming = self.outgoing, self.frame.local(incoming)
        is_through = self.transmits & (incoming.z < 0)
        sum_ = outgoing + incoming * select(is_through, self.eta, 1.0)
        normal = unit(sum_) * select(sum_.z < 0, -1.0, 1.0)
        leaving, arriving = normal.dot(outgoing), normal.dot(incoming)
        change = select(is_through, -arriving * leaving * self.eta * self.eta / maximum(sum_.dot(sum_), TINY), 0.25)
        density = (
            self.facets.density(normal)
            * change
            / ((1 + self.facets.hidden(outgoing)) * outgoing.z * self.facets.share_kept(outgoing))
        )
        share, (plain, boost) = self.reflectance(leaving), self._gains
        color = select(is_through, (1 - share) * self.tints[1], share * self.tints[0]) * (plain + share * boost)
        chance = self._chance_of_reflecting(share)
        value = color * (density * _survival(self.facets, outgoing, incoming))
        scattering = Scattering(value, density * select(is_through, 1 - chance, chance))
        return scattering.where(
            (outgoing.z > 0)
            & (leaving > 0)
            & select(is_through, (arriving < 0) & self.facets.keeps(outgoing, normal), incoming.z > 0)
        )

    def sample(self, u: Float, v: Float, w: Float) -> Vec:
        normal = self.facets.visible(self.outgoing, u, v)
        back, on = mirrored(self.outgoing, normal), refracted(self.outgoing, normal, self.eta)
        is_through = self.transmits & (w >= self._chance_of_reflecting(self.reflectance(normal.dot(self.outgoing))))
        return self.frame.world(select(is_through, only(on.z < 0, on), only(back.z > 0, back)))


@closure("microfacet")
def microfacet(
    view: View, distribution: Int, normal: Vec, tangent: Vec, along: Float, across: Float, eta: Float, refracts: Int
) -> Lobe:
    """`refracts` is 0 to reflect, 1 to transmit and 2 for both.

    With 1, nothing passes where a smooth surface would reflect totally. That loses light, but is how OSL's looks.
    """
    facets = Facets(distribution == intern("ggx"), maximum(along, _SMOOTHEST), maximum(across, _SMOOTHEST))
    is_shut = (refracts == 1) & _is_total(unit(normal).dot(view.outgoing), eta)
    tints = only(refracts != 1, WHITE), only((refracts != 0) & ~is_shut, WHITE)
    eta = select(abs(eta - 1) < _MIN_INDEX - 1, _MIN_INDEX, eta)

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
    facets = Facets(Bool.of(True), along * growth * growth, across * growth * growth, is_bounded=True)
    frame = Frame.along(view.visible(axes[0]), axes[1])
    return Microfacet(view.outgoing, frame, facets, reflectance, eta, tints, compensates=True)


def _relative(view: View, index: Float) -> Float:
    index = clamp(index, _MIN_INDEX, _MAX_INDEX)
    return Float.of(select(view.backfacing, 1 / index, index))


@closure("conductor_bsdf")
def conductor(
    view: View, normal: Vec, tangent: Vec, along: Float, across: Float, index: Vec, extinction: Vec, _: Int, *film: Any
) -> Lobe:
    def base(cosine: Float, outside: Float) -> Vec:
        return fresnel.conductor(cosine, index / outside, extinction / outside)

    reflectance = functools.partial(fresnel.filmed, base, Float.of(math.inf), film)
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
    *film: Any,
) -> Lobe:
    eta = _relative(view, index)

    def base(cosine: Float, outside: Float) -> Vec:
        return Vec.of(fresnel.dielectric(cosine, eta / outside))

    reflectance = functools.partial(fresnel.filmed, base, eta, film)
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
    *film: Any,
) -> Lobe:
    """It refracts as the dielectric that reflects as much at normal incidence."""
    amplitude = sqrt(clamp(mean(facing), 0, 0.99))
    eta = _relative(view, (1 + amplitude) / (1 - amplitude))

    def base(cosine: Float, outside: Float) -> Vec:
        return Vec(*select(_is_total(cosine, eta / outside), WHITE, fresnel.schlick(cosine, facing, grazing, exponent)))

    reflectance = functools.partial(fresnel.filmed, base, eta, film)
    lobe = _materialx(view, (normal, tangent), (along, across), reflectance, eta, (back, on))
    colors = Vec(WHITE.x, mean(facing), mean(grazing))
    lobe.kept_by_glass = lambda: _SCHLICK_GLASS(lobe.outgoing.z, lobe.width, lobe.index_place()).dot(colors)
    return lobe
