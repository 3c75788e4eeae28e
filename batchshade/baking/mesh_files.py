"""OBJ and glTF files, through trimesh."""

from __future__ import annotations

import io
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.exchange.obj import load_obj

from batchshade.baking.mesh import Mesh
from batchshade.errors import Error, InputError, did_you_mean
from batchshade.frontend.files import FilePath

# trimesh keeps UVs only on primitives with a material, but it keeps any attribute whose name starts with "_".
# These names are as long as the real ones, so a GLB's offsets stand.
_RENAMED = {"TEXCOORD_0": "_EXCOORD_0", "NORMAL": "_ORMAL"}
_GLB_JSON_START = 20
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_OBJ_STATEMENTS = {
    "v": (re.compile(rf"{_NUMBER}(?: {_NUMBER}){{2,}}"), "three numbers"),
    "vt": (re.compile(rf"{_NUMBER}(?: {_NUMBER}){{1,2}}"), "two numbers"),
    "vn": (re.compile(rf"{_NUMBER}(?: {_NUMBER}){{2}}"), "three numbers"),
    "f": (
        re.compile(r"(?:-?\d{1,10}/-?\d{1,10}(?:/(?:-?\d{1,10})?)?(?: |$)){3,}"),
        "three corners with UVs, as in 1/1",
    ),
}
_VERTEX_DATA = ("v", "vt", "vn")


class _Part(NamedTuple):
    name: str
    positions: Any
    triangles: Any
    uvs: Any
    normals: Any


def load_mesh(path: FilePath, part: str | None = None) -> Mesh:
    """All the file's objects where it places them, or only the one named `part`."""
    file = Path(path)
    read = {".obj": _obj_parts, ".gltf": _gltf_parts, ".glb": _gltf_parts}.get(file.suffix.lower())
    if read is None:
        raise InputError(f"cannot load '{file}': the name of a mesh ends in .obj, .gltf or .glb")
    try:
        parts = list(read(file))
        names = list(dict.fromkeys(each.name for each in parts))
        if part is not None and part not in names:
            raise InputError(f"it has no part '{part}'{did_you_mean(part, names) or ', only ' + ', '.join(names)}")
        return _joined([each for each in parts if part in (None, each.name)])
    except _LineError:
        raise
    except Exception as error:  # trimesh raises whatever the damage happens to cause
        reason = error if isinstance(error, Error) else getattr(error, "strerror", f"it is damaged ({error!r:.200})")
        raise InputError(f"cannot load '{file}': {reason}") from None


class _LineError(InputError):
    """Already names the file."""


def _contents(file: Path) -> bytes:
    if not stat.S_ISREG(os.stat(file).st_mode):
        raise InputError(f"'{file.name}' is not a regular file")
    return file.read_bytes()


def _joined(parts: list[_Part]) -> Mesh:
    if not parts:
        raise InputError("it has no triangles")
    if bare := [each.name for each in parts if each.uvs is None]:
        raise InputError(f"its part '{bare[0]}' has no UVs")
    meshes = [Mesh(each.positions, each.uvs, each.triangles, each.normals) for each in parts]
    # A zero normal stands for the triangle's own.
    normals = [np.zeros_like(mesh.positions) if mesh.normals is None else mesh.normals for mesh in meshes]
    return Mesh(
        np.concatenate([mesh.positions for mesh in meshes]).reshape(-1, 3),
        np.concatenate([mesh.uvs for mesh in meshes]).reshape(-1, 2),
        normals=np.concatenate(normals).reshape(-1, 3),
    )


def _obj_parts(file: Path) -> Iterator[_Part]:
    text = "\n".join(_plain_obj(_contents(file).decode("utf-8-sig", errors="replace"), file))
    loaded: dict[str, Any] = load_obj(io.StringIO(text), skip_materials=True, split_objects=True, split_groups=True)
    for name, each in loaded.get("geometry", {}).items():
        triangles = trimesh.geometry.triangulate_quads(each["faces"])
        yield _Part(name.rpartition("_")[0], each["vertices"], triangles, each["visual"].uv, each.get("vertex_normals"))


