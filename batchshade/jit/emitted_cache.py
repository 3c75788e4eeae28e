"""Keeps what was emitted for a function on disk, so that a later process need not prepare and emit it again.

The key is the function's structure, which is all that the code depends on. What the code only refers to (sites,
services, buffers) is stored by its place in the function, and so is the living object again when it is read.
"""

from __future__ import annotations

import functools
import io
import os
import pickle
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

from batchshade.jit import cache
from batchshade.lanes.graph import (
    Ask,
    Call,
    Compound,
    Function,
    Jump,
    LocalArray,
    Node,
    Statement,
    constant,
    kept_with_function,
    walk,
)
from batchshade.lanes.host import POINT_INDEX, Buffer, Depends, Table

Emitted = TypeVar("Emitted")


class NotCachedError(Exception):
    pass


def emitted_once(function: Function, variation: str, emit: Callable[[], Emitted] | None) -> Emitted:
    """`variation` holds all else that `emit` depends on."""
    outline = _outline_of(function)
    return remembered(variation + outline.digest, emit, outline)


def remembered(identity: str, emit: Callable[[], Emitted] | None, outline: _Outline | None = None) -> Emitted:
    key = cache.key_of(_version(), identity)
    if data := cache.read(key):
        reader = _Reader(io.BytesIO(data))
        reader.referents = list(outline.referents) if outline else []
        return cast(Emitted, reader.load())
    if emit is None:
        raise NotCachedError
    emitted = emit()
    writer = _Writer(file := io.BytesIO())
    writer.places = {number: place for number, (_, place) in outline.objects.items()} if outline else {}
    writer.dump(emitted)
    cache.write(key, file.getvalue())
    return emitted


@functools.cache
def _version() -> str:
    """Changes whenever any of our code does."""
    files, folders = [], [str(Path(__file__).parents[1])]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
                files.append((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
            elif entry.is_dir() and entry.name != "__pycache__":
                folders.append(entry.path)
    return cache.key_of(repr(sorted(files)))


@kept_with_function
def _outline_of(function: Function) -> _Outline:
    return _Outline(function)


class _Outline:
    def __init__(self, function: Function) -> None:
        self.referents: dict[Hashable, int] = {}
        self.objects: dict[int, tuple[Any, int]] = {}  # with their places, by id, as equal referents may be several
        words: list[Any] = []
        names: dict[Statement, int] = {}

        def name(each: Statement) -> Any:
            if isinstance(each, Node) and each.op == "const":
                return each.kind, each.data.tobytes()
            return names.setdefault(each, len(names))

        words.append([(name(param), param.kind) for param in function.params])
        words.append([binding == POINT_INDEX for binding in function.bindings or ()])
        for each in walk(function.body):
            if isinstance(each, Node):
                details: Any = each.op, each.kind, None if each.data is None else self._describe(each.data)
            elif isinstance(each, Jump):
                details = name(each.target)
            else:
                assert isinstance(each, Call | Ask | Compound)
                details = type(each).__name__, self._contents(each), [(name(r), r.kind) for r in each.results]
            words.append((name(each), details, *map(name, each.args)))
        words.append(list(map(name, function.results)))
        self.digest = cache.key_of(repr(words))

    def _contents(self, statement: Call | Ask | Compound) -> Any:
        if isinstance(statement, Ask):
            service = statement.service
            buffer: Any = service.static[0] if service.depends is Depends.FOREIGN else None
            return self._describe(service), service.depends.name, buffer and self._describe(buffer.buffer)
        if not isinstance(statement, Call):
            return len(statement.body)
        callee = _outline_of(statement.function)
        return callee.digest, [self._describe(each) for each, _ in callee.objects.values()]

    def _describe(self, referent: Any) -> Any:
        if isinstance(referent, Table):
            return referent.values.tobytes()
        place = self.referents.setdefault(referent, len(self.referents))
        self.objects[id(referent)] = referent, place
        # An array's length and a buffer's pattern of access shape the code.
        details = vars(referent).values() if isinstance(referent, LocalArray | Buffer) else ()
        return place, [each for each in details if isinstance(each, int)]


class _Writer(pickle.Pickler):
    places: dict[int, int]

    def persistent_id(self, each: Any) -> Any:
        return (each.kind, each.data) if isinstance(each, Node) else self.places.get(id(each))


class _Reader(pickle.Unpickler):
    referents: list[Any]

    def persistent_load(self, place: Any) -> Any:
        return self.referents[place] if isinstance(place, int) else constant(*place)
