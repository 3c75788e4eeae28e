"""The mesh that a file holds."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import Part, composed
from batchshade.assets.obj_file import read_obj
from batchshade.errors import InputError, did_you_mean
from batchshade.support.files import NOT_UTF_8, UNDECODED, FilePath


def load_mesh(path: FilePath, part: str | None = None) -> Mesh:
    """All the file's objects where it places them, or only the one named `part`."""
    file = os.fspath(path)
    parts = [each._replace(names=each.names or (Path(file).stem,)) for each in _parts(file)]
    chosen = [each for each in parts if part is None or composed(part) in map(composed, each.names)]
    if part is not None and not chosen:
        names = dict.fromkeys(name for each in parts for name in each.names)
        if any(UNDECODED in name for name in names):
            raise InputError(f"'{file}' has no part '{part}', but the name of one {NOT_UTF_8}")
        hint = did_you_mean(part, names) or f", only {', '.join(names):.500}"
        raise InputError(f"'{file}' has no part '{part}'{hint}")
    for each in chosen:
        if each.first_without_uvs:
            raise InputError(f"{each.first_without_uvs}: a face of '{each.names[0]}' has no UVs: unwrap it first")
    starts = np.cumsum([0, *(len(each.vertices) for each in chosen)])
    return Mesh(
        np.concatenate([each.vertices for each in chosen]),
        np.concatenate([each.faces + start for each, start in zip(chosen, starts, strict=False)]),
        np.concatenate([each.normals for each in chosen]),
        np.concatenate([each.uvs for each in chosen]),
    )


def _parts(file: str) -> list[Part]:
    if file.lower().endswith(".obj"):
        return read_obj(file)
    if not file.lower().endswith((".gltf", ".glb")):
        raise InputError(f"cannot load '{file}': the name of a mesh ends in .obj, .gltf or .glb")
    from batchshade.assets.gltf_file import read_gltf  # trimesh is slow to import

    return read_gltf(file)
