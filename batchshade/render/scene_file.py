"""testrender's XML scenes."""

from __future__ import annotations

import functools
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from lxml import etree

from batchshade import frontend
from batchshade.api import Group
from batchshade.api.asset import Asset
from batchshade.assets.formats import format_of
from batchshade.assets.mesh_files import chosen_parts, placed
from batchshade.assets.mesh_parts import LARGEST, check_triangles, composed
from batchshade.errors import CompileError, Diagnostic, InputError, Location, did_you_mean
from batchshade.frontend import group_text
from batchshade.frontend.rsl.closures import for_path_tracing
from batchshade.ir.network import Network
from batchshade.ir.shader import Program
from batchshade.ir.type_names import parse_scalars, parse_type
from batchshade.render.camera import axes_of
from batchshade.render.meshes import triangle_count
from batchshade.render.models import OwnMaterials, plain_material
from batchshade.render.scene import LIMITS, Camera, Geometry, Material, Quad, Scene, Shape, Sphere
from batchshade.runtime.named_values import Typed
from batchshade.support.files import NOT_UTF_8, UNDECODED, FilePath, opened
from batchshade.types import STRING

# The attributes of each element; None where any name will do.
_ELEMENTS = {
    "Option": ("max_bounces", "rr_depth"),
    "Camera": ("eye", "dir", "look_at", "up", "fov"),
    "Sphere": ("center", "radius", "resolution"),
    "Quad": ("corner", "edge_x", "edge_y", "resolution"),
    "Model": ("filename", "materials"),
    "Background": ("resolution",),
    "ShaderGroup": ("name", "type", "is_light", "commands"),
    "Attributes": None,
}
_GROUP_ELEMENTS = {
    "Parameter": None,
    "Shader": ("name", "layer", "type"),
    "ConnectShaders": ("srclayer", "srcparam", "dstlayer", "dstparam"),
}
_USES = ("surface", "displacement")
_TRUTHS = {"1": True, "on": True, "yes": True, "true": True, "0": False, "off": False, "no": False, "false": False}
_MAX_DIVISIONS = 1024
_MAX_LEFT_OUT = 256  # zeros make up for missing values, so a few bytes could otherwise ask for megabytes


def load_scene(path: FilePath, *, search_paths: Iterable[FilePath] = (), **options: Any) -> Scene:
    """From a file, or from XML text. `options` are given to every `Group`.

    Shaders and textures are sought in `search_paths`, beside the file, in `shaders` there, and in the current folder.
    """
    file = os.fspath(path)
    if file.lstrip().startswith("<"):
        return _Reader("<scene>", search_paths, options).read(file.strip().encode(errors="replace"))
    with opened(file) as stream:
        data = stream.read()
    return _Reader(file, search_paths, options).read(data)


