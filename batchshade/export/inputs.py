"""A program's bindings as the members of a C struct: what the renderer fills in where Python would have answered."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from batchshade.errors import InputError
from batchshade.export.c_text import Names
from batchshade.ir.network import Network
from batchshade.lanes.host import POINT_INDEX, Binding, Role, Service
from batchshade.runtime.host import Host, Questions
from batchshade.stdlib.interning import intern, text_of
from batchshade.stdlib.texture.layout import Choice

_IS_TEXT = 3  # where `in_python` and `look_up` both keep, in a service's `static`, which arguments are strings


class TextureUse(NamedTuple):
    name: str
    lookup: str
    choice: Choice
    is_set: bool = False
    # The kernel's parameter for why there is no view, if it reads that.
    error_position: int | None = None


def unbound_error(texture: str) -> int:
    return intern(f"no image was bound to the texture {texture}")


@dataclass(frozen=True)
class Input:
    name: str
    kind: str
    defaults: Sequence[Any]
    # For each of its scalars that the kernel reads, the number of the kernel's parameter.
    positions: dict[int, int]
    varies: bool
    texture: TextureUse | None


class _Question(NamedTuple):
    """`parts` cut the answer into members: each is the end of a name, and a number of scalars."""

    name: tuple[object, ...]
    parts: Sequence[tuple[str, int]]
    varies: bool = False
    # None where the renderer given to the export answers.
    defaults: Sequence[Any] | None = None
    texture: TextureUse | None = None


def inputs_of(bindings: Sequence[Binding], network: Network, host: Host) -> list[Input]:
    asked: dict[tuple[Service, tuple[Any, ...]], dict[int, int]] = {}
    for position, binding in enumerate(bindings):
        if binding != POINT_INDEX:
            asked.setdefault(binding[:2], {})[binding.result] = position
    names = Names()
    return [
        member
        for (service, args), positions in asked.items()
        for member in _members(_question(service, args, positions, network), service, args, positions, names, host)
    ]


def with_variability(inputs: list[Input], uniform: Iterable[str], varying: Iterable[str]) -> list[Input]:
    for varies, patterns in ((False, uniform), (True, varying)):
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            if not any(fnmatchcase(each.name, pattern) for each in inputs):
                known = ", ".join(each.name for each in inputs) or "none"
                raise InputError(f"'{pattern}' matches no input; the group's are: {known}")
            inputs = [
                replace(each, varies=varies) if fnmatchcase(each.name, pattern) and not each.texture else each
                for each in inputs
            ]
    return inputs


def _members(
    question: _Question, service: Service, args: tuple[Any, ...], positions: dict[int, int], names: Names, host: Host
) -> Iterator[Input]:
    start = 0
    for suffix, count in question.parts:
        results = range(start, start + count)
        if read := {at: positions[result] for at, result in enumerate(results) if result in positions}:
            if question.defaults is None:
                defaults = host.inputs(Questions([Binding(service, args, result) for result in results]))
            else:
                defaults = [question.defaults[result] for result in results]
            name, texture = names.new(*question.name, suffix), question.texture
            yield Input(
                name, service.results[start], [np.ravel(d)[0] for d in defaults], read, question.varies, texture
            )
        start += count


def _question(service: Service, args: tuple[Any, ...], positions: dict[int, int], network: Network) -> _Question:
    count, static = len(service.results), service.static
    if service.role is Role.GLOBAL:
        return _Question(("in", service.name), _with_derivatives(count), varies=service.name != "raytype")
    if service.role is Role.PARAMETER:
        layer = network.layers[int(str(static[0]))].name if len(network.layers) > 1 else ""
        return _Question(("param", layer, service.name), [("", count)])
    is_text: Any = static[_IS_TEXT] if len(static) > _IS_TEXT else [False] * len(args)
    keys: list[Any] = [text_of(int(arg)) if text else arg for arg, text in zip(args, is_text, strict=True)]
    own: Any = static[2] if len(static) > 2 else ()
    match service.name:
        case "userdata" | "attribute":
            parts = [("found", 1), *_with_derivatives(count - 1)]
            return _Question((service.name, *keys), parts, varies=service.role is Role.USERDATA)
        case "matrix":
            parts = [("found", 1), ("source_found", 1), ("is_affine", 1), ("", 16)]
            return _Question(("normal" * own[0], "matrix", *keys), parts)
        case "find_view":
            use = TextureUse(keys[0], own[0], Choice(*keys[3:]), error_position=positions.get(1))
            return _Question(("texture", keys[0]), [("", 1)], defaults=[0], texture=use)
        case "table_of_set":
            use = TextureUse(keys[0], own[0], Choice(*keys[1:]), is_set=True)
            return _Question(("texture", keys[0]), [("", count)], defaults=[0] * count, texture=use)
        case "texture_info":
            parts = [("found", 1), ("error", 1), ("", count - 2)]
            return _Question(("info", *keys), parts, defaults=[0] * count)
        case "is_registered":
            return _Question(("knows_closure", own[0].name), [("", 1)], defaults=[1])
    runs = [len(list(run)) for _, run in itertools.groupby(service.results)]
    return _Question(("answer", service.name, *keys), [(str(number), length) for number, length in enumerate(runs)])


def _with_derivatives(count: int) -> list[tuple[str, int]]:
    return [(suffix, count // 3) for suffix in ("", "dx", "dy")]
