"""The limits and checks on all geometry."""

from __future__ import annotations

import unicodedata
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError

# The square of a distance must fit a float32, and the place of any word in the tracer's table an int32.
LARGEST, MAX_TRIANGLES = 1e15, 50_000_000
MAX_INSTANCES = 1_000_000
MAX_FILE_BYTES = 8 << 30
_shown: dict[str, dict[Any, Any]] = {}


def composed(name: str) -> str:
    """An accent may be written as part of its letter or after it, and names are compared in the first form."""
    return unicodedata.normalize("NFC", name)


def bounds(corners: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least and the most of each triangle's three corners. `min(axis=1)` takes many times as long."""
    a, b, c = corners.swapaxes(0, 1)
    return np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)


def check_numbers(what: str, rows: NDArray[Any]) -> None:
    if not (is_good := abs(rows) <= LARGEST).all():
        row = is_good.reshape(len(rows), -1).all(axis=1).argmin()
        raise InputError(f"{what} must be finite and at most {LARGEST:g}, and row {row} is not")


def checked_array(what: str, values: Any, shape: tuple[int, ...], kinds: str = "iuf") -> NDArray[Any]:
    """A length of -1 in `shape` allows any. Where floats are allowed, the array is of floats."""
    wanted = f"{what} must be {'numbers' if 'f' in kinds else 'whole numbers'} of shape {shape}".replace("-1", "n")
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{wanted}, not rows of different lengths") from None
    if array.dtype.kind not in kinds or array.shape[1:] != shape[1:] or shape[0] not in (-1, *array.shape[:1]):
        raise InputError(f"{wanted}, not {array.dtype} of shape {array.shape}")
    if "f" in kinds:
        check_numbers(what, array := array.astype(np.promote_types(array.dtype, np.float32), copy=False))
    return array


def check_triangles(what: str, count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(f"{what} has more triangles than the limit of {MAX_TRIANGLES:,}")


def check_instances(what: str, count: int) -> None:
    if count > MAX_INSTANCES:
        raise InputError(f"{what} has more instances than the limit of {MAX_INSTANCES:,}")


def warn(file: str, message: str) -> None:
    """Of something that a file has and we leave out. Python shows each such warning once."""
    warnings.warn_explicit(message, UserWarning, file, 0, registry=_shown.setdefault(file, {}))
