"""A bake to a MaterialX document, in which each input of the shading model is a value or reads an image beside it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.api import Group
from batchshade.assets.encoding import Encoding
from batchshade.assets.glb_material import FLAT, Spread, Values, is_switched_on
from batchshade.assets.vectors import unit
from batchshade.baking.destination import Layout, Written
from batchshade.baking.maps import Map
from batchshade.baking.material_asset import Image, MaterialAsset
from batchshade.baking.shading_models import Translation
from batchshade.errors import InputError
from batchshade.support.drafts import replacing
from batchshade.support.extras import needs_extra
from batchshade.tiles import Tile

with needs_extra("materialx"):
    import MaterialX as mx

    from batchshade.frontend.materialx.definitions import standard_definitions
    from batchshade.frontend.materialx.document import Element

_SIZES = {"float": 1, "integer": 1, "boolean": 1, "vector2": 2, "color3": 3, "vector3": 3}
_AXES = {"Nworld": FLAT, "Tworld": (1, 0, 0), "Bworld": (0, 1, 0)}
_DISPLACEMENT = "displacement"
_UDIM = "<UDIM>"


class MaterialxAsset(MaterialAsset):
    """A material keeps its model if MaterialX's library has that. Any other shader becomes a `gltf_pbr`."""

    def __init__(
        self, path: Path, name: str, group: Group, maps: Sequence[Map], format: str, depth: str, color_space: str
    ) -> None:
        if not path.name.isprintable() or set(path.name) & set("\\<>"):
            raise InputError(f"cannot write {str(path)!r}: a document cannot name images that start like that")
        own = _model_with({each.name for each in maps if each.is_material_input})
        super().__init__(path, group, maps, None if own else Translation(maps), color_space)
        self._model = own or standard_definitions().root.getNodeDef("ND_gltf_pbr_surfaceshader")
        self._name, self._format, self._depth = name, format, depth
        # Models declare opacities and radii as colours, but no colour space applies to them.
        self._data = {each.name for each in maps if own and not each.is_color}

    def write(self, tiles: Iterable[Tile], layout: Layout) -> Written:
        spreads, self._layout, self._images = self.survey(tiles, layout), layout, dict[str, Image]()
        if self._translation:
            spreads = {name: spread for name, spread in spreads.items() if is_switched_on(name, spreads)}
        text, again = self._document(spreads), iter(tiles)
        files = {name: [self._file(name, udim) for udim in layout.squares] for name in self._images}
        paths = [path for square in zip(*files.values(), strict=True) for path in square]
        with replacing(*paths, self.path, scratch=self.scratch) as drafts:
            for start in range(0, len(paths), len(files) or 1):
                self.write_images(
                    again, layout, dict(zip(drafts[start:], self._images.values(), strict=False)), spreads
                )
            drafts[-1].write(text.encode())
        return Written(files | {"mtlx": [self.path]}, self.warnings)

    def _file(self, name: str, udim: int | str) -> Path:
        format = "exr" if self._format == "png" and self._images[name].encoding.depth == "float" else self._format
        return self.path.with_name(self._layout.file_name(f"{self.path.stem}_{name}", udim, format))

    def _document(self, spreads: Mapping[str, Spread]) -> str:
        self._root = root = mx.createDocument()
        root.setColorSpace("lin_rec709")
        material = self._node("surfacematerial", re.sub(r"\W|^(?=\d)", "_", self._name, flags=re.ASCII), "material")
        surface = self._node(self._model.getNodeString(), "surface", "surfaceshader")
        _set(material, "surfaceshader", "surfaceshader", surface)
        for port in self._model.getActiveInputs():
            if (name := port.getName()) in spreads and not _is_default(spreads[name], port):
                _set(surface, name, port.getType(), self._input(port, spreads[name]))
                if name in self._data and port.getType() == "color3" and spreads[name].is_constant:
                    surface.getInput(name).setColorSpace("none")
        moves = spreads.get(_DISPLACEMENT)
        if moves and len(moves.mean) == 3 and (moves.least.any() or moves.most.any()):
            is_height = all(np.ptp(each) == 0 for each in moves)
            type_ = "float" if is_height else "vector3"
            node = self._node("displacement", _DISPLACEMENT, "displacementshader")
            _set(node, _DISPLACEMENT, type_, self._value(_DISPLACEMENT, type_, moves))
            _set(material, "displacementshader", "displacementshader", node)
        if self._layout.is_set:
            udims = root.addGeomInfo(root.createValidChildName("udims"), "/").addGeomProp("udimset")
            udims.setType("stringarray")
            udims.setValueString(", ".join(map(str, self._layout.squares)))
        return str(mx.writeToXmlString(root))

    def _input(self, port: Element, spread: Spread) -> Any:
        name, type_ = port.getName(), port.getType()
        if port.getDefaultGeomPropString() in _AXES:
            encoded = (
                _as_normal_map(spread.mean)
                if spread.is_constant
                else self._read(name, type_, self._depth, is_direction=True)
            )
            _set(node := self._node("normalmap", f"{name}_in_world", type_), "in", type_, encoded)
            return node
        if name == "normal" and not spread.is_constant and self._model.getNodeString() == "UsdPreviewSurface":
            return self._signed(name, self._read(name, type_, self._depth, is_direction=True))
        if type_ in ("integer", "boolean") and not spread.is_constant:
            self.warnings.append(f"'{name}' varies, but is written as one value, its mean")
            return spread.mean
        return self._value(name, type_, spread)

    def _signed(self, name: str, node: Element) -> Element:
        """From 0 and 1 to -1 and 1."""
        for operation, operand in ("multiply", 2), ("subtract", 1):
            _set(after := self._node(operation, f"{name}_{operation}", "vector3"), "in1", "vector3", node)
            _set(node := after, "in2", "float", [operand])
        return node

    def _value(self, name: str, type_: str, spread: Spread) -> Any:
        """Numbers, or the node that reads them. They are stored as floats if the depth asked for would clip them."""
        if spread.is_constant:
            return spread.mean
        clipped, _ = Encoding(self._depth).losses(np.stack([spread.least, spread.most]))
        return self._read(name, type_, "float" if clipped else self._depth)

    def _read(self, name: str, type_: str, depth: str, *, is_direction: bool = False) -> Element:
        encoding = Encoding(depth, type_ == "color3" and name not in self._data)
        channels = 1 if _SIZES[type_] == 1 else 3  # a second channel would be taken for alpha
        self._images[name] = Image(
            channels, encoding, functools.partial(_pixels, name, channels, encoding, is_direction)
        )
        node = self._node("image", f"{name}_image", type_)
        file = _set(node, "file", "filename", self._file(name, _UDIM).name)
        if type_ == "color3":
            file.setColorSpace("srgb_texture" if encoding.is_srgb else "lin_rec709" if encoding.is_color else "none")
        surface = self._layout.surface
        if surface and not surface.wraps and not self._layout.is_set:
            for axis in "uv":
                _set(node, f"{axis}addressmode", "string", "clamp")
        return node

    def _node(self, category: str, name: str, type_: str) -> Element:
        return self._root.addNode(category, self._root.createValidChildName(name), type_)


