"""The tape: append-only records that lanes write and Python reads afterwards.

Closures, the journal and a kernel's questions all live here. A record serves up to `width` lanes. It is the number
of its layout, then one word for each uniform value and `width` for each varying one; constants stay in the layout. A
handle is the record's offset times `LANES`, plus the lane.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError, PieceTooLargeError
from batchshade.lanes.graph import DTYPES, Node
from batchshade.lanes.host import Column
from batchshade.lanes.primitives import is_varying

LANE_BITS = 6
LANES = 1 << LANE_BITS
MAX_WORDS = 1 << (31 - LANE_BITS)
MAX_RECORDS = 100_000  # in the interpreter, which would take minutes to fill the tape for one point
_MIN_WORDS = 1 << 12
Handles = NDArray[np.int32]


def given_as_out() -> InputError:
    return InputError("this result was given to a later call as `out`, which took over its closures and strings")


class Field(NamedTuple):
    kind: str
    offset: int
    is_varying: bool


class Layout(NamedTuple):
    site: Hashable
    fields: tuple[Field | Node, ...]
    length: int

    @classmethod
    def of(cls, record: Node, varying: Sequence[bool], width: int) -> Layout:
        fields: dict[Node, Field | Node] = {}
        length = 1
        for arg, varies in zip(record.args, varying, strict=True):
            if arg.op == "const":
                fields[arg] = arg
            elif arg not in fields:
                fields[arg] = Field(arg.kind, length, varies)
                length += width if varies else 1
        return cls(record.data, tuple(fields[arg] for arg in record.args), length)


class Tape:
    def __init__(self, layouts: Sequence[Layout] = (), words: NDArray[np.int32] | None = None) -> None:
        self.words = np.empty(1, np.int32) if words is None else words
        self.length = 1  # handle 0 stands for no record
        self.layouts = list(layouts)
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._appended = 0
        self.strings: object = None  # keeps alive those that the records name

    def reserve(self, total: int) -> None:
        if total > MAX_WORDS or self._appended > MAX_RECORDS:
            limit = f"{MAX_RECORDS} of them, or {MAX_WORDS >> 18} MB"
            raise PieceTooLargeError(f"a point's closures and printed lines pass the limit of {limit}")
        if total > len(self.words):
            grown = np.empty(min(max(total, 4 * len(self.words), _MIN_WORDS), MAX_WORDS), np.int32)
            grown[: self.length] = self.words[: self.length]
            self.words = grown

    def release(self) -> NDArray[np.int32]:
        """Give up its memory, for another tape to use."""
        self.length = 0
        return self.words

    def reserve_about(self, total: int) -> None:
        self.reserve(min(total, MAX_WORDS // 4))

    def append(self, record: Node, columns: Sequence[Column]) -> Column:
        """The handles, uniform if all the columns are."""
        count = max([len(column) for column in columns if is_varying(column)], default=0)
        width = min(LANES, 1 << count.bit_length())
        varying = tuple(map(is_varying, columns))
        number = self._numbers.setdefault((record, width, varying), len(self.layouts))
        if number == len(self.layouts):
            self.layouts.append(Layout.of(record, varying, width))
        layout, start, (full, rest) = self.layouts[number], self.length, divmod(count, width)
        stop = start + (full + 1) * layout.length
        self._appended += 1
        self.reserve(stop)
        records, self.length = self.words[start:stop].reshape(full + 1, -1), stop
        records[:, 0], floats = number, records.view(np.float32)
        for field, column in zip(layout.fields, columns, strict=True):
            if isinstance(field, Field) and field.is_varying:
                words = column.view(np.int32)
                records[:full, field.offset : field.offset + width] = words[: full * width].reshape(full, width)
                records[full, field.offset : field.offset + rest] = words[full * width :]
            elif isinstance(field, Field):
                (floats if field.kind == "f" else records)[:, field.offset] = column
        if not count:
            return np.int32(start << LANE_BITS)
        offsets = np.arange(start, stop, layout.length, dtype=np.int32) << LANE_BITS
        return (offsets[:, None] + np.arange(width, dtype=np.int32)).ravel()[:count]

    def read(self, handles: Handles) -> Iterator[tuple[Any, NDArray[np.intp], list[Column]]]:
        """For each layout among these handles, none of them 0: its site, their positions, and their values."""
        if not self.length:
            raise given_as_out()
        all_records = (handles >> LANE_BITS).astype(np.intp)
        numbers = self.words.take(all_records)
        for number in np.flatnonzero(np.bincount(numbers)):
            positions = np.flatnonzero(numbers == number)
            records = all_records.take(positions)
            lanes = records + (handles.take(positions) & (LANES - 1))
            layout = self.layouts[number]
            columns = [
                self.words[field.offset :].take(lanes if field.is_varying else records).view(DTYPES[field.kind])
                if isinstance(field, Field)
                else np.broadcast_to(field.data, positions.shape)
                for field in layout.fields
            ]
            yield layout.site, positions, columns

    def read_one(self, handle: int) -> tuple[Any, list[Any]]:
        """One record's site, and its values as Python numbers."""
        record, lane = divmod(handle, LANES)
        layout = self.layouts[self.words[record]]
        return layout.site, [
            self.words[record + field.offset + lane * field.is_varying].view(DTYPES[field.kind]).item()
            if isinstance(field, Field)
            else field.data.item()
            for field in layout.fields
        ]
