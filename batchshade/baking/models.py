"""The mesh that a bake is over."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from batchshade.api.asset import Asset
from batchshade.assets.contents import Part
from batchshade.assets.mesh import Mesh, VertexMesh
from batchshade.assets.mesh_files import chosen_parts, joined
from batchshade.assets.mesh_parts import composed
from batchshade.baking.udims import UDIMS_ACROSS
from batchshade.errors import InputError
from batchshade.frontend import is_asset_file, split_material


class Model(NamedTuple):
    mesh: Mesh
    up_axis: str = "y"
    meters_per_unit: float = 1.0


def model_of(mesh: Any, part: str | None) -> Model | None:
    if isinstance(mesh, str | os.PathLike):
        asset = Asset(mesh)
        return _joined(asset, chosen_parts(asset.file, asset.parts, part))
    if part is not None:
        raise InputError(f"the part '{part}' needs a mesh file to be taken from")
    if not isinstance(mesh, Model | Mesh | None):
        raise InputError(f"mesh must be a file's name or a Mesh, not {mesh!r:.60}")
    return Model(mesh.checked()) if isinstance(mesh, Mesh) else mesh


def own_asset(source: Any, mesh: Any, *, needs_mesh: bool) -> tuple[Asset, str] | None:
    """The asset that a material is from and its name there, if that asset is also what it is to be baked on."""
    if not isinstance(source, str | os.PathLike) or not is_asset_file(os.fspath(source)):
        return None
    file, material = split_material(os.fspath(source))
    is_same = isinstance(mesh, str | os.PathLike) and os.path.realpath(mesh) == os.path.realpath(file)
    return (Asset(file), material) if is_same or (mesh is None and needs_mesh) else None


def parts_with(asset: Asset, material: str, part: str | None) -> list[Part]:
    """With no name it is the first material. One of USD's may be named by its path."""
    spellings = [composed(material or asset.materials[0]), composed(material.rpartition("/")[2])]
    name = next((each for spelling in spellings for each in asset.materials if composed(each) == spelling), None)
    return [each for each in chosen_parts(asset.file, asset.parts, part) if each.material == name]


def model_with(asset: Asset, material: str, part: str | None) -> Model:
    if not (parts := parts_with(asset, material, part)):
        where = f"the part '{part}'" if part else "any mesh"
        raise InputError(f"'{asset.file}' does not have the material '{material or asset.materials[0]}' on {where}")
    return _joined(asset, parts)


def squares_as_model(udims: list[int]) -> Model:
    """The plane that a bake with no mesh shades."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)])
    uvs = np.concatenate([corners + divmod(udim - 1001, UDIMS_ACROSS)[::-1] for udim in udims])
    return Model(VertexMesh(np.column_stack([uvs, np.ones(len(uvs))]), uvs).checked())


def _joined(asset: Asset, parts: list[Part]) -> Model:
    if bare := next((each for each in parts if each.first_without_uvs), None):
        raise InputError(f"{bare.first_without_uvs}: a face of '{bare.names[0]}' has no UVs: unwrap it first")
    return Model(joined(asset.file, parts), asset.up_axis, asset.meters_per_unit)
