"""The meshes and cameras of a glTF file's scene, in the pose that its nodes give."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.contents import IDENTITY, Camera, Contents, Part, normal_matrices
from batchshade.assets.gltf.document import Document, material_names
from batchshade.assets.gltf.items import Item
from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import LARGEST, check_instances, check_triangles, warn
from batchshade.assets.vectors import unit
from batchshade.errors import Location

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_NOT_OF_GEOMETRY = ("KHR_lights_punctual", "KHR_texture_basisu", "EXT_texture_avif", "MSFT_texture_dds")
_SIZES = {"POSITION": (3,), "NORMAL": (3,), "TANGENT": (4,), "TEXCOORD": (2,), "COLOR": (3, 4)}
_ATTRIBUTE = re.compile(r"(POSITION|NORMAL|TANGENT)|(TEXCOORD|COLOR)_\d+|_.*")
Matrix = NDArray[np.float64]
Attributes = dict[str, NDArray[Any]]


def read_gltf(file: str) -> Contents:
    """A part for each primitive of each node."""
    with np.errstate(all="ignore"):
        return _Reader(Document(file, _NOT_OF_GEOMETRY)).contents()


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document, self._root = document, document.root
        self._nodes, self._materials = self._root.children("nodes"), material_names(self._root)
        self._meshes: dict[object, Mesh | None] = {}
        self._accessors: dict[object, NDArray[Any]] = {}
        self._parents: dict[int, Item] = {}
        for node in self._nodes:
            for child in node.follow_each("children", "nodes"):
                if child.index in self._parents:
                    raise child.fault("has two parents")
                self._parents[child.index] = node
        self._tops = [node for node in self._nodes if node.index not in self._parents]
        self._matrices: dict[int, Matrix] = {}
        for node in _descendants(self._tops, is_shown=False):
            parent = self._parents.get(node.index)
            self._matrices[node.index] = _matrix(node) @ (self._matrices[parent.index] if parent else IDENTITY)
        if len(self._matrices) < len(self._nodes):
            node = next(each for each in self._nodes if each.index not in self._matrices)
            raise node.fault("is its own ancestor, or lies under a node that is")

    def contents(self) -> Contents:
        parts, cameras, triangles, subject = list[Part](), list[Camera](), 0, f"'{self._document.file}'"
        lights = []
        for node in _descendants(self._scene(), is_shown=True):
            if "light" in node.extension("KHR_lights_punctual"):
                lights.append(_name(node))
            if "camera" in node:
                cameras.append(_camera(node, self._place(node)))
            for part in self._parts(node) if "mesh" in node else ():
                parts.append(part)
                check_triangles(subject, triangles := triangles + len(part.mesh.faces))
                check_instances(subject, len(parts))
        return Contents(parts, cameras, tuple(lights))

    def _scene(self) -> list[Item]:
        if not (scenes := self._root.children("scenes")):
            return self._tops
        scene = self._root.follow("scene", "scenes") if "scene" in self._root else scenes[0]
        nodes = {node.index: node for node in scene.follow_each("nodes", "nodes")}
        for node in nodes.values():
            if node.index in self._parents:
                raise node.fault(f"has two parents: {self._parents[node.index].path} and {scene.path}")
        return list(nodes.values())

    def _place(self, node: Item) -> Matrix:
        return _checked(node, self._matrices[node.index])

    def _parts(self, node: Item) -> Iterator[Part]:
        mesh = node.follow("mesh", "meshes")
        names = tuple(dict.fromkeys(filter(None, (_name(node), mesh.get("name", str, "")))))
        # Joints alone place a skinned mesh.
        matrices = [IDENTITY] if "skin" in node else self._instances(node)
        for primitive in mesh.children("primitives"):
            weights = node if "weights" in node else mesh
            key = primitive.path, weights.path, node.get("skin", int, None)
            if key not in self._meshes:
                self._meshes[key] = self._mesh(primitive, weights, node)
            if own := self._meshes[key]:
                has_material, bare = "material" in primitive, Location(node.file) if own.uvs is None else None
                material = self._materials[primitive.follow("material", "materials").index] if has_material else ""
                yield from (Part(names, material, own, matrix, bare) for matrix in matrices)

    def _instances(self, node: Item) -> list[Matrix]:
        given = node.extension("EXT_mesh_gpu_instancing").child("attributes")
        defaults = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}
        if not (names := [name for name in defaults if name in given]):
            return [self._place(node)]
        count = given.follow(names[0], "accessors").whole("count")
        check_instances(f"'{node.file}'", count)
        rows = (
            self._document.floats(given, name, len(each), count=count) if name in given else np.tile(each, (count, 1))
            for name, each in defaults.items()
        )
        return list(_checked(node, _composed(*rows) @ self._place(node)))

    def _floats(self, owner: Item, name: str, sizes: tuple[int, ...], count: int | None) -> NDArray[Any]:
        """Many primitives may draw on one long list of vertices."""
        if (key := (owner.get(name, int), sizes, count)) not in self._accessors:
            self._accessors[key] = self._document.floats(owner, name, *sizes, count=count)
        return self._accessors[key]

    def _mesh(self, primitive: Item, weights: Item, node: Item) -> Mesh | None:
        given = primitive.child("attributes")
        if (mode := primitive.choice("mode", {each: each for each in range(7)}, _TRIANGLES)) < _TRIANGLES:
            warn(node.file, "its points and lines are left out")
        if mode < _TRIANGLES or "POSITION" not in given:
            return None
        count = len(self._floats(given, "POSITION", (3,), None))
        if not len(faces := self._faces(primitive, mode, count)):
            return None
        used: Any = slice(None)
        if count > faces.size:
            used, faces = np.unique(faces, return_inverse=True)
        attributes = {"POSITION": self._floats(given, "POSITION", (3,), None)[used].astype(float)}
        for name in given.members:
            if name != "POSITION" and (match := _ATTRIBUTE.fullmatch(name)):
                sizes = _SIZES.get(match[1] or match[2], (1, 2, 3, 4))
                attributes[name] = self._floats(given, name, sizes, count)[used]
        targets = primitive.children("targets")
        for target, weight in zip(
            targets, weights.numbers("weights", [0] * len(targets)) if targets else (), strict=True
        ):
            for name in attributes.keys() & target.members if weight else ():
                steps = self._floats(target, name, (3,) if name == "TANGENT" else attributes[name].shape[1:], count)
                attributes[name] = attributes[name].copy()
                attributes[name][:, : steps.shape[1]] += weight * steps[used]
        _split_tangents(attributes)
        if "skin" in node:
            _skin(attributes, self._blended(node.follow("skin", "skins"), given, count, used))
        if not all((abs(each) <= LARGEST).all() for each in attributes.values()):
            raise primitive.fault(f"passes {LARGEST:g} once it is posed")
        return _with_corner_values(attributes, faces)

    def _faces(self, primitive: Item, mode: int, count: int) -> NDArray[np.intp]:
        is_indexed = "indices" in primitive
        indices = self._document.indices(primitive, "indices", 1, count)[:, 0] if is_indexed else np.arange(count)
        if mode == _TRIANGLES:
            if len(indices) % 3:
                raise primitive.fault(f"has {len(indices)} corners, which is not three for each triangle")
            return indices.reshape(-1, 3)
        at = np.arange(len(indices) - 2)
        places = (at + 1, at + 2, 0 * at) if mode == _FAN else (at, at + 1 + at % 2, at + 2 - at % 2)
        return np.asarray(indices[np.stack(places, axis=1)])

    def _blended(self, skin: Item, given: Item, count: int, used: Any) -> Matrix:
        """For each vertex, the weighted sum of its joints' matrices."""
        joints = np.reshape([self._place(joint) for joint in skin.follow_each("joints", "nodes")], (-1, 4, 4))
        if "inverseBindMatrices" in skin:
            inverses = self._document.floats(skin, "inverseBindMatrices", 16).reshape(-1, 4, 4)
            if len(inverses) < len(joints):
                raise skin.fault(f"has {len(joints)} joints, but {len(inverses)} inverseBindMatrices")
            joints = inverses[: len(joints)] @ joints
        blended: Any = 0
        for number in range(max(1, sum(name.startswith("JOINTS_") for name in given.members))):
            weights = self._floats(given, f"WEIGHTS_{number}", (4,), count)[used]
            chosen = self._document.indices(given, f"JOINTS_{number}", 4, len(joints))
            if len(chosen) != count:
                raise given.fault(f"has {len(chosen)} elements, where {count} are needed", f"JOINTS_{number}")
            for joint, weight in zip(chosen[used].T, weights.T, strict=True):
                blended += joints[joint] * weight[:, None, None]
        return np.asarray(blended)


