"""A function compiled for one way in which its inputs and outputs lie in memory."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.codegen.abi import LAUNCH_FUEL, Resources, Signature, Storage, Word, address_of
from batchshade.jit.codegen.code import Module
from batchshade.jit.codegen.emit import Emitter
from batchshade.jit.codegen.entry import ELEMENTS, emit_kernel, varying_params
from batchshade.jit.codegen.prepare import prepare
from batchshade.jit.codegen.target import Target, host_target
from batchshade.jit.codegen.width import width_for
from batchshade.jit.compile import helpers
from batchshade.jit.compile.machine_code import MachineCode
from batchshade.jit.emitted_cache import emitted_once
from batchshade.lanes.graph import DTYPES, ZERO, Function, function_size
from batchshade.lanes.host import Column
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Piece
from batchshade.support.forks import cached_property
from batchshade.support.recursion import deep_recursion

_PROGRESS = "=3q8xq"  # START, COUNT, INDICES and FUEL, with none DONE
_READABLE = {kind: {np.dtype(code) for code in ELEMENTS if kind == "f" or code[0] != "f"} for kind in DTYPES}
_NO_POINTS = Piece(0, 0)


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


def fields_of(inputs: Sequence[Column], outputs: Sequence[NDArray[Any]]) -> list[Any]:
    """The value of each uniform input, and the address and stride of every other input and each output scalar."""
    fields: list[Any] = []
    for column in inputs:
        fields += (address_of(column), column.strides[0]) if is_varying(column) else (column,)
    for array in outputs:
        start, (stride, step) = address_of(array), array.strides
        for scalar in range(array.shape[1]):
            fields += (start + scalar * step, stride)
    return fields


class Kernel:
    def __init__(
        self,
        function: Function,
        signature: Signature,
        width: int | None = None,
        target: Target | None = None,
        *,
        emit: Callable[[Function, Signature, Target, int], Emitter] = emit_kernel,
        may_emit: bool = True,
    ) -> None:
        """Unless it `may_emit`, raises `NotCachedError` if no process has emitted this before."""
        self.signature, self.target, self._source = signature, target or host_target(), function
        self.width, self._emit = width or 0, emit  # until it is chosen
        with deep_recursion():
            variation = repr((emit.__name__, signature, width, self.target))
            self.module, self.resources, self.may_stop, self.may_log = emitted_once(
                function, variation, self._emitted if may_emit else None
            )
            size = function_size(function)
        self.width, resources = self.module.width, self.resources
        # What earlier launches learned.
        self.answers: dict[Any, Any] = {}
        self.tape_words_a_point = 1.0
        # Large enough to hide Python's share, and small enough to notice Ctrl-C soon and to bound the tape.
        self.piece_size = max(1 << 12, min(1 << 16 if resources.layouts else 1 << 19, (1 << 28) // (1 + size) & ~63))
        self.is_self_contained = not (resources.layouts or resources.buffers or resources.scratch_words)
        self._block_type = ctypes.c_int64 * resources.block_length
        uniform = {"f": "f12x", "i": "i12x", "b": "?15x"}
        inputs = (
            "Qq" if storage else uniform[p.kind] for p, storage in zip(function.params, signature.inputs, strict=True)
        )
        header, outputs = f"{_PROGRESS}{8 * (Word.FIRST_INPUT - Word.TAPE)}x", "Qq" * len(signature.outputs)
        self._packer = struct.Struct(f"{header}{''.join(inputs)}{outputs}{16 * len(resources.buffers)}x")

    @cached_property
    def function(self) -> Function:
        """As it is emitted."""
        varying = set(varying_params(self._source, self.signature))
        return prepare(self._source, [param in varying for param in self._source.params], is_wide=self.width != 1)

    @cached_property
    def code(self) -> MachineCode:
        return MachineCode(self.module)

    def _emitted(self) -> tuple[Module, Resources, bool, bool]:
        helpers.recruit(1)
        *others, question = self.function.results
        emitter = self._emit(
            self.function, self.signature, self.target, self.width or width_for(self.function, self.target)
        )
        may_log = self.signature.has_journal and others[-1] is not ZERO["i"]
        return emitter.code.module, emitter.resources, question is not ZERO["i"], may_log

    def block(self, fields: Sequence[Any], piece: Piece = _NO_POINTS) -> Any:
        """A new block. The arrays behind it must outlive its use."""
        (start, count, indices), words = piece, self._block_type()
        self._packer.pack_into(
            words, 0, start, count, 0 if indices is None else address_of(indices), LAUNCH_FUEL, *fields
        )
        return words
