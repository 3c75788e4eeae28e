"""One call to `shade`: the batch cut into pieces, each run by an engine, on one thread or several."""

from __future__ import annotations

import itertools
import os
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.api.outputs import as_rows
from batchshade.api.result import Result
from batchshade.api.variant import Variant
from batchshade.errors import PieceTooLargeError
from batchshade.jit.compile.kernel import Kernel, readable, signature_of
from batchshade.jit.launch import library_calls as library
from batchshade.jit.launch import work_sharing as team
from batchshade.jit.launch.scan import scanned
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import NestingTracker, Piece, Runflags
from batchshade.runflags.flags import indices_in
from batchshade.runtime.host import Host
from batchshade.runtime.interpreter import Interpreter
from batchshade.runtime.journal import Line, compile_log, read_journal
from batchshade.runtime.tape import Tape
from batchshade.support.recursion import deep_recursion
from batchshade.support.threads import Task, cancel_or_wait_for
from batchshade.uniformity.adjust import Policy
from batchshade.uniformity.statistics import Statistics

MIN_SHARE = 1 << 11  # points worth handing to another thread
_MAX_THREADS = max(32, os.cpu_count() or 1)


class Job:
    def __init__(
        self,
        variant: Variant,
        host: Host,
        flags: Runflags,
        result: Result,
        engine: str,
        policy: Policy,
        spare: list[Any],
    ) -> None:
        self.variant, self.host, self.flags, self.result = variant, host, flags, result
        self.engine, self.policy, self.spare = engine, policy, spare
        self.outputs = [as_rows(name, array) for name, array in result.arrays.items()]
        self.given = host.inputs(variant.questions)
        self.inputs = readable(self.given, variant.kinds)
        self.signature = signature_of(self.inputs, self.outputs, has_journal=True)
        self.left, result.strings = flags.on, host.strings
        self.lines: list[tuple[int, list[Line]]] = []
        self._lock = threading.Lock()

    def separate_inputs_from_outputs(self) -> None:
        """A point that runs again must not read what it wrote."""
        self.inputs = [
            column.copy()
            if is_varying(column) and any(np.may_share_memory(column, o) for o in self.outputs)
            else column
            for column in self.inputs
        ]
        self.signature = signature_of(self.inputs, self.outputs, has_journal=True)

    def run(self, threads: int) -> None:
        if self.engine == "jit":
            self.variant.kernel(self.signature, self.host.check_deadline)
        elif self.engine == "auto" and not self.kernel():
            self.variant.consider_promotion(self.signature, self.flags.on * self.variant.least_seconds_a_point)
        threads = min(threads, self.flags.on // MIN_SHARE, _MAX_THREADS)
        if threads > 1 and (kernel := self.kernel()) and kernel.is_self_contained and not self.result.stats:
            self._run_as_a_team(kernel, threads)
        elif threads > 1:
            self._run_in_parallel(threads)
        else:
            for piece in self._pieces(1):
                self._shade(piece)
        if self.lines:
            in_order = (line for _, lines in sorted(self.lines, key=lambda entry: entry[0]) for line in lines)
            self.result.log = compile_log(in_order, self.host.renderer)

    def _run_as_a_team(self, kernel: Kernel, threads: int) -> None:
        fields, self.result.engine = kernel.fields(self.inputs, self.outputs), "jit"
        for piece in self.flags.pieces(threads * kernel.piece_size, scanned):
            self.host.check_deadline()
            team.run_together(kernel, fields, piece, threads, self.host, (self.inputs, self.outputs))

    def _run_in_parallel(self, threads: int) -> None:
        pieces, failures = self._pieces(threads), list[BaseException]()

        def work() -> None:
            try:
                while True:
                    with self._lock:
                        piece = next(pieces, None)
                    if piece is None:
                        return
                    self._shade(piece)
            except BaseException as failure:
                failures.append(failure)
                self.host.cancelled = True

        helpers = [Task(work) for _ in range(threads - 1)]
        try:
            for helper in helpers:
                helper.start()
            work()
            cancel_or_wait_for(helpers)
        except BaseException:
            self.host.cancelled = True
            raise
        if failures:
            raise failures[0]

    def _pieces(self, threads: int) -> Iterator[Piece]:
        for stretch in self.flags.pieces(1 << 20, scanned if self.kernel() else indices_in):
            start = 0
            while start < stretch.count:
                kernel = self.kernel()
                size = kernel.piece_size if kernel else self.variant.interpreted_piece
                if threads > 1:
                    size = min(size, max(MIN_SHARE, self.flags.on // (2 * threads) + 63 & ~63))
                yield stretch.part(start, start + size)
                start += size

    def kernel(self) -> Kernel | None:
        return None if self.engine == "interp" else self.variant.ready.get(self.signature)

    def _shade(self, piece: Piece) -> None:
        try:
            self._shade_whole(piece)
            return
        except PieceTooLargeError:
            if piece.count == 1:
                raise
        # One point first: if that is too much, there is no need to find out by halves.
        for start, stop in itertools.pairwise(sorted({0, 1, piece.count // 2, piece.count})):
            self._shade(piece.part(start, stop))

    def _shade_whole(self, piece: Piece) -> None:
        self.host.check_deadline()
        kernel, started = self.kernel(), time.perf_counter()
        statistics = None if self.result.stats is None else Statistics(active_points=piece.count)
        with self.host.renderer.textures.lease():
            tape, journals = self._launch(kernel, piece, statistics) if kernel else self._interpret(piece, statistics)
        seconds, self.result.engine = time.perf_counter() - started, "jit" if kernel else "interp"
        self.left -= piece.count
        if len(journals):
            points, heads = journals.T
            self.lines.append((int(points.min()), read_journal(tape, points, heads, self.host)))
        if self.variant.has_closures:
            self.result.tapes.append((piece, tape))
        if statistics and self.result.stats:
            statistics.seconds[self.result.engine] = seconds  # type: ignore[assignment]
            with self._lock:
                self.result.stats.add(statistics)
        if not kernel and self.engine == "auto":
            self.variant.seconds_interpreted += seconds
            if self.left:  # otherwise the next call will, if there is one
                self.variant.consider_promotion(self.signature, seconds * self.left / piece.count)

    def _launch(self, kernel: Kernel, piece: Piece, statistics: Statistics | None) -> tuple[Tape, NDArray[np.int32]]:
        spare = None
        if self.spare and kernel.resources.layouts:
            with self._lock:
                spare = self.spare.pop() if self.spare else None
        tape, journals, replays = kernel.run(kernel.fields(self.inputs, self.outputs), piece, self.host, spare)
        if statistics:
            statistics.replays = replays
        return tape, journals

    def _interpret(self, piece: Piece, statistics: Statistics | None) -> tuple[Tape, NDArray[np.int32]]:
        variant, key = self.variant, piece.key
        tracker = NestingTracker(piece.count, caller_all_on=self.flags.all_on)
        accelerator = None if variant.is_compiling else library.accelerated
        interpreter = Interpreter(self.host, tracker, self.policy, statistics, accelerator)
        with np.errstate(all="ignore"), deep_recursion():
            inputs = [
                np.ascontiguousarray(column[key], DTYPES[kind]) if is_varying(column) else column
                for column, kind in zip(self.inputs, variant.kinds, strict=True)
            ]
            if variant.point_input is not None:
                inputs[variant.point_input] = piece.points
            *results, journal = interpreter.run(variant.function, inputs)
        scalars = iter(results)
        for array in self.outputs:
            for column in array.T:
                column[key] = next(scalars)
        if not journal.any():
            return interpreter.tape, np.empty((0, 2), np.int32)
        pairs = np.stack(np.broadcast_arrays(piece.points, journal), axis=1)
        return interpreter.tape, pairs[pairs[:, 1] != 0]
