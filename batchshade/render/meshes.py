"""Shapes checked, cut into triangles, and displaced."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.contents import TANGENTS
from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import LARGEST, MAX_TRIANGLES, checked_array
from batchshade.assets.primvars import fitted
from batchshade.errors import InputError
from batchshade.render.scene import Geometry, Quad, Shape, Sphere, Triple
from batchshade.runtime.batch import Batch
from batchshade.types import Type

_SPHERE_RESOLUTION = 64
_FACES_AT_ONCE = 1 << 16


def normalized(vectors: NDArray[Any]) -> NDArray[Any]:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def area_vectors(corners: NDArray[Any]) -> NDArray[Any]:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def _grid(across: NDArray[Any], down: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The nodes' u and v, row after row, and the two triangles of each cell."""
    nodes = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
    row = len(across)
    cells = np.arange(len(nodes)).reshape(-1, row)[:-1, :-1].reshape(-1, 1, 1)
    return nodes, (cells + np.array([[0, 1, row + 1], [0, row + 1, row]])).reshape(-1, 3)


def tessellated(geometry: Geometry) -> Mesh:
    if isinstance(geometry, Mesh):
        return geometry
    if isinstance(geometry, Quad):
        uvs, faces = _grid(*[np.linspace(0, 1, geometry.resolution + 1)] * 2)
        return Mesh(geometry.corner + uvs @ np.array([geometry.edge_x, geometry.edge_y]), faces, None, uvs[faces])
    rings = geometry.resolution or _SPHERE_RESOLUTION
    uvs, faces = _grid(np.linspace(0, 1, 2 * rings + 1), np.concatenate([[0], (np.arange(rings) + 0.5) / rings, [1]]))
    turn, polar = uvs[:, 0] * math.tau, uvs[:, 1] * math.pi
    normals = np.stack([-np.sin(polar) * np.sin(turn), np.cos(polar), -np.sin(polar) * np.cos(turn)], axis=1)
    # The seam and the poles share their vertices, so that displacement leaves no cracks.
    shared = np.arange(len(uvs)).reshape(rings + 2, -1)
    shared[:, -1], shared[0], shared[-1] = shared[:, 0], 0, shared[-1, 0]
    faces = faces[:, ::-1]
    joined = shared.ravel()[faces]
    whole = (joined != np.roll(joined, 1, axis=1)).all(axis=1)
    return Mesh(geometry.center + geometry.radius * normals, joined[whole], normals[faces[whole]], uvs[faces[whole]])


def triangle_count(geometry: Geometry, is_displaced: bool) -> int:
    if isinstance(geometry, Mesh):
        return len(geometry.faces)
    if isinstance(geometry, Quad):
        return 2 * geometry.resolution**2 * is_displaced
    return 4 * (geometry.resolution or _SPHERE_RESOLUTION * is_displaced) ** 2


def checked(geometry: Geometry) -> Geometry:
    """Compiled code trusts what passes this: a NaN would send the tree's builder outside its arrays."""
    if isinstance(geometry, Mesh):
        return geometry.checked()
    if not isinstance(geometry, Sphere | Quad):
        raise InputError(f"a shape's geometry must be a Sphere, a Quad or a Mesh, not {geometry!r:.60}")
    kind, (*values, resolution) = type(geometry).__name__.lower(), geometry
    for name, value in zip(geometry._fields, values, strict=False):
        checked_array(f"a {kind}'s {name}", np.ravel([value]), (1 if name == "radius" else 3,))
    is_exact = kind == "sphere" and resolution is None
    if not is_exact and not (isinstance(resolution, int | np.integer) and 0 < resolution <= MAX_TRIANGLES):
        raise InputError(f"a {kind}'s resolution must be a whole number from 1 up, not {resolution!r:.60}")
    return geometry


def displaced(shape: Shape, eye: Triple, move: Callable[[Batch], NDArray[Any]]) -> Mesh:
    """Each vertex goes to the mean of where its corners are moved. Smooth faces get new normals and tangents."""
    mesh = tessellated(shape.geometry)
    corners = mesh.vertices[mesh.faces]
    areas = area_vectors(corners)
    area, facing = np.linalg.norm(areas, axis=1).sum(), normalized(areas)[:, None].repeat(3, axis=1)
    is_smooth = (
        np.zeros((len(corners), 1, 1), bool) if mesh.normals is None else mesh.normals.any(axis=(1, 2), keepdims=True)
    )
    normals = facing if mesh.normals is None else np.where(is_smooth, normalized(mesh.normals), facing)
    uvs = np.zeros((len(corners), 3, 2)) if mesh.uvs is None else mesh.uvs
    for start in range(0, len(corners), _FACES_AT_ONCE):
        part = slice(start, start + _FACES_AT_ONCE)
        points, (u, v) = corners[part].reshape(-1, 3), uvs[part].reshape(-1, 2).T
        inputs: dict[str, Any] = {
            "N": normals[part].reshape(-1, 3),
            "Ng": facing[part].reshape(-1, 3),
            "I": normalized(points - eye),
            "userdata": {name: functools.partial(_at_corners, each[part]) for name, each in mesh.primvars.items()},
        }
        moved = move(
            Batch(P=points, u=u, v=v, surfacearea=area, raytype="displacement", attributes=shape.attributes, **inputs)
        )
        if not (is_usable := abs(moved) <= LARGEST).all():
            warnings.warn(f"a displacement gave NaN or passed {LARGEST:g}, and is ignored there", stacklevel=1)
        points[:] = np.where(is_usable, moved, points)

    def summed(values: NDArray[Any]) -> NDArray[Any]:
        return np.stack(
            [np.bincount(mesh.faces.ravel(), each, len(mesh.vertices)) for each in values.reshape(-1, 3).T], 1
        )

    vertices = summed(corners) / np.maximum(summed(np.ones_like(corners)), 1)
    normals = normalized(summed(area_vectors(vertices[mesh.faces])[:, None].repeat(3, axis=1)))
    primvars = {name: each for name, each in mesh.primvars.items() if name not in TANGENTS or mesh.uvs is None}
    return Mesh(vertices, mesh.faces, normals[mesh.faces] * is_smooth, mesh.uvs, primvars)


def _at_corners(values: NDArray[Any], type_: Type, count: int) -> NDArray[Any] | None:
    return fitted(values.reshape(count, -1), type_)
