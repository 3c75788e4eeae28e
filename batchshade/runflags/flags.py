"""The caller's runflags, checked, and cut into pieces without ever being changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from batchshade.errors import InputError

_SCAN = 1 << 20  # flags turned into indices at a time, which bounds the memory for them


class Piece(NamedTuple):
    """Some of the points that are on: `count` in a row from `start`, or those in `indices`, ascending."""

    start: int
    count: int  # type: ignore[assignment]
    indices: NDArray[np.int32] | None = None

    @property
    def key(self) -> Any:
        """What to index the batch's arrays with."""
        return slice(self.start, self.start + self.count) if self.indices is None else self.indices

    @property
    def points(self) -> NDArray[np.int32]:
        return np.arange(self.start, self.start + self.count, dtype=np.int32) if self.indices is None else self.indices

    def part(self, first: int, stop: int) -> Piece:
        stop = min(stop, self.count)
        return Piece(self.start + first, stop - first) if self.indices is None else listed(self.indices[first:stop])


def listed(indices: NDArray[np.int32]) -> Piece:
    """Ascending indices. Those that are all in a row, as in a renderer's sorted queue, need no gathers."""
    count = len(indices)
    return (
        Piece(int(indices[0]), count) if count and indices[-1] - indices[0] == count - 1 else Piece(0, count, indices)
    )


def indices_in(mask: NDArray[np.bool_], first: int, most: int) -> NDArray[np.int32]:
    """Of the flags that are on, counting from `first`. There are no more than `most`."""
    indices = mask.nonzero()[0].astype(np.int32)
    return indices + first if first else indices


Scan = Callable[[NDArray[np.bool_], int, int], NDArray[np.int32]]


class Runflags:
    """From None (all on), a boolean mask, or indices in any order."""

    __slots__ = ("_indices", "_mask", "on", "size")

    def __init__(self, flags: ArrayLike | None, size: int) -> None:
        self.size = self.on = size
        self._mask: NDArray[np.bool_] | None = None
        self._indices: NDArray[np.integer] | None = None
        if flags is None:
            return
        try:
            array = np.asarray(flags)
        except ValueError as error:
            raise InputError(f"runflags are not an array: {error}") from None
        if array.dtype == np.bool_:
            if array.shape != (size,):
                raise InputError(f"runflags have shape {array.shape}, but the batch has {size} points")
            self._mask, self.on = array, int(np.count_nonzero(array))
        else:
            self._indices = _checked_indices(array, size)
            self.on = len(self._indices)

    @property
    def all_on(self) -> bool:
        return self.on == self.size

    @property
    def arrays(self) -> list[NDArray[Any]]:
        """Those that it reads as it goes, which may be the caller's."""
        return [each for each in (self._mask, self._indices) if each is not None]

    def are_on(self, points: NDArray[np.int32]) -> NDArray[np.bool_]:
        if self._indices is not None:
            return np.isin(points, self._indices, assume_unique=True)
        return np.ones(len(points), bool) if self._mask is None else self._mask[points]

    def whole(self, scan: Scan) -> Piece:
        """All the points that are on, however many."""
        if self.on == self.size:
            return Piece(0, self.size)
        if self._mask is not None:
            return listed(scan(self._mask, 0, self.on))
        return listed(np.ascontiguousarray(self._indices, np.int32))

    def pieces(self, most: int, scan: Scan = indices_in) -> Iterator[Piece]:
        if self.all_on:
            for start in range(0, self.size, most):
                yield Piece(start, min(most, self.size - start))
        elif self._mask is not None:
            for start in range(0, self.size, _SCAN):
                indices = scan(self._mask[start : start + _SCAN], start, self.on)
                yield from (listed(indices[first : first + most]) for first in range(0, len(indices), most))
        elif self._indices is not None:
            for first in range(0, self.on, most):
                yield listed(np.ascontiguousarray(self._indices[first : first + most], np.int32))


def _checked_indices(array: NDArray[Any], size: int) -> NDArray[np.integer]:
    if array.ndim != 1:
        raise InputError(f"runflags must have one dimension, not shape {array.shape}")
    if not len(array):
        return np.empty(0, np.int32)
    if array.dtype.kind not in "iu":
        raise InputError(f"runflags must be booleans or integer indices, not {array.dtype}")
    # Asked for counts, NumPy sorts. Otherwise it hashes, which takes many times as long.
    indices = array if (array[1:] > array[:-1]).all() else np.unique(array, return_counts=True)[0]
    if indices[0] < 0 or indices[-1] >= size:
        bad = indices[0] if indices[0] < 0 else indices[-1]
        raise InputError(f"runflags index {bad} is out of range for a batch of {size} points")
    if len(array) == size > 2 and indices[-1] <= 1:
        raise InputError("runflags of 0 and 1 would be read as indices: pass a boolean mask")
    return indices
