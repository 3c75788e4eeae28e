"""Layers, as Python code wires them together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from batchshade.errors import InputError
from batchshade.ir.network import Instance, Network
from batchshade.ir.shader import Program


@dataclass(frozen=True)
class Interactive:
    """A value that `group["layer.name"] = ...` may change without recompiling. None keeps the default."""

    value: Any = None


@dataclass(frozen=True)
class Interpolated:
    """A value that userdata of the same name overrides, point by point. None keeps the default."""

    value: Any = None


@dataclass(frozen=True)
class Source:
    """A layer's parameter, or with `[index]` a part of it, to connect to a later layer's."""

    layer: Layer
    name: str

    def __getitem__(self, index: int) -> Source:
        return Source(self.layer, f"{self.name}[{index}]")

    __iter__ = None  # indexing never fails here, so Python's fallback would iterate for ever


class Layer:
    """A shader with instance values. Made by `Shader.layer`."""

    def __init__(self, program: Program, name: str, values: Mapping[str, Any]) -> None:
        self.name, self.instance = name, Instance(name or program.name, program)
        self.sources: dict[str, Source] = {}
        for key, value in values.items():
            self._set(key, value)

    def __getitem__(self, name: str) -> Source:
        self.instance.parameter(name)
        return Source(self, name)

    def __repr__(self) -> str:
        return f"<Layer {self.instance.name} of {self.instance.program.name}>"

    def _set(self, key: str, value: Any) -> None:
        symbol = self.instance.parameter(key.partition("[")[0])
        if isinstance(value, Source):
            self.sources[key] = value
        elif isinstance(value, Layer):
            raise InputError(f"parameter '{key}' was given a whole layer: name its output, as in layer['Cout']")
        elif symbol.fields and isinstance(value, Mapping):
            for field, each in value.items():
                self._set(f"{key}.{field}", each)
        elif isinstance(value, Interactive | Interpolated):
            is_interactive = isinstance(value, Interactive)
            self.instance.set(key, value.value, interactive=is_interactive, interpolated=not is_interactive)
        else:
            self.instance.set(key, value)


def network_of(layers: Iterable[Layer], name: str) -> Network:
    """These layers in order, each after those that it draws on."""
    network, names = Network(name), dict[Layer, str]()
    pending = list(layers)[::-1]
    while pending:
        layer = pending[-1]
        if not isinstance(layer, Layer):
            raise InputError(f"a group is made of layers, as from shader.layer(), not {layer!r:.80}")
        missing = [source.layer for source in layer.sources.values() if source.layer not in names]
        pending += missing[::-1]
        if missing or pending.pop() in names:
            continue
        instance = network.add(layer.instance.program, layer.name)
        instance.settings, instance.lengths = dict(layer.instance.settings), dict(layer.instance.lengths)
        names[layer] = instance.name
        for key, source in layer.sources.items():
            network.connect(names[source.layer], source.name, instance.name, key)
    return network
