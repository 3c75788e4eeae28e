"""Several threads on one launch of a self-contained kernel. They share out its points without returning to Python.

Each thread has a seat: a stretch of the points, and a block of its own. It takes chunks from its own stretch, whose
memory its core may still hold, and then from those of the others.
"""

from __future__ import annotations

from enum import IntEnum
from typing import Any

import numpy as np

from batchshade.jit.codegen.abi import ENDLESS_FUEL, Word, address_of
from batchshade.jit.compile.kernel import Kernel
from batchshade.jit.compile.native import written_by_hand
from batchshade.runflags import Piece
from batchshade.runtime.host import Host
from batchshade.support.threads import Task, cancel_or_wait_for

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


# Gives 1 once every point is finished. After a pause it goes on with the chunk that it had.
_TEXT = f"""
define i32 @kernel(ptr %seat) nounwind {{
entry:
  %code.at = getelementptr i64, ptr %seat, i64 {_Seat.CODE:d}
  %chunk.at = getelementptr i64, ptr %seat, i64 {_Seat.CHUNK:d}
  %left.at = getelementptr i64, ptr %seat, i64 {_Seat.LEFT:d}
  %spins.at = getelementptr i64, ptr %seat, i64 {_Seat.SPINS:d}
  %taken.at = getelementptr i64, ptr %seat, i64 {_Seat.TAKEN:d}
  %block = getelementptr i64, ptr %seat, i64 {_Seat.BLOCK:d}
  %count.at = getelementptr i64, ptr %block, i64 {Word.COUNT:d}
  %done.at = getelementptr i64, ptr %block, i64 {Word.DONE:d}
  %fuel.at = getelementptr i64, ptr %block, i64 {Word.FUEL:d}
  %code = load ptr, ptr %code.at
  %chunk = load i64, ptr %chunk.at
  %left = load ptr, ptr %left.at
  %spins = load i64, ptr %spins.at
  %resumed = load i64, ptr %taken.at
  %is_new = icmp eq i64 %resumed, 0
  br i1 %is_new, label %claim, label %shade
claim:
  %owner = phi ptr [%seat, %entry], [%from, %finished], [%neighbour, %move]
  %first = atomicrmw add ptr %owner, i64 %chunk monotonic
  %end.at = getelementptr i64, ptr %owner, i64 {_Seat.END:d}
  %end = load i64, ptr %end.at
  %is_got = icmp slt i64 %first, %end
  br i1 %is_got, label %take, label %move
move:
  %neighbour.at = getelementptr i64, ptr %owner, i64 {_Seat.NEIGHBOUR:d}
  %neighbour = load ptr, ptr %neighbour.at
  %is_round = icmp eq ptr %neighbour, %seat
  br i1 %is_round, label %wait, label %claim
take:
  %rest = sub i64 %end, %first
  %length = call i64 @llvm.smin.i64(i64 %rest, i64 %chunk)
  %stop = add i64 %first, %length
  store i64 %first, ptr %done.at
  store i64 %stop, ptr %count.at
  store i64 %length, ptr %taken.at
  br label %shade
shade:
  %from = phi ptr [%seat, %entry], [%owner, %take]
  call i32 %code(ptr %block)
  %done = load i64, ptr %done.at
  %count = load i64, ptr %count.at
  %is_paused = icmp slt i64 %done, %count
  br i1 %is_paused, label %unfinished, label %finished
finished:
  %taken = load i64, ptr %taken.at
  store i64 0, ptr %taken.at
  atomicrmw sub ptr %left, i64 %taken release
  %fuel = load volatile i64, ptr %fuel.at
  %is_stopped = icmp slt i64 %fuel, 0
  br i1 %is_stopped, label %unfinished, label %claim
wait:
  %spun = phi i64 [0, %move], [%spun.next, %spin]
  %points = load atomic i64, ptr %left acquire, align 8
  %is_all_done = icmp eq i64 %points, 0
  br i1 %is_all_done, label %all_done, label %spin
spin:
  %spun.next = add i64 %spun, 1
  %is_patient = icmp slt i64 %spun, %spins
  br i1 %is_patient, label %wait, label %unfinished
all_done:
  ret i32 1
unfinished:
  ret i32 0
}}
"""


def run_together(kernel: Kernel, fields: list[Any], piece: Piece, threads: int, host: Host, arrays: object) -> None:
    """`arrays` are kept alive for as long as any thread may use the block."""
    code = written_by_hand(_TEXT)
    length = _Seat.BLOCK + kernel.resources.block_length + _LINE_WORDS
    seats = np.zeros((threads + 1, length), np.int64)  # the last holds the number of points left
    first, stride, stretch = address_of(seats), 8 * length, -(-piece.count // threads) + 63 & ~63
    chunk, seats[threads, 0] = stretch // _CHUNKS_A_STRETCH + 64 & ~63, piece.count
    seats[:threads, _Seat.BLOCK : -_LINE_WORDS] = np.frombuffer(kernel.block(fields, piece), np.int64)
    for seat in range(threads):
        own = seat * stretch, min((seat + 1) * stretch, piece.count), first + (seat + 1) % threads * stride
        seats[seat, : _Seat.TAKEN] = *own, kernel.native.address, chunk, first + threads * stride, _SPINS * (not seat)

    def work(seat: int, _kept: object = (kernel, piece, arrays)) -> int:
        return int(code.call(address_of(seats) + seat * stride))

    fuels = seats[:threads, _Seat.BLOCK + Word.FUEL]
    fuels[1:], tasks = ENDLESS_FUEL, [Task(work, seat) for seat in range(1, threads)]
    try:
        for task in tasks:
            task.start()
        if work(0):
            return
        # Another thread takes over this seat, so that this one can notice Ctrl-C and the timeout.
        fuels[0] = ENDLESS_FUEL
        tasks.append(Task(work, 0))
        tasks[-1].start()
        for task in tasks:
            task.result(host.check_deadline)
    except BaseException:
        seats[:threads, _Seat.END], fuels[:] = 0, -1
        cancel_or_wait_for(tasks, lambda: fuels.fill(-1))  # the kernel counts fuel down, so a write may be lost
        raise
