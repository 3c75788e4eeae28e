"""glTF's materials, as MaterialX documents around the node `gltf_pbr`."""

from __future__ import annotations

import functools
import math
import os
from typing import Any

import numpy as np

from batchshade.assets import unpacked
from batchshade.assets.contents import Materials, MaterialXText
from batchshade.assets.gltf.document import EXTENSIONS, Document, material_names
from batchshade.assets.gltf.items import Item
from batchshade.assets.material_graph import RAW, SRGB, Graph, Link, Value

_NOT_OF_MATERIALS = (
    "KHR_lights_punctual",
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
)
_WRAPS = {10497: "periodic", 33071: "clamp", 33648: "mirror"}
_FILTERS = {9729: "linear", 9728: "closest"}
_ALPHA_MODES = {"OPAQUE": 0, "MASK": 1, "BLEND": 2}
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8": "jpg", b"RIFF": "webp"}
_R, _G, _B, _A = range(4)
_RGB = -1
# For each extension KHR_materials_NAME: an input of `gltf_pbr`, its factor and default, and its texture and channel.
_EXTENDED: dict[str, list[tuple[str, str, Any, str, int]]] = {
    "clearcoat": [
        ("clearcoat", "clearcoatFactor", 0, "clearcoatTexture", _R),
        ("clearcoat_roughness", "clearcoatRoughnessFactor", 0, "clearcoatRoughnessTexture", _G),
    ],
    "dispersion": [("dispersion", "dispersion", 0, "", _R)],
    "emissive_strength": [("emissive_strength", "emissiveStrength", 1, "", _R)],
    "ior": [("ior", "ior", 1.5, "", _R)],
    "iridescence": [
        ("iridescence", "iridescenceFactor", 0, "iridescenceTexture", _R),
        ("iridescence_ior", "iridescenceIor", 1.3, "", _R),
    ],
    "sheen": [
        ("sheen_color", "sheenColorFactor", (0, 0, 0), "sheenColorTexture", _RGB),
        ("sheen_roughness", "sheenRoughnessFactor", 0, "sheenRoughnessTexture", _A),
    ],
    "specular": [
        ("specular", "specularFactor", 1, "specularTexture", _A),
        ("specular_color", "specularColorFactor", (1, 1, 1), "specularColorTexture", _RGB),
    ],
    "transmission": [("transmission", "transmissionFactor", 0, "transmissionTexture", _R)],
    "volume": [
        ("thickness", "thicknessFactor", 0, "thicknessTexture", _G),
        ("attenuation_color", "attenuationColor", (1, 1, 1), "", _RGB),
    ],
}
# glTF writes an infinite index as 0. With such a one, a dielectric's reflectance is its specular colour.
_INFINITE_IOR = 1e4


def gltf_materials(file: str) -> Materials:
    document = Document(file, _NOT_OF_MATERIALS)
    colored = {
        primitive.get("material", int, None)
        for mesh in document.root.children("meshes")
        for primitive in mesh.children("primitives")
        if "COLOR_0" in primitive.child("attributes")
    }

    def text(name: str, material: Item) -> MaterialXText:
        return _Writer(document, material, material.index in colored).text(name)

    pairs = zip(material_names(document.root), document.root.children("materials"), strict=True)
    return {name: functools.partial(text, name, material) for name, material in pairs}


