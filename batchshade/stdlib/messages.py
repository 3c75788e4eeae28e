"""Messages between layers. Each `setmessage` and `getmessage` instruction remembers what it did on each point."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from batchshade.lanes import Bool, Int, any_of, select
from batchshade.stdlib.call import Call, Ref, Site
from batchshade.stdlib.table import Operand, call_op
from batchshade.stdlib.tracing import traced_message
from batchshade.stdlib.values import Str
from batchshade.types import INT, STRING, Type

MAX_NAMES_IN_A_LOOP = 32


class _Slot(NamedTuple):
    site: Site
    used: Ref
    name: Ref
    value: Ref


def _slot_types(operands: Sequence[Operand], in_loop: bool) -> list[Type]:
    *_, name, value = operands
    return [INT, STRING, value.type] * (MAX_NAMES_IN_A_LOOP if in_loop and name.literal is None else 1)


def _slots(sites: Sequence[Site]) -> Iterator[_Slot]:
    for site in sites:
        for start in range(0, len(site.slots), 3):
            yield _Slot(site, *site.slots[start : start + 3])


def _holding(call: Call, op: str, name: Str) -> Iterator[tuple[Bool, _Slot]]:
    for slot in _slots(call.layer.sites(op, name.literal)):
        holds = (slot.used.get() != 0) & (slot.name.get() == name)
        if holds.literal is not False:
            yield holds, slot


def _remember(call: Call, when: Bool, name: Str, value: Any) -> Bool:
    """Fill this instruction's first free slot. The result is true where there was none."""
    for slot in _slots([Site(0, "", call.location, call.layer.own_slots())]):
        here = when & (slot.used.get() == 0)
        for ref, new in ((slot.used, Int.of(1)), (slot.name, name), (slot.value, value)):
            ref.set(select(here, new, ref.get()))
        when &= ~here
    return when


@call_op("void setmessage(string, any)", "void setmessage(string, any[])", writes=("messages",), slots=_slot_types)
def setmessage(call: Call) -> None:
    name, value = call.values(0)
    refused = Bool.of(False)
    for op, complaint in (("setmessage", "already exists"), ("getmessage", "was queried before being set")):
        for holds, slot in _holding(call, op, name):
            call.fault(holds, f'message "%s" {complaint}, at %s', name, str(slot.site.location))
            refused |= holds
    overflows = _remember(call, ~refused, name, value)
    if len(call.layer.own_slots()) > 3:
        call.fault(overflows, f"one setmessage in a loop may set {MAX_NAMES_IN_A_LOOP} messages at most")


@call_op(
    *(f"int getmessage({source}string, output any{array})" for source in ("", "string, ") for array in ("", "[]")),
    reads=("trace",),
    writes=("messages",),
    slots=_slot_types,
)
def getmessage(call: Call) -> None:
    result, *sources, name_ref, target = call.args
    name, value = name_ref.get(), target.get()
    from_trace = any_of(source.get() == "trace" for source in sources)
    found = exists = Bool.of(False)
    if from_trace.literal is not False:
        hit, traced = traced_message(call, name, target.type)
        found = from_trace & hit
        value = select(found, traced, value)
    for holds, slot in _holding(call, "setmessage", name):
        holds &= ~from_trace
        exists |= holds
        where = str(slot.site.location)
        if slot.value.type != target.type:
            types = (str(slot.value.type), where, str(target.type))
            call.fault(holds, 'message "%s" was set as %s, at %s, and cannot be fetched as %s', name, *types)
        elif slot.site.layer > call.layer.index:
            call.fault(holds, 'message "%s" was set by the later layer %s, at %s', name, slot.site.layer_name, where)
        else:
            found |= holds
            value = select(holds, slot.value.get(), value)
    asked_before = any_of(holds for holds, _ in _holding(call, "getmessage", name))
    _remember(call, ~(from_trace | exists | asked_before), name, value)
    target.set(value)
    result.set(found)
