"""Kernels from plain functions over the lane primitives, and the arrays of records that they read and write.

A record is a NamedTuple whose fields are `Float`, `Int` or `Vec`.
"""

from __future__ import annotations

import functools
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.codegen.abi import Signature, Storage, address_of
from batchshade.jit.codegen.streaming import Patterned, emit_streaming
from batchshade.jit.codegen.width import WIDTHS
from batchshade.jit.compile.kernel import Kernel, fields_of
from batchshade.jit.launch.bound import BoundKernel
from batchshade.lanes import Buffer, Float, Int, Vec, gather, trees
from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.values import building
from batchshade.optimize import optimize
from batchshade.runflags import Piece
from batchshade.runtime.host import Host
from batchshade.support.recursion import deep_recursion
from batchshade.support.threads import check_stop

Record = TypeVar("Record")
Arrays = Mapping[str, NDArray[Any]]

_STORAGE = {"f": Storage("f4", 1), "i": Storage("i4", 1)}
_LINE_WORDS = 16


@functools.cache
def _fields(record: Any) -> dict[str, tuple[Any, range]]:
    """Each field's class, and the words that it takes."""
    fields, start = {}, 0
    for name, cls in typing.get_type_hints(record).items():
        fields[name] = cls, range(start, start := start + (3 if cls is Vec else 1))
    return fields


def _size(record: Any) -> int:
    return sum(len(words) for _, words in _fields(record).values())


def _made(record: Any, scalar: Callable[[str, int], Any]) -> Any:
    """`scalar(kind, word)` gives each number of the record."""
    return record(
        *(
            Vec(*(scalar("f", word) for word in words)) if cls is Vec else scalar(cls.kind, words[0])
            for cls, words in _fields(record).values()
        )
    )


def _from_word(arrays: Arrays, name: str, start: int) -> NDArray[Any]:
    return arrays[name].reshape(-1, copy=False)[start:]


def _from_row(arrays: Arrays, name: str, row: int) -> NDArray[Any]:
    return _from_word(arrays, name, row * arrays[name].shape[-1])


def _read(buffer: Buffer, index: Int, kind: str) -> Any:
    bits = gather(buffer, index)
    return bits.as_float() if kind == "f" else bits


def word(name: str, index: Int | int, kind: str = "f", offset: int = 0) -> Any:
    """An element of the array that is bound under this name."""
    return _read(Patterned(name, _from_word, (name, offset)), Int.of(index), kind)


def consecutive(name: str, uniform: Int, point: Int, kind: str, row: int) -> Any:
    """From `aligned_rows`, at a place past the start of a row. `point` must be the record's own number."""
    return _read(Patterned(name, _from_row, (name, row), 1, is_sure=True), uniform + point, kind)


def row_of(record: type[Record], name: str, index: Int | int = 0) -> Record:
    """From an array that `packed` made. Fields that go unused are never read."""
    return cast(Record, _made(record, functools.partial(word, name, Int.of(index) * _size(record))))


def column_of(record: type[Record], name: str, index: Int) -> Record:
    """From the `words` of a `Columns`."""
    return cast(Record, _made(record, lambda kind, row: _read(Patterned(name, _from_row, (name, row), 1), index, kind)))


class Columns:
    """Records with an array for each number. `columns["name"]` has shape (3, n) for a `Vec`, and otherwise (n,)."""

    def __init__(self, record: Any, count: int, words: NDArray[np.int32] | None = None) -> None:
        self.words = aligned_rows(_size(record), count) if words is None else words
        self.step = self.words.strides[0] // 4  # from one row to the next
        self.record, self._views = (
            record,
            {
                name: self.words[at.start : at.stop].view(np.float32)
                if cls is Vec
                else self.words[at[0]].view(DTYPES[cls.kind])
                for name, (cls, at) in _fields(record).items()
            },
        )

    def __getitem__(self, name: str) -> Any:
        return self._views[name]

    def fill(self, count: int, **fields: Any) -> None:
        """Set the first `count` records from single values, or from arrays with a row for each."""
        for name, value in fields.items():
            self._views[name].T[:count] = value


def aligned_rows(rows: int, count: int) -> NDArray[np.int32]:
    """Each has room for a packet past its end, and an odd number of cache lines, lest rows compete for them."""
    length = ((count + max(WIDTHS)) // _LINE_WORDS + 1 | 1) * _LINE_WORDS
    memory = np.zeros(rows * length + _LINE_WORDS, np.int32)
    return memory[-address_of(memory) // 4 % _LINE_WORDS :][: rows * length].reshape(rows, length)


def packed(record: Any, count: int, **fields: Any) -> Columns:
    """Records that lie one after another, in `words.T`, for kernels to look up."""
    columns = Columns(record, count, np.zeros((count, _size(record)), np.int32).T)
    columns.fill(count, **fields)
    return columns


class LaneKernel:
    """`body` takes a record of each type in `inputs` and returns a list of records. It leaves `None` fields alone.

    It is compiled in the background, until `bind` needs it.
    """

    def __init__(self, body: Callable[..., Sequence[Any]], *inputs: Any, width: int | None = None) -> None:
        with deep_recursion():
            with building(Builder()) as builder:
                records = [
                    _made(each, lambda kind, _: trees.CLASS_OF_KIND[kind](builder.param(kind))) for each in inputs
                ]
                written = [list(_written(record)) for record in body(*records)]
            function = optimize(builder.finish("stage", [node for each in written for _, node in each]))
            stored = (tuple(_STORAGE[node.kind] for node in nodes) for nodes in (function.params, function.results))
        self._kernel = Kernel(function, Signature(next(stored), next(stored), False), width, emit=emit_streaming)
        self._kernel.code.start()
        self._rows = [[row for row, _ in each] for each in written]

    def bind(self, inputs: Sequence[Columns], outputs: Sequence[Columns], arrays: Arrays) -> Callable[[int], None]:
        """A function that runs the kernel over that many records. An output may be an input too."""
        self._kernel.code.load_with_retry(check_stop)
        read = [row for each in inputs for row in each.words]
        written = [
            columns.words[row, :, None] for columns, rows in zip(outputs, self._rows, strict=True) for row in rows
        ]
        bound = BoundKernel(self._kernel, fields_of(read, written), (read, written), cast(Host, _NamedArrays(arrays)))
        return lambda count: bound.run(Piece(0, count))


class _NamedArrays(dict[str, NDArray[Any]]):
    """All that a stage needs of a host."""

    check_deadline = staticmethod(check_stop)

    def words(self, buffer: Buffer) -> NDArray[np.int32]:
        return buffer.words(self, *buffer.static)


def _written(record: Any) -> Iterator[tuple[int, Any]]:
    for value, (cls, rows) in zip(record, _fields(record.__class__).values(), strict=True):
        if value is not None:
            scalars = value if isinstance(value, tuple) else [value] * len(rows)
            for row, scalar in zip(rows, scalars, strict=True):
                if scalar is not None:
                    yield row, (Float if cls is Vec else cls).of(scalar).node


def only_fields(record: type[Record], **fields: Any) -> Record:
    """A record for a kernel to return, which leaves its other fields alone."""
    return record(**dict.fromkeys(typing.get_type_hints(record)) | fields)
