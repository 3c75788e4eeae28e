"""The matrices of named coordinate systems. Points are rows, as in OSL, so a translation is in the last row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError
from batchshade.lanes.host import Column
from batchshade.runtime.columns import columns_of
from batchshade.runtime.named_values import present
from batchshade.types import MATRIX

Matrices = NDArray[np.float64]

_IDENTITY = np.eye(4)


@dataclass(frozen=True)
class Motion:
    """A transform at several increasing `times`, each one matrix or one for every point.

    Each point's `time` interpolates them linearly. Before the first and after the last, the transform stands still.
    """

    times: Any
    matrices: Any


class Space(NamedTuple):
    """Where it is not known, its matrix is the identity."""

    known: Column
    to_common: Matrices


COMMON, UNKNOWN = Space(np.True_, _IDENTITY), Space(np.False_, _IDENTITY)


def space_of(what: str, value: Any, time: Column, size: int) -> Space:
    if isinstance(value, Motion):
        return _moving(what, value, time, size)
    matrices = np.stack(np.broadcast_arrays(*columns_of(what, value, MATRIX, size)), axis=-1, dtype=np.float64)
    matrices = matrices.reshape(*matrices.shape[:-1], 4, 4)
    known = present(value, MATRIX)
    matrices[~known] = _IDENTITY
    return Space(known[0] if known.shape == (1,) else known, matrices)


def _moving(what: str, motion: Motion, time: Column, size: int) -> Space:
    try:
        times, values = np.asarray(motion.times, np.float64), list(motion.matrices)
    except (TypeError, ValueError):
        raise InputError(f"{what} is a Motion, which takes a list of times and a list of matrices") from None
    if times.shape != (len(values),) or not values or not (np.diff(times) > 0).all():
        raise InputError(f"{what} is a Motion, which needs increasing times and as many matrices")
    known: Column = np.True_
    blended = np.zeros((4, 4))
    for value, peak in zip(values, np.eye(len(times)), strict=True):
        key = space_of(what, value, time, size)
        known = known & key.known
        blended = blended + np.expand_dims(np.interp(time, times, peak), (-2, -1)) * key.to_common
    return Space(known, np.where(known[..., None, None], blended, _IDENTITY))


def inverted(matrices: Matrices) -> Matrices:
    """A singular matrix gives the identity, as in shaders."""
    with np.errstate(all="ignore"):
        regular = np.abs(np.linalg.det(matrices)) > 0
        return np.linalg.inv(np.where(regular[..., None, None], matrices, _IDENTITY)).astype(np.float64, copy=False)


def matrix_columns(matrices: Matrices) -> list[Column]:
    """Whether the matrix is affine, and its sixteen scalars."""
    with np.errstate(over="ignore"):
        scalars = np.moveaxis(matrices.reshape(*matrices.shape[:-2], 16), -1, 0).astype(np.float32, order="C")
    return [np.all(scalars[3::4].T == (0, 0, 0, 1)), *scalars]
