"""Userdata, attributes and the messages of rays, as columns with a flag for the points that have a value."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchshade.errors import InputError
from batchshade.ir.type_names import parse_type
from batchshade.lanes.host import Column, check_integers
from batchshade.runtime.columns import Dual, dual_columns_of, shape_of
from batchshade.stdlib.interning import Held
from batchshade.types import UNSIZED, Type


@dataclass(frozen=True)
class Typed:
    """A value with its OSL type, such as "color" or "int[2]". A shader that asks for another type finds nothing."""

    type: str | Type
    value: Any


def absent(type_: Type) -> list[Column]:
    return [np.int32(0)] * (1 + 3 * type_.size)


def found_columns(what: str, value: Any, type_: Type, size: int, held: Held | None) -> list[Column]:
    """The flag, then the columns of the value and of its derivatives."""
    if isinstance(value, Typed):
        value = value.value if _declared(what, value).equivalent(type_) else None
    if value is None or value is np.ma.masked:
        return absent(type_)
    columns = dual_columns_of(what, _unmasked(value, type_), type_, size, held)
    flag = present(value.value if isinstance(value, Dual) else value, type_)
    flag = flag[0] if flag.shape == (1,) else flag
    if type_.base == "int":
        if not flag.any():  # a lone masked number need not fit
            return absent(type_)
        for column in columns[: type_.size]:
            check_integers(what, column, flag)
    return [flag, *columns]


def array_type(what: str, value: Any, element: Type) -> Type:
    """The type of a value that a shader takes to be an array of these elements, without saying how many."""
    if isinstance(value, Typed):
        return element.array(max(_declared(what, value).length, 1))
    values = value.value if isinstance(value, Dual) else value
    try:
        shape = np.shape(values)
    except ValueError:
        raise InputError(f"{what} is not an array: its rows differ in length") from None
    outer = shape[: len(shape) - len(shape_of(element))]
    return element.array(max(outer[-1], 1) if outer else 1)


def _declared(what: str, value: Typed) -> Type:
    type_ = value.type if isinstance(value.type, Type) else parse_type(value.type)
    if type_ is None or type_.length == UNSIZED:
        raise InputError(f"{what} is declared as {value.type!r}, which is not a type such as 'color' or 'int[2]'")
    return type_


def _unmasked(value: Any, type_: Type) -> Any:
    """Whatever lies under the mask of an array of strings need not be a string."""
    return (
        value.filled("") if type_.base == "string" and np.ma.isMaskedArray(value) and value.dtype == object else value
    )


def present(value: Any, type_: Type) -> Column:
    """A point has no value if any of its scalars is masked."""
    if isinstance(value, tuple):
        return functools.reduce(np.logical_and, (present(part, Type("float")) for part in value), np.True_)
    mask = np.ma.getmask(value)
    return ~mask.any(axis=tuple(range(max(0, mask.ndim - len(shape_of(type_))), mask.ndim)))
