"""glTF files, through trimesh."""

from __future__ import annotations

import io
import json
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import trimesh

from batchshade.assets.mesh_parts import MAX_FILE_BYTES, Part, check_numbers, check_triangles
from batchshade.errors import Error, InputError, Location
from batchshade.support.files import NOT_UTF_8, check_not_utf_16, opened

# trimesh keeps UVs only on primitives with a material, but it keeps any attribute whose name starts with "_".
# These names are as long as the real ones, so a GLB's offsets stand.
_RENAMED = {"TEXCOORD_0": "_EXCOORD_0", "NORMAL": "_ORMAL"}
_GLB_JSON_START = 20
_FLOAT = 5126  # an accessor's componentType
_FAN = 6  # a primitive's mode


class _Instance(NamedTuple):
    name: str
    matrix: Any
    geometry: Any


def read_gltf(file: str) -> list[Part]:
    """A part for each primitive of each node, where the file's scene places it."""
    data = _contents(file).removeprefix(b"\xef\xbb\xbf")
    check_not_utf_16(data, file)
    with np.errstate(all="ignore"):
        try:
            instances = _instances(file, data)
        except Exception as error:  # trimesh raises whatever the damage happens to cause
            reason = error if isinstance(error, Error) else f"it is damaged ({type(error).__name__}: {error!s:.200})"
            raise InputError(f"cannot load '{file}': {reason}") from None
        if not instances:
            raise InputError(f"'{file}' has no triangles")
        # Many nodes may share a mesh, and each gets a copy of all its vertices.
        sizes = (max(len(each.geometry.faces), len(each.geometry.vertices) // 3) for each in instances)
        check_triangles(f"'{file}'", sum(sizes))
        return [_placed(file, *each) for each in instances]


def _contents(file: str) -> bytes:
    with opened(file, MAX_FILE_BYTES) as stream:
        return stream.read()


class _Buffers(trimesh.resolvers.FilePathResolver):
    def get(self, name: str) -> bytes:
        return _contents(str(Path(self.parent, unquote(name))))


def _instances(file: str, data: bytes) -> list[_Instance]:
    is_binary = data.startswith(b"glTF")
    start, end = (
        (_GLB_JSON_START, _GLB_JSON_START + int.from_bytes(data[12:16], "little")) if is_binary else (0, len(data))
    )
    text = data[start:end]
    try:
        _refuse_what_is_misread(json.loads(text))
    except UnicodeDecodeError as error:
        raise InputError(f"line {len(text[: error.start + 1].splitlines())} {NOT_UTF_8}") from None
    # trimesh drops a node that has a camera, and with it the place of its children.
    text = re.sub(rb'"camera"(?=\s*:)', b'"_amera"', text)
    for name, kept_as in _RENAMED.items():
        text = text.replace(f'"{name}"'.encode(), f'"{kept_as}"'.encode())
    contents, kind = io.BytesIO(data[:start] + text + data[end:]), "glb" if is_binary else "gltf"
    scene: Any = trimesh.load_scene(contents, kind, _Buffers(file), process=False, skip_materials=True)
    # The graph's own lookup of a node's place takes time that is cubic in its depth. Parents come first here.
    instances, matrices = [], {scene.graph.base_frame: np.eye(4)}
    for parent, node, edge in scene.graph.to_edgelist():
        matrices[node] = matrices[parent] @ edge["matrix"]
        if isinstance(geometry := scene.geometry.get(edge.get("geometry")), trimesh.Trimesh) and len(geometry.faces):
            # A node with several primitives has a nameless child for each.
            name = parent if geometry.metadata.get("from_gltf_primitive") else node
            instances.append(_Instance(str(name), matrices[node], geometry))
    return instances


def _refuse_what_is_misread(document: Any) -> None:
    """trimesh would give zeros for these, or leave them out, or misplace them."""
    for extension in document.get("extensionsRequired", []):
        if extension.endswith(("_mesh_compression", "_meshopt_compression")):
            raise InputError(f"it is compressed with {extension}, which is not supported")
    placed = [child for node in document.get("nodes", []) for child in node.get("children", [])]
    placed += document.get("scenes", [{}])[document.get("scene", 0)].get("nodes", [])
    if len(set(placed)) < len(placed):
        raise InputError("a node has two parents, or is its own ancestor")
    for primitive in (primitive for mesh in document.get("meshes", []) for primitive in mesh["primitives"]):
        if primitive.get("mode") == _FAN:
            raise InputError("it has triangle fans, which are not supported")
        numbers = [primitive.get("indices"), *map(primitive["attributes"].get, ("POSITION", *_RENAMED))]
        for number in (each for each in numbers if each is not None):
            if "sparse" in (accessor := document["accessors"][number]) or "bufferView" not in accessor:
                raise InputError(f"accessor {number} is sparse or has no data, which is not supported")
        for name, must_be_normalized in ("POSITION", False), ("TEXCOORD_0", True):
            accessor = document["accessors"][primitive["attributes"][name]] if name in primitive["attributes"] else {}
            is_whole = accessor.get("componentType", _FLOAT) != _FLOAT
            if is_whole and accessor.get("normalized", False) != must_be_normalized:
                raise InputError(f"its {name} is quantized, which is not supported")


def _placed(file: str, name: str, matrix: Any, geometry: Any) -> Part:
    def checked(what: str, values: Any, shape: tuple[int, int]) -> Any:
        subject = f"cannot load '{file}': the {what} of node {name!r:.60}"
        if values.shape != shape:
            raise InputError(f"{subject} must have the shape {shape}, not {values.shape}")
        check_numbers(subject, values)
        return values

    count, faces, linear = len(geometry.vertices), np.asarray(geometry.faces), checked("matrix", matrix, (4, 4))[:3, :3]
    if faces.min() < 0 or faces.max() >= count:
        raise InputError(f"cannot load '{file}': node {name!r:.60} names a vertex that is not among its {count}")
    vertices = checked("positions", np.asarray(geometry.vertices), (count, 3)) @ linear.T + matrix[:3, 3]
    given_uvs, given_normals = map(geometry.vertex_attributes.get, _RENAMED.values())
    uvs, normals = np.zeros((count, 2), np.float32), np.zeros((count, 3), np.float32)
    if given_uvs is not None:
        largest = np.iinfo(given_uvs.dtype).max if given_uvs.dtype.kind in "iu" else 1
        uvs[:] = (0, 1) + checked("UVs", given_uvs, uvs.shape) / largest * (1, -1)  # its v runs down
    if given_normals is not None:
        normals[:] = checked("normals", given_normals, normals.shape) @ np.linalg.pinv(
            linear / (abs(linear).max() or 1)
        )
    faces = faces[:, :: -1 if np.linalg.det(linear) < 0 else 1]
    bare = Location(file) if given_uvs is None else None
    return Part((name,), "", checked("positions", vertices, (count, 3)), faces, normals[faces], uvs[faces], bare)
