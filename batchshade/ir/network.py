"""A shader group as data: its layers, their instance values, and the connections between them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from batchshade.errors import InputError, did_you_mean
from batchshade.ir.shader import Program, Scalar, Symbol
from batchshade.types import FLOAT, UNSIZED, Type


@dataclass
class Setting:
    """A parameter's instance value, and whether it may change without recompiling, or come from userdata."""

    values: tuple[Scalar, ...] | None = None
    interactive: bool = False
    interpolated: bool = False


class Port(NamedTuple):
    """A parameter, or the part of it that `indices` select: an element, a component, or one after the other."""

    layer: int
    symbol: Symbol
    indices: tuple[int, ...] = ()


class Connection(NamedTuple):
    source: Port
    destination: Port


@dataclass
class Instance:
    name: str
    program: Program
    settings: dict[Symbol, Setting] = field(default_factory=dict)
    # The lengths that instance values and connections gave to unsized arrays.
    lengths: dict[Symbol, int] = field(default_factory=dict)

    def parameter(self, name: str) -> Symbol:
        if name not in self.program.parameters:
            hint = did_you_mean(name, self.program.parameters)
            raise InputError(f"shader '{self.program.name}' has no parameter '{name}'{hint}")
        return self.program.parameters[name]

    def type_of(self, symbol: Symbol) -> Type:
        if symbol.type.length != UNSIZED:
            return symbol.type
        return symbol.type.array(self.lengths.get(symbol) or max(1, len(symbol.values) // symbol.type.components))

    def setting(self, symbol: Symbol) -> Setting:
        """The instance's setting, or the one that the parameter's metadata implies."""
        if symbol in self.settings:
            return self.settings[symbol]
        flags = {datum.name: datum.values[:1] for datum in symbol.metadata}
        interpolated = flags.get("lockgeom") == (0,) or flags.get("interpolated") == (1,)
        return Setting(None, flags.get("interactive") == (1,), interpolated)

    def set(self, name: str, value: Any, *, interactive: bool = False, interpolated: bool = False) -> None:
        """A struct takes a mapping of its fields. None keeps the default."""
        symbol = self.parameter(name)
        if symbol.fields:
            if not isinstance(value, Mapping):
                raise InputError(
                    f"parameter '{name}' is a struct: give a dict of its fields {', '.join(symbol.fields)}"
                )
            for part, each in value.items():
                self.set(f"{name}.{part}", each, interactive=interactive, interpolated=interpolated)
            return
        before = self.setting(symbol)
        values = before.values if value is None else scalars_for(symbol.type, value, f"parameter '{name}'")
        if values and symbol.type.length == UNSIZED:
            self.lengths[symbol] = len(values) // symbol.type.components
        self.settings[symbol] = Setting(values, interactive or before.interactive, interpolated or before.interpolated)


@dataclass
class Network:
    """Layers in order, upstream first. The last runs always, unless `entry_layers` names others."""

    name: str = ""
    layers: list[Instance] = field(default_factory=list)
    connections: list[Connection] = field(default_factory=list)
    entry_layers: list[int] = field(default_factory=list)
    # Whether `isconnected` is true of an interpolated parameter, as with OSL's option of this name.
    userdata_is_connected: bool = False
    _numbers: dict[str, int] = field(default_factory=dict)
    _connected: set[tuple[int, Symbol]] = field(default_factory=set)

    def add(self, program: Program, name: str = "") -> Instance:
        name = name or (f"{program.name}_{len(self.layers)}" if program.name in self._numbers else program.name)
        if name in self._numbers:
            raise InputError(f"two layers are named '{name}'")
        self._numbers[name] = len(self.layers)
        self.layers.append(Instance(name, program))
        return self.layers[-1]

    def number(self, layer: str) -> int:
        if layer not in self._numbers:
            raise InputError(f"the group has no layer '{layer}'{did_you_mean(layer, self._numbers)}")
        return self._numbers[layer]

    def find(self, name: str) -> Port:
        """`layer.parameter`, or a bare parameter of the last layer that has one of that name."""
        for number, layer in reversed(list(enumerate(self.layers))):
            parameters = layer.program.parameters
            if name.startswith(f"{layer.name}.") and (symbol := parameters.get(name[len(layer.name) + 1 :])):
                return Port(number, symbol)
        for number, layer in reversed(list(enumerate(self.layers))):
            if name in layer.program.parameters:
                return Port(number, layer.program.parameters[name])
        known = [p if "." not in name else f"{each.name}.{p}" for each in self.layers for p in each.program.parameters]
        raise InputError(f"no layer has a parameter '{name}'{did_you_mean(name, known)}")

    def connect(self, source_layer: str, source: str, destination_layer: str, destination: str) -> None:
        """Each end is a parameter's name, with any indices in brackets after it."""
        start, end = self._port(source_layer, source), self._port(destination_layer, destination)
        what = f"cannot connect {source_layer}.{source} to {destination_layer}.{destination}"
        if start.layer >= end.layer:
            raise InputError(f"{what}: the source layer must come first")
        if any(datum[::2] == ("allowconnect", (0,)) for datum in end.symbol.metadata):
            raise InputError(f"{what}: its metadata says allowconnect = 0")
        if start.symbol.fields and len(start.symbol.fields) == len(end.symbol.fields):
            for part, into in zip(start.symbol.fields, end.symbol.fields, strict=True):
                self.connect(
                    source_layer,
                    f"{start.symbol.name}.{part}{source[len(start.symbol.name) :]}",
                    destination_layer,
                    f"{end.symbol.name}.{into}{destination[len(end.symbol.name) :]}",
                )
            return
        given = self.part(start)[0]
        if end.symbol.type.length == UNSIZED and not end.indices and given.is_array:
            layer = self.layers[end.layer]
            if end[:2] in self._connected and layer.type_of(end.symbol).length != given.length:
                raise InputError(f"{what}: that would change the length of an array that is already connected")
            layer.lengths[end.symbol] = given.length
        wanted = self.part(end)[0]
        if start.symbol.fields or not _assignable(given, wanted):
            raise InputError(f"{what}: {given} does not fit {wanted}")
        self.connections.append(Connection(start, end))
        self._connected |= {start[:2], end[:2]}

    def part(self, port: Port) -> tuple[Type, int]:
        """The type of the port, and where its scalars start among the parameter's."""
        type_, start = self.layers[port.layer].type_of(port.symbol), 0
        for index in port.indices:
            count = type_.length or (3 if type_.is_triple else 0)
            if index >= count:
                raise InputError(f"index [{index}] is out of range for '{port.symbol.name}', which is {type_}")
            type_ = type_.element if type_.is_array else FLOAT
            start += index * type_.size
        return type_, start

    def _port(self, layer: str, text: str) -> Port:
        match = re.fullmatch(r"([^\[]*)((?:\[\d{1,9}\])*)", text)
        if not match:
            raise InputError(f"'{text}' is not a parameter's name with indices")
        number = self.number(layer)
        return Port(number, self.layers[number].parameter(match[1]), tuple(map(int, re.findall(r"\d+", match[2]))))


def _assignable(given: Type, wanted: Type) -> bool:
    if given.is_array or wanted.is_array:
        return given.element.equivalent(wanted.element) and 0 < given.length <= wanted.length
    return given.equivalent(wanted) or (wanted.is_float_based and given.base in ("int", "float"))


def scalars_for(type_: Type, value: Any, what: str) -> tuple[Scalar, ...]:
    """A Python value as the scalars of this type. One number fills a triple, or a matrix's diagonal."""

    def refusal() -> InputError:
        return InputError(f"{what} is {type_}, and cannot take {value!r:.200}")

    try:
        array = np.asarray(value)
    except ValueError:
        raise refusal() from None
    accepted = {"string": "U", "int": "biu", "closure": ""}.get(type_.base, "biuf")
    if array.dtype.kind not in accepted or (type_.base == "int" and not np.array_equal(array, array.astype(np.int32))):
        raise refusal()
    if type_.base != "string":
        with np.errstate(over="ignore"):
            array = array.astype(np.float32 if type_.is_float_based else np.int32)
    if array.size == 1 and type_.components > 1 and not type_.is_array:
        array = np.diag(np.repeat(array, 4)) if type_.base == "matrix" else np.repeat(array, 3)
    if array.size % type_.components or not array.size or (type_.length != UNSIZED and array.size != type_.size):
        raise refusal()
    return tuple(array.ravel().tolist())
