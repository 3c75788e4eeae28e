"""Kernels for `@numba.njit` code to call by address, and the closures that they make. Importing this imports numba.

Compiled code knows a kernel by its handle: the address of its block, which a few more words precede.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numba
import numpy as np

from batchshade.api.flatten import Floats, Words, flatten_tape, plans_of
from batchshade.api.group import Group, default_renderer
from batchshade.api.intrinsics import call_kernel, compiled, longs_at, words_at
from batchshade.api.outputs import as_rows, output_arrays
from batchshade.api.result import Named
from batchshade.errors import InputError, PieceTooLargeError
from batchshade.jit.codegen.abi import Word, address_of
from batchshade.jit.codegen.answer_tables import Memo, supplied_by_the_launch
from batchshade.jit.compile.kernel import readable, signature_of
from batchshade.jit.launch.driver import Launch
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Piece, Runflags
from batchshade.runtime.batch import Batch
from batchshade.runtime.journal import Log, compile_log, read_journal
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.tape import Tape

# The words before a block, and where the handle's own start.
_CODE, _PLANS, _RAY_TYPE, _SIZE, _WIDTH, _HEADER = -1, -2, -3, -4, -5, 5
_START, _COUNT, _INDICES, _DONE, _FUEL, _TAPE, _TAPE_LENGTH = map(int, list(Word)[:7])
_JOURNAL_COUNT, _QUESTION_COUNT = int(Word.JOURNAL_COUNT), int(Word.QUESTION_COUNT)
_ROUNDS = 1 << 24  # of loops in one call; after them the points wait for Python, which can be interrupted


class CompiledGroup:
    """A group's kernel, tied to one batch. The batch's arrays are read in place at every call; its single values now.

    `outputs` holds the arrays that calls write to, and `handle` is what `shade` and its relatives take. One thread at
    a time may use it. Calls that read textures belong inside `with renderer.textures.lease():`. Groups whose one
    output is `Ci` may share an array of `closures` for it.
    """

    def __init__(
        self,
        group: Group,
        batch: Batch,
        outputs: Iterable[str] | str | None = None,
        renderer: Renderer | None = None,
        closures: Words | None = None,
    ) -> None:
        if not isinstance(group, Group) or not isinstance(batch, Batch):
            raise InputError(
                f"CompiledGroup needs a Group and a Batch, not {type(group).__name__} and {type(batch).__name__}"
            )
        renderer = renderer or default_renderer()
        variant, self._host = group.variant(outputs), group.host(batch, renderer)
        arrays = (
            output_arrays(variant.outputs, batch.size, None, all_on=False) if closures is None else {"Ci": closures}
        )
        self.outputs = Named(arrays, "there is no output")
        columns = self._host.inputs(variant.questions)
        self._inputs = readable(columns, variant.kinds)
        for given, read in zip(columns, self._inputs, strict=True):
            if given is not read:
                raise InputError(f"a kernel cannot read an array of {given.dtype} in place: use float32 or int32")
        rows = [as_rows(name, array) for name, array in self.outputs.items()]
        self._kernel = kernel = variant.kernel(signature_of(self._inputs, rows, has_journal=True))
        self._fields = kernel.fields(self._inputs, rows)
        self._words = np.concatenate([np.zeros(_HEADER, np.int64), np.frombuffer(kernel.block(self._fields), np.int64)])
        self._block, self._layouts = self._words[_HEADER:], list(kernel.resources.layouts)
        self.handle = address_of(self._block)
        self._plans = plans_of(self._layouts, renderer.closures)
        ray_type = next((at for at, each in enumerate(variant.bindings) if each.service.name == "raytype"), None)
        # With no such input, the ray type goes to a word that every call sets anew.
        is_settable = ray_type is not None and not is_varying(self._inputs[ray_type])
        ray_word = Word.FIRST_INPUT + 2 * (ray_type or 0) if is_settable else Word.DONE
        self._words[:_HEADER] = kernel.width, batch.size, ray_word, address_of(self._plans), kernel.native.address
        self._lists = np.empty((2, batch.size, 2), np.int32)
        self._scratch = np.empty(kernel.resources.scratch_words, np.int32)
        self._block[[Word.JOURNALS, Word.QUESTIONS, Word.SCRATCH]] = [*map(address_of, (*self._lists, self._scratch))]
        self._tape = Tape(self._layouts)
        packets = -(-batch.size // kernel.width) + 2
        self._tape.reserve_about(packets * sum(layout.length for layout in self._layouts))
        self._point_at_memory()

    def finish(self) -> Log:
        """Complete the last call, for the points that waited, and give what its shaders printed and reported.

        Textures stay loaded and answers are kept, so later calls seldom wait for the same things.
        """
        block, host, points = self._block, self._host, int(self._block[_COUNT])
        piece = Piece(int(block[_START]), points)
        if not points:
            return Log()
        if block[_INDICES]:
            piece = next(Runflags(_copied(block[_INDICES], points), host.batch.size).pieces(points))
        elif not 0 <= piece.start <= host.batch.size - points:
            raise InputError(
                f"points {piece.start} to {piece.start + points} are not all in a batch of {len(host.batch)}"
            )
        words = self._kernel.block(self._fields, piece)
        if (ray_word := self._words[_HEADER + _RAY_TYPE]) != _DONE:
            words[ray_word] = block[ray_word]
        try:
            with host.renderer.textures.lease():
                tape, journals, _ = Launch(self._kernel, words, piece, host, self._tape.words).finish()
        except PieceTooLargeError as error:
            raise InputError(f"{error}; or shade fewer points in a call") from None
        if self._layouts:
            self._tape = tape
        self._point_at_memory()
        lines = read_journal(tape, journals[:, 0], journals[:, 1], host) if len(journals) else []
        return compile_log(lines, host.renderer)

    def _point_at_memory(self) -> None:
        kernel, block = self._kernel, self._block
        slack = max((layout.length for layout in self._layouts), default=0)
        block[Word.TAPE], block[Word.TAPE_CAPACITY] = address_of(self._tape.words), len(self._tape.words) - slack
        memos, self._buffers = kernel.memos | self._host.keep(Memo, dict), list[Words]()
        for buffer, at in kernel.resources.buffers.items():
            is_memo = buffer.words is supplied_by_the_launch
            self._buffers.append(memos.get(buffer.static[0], Memo()).words if is_memo else self._host.words(buffer))  # type: ignore[call-overload]
            block[at : at + 2] = address_of(self._buffers[-1]), len(self._buffers[-1])


@compiled
def _copied(address: int, count: int) -> Any:
    return numba.carray(words_at(address), count).copy()


@compiled
def _launch(handle: int, start: int, count: int, indices: int, is_valid: bool) -> Any:
    block = longs_at(handle)
    block[_START], block[_COUNT], block[_INDICES], block[_DONE], block[_FUEL] = start, count, indices, 0, _ROUNDS
    block[_TAPE_LENGTH], block[_JOURNAL_COUNT], block[_QUESTION_COUNT] = 1, 0, 0
    if is_valid and count <= block[_SIZE]:
        call_kernel(block[_CODE], handle)
    return min(count, count - block[_DONE] + block[_QUESTION_COUNT] + block[_JOURNAL_COUNT])


@compiled
def shade_range(handle: int, start: int, stop: int) -> Any:
    """Shade the points from `start` up to `stop`. Gives how many wait for `finish`, which also reports a bad range."""
    return _launch(handle, start, max(stop - start, 0), 0, start >= 0 and stop <= longs_at(handle)[_SIZE])


@compiled
def shade(handle: int, points: Words) -> Any:
    """As `shade_range`, for a contiguous int32 array of points, which must be kept until any `finish`."""
    size, is_valid = longs_at(handle)[_SIZE], True
    if points.itemsize != 4 or points.strides[0] != 4:
        raise TypeError("the points must be a contiguous array of int32")
    for point in points:
        is_valid &= 0 <= point < size
    return _launch(handle, 0, len(points), np.int64(points.ctypes.data), is_valid)


@compiled
def set_raytype(handle: int, bits: int) -> None:
    """For later calls, if the batch has one ray type for all its points."""
    block = longs_at(handle)
    block[block[_RAY_TYPE]] = bits


@compiled
def flatten(handle: int, closures: Words, start: int, stop: int, entries: Floats, counts: Words) -> Any:
    """Write out the closures of these points, as `api.flatten` describes. False if they do not fit.

    Only the last call's closures can be read, so those of any other points in the range must be 0.
    """
    block = longs_at(handle)
    return flatten_tape(block[_TAPE], block[_PLANS], block[_WIDTH], closures, start, stop, entries, counts)
