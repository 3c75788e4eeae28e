"""A glTF material from its properties, which are named as the inputs of MaterialX's `gltf_pbr` are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]

ALPHA_MODES = ("OPAQUE", "MASK", "BLEND")
_CORE, _TOP = "pbrMetallicRoughness", ""
_NOISE = 1e-3  # a quarter of one step of a byte
_UNLIMITED = 3e38


class Spread(NamedTuple):
    """Of each component of a value, over a surface."""

    least: Values
    most: Values
    mean: Values

    @property
    def is_constant(self) -> bool:
        return bool((self.most - self.least <= 1e-5 + 1e-4 * abs(self.most)).all())

    def is_always(self, value: Any, *, exactly: bool = False) -> bool:
        """Unless `exactly`, to within what a byte can show."""
        return bool(max(abs(self.least - value).max(), abs(self.most - value).max()) <= (0 if exactly else _NOISE))


class Property(NamedTuple):
    """`section` is the object that holds its `factor` and its `texture`, which reads `image` from `channel` on."""

    default: Any
    section: str
    factor: str = ""
    texture: str = ""
    image: str = ""
    channel: int = 0
    limits: tuple[float, float] = (0, 1)


def _mapped(default: Any, section: str, stem: str, image: str, channel: int = 0, most: float = 1) -> Property:
    return Property(default, section, f"{stem}Factor", f"{stem}Texture", image, channel, (0, most))


FLAT = (0, 0, 1)
PROPERTIES = {
    "base_color": _mapped((1, 1, 1), _CORE, "baseColor", "base_color"),
    "alpha": _mapped(1, _CORE, "baseColor", "base_color", 3),
    "occlusion": Property(1, _TOP, "", "occlusionTexture", "orm", 0),
    "roughness": Property(1, _CORE, "roughnessFactor", "metallicRoughnessTexture", "orm", 1),
    "metallic": Property(1, _CORE, "metallicFactor", "metallicRoughnessTexture", "orm", 2),
    "normal": Property(FLAT, _TOP, "", "normalTexture", "normal", 0, (-1, 1)),
    "emissive": _mapped((0, 0, 0), _TOP, "emissive", "emissive", 0, _UNLIMITED),
    "ior": Property(1.5, "ior", "ior", limits=(1, _UNLIMITED)),
    "specular": _mapped(1, "specular", "specular", "specular", 3),
    "specular_color": _mapped((1, 1, 1), "specular", "specularColor", "specular", 0, _UNLIMITED),
    "transmission": _mapped(0, "transmission", "transmission", "transmission"),
    "thickness": _mapped(0, "volume", "thickness", "transmission", 1, _UNLIMITED),
    "attenuation_color": Property((1, 1, 1), "volume", "attenuationColor"),
    "attenuation_distance": Property(0, "volume", "attenuationDistance", limits=(0, _UNLIMITED)),
    "dispersion": Property(0, "dispersion", "dispersion", limits=(0, _UNLIMITED)),
    "clearcoat": _mapped(0, "clearcoat", "clearcoat", "clearcoat"),
    "clearcoat_roughness": _mapped(0, "clearcoat", "clearcoatRoughness", "clearcoat", 1),
    "clearcoat_normal": Property(FLAT, "clearcoat", "", "clearcoatNormalTexture", "clearcoat_normal", 0, (-1, 1)),
    "sheen_color": _mapped((0, 0, 0), "sheen", "sheenColor", "sheen"),
    "sheen_roughness": _mapped(0, "sheen", "sheenRoughness", "sheen", 3),
    "iridescence": _mapped(0, "iridescence", "iridescence", "iridescence"),
    "iridescence_ior": Property(1.3, "iridescence", "iridescenceIor", limits=(1, _UNLIMITED)),
    "iridescence_thickness": _mapped(400, "iridescence", "iridescenceThickness", "iridescence", 1, _UNLIMITED)._replace(
        factor="iridescenceThicknessMaximum"
    ),
    "anisotropy_strength": Property(0, "anisotropy", "anisotropyStrength"),
    "anisotropy_rotation": Property(0, "anisotropy", "anisotropyRotation", limits=(-_UNLIMITED, _UNLIMITED)),
}
COLORS = ("base_color", "emissive", "specular_color", "sheen_color", "attenuation_color")
DIRECTIONS = ("normal", "clearcoat_normal")
# An extension is left out unless all these are other than zero somewhere.
_NEEDED = {
    "volume": ("transmission", "thickness"),
    "dispersion": ("transmission", "thickness"),
    "clearcoat": ("clearcoat",),
    "sheen": ("sheen_color",),
    "iridescence": ("iridescence",),
    "anisotropy": ("anisotropy_strength",),
}


def is_switched_on(name: str, spreads: Mapping[str, Spread]) -> bool:
    """A coat's roughness, say, has no effect where there is no coat."""
    if name in ("alpha_mode", "alpha_cutoff"):
        return not spreads["alpha"].is_always(1)
    gates = _NEEDED.get(PROPERTIES[name].section, ())
    return all(gate in spreads and spreads[gate].most.max() > _NOISE * (gate != "thickness") for gate in gates)


