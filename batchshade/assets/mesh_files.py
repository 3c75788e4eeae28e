"""The parts of a scene file, as one mesh."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.contents import Part
from batchshade.assets.formats import read_contents
from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import composed
from batchshade.errors import InputError, did_you_mean
from batchshade.support.files import NOT_UTF_8, UNDECODED, FilePath


def load_mesh(path: FilePath, part: str | None = None) -> Mesh:
    """All the file's objects where it places them, or only those that `part` names, or that have that material."""
    file = os.fspath(path)
    chosen = chosen_parts(file, read_contents(file).parts, part)
    for each in chosen:
        if each.first_without_uvs:
            raise InputError(f"{each.first_without_uvs}: a face of '{each.names[0]}' has no UVs: unwrap it first")
    return joined(file, chosen)


def chosen_parts(file: str, parts: list[Part], name: str | None) -> list[Part]:
    """Where an object and a material have the same name, it is the object's."""
    if not parts:
        raise InputError(f"'{file}' has no triangles")
    if name is None:
        return parts
    wanted = composed(name)
    chosen = [each for each in parts if wanted in map(composed, each.names)]
    chosen = chosen or [each for each in parts if wanted and wanted == composed(each.material)]
    if not chosen:
        names = dict.fromkeys(filter(None, (name for each in parts for name in (*each.names, each.material))))
        if any(UNDECODED in each for each in names):
            raise InputError(f"'{file}' has no part '{name}', but the name of one {NOT_UTF_8}")
        hint = did_you_mean(name, names) or f", only {', '.join(names):.500}"
        raise InputError(f"'{file}' has no part '{name}'{hint}")
    return chosen


def placed(file: str, part: Part) -> Mesh:
    try:
        return part.placed()
    except InputError as error:
        raise InputError(f"cannot load '{file}': {error}") from None


def joined(file: str, parts: Sequence[Part]) -> Mesh:
    """One mesh in world space. What only some parts have is 0 on the rest, but a vertex colour is white."""
    meshes = [placed(file, each) for each in parts]
    starts = np.cumsum([0, *(len(each.vertices) for each in meshes)])
    ends = np.cumsum([len(each.faces) for each in meshes]).tolist()

    def corners(arrays: list[NDArray[Any] | None], least: int = 1, is_color: bool = False) -> NDArray[np.float32]:
        size = max([least, *(each.shape[2] for each in arrays if each is not None)])
        values = np.zeros((ends[-1], 3, size), np.float32)
        values[..., 0 if is_color else 3 :] = 1
        for end, each in zip(ends, arrays, strict=True):
            if each is not None:
                values[end - len(each) : end, :, : each.shape[2]] = each
        return values

    names = dict.fromkeys(name for each in meshes for name in each.primvars)
    return Mesh(
        np.concatenate([each.vertices for each in meshes]),
        np.concatenate([each.faces + start for each, start in zip(meshes, starts, strict=False)]),
        corners([each.normals for each in meshes], 3),
        corners([each.uvs for each in meshes], 2),
        {name: corners([each.primvars.get(name) for each in meshes], 1, name.startswith("color_")) for name in names},
    )
