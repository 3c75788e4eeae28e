"""`gettextureinfo`."""

from __future__ import annotations

from typing import Any

from batchshade.lanes import select
from batchshade.stdlib.call import Call
from batchshade.stdlib.rowwise import in_python
from batchshade.stdlib.table import call_op
from batchshade.stdlib.texture.names import square_at
from batchshade.stdlib.texture.renderer_textures import textures_of
from batchshade.types import INT, STRING, Type


def _texture_info(host: Any, type_: Type, name: str, query: str, *square: int) -> tuple[bool, str, list[Any]]:
    scalars, error = textures_of(host).information(name, square or None, query, type_)
    return scalars is not None, error, scalars or [0] * type_.size


@call_op(
    "int gettextureinfo(string, string, output any)",
    "int gettextureinfo(string, string, output any[])",
    "int gettextureinfo(string, float, float, string, output any)",
    "int gettextureinfo(string, float, float, string, output any[])",
)
def gettextureinfo(call: Call) -> None:
    name, *coordinates, query = call.values(1, -1)
    destination = call.args[-1]
    square = square_at(name, *coordinates)[1:] if coordinates else ()
    found, error, value = in_python(
        _texture_info, [INT, STRING, destination.type], name, query, square, static=(destination.type,), takes_host=True
    )
    call.fault(error != "", "%s", error)
    destination.set(select(found != 0, value, destination.get()))
    call.args[0].set(found)
