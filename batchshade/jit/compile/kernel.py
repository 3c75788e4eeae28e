"""A function compiled for one way in which its inputs and outputs lie in memory."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.codegen.abi import LAUNCH_FUEL, Resources, Signature, Storage, Word, address_of
from batchshade.jit.codegen.answer_tables import Memo
from batchshade.jit.codegen.entry import ELEMENTS, emit_kernel, varying_params
from batchshade.jit.codegen.prepare import prepare
from batchshade.jit.codegen.target import Target, host_target
from batchshade.jit.codegen.width import width_for
from batchshade.jit.compile.emitted_cache import emitted_once
from batchshade.jit.compile.native import NativeCode
from batchshade.jit.launch.driver import NOTHING_RECORDED, Launch, Shaded
from batchshade.lanes.graph import DTYPES, ZERO, Function, function_size
from batchshade.lanes.host import Column, Service
from batchshade.lanes.primitives import is_varying
from batchshade.optimize.interleave import interleave
from batchshade.optimize.predicate import predicate
from batchshade.runflags import Piece
from batchshade.runtime.host import Host
from batchshade.support.forks import cached_property
from batchshade.uniformity.analysis import Uniformity

_DONE = int(Word.DONE)  # a plain int, as an enum is slow to look up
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


def _for_kernels(source: Function, signature: Signature, *, is_wide: bool) -> Function:
    """Its inputs are plain parameters during the rewrites, so that they keep their order."""
    varying = set(varying_params(source, signature))
    function = prepare(replace(source, bindings=None, derived={}))
    params = [new for old, new in zip(source.params, function.params, strict=True) if old in varying]
    function = predicate(function, Uniformity(function, params).varying)
    return replace(interleave(function) if is_wide else function, bindings=source.bindings)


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

    @cached_property
    def function(self) -> Function:
        """As it is emitted."""
        return _for_kernels(self._source, self.signature, is_wide=self.width != 1)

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
        return NOTHING_RECORDED if block is None else Launch(self, block, piece, host, spare).finish()

    def start(self, fields: Sequence[Any], piece: Piece) -> Any:
        """For a self-contained kernel. Gives None, or the block to go on from if it ran out of fuel."""
        self.native.call(block := self.block(fields, piece))
        return None if block[_DONE] == piece.count else block
