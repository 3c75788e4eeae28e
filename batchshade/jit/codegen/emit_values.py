"""Emits the statements that compute values: primitives, gathers, local arrays, records and foreign calls."""

from __future__ import annotations

from collections.abc import Sequence

from batchshade.jit.codegen.abi import Resources, Word
from batchshade.jit.codegen.code import Module, Operand, element_of, i32, i64, lanes_of, number, numbers, vector
from batchshade.jit.codegen.instructions import Instructions
from batchshade.jit.codegen.rows import ROW_WORDS, Row, read_rows, rows_in
from batchshade.jit.codegen.sums import summations_in
from batchshade.lanes.bounds import bounds
from batchshade.lanes.builder import LOCAL_MEMORY_OPS
from batchshade.lanes.foreign import Foreign
from batchshade.lanes.graph import (
    Ask,
    Function,
    LocalArray,
    Node,
)
from batchshade.lanes.host import Buffer, Table
from batchshade.lanes.primitives import ACROSS_LANES
from batchshade.runtime.tape import LANE_BITS, Field, Layout
from batchshade.uniformity.analysis import Uniformity

BLOCK = Operand("ptr", "%block")
_MAX_PERMUTED = 32


class ValueEmitter:
    instructions = Instructions
    max_stack_words = 1 << 13  # for local arrays; the rest are in scratch memory

    def __init__(
        self, module: Module, resources: Resources, function: Function, varying_params: Sequence[Node]
    ) -> None:
        self.resources, self.function, self.width = resources, function, module.width
        self.code = self.instructions(module)
        analysis = Uniformity(function, varying_params)
        self.summations = summations_in(function.body, analysis.varying) if self.width > 1 else {}
        if shared := [node for each in self.summations.values() for node in (each.counter, *each.terms)]:
            analysis = Uniformity(function, [*varying_params, *shared])
        # With one lane, everything is uniform and every branch is real.
        self.varying, self.divergent = (analysis.varying, analysis.divergent) if self.width > 1 else ({}, {})
        self.values: dict[Node, Operand] = {}
        self.homes: dict[Node, Operand] = {}  # the slots of those that parked lanes take with them
        # Values that are the same for the whole launch, and the code that computes them before the first packet.
        self.invariant: set[Node] = set()
        self.before: list[str] = []
        self.uniform_words: dict[Node, int] = {}  # the place in the block of each uniform input
        self._tables: dict[Sequence[Node], tuple[Operand, int] | None] = {}
        self.all_on = self.mask = self.code.constant("b", True, self.width > 1)
        self._widened: dict[Node, Operand] = {}
        self._words: dict[tuple[str, int], Operand] = {}
        self._rows = rows_in(function.body) if self.width > 1 else {}
        self._loops = self._stack_words = 0
        self._on_stack: dict[LocalArray, Operand] = {}
        # In this block: for a varying index, that of one active lane, and whether all the others have it too.
        self._agreed: dict[tuple[Node, int, Operand], tuple[Operand, Operand]] = {}

    def word(self, index: int) -> Operand:
        return self.code.at(BLOCK, "i64", index)

    def once(self, type_: str, index: int) -> Operand:
        """A word of the block that stays the same for the launch."""
        if (type_, index) not in self._words:
            with self.code.writing_to(self.code.slots):  # first of all, where it is in reach of every use
                self._words[type_, index] = self.code.load(type_, self.word(index))
        return self._words[type_, index]

    def operand(self, node: Node, as_vector: bool = False) -> Operand:
        if node.op == "const":
            return self.code.constant(node.kind, node.data, as_vector)
        value = self.code.load(self._type(node), self.homes[node]) if node in self.homes else self.values[node]
        if not as_vector or node in self.varying:
            return value
        if node not in self.invariant:
            return self.code.widened(value)
        if node not in self._widened:
            with self.code.writing_to(self.before):
                self._widened[node] = self.code.widened(self.values[node])
        return self._widened[node]

    def _type(self, node: Node) -> str:
        return self.code.type_of(node.kind, node in self.varying)

    def _node(self, node: Node) -> Operand:
        code, op, varies = self.code, node.op, node in self.varying
        if op == "record":
            return self._record(node)
        if op in LOCAL_MEMORY_OPS:
            return self._local_array(node)
        if op == "gather":
            return self._gather(node)
        if op in ACROSS_LANES:
            x = self.operand(node.args[0])
            if not lanes_of(x.type):
                return x
            return (
                code.lane(x, i32(0))
                if op == "some_lane"
                else code.binary("xor", code.any(code.binary("xor", x, -1)), -1)
            )
        if op == "pick":
            return self._pick(node)
        args = [self.operand(arg, varies and not (op == "select" and at == 0)) for at, arg in enumerate(node.args)]
        return code.primitive(op, args, [arg.data if arg.op == "const" else None for arg in node.args])

    def _pick(self, node: Node) -> Operand:
        code, index, choices = self.code, self.operand(node.args[0]), node.args[1:]
        element = code.type_of(node.kind, False)
        if node.kind != "b" and all(choice.op == "const" for choice in choices):
            return code.look_up(element, [choice.data for choice in choices], index, _most(node.args[0]))
        if choices not in self._tables:
            self._tables[choices] = self._table_of(choices) if node.kind != "b" and len(choices) > 3 else None
        if not (table := self._tables[choices]):
            as_vectors = any(choice in self.varying for choice in choices)
            return code.pick(index, [self.operand(choice, as_vectors) for choice in choices])
        (address, stride), index, step = table, code.bounded(index, len(choices)), code.module.target.register_lanes
        if stride == 1 and 4 < step <= lanes_of(index.type) and len(choices) <= 2 * step:
            return code.from_lanes(code.load(vector(element, step * (1 + (len(choices) > step))), address), index)
        return code.gather(element, address, code.binary("mul", index, stride))

    def _table_of(self, choices: Sequence[Node]) -> tuple[Operand, int] | None:
        """For values that last as long as the launch: where they lie, and how many elements apart."""
        code, words = self.code, [self.uniform_words.get(choice, 0) for choice in choices]
        stride = words[1] - words[0]
        if len(choices) > _MAX_PERMUTED and all(words) and words == [words[0] + stride * n for n in range(len(words))]:
            with code.writing_to(code.slots):  # a long interactive array is read where it is
                return self.word(words[0]), 2 * stride
        if not all(choice.op == "const" or choice in self.invariant for choice in choices):
            return None
        element = code.type_of(choices[0].kind, False)
        table = code.slot(element, max(len(choices), _MAX_PERMUTED))
        with code.writing_to(self.before):
            for position, choice in enumerate(choices):
                code.store(self.operand(choice), code.at(table, element, position), "volatile")
        return table, 1

    def _gather(self, node: Node) -> Operand:
        row = self._rows.get(node)
        is_in_registers = isinstance(node.data, Table) and len(node.data.values) <= _MAX_PERMUTED
        if row is None or node not in self.varying or is_in_registers:
            return self._gather_at(node, self.operand(node.args[0]))
        if node not in self.values:
            self._gather_row(node, row)
        return self.values[node]

    def _gather_at(self, node: Node, index: Operand) -> Operand:
        code, source = self.code, node.data
        if isinstance(source, Table):
            return code.look_up(code.type_of(node.kind, False), source.values.tolist(), index, _most(node.args[0]))
        words, length = self._buffer(source)
        last = code.binary("sub", length, 1)
        index = code.intrinsic("umin", index, code.widened(last) if lanes_of(index.type) else last)
        return code.gather("i32", words, index)

    def _gather_row(self, node: Node, row: Row) -> None:
        code, source, element = self.code, node.data, self.code.type_of(node.kind, False)
        if isinstance(source, Table):
            padded = [*source.values.tolist(), *[source.values[-1]] * ROW_WORDS]
            words, length = code.module.table(element, padded), i32(len(padded))
        else:
            words, length = self._buffer(source)
        columns = read_rows(code, words, length, code.binary("add", self.operand(row.base), row.start), self.mask)
        self.values.update({each: code.cast("bitcast", columns[at], element) for each, at in row.places.items()})

    def _buffer(self, buffer: Buffer) -> tuple[Operand, Operand]:
        """Its address and length."""
        at = self.resources.buffers.setdefault(buffer, self.resources.block_length)
        if self.resources.is_of_library:
            return Operand("ptr", f"%words{at}"), Operand("i32", f"%length{at}")
        return self.once("ptr", at), self.once("i32", at + 1)

    def _layout_number(self, layout: Layout) -> Operand:
        number = self.resources.layouts.setdefault(layout, len(self.resources.layouts))
        return Operand("i32", f"%layout{number}") if self.resources.is_of_library else i32(number)

    def resource_args(self, needs: Resources) -> list[Operand]:
        """Only a kernel knows where its buffers are and how it numbers its records, so it tells a library function."""
        return [
            *(part for each in needs.buffers for part in self._buffer(each)),
            *map(self._layout_number, needs.layouts),
        ]

    def _foreign(self, ask: Ask) -> None:
        """Calls the function for each active lane in turn, or once if all its arguments are uniform."""
        code, foreign = self.code, ask.service.static[0]
        assert isinstance(foreign, Foreign)
        function = code.load("ptr", self._buffer(foreign.buffer)[0])
        varies, count = ask.results[0] in self.varying, len(ask.results) - 1
        args, written = [self.operand(arg, varies) for arg in ask.args], code.slot("float", max(1, count))
        slots = [code.slot(self._type(result)) for result in ask.results]
        for result, slot in zip(ask.results, slots, strict=True):
            code.store(number(self._type(result), 0), slot)

        def call(lane: Operand) -> None:
            for index in range(count):
                code.store(number("float", 0), code.at(written, "float", index))
            scalars = [code.lane(arg, lane) if varies else arg for arg in args]
            returned = code.value("i32", f"call i32 {function.text}({', '.join(map(str, [*scalars, written]))})")
            values = [returned, *(code.load("float", code.at(written, "float", index)) for index in range(count))]
            for value, slot in zip(values, slots, strict=True):
                code.store(value, code.at(slot, value.type, lane))

        if varies:
            active = code.bits(self.mask)
            code.repeat(i32(self.width), lambda lane: code.either(code.lane(active, lane), lambda: call(lane)))
        else:
            call(i32(0))
        for result, slot in zip(ask.results, slots, strict=True):
            self.values[result] = code.load(self._type(result), slot)

    def _array_base(self, array: LocalArray) -> Operand:
        """It has a spare element, for the lanes that are off to write to."""
        resources, code, words = self.resources, self.code, (array.length + 1) * self.width
        if array not in self._on_stack and array not in resources.arrays:
            if self._stack_words + words <= self.max_stack_words:
                self._stack_words += words
                self._on_stack[array] = code.slot(code.type_of(array.kind, self.width > 1), array.length + 1)
            else:
                resources.arrays[array] = resources.scratch_words
                resources.scratch_words += words
        return self._on_stack.get(array) or code.at(self.once("ptr", Word.SCRATCH), "i32", resources.arrays[array])

    def _local_array(self, node: Node) -> Operand:
        code, array = self.code, node.data
        base, type_ = self._array_base(array), code.type_of(array.kind, self.width > 1)
        if node.op == "clear":
            code.repeat(i32(array.length), lambda index: code.store(number(type_, 0), code.at(base, type_, index)))
            return base
        index, loaded = code.bounded(self.operand(node.args[0]), array.length), code.slot(type_)
        value = self.operand(node.args[1], self.width > 1) if node.op == "store" else None

        def as_one_vector(index: Operand) -> None:
            old = code.load(type_, pointer := code.at(base, type_, index))
            code.store(*((code.blend(self.mask, value, old), pointer) if value else (old, loaded)))

        def lane_by_lane() -> None:
            if value:
                code.scatter(value, base, code.by_lane(code.blend(self.mask, index, number(index.type, array.length))))
            else:
                code.store(code.gather(element_of(type_), base, code.by_lane(index)), loaded)

        if lanes_of(index.type):
            key = node.args[0], array.length, self.mask
            shared, is_shared = self._agreed.get(key) or self._agreed.setdefault(key, code.agreed(index, self.mask))
            code.either(is_shared, lambda: as_one_vector(shared), lane_by_lane)
        else:
            as_one_vector(index)
        return base if value else code.load(type_, loaded)

    def _claim(self, word: int, amount: int) -> Operand:
        """Add to a counter in the block, and give what it was."""
        before = self.code.load("i64", self.word(word))
        self.code.store(self.code.binary("add", before, amount), self.word(word))
        return before

    def _record(self, node: Node) -> Operand:
        """With no room left it writes over the start of the tape's spare end, and makes the kernel pause."""
        code = self.code
        layout = Layout.of(node, [arg in self.varying for arg in node.args], self.width)
        capacity, length = self.once("i64", Word.TAPE_CAPACITY), self._claim(Word.TAPE_LENGTH, layout.length)
        start = code.intrinsic("smin", length, capacity)
        if self._loops:
            code.either(
                code.compare("sge", length, capacity), lambda: code.store(i64(-1), self.word(Word.FUEL), "volatile")
            )
        record = code.at(self.once("ptr", Word.TAPE), "i32", start)
        code.store(self._layout_number(layout), record)
        for place, arg in dict(zip(layout.fields, node.args, strict=True)).items():
            if isinstance(place, Field):
                code.store(self.operand(arg), code.at(record, "i32", place.offset))
        handle = code.binary("shl", code.cast("trunc", start, "i32"), LANE_BITS)
        return (
            code.binary("or", code.widened(handle), numbers("i32", range(self.width)))
            if node in self.varying
            else handle
        )


def _most(index: Node) -> int:
    """An upper bound on the index, as an unsigned number."""
    low, high = bounds(index)
    return high if low >= 0 else 2**32
