"""A group compiled for one set of outputs, and its promotion to kernels."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Sequence

from batchshade.ir.network import Network
from batchshade.jit.codegen.abi import Signature
from batchshade.jit.compile.costs import compiling_seconds, recalling_seconds
from batchshade.jit.compile.emitted_cache import NotRecalledError
from batchshade.jit.compile.kernel import Kernel
from batchshade.lanes.graph import Ask, LocalArray, Loop, Node, Statement, function_size, walk
from batchshade.lanes.host import POINT_INDEX, Depends
from batchshade.lower import Options, lower
from batchshade.lower.layer import interactive_value
from batchshade.optimize import optimize
from batchshade.runtime.host import Questions
from batchshade.runtime.plan import plan_of
from batchshade.stdlib.shading_globals import batch_columns
from batchshade.support.forks import cached_property, lock_for_each_process
from batchshade.support.recursion import deep_recursion
from batchshade.support.threads import Task

INTERPRETED_PIECE = 1 << 14  # points; the values in use then stay in the processor's cache
_MIN_SECONDS_AN_OPERATION = 2e-11  # for each point, allowing for most of a program to be uniform or skipped
_MAX_ARRAY_WORDS = 1 << 24
_LONG_SECONDS = 0.5


class Variant:
    def __init__(self, network: Network, outputs: Sequence[str], options: Options, width: int | None) -> None:
        with deep_recursion():
            function, self.outputs = lower(network, outputs, options)
            self.function = optimize(function)
        assert self.function.bindings is not None
        self.bindings, self.width = self.function.bindings, width
        self.questions = Questions(self.bindings)
        self.kinds = [param.kind for param in self.function.params]
        self.point_input = self.bindings.index(POINT_INDEX) if POINT_INDEX in self.bindings else None
        self.has_closures = any(output.type.base == "closure" for output in self.outputs)
        # Nothing but the batch's own arrays and interactive parameters, which are known to be unchanged when they are.
        self.reads_batch_alone = all(b.service.answer in (batch_columns, interactive_value) for b in self.bindings)
        self.least_seconds_a_point = _MIN_SECONDS_AN_OPERATION * function_size(self.function)
        self.seconds_interpreted = 0.0
        self.ready: dict[Signature, Kernel] = {}
        self._looked_for: set[Signature] = set()
        self._compiling: dict[tuple[Signature, int], Task[Kernel]] = {}
        self._lock = lock_for_each_process()

    @cached_property
    def interpreted_piece(self) -> int:
        with deep_recursion():
            plan_of(self.function)
        nodes = (each for each in walk(self.function.body) if isinstance(each, Node))
        words = sum(array.length for array in {node.data for node in nodes if isinstance(node.data, LocalArray)})
        return max(1, min(INTERPRETED_PIECE, _MAX_ARRAY_WORDS // (words + 1)))

    @cached_property
    def _traces_often(self) -> bool:
        """A kernel would run a point again for each of its rays, so then the interpreter is the quicker."""
        body = self.function.body
        return _traces(body) > 2 or any(_traces(each.body) for each in walk(body) if isinstance(each, Loop))

    @property
    def is_compiling(self) -> bool:
        return any(process == os.getpid() and not work.is_done for (_, process), work in list(self._compiling.items()))

    def kernel(self, signature: Signature, check_deadline: Callable[[], None] = lambda: None) -> Kernel:
        """Compiled now, if it has not been. LLVM cannot be interrupted, so a long compilation is waited for."""
        if signature in self.ready:
            return self.ready[signature]
        if compiling_seconds(function_size(self.function)) < _LONG_SECONDS:
            return self._compile(signature)
        with self._lock():
            work = self._start_compiling(signature)
        return work.result(check_deadline)

    def _compile(self, signature: Signature) -> Kernel:
        with deep_recursion():
            return self.ready.setdefault(signature, Kernel(self.function, signature, self.width).load())

    def _start_compiling(self, signature: Signature) -> Task[Kernel]:
        key = signature, os.getpid()  # a fork leaves the thread behind
        if key not in self._compiling:
            task = Task(self._compile, signature)
            # Not on a helper: Python must wait for it at exit, before LLVM's globals are destroyed.
            threading.Thread(target=task.run, name="batchshade compiler", daemon=False).start()
            self._compiling[key] = task
        return self._compiling[key]

    def consider_promotion(self, signature: Signature, seconds_ahead: float) -> None:
        """Once the interpreter's time, spent and certain to come, would pay for it: load a kernel from the cache, or
        else compile one in the background.
        """
        seconds, statements = self.seconds_interpreted + seconds_ahead, function_size(self.function)
        if seconds < recalling_seconds(statements) or self._traces_often:
            return
        with self._lock():
            if signature not in self._looked_for:
                self._looked_for.add(signature)
                self._recall(signature)
            if seconds > compiling_seconds(statements) and not self.is_compiling and signature not in self.ready:
                self._start_compiling(signature)

    def _recall(self, signature: Signature) -> None:
        with contextlib.suppress(NotRecalledError), deep_recursion():
            if (kernel := Kernel(self.function, signature, self.width, may_emit=False)).native.is_cached:
                self.ready[signature] = kernel.load()


def _traces(block: Sequence[Statement]) -> int:
    return sum(isinstance(each, Ask) and each.service.depends is Depends.POINT_ON_DEMAND for each in walk(block))
