"""At each hit: the light that it emits, a shadow ray to each kind of light, and the next ray of the path.

Lights and BSDFs are both sampled, and weighed against each other by Veach's power heuristic.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from batchshade.bsdf.entries import Span
from batchshade.bsdf.geometry import largest, unit
from batchshade.bsdf.lobe import BLACK, Scattering, View
from batchshade.bsdf.mixture import Mixture
from batchshade.bsdf.palette import Palette
from batchshade.jit.launch.lane_kernel import only_fields, row_of
from batchshade.lanes import Bool, Float, Int, Vec, cond, maximum, minimum, select
from batchshade.render.lights import LightSample, light_pdf, sample_light, sample_sky, sky_toward
from batchshade.render.records import CAMERA, DEAD, NOTHING, SHADOW, Gain, Ray
from batchshade.render.sampler import Progress, Sampler
from batchshade.render.surface import Globals

# From this many bounces after roulette starts, even a path that has lost nothing may be ended.
_LONG, _MAX_SURVIVING = 100, 0.9


class Depths(NamedTuple):
    last: Int
    roulette: Int


class Lighting(NamedTuple):
    has_lights: bool
    has_sky: bool


def _heuristic(own: Float, other: Float) -> Float:
    ratio = other / own
    return 1 / (1 + ratio * ratio)


def _mixture(palette: Palette, hit: Ray, span: Span, found: Globals, importance: Vec | None = None) -> Mixture:
    return Mixture(palette, span, View(-hit.direction, found.backfacing != 0, hit.roughness), importance)


def _is_worthwhile(color: Vec) -> Bool:
    return (largest(color) > 0) & (color.x + color.y + color.z < math.inf)


def _onward(hit: Ray, is_alive: Bool, kind: Int | int, **fields: Any) -> Ray:
    kind = select(is_alive, kind, DEAD)
    return only_fields(
        Ray, origin=hit.origin, source=hit.primitive, kind=kind, radius=hit.radius, path=hit.path, **fields
    )


def _shadow_ray(hit: Ray, light: LightSample, scattering: Scattering) -> Ray:
    gain = hit.throughput * scattering.value * light.radiance * (_heuristic(light.pdf, scattering.pdf) / light.pdf)
    aim = {"direction": light.direction, "distance": light.distance, "primitive": light.primitive}
    return _onward(hit, _is_worthwhile(gain), SHADOW, throughput=gain, spread=0, **aim)


def scatter(palette: Palette, lighting: Lighting, hit: Ray, span: Span, found: Globals) -> list[Any]:
    """The `Gain`, the next ray, and the shadow rays: to the lights and then the background, if there are any."""
    bounce, depths = row_of(Progress, "progress").bounce, row_of(Depths, "depths")
    mixture = _mixture(palette, hit, span, found, hit.throughput)
    samplers = [sample_light] * lighting.has_lights + [sample_sky] * lighting.has_sky
    emitted, rival = mixture.emission, light_pdf(hit) if lighting.has_lights else BLACK.x
    if lighting.has_sky:
        is_tabulated, own = (hit.primitive == NOTHING) & (hit.kind != CAMERA), (emitted, rival)
        emitted, rival = cond(is_tabulated, lambda: tuple(sky_toward(hit.direction)), lambda: own)

    def go_on() -> Any:
        sampler = Sampler(hit.path, bounce + 1)
        u, v, w = sampler.cube()
        lights = [sample(hit, u, v) for sample in samplers]
        sample, toward_lights = mixture.sample(u, v, w, [light.direction for light in lights])
        throughput = hit.throughput * sample.weight

        def roulette() -> Vec:
            survival = minimum(largest(throughput), select(bounce - _LONG < depths.roulette, 1.0, _MAX_SURVIVING))
            return throughput * Float.of(select(sampler.coin() < survival, 1 / survival, 0.0))

        survivor = cond(bounce >= depths.roulette, roulette, lambda: throughput)
        return sample._replace(weight=survivor), lights, toward_lights

    def stop() -> Any:
        return 0, 0, 0

    sample, lights, toward_lights = cond((hit.primitive != NOTHING) & (bounce < depths.last), go_on, stop)
    following = _onward(
        hit,
        _is_worthwhile(sample.weight),
        sample.raytype,
        direction=unit(sample.incoming),
        distance=math.inf,
        primitive=NOTHING,
        spread=maximum(hit.spread, sample.roughness),
        throughput=sample.weight,
        pdf=sample.pdf,
        roughness=sample.roughness,
    )
    shadows = [_shadow_ray(hit, *each) for each in zip(lights, toward_lights, strict=True)]
    return [Gain(hit.throughput * emitted * _heuristic(hit.pdf, rival)), following, *shadows]


def emitted(palette: Palette, hit: Ray, span: Span, found: Globals) -> list[Gain]:
    return [Gain(hit.throughput * _mixture(palette, hit, span, found).emission)]


def viewed(palette: Palette, view: str, hit: Ray, span: Span, found: Globals) -> list[Gain]:
    """What one of the `VIEWS` shows. The background keeps its own colour."""
    mixture = _mixture(palette, hit, span, found)
    directions = {"normals": found.N, "geonormals": found.Ng, "utangents": found.dPdu, "vtangents": found.dPdv}
    colors = {"albedo": mixture.albedo, "uvs": Vec(found.u, found.v, BLACK.x)}
    shown = colors[view] if view in colors else unit(directions[view]) * 0.5 + 0.5
    scaled = shown * row_of(Gain, "view scale").color + (mixture.emission if view == "albedo" else BLACK)
    return [Gain(select(hit.primitive == NOTHING, mixture.emission, scaled))]
