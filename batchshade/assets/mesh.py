"""Triangles, for the baker and the path tracer alike."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from batchshade.assets.mesh_parts import checked_array
from batchshade.assets.primvars import MAX_COMPONENTS
from batchshade.errors import InputError


class Mesh(NamedTuple):
    """`faces` has three vertex numbers to a row, and `normals` and `uvs` a value for each corner of each face.

    A face whose normals are zero is flat. Each of the `primvars` has up to four numbers for each corner too.
    """

    vertices: NDArray[np.floating]
    faces: NDArray[np.integer]
    normals: NDArray[np.floating] | None = None
    uvs: NDArray[np.floating] | None = None
    primvars: Mapping[str, NDArray[np.floating]] = {}

    def checked(self) -> Mesh:
        """The same as arrays, which compiled code can trust: a NaN would send the tree's builder out of bounds."""
        vertices = checked_array("a mesh's vertices", self.vertices, (-1, 3))
        faces = _checked_faces(self.faces, len(vertices))
        normals, uvs = (
            None if values is None else checked_array(f"a mesh's {name}", values, (len(faces), 3, size))
            for name, values, size in (("normals", self.normals, 3), ("uvs", self.uvs, 2))
        )
        primvars = {name: _checked_primvar(name, values, len(faces)) for name, values in self.primvars.items()}
        return Mesh(vertices.astype(float, copy=False), faces, normals, uvs, primvars)


class VertexMesh(Mesh):
    """A mesh given with a row of `positions`, `uvs` and `normals` for each vertex. This is `batchshade.Mesh`.

    Without `triangles`, each three vertices in turn are one. Without `normals`, the triangles are flat.
    """

    def __new__(
        cls, positions: ArrayLike, uvs: ArrayLike, triangles: ArrayLike | None = None, normals: ArrayLike | None = None
    ) -> Self:
        vertices = checked_array("a mesh's positions", positions, (-1, 3))
        if triangles is None and len(vertices) % 3:
            raise InputError(f"a mesh with no triangles given needs three positions for each, not {len(vertices)}")
        faces = _checked_faces(
            np.arange(len(vertices)).reshape(-1, 3) if triangles is None else triangles, len(vertices)
        )
        corner_normals, corner_uvs = (
            None if values is None else checked_array(f"a mesh's {name}", values, (len(vertices), size))[faces]
            for name, values, size in (("normals", normals, 3), ("uvs", uvs, 2))
        )
        return super().__new__(cls, vertices, faces, corner_normals, corner_uvs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Mesh, tuple(self)


def _checked_primvar(name: str, given: Any, faces: int) -> NDArray[np.floating]:
    size = given.shape[-1] if isinstance(given, np.ndarray) and given.ndim == 3 else 0
    if not 0 < size <= MAX_COMPONENTS:
        raise InputError(f"the primvar {name!r:.60} must be an array of shape ({faces}, 3, k), with k from 1 to 4")
    return checked_array(f"the primvar {name!r:.60}", given, (faces, 3, size))


def _checked_faces(given: ArrayLike, count: int) -> NDArray[np.intp]:
    faces = checked_array("a mesh's faces", given, (-1, 3), "iu")
    if not ((faces >= 0) & (faces < count)).all():
        raise InputError(f"a mesh's faces must hold vertex numbers below {count}")
    return faces.astype(np.intp, copy=False)
