"""Several threads on one launch of a self-contained kernel. They share out its points without returning to Python.

Each thread has a seat: a stretch of the points, and a block of its own. It takes chunks from its own stretch, whose
memory its core may still hold, and then from those of the others.
"""

from __future__ import annotations

import functools
from enum import IntEnum
from typing import Any

import numpy as np

from batchshade.jit.codegen.abi import ENDLESS_FUEL, Word, address_of
from batchshade.jit.codegen.routine_values import Longs, address, atomic_add, atomic_read, call, view
from batchshade.jit.compile.kernel import Kernel, fields_of
from batchshade.jit.compile.machine_code import Routine
from batchshade.runflags import Piece
from batchshade.runtime.host import Host
from batchshade.support.threads import run_together

_CHUNKS_A_STRETCH = 32
_LINE_WORDS = 16  # two cache lines, as processors fetch them in pairs
_SPINS = 1 << 18  # about 0.1 ms


class _Seat(IntEnum):
    """The words before a seat's block."""

    NEXT = 0  # the first position in its stretch that nobody has taken
    END = 1
    NEIGHBOUR = 2  # the address of the next seat, in a ring
    CODE = 3
    CHUNK = 4
    LEFT = 5  # the address of the number of points that are not finished
    SPINS = 6  # how long it waits for the others at the end
    TAKEN = 7  # the length of the chunk in its block
    BLOCK = _LINE_WORDS


@Routine
def take_chunks(seat: Longs) -> int:
    """Whether every point is finished. After a pause it goes on with the chunk that it had."""
    block, left, owner = seat[_Seat.BLOCK :], view(Longs, seat[_Seat.LEFT]), seat
    while True:
        if not seat[_Seat.TAKEN]:
            first = atomic_add(owner[_Seat.NEXT :], seat[_Seat.CHUNK])
            if first >= owner[_Seat.END]:
                owner = view(Longs, owner[_Seat.NEIGHBOUR])
                if address(owner) == address(seat):
                    break
                continue
            block[Word.DONE], block[Word.COUNT] = first, min(first + seat[_Seat.CHUNK], owner[_Seat.END])
            seat[_Seat.TAKEN] = block[Word.COUNT] - first
        call(seat[_Seat.CODE], block)
        if block[Word.DONE] < block[Word.COUNT]:
            return 0
        atomic_add(left, -seat[_Seat.TAKEN])
        seat[_Seat.TAKEN] = 0
        if block[Word.FUEL] < 0:
            return 0
    spins = seat[_Seat.SPINS]
    while spins and atomic_read(left):
        spins -= 1
    return not atomic_read(left)


def share_out(kernel: Kernel, arrays: tuple[Any, Any], piece: Piece, threads: int, host: Host) -> None:
    """`arrays` are the inputs and the outputs."""
    length = _Seat.BLOCK + kernel.resources.block_length + _LINE_WORDS
    seats = np.zeros((threads + 1, length), np.int64)  # the last holds the number of points left
    first, stride, stretch = address_of(seats), 8 * length, -(-piece.count // threads) + 63 & ~63
    chunk, seats[threads, 0] = stretch // _CHUNKS_A_STRETCH + 64 & ~63, piece.count
    seats[:threads, _Seat.BLOCK : -_LINE_WORDS] = np.frombuffer(kernel.block(fields_of(*arrays), piece), np.int64)
    for seat in range(threads):
        own = seat * stretch, min((seat + 1) * stretch, piece.count), first + (seat + 1) % threads * stride
        seats[seat, : _Seat.TAKEN] = *own, kernel.code.address, chunk, first + threads * stride, _SPINS * (not seat)
    fuels = seats[:threads, _Seat.BLOCK + Word.FUEL]
    fuels[1:] = ENDLESS_FUEL

    def work(seat: int, _kept: object = (kernel, piece, arrays)) -> int:
        return take_chunks(seats[seat])

    def stop() -> None:
        seats[:threads, _Seat.END], fuels[:] = 0, -1

    def work_here() -> bool:
        if work(0):
            return True
        # Another thread takes over this seat, so that this one can notice Ctrl-C and the timeout.
        fuels[0] = ENDLESS_FUEL
        run_together([lambda: work(0)], stop, host.check_deadline)
        return False

    others = [functools.partial(work, seat) for seat in range(1, threads)]
    run_together(others, stop, host.check_deadline, meanwhile=work_here)
