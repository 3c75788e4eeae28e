"""A mesh's primvars, as the userdata that shaders ask for."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.types import Type

MAX_COMPONENTS = 4


def fitted(values: NDArray[Any], type_: Type, *, is_derivative: bool = False) -> NDArray[Any] | None:
    """Rows of up to four numbers as rows of `type_`, or None if no primvar can have that type.

    Numbers that are missing are 0, but a fourth is 1: an opaque alpha. Being constant, it has a derivative of 0.
    """
    if type_.base == "string" or type_.length < 0 or not (type_.is_float_based or type_.base == "int"):
        return None
    if type_.size > MAX_COMPONENTS:
        return None
    rows = np.zeros((len(values), type_.size), np.float32)
    rows[:, 3:] = not is_derivative
    rows[:, : values.shape[1]] = values[:, : type_.size]
    shape = (len(values), *(size for size in (type_.length, 3 * type_.element.is_triple) if size))
    if type_.base == "int":  # rounded, since interpolating equal numbers need not give exactly that number
        return np.rint(rows).clip(-(2**31), 2**31 - 128).astype(np.int32).reshape(shape)
    return rows.reshape(shape)