def _descendants(tops: list[Item], *, is_shown: bool) -> Iterator[Item]:
    """Parents come first."""
    pending = tops[::-1]
    while pending:
        node = pending.pop()
        if not is_shown or node.extension("KHR_node_visibility").get("visible", bool, True):
            yield node
            pending += node.follow_each("children", "nodes")[::-1]


def _name(node: Item) -> str:
    return node.get("name", str, "") or str(node.index)


def _checked(node: Item, matrices: Matrix) -> Matrix:
    if not (abs(matrices) <= LARGEST).all():
        raise node.fault(f"is moved or scaled by more than {LARGEST:g}")
    return matrices


def _matrix(node: Item) -> Matrix:
    """glTF lists a matrix by columns, and multiplies columns by it. Listed by rows, it multiplies rows."""
    if "matrix" in node:
        return node.numbers("matrix", IDENTITY.ravel()).reshape(4, 4)
    defaults = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
    if not any(name in node for name in defaults):
        return IDENTITY
    return np.asarray(_composed(*(node.numbers(name, each)[None] for name, each in defaults.items()))[0])


def _composed(translations: NDArray[Any], rotations: NDArray[Any], scales: NDArray[Any]) -> Matrix:
    quaternions = rotations.astype(float)[:, None]
    quaternions /= np.maximum(np.linalg.norm(quaternions, axis=2, keepdims=True), 1e-300)
    twice = 2 * np.cross(quaternions[..., :3], np.eye(3))
    matrices = np.tile(IDENTITY, (len(scales), 1, 1))
    matrices[:, :3, :3] += quaternions[..., 3:] * twice + np.cross(quaternions[..., :3], twice)
    matrices[:, :3, :3] *= scales[..., None]
    matrices[:, 3, :3] = translations
    return matrices


