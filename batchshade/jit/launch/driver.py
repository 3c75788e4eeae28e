"""Runs a kernel over a piece of a batch, with all that it may need of Python on the way."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.codegen.abi import ENDLESS_FUEL, LAUNCH_FUEL, Word, address_of
from batchshade.jit.codegen.answer_tables import Memo, supplied_by_the_launch
from batchshade.lanes.host import Buffer, Column, Depends, Service
from batchshade.runflags import Piece
from batchshade.runflags.flags import listed
from batchshade.runtime.host import Host
from batchshade.runtime.tape import Tape
from batchshade.stdlib.interning import hold
from batchshade.stdlib.rowwise import distinct_rows
from batchshade.support.threads import Task, cancel_or_wait_for

if TYPE_CHECKING:
    from batchshade.jit.compile.kernel import Kernel

_MAX_ANSWERS_KEPT = 1 << 12  # for one service, from piece to piece
_NO_PAIRS = np.empty((0, 2), np.int32)


class Shaded(NamedTuple):
    tape: Tape
    journals: NDArray[np.int32]  # rows of a point and its journal's handle, for those that have one
    replays: int = 0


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
        self.block[Word.FUEL], task = ENDLESS_FUEL, Task(self.kernel.native.call, self.block)

        def take_its_fuel() -> None:
            self.block[Word.FUEL] = -1  # the kernel counts fuel down, so a write may be lost

        try:
            task.start().result(self.host.check_deadline)
        finally:
            cancel_or_wait_for([task], take_its_fuel)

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
        if memo.count <= _MAX_ANSWERS_KEPT and not service.per_point:
            if service.depends is Depends.NOTHING:  # it outlives the call, and so must its strings
                memo.strings |= hold(rows)
            memo.is_shared = True
            self._kept(service)[service] = memo


_NOTHING_KNOWN = Memo()
NOTHING_RECORDED = Shaded(Tape(), _NO_PAIRS)
