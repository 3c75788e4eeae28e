"""Turns a mask into indices. On a sparse, irregular mask NumPy takes as long for that as a kernel does to shade."""

from __future__ import annotations

import ctypes

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.codegen.abi import address_of
from batchshade.jit.compile.native import written_by_hand
from batchshade.runflags.flags import indices_in

_STEP = 64
_AT_ONCE = 8  # indices are written whether or not as many flags are on, as a test for each would be mispredicted
_MIN_FLAGS = 1 << 14
_Block = ctypes.c_int64 * 5
_WRITES = "".join(
    f"""
  %lowest{n} = call i64 @llvm.cttz.i64(i64 %bits{n}, i1 false)
  %wide{n} = add i64 %base, %lowest{n}
  %index{n} = trunc i64 %wide{n} to i32
  %place{n} = getelementptr i32, ptr %places, i64 {n}
  store volatile i32 %index{n}, ptr %place{n}
  %below{n} = sub i64 %bits{n}, 1
  %bits{n + 1} = and i64 %bits{n}, %below{n}"""
    for n in range(_AT_ONCE)
)
# The block holds the flags' address, their number (a multiple of 64), the first one's index, where to write, and how
# many to expect, which another thread could make too few by changing the flags.
_TEXT = f"""
define i32 @kernel(ptr %block) nounwind {{
entry:
  %words = load <5 x i64>, ptr %block, align 8
  %flags.word = extractelement <5 x i64> %words, i32 0
  %length = extractelement <5 x i64> %words, i32 1
  %first = extractelement <5 x i64> %words, i32 2
  %out.word = extractelement <5 x i64> %words, i32 3
  %most = extractelement <5 x i64> %words, i32 4
  %flags = inttoptr i64 %flags.word to ptr
  %out = inttoptr i64 %out.word to ptr
  br label %step
step:
  %at = phi i64 [0, %entry], [%next, %stepped]
  %before = phi i64 [0, %entry], [%found, %stepped]
  %address = getelementptr i8, ptr %flags, i64 %at
  %bytes = load <64 x i8>, ptr %address, align 1
  %on = icmp ne <64 x i8> %bytes, zeroinitializer
  %all = bitcast <64 x i1> %on to i64
  %count = call i64 @llvm.ctpop.i64(i64 %all)
  %found = add i64 %before, %count
  %base = add i64 %first, %at
  br label %write
write:
  %bits0 = phi i64 [%all, %step], [%bits{_AT_ONCE}, %write]
  %written = phi i64 [%before, %step], [%more, %write]
  %places = getelementptr i32, ptr %out, i64 %written{_WRITES}
  %more = add i64 %written, {_AT_ONCE}
  %is_left = icmp slt i64 %more, %found
  br i1 %is_left, label %write, label %stepped
stepped:
  %next = add i64 %at, 64
  %is_last = icmp eq i64 %next, %length
  %is_full = icmp sgt i64 %found, %most
  %done = or i1 %is_last, %is_full
  br i1 %done, label %end, label %step
end:
  %total = trunc i64 %found to i32
  ret i32 %total
}}
"""


def scanned(mask: NDArray[np.bool_], first: int, most: int) -> NDArray[np.int32]:
    """As `indices_in`."""
    if len(mask) < _MIN_FLAGS or not mask.flags.c_contiguous:
        return indices_in(mask, first, most)
    whole, most = len(mask) // _STEP * _STEP, min(most, len(mask))
    indices = np.empty(most + 2 * _STEP, np.int32)
    count = written_by_hand(_TEXT).call(_Block(address_of(mask), whole, first, address_of(indices), most))
    if whole < len(mask):
        last = indices_in(mask[whole:], first + whole, most)
        indices[count : (count := count + len(last))] = last
    return indices[:count]
