"""The tape's layouts as C tables, so that a renderer can read closures and printed lines."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from batchshade.export.c_text import braces, number, string, table
from batchshade.lanes.graph import Node
from batchshade.runtime.closures import Closures
from batchshade.runtime.tape import Field, Layout
from batchshade.stdlib.call import Entry, Splice
from batchshade.stdlib.closures import Combination, Component
from batchshade.types import STRING, Type

_Argument = tuple[str, Type, int]  # the last is the place of its first value in the record
_COMBINATIONS = {Combination.SUM: "BS_SUM", Combination.WEIGHTED: "BS_WEIGHTED"}


def record_tables(name: str, layouts: Sequence[Layout], closures: Closures) -> Iterator[str]:
    sites, arguments, fields = list[str](), list[str](), list[str]()
    for layout in layouts:
        kind, title, own = _described(layout.site, closures)
        file, line, _ = layout.site.location if isinstance(layout.site, Entry) else ("", 0, 0)
        places = f"{name}_arguments + {len(arguments)}", len(own), f"{name}_fields + {len(fields)}"
        sites.append(braces(kind, string(title), string(file), line, *places))
        arguments += [braces(string(label), _type_name(type_), type_.size, first) for label, type_, first in own]
        fields += map(_field, layout.fields)
    yield table("bs_argument", f"{name}_arguments", [*arguments, "{NULL, BS_INT, 0, 0}"])
    yield table("bs_field", f"{name}_fields", [*fields, "{0, 0, 0}"])
    end = f"{{BS_QUESTION, NULL, NULL, 0, {name}_arguments, 0, {name}_fields}}"
    yield table("bs_site", f"{name}_sites", [*sites, end])


def _described(site: Any, closures: Closures) -> tuple[str, str, list[_Argument]]:
    if isinstance(site, Component):
        if declaration := closures.declaration(site):
            given = declaration.arguments(site).values()
            return "BS_CLOSURE", site.name, [(a.name, a.type, a.start) for a in given if a.start is not None]
        return "BS_CLOSURE", site.name, _numbered(site.types, 0)
    if isinstance(site, Entry):
        return "BS_LINE", site.kind, [("format", STRING, 1), *_numbered(site.types, 2)]
    if isinstance(site, Splice):
        return "BS_SPLICE", str(site.layer), []
    return _COMBINATIONS.get(site, "BS_QUESTION"), "", []


def _numbered(types: Sequence[Type], first: int) -> list[_Argument]:
    starts = itertools.accumulate((type_.size for type_ in types), initial=first)
    return [(f"arg{count}", type_, start) for count, (type_, start) in enumerate(zip(types, starts, strict=False), 1)]


def _type_name(type_: Type) -> str:
    return (
        "BS_FLOAT"
        if type_.is_float_based
        else {"string": "BS_STRING", "closure": "BS_HANDLE"}.get(type_.base, "BS_INT")
    )


def _field(field: Field | Node) -> str:
    if isinstance(field, Field):
        return braces(field.offset, int(field.is_varying), 0)
    return braces(0, 0, number("i", field.data.view(np.int32)))
