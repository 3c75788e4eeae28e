"""Which triangle covers each texel, and which covered texel is nearest to each of the others."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_MAX_RUNS, _MAX_SPANS = 1 << 20, 1 << 15  # in memory at once


def rasterize(corners: NDArray[np.float64], width: int, rows: range) -> NDArray[np.int32]:
    """The last triangle over each whole-numbered (x, y), or -1.

    Two triangles compute their shared edge from the same ends in the same order, so no texel falls between them.
    """
    corners = np.take_along_axis(corners, np.argsort(corners[..., 1], axis=1)[..., None], axis=1)
    step = max(1, _MAX_RUNS // (width * width.bit_length()))
    return np.vstack([_owners(corners, width, rows[top : top + step]) for top in range(0, len(rows), step)])


def _owners(corners: NDArray[np.float64], width: int, rows: range) -> NDArray[np.int32]:
    """A span is marked as the two runs of 2**n texels at its ends, so that overlapping triangles cost no more."""
    runs = np.full((width.bit_length(), len(rows) * width), -1, np.int32)
    first, stop = (np.ceil(corners[:, end, 1]).clip(rows.start, rows.stop).astype(np.intp) for end in (0, 2))
    for triangle, y in _counted_out(first, stop):
        top, middle, bottom = corners.take(triangle, axis=0).transpose(1, 0, 2)
        is_upper = (y < middle[:, 1])[:, None]
        long = _x_at(y, top, bottom)
        short = _x_at(y, np.where(is_upper, top, middle), np.where(is_upper, middle, bottom))
        left, right = (np.ceil(end(long, short)).clip(0, width).astype(np.intp) for end in (np.minimum, np.maximum))
        spans = np.flatnonzero(left < right)
        levels = np.frexp(right[spans] - left[spans])[1] - 1
        row = (levels * len(rows) + y[spans] - rows.start) * width
        for start in left[spans], right[spans] - (1 << levels):
            np.maximum.at(runs.ravel(), row + start, triangle[spans].astype(np.int32))
    for level in range(len(runs) - 1, 0, -1):
        for half in runs[level - 1], runs[level - 1, 1 << level - 1 :]:
            np.maximum(half, runs[level, : len(half)], out=half)
    return np.array(runs[0]).reshape(len(rows), width)


def _x_at(y: NDArray[np.intp], start: NDArray[np.float64], end: NDArray[np.float64]) -> NDArray[np.float64]:
    x: NDArray[np.float64] = start[:, 0] + (y - start[:, 1]) / (end[:, 1] - start[:, 1]) * (end[:, 0] - start[:, 0])
    return x


def _counted_out(
    first: NDArray[np.intp], stop: NDArray[np.intp]
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Every number in each of the ranges, beside the index of its range."""
    counts = stop - first
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _MAX_SPANS)) + 1
    for indices in np.split(np.arange(len(counts)), cuts):
        own = counts[indices]
        yield np.repeat(indices, own), np.arange(own.sum()) + np.repeat(first[indices] - (np.cumsum(own) - own), own)


def nearest_covered(covered: NDArray[np.bool_], rows: slice, reach: int, *, wraps: bool = False) -> NDArray[np.intp]:
    """For each texel in `rows`, the flat index of the nearest covered one within `reach` along each axis, or -1.

    If it `wraps`, the last column is next to the first.
    """
    height, width = covered.shape
    y, far = np.arange(height, dtype=np.int32)[:, None], np.int32(1 << 14)
    above = (np.maximum.accumulate(np.where(covered, y, -far), axis=0) - y)[rows]
    below = (np.minimum.accumulate(np.where(covered, y, height + far)[::-1], axis=0)[::-1] - y)[rows]
    down = np.where(-above <= below, above, below)
    # One number orders the candidates by distance, and its remainder says which column each is in.
    columns = 2 * reach + 1
    in_column = np.where(np.abs(down) <= reach, down.clip(-reach, reach) ** 2 * columns, np.int32(1 << 30))
    margins = (0, 0), (reach, reach)
    in_column = np.pad(in_column, margins, "wrap") if wraps else np.pad(in_column, margins, constant_values=1 << 30)
    best = np.full(down.shape, 1 << 30, np.int32)
    for column in range(columns):
        np.minimum(best, in_column[:, column : column + width] + ((column - reach) ** 2 * columns + column), out=best)
    x = (np.arange(width) + best % columns - reach) % width
    return np.where(best < 1 << 30, (y[rows] + np.take_along_axis(down, x, axis=1)).astype(np.intp) * width + x, -1)
