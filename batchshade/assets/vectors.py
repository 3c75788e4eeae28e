"""Arrays with a vector in each row."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ROWS_AT_ONCE = 1 << 14


def dot(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """With a last axis of length 1, so that it scales vectors."""
    product: NDArray[Any] = np.einsum("...i,...i", a, b)[..., None]
    return product


def unit(vectors: NDArray[Any]) -> NDArray[np.float32]:
    """A vector of no length stays zero."""
    length = np.sqrt(dot(vectors, vectors))
    units: NDArray[np.float32] = (vectors / np.where(length > 0, length, 1)).astype(np.float32, copy=False)
    return units


def first_equal_rows(rows: NDArray[Any]) -> NDArray[np.intp]:
    """For each row, the first that equals it as float32. Sorting hashes is many times quicker than `np.unique`."""
    words = np.add(rows, 0, dtype=np.float32).view(np.uint32)  # adding 0 turns -0 into 0
    hashes = np.zeros(len(rows), np.uint64)
    for column in words.T:
        hashes = (hashes ^ hashes >> np.uint64(29) ^ column) * _MIXER
    order = np.argsort(hashes)
    differs = np.ones(len(rows), bool)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        in_order = words.take(order[start : start + _ROWS_AT_ONCE + 1], axis=0)
        differs[start + 1 : start + len(in_order)] = (in_order[1:] != in_order[:-1]).any(axis=1)
    starts = np.flatnonzero(differs)
    first = np.empty(len(rows), np.intp)
    first[order] = np.minimum.reduceat(order, starts).repeat(np.diff(starts, append=len(rows)))
    return first