def _pixels(
    name: str, channels: int, encoding: Encoding, is_direction: bool, values: Mapping[str, Values]
) -> NDArray[Any]:
    rows = values[name][:, :channels]
    return encoding.encode(_as_normal_map(rows) if is_direction else rows)


def _as_normal_map(directions: Values) -> Values:
    return unit(directions) * np.float32(0.5) + np.float32(0.5)


def _model_with(inputs: set[str]) -> Element | None:
    """The library's shading model that has just these inputs."""
    for model in standard_definitions().root.getNodeDefs():
        if model.getType() == "surfaceshader" and (model.getDefaultVersion() or not model.getVersionString()):
            ports = model.getActiveInputs()
            is_plain = all(port.getType() in _SIZES for port in ports) and model.getNodeString() != "convert"
            if is_plain and {port.getName() for port in ports} | {_DISPLACEMENT} == inputs | {_DISPLACEMENT}:
                return model
    return None


def _is_default(spread: Spread, port: Element) -> bool:
    if axis := _AXES.get(port.getDefaultGeomPropString()):
        return spread.is_always(axis)
    if port.getName() == "normal":  # UsdPreviewSurface's
        return spread.is_always(FLAT)
    words = port.getValueString().replace("false", "0").replace("true", "1") or "0"
    default = np.array(words.split(","), np.float32)
    return all(np.allclose(each[: len(default)], default, 1e-5, 1e-6) for each in spread)


def _set(node: Element, name: str, type_: str, value: Any) -> Element:
    """To a node, text or numbers."""
    port = node.addInput(name, type_)
    if isinstance(value, mx.Node):
        port.setNodeName(value.getName())
    elif isinstance(value, str):
        port.setValueString(value)
    elif type_ in ("integer", "boolean"):
        port.setValueString(str(round(value[0]) if type_ == "integer" else bool(round(value[0]))).lower())
    else:
        port.setValueString(", ".join(str(np.float32(number)) for number in value[: _SIZES[type_]]))
    return port
