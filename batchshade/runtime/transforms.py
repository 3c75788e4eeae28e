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
from batchshade.types import INT, MATRIX

Matrices = NDArray[np.float64]

_IDENTITY = np.eye(4)


@dataclass(frozen=True)
class Motion:
    """A transform at several increasing `times`, each one matrix or one for every point.

    Each point's `time` interpolates them linearly. Before the first and after the last, the transform stands still.
    """

    times: Any
    matrices: Any


@dataclass(frozen=True)
class Instances:
    """A table of matrices, and for each point the number of its own. A number outside the table means none."""

    matrices: Any
    index: Any


class Space(NamedTuple):
    """Where it is not known, its matrix is the identity. With `rows`, `to_common` is a table of matrices."""

    known: Column
    to_common: Matrices
    rows: Column | None = None

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each point, from values that correspond to `to_common`."""
        return values if self.rows is None else values.take(self.rows, axis=0)

    def for_each_point(self) -> Space:
        return Space(self.known, self.spread(self.to_common))


COMMON, UNKNOWN = Space(np.True_, _IDENTITY), Space(np.False_, _IDENTITY)


def space_of(what: str, value: Any, time: Column, size: int) -> Space:
    if isinstance(value, Motion):
        return _moving(what, value, time, size)
    if isinstance(value, Instances):
        return _instanced(what, value, size)
    return _plain(what, value, size)


def _plain(what: str, value: Any, size: int | None) -> Space:
    matrices = np.stack(np.broadcast_arrays(*columns_of(what, value, MATRIX, size)), axis=-1, dtype=np.float64)
    matrices = matrices.reshape(*matrices.shape[:-1], 4, 4)
    known = present(value, MATRIX)
    matrices[~known] = _IDENTITY
    return Space(known[0] if known.shape == (1,) else known, matrices)


def _instanced(what: str, instances: Instances, size: int) -> Space:
    table = _plain(f"the table of {what}", instances.matrices, None)
    matrices = np.concatenate([table.to_common.reshape(-1, 4, 4), [_IDENTITY]])
    (index,) = columns_of(f"the index of {what}", instances.index, INT, size)
    count = len(matrices) - 1
    index = np.where((index >= 0) & (index < count), index.astype(np.intp), count)
    return Space(np.append(np.broadcast_to(table.known, count), False).take(index), matrices, index)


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
        key = space_of(what, value, time, size).for_each_point()
        known = known & key.known
        blended = blended + np.expand_dims(np.interp(time, times, peak), (-2, -1)) * key.to_common
    return Space(known, np.where(known[..., None, None], blended, _IDENTITY))


def _inverted(matrices: Matrices) -> Matrices:
    """A singular matrix gives the identity, as in shaders."""
    with np.errstate(all="ignore"):
        regular = np.abs(np.linalg.det(matrices)) > 0
        return np.linalg.inv(np.where(regular[..., None, None], matrices, _IDENTITY)).astype(np.float64, copy=False)


def columns_between(source: Space, target: Space, *, transposed: bool) -> list[Column]:
    """Whether the matrix from one space to the other is affine, and its sixteen scalars."""
    if source is target:
        source = target = COMMON
    if source.to_common.ndim > 2 and target.to_common.ndim > 2:
        source, target = source.for_each_point(), target.for_each_point()
    with np.errstate(all="ignore"):
        matrices = source.to_common if target is COMMON else source.to_common @ _inverted(target.to_common)
        matrices = np.swapaxes(matrices, -1, -2) if transposed else matrices
        scalars = np.moveaxis(matrices.reshape(*matrices.shape[:-2], 16), -1, 0).astype(np.float32, order="C")
    is_affine = np.all(scalars[3::4].T == (0, 0, 0, 1))
    indexed = target if source.rows is None else source
    if indexed.rows is None:
        return [is_affine, *scalars]
    # An entry that all instances share stays uniform.
    return [is_affine, *(row[0] if (row == row[0]).all() else indexed.spread(row) for row in scalars)]
