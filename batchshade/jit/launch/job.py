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

from batchshade.jit.compile.kernel import Kernel, fields_of, readable, signature_of
from batchshade.jit.compile.variant import Variant
from batchshade.jit.launch.bound import BoundKernel, in_pieces_that_fit
from batchshade.jit.launch.library_calls import accelerated
from batchshade.jit.launch.scan import scanned
from batchshade.jit.launch.work_sharing import share_out, take_chunks
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import NestingTracker, Piece, Runflags
from batchshade.runflags.flags import indices_in
from batchshade.runtime.batch import MAX_POINTS
from batchshade.runtime.host import Host
from batchshade.runtime.interpreter import Interpreter
from batchshade.runtime.journal import Line, compile_log, read_journal
from batchshade.runtime.outputs import as_rows
from batchshade.runtime.result import Result
from batchshade.runtime.tape import Tape
from batchshade.support.recursion import deep_recursion
from batchshade.support.threads import run_together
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
        is_better_interpreted = engine == "auto" and variant.traces_often and host.renderer.answers_rays
        self.engine, self.policy, self.spare = "interp" if is_better_interpreted else engine, policy, spare
        self.outputs = [as_rows(name, array) for name, array in result.arrays.items()]
        self.inputs = readable(host.inputs(variant.questions), variant.kinds)
        self.signature = signature_of(self.inputs, self.outputs, has_journal=True)
        self.left, result.strings = flags.on, host.strings
        self.lines: list[tuple[int, list[Line]]] = []
        self._lock = threading.Lock()

    def may_read_its_outputs(self) -> bool:
        """A question about a point may be answered from any array, and at any time."""
        read = [*filter(is_varying, self.inputs), *self.flags.arrays, *self.host.renderer.textures.arrays_in_use()]
        overlaps = (np.may_share_memory(array, output) for array in read for output in self.outputs)
        return self.variant.asks_about_points or any(overlaps)

    def run_apart_from_outputs(self, threads: int) -> None:
        """No point may read what another has written, or what it wrote itself before it had to run again."""
        outputs, pieces = self.outputs, list(self.flags.pieces(MAX_POINTS))
        keys = [piece.key if piece.indices is None else piece.indices.copy() for piece in pieces]
        self.outputs = [np.empty(each.shape, each.dtype) for each in outputs]
        self.signature = signature_of(self.inputs, self.outputs, has_journal=True)
        self.run(threads)
        for key, (output, own) in itertools.product(keys, zip(outputs, self.outputs, strict=True)):
            output[key] = own[key]

    def run(self, threads: int) -> None:
        if self.engine == "jit":
            self.variant.kernel(self.signature, self.host.check_deadline)
        elif self.engine == "auto" and not self.kernel():
            self.variant.consider(self.signature, self.flags.on * self.variant.least_seconds_a_point)
        threads, kernel = min(threads, self.flags.on // MIN_SHARE, _MAX_THREADS), self.kernel()
        if threads > 1 and kernel and kernel.is_self_contained and not self.result.stats and take_chunks.is_ready():
            self.result.engine = "jit"
            for piece in self.flags.pieces(threads * kernel.piece_size, scanned):
                self.host.check_deadline()
                share_out(kernel, (self.inputs, self.outputs), piece, threads, self.host)
        else:
            self._shade_pieces(threads)
        if self.lines:
            in_order = (line for _, lines in sorted(self.lines, key=lambda entry: entry[0]) for line in lines)
            self.result.log = compile_log(in_order, self.host.renderer)

    def _shade_pieces(self, threads: int) -> None:
        pieces = self._pieces(threads)

        def work() -> None:
            while True:
                with self._lock:
                    piece = next(pieces, None)
                if piece is None:
                    return
                in_pieces_that_fit(self._shade, piece)

        run_together([work] * (threads - 1), lambda: setattr(self.host, "cancelled", True), meanwhile=work)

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
        self.host.check_deadline()
        kernel, started = self.kernel(), time.perf_counter()
        statistics = None if self.result.stats is None else Statistics(active_points=piece.count)
        with self.host.renderer.textures.lease():
            if kernel:
                bound = self._launch(kernel, piece)
                tape, journals = bound.tape, bound.journals
                if statistics:
                    statistics.replays = bound.replays
            else:
                tape, journals = self._interpret(piece, statistics)
        seconds, self.result.engine = time.perf_counter() - started, "jit" if kernel else "interp"
        self.left -= piece.count
        if len(journals):
            points, heads = journals.T
            self.lines.append((int(points.min()), read_journal(tape, points, heads, self.host)))
        if self.variant.has_closures:
            tape.strings = self.host.strings
            # The caller may reuse its array of indices before it reads the closures.
            self.result.tapes.append(
                (piece if piece.indices is None else Piece(0, piece.count, piece.indices.copy()), tape)
            )
        if statistics and self.result.stats:
            statistics.seconds[self.result.engine] = seconds  # type: ignore[assignment]
            with self._lock:
                self.result.stats.add(statistics)
        if not kernel and self.engine == "auto":
            self.variant.seconds_interpreted += seconds
            if self.left:  # otherwise the next call will, if there is one
                self.variant.consider(self.signature, seconds * self.left / piece.count)

    def _launch(self, kernel: Kernel, piece: Piece) -> BoundKernel:
        with self._lock:
            spare = self.spare.pop() if self.spare else None
        arrays = self.inputs, self.outputs
        (bound := BoundKernel(kernel, fields_of(*arrays), arrays, self.host, spare)).run(piece)
        return bound

    def _interpret(self, piece: Piece, statistics: Statistics | None) -> tuple[Tape, NDArray[np.int32]]:
        variant, key = self.variant, piece.key
        tracker = NestingTracker(piece.count, caller_all_on=self.flags.all_on)
        accelerator = None if variant.is_compiling else accelerated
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
