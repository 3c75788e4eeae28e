"""Userdata and `getattribute`."""

from __future__ import annotations

from typing import Any

from batchshade.lanes import Bool, Int, select
from batchshade.stdlib.call import Call
from batchshade.stdlib.lookups import look_up
from batchshade.stdlib.shading_globals import with_derivatives
from batchshade.stdlib.table import call_op
from batchshade.stdlib.values import Str, assemble, kinds_of
from batchshade.types import INT, STRING, Type

# 10000 * major + 100 * minor + patch, of the release whose language this is.
OSL_VERSION = 11506


def _named_value(method: str, type_: Type, *keys: Int) -> tuple[Bool, Any]:
    if type_.base == "closure":
        return Bool.of(False), assemble(type_, [0] * type_.size)
    found, scalars = look_up(method, 3 * kinds_of(type_), (type_,), *keys)
    return found, with_derivatives(type_, scalars)


def userdata(name: str, type_: Type) -> tuple[Bool, Any]:
    """Whether the point has userdata of this name, and its value with derivatives."""
    return _named_value("userdata", type_, Str.of(name))


@call_op(
    "int getattribute(string, output any)",
    "int getattribute(string, output any[])",
    "int getattribute(string, string, output any)",
    "int getattribute(string, string, output any[])",
    "int getattribute(string, int, output any)",
    "int getattribute(string, int, output any[])",
    "int getattribute(string, string, int, output any)",
    "int getattribute(string, string, int, output any[])",
)
def getattribute(call: Call) -> None:
    result, destination = call.args[0], call.args[-1]
    keys = call.values(1, -1)
    index = [] if isinstance(keys[-1], Str) else [keys.pop()]
    owner, name = keys if len(keys) == 2 else (Str.of(""), keys[0])
    own = _about_the_shader(call).get(destination.type, {})
    if name.literal in own:
        found, value = Bool.of(True), own[name.literal]
    else:
        found, value = _named_value("attribute", destination.type, owner, name, *index)
        for known, answer in own.items():
            found, value = found | (name == known), select(name == known, answer, value)
    destination.set(select(found, value, destination.get()))
    result.set(found)


def _about_the_shader(call: Call) -> dict[Type, dict[str, Int]]:
    names = {"shadername": call.layer.shader, "layername": call.layer.name, "groupname": call.layer.group}
    return {
        INT: {"osl:version": Int.of(OSL_VERSION)},
        STRING: {f"shader:{key}": Str.of(text) for key, text in names.items()},
    }
