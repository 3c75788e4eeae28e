"""Kernels for `@numba.njit` code to call by address, and the closures that they make. Importing this imports numba.

Compiled code knows a kernel by its handle: the address of its block, which a few more words precede.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from batchshade.api.outputs import as_rows, output_arrays
from batchshade.api.result import Named
from batchshade.errors import InputError, PieceTooLargeError, did_you_mean
from batchshade.jit.abi import Word
from batchshade.jit.kernel import address_of, readable, signature_of
from batchshade.jit.memo import Memo, supplied_by_the_launch
from batchshade.lanes.graph import Node
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Piece, Runflags
from batchshade.runtime.batch import Batch
from batchshade.runtime.closures import Argument, Closures
from batchshade.runtime.journal import Log, compile_log, read_journal
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.tape import LANE_BITS, LANES, Layout, Tape
from batchshade.stdlib.closures import Combination, Component
from batchshade.stdlib.interning import intern

if TYPE_CHECKING:
    from batchshade.api.group import Group

Words = NDArray[np.int32]
Floats = NDArray[np.float32]

# The words of an entry in a flattened closure. Its arguments follow; ints and strings among them keep their bits.
KIND, LENGTH, UNDER, WEIGHT, ARGUMENTS = 0, 1, 2, 3, 6
MOST_ENTRIES = 255
NO_ROOM, TOO_MANY = -1, -2

# The words before a block, and where the handle's own start.
_CODE, _PLANS, _RAY_TYPE, _SIZE, _HEADER = -1, -2, -3, -4, 4
_START, _COUNT, _INDICES, _DONE, _FUEL, _TAPE, _TAPE_LENGTH = map(int, list(Word)[:7])
_JOURNAL_COUNT, _QUESTION_COUNT = int(Word.JOURNAL_COUNT), int(Word.QUESTION_COUNT)
_ROUNDS = 1 << 24  # of loops in one call; after them the points wait for Python, which can be interrupted
_SKIPPED, _SUM, _WEIGHTED, _LAYER = -1, -2, -3, list(Closures()).index("layer")


def compiled(function: Any) -> Any:
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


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
        outputs: Iterable[str] | str | None,
        renderer: Renderer,
        closures: Words | None = None,
    ) -> None:
        if not isinstance(batch, Batch):
            raise InputError(f"compiled needs a Batch, not {type(batch).__name__}")
        variant, self._host = group.variant(outputs), group.host(batch, renderer)
        arrays = (
            output_arrays(variant.outputs, batch.size, None, all_on=False) if closures is None else {"Ci": closures}
        )
        self.outputs = Named(arrays, "there is no output")
        self._inputs = readable(self._host.inputs(variant.questions), variant.kinds)
        rows = [as_rows(name, array) for name, array in self.outputs.items()]
        self._kernel = kernel = variant.kernel(signature_of(self._inputs, rows, has_journal=True))
        self._pristine = kernel.block(self._inputs, rows)
        self._words = np.concatenate([np.zeros(_HEADER, np.int64), np.frombuffer(self._pristine, np.int64)])
        self._block, self._layouts = self._words[_HEADER:], list(kernel.resources.layouts)
        self.handle = address_of(self._block)
        self._plans = plans_of(self._layouts, renderer.closures)
        ray_type = next((at for at, each in enumerate(variant.bindings) if each.service.name == "raytype"), None)
        # With no such input, the ray type goes to a word that every call sets anew.
        is_settable = ray_type is not None and not is_varying(self._inputs[ray_type])
        ray_word = Word.FIRST_INPUT + 2 * (ray_type or 0) if is_settable else Word.DONE
        self._words[:_HEADER] = batch.size, ray_word, address_of(self._plans), kernel.native.address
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
        if block[_INDICES]:
            piece = next(Runflags(_copied(block[_INDICES], points), host.batch.size).pieces(points))
        elif not 0 <= piece.start <= host.batch.size - points:
            raise InputError(
                f"points {piece.start} to {piece.start + points} are not all in a batch of {len(host.batch)}"
            )
        words = np.frombuffer(self._pristine, np.int64).copy()
        words[self._words[_HEADER + _RAY_TYPE]] = block[self._words[_HEADER + _RAY_TYPE]]
        try:
            with host.renderer.textures.lease():
                tape, journals, _ = self._kernel.run(words.tobytes(), piece, host, self._tape.words)
        except PieceTooLargeError as error:
            raise InputError(f"{error}; or shade fewer points in a call") from None
        if self._layouts:
            self._tape = tape
        self._point_at_memory()
        return compile_log(read_journal(tape, *journals.T, host.renderer), host.renderer) if len(journals) else Log()

    def _point_at_memory(self) -> None:
        kernel, block = self._kernel, self._block
        slack = max((layout.length for layout in self._layouts), default=0)
        block[Word.TAPE], block[Word.TAPE_CAPACITY] = address_of(self._tape.words), len(self._tape.words) - slack
        memos, self._buffers = kernel.memos | self._host.keep(Memo, dict), list[Words]()
        for buffer, at in kernel.resources.buffers.items():
            is_memo = buffer.words is supplied_by_the_launch
            self._buffers.append(memos.get(buffer.static[0], Memo()).words if is_memo else self._host.words(buffer))  # type: ignore[call-overload]
            block[at : at + 2] = address_of(self._buffers[-1]), len(self._buffers[-1])


def kind_of(name: str, closures: Closures | None = None) -> int:
    """The number that entries have for this closure. Those that a renderer adds follow the built-in ones."""
    names = list(closures or Closures())
    if name not in names:
        raise InputError(f"there is no closure '{name}'{did_you_mean(name, names)}")
    return names.index(name)


def arguments_of(layout: Layout, closures: Closures) -> list[tuple[Argument, list[Any]]]:
    """The declared arguments of a component, each with its scalars: a field of the record, or a constant's bits."""
    assert isinstance(layout.site, Component)
    declaration = closures.declaration(layout.site)
    assert declaration, "an unknown closure is null"
    declared = len(declaration.signature.parameters) + len(declaration.options)
    fields = [each.data.view(np.int32) if isinstance(each, Node) else each for each in layout.fields]
    found = []
    for argument in list(declaration.arguments(layout.site).values())[:declared]:
        dtype = np.float32 if argument.type.is_float_based else np.int32
        default = [dtype(intern(each) if isinstance(each, str) else each).view(np.int32) for each in argument.default]
        found.append((argument, default if argument.start is None else fields[argument.start :][: argument.type.size]))
    return found


