"""The inputs of each shading model as those of glTF's, and which of them glTF has no place for.

Every value has a row for each texel, or one row for all. Directions are in tangent space.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from batchshade.assets.glb_material import ALPHA_MODES, DIRECTIONS, FLAT, PROPERTIES, Values
from batchshade.assets.vectors import unit
from batchshade.baking.maps import Map

_OPAQUE, _MASK, _BLEND = range(len(ALPHA_MODES))
_WHITE, _BLACK, _ALONG_U = (1, 1, 1), (0, 0, 0), (1, 0, 0)
_NEGLIGIBLE = 2e-3
_LUMINANCE = np.array([[0.2126], [0.7152], [0.0722]], np.float32)


class Model(NamedTuple):
    """`as_gltf` is given the inputs in `defaults`, and `solid`: the thickness for an object that refracts.

    `lost` has the inputs that it leaves out or only approximates: each with the value at which that does no harm, and
    the input that must be other than zero for it to matter.
    """

    as_gltf: Callable[[Any], dict[str, Any]]
    defaults: Mapping[str, Any]
    lost: Mapping[str, tuple[Any, str]] = {}
    aliases: Mapping[str, str] = {}


def _mix(a: Any, b: Any, share: Any) -> Any:
    return a + (b - a) * share


def _reflectance(ior: Any) -> Any:
    """Straight on. It is never zero, so that it can be divided by."""
    return (((ior - 1) / (ior + 1)) ** 2).clip(1e-6)


def _blended(alpha: Values) -> dict[str, Any]:
    return {"alpha": alpha, "alpha_mode": _BLEND}


def _interior(given: Any, is_thin: Values) -> tuple[Any, dict[str, Any]]:
    """The tint of light that passes the surface, and glTF's volume. A colour with a depth belongs to the volume."""
    has_depth = given.transmission_depth > 0
    volume = {
        "thickness": np.where(is_thin, 0, given.solid),
        "attenuation_color": np.where(has_depth, given.transmission_color, 1),
        "attenuation_distance": given.transmission_depth,
    }
    return np.where(has_depth, 1, given.transmission_color), volume


def _standard_surface(given: Any) -> dict[str, Any]:
    coat, (tint, volume) = _mix(1, given.coat_color, given.coat), _interior(given, given.thin_walled)
    base = given.base * given.base_color
    dielectric = _mix(_mix(base, given.subsurface_color, given.subsurface), tint, given.transmission)
    abbe = given.transmission_dispersion
    return {
        "base_color": coat * _mix(dielectric, base, given.metalness),
        "metallic": given.metalness,
        "roughness": given.specular_roughness,
        "normal": given.normal,
        "emissive": coat * given.emission * given.emission_color,
        "ior": given.specular_IOR,
        "specular": given.specular,
        "specular_color": coat * given.specular_color,
        "transmission": given.transmission,
        "dispersion": np.where(abbe > 0, 20 / abbe, 0),
        "clearcoat": given.coat,
        "clearcoat_roughness": given.coat_roughness,
        "clearcoat_normal": given.coat_normal,
        "sheen_color": coat * given.sheen * given.sheen_color * (1 - given.metalness) * (1 - given.transmission),
        "sheen_roughness": np.sqrt(given.sheen_roughness.clip(0)),  # glTF squares it
        "iridescence": given.thin_film_thickness > 0,
        "iridescence_ior": given.thin_film_IOR,
        "iridescence_thickness": given.thin_film_thickness,
        **_blended(given.opacity @ _LUMINANCE),
        **volume,
    }


