"""The queues of parked lanes, on a kernel's stack. See `parking` for what they are for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from batchshade.jit.codegen.code import Operand, element_of, i32, lanes_of, number, numbers, vector
from batchshade.jit.codegen.instructions import Instructions
from batchshade.jit.codegen.parking import Place
from batchshade.jit.codegen.sums import share_out

_ROOM = 2  # packets. A full queue is taken from before any other lanes can come to it.

Slot = tuple[str, Operand]  # the type of what it holds, and its address


class Packet(NamedTuple):
    """Slots that say which points are being shaded."""

    points: Operand  # a vector of their numbers
    lanes: Operand  # how many of the lanes are real
    is_resumed: Operand


class Queues:
    """They are numbered in the order in which lanes come to them. Two words have a bit for each."""

    def __init__(self, code: Instructions, places: Sequence[Place]) -> None:
        self.code, self.width, total = code, code.module.width, sum(len(each.most_lanes) for each in places)
        self.packet = Packet(code.slot(vector("i32", self.width)), code.slot("i32"), code.slot("i1"))
        self._lane_numbers, self._resumed = numbers("i32", range(self.width)), code.slot("i32")
        self._entries: list[tuple[int, str]] = []  # for each place: its first queue, and the label to resume at
        self._count = 0
        with code.writing_to(code.slots):
            self._lengths = code.staged(number(vector("i32", total), 0))
            self._full, self._filled = code.staged(i32(0)), code.staged(i32(0))

    def resume_if_due(self, is_draining: Operand) -> None:
        """The last full queue goes first, or it could overflow. In draining the first does, to fill later ones."""
        code, onward = self.code, self.code.label()
        full, filled = code.load("i32", self._full), code.load("i32", self._filled)
        has_full = code.compare("ne", full, 0)
        code.continue_if(
            code.binary("or", has_full, code.binary("and", is_draining, code.compare("ne", filled, 0))), onward
        )
        last_full = code.binary("xor", code.intrinsic("ctlz", full, number("i1", 0)), 31)
        code.store(
            queue := code.select(has_full, last_full, code.intrinsic("cttz", filled, number("i1", 0))), self._resumed
        )
        for first, label in reversed(self._entries[1:]):
            code.continue_if(code.compare("slt", queue, first), label)
        code.goto(self._entries[0][1])
        code.place(onward)

    def park_or_go_on(
        self,
        place: Place,
        level: Operand,
        mask: Operand,
        homes: Sequence[Slot],
        waiting: Sequence[Slot],
    ) -> tuple[Operand, Operand]:
        """Gives whether the lanes have been parked, and the mask from here on. Resumed packets come in here too.

        `homes` hold the values to keep. `waiting` hold the masks and results of lanes that are elsewhere in the code.
        """
        code, first, levels = self.code, self._count, len(place.most_lanes)
        onward, resume, is_parked, mask_slot = (
            code.label(),
            code.label(),
            code.staged(number("i1", 0)),
            code.staged(mask),
        )
        self._entries.append((first, resume))
        self._count += levels
        homes = [(self._lane_numbers.type, self.packet.points), *homes]
        stores = [code.slot(_stored(type_), levels * _ROOM) for type_, _ in homes]
        code.continue_if(code.compare("ult", level, levels), onward)
        is_real = code.truth(code.compare("slt", self._lane_numbers, code.widened(code.load("i32", self.packet.lanes))))
        wanting = code.bits(code.binary("and", mask, is_real))
        count = code.cast(
            "zext", code.intrinsic("ctpop", code.value(f"i{self.width}", f"bitcast {wanting} to i{self.width}")), "i64"
        )
        count, most = (
            code.cast("trunc", count, "i32"),
            code.gather("i32", code.module.table("i32", place.most_lanes), level),
        )
        code.continue_if(code.compare("ult", code.binary("sub", count, 1), most), onward)

        order, queue = share_out(code, code.cast("zext", wanting, "i32")).owner, code.binary("add", level, first)
        length = code.load("i32", code.at(self._lengths, "i32", queue))
        for (type_, home), store in zip(homes, stores, strict=True):
            value = code.cast("sext", code.load(type_, home), element_of(_stored(type_)))
            code.store(
                code.from_lanes(value, order) if lanes_of(type_) else value, self._at(type_, store, level, length)
            )
        self._set_length(queue, code.binary("add", length, count))
        code.store(number("i1", 1), is_parked)
        code.goto(onward)

        code.place(resume)
        queue = code.load("i32", self._resumed)
        level, length = code.binary("sub", queue, first), code.load("i32", code.at(self._lengths, "i32", queue))
        taken = code.intrinsic("smin", length, i32(self.width))
        self._set_length(queue, left := code.binary("sub", length, taken))
        for (type_, home), store in zip(homes, stores, strict=True):
            value = code.value(
                _stored(type_), f"freeze {code.load(_stored(type_), self._at(type_, store, level, left))}"
            )
            code.store(code.cast("trunc", value, element_of(type_)), home)
        for type_, slot in waiting:
            code.store(number(type_, 0), slot)
        code.store(code.truth(code.compare("slt", self._lane_numbers, code.widened(taken))), mask_slot)
        code.store(taken, self.packet.lanes)
        code.store(number("i1", 1), self.packet.is_resumed)
        code.store(number("i1", 0), is_parked)
        code.goto(onward)
        code.place(onward)
        return code.load("i1", is_parked), code.load(mask.type, mask_slot)

    def _at(self, type_: str, store: Operand, level: Operand, position: Operand) -> Operand:
        """A uniform value is the same for all the lanes of a queue, and is kept once."""
        start = self.code.at(store, _stored(type_), self.code.binary("mul", level, _ROOM))
        return self.code.at(start, "i32", position) if lanes_of(type_) else start

    def _set_length(self, queue: Operand, length: Operand) -> None:
        code, bit = self.code, self.code.binary("shl", i32(1), queue)
        code.store(length, code.at(self._lengths, "i32", queue))
        for word, least in ((self._full, self.width), (self._filled, 1)):
            others = code.binary("and", code.load("i32", word), code.binary("xor", bit, -1))
            code.store(code.select(code.compare("sge", length, least), code.binary("or", others, bit), others), word)


def _stored(type_: str) -> str:
    return vector("i32", lanes_of(type_)) if element_of(type_) == "i1" else type_
