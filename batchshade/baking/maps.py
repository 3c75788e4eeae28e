"""Which outputs become maps."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from batchshade.assets.encoding import Encoding
from batchshade.errors import InputError, did_you_mean
from batchshade.ir.network import Instance, Network
from batchshade.ir.shader import Kind, Symbol
from batchshade.types import GLOBALS, Type


class Map(NamedTuple):
    """`name` goes into the file's name, and `output` is what the group is asked for."""

    name: str
    output: str
    channels: int
    is_color: bool
    is_direction: bool
    # One of a MaterialX shading model's inputs.
    is_material_input: bool = False
    is_data: bool = False

    def encoding(self, depth: str) -> Encoding:
        return Encoding(depth) if self.is_data else Encoding(depth, self.is_color, self.is_direction)


def root_of(network: Network) -> Instance:
    return network.layers[(network.entry_layers or [-1])[-1]]


def is_materialx(network: Network) -> bool:
    return any(datum.name == "mtlx_name" for datum in root_of(network).program.metadata)


def default_maps(network: Network, *, every_input: bool = False) -> list[Map]:
    """The root's outputs that an image can hold. Of a material's inputs, those that its document sets, if any."""
    root = root_of(network)
    symbols = [each for each in root.program.parameters.values() if each.kind is Kind.OUTPUT]
    symbols = [each for each in symbols if _fits_an_image(root.type_of(each))]
    given = [each for each in symbols if _metadatum(each, "mtlx_given") and not every_input]
    return [_map(each.name, f"{root.name}.{each.name}", root.type_of(each), each) for each in given or symbols]


def named_map(network: Network, name: str) -> Map:
    """An output, a material's input, or a global such as `N`."""
    inputs = {
        _metadatum(symbol, "mtlx_input"): symbol.name for symbol in network.layers[-1].program.parameters.values()
    }
    output, symbol = inputs.get(name, name), None
    is_parameter = "." in name or any(output in layer.program.parameters for layer in network.layers)
    if not is_parameter and name in GLOBALS:
        type_ = GLOBALS[name]
    elif not is_parameter and any(inputs):
        raise InputError(f"the material has no input '{name}'{did_you_mean(name, filter(None, inputs))}")
    else:
        layer, symbol, _ = network.find(output)
        type_ = network.layers[layer].type_of(symbol)
    if not _fits_an_image(type_):
        raise InputError(f"cannot bake '{name}', which is {type_}: a map holds up to four numbers")
    return _map(name, output, type_, symbol)


def outputs_of(maps: Iterable[Map]) -> list[str]:
    return list(dict.fromkeys(each.output for each in maps))


def with_data(maps: list[Map], data: Iterable[str]) -> list[Map]:
    """Those that `data` names are stored as they are, whatever their type."""
    names, known = list(data), [each.name for each in maps]
    for name in names:
        if name not in known:
            raise InputError(f"'{name}' is marked as data but is not among the maps{did_you_mean(name, known)}")
    return [each._replace(is_data=each.name in names) for each in maps]


def _map(name: str, output: str, type_: Type, symbol: Symbol | None) -> Map:
    material_input = symbol and _metadatum(symbol, "mtlx_input")
    name = re.sub(r"[^\w.-]", "_", material_input if material_input and "." not in name else name)
    return Map(name, output, type_.size, type_.base == "color", type_.base == "normal", bool(material_input))


def _fits_an_image(type_: Type) -> bool:
    return (type_.is_float_based or type_.base == "int") and type_.size <= 4


def _metadatum(symbol: Symbol, name: str) -> Any:
    return next((datum.values[0] for datum in symbol.metadata if datum.name == name and datum.values), None)