class _Reader:
    def __init__(self, file: str, search_paths: Iterable[FilePath], options: dict[str, Any]) -> None:
        self.file, self.folder, self.options = file, os.path.dirname(file), options
        self.scene = Scene(
            folders=[*(os.fspath(each) for each in search_paths), self.folder, os.path.join(self.folder, "shaders")]
        )
        self.named: dict[str, Material] = {}
        self.material: Material | None = None
        self.attributes: dict[str, Typed] = {}
        self.triangles = 0
        self.program = functools.cache(self._program)
        self.model = functools.cache(self._model_in)
        self.plain = functools.cache(lambda: plain_material(options))

    def read(self, data: bytes) -> Scene:
        try:
            root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True, remove_pis=True))
        except etree.XMLSyntaxError as error:
            cause = re.sub(r", line \d+, column \d+$", "", error.msg).strip()
            raise CompileError.at(
                Location(self.file, error.lineno or 1), f"this is not well-formed XML: {cause}"
            ) from None
        with self._errors_at(root):
            if getattr(root.getroottree().docinfo, "internalDTD", None) is not None:
                raise InputError("a scene may not have a DOCTYPE")
            if root.tag != "World":
                raise InputError(f"the outermost element must be <World>, not <{root.tag:.40}>")
            for element in self._children(root, _ELEMENTS):
                with self._errors_at(element):
                    getattr(self, f"_{element.tag.lower()}")(element)
            if not self.material and not any(shape.material for shape in self.scene.shapes):
                raise InputError("the scene has no <ShaderGroup>")
            if not self.scene.shapes and not self.scene.background:
                raise InputError("the scene has no <Sphere>, <Quad>, <Model> or <Background>")
        return self.scene

    @contextmanager
    def _errors_at(self, element: Any) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise CompileError.at(Location(self.file, element.sourceline), str(error)) from None

    def _warn(self, element: Any, what: str, name: str, choices: Iterable[str]) -> None:
        """What is unknown is passed over, as testrender does, but not silently."""
        message = f"{what} {name!r:.80} is unknown, and is ignored{did_you_mean(name, choices)}"
        self.scene.warnings.append(Diagnostic(Location(self.file, element.sourceline), message, "warning"))

    def _children(self, parent: Any, known: Any) -> Iterator[Any]:
        for element in parent.iterchildren(etree.Element):
            if element.tag not in known:
                self._warn(element, "the element", element.tag, known)
                continue
            for name in element.attrib if known[element.tag] else ():
                if name not in known[element.tag]:
                    self._warn(element, f"<{element.tag}>'s attribute", name, known[element.tag])
            yield element

    def _option(self, element: Any) -> None:
        for name in _ELEMENTS["Option"] or ():
            setattr(self.scene, name, _whole(element, name, getattr(self.scene, name), *LIMITS[name]))

    def _camera(self, element: Any) -> None:
        default = Camera()
        eye, direction = _numbers(element, "eye", 3, default.eye), _numbers(element, "dir", 3, default.direction)
        if "look_at" in element.attrib and "dir" in element.attrib:
            message = "'look_at' is ignored, since the camera has a 'dir'"
            self.scene.warnings.append(Diagnostic(Location(self.file, element.sourceline), message, "warning"))
        elif "look_at" in element.attrib:
            direction = tuple(np.subtract(_numbers(element, "look_at", 3), eye).tolist())
        up, (fov,) = _numbers(element, "up", 3, default.up), _numbers(element, "fov", 1, (default.fov,))
        self.scene.camera = Camera(eye, direction, up, fov)
        axes_of(self.scene.camera)

    def _sphere(self, element: Any) -> None:
        center, (radius,) = _numbers(element, "center", 3), _numbers(element, "radius", 1)
        if radius <= 0:
            raise InputError(f"a sphere's radius must be more than 0, not {radius:g}")
        self._add(Sphere(center, radius, _whole(element, "resolution", None, 2, _MAX_DIVISIONS)))

    def _quad(self, element: Any) -> None:
        corner, edge_x, edge_y = (_numbers(element, name, 3) for name in ("corner", "edge_x", "edge_y"))
        if not np.cross(edge_x, edge_y).any():
            raise InputError("the quad has no area: edge_x and edge_y lie along one line")
        self._add(Quad(corner, edge_x, edge_y, _whole(element, "resolution", 1, 1, _MAX_DIVISIONS)))

    def _model(self, element: Any) -> None:
        name = _required(element, "filename")
        file = next(filter(os.path.isfile, (os.path.join(self.folder, name), name)), None)
        if file is None:
            raise InputError(f"cannot find the model '{name}' beside the scene or in the current folder")
        named = {composed(name): material for name, material in self.named.items()}
        # In testrender, which reads only OBJ files, a model takes the group that came before it.
        whose = element.get("materials", "scene" if self.material and format_of(file) == "obj" else "own")
        if whose not in ("own", "scene"):
            raise InputError(f"'materials' must be 'own' or 'scene', not {whose!r:.40}")
        asset, own = self.model(file)
        if asset.lights:
            message = f"the lights of '{name}' are left out: {', '.join(asset.lights):.200}"
            self.scene.warnings.append(Diagnostic(Location(self.file, element.sourceline), message, "warning"))
        for part in chosen_parts(file, asset.parts, None):
            if UNDECODED in "".join((part.material, *part.names)) and not "".join(self.named).isascii():
                raise InputError(f"a name in '{file}' cannot be matched with a group's, since it {NOT_UTF_8}")
            material = next(filter(None, map(named.get, map(composed, (part.material, *part.names)))), None)
            material = material or (own.get(part.material) if whose == "own" else None)
            self._add(placed(file, part), material or self.material or self.plain())

    def _model_in(self, file: str) -> tuple[Asset, OwnMaterials]:
        asset = Asset(file, include_dirs=filter(None, self.scene.folders))
        return asset, OwnMaterials(asset, self.options)

    def _add(self, geometry: Geometry, material: Material | None = None) -> None:
        self.triangles += triangle_count(geometry, is_displaced=False)
        check_triangles("the scene", self.triangles)
        self.scene.shapes.append(Shape(geometry, material or self.material, self.attributes))

    def _attributes(self, element: Any) -> None:
        self.attributes = {name: _typed(name, text) for name, text in element.attrib.items()}

    def _background(self, element: Any) -> None:
        if not self.material or not self.material.surface:
            raise InputError("a <Background> must follow the <ShaderGroup> that shades it")
        self.scene.background = self.material
        limits = LIMITS["background_resolution"]
        self.scene.background_resolution = _whole(element, "resolution", Scene.background_resolution, *limits)

    def _shadergroup(self, element: Any) -> None:
        network, name = self._network(element), element.get("name")
        use, light = element.get("type", "surface"), element.get("is_light", "no").strip().lower()
        if use not in _USES:
            self._warn(element, "the type", use, _USES)
        if light not in _TRUTHS:
            raise InputError(f"is_light must be 'yes' or 'no', not {light!r:.40}")
        network.name = name or f"{network.layers[-1].program.name}:{element.sourceline}"
        if (material := self.named.get(name)) is None:
            material = self.material = Material(network.name, None, is_light=_TRUTHS[light])
            self.named |= {name: material} if name else {}
        group = Group.from_network(for_path_tracing(network), **self.options)
        setattr(material, use if use in _USES else "surface", group)

    def _network(self, element: Any) -> Network:
        # Blank lines stand in for comments, so that the group's faults have the file's line numbers.
        comments = element.iterchildren(etree.Comment)
        text = (element.text or "") + "".join("\n" * each.text.count("\n") + (each.tail or "") for each in comments)
        text = element.get("commands", text)
        network = Network()
        if text.strip():
            network = group_text.read(
                text, self.file, self.program, first_line=element.sourceline, warnings=self.scene.warnings
            )
        pending: dict[str, Typed] = {}
        for child in self._children(element, _GROUP_ELEMENTS):
            with self._errors_at(child):
                if child.tag == "Parameter":
                    pending |= {name: _typed(name, value) for name, value in child.attrib.items()}
                elif child.tag == "Shader":
                    layer = group_text.add_layer(
                        network, self.program(_required(child, "name")), child.get("layer", "")
                    )
                    while pending:
                        name, typed = pending.popitem()
                        layer.set(name, typed.value)
                else:
                    network.connect(*(_required(child, name) for name in _GROUP_ELEMENTS[child.tag] or ()))
        if pending or not network.layers:
            raise InputError(
                f"no shader follows parameter '{next(iter(pending))}'" if pending else "the group has no shader"
            )
        return network

    def _program(self, name: str) -> Program:
        return frontend.load(frontend.find(name, self.scene.folders))


