"""How compiled code drives a bound kernel: numba's code, and the path tracer's. A handle is the address of a few words.

A call runs the kernel once. If a point is then unfinished, it calls back to Python, where the driver takes over.
"""

from __future__ import annotations

from enum import IntEnum

from batchshade.jit.codegen.abi import Word
from batchshade.jit.codegen.routine_values import Ints, Longs, atomic_add, atomic_read, call, view
from batchshade.jit.compile.machine_code import Routine

_ROUNDS = 1 << 24  # of loops in one call; after them Python takes over, since it can be interrupted


class Handle(IntEnum):
    LAUNCH = 0  # the address of `launch`; 0 once the handle's owner is gone
    FLATTEN = 1
    CODE = 2  # 0 if Python must read the inputs for each call
    BLOCK = 3
    PLANS = 4
    WIDTH = 5
    SIZE = 6  # of the batch
    RAY_WORD = 7  # the ray type's place in the block; 0 if the kernel has no uniform one
    RAY_TYPE = 8  # -1 until it is set
    IN_PYTHON = 9  # the address of the function that finishes a call
    EVICTIONS = 10  # the address of the texture pool's count of them
    POINTS = 11  # the address of three rows of SIZE int32, for numba's calls
    WIDE_INPUTS = 12  # the address of the address and stride of each int64 input, and then a 0
    # The last call.
    START = 13
    COUNT = 14
    INDICES = 15
    SERIAL = 16
    FAILED = 17
    CALLERS = 18


BUSY = -1


def _integers_fit(handle: Longs, start: int, count: int, indices: int) -> bool:
    inputs, misfits = view(Longs, handle[Handle.WIDE_INPUTS]), 0
    while inputs[0]:
        for at in range(count):
            point = start + at
            if indices:
                point = view(Ints, indices)[at]
            misfits |= view(Longs, inputs[0] + point * inputs[1])[0] + (1 << 31) >> 32
        inputs = inputs[2:]
    return not misfits


@Routine
def launch(handle: Longs, start: int, count: int, indices: int) -> int:
    """Gives the number of points that have something for `finish` to report, or BUSY."""
    if atomic_add(handle[Handle.CALLERS :], 1):
        atomic_add(handle[Handle.CALLERS :], -1)
        return BUSY
    block, evictions = view(Longs, handle[Handle.BLOCK]), view(Longs, handle[Handle.EVICTIONS])
    handle[Handle.START], handle[Handle.COUNT], handle[Handle.INDICES] = start, count, indices
    block[Word.START], block[Word.COUNT], block[Word.INDICES] = start, count, indices
    block[Word.DONE], block[Word.FUEL], block[Word.TAPE_LENGTH] = 0, _ROUNDS, 1
    block[Word.JOURNAL_COUNT], block[Word.QUESTION_COUNT] = 0, 0
    if handle[Handle.RAY_WORD] and handle[Handle.RAY_TYPE] >= 0:
        block[handle[Handle.RAY_WORD]] = handle[Handle.RAY_TYPE]
    evicted = atomic_read(evictions)
    if (
        handle[Handle.CODE]
        and start >= 0
        and start + count <= handle[Handle.SIZE]
        and _integers_fit(handle, start, count, indices)
    ):
        call(handle[Handle.CODE], block)
    # With no lease on the textures, what the kernel read is good only if no tile was evicted meanwhile.
    if block[Word.DONE] < count or block[Word.QUESTION_COUNT] or atomic_read(evictions) != evicted:
        handle[Handle.FAILED] = 1  # until Python says otherwise
        call(handle[Handle.IN_PYTHON], handle)
    atomic_add(handle[Handle.CALLERS :], -1)
    return max(count, 1) if handle[Handle.FAILED] else view(Longs, handle[Handle.BLOCK])[Word.JOURNAL_COUNT]
