"""A kernel's entry point: the loop over packets of points, with their loads and stores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from batchshade.jit.codegen.abi import Resources, Signature, Storage, Word
from batchshade.jit.codegen.code import Module, Operand, element_of, i64, lanes_of, number, numbers, vector
from batchshade.jit.codegen.emit import Emitter
from batchshade.jit.codegen.emit_values import BLOCK
from batchshade.jit.codegen.instructions import Instructions
from batchshade.jit.codegen.parking import with_parking
from batchshade.jit.codegen.queues import Packet, Queues
from batchshade.jit.codegen.sections import finish_kernel
from batchshade.jit.codegen.target import Target
from batchshade.lanes.graph import ZERO, Function, Node
from batchshade.lanes.host import POINT_INDEX

_MAX_IN_A_LOOP = 32  # arrays in one loop over a packet's lanes, as LLVM's time grows with their square
_MAX_WORDS_HELD = 256
_POINTS_BETWEEN_DRAINS = 8192
_LIST_LENGTHS = Word.JOURNAL_COUNT, Word.QUESTION_COUNT
ELEMENTS = {"f4": "float", "f8": "double", "i4": "i32", "i8": "i64", "u1": "i8", "b1": "i8"}


def emit_kernel(
    function: Function, signature: Signature, target: Target, width: int, emitter_type: type[Emitter] = Emitter
) -> Emitter:
    """From a prepared function: its results are the outputs, the journal if it has one, and the question."""
    varying = varying_params(function, signature)
    if emitter_type.parks_lanes:
        function = with_parking(function, varying, width)
    emitter = emitter_type(Module(target, width), Resources.for_kernel(signature), function, varying)
    _Entry(emitter, signature).emit()
    return emitter


def varying_params(function: Function, signature: Signature) -> list[Node]:
    bindings = function.bindings or (None,) * len(function.params)
    triples = zip(function.params, signature.inputs, bindings, strict=True)
    return [param for param, storage, binding in triples if storage or binding == POINT_INDEX]


def converted(code: Instructions, value: Operand, kind: str) -> Operand:
    """From an input's own type of number."""
    element = element_of(value.type)
    if kind == "b":
        return code.truth(code.compare("ne", value, 0))
    if kind == "i":
        return code.cast("zext" if element == "i8" else "trunc", value, "i32")
    return code.cast({"double": "fptrunc", "i8": "uitofp"}.get(element, "sitofp"), value, "float")


class _Input(NamedTuple):
    param: Node
    storage: Storage | None  # None for the points' own numbers
    word: int
    type: str
    slot: Operand


class _Array(NamedTuple):
    """Where output scalars go: one, or the three that lie side by side."""

    word: int
    storage: Storage
    scalars: slice