def _camera(node: Item, matrix: Matrix) -> Camera:
    camera = node.follow("camera", "cameras")
    if camera.choice("type", {"perspective": True, "orthographic": False}):
        lens = camera.child("perspective")
        height, aspect = 2 * math.tan(lens.number("yfov") / 2), lens.number("aspectRatio", 0)
        return Camera(_name(node), matrix, True, height, aspect or None)
    across, up = (camera.child("orthographic").number(name) for name in ("xmag", "ymag"))
    return Camera(_name(node), matrix, False, 2 * up, across / up if up else None)


def _split_tangents(attributes: Attributes) -> None:
    """The specification has tangents ignored where there are no normals."""
    if (tangents := attributes.pop("TANGENT", None)) is not None and "NORMAL" in attributes:
        attributes["tangent"] = unit(tangents[:, :3])
        attributes["bitangent"] = unit(np.cross(attributes["NORMAL"], tangents[:, :3]) * tangents[:, 3:])


def _skin(attributes: Attributes, matrices: Matrix) -> None:
    linear = matrices[:, :3, :3]
    attributes["POSITION"] = np.einsum("ni,nij->nj", attributes["POSITION"], linear) + matrices[:, 3, :3]
    for name in attributes.keys() & {"NORMAL", "tangent", "bitangent"}:
        turned = np.einsum("ni,nij->nj", attributes[name], normal_matrices(linear) if name == "NORMAL" else linear)
        attributes[name] = unit(turned)


def _with_corner_values(attributes: Attributes, faces: NDArray[np.intp]) -> Mesh:
    vertices, corners = attributes.pop("POSITION"), dict[str, NDArray[Any]]()
    for name, rows in attributes.items():
        if name.startswith("TEXCOORD_"):
            rows = np.stack([rows[:, 0], 1 - rows[:, 1]], axis=1)  # its v runs down
        corners[name if name.startswith("_") else name.lower()] = rows[faces]
    return Mesh(vertices, faces, corners.pop("normal", None), corners.pop("texcoord_0", None), corners)
