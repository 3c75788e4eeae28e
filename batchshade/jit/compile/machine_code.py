"""From a module of LLVM IR to a function that Python can call, with the GIL released."""

from __future__ import annotations

import contextlib
import ctypes
import os
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import llvmlite
import numpy as np

from batchshade.errors import CompilerCrashError
from batchshade.jit import cache
from batchshade.jit.codegen.abi import address_of
from batchshade.jit.codegen.code import Module
from batchshade.jit.codegen.routines import emit_routine
from batchshade.jit.codegen.target import Target, host_target
from batchshade.jit.compile import helpers
from batchshade.jit.compile.llvm_worker import machine_for
from batchshade.jit.emitted_cache import remembered
from batchshade.support.forks import cached_property
from batchshade.support.llvm import in_llvm
from batchshade.support.threads import Task

_CODE_GENERATION = "3"  # change it with the passes in `llvm_worker`, as it is part of the cache key
# llvmlite's memory manager aborts on an object that calls out and has no writable section.
_WRITABLE = "@writable = global i64 0\n"

_dropped_engines: list[Any] = []
_libraries: weakref.WeakValueDictionary[str, MachineCode] = weakref.WeakValueDictionary()
_recent_libraries: deque[MachineCode] = deque(maxlen=256)  # which stay loaded when no kernel uses them


class MachineCode:
    """A module, with the library functions that it calls. Its code is unloaded after this is dropped."""

    def __init__(self, module: Module) -> None:
        self._text, self._target, self._name = module.text() + _WRITABLE, module.target, module.name
        self._key = key_of_code(self._text, self._target)
        self._libraries = list(map(_library, module.libraries.values()))
        self._compiling: tuple[int, Task[bytes]] | None = None
        self._object: bytes | None = None
        self.address = 0

    @property
    def is_compiled(self) -> bool:
        if not self.address and self._object is None:
            self._object = cache.read(self._key)
        return bool(self.address or self._object) and all(each.is_compiled for each in self._libraries)

    def start(self) -> bool:
        """Have what is not in the cache compiled, without waiting for it. True if there is nothing to wait for."""
        if self.is_compiled:
            return True
        # A fork leaves its parent's jobs behind.
        if not (self.address or self._object or (self._compiling and self._compiling[0] == os.getpid())):
            self._compiling = os.getpid(), helpers.submit(self._text, self._target, then=self._keep)
        for library in self._libraries:
            library.start()
        return False

    def _keep(self, code: bytes) -> None:
        cache.write(self._key, code)
        self._object = code

    def load(self, check: Callable[[], object] = tuple) -> MachineCode:
        """`check` is called while it waits, and may raise. The compilation then goes on."""
        if self.address:
            return self
        self.start()
        for library in self._libraries:
            library.load(check)
        if (compiling := self._compiling) and compiling[0] == os.getpid():
            helpers.recruit()
            compiling[1].wait(check)
            try:
                compiling[1].result()
            finally:
                self._compiling = None  # so that a later call tries again
        in_llvm(self._link)
        return self if self.address else self.load(check)

    def load_with_retry(self, check: Callable[[], object] = tuple) -> MachineCode:
        """For our own code, which has no interpreter to fall back on. A helper that died was most likely killed."""
        for _ in range(1 + len(self._libraries)):
            with contextlib.suppress(CompilerCrashError):
                return self.load(check)
        return self.load(check)

    def _link(self) -> None:
        import llvmlite.binding as llvm

        while _dropped_engines:
            _dropped_engines.pop().close()
        if self.address or not self._object:
            return
        for library in self._libraries:
            llvm.add_symbol(library._name, library.address)
        # llvmlite's memory manager keeps code and constants together. LLVM's may put them out of each other's reach.
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine_for(*astuple(self._target)), use_lmm=True)
        # The garbage collector may run at any time, so it only leaves a note. A daemon thread may outlast `atexit`.
        weakref.finalize(self, _dropped_engines.append, engine).atexit = False
        engine.add_object_file(llvm.ObjectFileRef.from_data(self._object))
        engine.finalize_object()
        address = engine.get_function_address(self._name)
        self.call = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(address)
        self.address, self._object = address, None


def key_of_code(text: str, target: Target) -> str:
    return cache.key_of(text, *astuple(target), llvmlite.__version__, _CODE_GENERATION)


def _library(module: Module) -> MachineCode:
    if (code := _libraries.get(module.name)) is None:
        _recent_libraries.append(code := _libraries.setdefault(module.name, MachineCode(module)))
    return code


class Routine:
    """A function in the small language of `codegen.routines`, compiled at its first call. It takes arrays and ints."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function

    @cached_property
    def code(self) -> MachineCode:
        function, target = self.__wrapped__, host_target()
        identity = repr((function.__module__, function.__name__, target))
        return MachineCode(remembered(identity, lambda: emit_routine(function, target)))

    def is_ready(self) -> bool:
        """For a caller that can do without it meanwhile. The first time, this has it compiled."""
        if not self.code.address and self.code.start():
            self.code.load()
        return bool(self.code.address)

    @cached_property
    def _function(self) -> Any:
        words = [ctypes.c_int64] * self.__wrapped__.__code__.co_argcount
        return ctypes.CFUNCTYPE(ctypes.c_int64, *words)(self.code.load_with_retry().address)

    def __call__(self, *args: Any) -> int:
        return int(self._function(*[address_of(arg) if type(arg) is np.ndarray else arg for arg in args]))
