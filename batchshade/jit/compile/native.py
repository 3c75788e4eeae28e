"""From LLVM IR to a function that Python can call with the GIL released."""

from __future__ import annotations

import ctypes
import functools
import weakref
from dataclasses import astuple
from typing import Any

import llvmlite

from batchshade.jit.codegen.target import Target, host_target
from batchshade.jit.compile import cache
from batchshade.jit.compile.llvm_thread import in_llvm, in_llvm_later

_CODE_GENERATION = "2"  # change it with the passes below, as it is part of the cache key


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm


def _machine_for(target: Target) -> Any:
    options = {"opt": 2, "reloc": "pic", "codemodel": "small"}
    return _llvm().Target.from_triple(target.triple).create_target_machine(target.cpu, target.features, **options)


def generate(text: str, target: Target, *, assembly: bool = False) -> Any:
    """An object file's bytes, or assembly text."""
    return in_llvm(_generate, text, target, assembly)


def _generate(text: str, target: Target, assembly: bool) -> Any:
    """The IR is already folded and shared, so few passes pay."""
    llvm = _llvm()
    with (
        llvm.create_context() as context,
        _machine_for(target) as machine,
        llvm.parse_assembly(text, context) as module,
    ):
        module.data_layout = str(machine.target_data)
        module.verify()
        with (
            llvm.create_pipeline_tuning_options(speed_level=1) as tuning,
            llvm.create_pass_builder(machine, tuning) as builder,
        ):
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_simplify_cfg_pass()
            passes.add_dead_code_elimination_pass()
            passes.run(module, builder)
            passes.close()
        return machine.emit_assembly(module) if assembly else machine.emit_object(module)


class NativeCode:
    """The code is unloaded when this is dropped."""

    def __init__(self, text: str, target: Target) -> None:
        self._text, self._target = text, target
        self._key = cache.key_of(text, *astuple(target), llvmlite.__version__, _CODE_GENERATION)
        self._is_loaded = False

    @property
    def is_cached(self) -> bool:
        return cache.read(self._key) is not None

    def load(self) -> None:
        in_llvm(self._load)

    def _load(self) -> None:
        if self._is_loaded:
            return
        llvm, code = _llvm(), cache.read(self._key)
        if code is None:
            code = generate(self._text, self._target)
            cache.write(self._key, code)
        # llvmlite's memory manager keeps code and constants together. LLVM's may put them out of each other's reach,
        # and then aborts the process.
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine_for(self._target), use_lmm=True)
        weakref.finalize(self, in_llvm_later, engine.close).atexit = False  # a daemon thread may still be running it
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        self.address: int = engine.get_function_address("kernel")
        self.call = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(self.address)
        self._is_loaded = True


@functools.cache
def written_by_hand(text: str) -> NativeCode:
    """A small helper for this processor, loaded once."""
    target = host_target()
    code = NativeCode(f'target triple = "{target.triple}"{text}', target)
    code.load()
    return code
