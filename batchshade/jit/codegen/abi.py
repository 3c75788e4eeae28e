"""A kernel's calling convention: `int32 kernel(int64 *block)`, which shades points until it is done or must pause."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from numpy.typing import NDArray

from batchshade.lanes.graph import LocalArray
from batchshade.lanes.host import Buffer
from batchshade.runtime.tape import Layout

LAUNCH_FUEL = 1 << 20  # loop rounds before a launch counts as long
ENDLESS_FUEL = 1 << 62  # for a long launch, which another thread watches, and stops by taking its fuel away
_OBJECT_HEADER = object.__basicsize__
_pointer_at = ctypes.c_size_t.from_address


def address_of(array: NDArray[Any]) -> int:
    """As NumPy's own PyArray_DATA reads it. `array.ctypes.data` takes several times as long."""
    return _pointer_at(id(array) + _OBJECT_HEADER).value


class Word(IntEnum):
    """The start of the block. Then come two words for each input, each output scalar and each buffer.

    For a varying input or an output they are the address of point 0 and the stride in bytes; a uniform input has its
    bits in the low half of the first. For a buffer they are its address and its length in words.
    """

    START = 0  # the first point, if INDICES is null
    COUNT = 1
    INDICES = 2  # the address of COUNT int32 point numbers
    DONE = 3  # how many of them are finished; the kernel starts there and moves it on
    FUEL = 4  # loop rounds left; below zero, the kernel pauses
    TAPE = 5
    TAPE_LENGTH = 6  # past TAPE_CAPACITY when the kernel paused for lack of room
    TAPE_CAPACITY = 7
    SCRATCH = 8
    JOURNALS = 9  # the address of room for COUNT pairs of int32: a point, and its journal's handle
    JOURNAL_COUNT = 10
    QUESTIONS = 11  # likewise, for points that stopped, and the handle of what they asked
    QUESTION_COUNT = 12
    FIRST_INPUT = 13


class Storage(NamedTuple):
    """How a varying input or an output lies in memory."""

    dtype: str  # NumPy's code, without byte order: f4, f8, i4, i8, u1 or b1
    step: int  # elements from point to point, if that is 1 or 3; else 0, and the stride is read at run time


class Signature(NamedTuple):
    inputs: tuple[Storage | None, ...]  # None for a uniform one
    # For each scalar. With a step of 3, three in a row are the components of one array.
    outputs: tuple[Storage, ...]
    has_journal: bool


@dataclass
class Resources:
    """What the emitter found that a launch must supply."""

    first_buffer: int  # a word of the block; 0 for a library function, which is given its buffers as arguments
    buffers: dict[Buffer, int] = field(default_factory=dict)
    layouts: dict[Layout, int] = field(default_factory=dict)
    arrays: dict[LocalArray, int] = field(default_factory=dict)
    scratch_words: int = 0

    @classmethod
    def for_kernel(cls, signature: Signature) -> Resources:
        return cls(Word.FIRST_INPUT + 2 * (len(signature.inputs) + len(signature.outputs)))

    @property
    def is_of_library(self) -> bool:
        return not self.first_buffer

    @property
    def longest_record(self) -> int:
        return max((layout.length for layout in self.layouts), default=0)

    @property
    def block_length(self) -> int:
        return self.first_buffer + 2 * len(self.buffers)
