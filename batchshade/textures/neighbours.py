"""The nearest points to many centres at once: a k-d tree that is walked a level at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

_LEAF = 16
_MAX_CANDIDATES = 1 << 20


class Tree:
    """Complete and balanced: node n has the children 2n and 2n + 1. The last leaves are padded with NaN."""

    def __init__(self, positions: Floats) -> None:
        self.count = len(positions)
        self.depth = (max(self.count - 1, 0) // _LEAF).bit_length()
        padded = np.full((max(1, -(-self.count >> self.depth)) << self.depth, 3), np.nan, np.float32)
        padded[: self.count] = positions
        self.order = np.arange(len(padded))
        self.boxes: list[tuple[Floats, Floats]] = []
        for level in range(self.depth + 1):
            nodes = padded[self.order].reshape(1 << level, -1, 3)
            low, high = np.fmin.reduce(nodes, axis=1), np.fmax.reduce(nodes, axis=1)
            self.boxes.append((low, high))
            if level < self.depth:
                along = nodes[np.arange(len(nodes)), :, np.argmax(np.nan_to_num(high - low), axis=1)]
                halves = np.argpartition(along, along.shape[1] // 2, axis=1)
                self.order = np.take_along_axis(self.order.reshape(halves.shape), halves, axis=1).ravel()
        self.points = padded[self.order]

    def nearest(self, centers: Floats, radii: Floats, most: int) -> Iterator[tuple[Indices, Indices, Indices]]:
        """For each point found: its centre's number, its rank by distance from that, and its own number.

        They come for a few centres at a time, since all of them together could fill the memory.
        """
        most = min(most, self.count)
        pending = [(0, len(centers))] if most > 0 and len(centers) else []
        while pending:
            start, stop = pending.pop()
            radius = radii[start:stop]
            with np.errstate(all="ignore"):
                found = self._search(centers[start:stop], np.where(radius >= 0, radius * radius, -1), most)
            if found is None:
                pending += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
            else:
                yield found[0] + start, *found[1:]

    def _search(self, centers: Floats, reach: Floats, most: int) -> tuple[Indices, Indices, Indices] | None:
        """None if these centres together would take too much memory. `reach` is a squared distance."""
        leaf = len(self.points) >> self.depth
        if len(centers) > 1 and len(centers) * max(most, leaf) * 4 > _MAX_CANDIDATES:
            return None
        reach = np.fmin(reach, self._bound(centers, most))
        asking: Indices = np.arange(len(centers))
        nodes: Indices = np.zeros(len(centers), np.intp)
        for level in range(1, self.depth + 1):
            asking, nodes = np.repeat(asking, 2), (2 * nodes[:, None] + np.arange(2)).ravel()
            near = self._to_boxes(centers[asking], level, nodes) <= reach[asking]
            asking, nodes = asking[near], nodes[near]
            if len(centers) > 1 and len(nodes) * leaf > _MAX_CANDIDATES:
                return None
        squares = self._to_points(centers[asking], self.depth, nodes)
        pairs, places = np.nonzero(squares <= reach[asking, None])
        asking, points = asking[pairs], self.order[nodes[pairs] * leaf + places]
        by_distance = np.lexsort((points, squares[pairs, places], asking))
        ranks = np.arange(len(asking)) - np.searchsorted(asking, asking)
        kept = ranks < most
        return asking[kept], ranks[kept], points[by_distance][kept]

    def _bound(self, centers: Floats, most: int) -> Floats:
        """How far away the `most` nearest can be, judging by one node near each centre."""
        level = min(self.depth, (len(self.points) // most).bit_length() - 1)
        nodes = np.zeros(len(centers), np.intp)
        for below in range(1, level + 1):
            left, right = (self._to_boxes(centers, below, 2 * nodes + side) for side in (0, 1))
            nodes = 2 * nodes + (right < left)
        bound: Floats = np.partition(self._to_points(centers, level, nodes), most - 1, axis=1)[:, most - 1]
        return bound

    def _to_boxes(self, centers: Floats, level: int, nodes: Indices) -> Floats:
        low, high = self.boxes[level]
        return _squared(centers - np.clip(centers, low[nodes], high[nodes]))

    def _to_points(self, centers: Floats, level: int, nodes: Indices) -> Floats:
        return _squared(centers[:, None] - self.points.reshape(1 << level, -1, 3)[nodes])


def _squared(offsets: Any) -> Floats:
    squares: Floats = offsets[..., 0] ** 2 + offsets[..., 1] ** 2 + offsets[..., 2] ** 2
    return squares
