"""What a batch tells a shader about its points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from batchshade.lanes import Depends, Int, Service, ask, select
from batchshade.lanes.host import Column, Role
from batchshade.stdlib.table import op
from batchshade.stdlib.values import Str, assemble, kinds_of
from batchshade.types import FLOAT, GLOBALS, INT, VECTOR, Type

INPUTS = {name: type_ for name, type_ in GLOBALS.items() if name != "Ci"} | {
    "dPdz": VECTOR,
    "surfacearea": FLOAT,
    "backfacing": INT,
    "flip_handedness": INT,
}
RAY_TYPES = {
    name: 1 << bit
    for bit, name in enumerate(
        ("camera", "shadow", "reflection", "refraction", "diffuse", "glossy", "subsurface", "displacement")
    )
}


def batch_columns(host: Any, name: str, points: None) -> Sequence[Column]:
    columns: Sequence[Column] = host.batch.input(name)
    return columns


def with_derivatives(type_: Type, scalars: Sequence[Any]) -> Any:
    """A value from its scalars, followed by those of its derivatives in x and in y."""
    count = type_.size
    if not type_.is_float_based:
        return assemble(type_, scalars[:count])
    parts = zip(scalars[:count], scalars[count : 2 * count], scalars[2 * count :], strict=True)
    return assemble(type_, [value.with_derivatives(dx, dy) for value, dx, dy in parts])


def read_input(name: str) -> Any:
    type_ = INPUTS.get(name, INT)
    return with_derivatives(
        type_, ask(Service(name, 3 * kinds_of(type_), batch_columns, Depends.POINT, (name,), Role.GLOBAL))
    )


@op("int backfacing()")
def backfacing() -> Any:
    return read_input("backfacing")


@op("float surfacearea()")
def surfacearea() -> Any:
    return read_input("surfacearea")


@op("int raytype(string)")
def raytype(name: Str) -> Any:
    wanted = Int.of(0)
    for known, bit in RAY_TYPES.items():
        wanted = select(name == known, bit, wanted)
    return (read_input("raytype") & wanted) != 0
