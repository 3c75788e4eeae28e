"""The frame at each corner of a mesh: its own, or else that of MikkTSpace, which engines assume of a normal map.

The method is Morten Mikkelsen's. Around a vertex, the triangles that join edge to edge and agree in normal, UV and
handedness form a fan. They share one tangent: the mean of their directions of u, weighted by their angles there.

A corner's number is three times its triangle's, plus 0, 1 or 2.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.contents import TANGENTS
from batchshade.assets.mesh import Mesh
from batchshade.assets.vectors import dot, first_equal_rows, unit

Floats = NDArray[np.float32]
Numbers = NDArray[np.intp]

_LONGEST_RUN_WITHOUT_UVS = 8  # of triangles that take their handedness from a neighbour


def corner_normals(mesh: Mesh) -> Floats:
    """Of unit length. Where the mesh has none they are the face's, or +z for a face with no area."""
    first, second, third = mesh.vertices.astype(np.float32)[mesh.faces].astype(float).swapaxes(0, 1)
    flat = _or_else(unit(np.cross(second - first, third - first)), np.array([0, 0, 1], np.float32))[:, None]
    return flat.repeat(3, axis=1) if mesh.normals is None else _or_else(unit(mesh.normals.astype(float)), flat)


def corner_tangents(mesh: Mesh, normals: Floats) -> tuple[Floats, Floats]:
    """The tangents and bitangents, of unit length, for a mesh with UVs. A corner's own count unless they are zero."""
    tangents, bitangents = (_given(mesh, name) for name in TANGENTS)
    if tangents.any(axis=2).all() and bitangents.any(axis=2).all():
        return tangents, bitangents
    assert mesh.uvs is not None
    computed, handedness = mikk_tangents(mesh.vertices.astype(np.float32)[mesh.faces], normals, mesh.uvs)
    tangents = _or_else(tangents, computed)
    return tangents, _or_else(bitangents, unit(np.cross(normals, tangents)) * handedness)


def mikk_tangents(positions: Floats, normals: Floats, uvs: NDArray[Any]) -> tuple[Floats, Floats]:
    """Each corner's tangent, and the 1 or -1 by which `cross(normal, tangent)` becomes its bitangent."""
    uvs = uvs.astype(np.float32, copy=False)
    vertices = first_equal_rows(np.concatenate([positions, normals, uvs], axis=2).reshape(-1, 8))
    is_proper, signs, shares = _shares(positions, normals, uvs)
    proper = np.flatnonzero(is_proper.repeat(3))
    following = _following_corners(vertices, proper)
    handedness = _spread_to_neighbours(signs, following).repeat(3)
    fans = _fans(np.where(handedness[following] == handedness, following, np.arange(len(following))))
    # A triangle with no area borrows from the first proper one at the same vertex.
    lenders = np.arange(len(vertices))
    lenders[vertices[proper[::-1]]] = proper[::-1]
    fans = np.where(is_proper.repeat(3), fans, fans[lenders[vertices]])
    sums = np.column_stack([np.bincount(fans, column, len(fans)) for column in shares.T])
    tangents = unit(sums).take(fans, axis=0).reshape(normals.shape)
    if (is_zero := ~tangents.any(axis=2)).any():  # no UVs to go by, so any direction across the normal will do
        across = np.eye(3, dtype=np.float32)[abs(normals[is_zero]).argmin(axis=1)]
        tangents[is_zero] = unit(across - normals[is_zero] * dot(normals[is_zero], across))
    return tangents, np.where(handedness[fans] < 0, np.float32(-1), np.float32(1)).reshape(-1, 3, 1)


def _shares(positions: Floats, normals: Floats, uvs: NDArray[Any]) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """Whether each triangle has three distinct corners, its handedness, and what each corner adds to its fan."""
    edges = np.roll(positions, -1, axis=1).astype(float) - positions  # each from its corner to the next
    steps = np.roll(uvs, -1, axis=1).astype(float) - uvs
    is_proper = edges.any(axis=2).all(axis=1)
    uv_areas = steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 0, 1] * steps[:, 1, 0]
    along_u = unit(edges[:, 0] * steps[:, 1, 1:] - edges[:, 1] * steps[:, 0, 1:])
    signs = (np.sign(uv_areas) * (is_proper & along_u.any(axis=1))).astype(np.float32)

    def flattened(vectors: Floats) -> Floats:
        return unit(vectors - normals * dot(normals, vectors))

    ahead = unit(edges)
    angles = np.arccos(-dot(flattened(ahead), flattened(np.roll(ahead, 1, axis=1))).clip(-1, 1))
    shares = (flattened((along_u * signs[:, None])[:, None]) * angles).reshape(-1, 3)
    return is_proper, signs, shares


def _following_corners(vertices: Numbers, corners: Numbers) -> Numbers:
    """For each corner, that at the same vertex across the edge which leaves it, or else itself.

    Where many triangles share an edge, the nth that runs one way is paired with the nth that runs the other.
    """
    nexts = corners - corners % 3 + (corners + 1) % 3
    starts, ends = vertices[corners], vertices[nexts]
    order = np.argsort(edges := starts * len(vertices) + ends, kind="stable")
    edges, reverses = edges[order], (ends * len(vertices) + starts)[order]
    twins = np.searchsorted(edges, reverses) + np.arange(len(edges)) - np.searchsorted(edges, edges)
    has_twin = np.append(edges, -1).take(twins, mode="clip") == reverses
    following = np.arange(len(vertices))
    following[corners[order[has_twin]]] = nexts[order[twins[has_twin]]]
    return following


def _spread_to_neighbours(signs: Floats, following: Numbers) -> Floats:
    """A triangle whose UVs have no area has a sign of 0, and joins the fans of its first neighbour."""
    signs, neighbours, waiting = signs.copy(), following.reshape(-1, 3) // 3, np.flatnonzero(signs == 0)
    for _ in range(_LONGEST_RUN_WITHOUT_UVS):
        near = neighbours[waiting]
        first = np.where(signs[near] != 0, near, len(signs)).min(axis=1)
        signs[waiting] = np.append(signs, 0)[first]
        waiting = waiting[first == len(signs)]
    return signs


def _fans(following: Numbers) -> Numbers:
    """One corner that stands for each one's fan: the last of an open fan, or the least of a closed one."""
    corners = np.arange(len(following))
    fans, ahead = np.where(following == corners, corners - len(corners), corners), following
    while (fans != fans[following]).any():  # each pass looks twice as far ahead
        fans, ahead = np.minimum(fans, fans[ahead]), ahead[ahead]
    return fans % len(corners)


def _given(mesh: Mesh, name: str) -> Floats:
    values = mesh.primvars.get(name)
    if values is None or values.shape[2] < 3:
        return np.zeros((len(mesh.faces), 3, 3), np.float32)
    return unit(values[..., :3].astype(float))


def _or_else(vectors: Floats, others: Floats) -> Floats:
    return np.where(vectors.any(axis=-1, keepdims=True), vectors, others)
