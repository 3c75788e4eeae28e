"""A kernel with its arguments, and the driver that finishes every point: run, answer the points that stopped, run
those again. Python, numba, the path tracer's stages and GPUs all launch through this.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import PieceTooLargeError
from batchshade.jit.codegen.abi import ENDLESS_FUEL, LAUNCH_FUEL, Word, address_of
from batchshade.jit.codegen.answer_tables import AnswerTable, supplied_by_the_launch
from batchshade.jit.compile.kernel import Kernel
from batchshade.lanes.host import Buffer, Column, Depends, Service
from batchshade.runflags import Piece
from batchshade.runflags.flags import listed
from batchshade.runtime.host import Host
from batchshade.runtime.tape import Tape
from batchshade.stdlib.interning import hold
from batchshade.stdlib.rowwise import distinct_rows
from batchshade.support.threads import run_together

_MAX_ANSWERS_KEPT = 1 << 12  # for one service, from piece to piece
_NO_PAIRS = np.empty((0, 2), np.int32)
_NOTHING_KNOWN = AnswerTable()
# Plain ints, as an enum is slow to look up.
_START, _COUNT, _INDICES, _DONE, _FUEL, _TAPE, _TAPE_LENGTH, _TAPE_CAPACITY = map(int, list(Word)[:8])
_JOURNAL_COUNT, _QUESTION_COUNT = int(Word.JOURNAL_COUNT), int(Word.QUESTION_COUNT)


class BoundKernel:
    """It owns the block, the tape and all else that the block points to. `arrays` are those behind the `fields`.

    The host supplies buffers, answers and the deadline. `spare` is memory that the tape may use.
    """

    def __init__(self, kernel: Kernel, fields: Sequence[Any], arrays: object, host: Host, spare: Any = None) -> None:
        self.kernel, self.host, self.block, resources = kernel, host, kernel.block(fields), kernel.resources
        self.tape, self._slack = Tape(list(resources.layouts), spare), resources.longest_record
        self.replays = 0
        self._lists = dict.fromkeys((Word.JOURNALS, Word.QUESTIONS), _NO_PAIRS)
        self._memory: dict[int, object] = {-1: arrays}
        self._tables: dict[Service, AnswerTable] = {}
        if resources.scratch_words:
            self._give_room(Word.SCRATCH, np.empty(resources.scratch_words, np.int32))
        self._give_buffers()

    @property
    def journals(self) -> NDArray[np.int32]:
        """Rows of a point and its journal's handle, for those that have one."""
        return self._lists[Word.JOURNALS][: self.block[_JOURNAL_COUNT]]

    def reserve(self, count: int, tape_words: int) -> None:
        """Room for what so many more points may leave behind."""
        if self._slack:
            for word, is_used in zip(self._lists, (self.kernel.may_log, self.kernel.may_stop), strict=True):
                if is_used and len(self._lists[word]) < (length := self.block[word + 1]) + count:
                    grown = np.empty((length + count, 2), np.int32)
                    grown[:length] = self._lists[word][:length]
                    self._lists[word] = self._give_room(word, grown)
            self._grow_tape(self.tape.reserve_about, self.tape.length + tape_words + 4 * self._slack)

    def run(self, piece: Piece) -> None:
        """Records and journals are added to those that are there."""
        block, kernel, recorded, printed = self.block, self.kernel, self.tape.length, self.block[_JOURNAL_COUNT]
        block[_QUESTION_COUNT], self.replays = 0, 0
        self.reserve(piece.count, int(kernel.tape_words_a_point * piece.count))
        try:
            self._run_once(piece)
            while block[_QUESTION_COUNT]:
                points, handles = self._lists[Word.QUESTIONS][: block[_QUESTION_COUNT]].T.copy()
                self._answer(handles)
                self.host.check_deadline()
                self._give_buffers()
                block[_QUESTION_COUNT], self.replays = 0, self.replays + 1
                self._run_once(listed(points))
        except PieceTooLargeError:
            block[_JOURNAL_COUNT] = printed  # these points will run again
            raise
        if self._slack and not self.replays:
            kernel.tape_words_a_point = 1.1 * (self.tape.length - recorded) / piece.count

    def _run_once(self, piece: Piece) -> None:
        block = self.block
        block[_START], block[_COUNT], block[_INDICES], block[_DONE] = piece.start, piece.count, 0, 0
        if piece.indices is not None:
            self._give(_INDICES, piece.indices)
        self._submit()

    def _grow_tape(self, reserve: Callable[[int], None], total: int) -> None:
        reserve(total)
        self._give_room(_TAPE, self.tape.words)
        self.block[_TAPE_CAPACITY] = len(self.tape.words) - self._slack

    # A device overrides these three: where memory is, and how the kernel is started.

    def _give(self, word: int, array: NDArray[Any]) -> NDArray[Any]:
        """Point this word of the block at what the array holds."""
        self._memory[word], self.block[word] = array, address_of(array)
        return array

    _give_room = _give  # for the kernel to write in

    def _submit(self) -> None:
        """The kernel pauses when its tape is full or its fuel spent, and goes on from the packet that it was in."""
        block, tape, call, is_long = self.block, self.tape, self.kernel.code.call, False
        while block[_DONE] < block[_COUNT]:
            block[_TAPE_LENGTH], block[_FUEL] = tape.length, ENDLESS_FUEL if is_long else LAUNCH_FUEL
            if is_long:  # on another thread, so that this one can notice Ctrl-C and the timeout
                run_together([lambda: call(block)], lambda: block.__setitem__(_FUEL, -1), self.host.check_deadline)
            else:
                call(block)
            if self._slack and block[_TAPE_LENGTH] >= block[_TAPE_CAPACITY]:
                tape.length = len(tape.words)
                self._grow_tape(tape.reserve, tape.length + 2 * self._slack)
            else:
                tape.length, is_long = block[_TAPE_LENGTH], True

    def _give_buffers(self) -> None:
        for buffer, word in self.kernel.resources.buffers.items():
            self._give_buffer(buffer, word)

    def _give_buffer(self, buffer: Buffer, word: int) -> None:
        is_table = buffer.words is supplied_by_the_launch
        self.block[word + 1] = self._give(
            word, self._table(*buffer.static).words if is_table else self.host.words(buffer)
        ).size

    def _lasting_tables(self, service: Service) -> dict[Service, AnswerTable]:
        if service.depends is Depends.NOTHING:
            return self.kernel.answers
        return self.host.keep(AnswerTable, dict) if service.depends is Depends.BATCH else self._tables

    def _table(self, service: Any) -> AnswerTable:
        if service not in self._tables:
            self._tables[service] = self._lasting_tables(service).get(service, _NOTHING_KNOWN)
            self.host.strings.update(self._tables[service].strings)
        return self._tables[service]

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
        table = self._tables[service] = self._table(service).extended(rows, len(keys))
        if table.count <= _MAX_ANSWERS_KEPT and not service.per_point:
            if service.depends is Depends.NOTHING:  # it outlives the call, and so must its strings
                table.strings |= hold(rows)
            table.is_shared = True
            self._lasting_tables(service)[service] = table


def in_pieces_that_fit(shade: Callable[[Piece], object], piece: Piece) -> None:
    try:
        shade(piece)
        return
    except PieceTooLargeError:
        if piece.count == 1:
            raise
    # One point first: if that is too much, there is no need to find out by halves.
    for start, stop in itertools.pairwise(sorted({0, 1, piece.count // 2, piece.count})):
        in_pieces_that_fit(shade, piece.part(start, stop))
