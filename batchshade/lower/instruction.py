"""Runs one instruction's body from the op table."""

from __future__ import annotations

import math
from typing import Any

from batchshade.errors import Error
from batchshade.ir.shader import Instruction, Kind
from batchshade.lanes import Bool, Float, Int, any_of
from batchshade.lanes.primitives import INT_MIN
from batchshade.lanes.trees import zip_map
from batchshade.stdlib.call import Call
from batchshade.stdlib.table import Op
from batchshade.stdlib.values import Str, assemble, convert, scalars_of
from batchshade.types import FLOAT, Type

_UNSET: dict[str, Any] = {"int": int(INT_MIN), "string": "!!!uninitialized!!!", "closure": 0}
_READS_PART = ("aref", "compref", "mxcompref")
_WRITES_PART = ("aassign", "compassign", "mxcompassign")
# What traced code raises when it is handed arguments of types that no signature of its operation has.
_MISFITS = (TypeError, AttributeError, IndexError, KeyError, ValueError, AssertionError)


def run(op: Op, call: Call) -> None:
    try:
        if op.takes == "call":
            op.body(call)
            return
        result, values = call.args[0], call.values()
        if op.takes == "values":
            result.set(op.body(*values))
            return
        if result.type.is_float_based or any(arg.type.is_float_based for arg in call.args):
            values = [convert(value, result.type if result.type.components == 16 else FLOAT) for value in values]
        result.set(zip_map(op.body, *values))
    except Error:
        raise
    except _MISFITS as error:
        types = ", ".join(str(arg.type) for arg in call.args)
        raise call.refusal(f"the instruction '{call.name}' cannot take arguments ({types})") from error


def unset_value(type_: Type) -> Any:
    """What a local holds before it is assigned, when the check for that is on."""
    return assemble(type_, [_UNSET.get(type_.base, math.nan)] * type_.size)


def check_initialized(instruction: Instruction, call: Call, *, has_run: bool) -> None:
    """Of an array, triple or matrix that is indexed, only the part that was read counts: that is the result."""
    for position, (symbol, access) in enumerate(zip(instruction.args, instruction.access, strict=True)):
        is_indexed = position == 1 and call.name in _READS_PART
        checked = symbol.kind is Kind.LOCAL and symbol.type.base not in ("closure", "struct")
        if checked and access == "r" and is_indexed == has_run and call.name != "arraylength":
            parts = scalars_of(call.args[0 if is_indexed else position].get())
            name = call.args[position].name
            call.fault(any_of(map(_is_unset, parts)), "possible use of uninitialized value in %s", name)


def _is_unset(x: Int | Float) -> Bool:
    return x != x if isinstance(x, Float) else x == _UNSET["string" if isinstance(x, Str) else "int"]


def check_finite(instruction: Instruction, call: Call) -> None:
    for target, access in zip(call.args, instruction.access, strict=True):
        if access in "wW" and target.type.is_float_based:
            value = convert(call.args[-1].get(), FLOAT) if call.name in _WRITES_PART else target.get()
            bad = any_of(~(abs(x.value) < math.inf) for x in scalars_of(value))
            call.fault(bad, "%s put a NaN or an infinity in %s", call.name, target.name)
