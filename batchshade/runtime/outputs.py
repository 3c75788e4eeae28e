"""The arrays that outputs are written to."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError, did_you_mean
from batchshade.lower import Output
from batchshade.runtime.columns import shape_of
from batchshade.runtime.result import Result


def output_arrays(
    outputs: Sequence[Output], size: int, out: Mapping[str, Any] | None, *, all_on: bool
) -> dict[str, NDArray[Any]]:
    """The caller's where given. A new one is zero on the rows that are off."""
    if out is not None and not isinstance(out, Mapping):
        raise InputError(f"out must map the names of outputs to arrays, not be {type(out).__name__}")
    given = out.arrays if isinstance(out, Result) else out or {}
    arrays = {}
    for name, type_ in outputs:
        shape, dtype = (size, *shape_of(type_)), np.dtype(np.float32 if type_.is_float_based else np.int32)
        array = given.get(name)
        if array is None:
            array = (np.empty if all_on else np.zeros)(shape, dtype)
        elif type_.base in ("string", "closure") and not isinstance(out, Result):
            raise InputError(f"out cannot take '{name}', which is {type_}")
        elif not isinstance(array, np.ndarray) or array.shape != shape or array.dtype != dtype:
            actual = f"{array.dtype} of shape {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
            raise InputError(f"out['{name}'] must be an array of {dtype} with shape {shape}, not {actual}")
        elif not array.flags.writeable:
            raise InputError(f"out['{name}'] is read-only")
        arrays[name] = array
    for name in () if isinstance(out, Result) else given:
        if name not in arrays:
            raise InputError(f"out has '{name}', which is not among the outputs{did_you_mean(str(name), arrays)}")
    for (first, a), (second, b) in itertools.combinations(() if isinstance(out, Result) else given.items(), 2):
        if a is not None and b is not None and np.shares_memory(a, b):
            raise InputError(f"out['{first}'] and out['{second}'] overlap")
    return arrays


def as_rows(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """A view with one column for each scalar."""
    if array.ndim <= 2:
        return array if array.ndim == 2 else array[:, None]
    try:
        return array.reshape(len(array), -1, copy=False)
    except ValueError:
        raise InputError(f"out['{name}'] must hold each point's value in C order") from None
