"""Keeps what was emitted for a function on disk, so that a later process need not prepare and emit it again.

The key is the function's structure, which is all that the code depends on. What the code only refers to (sites,
services, buffers) is stored by its place in the function, and so is the living object again when it is read.
"""

from __future__ import annotations

import functools
import io
import pickle
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

from batchshade.jit.compile import cache
from batchshade.lanes.graph import Ask, Call, Compound, Function, Jump, LocalArray, Node, Statement, constant, walk
from batchshade.lanes.host import POINT_INDEX, Depends, Table

Emitted = TypeVar("Emitted")
_EMITTING_PACKAGES = ("lanes", "uniformity", "optimize", "runtime", "jit")


class NotRecalledError(Exception):
    pass


def emitted_once(function: Function, variation: str, emit: Callable[[], Emitted] | None) -> Emitted:
    """`variation` holds all else that `emit` depends on."""
    outline = _Outline()
    outline.add(function)
    key = cache.key_of(_version(), variation, repr(outline.words))
    if data := cache.read(key):
        reader = _Reader(io.BytesIO(data))
        reader.referents = list(outline.referents)
        return cast(Emitted, reader.load())
    if emit is None:
        raise NotRecalledError
    emitted = emit()
    writer = _Writer(file := io.BytesIO())
    writer.places = outline.places
    writer.dump(emitted)
    cache.write(key, file.getvalue())
    return emitted


@functools.cache
def _version() -> str:
    """Changes whenever the code that emits does."""
    root = Path(__file__).parents[2]
    files = (file for package in _EMITTING_PACKAGES for file in (root / package).rglob("*.py"))
    return repr(sorted((str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files))


class _Outline:
    def __init__(self) -> None:
        self.words: list[Any] = []
        self.referents: dict[Hashable, int] = {}
        self.places: dict[int, int] = {}  # by id, since equal referents need not be one object
        self._functions: dict[Function, int] = {}

    def add(self, function: Function) -> int:
        if function in self._functions:
            return self._functions[function]
        number = self._functions[function] = len(self._functions)
        names: dict[Statement, int] = {}

        def name(each: Statement) -> Any:
            if isinstance(each, Node) and each.op == "const":
                return each.kind, each.data.tobytes()
            return names.setdefault(each, len(names))

        self.words.append([(name(param), param.kind) for param in function.params])
        self.words.append([binding == POINT_INDEX for binding in function.bindings or ()])
        for each in walk(function.body):
            if isinstance(each, Node):
                details: Any = each.op, each.kind, None if each.data is None else self._describe(each.data)
            elif isinstance(each, Jump):
                details = name(each.target)
            else:
                assert isinstance(each, Call | Ask | Compound)
                details = type(each).__name__, self._contents(each), [(name(r), r.kind) for r in each.results]
            self.words.append((name(each), details, *map(name, each.args)))
        self.words.append(list(map(name, function.results)))
        return number

    def _contents(self, statement: Call | Ask | Compound) -> Any:
        if isinstance(statement, Ask):
            service = statement.service
            buffer: Any = service.static[0] if service.depends is Depends.FOREIGN else None
            return self._describe(service), service.depends.name, buffer and self._describe(buffer.buffer)
        return self.add(statement.function) if isinstance(statement, Call) else len(statement.body)

    def _describe(self, referent: Any) -> Any:
        if isinstance(referent, Table):
            return referent.values.tobytes()
        place = self.places[id(referent)] = self.referents.setdefault(referent, len(self.referents))
        return (place, referent.length) if isinstance(referent, LocalArray) else place


class _Writer(pickle.Pickler):
    places: dict[int, int]

    def persistent_id(self, each: Any) -> Any:
        return (each.kind, each.data) if isinstance(each, Node) else self.places.get(id(each))


class _Reader(pickle.Unpickler):
    referents: list[Any]

    def persistent_load(self, place: Any) -> Any:
        return self.referents[place] if isinstance(place, int) else constant(*place)