def _open_pbr(given: Any) -> dict[str, Any]:
    coat, (tint, volume) = _mix(1, given.coat_color, given.coat_weight), _interior(given, given.geometry_thin_walled)
    base = given.base_weight * given.base_color
    dielectric = _mix(_mix(base, given.subsurface_color, given.subsurface_weight), tint, given.transmission_weight)
    albedo = _mix(dielectric, base * given.specular_weight, given.base_metalness)
    # A coat darkens, roughens and dulls what lies under it, by the formulas of OpenPBR's specification.
    coat_ior, ior = given.coat_ior.clip(1e-3), given.specular_ior.clip(1e-3)
    trapped = (1 - (1 - _reflectance(coat_ior)) / coat_ior**2).clip(0, 0.999)
    under = coat * _mix(1, (1 - trapped) / (1 - trapped * albedo.clip(0, 1)), given.coat_weight * given.coat_darkening)
    roughened = np.minimum(given.specular_roughness**4 + 2 * given.coat_roughness**4, 1) ** 0.25
    dulled = _reflectance(_mix(ior, np.maximum(ior / coat_ior, coat_ior / ior), given.coat_weight)) / _reflectance(ior)
    return {
        "base_color": under * albedo,
        "metallic": given.base_metalness,
        "roughness": _mix(given.specular_roughness, roughened, given.coat_weight),
        "normal": given.geometry_normal,
        "emissive": coat * given.emission_luminance * given.emission_color,
        "ior": given.specular_ior,
        "specular": np.minimum(given.specular_weight, 1),
        "specular_color": under * dulled * given.specular_color * np.maximum(given.specular_weight, 1),
        "transmission": given.transmission_weight,
        "dispersion": given.transmission_dispersion_scale * 20 / given.transmission_dispersion_abbe_number.clip(1),
        "clearcoat": given.coat_weight,
        "clearcoat_roughness": given.coat_roughness,
        "clearcoat_normal": given.geometry_coat_normal,
        "sheen_color": given.fuzz_weight * given.fuzz_color,
        "sheen_roughness": given.fuzz_roughness,
        "iridescence": given.thin_film_weight,
        "iridescence_ior": given.thin_film_ior,
        "iridescence_thickness": given.thin_film_thickness * 1000,  # from micrometres to nanometres
        **_blended(given.geometry_opacity),
        **volume,
    }


def _usd_preview(given: Any) -> dict[str, Any]:
    is_specular = given.useSpecularWorkflow != 0
    return {
        "base_color": given.diffuseColor,
        "metallic": np.where(is_specular, 0, given.metallic),
        "roughness": given.roughness,
        "normal": given.normal,
        "occlusion": given.occlusion,
        "emissive": given.emissiveColor,
        "ior": given.ior,
        "specular_color": np.where(is_specular, given.specularColor / _reflectance(given.ior), 1),
        "clearcoat": given.clearcoat,
        "clearcoat_roughness": given.clearcoatRoughness,
        "clearcoat_normal": given.normal,
        "alpha": given.opacity,
        "alpha_mode": np.where(given.opacityThreshold > 0, _MASK, _BLEND),
        "alpha_cutoff": given.opacityThreshold,
    }


def _gltf(given: Any) -> dict[str, Any]:
    own = {name: getattr(given, name) for name in (*PROPERTIES, "alpha_mode", "alpha_cutoff")}
    return own | {"emissive": given.emissive * given.emissive_strength}


def _unlit(given: Any) -> dict[str, Any]:
    dark = {"base_color": _BLACK, "metallic": 0, "specular": 0}
    return dark | _blended(given.opacity) | {"emissive": given.emission * given.emission_color}


def _under(gate: str, **neutral: Any) -> dict[str, tuple[Any, str]]:
    return {name: (value, gate) for name, value in neutral.items()}


def _grey(color: Values) -> Any:
    return color[:, :1]


