"""The mesh that a file holds."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from batchshade.assets.mesh_parts import Part
from batchshade.assets.obj_file import read_obj
from batchshade.baking.mesh import Mesh
from batchshade.errors import InputError, did_you_mean
from batchshade.support.files import FilePath


def load_mesh(path: FilePath, part: str | None = None) -> Mesh:
    """All the file's objects where it places them, or only the one named `part`."""
    file = os.fspath(path)
    parts = [each._replace(names=each.names or (Path(file).stem,)) for each in _parts(file)]
    chosen = [each for each in parts if part is None or part in each.names]
    if part is not None and not chosen:
        names = dict.fromkeys(name for each in parts for name in each.names)
        hint = did_you_mean(part, names) or f", only {', '.join(names):.500}"
        raise InputError(f"'{file}' has no part '{part}'{hint}")
    for each in chosen:
        if each.first_without_uvs:
            raise InputError(f"{each.first_without_uvs}: a face of '{each.names[0]}' has no UVs: unwrap it first")
    return Mesh(
        np.concatenate([each.vertices.astype(np.float32)[each.faces] for each in chosen]).reshape(-1, 3),
        np.concatenate([each.uvs for each in chosen]).reshape(-1, 2),
        normals=np.concatenate([each.normals for each in chosen]).reshape(-1, 3),
    )


def _parts(file: str) -> list[Part]:
    if file.lower().endswith(".obj"):
        return read_obj(file)
    if not file.lower().endswith((".gltf", ".glb")):
        raise InputError(f"cannot load '{file}': the name of a mesh ends in .obj, .gltf or .glb")
    from batchshade.assets.gltf_file import read_gltf  # trimesh is slow to import

    return read_gltf(file)