class _Writer:
    def __init__(self, document: Document, material: Item, has_vertex_colors: bool) -> None:
        self._document, self._material, self._has_vertex_colors = document, material, has_vertex_colors
        self._graph, self._images = Graph(), dict[tuple[str, str], Link]()
        self._warnings = self._unread(material)

    def text(self, name: str) -> MaterialXText:
        material, mode = self._material, self._material.choice("alphaMode", _ALPHA_MODES, "OPAQUE")
        cutoff = material.number("alphaCutoff", 0.5)
        if self._has("unlit"):
            color, alpha = self._base(material.child("pbrMetallicRoughness"), "baseColor", mode)
            if mode == _ALPHA_MODES["MASK"]:
                alpha = self._graph.node("ifgreatereq", "float", "cut", value1=alpha, value2=cutoff, in1=1.0, in2=0.0)
            inputs = {"emission_color": color} | ({"opacity": alpha} if mode else {})
            surface = self._graph.node("surface_unlit", "surfaceshader", "surface", **inputs)
        else:
            inputs = self._specular_glossiness(mode) if self._has("pbrSpecularGlossiness") else self._metallic(mode)
            inputs |= {"alpha_mode": mode} if mode else {}
            inputs |= {"alpha_cutoff": cutoff} if mode == _ALPHA_MODES["MASK"] else {}
            inputs |= self._common() | self._extended()
            given = {key: each for key, each in inputs.items() if each is not None}
            surface = self._graph.node("gltf_pbr", "surfaceshader", "surface", **given)
        return MaterialXText(self._graph.text(name, surface), tuple(dict.fromkeys(self._warnings)))

    def _has(self, extension: str) -> bool:
        return f"KHR_materials_{extension}" in self._material.child("extensions")

    def _extension(self, name: str) -> Item:
        return self._material.extension(f"KHR_materials_{name}")

    def _unread(self, owner: Item) -> list[str]:
        names = (name for name in owner.child("extensions").members if name not in EXTENSIONS)
        return [f"the extension {name:.80} is not supported, and is left out" for name in names]

    def _base(self, owner: Item, stem: str, mode: int) -> tuple[Any, Any]:
        """The colour, and the alpha unless the material is opaque."""
        graph, factor = self._graph, owner.numbers(f"{stem}Factor", (1, 1, 1, 1))
        links = [image] if (image := self._image(owner, f"{stem}Texture", SRGB)) else []
        if self._has_vertex_colors:
            white = Value("color4", 1)
            links.append(graph.node("geompropvalue", "color4", "vertex_color", geomprop="color_0", default=white))
        color = graph.product("base_color", Value("color3", factor[:3]), *(graph.converted(x, "color3") for x in links))
        if not mode:
            return color, None
        return color, graph.product("alpha", Value("float", factor[3]), *(graph.channel(each, _A) for each in links))

    def _metallic(self, mode: int) -> dict[str, Any]:
        owner, texture = self._material.child("pbrMetallicRoughness"), "metallicRoughnessTexture"
        color, alpha = self._base(owner, "baseColor", mode)
        return {
            "base_color": color,
            "alpha": alpha,
            "metallic": self._input(owner, "metallic", "metallicFactor", 1, texture, _B),
            "roughness": self._input(owner, "roughness", "roughnessFactor", 1, texture, _G),
        }

    def _specular_glossiness(self, mode: int) -> dict[str, Any]:
        owner, texture = self._extension("pbrSpecularGlossiness"), "specularGlossinessTexture"
        color, alpha = self._base(owner, "diffuse", mode)
        glossiness = self._input(owner, "glossiness", "glossinessFactor", 1, texture, _A)
        return {
            "base_color": color,
            "alpha": alpha,
            "metallic": 0.0,
            "roughness": self._graph.node("subtract", "float", "roughness", in1=1.0, in2=glossiness),
            "specular_color": self._input(owner, "specular_color", "specularFactor", (1, 1, 1), texture, _RGB),
            "ior": _INFINITE_IOR,
        }

    def _common(self) -> dict[str, Any]:
        material, graph = self._material, self._graph
        inputs: dict[str, Any] = {"normal": self._normal(material, "normalTexture")}
        if image := self._image(material, "occlusionTexture", RAW):
            strength = material.child("occlusionTexture").number("strength", 1)
            inputs["occlusion"] = graph.node(
                "mix", "float", "occlusion", fg=graph.channel(image, _R), bg=1.0, mix=strength
            )
        if material.numbers("emissiveFactor", (0, 0, 0)).any():
            inputs["emissive"] = self._input(material, "emissive", "emissiveFactor", (0, 0, 0), "emissiveTexture", _RGB)
        return inputs

    def _extended(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {
            row[0]: self._input(self._extension(name), *row)
            for name, rows in _EXTENDED.items()
            if self._has(name)
            for row in rows
        }
        inputs["clearcoat_normal"] = self._normal(self._extension("clearcoat"), "clearcoatNormalTexture")
        if self._extension("ior").number("ior", 1.5) == 0:
            inputs["ior"] = _INFINITE_IOR
        if "attenuationDistance" in (volume := self._extension("volume")):
            inputs["attenuation_distance"] = volume.number("attenuationDistance")
        if self._has("iridescence"):
            inputs["iridescence_thickness"] = self._film_thickness(self._extension("iridescence"))
        return inputs | (self._anisotropy(self._extension("anisotropy")) if self._has("anisotropy") else {})

    def _film_thickness(self, film: Item) -> Link | float:
        least, most = film.number("iridescenceThicknessMinimum", 100), film.number("iridescenceThicknessMaximum", 400)
        if not (image := self._image(film, "iridescenceThicknessTexture", RAW)):
            return most
        return self._graph.node("mix", "float", "film", fg=most, bg=least, mix=self._graph.channel(image, _G))

    def _anisotropy(self, owner: Item) -> dict[str, Any]:
        graph, rotation = self._graph, owner.number("anisotropyRotation", 0)
        strength = self._input(owner, "anisotropy_strength", "anisotropyStrength", 0, "anisotropyTexture", _B)
        if not (image := self._image(owner, "anisotropyTexture", RAW)):
            return {"anisotropy_strength": strength, "anisotropy_rotation": rotation}
        x, y = (graph.node("subtract", "float", in1=graph.channel(image, each), in2=0.5) for each in (_R, _G))
        angle = graph.node("atan2", "float", iny=y, inx=x)
        turned = graph.node("add", "float", "anisotropy_rotation", in1=angle, in2=rotation)
        return {"anisotropy_strength": strength, "anisotropy_rotation": turned}

    def _input(self, owner: Item, name: str, factor: str, default: Any, texture: str, channel: int) -> Link | Value:
        graph, image = self._graph, self._image(owner, texture, SRGB if channel == _RGB else RAW) if texture else None
        if channel == _RGB:
            color = Value("color3", owner.numbers(factor, default))
            return graph.product(name, color, image and graph.converted(image, "color3"))
        return graph.product(
            name, Value("float", owner.number(factor, default)), image and graph.channel(image, channel)
        )

    def _normal(self, owner: Item, member: str) -> Link | None:
        if not (image := self._image(owner, member, RAW, missing=(0.5, 0.5, 1, 1))):
            return None
        inputs: dict[str, Any] = {"in": self._graph.converted(image, "vector3")}
        scale = owner.child(member).number("scale", 1)
        return self._graph.node("normalmap", "vector3", member.removesuffix("Texture"), scale=scale, **inputs)

    def _image(self, owner: Item, member: str, space: str, missing: Any = 1) -> Link | None:
        if member not in owner:
            return None
        use = owner.child(member)
        if (key := (use.path, space)) not in self._images:
            texture = use.follow("index", "textures")
            holder = texture if "source" in texture else texture.extension("EXT_texture_webp")
            self._warnings += self._unread(use)
            if "source" not in holder:
                self._warnings += [*self._unread(texture), f"{texture.path} has no image, and is left out"]
                return None
            sampler = texture.follow("sampler", "samplers") if "sampler" in texture else Item({}, owner.file)
            self._images[key] = self._graph.node(
                "image",
                "color4",
                member,
                file=Value("filename", self._file(holder.follow("source", "images")), space),
                default=Value("color4", missing),
                texcoord=self._coordinates(use),
                uaddressmode=sampler.choice("wrapS", _WRAPS, 10497),
                vaddressmode=sampler.choice("wrapT", _WRAPS, 10497),
                filtertype=sampler.choice("magFilter", _FILTERS, 9729),
            )
        return self._images[key]

    def _file(self, image: Item) -> str:
        if path := self._document.path_of(image):
            return os.path.abspath(path)
        data = bytes(self._document.embedded(image))
        if not (ending := next((each for start, each in _SIGNATURES.items() if data.startswith(start)), None)):
            raise image.fault("is not a PNG, JPEG or WebP image")
        name = f"image_{image.index}.{ending}"
        return str(unpacked.unpack({name: data}, unpacked.folder()) / name)

    def _coordinates(self, use: Item) -> Link:
        graph, change = self._graph, use.extension("KHR_texture_transform")
        uvs = graph.node("texcoord", "vector2", index=min(change.whole("texCoord", use.whole("texCoord", 0)), 999))
        if not any(name in change for name in ("offset", "rotation", "scale")):
            return uvs
        cosine, sine = (each(change.number("rotation", 0)) for each in (math.cos, math.sin))
        linear = np.array([[cosine, sine], [-sine, cosine]]) * change.numbers("scale", (1, 1))
        # The transform is of glTF's v, which is 1 less ours, before and after.
        flip = np.array([1, -1])
        offset = (linear[:, 1] + change.numbers("offset", (0, 0))) * flip + (0, 1)
        u, v = (
            graph.node("dotproduct", "float", in1=uvs, in2=Value("vector2", row))
            for row in linear * np.outer(flip, flip)
        )
        return graph.node(
            "add", "vector2", in1=graph.node("combine2", "vector2", in1=u, in2=v), in2=Value("vector2", offset)
        )
