"""Finds the lines that cannot run without Python."""

from __future__ import annotations

from collections.abc import Iterator

from batchshade.errors import CompileError, Diagnostic
from batchshade.lanes.graph import Ask, Call, Function, Statement, walk
from batchshade.lanes.host import Depends, Service

_TEXTURE_NAME = "a texture whose name or options are not among a few constants"
_DESCRIPTIONS = {
    **dict.fromkeys(("find_view", "is_set", "table_of_set"), _TEXTURE_NAME),
    **dict.fromkeys(("attribute", "userdata"), "an attribute whose name or index is not constant"),
    **dict.fromkeys(("matrix", "unit_ratio"), "a coordinate system whose name is not constant"),
}


def refuse_questions(function: Function) -> None:
    found = {each.origin.location: _description(service) for each in walk(function.body) for service in _asked(each)}
    if found:
        raise CompileError(
            [
                Diagnostic(location, f"cannot export: {what} needs Python at run time")
                for location, what in found.items()
            ]
        )


def _asked(statement: Statement) -> Iterator[Service]:
    # A renderer that has bound its textures whole is never asked for a tile.
    if isinstance(statement, Ask) and statement.service.depends is not Depends.MISS:
        yield statement.service
    elif isinstance(statement, Call):
        for each in walk(statement.function.body):
            yield from _asked(each)


def _description(service: Service) -> str:
    return _DESCRIPTIONS.get(service.name, f"'{service.name}' on values that are not constant")