def plans_of(layouts: Sequence[Layout], closures: Closures) -> Words:
    """Where each layout's plan starts, and the plans: a kind, a count, and three words for each scalar.

    These are its offset in the record, the mask of the lane bits that count, and its value if the offset is 0.
    """
    words, kinds = [0] * (len(layouts) + 1), list(closures)
    for number, layout in enumerate(layouts):
        kind, scalars = _SKIPPED, []
        if isinstance(layout.site, Combination):
            kind = _SUM if layout.site is Combination.SUM else _WEIGHTED
            scalars = [each.data.view(np.int32) if isinstance(each, Node) else each for each in layout.fields]
        elif isinstance(layout.site, Component) and closures.declaration(layout.site):
            kind = kinds.index(layout.site.name)
            scalars = [scalar for _, each in arguments_of(layout, closures) for scalar in each]
        words[number] = len(words)
        words += (kind, len(scalars))
        for each in scalars:
            words += (each.offset, (LANES - 1) * each.is_varying, 0) if isinstance(each, tuple) else (0, 0, each)  # type: ignore[attr-defined]
    return np.array(words, np.int32)


def _pointer_to(element: Any) -> Any:
    def typed(context: Any, address: Any) -> Any:
        pointer = numba.types.CPointer(element)
        return pointer(address), lambda context, code, _, args: code.inttoptr(args[0], context.get_value_type(pointer))

    return intrinsic(typed)


_longs_at, _words_at, _floats_at = map(_pointer_to, (numba.int64, numba.int32, numba.float32))


@intrinsic  # type: ignore[untyped-decorator]
def _call(context: Any, address: Any, block: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, args: Any) -> Any:
        kernel = ir.FunctionType(ir.IntType(32), [ir.IntType(64)])
        return code.call(code.inttoptr(args[0], kernel.as_pointer()), [args[1]])

    return numba.int32(numba.int64, numba.int64), emit


@compiled
def _copied(address: int, count: int) -> Any:
    return numba.carray(_words_at(address), count).copy()


@compiled
def _launch(handle: int, start: int, count: int, indices: int, is_valid: bool) -> Any:
    block = _longs_at(handle)
    block[_START], block[_COUNT], block[_INDICES], block[_DONE], block[_FUEL] = start, count, indices, 0, _ROUNDS
    block[_TAPE_LENGTH], block[_JOURNAL_COUNT], block[_QUESTION_COUNT] = 1, 0, 0
    if is_valid and count <= block[_SIZE]:
        _call(block[_CODE], handle)
    return count - block[_DONE] + block[_QUESTION_COUNT] + block[_JOURNAL_COUNT]


@compiled
def shade_range(handle: int, start: int, stop: int) -> Any:
    """Shade the points from `start` up to `stop`. Gives how many wait for `finish`, which also reports a bad range."""
    return _launch(handle, start, max(stop - start, 0), 0, start >= 0 and stop <= _longs_at(handle)[_SIZE])