def _required(element: Any, name: str) -> str:
    if name not in element.attrib:
        raise InputError(f"<{element.tag}> needs the attribute '{name}'")
    return str(element.get(name))


def _numbers(element: Any, name: str, count: int, default: Any = None) -> Any:
    if default is not None and name not in element.attrib:
        return default
    text = _required(element, name)
    try:
        numbers = tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        numbers = ()
    if len(numbers) != count or not math.hypot(*numbers) < LARGEST:
        raise InputError(
            f"'{name}' must be {'a finite number' if count == 1 else f'{count} finite numbers'}, not {text!r:.60}"
        )
    return numbers


def _whole(element: Any, name: str, default: Any, least: int, most: int) -> Any:
    if name not in element.attrib:
        return default
    digits = re.fullmatch(r"\s*(?:int\s+)?(\d{1,10})\s*", element.get(name))
    if not digits or not least <= int(digits[1]) <= most:
        raise InputError(f"'{name}' must be a whole number from {least} to {most}, not {element.get(name)!r:.60}")
    return int(digits[1])


def _typed(name: str, text: str) -> Typed:
    """From a type and its numbers, such as "color 1 0 0". Anything else is a string."""
    first, *words = text.replace(",", " ").split() or [""]
    type_ = parse_type(first)
    if type_ is None or type_.base == "string" or not words:
        return Typed(STRING, text)
    if type_.length > max(len(words), _MAX_LEFT_OUT):
        raise InputError(f"'{name}' is {type_}: an array of over {_MAX_LEFT_OUT} elements must be written out")
    scalars = parse_scalars(type_, words, f"'{name}'")
    return Typed(type_, scalars[0] if len(scalars) == 1 else scalars)
