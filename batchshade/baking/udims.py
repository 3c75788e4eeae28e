"""How a mesh's UVs lie in the UDIM squares. `uvs` has the three corners of each triangle."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.mesh_parts import bounds
from batchshade.baking.raster import rasterize

UDIMS_ACROSS, UDIMS_UP = 10, 100
# A triangle may overhang a square by this much without counting as in the next.
_OVERHANG = 1e-3
_SAMPLES_A_SIDE = 64


def udims_of(uvs: NDArray[Any]) -> list[int]:
    """The squares that the triangles' bounds reach into."""
    left, bottom, right, top = np.add(_squares(uvs), (0, 0, 1, 1)).clip(0, (UDIMS_ACROSS, UDIMS_UP) * 2).T
    # Summed along both axes, these count the triangles in each square.
    steps = np.zeros((UDIMS_UP + 1, UDIMS_ACROSS + 1), np.int64)
    for v, u, sign in (bottom, left, 1), (bottom, right, -1), (top, left, -1), (top, right, 1):
        np.add.at(steps, (v, u), sign)
    return [1001 + int(number) for number in np.flatnonzero(steps.cumsum(0).cumsum(1)[:-1, :-1])]


def layout_warnings(uvs: NDArray[Any], udims: list[int]) -> Iterator[str]:
    """About the parts of the surface that the maps of these squares leave out."""
    squares = _squares(uvs)
    if outside := ((squares < 0) | (squares >= (UDIMS_ACROSS, UDIMS_UP) * 2)).any(axis=1).sum():
        bounded = f"0 <= u < {UDIMS_ACROSS} and 0 <= v < {UDIMS_UP}"
        yield f"{outside} triangles reach outside {bounded}, where nothing is baked"
    # Overlaps are sought at a grid of points: there, the last triangle to cover a point is not also the first.
    low, high = (np.ceil(each * _SAMPLES_A_SIDE - 0.5) for each in bounds(uvs))
    near = uvs[(low < high).all(axis=1)].astype(float)
    for udim in udims:
        corners = (near - divmod(udim - 1001, UDIMS_ACROSS)[::-1]) * _SAMPLES_A_SIDE - 0.5
        last, first = (rasterize(each, _SAMPLES_A_SIDE, range(_SAMPLES_A_SIDE)) for each in (corners, corners[::-1]))
        if share := np.mean((last >= 0) & (last != len(near) - 1 - first)):
            yield f"triangles overlap in {share:.1%} of the square {udim}, where only the last of them is baked"


def _squares(uvs: NDArray[Any]) -> Any:
    low, high = bounds(uvs)
    margin = np.minimum(_OVERHANG, (high - low) / 2)
    return np.floor(np.hstack([low + margin, high - margin]).clip(-1, UDIMS_UP)).astype(np.int64)
