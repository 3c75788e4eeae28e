"""Triangles with UVs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from batchshade.assets.mesh_parts import bounds, check_numbers
from batchshade.errors import InputError

UDIMS_ACROSS, UDIMS_UP = 10, 100
# A triangle may overhang a square by this much without counting as in the next.
_OVERHANG = 1e-3


class Mesh:
    """`positions`, `uvs` and `normals` have a row for each vertex, and `triangles` has three vertex numbers a row.

    Without `triangles`, each three vertices in turn are one. Without `normals`, the triangles are flat.
    """

    def __init__(
        self,
        positions: ArrayLike,
        uvs: ArrayLike,
        triangles: ArrayLike | None = None,
        normals: ArrayLike | None = None,
    ) -> None:
        points = _rows("positions", positions, 3)
        corners = np.arange(len(points) // 3 * 3).reshape(-1, 3) if triangles is None else np.asarray(triangles)
        if corners.dtype.kind not in "iu" or corners.shape[1:] != (3,) or not corners.size:
            raise InputError("a mesh needs at least one triangle, as a row of three vertex numbers")
        if corners.min() < 0 or corners.max() >= len(points):
            raise InputError(f"a triangle names a vertex that is not among the mesh's {len(points)}")
        # From here on, each has three rows for every triangle.
        self.positions, self.uvs = points[corners], _rows("uvs", uvs, 2, len(points))[corners]
        self.normals = None if normals is None else _rows("normals", normals, 3, len(points))[corners]

    def __repr__(self) -> str:
        return f"<Mesh of {len(self.uvs)} triangles>"

    def udims(self) -> list[int]:
        """The squares that the triangles' bounds reach into."""
        left, bottom, right, top = np.add(self._squares(), (0, 0, 1, 1)).clip(0, (UDIMS_ACROSS, UDIMS_UP) * 2).T
        # Summed along both axes, these count the triangles in each square.
        steps = np.zeros((UDIMS_UP + 1, UDIMS_ACROSS + 1), np.int64)
        for v, u, sign in (bottom, left, 1), (bottom, right, -1), (top, left, -1), (top, right, 1):
            np.add.at(steps, (v, u), sign)
        return [1001 + int(number) for number in np.flatnonzero(steps.cumsum(0).cumsum(1)[:-1, :-1])]

    def outside_udims(self) -> int:
        """How many triangles reach where no UDIM number does."""
        squares = self._squares()
        return int(((squares < 0) | (squares >= (UDIMS_ACROSS, UDIMS_UP) * 2)).any(axis=1).sum())

    def _squares(self) -> Any:
        low, high = bounds(self.uvs)
        margin = np.minimum(_OVERHANG, (high - low) / 2)
        return np.floor(np.hstack([low + margin, high - margin]).clip(-1, UDIMS_UP)).astype(np.int64)


def _rows(name: str, values: ArrayLike, width: int, count: int | None = None) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            array: NDArray[Any] = np.asarray(values, np.float32)
    except (TypeError, ValueError):
        raise InputError(f"a mesh's {name} must be an array of numbers") from None
    if array.shape[1:] != (width,) or count not in (None, len(array)):
        raise InputError(f"a mesh's {name} must have the shape ({count or 'vertices'}, {width}), not {array.shape}")
    check_numbers(f"a mesh's {name}", array)
    return array
