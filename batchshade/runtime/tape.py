"""The tape: append-only records that lanes write and Python reads afterwards.

Closures, the journal and a kernel's questions all live here. A record for `stride` lanes is a row of headers and then
a row for each value that is not constant. A lane's handle is the offset of its header, which holds the stride and the
number of the record's layout, so a handle alone is enough to read it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import ShadeError
from batchshade.lanes.graph import DTYPES, Node
from batchshade.lanes.host import Column

STRIDE_BITS = 15
MOST_LANES = (1 << STRIDE_BITS) - 1
MOST_WORDS = 1 << 26
Handles = NDArray[np.int32]


class TapeFullError(ShadeError):
    def __init__(self) -> None:
        super().__init__(f"a point's closures and printed lines need more than the limit of {MOST_WORDS >> 18} MB")


class Layout(NamedTuple):
    site: Hashable
    kinds: str
    constants: tuple[Node | None, ...]

    @classmethod
    def of(cls, site: Hashable, args: Sequence[Node]) -> Layout:
        return cls(site, "".join(arg.kind for arg in args), tuple(arg if arg.op == "const" else None for arg in args))


def header(layout_number: int, stride: int) -> int:
    if layout_number >> (31 - STRIDE_BITS):
        raise ShadeError(f"a group may build closures and print at {1 << (31 - STRIDE_BITS)} places at most")
    return layout_number << STRIDE_BITS | stride


class Tape:
    def __init__(self, layouts: Sequence[Layout] = (), capacity: int = 1) -> None:
        self.words = np.empty(capacity, np.int32)
        self.length = 1  # handle 0 stands for no record
        self.layouts = list(layouts)
        self._numbers: dict[Layout, int] = {}

    def reserve(self, total: int) -> None:
        if total > MOST_WORDS:
            raise TapeFullError
        if total > len(self.words):
            grown = np.empty(min(max(total, 2 * len(self.words)), MOST_WORDS), np.int32)
            grown[: self.length] = self.words[: self.length]
            self.words = grown

    def append(self, layout: Layout, columns: Sequence[Column]) -> Column:
        number = self._numbers.setdefault(layout, len(self.layouts))
        if number == len(self.layouts):
            self.layouts.append(layout)
        stored = [column for column, known in zip(columns, layout.constants, strict=True) if known is None]
        lanes = max((len(column) for column in stored if column.ndim), default=0)
        stride, start = lanes or 1, self.length
        stop = start + stride * (1 + len(stored))
        self.reserve(stop)
        rows = self.words[start:stop].reshape(-1, stride)
        rows[0] = header(number, stride)
        for row, column in zip(rows[1:], stored, strict=True):
            row[:] = column.view(np.int32)
        self.length = stop
        return np.arange(start, start + lanes, dtype=np.int32) if lanes else np.int32(start)

    def read(self, handles: Handles) -> Iterator[tuple[Any, NDArray[np.intp], list[Column]]]:
        """For each layout among these handles, none of them 0: its site, their positions, and their values."""
        headers = self.words.take(handles)
        numbers = headers >> STRIDE_BITS
        for number in np.flatnonzero(np.bincount(numbers)):
            positions = np.flatnonzero(numbers == number)
            offsets, strides = handles.take(positions).astype(np.intp), headers.take(positions) & MOST_LANES
            layout = self.layouts[number]
            columns: list[Column] = []
            for kind, known in zip(layout.kinds, layout.constants, strict=True):
                if known is None:
                    offsets += strides
                    columns.append(self.words.take(offsets).view(DTYPES[kind]))
                else:
                    columns.append(np.broadcast_to(known.data, positions.shape))
            yield layout.site, positions, columns
