"""Which outputs become maps, and how each is stored."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError, did_you_mean
from batchshade.ir.network import Instance, Network
from batchshade.ir.shader import Kind, Symbol
from batchshade.types import GLOBALS, Type

DEPTHS = {"uint8": np.uint8, "uint16": np.uint16, "half": np.float16, "float": np.float32}


class Map(NamedTuple):
    """`name` goes into the file's name, and `output` is what the group is asked for."""

    name: str
    output: str
    channels: int
    is_color: bool
    is_direction: bool
    # One of a MaterialX shading model's inputs.
    is_material_input: bool = False


class Encoding(NamedTuple):
    """Whole-number formats hold colours as sRGB, and directions as (n + 1) / 2. Floats are stored as they are."""

    depth: str
    is_color: bool = False
    is_direction: bool = False

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(DEPTHS[self.depth])

    @property
    def is_srgb(self) -> bool:
        return self.is_color and self.dtype.kind == "u"

    def encode(self, values: NDArray[np.float32]) -> tuple[NDArray[Any], int]:
        """The pixels, and how many values the format could not hold."""
        if self.dtype.kind == "f":
            largest = np.finfo(self.dtype).max
            lost = np.count_nonzero(~(np.abs(values) <= largest))
            return values.clip(-largest, largest).astype(self.dtype) if lost else values.astype(self.dtype), int(lost)
        largest = np.iinfo(self.dtype).max
        values = values * 0.5 + 0.5 if self.is_direction else values
        lost = np.count_nonzero(~(np.abs(values - 0.5) <= 0.5 + 0.5 / 255))
        values = np.fmin(np.fmax(values, 0), 1)
        if self.is_srgb:
            # The straight part of the curve lies above the power law wherever it does not apply.
            values = np.minimum(values * 12.92, 1.055 * np.maximum(values, 0.0031308) ** (1 / 2.4) - 0.055)
        return (values * largest + 0.5).astype(self.dtype), int(lost)

    def decode(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        values = pixels.astype(np.float32)
        if self.dtype.kind == "u":
            values /= np.iinfo(self.dtype).max
            if self.is_srgb:
                values = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
            elif self.is_direction:
                values = values * 2 - 1
        return values


def root_of(network: Network) -> Instance:
    return network.layers[(network.entry_layers or [-1])[-1]]


def is_materialx(network: Network) -> bool:
    return any(datum.name == "mtlx_name" for datum in root_of(network).program.metadata)


def default_maps(network: Network) -> list[Map]:
    """The root's outputs that an image can hold. Of a material's inputs, those that its document sets, if any."""
    root = root_of(network)
    symbols = [each for each in root.program.parameters.values() if each.kind is Kind.OUTPUT]
    symbols = [each for each in symbols if _fits_an_image(root.type_of(each))]
    given = [each for each in symbols if _metadatum(each, "mtlx_given")]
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


def with_data(maps: list[Map], data: Iterable[str]) -> list[Map]:
    """Those that `data` names are not colours, whatever their type."""
    names, known = list(data), [each.name for each in maps]
    for name in names:
        if name not in known:
            raise InputError(f"'{name}' is marked as data but is not among the maps{did_you_mean(name, known)}")
    return [each._replace(is_color=each.is_color and each.name not in names) for each in maps]


def _map(name: str, output: str, type_: Type, symbol: Symbol | None) -> Map:
    material_input = symbol and _metadatum(symbol, "mtlx_input")
    name = re.sub(r"[^\w.-]", "_", material_input if material_input and "." not in name else name)
    return Map(name, output, type_.size, type_.base == "color", type_.base == "normal", bool(material_input))


def _fits_an_image(type_: Type) -> bool:
    return (type_.is_float_based or type_.base == "int") and type_.size <= 4


def _metadatum(symbol: Symbol, name: str) -> Any:
    return next((datum.values[0] for datum in symbol.metadata if datum.name == name and datum.values), None)
