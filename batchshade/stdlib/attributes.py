"""Userdata and `getattribute`."""

from __future__ import annotations

import functools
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
    # As in OSL, only a constant name finds the shader's own names.
    known = _about_the_shader(call).get(name.literal)
    if known is not None and destination.type == STRING:
        found, value = Bool.of(True), Str.of(known)
    else:
        asked = functools.partial(_named_value, "attribute", destination.type, owner, name, *index)
        found, value = asked() if index else call.layer.glue.attribute_value(owner, name, destination.type, asked)
    if destination.type == INT:
        found, value = select(name == "osl:version", (True, OSL_VERSION), (found, value))
    destination.set(select(found, value, destination.get()))
    result.set(found)


def _about_the_shader(call: Call) -> dict[str, str]:
    layer = call.layer
    return {"shader:shadername": layer.shader, "shader:layername": layer.name, "shader:groupname": layer.group}
