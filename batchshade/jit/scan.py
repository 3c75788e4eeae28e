"""Turns a mask into indices. On a sparse, irregular mask NumPy takes as long for that as a kernel does to shade."""

from __future__ import annotations

import ctypes

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.abi import address_of
from batchshade.jit.native import written_by_hand
from batchshade.runflags.flags import indices_in

_STEP = 64
_LEAST_FLAGS = 1 << 14
# The block holds the flags' address, their number (a multiple of 64), the first one's index, and where to write.
_TEXT = """
define i32 @kernel(ptr %block) nounwind {
entry:
  %words = load <4 x i64>, ptr %block, align 8
  %flags.word = extractelement <4 x i64> %words, i32 0
  %length = extractelement <4 x i64> %words, i32 1
  %first = extractelement <4 x i64> %words, i32 2
  %out.word = extractelement <4 x i64> %words, i32 3
  %flags = inttoptr i64 %flags.word to ptr
  %out = inttoptr i64 %out.word to ptr
  br label %step
step:
  %at = phi i64 [0, %entry], [%next, %stepped]
  %before = phi i32 [0, %entry], [%found, %stepped]
  %address = getelementptr i8, ptr %flags, i64 %at
  %bytes = load <64 x i8>, ptr %address, align 1
  %on = icmp ne <64 x i8> %bytes, zeroinitializer
  %all = bitcast <64 x i1> %on to i64
  %base = add i64 %first, %at
  br label %test
test:
  %bits = phi i64 [%all, %step], [%rest, %write]
  %found = phi i32 [%before, %step], [%more, %write]
  %none = icmp eq i64 %bits, 0
  br i1 %none, label %stepped, label %write
write:
  %lowest = call i64 @llvm.cttz.i64(i64 %bits, i1 true)
  %wide = add i64 %base, %lowest
  %index = trunc i64 %wide to i32
  %place = getelementptr i32, ptr %out, i32 %found
  store i32 %index, ptr %place
  %more = add i32 %found, 1
  %below = sub i64 %bits, 1
  %rest = and i64 %bits, %below
  br label %test
stepped:
  %next = add i64 %at, 64
  %done = icmp eq i64 %next, %length
  br i1 %done, label %end, label %step
end:
  ret i32 %found
}
"""


def scanned(mask: NDArray[np.bool_], first: int) -> NDArray[np.int32]:
    """As `indices_in`."""
    if len(mask) < _LEAST_FLAGS or not mask.flags.c_contiguous:
        return indices_in(mask, first)
    whole = len(mask) // _STEP * _STEP
    indices, last = np.empty(len(mask), np.int32), indices_in(mask[whole:], first + whole)
    count = written_by_hand(_TEXT).call((ctypes.c_int64 * 4)(address_of(mask), whole, first, address_of(indices)))
    indices[count : count + len(last)] = last
    return indices[: count + len(last)].copy()
