"""Polygons as triangles. A fan from the first corner serves for most, but may spill out of a concave one."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError

MAX_CONCAVE_CORNERS = 1024


def counted_out(sizes: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each member of consecutive runs of these sizes: its run, and its place there."""
    runs = np.repeat(np.arange(len(sizes)), sizes)
    return runs, np.arange(len(runs)) - (np.cumsum(sizes) - sizes)[runs]


def fans(places: NDArray[np.intp]) -> NDArray[np.intp]:
    """Given each corner's place in its polygon, the numbers of the three corners of each triangle."""
    last = np.flatnonzero(places >= 2)
    return np.stack([last - places[last], last - 1, last], axis=1)


def mend_fans(corners: NDArray[Any], faces: NDArray[Any], vertices: NDArray[Any], where: str) -> None:
    """Cuts again, in place, each fan that folds over itself. A fan's triangles are consecutive, and share a face.

    `corners` has a row for each corner of each triangle, which starts with the number of its vertex.
    In a message, a face's number follows `where`.
    """
    starts = np.flatnonzero(np.diff(faces, prepend=-1))
    if len(starts) == len(faces):
        return
    sizes, (a, b, c) = np.diff(starts, append=len(faces)), vertices[corners[..., 0].T]
    areas = np.cross(b - a, c - a)
    normals = np.add.reduceat(areas, starts)
    is_folded = np.minimum.reduceat((areas * normals.repeat(sizes, axis=0)).sum(axis=1), starts) < 0
    for start, size, normal in zip(starts[is_folded], sizes[is_folded], normals[is_folded], strict=True):
        if size + 2 > MAX_CONCAVE_CORNERS:
            raise InputError(f"{where}{faces[start]}: a concave face may have up to {MAX_CONCAVE_CORNERS} corners")
        fan = corners[start : start + size]
        outline, axis = np.concatenate([fan[0, :2], fan[:, 2]]), abs(normal).argmax()
        x, y = np.roll(vertices[outline[:, 0]], -axis, axis=1)[:, 1:].T
        fan[:] = outline[_ears((x + 1j * y * np.sign(normal[axis])).tolist())]


def _ears(points: list[complex]) -> list[tuple[int, int, int]]:
    """Cuts off one corner after another of an anticlockwise outline. If that crosses itself, the rest stays a fan."""

    def turn(a: int, b: int, c: int) -> float:
        return ((points[b] - points[a]).conjugate() * (points[c] - points[a])).imag

    left, triangles, misses = list(range(len(points))), [], 0
    while len(left) > 3 and misses < len(left):
        a, b, c, *others = left
        # An outline meets itself where it goes round a hole.
        apart = (each for each in others if points[each] not in (points[a], points[b], points[c]))
        if turn(a, b, c) >= 0 and not any(
            turn(a, b, p) >= 0 and turn(b, c, p) >= 0 and turn(c, a, p) >= 0 for p in apart
        ):
            triangles.append((a, b, c))
            left, misses = [c, *others, a], 0
        else:
            left, misses = [b, c, *others, a], misses + 1
    return triangles + [(left[0], b, c) for b, c in itertools.pairwise(left[1:])]
