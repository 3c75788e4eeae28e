"""The caller's arrays as columns, one for each scalar of an OSL type. Numbers are never copied."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

import numpy as np

from batchshade.errors import InputError
from batchshade.lanes.host import Column
from batchshade.stdlib.interning import Held, intern_all
from batchshade.types import FLOAT, Type

_ZERO = np.float32(0)
_COPIED = (int, float, str, list, tuple, np.generic)  # by NumPy, which makes a view of anything else


class Dual(NamedTuple):
    """A value with its derivatives along the image's x and y. Each part may be uniform or varying."""

    value: Any
    dx: Any = 0.0
    dy: Any = 0.0


def columns_of(what: str, value: Any, type_: Type, size: int | None = None, held: Held | None = None) -> list[Column]:
    """From one value, an array with a row for each point, or a tuple with a number or an array for each scalar.

    A uniform column has no dimensions. Without `size` it is a view, if it comes from an array, which may yet change.
    With `size` it is a number, and the varying ones must have that length. Strings become ids, which `held` keeps.
    """
    if isinstance(value, tuple) and len(value) == type_.size > 1:
        scalar = FLOAT if type_.is_float_based else Type(type_.base)
        columns = [_split(what, part, scalar, held)[0] for part in value]
    else:
        columns = _split(what, value, type_, held)
    if size is None:
        return columns
    for column in columns:
        if column.ndim and len(column) not in (size, 1):
            raise InputError(f"{what} has {len(column)} points, but the batch has {size}")
    return [column[0] if column.shape == (1,) and size != 1 else _unless_a_view(column) for column in columns]


def _unless_a_view(column: Column) -> Column:
    return column if column.ndim else column[()]


def dual_columns_of(
    what: str, value: Any, type_: Type, size: int | None = None, held: Held | None = None
) -> list[Column]:
    """The value's columns, then those of each derivative, which are zero unless it is a `Dual`."""
    if not isinstance(value, Dual):
        columns = columns_of(what, value, type_, size, held)
        return columns + [_ZERO] * (2 * len(columns))
    names = (what, f"{what}'s dx", f"{what}'s dy")
    parts = zip(names, value, strict=True)
    return [column for name, part in parts for column in columns_of(name, part, type_, size, held)]


def plain_columns(value: Any, scalars: int, lengths: set[int]) -> list[Column] | None:
    """A quick `columns_of` for a float or a triple, in the forms that renderers give; None for any other.

    The lengths of the varying columns are added to `lengths`.
    """
    if type(value) is np.ndarray:
        shape = value.shape
        if value.dtype.kind != "f" or (len(shape) != 1 if scalars == 1 else shape[1:] != (3,)):
            return None
        lengths.add(shape[0])
        return [value] if scalars == 1 else [value[:, 0], value[:, 1], value[:, 2]]
    if type(value) is float or (type(value) is int and abs(value) < 2**24):
        return [np.float64(value)] * scalars
    if type(value) is not tuple or len(value) != 3 or scalars != 3:
        return None
    x, y, z = [plain_columns(part, 1, lengths) for part in value]
    return x + y + z if x and y and z else None


def is_on_gpu(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic | float | int | tuple):
        return False
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in (2, 13)  # kDLCUDA, kDLCUDAManaged
    return hasattr(value, "__cuda_array_interface__")


class GpuColumn:
    """The scalar at `place` in each row of an array in GPU memory."""

    ndim = 1

    def __init__(self, what: str, array: Any, place: tuple[int, ...]) -> None:
        self.what, self.array, self.place, self.shape = what, array, place, (int(array.shape[0]),)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise InputError(f'{self.what} is in GPU memory, which only device="cuda" reads: copy it to the host')

    __getitem__ = __array__


def _split(what: str, value: Any, type_: Type, held: Held | None) -> list[Column]:
    if is_on_gpu(value):
        if tuple(value.shape[1:]) != shape_of(type_) or not len(value.shape) or type_.base == "string":
            raise InputError(
                f"{what} is in GPU memory, so it needs numbers, in a row of shape {shape_of(type_)} a point"
            )
        return [GpuColumn(what, value, place) for place in np.ndindex(shape_of(type_))]
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{what} is not an array: its rows differ in length") from None
    if type_.base == "string":
        if array.dtype.kind not in "UOT" or not all(isinstance(item, str) for item in array.flat):
            raise InputError(f"{what} must hold strings, not {array.dtype}")
        array = intern_all(array.flat, held).reshape(array.shape)
    elif array.dtype.kind not in ("biuf" if type_.is_float_based else "biu"):
        raise InputError(f"{what} must hold {'numbers' if type_.is_float_based else 'integers'}, not {array.dtype}")
    shape, is_own = shape_of(type_), isinstance(value, _COPIED)
    if not array.ndim and (type_.base != "matrix" or array == 0):
        return [array[()] if is_own else array] * type_.size
    if array.shape == shape:
        if is_own or len(shape) > 1:  # a global is never a matrix or an array of triples
            return list(array.ravel())
        return [array[at, ...] for at in range(len(array))]
    if array.shape[1:] == shape and array.ndim:
        columns = [array.T if len(shape) == 1 else np.moveaxis(array, 0, -1)] if shape else [array]
        for _ in shape:
            columns = [column for part in columns for column in part]
        return columns
    per_point = str(("n", *shape)).replace("'", "")
    raise InputError(f"{what} is {type_}, so it needs shape {shape} or {per_point}, not {array.shape}")


def shape_of(type_: Type) -> tuple[int, ...]:
    """The NumPy shape of one value."""
    element = {1: (), 3: (3,), 16: (4, 4)}[type_.components]
    return (type_.length, *element) if type_.is_array else element