class GlbMaterial:
    """A property that varies is a texture, which holds its values divided by `scales[name]`. Any other is a factor.

    `spreads` also has "alpha_mode" and "alpha_cutoff". `images` lists the properties that each image holds.
    """

    def __init__(self, spreads: Mapping[str, Spread], meters_per_unit: float) -> None:
        self._spreads, self._meters_per_unit = spreads, meters_per_unit
        self._alpha_mode = ALPHA_MODES[round(float(spreads["alpha_mode"].most.clip(0, 2)[0]))]
        self._kept = {name: each for name, each in PROPERTIES.items() if self._matters(name, each)}
        self.scales = {
            name: max(1.0, float(spreads[name].most.max())) if each.limits[1] > 1 else 1.0
            for name, each in self._kept.items()
            if each.texture and not (each.factor and spreads[name].is_constant)
        }
        self.images: dict[str, list[str]] = defaultdict(list)
        for name in self.scales:
            self.images[PROPERTIES[name].image].append(name)

    def _matters(self, name: str, each: Property) -> bool:
        if name not in self._spreads or self._spreads[name].is_always(each.default, exactly=each.section == "volume"):
            return False
        return is_switched_on(name, self._spreads) and (name, self._alpha_mode) != ("alpha", "OPAQUE")

    def losses(self) -> Iterator[str]:
        for name, each in self._kept.items():
            spread, (least, most) = self._spreads[name], each.limits
            if name not in self.scales and not spread.is_constant:
                yield f"'{name}' varies, but is written as one value, its mean"
            if spread.least.min() < least - 2 * _NOISE or spread.most.max() > most + 2 * _NOISE:
                furthest = spread.least.min() if spread.least.min() < least - 2 * _NOISE else spread.most.max()
                yield f"'{name}' reaches {furthest:.3g}, and was clipped to what glTF allows"
        if self._alpha_mode == "MASK" and not self._spreads["alpha_cutoff"].is_constant:
            yield "'alpha_cutoff' varies, but is written as one value, its mean"

    def as_json(self, name: str, first_texture: int) -> dict[str, Any]:
        """Its textures are numbered in the order of `images`."""
        sections: dict[str, dict[str, Any]] = defaultdict(dict, {_CORE: {}})
        for key, each in self._kept.items():
            if key in self.scales:
                sections[each.section][each.texture] = {"index": first_texture + list(self.images).index(each.image)}
            if each.factor:
                sections[each.section][each.factor] = self._factor(key)
        if "baseColorFactor" in sections[_CORE]:
            sections[_CORE]["baseColorFactor"] = [*self._factor("base_color"), self._factor("alpha")]
        if (strength := max(self._factor("emissive"))) > 1:
            sections[_TOP]["emissiveFactor"] = [part / strength for part in self._factor("emissive")]
            sections["emissive_strength"]["emissiveStrength"] = strength
        if distance := sections.get("volume", {}).pop("attenuationDistance", 0):  # 0 stands for no attenuation
            sections["volume"]["attenuationDistance"] = distance * self._meters_per_unit  # the node does not scale it
        if "iridescence_thickness" in self.scales:
            sections["iridescence"]["iridescenceThicknessMinimum"] = 0
        material = {"name": name, _CORE: sections.pop(_CORE), **sections.pop(_TOP, {}), "doubleSided": True}
        if "alpha" in self._kept:
            material["alphaMode"] = self._alpha_mode
            if self._alpha_mode == "MASK":
                material["alphaCutoff"] = _shortest(self._spreads["alpha_cutoff"].mean.clip(0))[0]
        if "volume" in sections:
            del material["doubleSided"]  # the two sides of a solid's surface differ
        extensions = {f"KHR_materials_{section}": contents for section, contents in sections.items()}
        return material | ({"extensions": extensions} if extensions else {})

    def _factor(self, name: str) -> Any:
        each = PROPERTIES[name]
        if name in self.scales:
            numbers = np.full(np.size(each.default), self.scales[name])
        else:
            numbers = self._spreads[name].mean.clip(*each.limits) if name in self._kept else np.ravel(each.default)
        return _shortest(numbers) if np.ndim(each.default) else _shortest(numbers)[0]


def _shortest(numbers: NDArray[Any]) -> list[float]:
    """So that 0.1 is written as it was given."""
    return [float(str(np.float32(number))) for number in numbers]
