"""How a mesh's UVs lie in the UDIM squares, or repeat over one. `uvs` has the three corners of each triangle."""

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
_FEW = 0.01
# A triangle that repeats is drawn from at most n by n squares, or as many in a row. The first n that keeps the copies
# few enough is used.
_REACHES, _SPARE_COPIES = (16, 4, 2), 1 << 14


def udims_of(uvs: NDArray[Any]) -> list[int]:
    """The squares that the triangles' bounds reach into."""
    left, bottom, right, top = np.add(_squares(uvs), (0, 0, 1, 1)).clip(0, (UDIMS_ACROSS, UDIMS_UP) * 2).T
    # Summed along both axes, these count the triangles in each square.
    steps = np.zeros((UDIMS_UP + 1, UDIMS_ACROSS + 1), np.int64)
    for v, u, sign in (bottom, left, 1), (bottom, right, -1), (top, left, -1), (top, right, 1):
        np.add.at(steps, (v, u), sign)
    return [1001 + int(number) for number in np.flatnonzero(steps.cumsum(0).cumsum(1)[:-1, :-1])]


def own_udims(uvs: NDArray[Any]) -> NDArray[np.int64]:
    """For each triangle, the square that holds all of it, or 0."""
    left, bottom, right, top = _squares(uvs).T
    is_numbered = (left >= 0) & (left < UDIMS_ACROSS) & (bottom >= 0) & (bottom < UDIMS_UP)
    return np.where(is_numbered & (left == right) & (bottom == top), 1001 + left + UDIMS_ACROSS * bottom, 0)


def middle_udims(uvs: NDArray[Any]) -> NDArray[np.int64]:
    """For each triangle, the square that holds its middle, or 0."""
    return own_udims(uvs.mean(axis=1, keepdims=True).repeat(3, axis=1))


def seem_to_repeat(uvs: NDArray[Any], *, may_straddle: bool) -> bool:
    """Some have no UDIM number, and the rest are not laid out over several squares.

    Unless they `may_straddle`, they also repeat if more than a few triangles are not within one numbered square.
    """
    udims = own_udims(uvs)
    if not may_straddle and np.mean(udims == 0) > _FEW:
        return True
    return bool(_count_outside(uvs)) and len(np.unique(udims[udims > 0])) < 2


def folded(uvs: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """A triangle's number for each square that it reaches into, and that square's corner.

    Those in the unit square come last, and so are baked: artists move a mirrored half aside so that it is not.
    """
    squares = _squares(uvs)
    low, spans = squares[:, :2], squares[:, 2:] - squares[:, :2] + 1
    for reach in _REACHES:
        sides = np.minimum(spans, reach**2 // np.minimum(spans[:, ::-1], reach))
        if (counts := sides[:, 0] * sides[:, 1]).sum() <= 4 * len(uvs) + _SPARE_COPIES:
            break
    triangles = np.arange(len(uvs)).repeat(counts)
    places = np.arange(len(triangles)) - (counts.cumsum() - counts)[triangles]
    first = (-(sides // 2)).clip(low, low + spans - sides)  # as near to the unit square as may be
    corners = first[triangles] + np.column_stack(np.divmod(places, sides[triangles, 1]))
    order = np.argsort(~corners.any(axis=1), kind="stable")
    return triangles[order], corners[order].astype(float)


def layout_warnings(uvs: NDArray[Any], udims: list[int], *, repeats: bool) -> Iterator[str]:
    """About the parts of the surface that the maps of these squares leave out."""
    if not repeats and (outside := _count_outside(uvs)):
        bounded = f"0 <= u < {UDIMS_ACROSS} and 0 <= v < {UDIMS_UP}"
        yield f"{outside} triangles reach outside {bounded}, where nothing is baked unless the UV layout is 'repeat'"
    # Overlaps are sought at a grid of points: there, the last triangle to cover a point is not also the first.
    low, high = (np.ceil(each * _SAMPLES_A_SIDE - 0.5) for each in bounds(uvs))
    near = uvs[(low < high).all(axis=1)].astype(float)
    for udim in udims:
        corners = (near - divmod(udim - 1001, UDIMS_ACROSS)[::-1]) * _SAMPLES_A_SIDE - 0.5
        last, first = (rasterize(each, _SAMPLES_A_SIDE, range(_SAMPLES_A_SIDE)) for each in (corners, corners[::-1]))
        if share := np.mean((last >= 0) & (last != len(near) - 1 - first)):
            yield f"triangles overlap in {share:.1%} of the square {udim}, where only the last of them is baked"


def _count_outside(uvs: NDArray[Any]) -> int:
    squares = _squares(uvs)
    return int(((squares < 0) | (squares >= (UDIMS_ACROSS, UDIMS_UP) * 2)).any(axis=1).sum())


def _squares(uvs: NDArray[Any]) -> Any:
    low, high = bounds(uvs)
    margin = np.minimum(_OVERHANG, (high - low) / 2)
    return np.floor(np.hstack([low + margin, high - margin])).astype(np.int64)