def _plain_obj(text: str, file: Path) -> Iterator[str]:
    """The statements that matter, checked, in the one form that trimesh reads without dropping or misplacing any."""
    counts, name = dict.fromkeys(_VERTEX_DATA, 0), file.stem
    heading, continued = None, ""
    for number, line in enumerate(text.splitlines(), 1):
        line = continued + line.partition("#")[0].rstrip()
        if continued := line[:-1] + " " if line.endswith("\\") else "":
            continue
        keyword, *words = line.split() or [""]
        if keyword in ("o", "g") and words:
            name = " ".join(words)
        if keyword not in _OBJ_STATEMENTS:
            continue
        pattern, wanted = _OBJ_STATEMENTS[keyword]
        if not pattern.fullmatch(" ".join(words)):
            raise _LineError(f"{file}:{number}: '{keyword}' needs {wanted}, not '{' '.join(words):.60}'")
        if keyword != "f":
            counts[keyword] += 1
            yield f"{keyword} {' '.join(words[: 2 if keyword == 'vt' else 3])}"
            continue
        corners = [
            [
                _absolute(index, counts[kind])
                for index, kind in zip(word.rstrip("/").split("/"), _VERTEX_DATA, strict=False)
            ]
            for word in words
        ]
        if any(None in corner or len(corner) != len(corners[0]) for corner in corners):
            raise _LineError(f"{file}:{number}: the face names a vertex, UV or normal that does not come before it")
        if heading != (heading := f"o {name}\ng {len(corners[0])}"):  # faces with and without normals are kept apart
            yield heading
        yield f"f {' '.join('/'.join(map(str, corner)) for corner in corners)}"


def _absolute(index: str, count: int) -> int | None:
    number = int(index) + (count + 1) * index.startswith("-")
    return number if 0 < number <= count else None


class _Buffers(trimesh.resolvers.FilePathResolver):
    def get(self, name: str) -> bytes:
        return _contents(Path(self.parent, unquote(name)))


def _gltf_parts(file: Path) -> Iterator[_Part]:
    data = _contents(file).removeprefix(b"\xef\xbb\xbf")
    is_binary = data.startswith(b"glTF")
    end = _GLB_JSON_START + int.from_bytes(data[12:16], "little") if is_binary else len(data)
    header = data[:end]
    for name, kept_as in _RENAMED.items():
        header = header.replace(f'"{name}"'.encode(), f'"{kept_as}"'.encode())
    if compression := re.search(rb"KHR_draco_mesh_compression|\w+_meshopt_compression", header):
        raise InputError(f"it is compressed with {compression[0].decode()}, which is not supported")
    contents, kind = io.BytesIO(header + data[end:]), "glb" if is_binary else "gltf"
    scene: Any = trimesh.load_scene(contents, kind, _Buffers(str(file)), process=False, skip_materials=True)
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        if not isinstance(geometry := scene.geometry[name], trimesh.Trimesh):
            continue
        attributes: Any = geometry.vertex_attributes
        uvs, normals = (attributes.get(kept_as) for kept_as in _RENAMED.values())
        if uvs is not None:
            uvs = (0, 1) + uvs / (np.iinfo(uvs.dtype).max if uvs.dtype.kind in "iu" else 1) * (1, -1)  # its v runs down
        if normals is not None:
            normals = normals @ np.linalg.pinv(matrix[:3, :3])
        triangles = geometry.faces[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
        # A node with several primitives has a nameless child for each.
        is_primitive = geometry.metadata.get("from_gltf_primitive")
        owner = scene.graph.transforms.parents[node] if is_primitive else node
        yield _Part(str(owner), geometry.vertices @ matrix[:3, :3].T + matrix[:3, 3], triangles, uvs, normals)
