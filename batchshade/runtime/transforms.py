"""The matrices of named coordinate systems. Points are rows, as in OSL, so a translation is in the last row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError
from batchshade.lanes.host import Column, check_integers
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


class Transform(NamedTuple):
    """Where it is not known, its matrix is the identity. With `rows`, `matrices` is a table."""

    known: Column
    matrices: Matrices
    rows: Column | None = None

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each point, from values that correspond to `matrices`."""
        return values if self.rows is None else values.take(self.rows, axis=0)

    def for_each_point(self) -> Transform:
        return Transform(self.known, self.spread(self.matrices))

    def inverse(self) -> Transform:
        return self if self is IDENTITY else self._replace(matrices=_inverted(self.matrices))


IDENTITY, UNKNOWN = Transform(np.True_, _IDENTITY), Transform(np.False_, _IDENTITY)


def transform_of(what: str, value: Any, time: Column, size: int) -> Transform:
    if isinstance(value, Motion):
        return _moving(what, value, time, size)
    if isinstance(value, Instances):
        return _instanced(what, value, size)
    return _plain(what, value, size)


def _plain(what: str, value: Any, size: int | None) -> Transform:
    matrices = np.stack(np.broadcast_arrays(*columns_of(what, value, MATRIX, size)), axis=-1, dtype=np.float64)
    matrices = matrices.reshape(*matrices.shape[:-1], 4, 4)
    known = present(value, MATRIX)
    matrices[~known] = _IDENTITY
    return Transform(known[0] if known.shape == (1,) else known, matrices)


def _instanced(what: str, instances: Instances, size: int) -> Transform:
    table = _plain(f"the table of {what}", instances.matrices, None)
    matrices = np.concatenate([table.matrices.reshape(-1, 4, 4), [_IDENTITY]])
    (index,) = columns_of(f"the index of {what}", instances.index, INT, size)
    count, given = len(matrices) - 1, present(instances.index, INT)
    if index.dtype != np.uint32:  # whose greatest value is a common mark for a miss
        check_integers(f"the index of {what}", index, given)
    index = np.where(given & (index >= 0) & (index < count), index.astype(np.intp), count)
    return Transform(np.append(np.broadcast_to(table.known, count), False).take(index), matrices, index)


def _moving(what: str, motion: Motion, time: Column, size: int) -> Transform:
    try:
        times, values = np.asarray(motion.times, np.float64), list(motion.matrices)
    except (TypeError, ValueError):
        raise InputError(f"{what} is a Motion, which takes a list of times and a list of matrices") from None
    if times.shape != (len(values),) or not values or not (np.diff(times) > 0).all():
        raise InputError(f"{what} is a Motion, which needs increasing times and as many matrices")
    known: Column = np.True_
    blended = np.zeros((4, 4))
    for value, peak in zip(values, np.eye(len(times)), strict=True):
        key = transform_of(what, value, time, size).for_each_point()
        known = known & key.known
        blended = blended + np.expand_dims(np.interp(time, times, peak), (-2, -1)) * key.matrices
    return Transform(known, np.where(known[..., None, None], blended, _IDENTITY))


def _inverted(matrices: Matrices) -> Matrices:
    """A singular matrix gives the identity, as in shaders."""
    with np.errstate(all="ignore"):
        regular = np.abs(np.linalg.det(matrices)) > 0
        inverses = np.linalg.inv(np.where(regular[..., None, None], matrices, _IDENTITY)).astype(np.float64, copy=False)
    # Rounding must not turn an affine matrix into one that needs a division.
    np.copyto(inverses[..., 3], _IDENTITY[3], where=(matrices[..., 3] == _IDENTITY[3]).all(axis=-1, keepdims=True))
    return inverses


def columns_of_product(first: Transform, second: Transform, *, for_normals: bool) -> list[Column]:
    """Whether the matrix that does one and then the other is affine, and its sixteen scalars."""
    if first.matrices.ndim > 2 and second.matrices.ndim > 2:
        first, second = first.for_each_point(), second.for_each_point()
    with np.errstate(all="ignore"):
        matrices = first.matrices @ second.matrices
        matrices = np.swapaxes(_inverted(matrices), -1, -2) if for_normals else matrices
        scalars = np.moveaxis(matrices.reshape(*matrices.shape[:-2], 16), -1, 0).astype(np.float32, order="C")
    is_affine = np.all(_IDENTITY[3] == scalars[3::4].T)
    indexed = second if first.rows is None else first
    if indexed.rows is None:
        return [is_affine, *scalars]
    # An entry that all instances share stays uniform.
    return [is_affine, *(row[0] if (row == row[0]).all() else indexed.spread(row) for row in scalars)]
