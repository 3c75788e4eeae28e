"""A compiled function, and the launches that run it over a piece of a batch."""

from __future__ import annotations

import ctypes
import functools
import struct
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.abi import ENDLESS_FUEL, LAUNCH_FUEL, POLL_SECONDS, Resources, Signature, Storage, Word, address_of
from batchshade.jit.entry import ELEMENTS, emit_kernel, varying_params
from batchshade.jit.memo import Memo, supplied_by_the_launch
from batchshade.jit.native import NativeCode
from batchshade.jit.prepare import prepare
from batchshade.jit.recall import emitted_once
from batchshade.jit.target import Target, host_target
from batchshade.jit.width import width_for
from batchshade.lanes.graph import DTYPES, ZERO, Function, function_size
from batchshade.lanes.host import Buffer, Column, Depends, Service
from batchshade.lanes.primitives import is_varying
from batchshade.optimize.interleave import interleave
from batchshade.optimize.predicate import predicate
from batchshade.runflags import Piece
from batchshade.runflags.flags import listed
from batchshade.runtime.host import Host
from batchshade.runtime.tape import Tape
from batchshade.stdlib.interning import hold
from batchshade.stdlib.rowwise import distinct_rows
from batchshade.uniformity.analysis import Uniformity

_MOST_ANSWERS_KEPT = 1 << 12  # for one service, from piece to piece
_DONE = int(Word.DONE)  # a plain int, as an enum is slow to look up
_PROGRESS = "=3q8xq"  # START, COUNT, INDICES and FUEL, with none DONE
_READABLE = {kind: {np.dtype(code) for code in ELEMENTS if kind == "f" or code[0] != "f"} for kind in DTYPES}
_NO_POINTS = Piece(0, 0)
_NO_PAIRS = np.empty((0, 2), np.int32)


def readable(columns: Sequence[Column], kinds: Sequence[str]) -> list[Column]:
    """The columns, with those that a kernel cannot read in place converted."""
    return [
        column.astype(DTYPES[kind]) if is_varying(column) and column.dtype not in _READABLE[kind] else column
        for column, kind in zip(columns, kinds, strict=True)
    ]


def signature_of(inputs: Sequence[Column], outputs: Sequence[NDArray[Any]], *, has_journal: bool) -> Signature:
    """An output has a row for each point, and a column for each scalar."""
    stored: list[Storage] = []
    for array in outputs:
        scalars = array.shape[1]
        stored += [_storage(array.dtype, scalars * array.itemsize * array.flags.c_contiguous)] * scalars
    given = [_storage(column.dtype, column.strides[0]) if is_varying(column) else None for column in inputs]
    return Signature(tuple(given), tuple(stored), has_journal)


@functools.lru_cache(256)
def _storage(dtype: np.dtype[Any], stride: int) -> Storage:
    step, remainder = divmod(stride, dtype.itemsize)
    return Storage(dtype.str[1:], step if step in (1, 3) and not remainder else 0)


def _for_kernels(source: Function, signature: Signature, *, is_wide: bool) -> Function:
    """Its inputs are plain parameters during the rewrites, so that they keep their order."""
    varying = set(varying_params(source, signature))
    function = prepare(replace(source, bindings=None, derived={}))
    params = [new for old, new in zip(source.params, function.params, strict=True) if old in varying]
    function = predicate(function, Uniformity(function, params).varying)
    return replace(interleave(function) if is_wide else function, bindings=source.bindings)


class Shaded(NamedTuple):
    tape: Tape
    journals: NDArray[np.int32]  # rows of a point and its journal's handle, for those that have one
    replays: int = 0