_INTERIOR = {"transmission_color": _WHITE, "transmission_depth": 0}
_GLTF = Model(
    _gltf,
    {name: each.default for name, each in PROPERTIES.items()}
    # A shader that says nothing of metal means none, and one that gives an alpha means it to be used.
    | {"metallic": 0, "alpha_mode": _BLEND, "alpha_cutoff": 0.5, "emissive_strength": 1},
    _under("anisotropy_strength", tangent=_ALONG_U),
    {
        **dict.fromkeys(("albedo", "diffuseColor", "color", "Cout"), "base_color"),
        **dict.fromkeys(("emission", "emission_color", "emissiveColor"), "emissive"),
        **dict.fromkeys(("ao", "ambient_occlusion"), "occlusion"),
        **dict.fromkeys(("N", "normal_map"), "normal"),
        "opacity": "alpha",
        "metalness": "metallic",
        "specular_roughness": "roughness",
        "emission_strength": "emissive_strength",
    },
)
_UNLIT = Model(
    _unlit,
    {"emission": 1, "emission_color": _WHITE, "opacity": 1},
    _under("", transmission=0) | _under("transmission", transmission_color=_WHITE),
)
_STANDARD_SURFACE = Model(
    _standard_surface,
    {"base": 1, "base_color": (0.8,) * 3, "metalness": 0, "normal": FLAT, "opacity": _WHITE, "thin_walled": 0}
    | {"specular": 1, "specular_color": _WHITE, "specular_roughness": 0.2, "specular_IOR": 1.5}
    | {"transmission": 0, "transmission_dispersion": 0, **_INTERIOR, "subsurface": 0, "subsurface_color": _WHITE}
    | {"sheen": 0, "sheen_color": _WHITE, "sheen_roughness": 0.3, "emission": 0, "emission_color": _WHITE}
    | {"coat": 0, "coat_color": _WHITE, "coat_roughness": 0.1, "coat_normal": FLAT}
    | {"thin_film_thickness": 0, "thin_film_IOR": 1.5},
    _under("", diffuse_roughness=0, specular_anisotropy=0, subsurface=0, opacity=_grey)
    | _under("specular_anisotropy", specular_rotation=0, tangent=_ALONG_U)
    | _under("transmission", transmission_scatter=0, transmission_scatter_anisotropy=0, transmission_extra_roughness=0)
    | _under("subsurface", subsurface_radius=0, subsurface_scale=0, subsurface_anisotropy=0)
    | _under("coat", coat_anisotropy=0, coat_rotation=0, coat_IOR=1.5, coat_affect_color=0, coat_affect_roughness=0),
)
_OPEN_PBR = Model(
    _open_pbr,
    {"base_weight": 1, "base_color": (0.8,) * 3, "base_metalness": 0}
    | {"specular_weight": 1, "specular_color": _WHITE, "specular_roughness": 0.3, "specular_ior": 1.5}
    | {"transmission_weight": 0, **_INTERIOR, "subsurface_weight": 0, "subsurface_color": (0.8,) * 3}
    | {"transmission_dispersion_scale": 0, "transmission_dispersion_abbe_number": 20}
    | {"fuzz_weight": 0, "fuzz_color": _WHITE, "fuzz_roughness": 0.5}
    | {"coat_weight": 0, "coat_color": _WHITE, "coat_roughness": 0, "coat_ior": 1.6, "coat_darkening": 1}
    | {"emission_luminance": 0, "emission_color": _WHITE}
    | {"thin_film_weight": 0, "thin_film_thickness": 0.5, "thin_film_ior": 1.4}
    | {"geometry_opacity": 1, "geometry_thin_walled": 0, "geometry_normal": FLAT, "geometry_coat_normal": FLAT},
    _under("", base_diffuse_roughness=0, specular_roughness_anisotropy=0, subsurface_weight=0)
    | _under("base_metalness", specular_color=_WHITE)
    | _under("specular_roughness_anisotropy", geometry_tangent=_ALONG_U)
    | _under("transmission_weight", transmission_scatter=0, transmission_scatter_anisotropy=0)
    | _under("subsurface_weight", subsurface_radius=0, subsurface_radius_scale=0, subsurface_scatter_anisotropy=0)
    | _under("coat_weight", coat_roughness_anisotropy=0, coat_ior=1.5)
    | _under("coat_roughness_anisotropy", geometry_coat_tangent=_ALONG_U),
)
_USD_PREVIEW = Model(
    _usd_preview,
    {"diffuseColor": (0.18,) * 3, "emissiveColor": _BLACK, "useSpecularWorkflow": 0, "specularColor": _BLACK}
    | {"metallic": 0, "roughness": 0.5, "clearcoat": 0, "clearcoatRoughness": 0.01, "ior": 1.5, "occlusion": 1}
    | {"opacity": 1, "opacityMode": 0, "opacityThreshold": 0, "normal": FLAT},
)
_MODELS = (_GLTF, _UNLIT, _USD_PREVIEW, _STANDARD_SURFACE, _OPEN_PBR)


