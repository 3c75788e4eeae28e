"""Assignment, and the elements and components of values."""

from __future__ import annotations

from batchshade.lanes import Int, clamp, pick, select
from batchshade.stdlib.call import Call, Ref
from batchshade.stdlib.table import call_op
from batchshade.stdlib.values import convert, scalars_of
from batchshade.types import FLOAT


@call_op("nop", "end", "useparam")
def nothing(call: Call) -> None:
    pass


@call_op("assign", "arraycopy")
def assign(call: Call) -> None:
    target, source = call.args
    if source.type.is_array:
        target.copy_elements(source)
    else:
        target.set(source.get())


def _checked(call: Call, whole: Ref, index: Ref, length: int) -> Int:
    """Clamped into range, and reported if that changed it."""
    at: Int = index.get()
    if call.layer.checks.range:
        call.fault(
            ~at.unsigned_below(length), "index [%d] is out of range for %s[0..%d]", at, whole.name, Int.of(length - 1)
        )
    return clamp(at, 0, length - 1)


@call_op("aref")
def element(call: Call) -> None:
    result, array, index = call.args
    result.set(array.element(_checked(call, array, index, array.type.length)))


@call_op("aassign")
def set_element(call: Call) -> None:
    array, index, value = call.args
    array.set_element(_checked(call, array, index, array.type.length), value.get())


def _component_index(call: Call, whole: Ref, indices: list[Ref]) -> Int:
    if len(indices) == 1:
        return _checked(call, whole, indices[0], 3)
    return _checked(call, whole, indices[0], 4) * 4 + _checked(call, whole, indices[1], 4)


@call_op("compref", "mxcompref")
def component(call: Call) -> None:
    result, whole, *indices = call.args
    part = pick(_component_index(call, whole, indices), whole.get())
    result.set(part if whole.type.is_triple else part.value)  # as in OSL, a matrix has no derivatives


@call_op("compassign", "mxcompassign")
def set_component(call: Call) -> None:
    whole, *indices, value = call.args
    at, new, old = _component_index(call, whole, indices), convert(value.get(), FLOAT), whole.get()
    parts = [select(at == position, new, each) for position, each in enumerate(old)]
    whole.set(type(old)(*parts) if whole.type.is_triple else type(old)(parts))


@call_op("int arraylength(any[])")
def arraylength(call: Call) -> None:
    call.args[0].set(Int.of(call.args[1].type.length))


@call_op("int isconnected(any)", reads_values=False)
def isconnected(call: Call) -> None:
    call.args[0].set(Int.of(call.args[1].connection))


@call_op("int isconstant(any)")
def isconstant(call: Call) -> None:
    call.args[0].set(Int.of(all(each.literal is not None for each in scalars_of(call.args[1].get()))))