class Kernel:
    def __init__(
        self,
        function: Function,
        signature: Signature,
        width: int | None = None,
        target: Target | None = None,
        *,
        may_emit: bool = True,
    ) -> None:
        """Unless it `may_emit`, raises `NotRecalledError` if no process has emitted this before."""
        self.signature, self.target = signature, target or host_target()
        self._source, self.width = function, width or 0  # until it is chosen
        self._function: Function | None = None
        variation = repr((type(self).__name__, signature, width, self.target))
        emitted = emitted_once(function, variation, self._emitted if may_emit else None)
        self.text, self.resources, self.width, self.may_stop, self.may_log = emitted
        self.memos: dict[Service, Memo] = {}
        self.tape_words_a_point = 1.0
        # Large enough to hide Python's share, and small enough to notice Ctrl-C soon and to bound the tape.
        most = 1 << 16 if self.resources.layouts else 1 << 19
        self.piece_size = max(1 << 12, min(most, (1 << 28) // (1 + function_size(function)) & ~63))
        self.native = NativeCode(self.text, self.target)
        resources = self.resources
        self.is_self_contained = not (resources.layouts or resources.buffers or resources.scratch_words)
        self._block_type = ctypes.c_int64 * resources.block_length
        uniform = {"f": "f12x", "i": "i12x", "b": "?15x"}
        inputs = (
            "Qq" if storage else uniform[p.kind] for p, storage in zip(function.params, signature.inputs, strict=True)
        )
        header, outputs = f"{_PROGRESS}{8 * (Word.FIRST_INPUT - Word.TAPE)}x", "Qq" * len(signature.outputs)
        self._packer = struct.Struct(f"{header}{''.join(inputs)}{outputs}{16 * len(resources.buffers)}x")

    @property
    def function(self) -> Function:
        """As it is emitted. Not a `cached_property`, whose lock in Python 3.11 a forked child would find held."""
        self._function = self._function or _for_kernels(self._source, self.signature, is_wide=self.width != 1)
        return self._function

    def _emitted(self) -> tuple[str, Resources, int, bool, bool]:
        *others, question = self.function.results
        self.width = self.width or width_for(self.function, self.target)
        may_log = self.signature.has_journal and others[-1] is not ZERO["i"]
        return *self.emit(), self.width, question is not ZERO["i"], may_log

    def emit(self) -> tuple[str, Resources]:
        return emit_kernel(self.function, self.signature, self.target, self.width)

    def load(self) -> Kernel:
        self.native.load()
        return self

    def block(self, fields: Sequence[Any], piece: Piece = _NO_POINTS) -> Any:
        """A new block. The arrays behind it must outlive its use."""
        (start, count, indices), words = piece, self._block_type()
        self._packer.pack_into(
            words, 0, start, count, 0 if indices is None else address_of(indices), LAUNCH_FUEL, *fields
        )
        return words

    def fields(self, inputs: Sequence[Column], outputs: Sequence[NDArray[Any]]) -> list[Any]:
        """The value of each uniform input, and the address and stride of every other input and each output."""
        fields: list[Any] = []
        for column in inputs:
            fields += (address_of(column), column.strides[0]) if is_varying(column) else (column,)
        for array in outputs:
            start, (stride, step) = address_of(array), array.strides
            for scalar in range(array.shape[1]):
                fields += (start + scalar * step, stride)
        return fields

    def run(self, fields: Sequence[Any], piece: Piece, host: Host, spare: NDArray[np.int32] | None = None) -> Shaded:
        """`spare` is memory that the tape may use."""
        block = self.start(fields, piece) if self.is_self_contained else self.block(fields, piece)
        return _NOTHING_RECORDED if block is None else Launch(self, block, piece, host, spare).finish()

    def start(self, fields: Sequence[Any], piece: Piece) -> Any:
        """For a self-contained kernel. Gives None, or the block to go on from if it ran out of fuel."""
        self.native.call(block := self.block(fields, piece))
        return None if block[_DONE] == piece.count else block


class Launch:
    """Runs a piece, then answers the points that stopped and runs them again, until none does."""

    def __init__(self, kernel: Kernel, block: Any, piece: Piece, host: Host, spare: Any) -> None:
        self.kernel, self.piece, self.host, resources = kernel, piece, host, kernel.resources
        self.block = block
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
            piece, replays, block[Word.QUESTION_COUNT], block[Word.DONE] = listed(points), replays + 1, 0, 0
        if self.slack and not replays:
            self.kernel.tape_words_a_point = 1.1 * self.tape.length / piece.count
        return Shaded(self.tape, self.journals[: block[Word.JOURNAL_COUNT]], replays)

    def _run(self, piece: Piece) -> None:
        block, tape = self.block, self.tape
        block[Word.START], block[Word.COUNT] = piece.start, piece.count
        block[Word.INDICES] = 0 if piece.indices is None else address_of(piece.indices)
        buffers = []
        for buffer, word in self.kernel.resources.buffers.items():
            buffers.append(self._words(buffer))
            block[word], block[word + 1] = address_of(buffers[-1]), len(buffers[-1])
        is_long = False
        while block[Word.DONE] < piece.count:
            if self.slack:
                block[Word.TAPE], block[Word.TAPE_LENGTH] = address_of(tape.words), tape.length
                block[Word.TAPE_CAPACITY] = len(tape.words) - self.slack
            if is_long:
                self._call_on_a_worker()
            else:
                block[Word.FUEL] = LAUNCH_FUEL
                self.kernel.native.call(block)
            if self.slack and block[Word.TAPE_LENGTH] >= block[Word.TAPE_CAPACITY]:
                tape.length = len(tape.words)
                tape.reserve(tape.length + 2 * self.slack)
            else:
                tape.length, is_long = max(1, block[Word.TAPE_LENGTH]), True

    def _call_on_a_worker(self) -> None:
        """So that this thread can notice Ctrl-C and the timeout."""
        # Not Thread.join, which takes a running thread for finished once Ctrl-C has interrupted it.
        self.block[Word.FUEL], finished = ENDLESS_FUEL, threading.Event()

        def call() -> None:
            self.kernel.native.call(self.block)
            finished.set()

        worker = threading.Thread(target=call, daemon=True)
        try:
            worker.start()
            while not finished.wait(POLL_SECONDS):
                self.host.check_deadline()
        finally:
            self.block[Word.FUEL] = -1
            while worker.ident and not finished.wait(POLL_SECONDS / 10):
                self.block[Word.FUEL] = -1  # the kernel counts fuel down, so a write may be lost

    def _words(self, buffer: Buffer) -> NDArray[np.int32]:
        return self._memo(*buffer.static).words if buffer.words is supplied_by_the_launch else self.host.words(buffer)

    def _kept(self, service: Service) -> dict[Service, Memo]:
        if service.depends is Depends.NOTHING:
            return self.kernel.memos
        return self.host.keep(Memo, dict) if service.depends is Depends.BATCH else self.memos

    def _memo(self, service: Any) -> Memo:
        if service not in self.memos:
            self.memos[service] = self._kept(service).get(service, _NOTHING_KNOWN)
            self.host.strings.update(self.memos[service].strings)
        return self.memos[service]

    def _answer(self, handles: NDArray[np.int32]) -> None:
        asked: dict[Service, list[list[Column]]] = {}
        for question, _, columns in self.tape.read(handles):
            asked.setdefault(question.service, []).append(columns)
        for service, parts in asked.items():
            columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
            first = np.argsort(columns[0]) if service.per_point else np.sort(distinct_rows(columns)[0])
            keys = [column[first] for column in columns]
            answers = self.host.answer(service, keys)
            if service.depends is not Depends.MISS:
                self._remember(service, keys, answers)

    def _remember(self, service: Service, keys: list[Column], answers: list[Column]) -> None:
        words = [column.view(np.int32) for column in np.broadcast_arrays(*keys, *answers)]
        rows = np.stack(words, axis=-1).reshape(-1, len(words))
        memo = self.memos[service] = self._memo(service).extended(rows, len(keys))
        if memo.count <= _MOST_ANSWERS_KEPT and not service.per_point:
            if service.depends is Depends.NOTHING:  # it outlives the call, and so must its strings
                memo.strings |= hold(rows)
            memo.is_shared = True
            self._kept(service)[service] = memo


_NOTHING_KNOWN = Memo()
_NOTHING_RECORDED = Shaded(Tape(), _NO_PAIRS)