class Translation:
    """From a shader's outputs, by the model that has the most of their names. `inputs` says which each map is."""

    def __init__(self, maps: Iterable[Map]) -> None:
        self.maps = list(maps)
        matches = ((model, _matched(model, self.maps)) for model in _MODELS)
        self._model, self.inputs = max(matches, key=lambda match: len(match[1]))
        colors = [each for each in self.maps if each.is_color and each.channels == 3 and each not in self.inputs]
        if self._model is _GLTF and "base_color" not in self.inputs.values() and len(colors) == 1:
            self.inputs[colors[0]] = "base_color"

    def is_direction(self, each: Map) -> bool:
        name = self.inputs.get(each, "")
        return self._model.defaults.get(name) is FLAT or self._model.lost.get(name, (0,))[0] is _ALONG_U

    def as_gltf(self, values: Mapping[Map, Values], solid: float) -> dict[str, Values]:
        given = SimpleNamespace(solid=solid, **self._inputs(values))
        properties = {
            name: _rows(value) for name, value in ({"alpha_cutoff": 0.5} | self._model.as_gltf(given)).items()
        }
        for name in properties.keys() & DIRECTIONS:
            directions = unit(properties[name])
            properties[name] = np.where(directions.any(axis=1, keepdims=True), directions, _rows(FLAT))
        return properties

    def lost(self, values: Mapping[Map, Values]) -> set[str]:
        """The maps that would have made a difference at these texels."""
        inputs, names = self._inputs(values), set()
        for each, rows in values.items():
            name = self.inputs.get(each, "")
            if name in self._model.lost or not name:
                neutral, gate = self._model.lost.get(name, (0, ""))
                differs = abs(rows - (neutral(rows) if callable(neutral) else _rows(neutral))) > _NEGLIGIBLE
                if (differs & (inputs.get(gate, 0) != 0 if gate else True)).any():
                    names.add(each.name)
        return names

    def _inputs(self, values: Mapping[Map, Values]) -> dict[str, Values]:
        inputs = {name: _rows(default) for name, default in self._model.defaults.items()}
        given = {
            self.inputs[each]: 2 * rows - 1 if each.is_color and self.is_direction(each) else rows  # as in a normal map
            for each, rows in values.items()
            if each in self.inputs
        }
        for weight in ("emission", "emission_luminance"):
            if weight in inputs and "emission_color" in given:
                inputs[weight] = _rows(1)  # a shader that gives only the colour means it to glow
        for name, rows in given.items():
            size = inputs.get(name, rows).shape[1]
            inputs[name] = rows @ _LUMINANCE if size < rows.shape[1] else np.broadcast_to(rows, (len(rows), size))
        return inputs


def _matched(model: Model, maps: Iterable[Map]) -> dict[Map, str]:
    """A name may differ in case and underscores, and start or end with "out": OSL cannot name an output `normal`."""
    own = {name: name for name in (*model.defaults, *model.lost)}
    known = {_plain(alias): name for alias, name in (own | dict(model.aliases)).items()}
    matches: dict[Map, str] = {}
    for each in maps:
        plain = _plain(each.name)
        name = known.get(plain) or known.get(re.sub("^out|out$", "", plain))
        sizes = (3,) if model.defaults.get(name or "") is FLAT else (1, 3)
        if name and name not in matches.values() and each.channels in sizes:
            matches[each] = name
    return matches


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _rows(value: Any) -> Values:
    return np.atleast_2d(np.asarray(value, np.float32))