@compiled
def shade(handle: int, points: Words) -> Any:
    """As `shade_range`, for a contiguous int32 array of points, which must be kept until any `finish`."""
    size, is_valid = _longs_at(handle)[_SIZE], True
    if points.itemsize != 4 or points.strides[0] != 4:
        raise TypeError("the points must be a contiguous array of int32")
    for point in points:
        is_valid &= 0 <= point < size
    return _launch(handle, 0, len(points), np.int64(points.ctypes.data), is_valid)


@compiled
def set_raytype(handle: int, bits: int) -> None:
    """For later calls, if the batch has one ray type for all its points."""
    block = _longs_at(handle)
    block[block[_RAY_TYPE]] = bits


@compiled
def flatten(handle: int, closures: Words, entries: Floats, starts: Words) -> Any:
    """Write out closures from the last call. Those of `closures[i]` lie in `entries[starts[i] : starts[i + 1]]`.

    The caller sets `starts[0]`. Gives the most entries in any closure, or else `NO_ROOM` or `TOO_MANY`.
    """
    block = _longs_at(handle)
    return flatten_tape(block[_TAPE], block[_PLANS], closures, entries, starts)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _scalar(tape: Any, plans: Any, at: int, closure: int) -> Any:
    offset = plans[at]
    return tape[(closure >> LANE_BITS) + offset + (closure & plans[at + 1])] if offset else plans[at + 2]


@intrinsic  # type: ignore[untyped-decorator]
def _as_float(context: Any, bits: Any) -> Any:
    return numba.float32(numba.int32), lambda context, code, _, args: code.bitcast(args[0], ir.FloatType())


@compiled
def flatten_tape(tape_address: int, plans_address: int, closures: Words, entries: Floats, starts: Words) -> Any:
    """Entries are numbered from 1 in each closure. A `layer` becomes its top's entries, its own, and its base's.

    Its argument is the number of the last entry before its top, and its base's entries have its number as `UNDER`.
    """
    tape, plans, most, end = _words_at(tape_address), _words_at(plans_address), 0, np.int64(starts[0])
    # Branches put off: the closure, what it is under, and for a layer's base, the count before the top.
    pending, weights = np.empty((MOST_ENTRIES, 3), np.int32), np.empty((MOST_ENTRIES, 3), np.float32)
    for point in range(len(closures)):
        closure, under, count, depth = np.int64(closures[point]), 0, 0, 0
        red = green = blue = np.float32(1)
        while closure or depth:
            before_top = -1
            if not closure:
                depth -= 1
                closure, under, before_top = pending[depth, 0], pending[depth, 1], pending[depth, 2]
                red, green, blue = weights[depth, 0], weights[depth, 1], weights[depth, 2]
                if before_top < 0 or not closure:
                    continue
            plan = plans[tape[closure >> LANE_BITS]]
            kind, scalars, at = plans[plan], plans[plan + 1], plan + 2
            if count == MOST_ENTRIES or depth == MOST_ENTRIES:
                return TOO_MANY
            if before_top >= 0 or (kind >= 0 and kind != _LAYER):
                length = ARGUMENTS + (1 if before_top >= 0 else scalars)
                if end + length > len(entries):
                    return NO_ROOM
                entry = _floats_at(entries.ctypes.data + 4 * end)
                entry[KIND], entry[LENGTH], entry[UNDER] = kind, length, under
                entry[WEIGHT], entry[WEIGHT + 1], entry[WEIGHT + 2] = red, green, blue
                end, count = end + length, count + 1
                if before_top >= 0:
                    entry[KIND], entry[ARGUMENTS], under = _LAYER, before_top, count
                    continue
                for scalar in range(scalars):
                    entry[ARGUMENTS + scalar] = _as_float(_scalar(tape, plans, at + 3 * scalar, closure))
                closure = 0
                continue
            if kind == _WEIGHTED:
                red *= _as_float(_scalar(tape, plans, at + 3, closure))
                green *= _as_float(_scalar(tape, plans, at + 6, closure))
                blue *= _as_float(_scalar(tape, plans, at + 9, closure))
            elif kind != _SKIPPED:
                pending[depth, 0], pending[depth, 1] = _scalar(tape, plans, at + 3, closure), under
                pending[depth, 2] = count if kind == _LAYER else -1
                weights[depth, 0], weights[depth, 1], weights[depth, 2] = red, green, blue
                depth += 1
            closure = 0 if kind == _SKIPPED else _scalar(tape, plans, at, closure)
        starts[point + 1], most = end, max(most, count)
    return most
