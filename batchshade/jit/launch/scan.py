"""Turns a mask into indices. On a sparse, irregular mask NumPy takes as long for that as a kernel does to shade."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.codegen.routine_values import Bytes, Ints, bit_count, lane_bits, load, lowest_bit
from batchshade.jit.compile.machine_code import Routine
from batchshade.runflags.flags import indices_in

_STEP = 64
_AT_ONCE = 8  # indices are written whether or not as many flags are on, as a test for each would be mispredicted
_PLACES = range(_AT_ONCE)
_MIN_FLAGS = 1 << 14


@Routine
def _scan(flags: Bytes, length: int, first: int, indices: Ints, most: int) -> int:
    found = 0
    for at in range(0, length, _STEP):
        on = lane_bits(load(flags[at:], _STEP) != 0)
        written = found
        found += bit_count(on)
        while True:
            for place in _PLACES:
                indices[written + place] = first + at + lowest_bit(on)
                on &= on - 1
            written += _AT_ONCE
            if written >= found:
                break
        if found > most:  # another thread has changed the flags
            break
    return found


def scanned(mask: NDArray[np.bool_], first: int, most: int) -> NDArray[np.int32]:
    """As `indices_in`."""
    if len(mask) < _MIN_FLAGS or not mask.flags.c_contiguous or not _scan.is_ready():
        return indices_in(mask, first, most)
    whole, most = len(mask) // _STEP * _STEP, min(most, len(mask))
    indices = np.empty(most + 2 * _STEP, np.int32)
    count = _scan(mask, whole, first, indices, most)
    if whole < len(mask):
        last = indices_in(mask[whole:], first + whole, most)
        indices[count : (count := count + len(last))] = last
    return indices[:count]
