"""A compiled function, and the launches that run it over a piece of a batch."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.abi import Signature, Storage, Word
from batchshade.jit.entry import ELEMENTS, emit_kernel, storage_of, varying_params
from batchshade.jit.memo import Memo, supplied_by_the_launch
from batchshade.jit.native import NativeCode
from batchshade.jit.prepare import prepare
from batchshade.jit.target import Target, host_target
from batchshade.jit.width import choose_width
from batchshade.lanes.graph import DTYPES, ZERO, Function, function_size
from batchshade.lanes.host import Column, Depends, Service
from batchshade.lanes.primitives import is_varying
from batchshade.optimize.predicate import predicate
from batchshade.runflags import Piece
from batchshade.runflags.flags import listed
from batchshade.runtime.host import Host
from batchshade.runtime.tape import Tape
from batchshade.stdlib.rowwise import distinct_rows
from batchshade.uniformity.analysis import Uniformity

_FUEL = 1 << 20  # loop rounds before a launch counts as long
_MOST_ANSWERS_KEPT = 1 << 12  # for one service, from piece to piece
_POLL_SECONDS = 0.01
_NO_PAIRS = np.empty((0, 2), np.int32)


def readable(columns: Sequence[Column], kinds: Sequence[str]) -> list[Column]:
    """The columns, with those that a kernel cannot read in place converted."""
    return [
        column.astype(DTYPES[kind]) if is_varying(column) and not _is_readable(column, kind) else column
        for column, kind in zip(columns, kinds, strict=True)
    ]


def _is_readable(column: NDArray[Any], kind: str) -> bool:
    return column.dtype.isnative and column.dtype.str[1:] in ELEMENTS and (kind == "f" or column.dtype.kind != "f")


def signature_of(inputs: Sequence[Column], outputs: Sequence[NDArray[Any]], *, has_journal: bool) -> Signature:
    """An output has a row for each point, and a column for each scalar."""
    stored: list[Storage] = []
    for array in outputs:
        dtype, scalars = array.dtype.str[1:], array.shape[1]
        stored += [Storage(dtype, scalars if scalars in (1, 3) and array.flags.c_contiguous else 0)] * scalars
    given = tuple(storage_of(each.dtype.str[1:], each.strides[0]) if is_varying(each) else None for each in inputs)
    return Signature(given, tuple(stored), has_journal)


def address_of(array: NDArray[Any]) -> int:
    return array.ctypes.data


class Shaded(NamedTuple):
    tape: Tape
    journals: NDArray[np.int32]  # rows of a point and its journal's handle, for those that have one
    replays: int = 0


class Kernel:
    def __init__(
        self, function: Function, signature: Signature, width: int | None = None, target: Target | None = None
    ) -> None:
        self.signature, self.target = signature, target or host_target()
        # With the inputs as plain parameters, their order survives the rewrites.
        varying = [function.params.index(param) for param in varying_params(function, signature)]
        function, bindings = prepare(replace(function, bindings=None, derived={})), function.bindings
        function = predicate(function, Uniformity(function, [function.params[at] for at in varying]).varying)
        self.function = function = replace(function, bindings=bindings)
        self.width = width or choose_width(function, [function.params[at] for at in varying], self.target)
        self.text, self.resources = emit_kernel(function, signature, self.target, self.width)
        self.may_stop = function.results[-1] is not ZERO["i"]
        self.may_log = signature.has_journal and function.results[-2] is not ZERO["i"]
        self.memos: dict[Service, Memo] = {}
        self.tape_words_a_point = 1.0
        # Large enough to hide Python's share, and small enough to notice Ctrl-C soon and to bound the tape.
        most = 1 << 16 if self.resources.layouts else 1 << 19
        self.piece_size = max(1 << 12, min(most, (1 << 28) // (1 + function_size(function)) & ~63))
        self.native = NativeCode(self.text, self.target)

    @property
    def is_cached(self) -> bool:
        return self.native.is_cached

    def load(self) -> Kernel:
        self.native.load()
        return self

    def block(self, inputs: Sequence[Column], outputs: Sequence[NDArray[Any]]) -> list[int]:
        """The block's words for these arrays, which must outlive its use."""
        words = [0] * Word.FIRST_INPUT
        for column in inputs:
            if is_varying(column):
                words += (address_of(column), column.strides[0])
            else:
                words += (int(column.view(np.int32) if column.itemsize == 4 else column), 0)
        for array in outputs:
            start, (stride, step) = address_of(array), array.strides
            for scalar in range(array.shape[1]):
                words += (start + scalar * step, stride)
        return words + [0, 0] * len(self.resources.buffers)

    def run(self, block: list[int], piece: Piece, host: Host, spare: NDArray[np.int32] | None = None) -> Shaded:
        """`spare` is memory that the tape may use."""
        return _Launch(self, block, piece, host, spare).finish()


