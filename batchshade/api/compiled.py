"""Kernels for `@numba.njit` code to call, and the closures that they make. Importing this imports numba.

These functions only check their arguments and call compiled code by its address. So numba compiles them quickly, and
needs no cache.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from batchshade.api.compiled_group import CompiledGroup
from batchshade.jit.codegen.abi import Word
from batchshade.jit.launch.handles import BUSY, Handle

__all__ = ["CompiledGroup", "flatten", "set_raytype", "shade", "shade_range"]

_LAUNCH, _FLATTEN, _BLOCK, _PLANS = map(int, (Handle.LAUNCH, Handle.FLATTEN, Handle.BLOCK, Handle.PLANS))
_WIDTH, _SIZE, _RAY_TYPE, _POINTS = map(int, (Handle.WIDTH, Handle.SIZE, Handle.RAY_TYPE, Handle.POINTS))
_START, _COUNT, _INDICES = map(int, (Handle.START, Handle.COUNT, Handle.INDICES))
_SERIAL, _FAILED, _TAPE = map(int, (Handle.SERIAL, Handle.FAILED, Word.TAPE))
_compiled: Callable[[Any], Any] = numba.njit(nogil=True)
_intrinsic: Any = numba.extending.intrinsic


def _pointer_to(element: Any) -> Any:
    def typed(context: Any, address: Any) -> Any:
        def emit(context: Any, code: Any, signature: Any, args: Any) -> Any:
            return code.inttoptr(args[0], context.get_value_type(signature.return_type))

        return numba.types.CPointer(element)(numba.int64), emit

    return _intrinsic(typed)


def _typed_call(context: Any, address: Any, words: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, args: Any) -> Any:
        type_ = ir.FunctionType(args[0].type, [args[0].type] * len(words))
        return code.call(code.inttoptr(args[0], type_.as_pointer()), numba.core.cgutils.unpack_tuple(code, args[1]))

    return numba.int64(numba.int64, numba.types.UniTuple(numba.int64, len(words))), emit


_longs_at, _ints_at, _call = _pointer_to(numba.int64), _pointer_to(numba.int32), _intrinsic(_typed_call)


@_compiled
def _words_of(handle: int) -> Any:
    words = _longs_at(handle)
    if not words[_LAUNCH]:
        raise ValueError("the CompiledGroup that this handle belongs to is gone: keep it while its handle is in use")
    if words[_FAILED]:
        raise ValueError("the last call with this handle failed: finish() gives the reason")
    return words


@_compiled
def _launch(handle: int, start: int, count: int, indices: int) -> Any:
    reports = _call(_words_of(handle)[_LAUNCH], (np.int64(handle), np.int64(start), np.int64(count), np.int64(indices)))
    if reports == BUSY:
        raise ValueError("another thread is using this handle: give each thread a CompiledGroup of its own")
    return reports


@_compiled
def shade_range(handle: int, start: int, stop: int) -> Any:
    """Shade the points from `start` up to `stop`. Gives how many have something for `finish` to report."""
    return _launch(handle, start, max(stop - start, 0), 0)


@_compiled
def shade(handle: int, points: NDArray[np.int32]) -> Any:
    """As `shade_range`, for a contiguous int32 array of points."""
    if points.itemsize != 4 or points.strides[0] != 4:
        raise TypeError("the points must be a contiguous array of int32")
    words = _words_of(handle)
    size, stamps, serial, start = words[_SIZE], _ints_at(words[_POINTS]), words[_SERIAL] % 2**31 + 1, 0
    for point in points:
        if 0 <= point < size:
            stamps[point] = serial
        else:
            start = -1  # which leaves the call to Python, for it to name the point
    words[_SERIAL] = serial
    return _launch(handle, start, len(points), points.ctypes.data)


@_compiled
def set_raytype(handle: int, bits: int) -> None:
    """For later calls, if the batch has one ray type for all its points."""
    _words_of(handle)[_RAY_TYPE] = bits


@_compiled
def flatten(handle: int, closures: Any, start: int, stop: int, entries: NDArray[np.float32], counts: Any) -> Any:
    """Write out the closures that the last call gave these points; the others get none. False if they do not fit."""
    words = _words_of(handle)
    size, is_float32 = words[_SIZE], entries.itemsize == 4 and entries.strides[2] == 4
    if not (0 <= start <= stop <= min(size, len(closures), len(counts), entries.shape[2]) and is_float32):
        raise ValueError("the closures, the float32 entries and the counts must each reach to `stop`")
    if not words[_FLATTEN]:
        raise ValueError("this CompiledGroup has no closure among its outputs")
    rows = _ints_at(words[_POINTS])  # each point's stamp, then its closure, then its count
    for point in range(start, stop):
        is_in_range = words[_START] <= point < words[_START] + words[_COUNT]
        is_of_last_call = rows[point] == np.int32(words[_SERIAL]) if words[_INDICES] else is_in_range
        rows[size + point] = closures[point] if is_of_last_call else 0
    tape = (_longs_at(words[_BLOCK])[_TAPE], words[_PLANS], words[_WIDTH])
    points = (words[_POINTS] + 4 * size, np.int64(start), np.int64(stop), words[_POINTS] + 8 * size)
    room = (
        np.int64(entries.ctypes.data),
        len(entries),
        entries.shape[1],
        entries.strides[0] // 4,
        entries.strides[1] // 4,
    )
    if not _call(words[_FLATTEN], tape + points + room):
        return False
    for point in range(start, stop):
        counts[point] = rows[2 * size + point]
    return True
