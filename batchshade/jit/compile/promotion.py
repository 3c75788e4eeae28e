"""When a function moves from the interpreter to kernels, and the kernels that it has."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from collections.abc import Callable

from batchshade.errors import CompilerCrashError
from batchshade.jit.codegen.abi import Signature
from batchshade.jit.compile.kernel import Kernel
from batchshade.jit.emitted_cache import NotCachedError
from batchshade.lanes.graph import Function, function_size
from batchshade.support.forks import cached_property
from batchshade.support.recursion import deep_recursion
from batchshade.support.threads import Task

POINTS_WORTH_A_KERNEL = 1 << 17  # for any function, since both costs grow with its size
_IMPORTING_LLVM = 0.06
_MAX_INLINED = 6000  # beyond this, most statements are in functions that are called rather than repeated


class Promotion:
    def __init__(self, function: Function, width: int | None = None) -> None:
        self.function, self.width, self.seconds_interpreted = function, width, 0.0
        self.ready: dict[Signature, Kernel] = {}
        self._kernels: dict[Signature, Kernel] = {}
        self._looked_for: set[Signature] = set()
        self._compiling: dict[tuple[Signature, int], Task[Kernel]] = {}  # by process, as a fork leaves threads behind
        self.has_given_up = False

    @cached_property
    def _statements(self) -> float:
        with deep_recursion():
            size = function_size(self.function)
        return min(size, _MAX_INLINED) + 0.2 * max(0, size - _MAX_INLINED)

    def _loading_seconds(self) -> float:
        return 0.002 + 3e-6 * self._statements + _IMPORTING_LLVM * ("llvmlite.binding" not in sys.modules)

    def _compiling_seconds(self) -> float:
        return 0.024 + 1.6e-4 * self._statements

    @property
    def is_compiling(self) -> bool:
        return any(process == os.getpid() and not work.is_done for (_, process), work in list(self._compiling.items()))

    def request(self, signature: Signature) -> Kernel:
        """Write its IR and give that to the helpers, without waiting for them. It is loaded when they have done."""
        kernel = self._emitted(signature)
        self._start_compiling(signature)
        return kernel

    def _emitted(self, signature: Signature) -> Kernel:
        if signature not in self._kernels:
            self._kernels.setdefault(signature, Kernel(self.function, signature, self.width)).code.start()
        return self._kernels[signature]

    def kernel(self, signature: Signature, check: Callable[[], object] = tuple) -> Kernel:
        """Compiled now, if it has not been. If `check` raises meanwhile, that goes on for the next call."""
        if kernel := self.ready.get(signature):
            return kernel
        (task := self._start_compiling(signature)).wait(check)
        self._compiling.pop((signature, os.getpid()), None)  # so that it is tried again, if it failed
        return task.result()

    def _start_compiling(self, signature: Signature) -> Task[Kernel]:
        def compile_it() -> Kernel:
            (kernel := self._emitted(signature)).code.load()
            return self.ready.setdefault(signature, kernel)

        if (task := self._compiling.get(key := (signature, os.getpid()))) is None:
            task = self._compiling[key] = Task(compile_it).start()
        return task

    def consider(self, signature: Signature, seconds_ahead: float = 0.0) -> None:
        """Once the interpreter's time, spent and certain to come, would pay for it: load a kernel from the cache, or
        else compile one in the background.
        """
        seconds, task = self.seconds_interpreted + seconds_ahead, self._compiling.get((signature, os.getpid()))
        if self.has_given_up or seconds < self._loading_seconds():
            return
        if task and task.is_done:
            try:
                self.kernel(signature)
            except CompilerCrashError as error:
                self.give_up(error)
        elif not task and signature not in self._looked_for:
            self._looked_for.add(signature)
            self._load_if_cached(signature)
        if seconds > self._compiling_seconds() and not (task or self.is_compiling or signature in self.ready):
            self._start_compiling(signature)

    def give_up(self, error: CompilerCrashError) -> None:
        self.has_given_up = True
        warnings.warn(f"{error}; shading goes on in the interpreter", RuntimeWarning, stacklevel=2)

    def _load_if_cached(self, signature: Signature) -> None:
        with contextlib.suppress(NotCachedError):
            if (kernel := Kernel(self.function, signature, self.width, may_emit=False)).code.is_compiled:
                kernel.code.load()
                self.ready[signature] = kernel