class _Launch:
    """Runs a piece, then answers the points that stopped and runs them again, until none does."""

    def __init__(self, kernel: Kernel, words: list[int], piece: Piece, host: Host, spare: Any) -> None:
        self.kernel, self.piece, self.host, resources = kernel, piece, host, kernel.resources
        self.block = block = (ctypes.c_int64 * len(words))()
        block[:] = words
        self.tape = Tape(list(resources.layouts), spare)
        self.slack = max((layout.length for layout in resources.layouts), default=0)
        self.journals = np.empty((piece.count, 2), np.int32) if kernel.may_log else _NO_PAIRS
        self.questions = np.empty((piece.count, 2), np.int32) if kernel.may_stop else _NO_PAIRS
        self.scratch = np.empty(resources.scratch_words, np.int32)
        for word, array in (
            (Word.JOURNALS, self.journals),
            (Word.QUESTIONS, self.questions),
            (Word.SCRATCH, self.scratch),
        ):
            if array.size:
                block[word] = address_of(array)
        self.memos: dict[Service, Memo] = {}

    def finish(self) -> Shaded:
        block, piece, replays = self.block, self.piece, 0
        if self.slack:
            self.tape.reserve_about(int(self.kernel.tape_words_a_point * piece.count) + 4 * self.slack)
        while True:
            self._run(piece)
            if not block[Word.QUESTION_COUNT]:
                break
            points, handles = self.questions[: block[Word.QUESTION_COUNT]].T.copy()
            self._answer(handles)
            self.host.check_deadline()
            piece, replays, block[Word.QUESTION_COUNT] = listed(points), replays + 1, 0
        if self.slack and not replays:
            self.kernel.tape_words_a_point = 1.1 * self.tape.length / piece.count
        return Shaded(self.tape, self.journals[: block[Word.JOURNAL_COUNT]], replays)

    def _run(self, piece: Piece) -> None:
        block, tape = self.block, self.tape
        block[Word.START], block[Word.COUNT], block[Word.DONE] = piece.start, piece.count, 0
        block[Word.INDICES] = 0 if piece.indices is None else address_of(piece.indices)
        buffers = []
        for buffer, word in self.kernel.resources.buffers.items():
            is_memo = buffer.words is supplied_by_the_launch
            buffers.append(self._memo(*buffer.static).words if is_memo else self.host.words(buffer))
            block[word], block[word + 1] = address_of(buffers[-1]), len(buffers[-1])
        is_long = False
        while block[Word.DONE] < piece.count:
            if self.slack:
                block[Word.TAPE], block[Word.TAPE_LENGTH] = address_of(tape.words), tape.length
                block[Word.TAPE_CAPACITY] = len(tape.words) - self.slack
            if is_long:
                self._call_on_a_worker()
            else:
                block[Word.FUEL] = _FUEL
                self.kernel.native.call(block)
            if self.slack and block[Word.TAPE_LENGTH] >= block[Word.TAPE_CAPACITY]:
                tape.length = len(tape.words)
                tape.reserve(tape.length + 2 * self.slack)
            else:
                tape.length, is_long = max(1, block[Word.TAPE_LENGTH]), True

    def _call_on_a_worker(self) -> None:
        """So that this thread can notice Ctrl-C and the timeout."""
        self.block[Word.FUEL] = 1 << 62
        worker = threading.Thread(target=self.kernel.native.call, args=(self.block,), daemon=True)
        worker.start()
        try:
            while worker.is_alive():
                worker.join(_POLL_SECONDS)
                self.host.check_deadline()
        finally:
            while worker.is_alive():  # the kernel counts fuel down, so one write may be lost
                self.block[Word.FUEL] = -1
                worker.join(_POLL_SECONDS / 10)

    def _kept(self, service: Service) -> dict[Service, Memo]:
        if service.depends is Depends.NOTHING:
            return self.kernel.memos
        return self.host.keep(Memo, dict) if service.depends is Depends.BATCH else self.memos

    def _memo(self, service: Any) -> Memo:
        if service not in self.memos:
            self.memos[service] = self._kept(service).get(service, _NOTHING_KNOWN)
        return self.memos[service]

    def _answer(self, handles: NDArray[np.int32]) -> None:
        asked: dict[Service, list[list[Column]]] = {}
        for question, _, columns in self.tape.read(handles):
            asked.setdefault(question.service, []).append(columns)
        for service, parts in asked.items():
            columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
            first = np.sort(distinct_rows(columns)[0]) if columns else None
            keys = [column[first] for column in columns]
            answers = self.host.answer(service, keys)
            if service.depends is not Depends.MISS:
                memo = self.memos[service] = self._memo(service).extended(keys, answers)
                if len(memo) <= _MOST_ANSWERS_KEPT:
                    self._kept(service)[service] = memo


_NOTHING_KNOWN = Memo()