class _Entry:
    """A full packet of consecutive points in plain arrays is read and written as vectors; any other, lane by lane.

    Lanes past the last point repeat it, so a packet always starts with every lane on.
    """

    def __init__(self, emitter: Emitter, signature: Signature) -> None:
        self.emitter, self.function, self.signature, self.width = emitter, emitter.function, signature, emitter.width
        self.varying = set(varying_params(self.function, signature))
        self.code, self.once = self.emitter.code, self.emitter.once
        self.start, self.count = self.once("i64", Word.START), self.once("i64", Word.COUNT)
        self.indices = self.once("ptr", Word.INDICES)
        self._points = self.code.slot("ptr")
        self._arrays, index = list[_Array](), 0
        while index < len(signature.outputs):
            storage, word = signature.outputs[index], Word.FIRST_INPUT + 2 * (len(signature.inputs) + index)
            self._arrays.append(_Array(word, storage, slice(index, index := index + (storage.step or 1))))

    def emit(self) -> None:
        code, emitter, top = self.code, self.emitter, self.code.label()
        self._read_uniform_inputs()
        with code.writing_to(emitter.before):
            self.is_dense = code.value("i1", f"icmp eq {self.indices}, null")
            done = code.staged(code.load("i64", emitter.word(Word.DONE)))
            self._list_lengths = [code.staged(code.load("i64", emitter.word(word))) for word in _LIST_LENGTHS]
        code.goto(top)
        code.place(top)
        self._find_packet(done)
        self._read_varying_inputs()
        if queues := emitter.queues:
            self._describe(queues.packet)
        if emitter.body():
            step = self._recall(queues.packet, done) if queues else self.lanes
            self._commit()
            code.store(finished := code.binary("add", self.done, step), done)
            if queues:
                self._resume_or_save(queues, finished, top)
            else:
                code.store(finished, emitter.word(Word.DONE))
            code.goto(top)
        code.place(emitter.pause)
        for word, length in zip(_LIST_LENGTHS, self._list_lengths, strict=True) if queues else ():
            code.store(code.load("i64", length), emitter.word(word))
        code.do("ret i32 0")
        finish_kernel(code, f"i32 @kernel(ptr noalias {BLOCK.text})", emitter.before, code.lines)

    def _find_packet(self, done: Operand) -> None:
        code = self.code
        self.done = code.load("i64", done)
        code.continue_if(code.compare("slt", self.done, self.count), self.emitter.pause)
        left = code.binary("sub", self.count, self.done)
        self.lanes = code.intrinsic("smin", left, i64(self.width))
        self.is_plain = code.binary("and", self.is_dense, code.compare("sge", left, self.width))
        self.first = code.binary("add", self.start, self.done)

    def _describe(self, packet: Packet) -> None:
        code = self.code
        code.either(
            self.is_plain,
            lambda: code.store(self._in_a_row(), packet.points),
            lambda: code.store(code.load(vector("i32", self.width), code.load("ptr", self._points)), packet.points),
        )
        code.store(code.cast("trunc", self.lanes, "i32"), packet.lanes)
        code.store(number("i1", 0), packet.is_resumed)

    def _recall(self, packet: Packet, done: Operand) -> Operand:
        """Which points have come to the end. Gives how many of them are new."""
        code = self.code
        is_new = code.binary("xor", code.load("i1", packet.is_resumed), -1)
        self.done, self.lanes = code.load("i64", done), code.cast("zext", code.load("i32", packet.lanes), "i64")
        self.first = code.binary("add", self.start, self.done)
        self.is_plain = code.binary(
            "and", code.binary("and", is_new, self.is_dense), code.compare("eq", self.lanes, self.width)
        )
        code.store(code.staged(code.load(vector("i32", self.width), packet.points)), self._points)
        return code.select(is_new, self.lanes, i64(0))

    def _resume_or_save(self, queues: Queues, done: Operand, top: str) -> None:
        """A pause loses the queues. So they are drained now and then, and only that saves the progress."""
        code, word = self.code, self.emitter.word
        is_long = code.compare(
            "sge", code.binary("sub", done, code.load("i64", word(Word.DONE))), _POINTS_BETWEEN_DRAINS
        )
        queues.resume_if_due(is_draining := code.binary("or", is_long, code.compare("sge", done, self.count)))
        code.continue_if(is_draining, top, likely=False)
        code.store(done, word(Word.DONE))
        for each, length in zip(_LIST_LENGTHS, self._list_lengths, strict=True):
            code.store(code.load("i64", word(each)), length)

    def _in_a_row(self) -> Operand:
        first = self.code.splat(self.code.cast("trunc", self.first, "i32"), self.width)
        return self.code.binary("add", first, numbers("i32", range(self.width)))

    def _find_points(self) -> None:
        """For a packet that is not plain: the numbers of its points, and then those of the next packet."""
        code, length = self.code, 2 * self.width
        staged = code.slot("i32", length)

        def stage(lane: Operand) -> None:
            position = code.intrinsic("smin", code.binary("add", self.done, lane), code.binary("sub", self.count, 1))
            # A dense launch reads a word that is there, and ignores it.
            listed = code.load("i32", code.select(self.is_dense, BLOCK, code.at(self.indices, "i32", position)))
            in_a_row = code.cast("trunc", code.binary("add", self.start, position), "i32")
            code.store(code.select(self.is_dense, in_a_row, listed), code.at(staged, "i32", lane))

        is_short = code.compare("slt", code.binary("sub", self.count, self.done), length)
        is_staged = code.binary("or", self.is_dense, is_short)
        code.store(code.select(is_staged, staged, code.at(self.indices, "i32", self.done)), self._points)
        code.either(is_staged, lambda: code.repeat(i64(length), stage))

    def _point(self, lane: Operand) -> Operand:
        code = self.code
        return code.cast("zext", code.load("i32", code.at(code.load("ptr", self._points), "i32", lane)), "i64")

    def _address(self, word: int, storage: Storage, point: Operand) -> Operand:
        code = self.code

        def given(type_: str, word: int) -> Operand:
            """Words beyond the first few could not stay in registers, and LLVM would be slow to find that out."""
            return self.once(type_, word) if word < _MAX_WORDS_HELD else code.load(type_, self.emitter.word(word))

        if storage.step:
            return code.at(given("ptr", word), ELEMENTS[storage.dtype], code.binary("mul", point, storage.step))
        return code.at(given("ptr", word), "i8", code.binary("mul", point, given("i64", word + 1)))

    def _read_uniform_inputs(self) -> None:
        for index, param in enumerate(self.function.params):
            if param not in self.varying:
                word = self.emitter.uniform_words[param] = Word.FIRST_INPUT + 2 * index
                value = self.once("float" if param.kind == "f" else "i32", word)
                with self.code.writing_to(self.emitter.before):
                    self.emitter.values[param] = self.code.compare("ne", value, 0) if param.kind == "b" else value
                self.emitter.invariant.add(param)

    def _read_varying_inputs(self) -> None:
        code, width, inputs = self.code, self.width, list[_Input]()
        for index, (param, storage) in enumerate(zip(self.function.params, self.signature.inputs, strict=True)):
            if param in self.varying:
                type_ = vector(ELEMENTS[storage.dtype] if storage else "i32", width)
                inputs.append(_Input(param, storage, Word.FIRST_INPUT + 2 * index, type_, code.slot(type_)))

        def as_vectors() -> None:
            for _, storage, word, type_, slot in inputs:
                if storage:
                    code.store(self._read_row(type_, self._address(word, storage, self.first), storage.step), slot)
                else:
                    code.store(self._in_a_row(), slot)

        def lane_by_lane() -> None:
            self._find_points()
            streams = [(each.word, each.storage) for each in inputs if each.storage] + [a[:2] for a in self._arrays]
            self._read_lanes(inputs[:_MAX_IN_A_LOOP], streams[:_MAX_IN_A_LOOP] if width > 1 else [])
            for start in range(_MAX_IN_A_LOOP, len(inputs), _MAX_IN_A_LOOP):
                self._read_lanes(inputs[start : start + _MAX_IN_A_LOOP], [])

        if all(each.storage is None or each.storage.step for each in inputs):
            code.either(self.is_plain, as_vectors, lane_by_lane)
        else:
            lane_by_lane()
        for param, _, _, type_, slot in inputs:
            value = code.load(type_ if width > 1 else element_of(type_), slot)
            self.emitter.values[param] = converted(code, value, param.kind)

    def _read_lanes(self, inputs: Sequence[_Input], prefetched: Sequence[tuple[int, Storage]]) -> None:
        """The next packet's rows are prefetched, as those of a sparse batch are too far apart to be foreseen."""
        code = self.code
        staged = [code.slot(each.type) for each in inputs]

        def one_lane(lane: Operand) -> None:
            point, ahead = self._point(lane), self._point(code.binary("add", lane, self.width))
            for (_, storage, word, type_, _), slot in zip(inputs, staged, strict=True):
                element, address = element_of(type_), storage and self._address(word, storage, point)
                value = code.load(element, address) if address else code.cast("trunc", point, "i32")
                code.store(value, code.at(slot, element, lane))
            for word, storage in prefetched:
                code.prefetch(self._address(word, storage, ahead))

        code.repeat(i64(self.width), one_lane)
        for each, slot in zip(inputs, staged, strict=True):
            code.store(code.load(each.type, slot), each.slot)

    def _read_row(self, type_: str, address: Operand, step: int) -> Operand:
        code, width = self.code, self.width
        if step == 1 or width == 1:
            return code.load(type_, address)
        # The last load ends on the last element wanted, which may be the last of the array.
        a, b, c = (code.load(type_, code.at(address, element_of(type_), at)) for at in (0, width, 2 * width - 2))
        wanted = range(0, 3 * width, 3)
        front = code.shuffle(a, b, [min(at, 2 * width - 1) for at in wanted])
        return code.shuffle(front, c, [lane if at < 2 * width else at - width + 2 for lane, at in enumerate(wanted)])

    def _commit(self) -> None:
        code, emitter = self.code, self.emitter
        if emitter.resources.layouts:
            length, capacity = code.load("i64", emitter.word(Word.TAPE_LENGTH)), self.once("i64", Word.TAPE_CAPACITY)
            code.continue_if(code.compare("slt", length, capacity), emitter.pause, likely=True)
        if emitter.may_give_up:
            emitter.pause_unless_fuelled()
        results, outputs = self.function.results, self.signature.outputs
        self._write_outputs([self._packet(result) for result in results[: len(outputs)]])
        if self.signature.has_journal:
            self._list(results[-2], Word.JOURNALS)
        self._list(results[-1], Word.QUESTIONS)

    def _packet(self, result: Node) -> Operand:
        code, value = self.code, self.emitter.operand(result, self.width > 1)
        value = value if lanes_of(value.type) else code.splat(value, 1)
        return code.cast("zext", code.bits(value), "i8") if result.kind == "b" else value

    def _write_outputs(self, values: list[Operand]) -> None:
        code = self.code

        def as_vectors() -> None:
            for word, storage, scalars in self._arrays:
                address = self._address(word, storage, self.first)
                if storage.step == 3:
                    code.store_interleaved(values[scalars], address)
                else:
                    code.store(values[scalars.start], address)

        def lane_by_lane() -> None:
            for start in range(0, len(self._arrays), _MAX_IN_A_LOOP):
                self._write_lanes(self._arrays[start : start + _MAX_IN_A_LOOP], values)

        if all(each.storage.step for each in self._arrays):
            code.either(self.is_plain, as_vectors, lane_by_lane)
        else:
            code.either(self.is_plain, self._find_points)
            lane_by_lane()

    def _write_lanes(self, arrays: Sequence[_Array], values: Sequence[Operand]) -> None:
        code, staged = self.code, [list(map(self.code.staged, values[each.scalars])) for each in arrays]

        def one_lane(lane: Operand) -> None:
            point = self._point(lane)
            for (word, storage, _), slots in zip(arrays, staged, strict=True):
                element, address = ELEMENTS[storage.dtype], self._address(word, storage, point)
                for place, slot in enumerate(slots):
                    code.store(code.load(element, code.at(slot, element, lane)), code.at(address, element, place))

        code.repeat(self.lanes, one_lane)

    def _list(self, result: Node, word: int) -> None:
        """Append the lanes whose handle is not 0 to the list at this word of the block."""
        if result is ZERO["i"]:
            return
        code, handles = self.code, self._packet(result)

        def append(lane: Operand, staged: Operand) -> None:
            handle, length = (
                code.load("i32", code.at(staged, "i32", lane)),
                code.load("i64", self.emitter.word(word + 1)),
            )
            pair = code.at(self.once("ptr", word), "i64", length)
            code.store(code.cast("trunc", self._point(lane), "i32"), pair)
            code.store(handle, code.at(pair, "i32", 1))
            kept = code.cast("zext", code.compare("ne", handle, 0), "i64")
            code.store(code.binary("add", length, kept), self.emitter.word(word + 1))

        def append_all() -> None:
            staged = code.staged(handles)
            code.either(self.is_plain, self._find_points)
            code.repeat(self.lanes, lambda lane: append(lane, staged))

        code.either(code.any(code.compare("ne", handles, 0)), append_all)
