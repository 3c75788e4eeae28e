"""A whole group as one JSON document, with its shaders as `.oso` text."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from batchshade.errors import CompileError, InputError, Location
from batchshade.ir import oso
from batchshade.ir.network import Instance, Network, Port
from batchshade.ir.shader import Program, Scalar
from batchshade.ir.verify import MAX_PROGRAM_SCALARS
from batchshade.stdlib.glue import Glue
from batchshade.support.files import check_decoded

FORMAT, VERSION = "batchshade group", 1

_KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number", bool: "true or false"}


class Saved(NamedTuple):
    network: Network
    # How the group is to be compiled, which is not this module's business.
    options: dict[str, Any]


def is_saved_group(text: str) -> bool:
    """OSL's group text never starts so."""
    return text.lstrip().startswith("{")


def write(network: Network, options: Mapping[str, Any]) -> str:
    programs = {each: number for number, each in enumerate(dict.fromkeys(layer.program for layer in network.layers))}

    def end(port: Port) -> dict[str, str]:
        indices = "".join(f"[{index}]" for index in port.indices)
        return {"layer": network.layers[port.layer].name, "parameter": port.symbol.name + indices}

    document = {
        "format": FORMAT,
        "version": VERSION,
        "name": network.name,
        "layers": [
            {"name": layer.name, "shader": programs[layer.program], "parameters": _parameters(layer)}
            for layer in network.layers
        ],
        "connections": [{"from": end(source), "to": end(destination)} for source, destination in network.connections],
        "entry_layers": [network.layers[number].name for number in network.entry_layers],
        "userdata_is_connected": network.userdata_is_connected,
        "options": options,
        "shaders": list(map(_lines_of, programs)),
    }
    return json.dumps(document, indent=1) + "\n"


@functools.lru_cache(256)  # the materials of a scene have most of their shaders in common
def _lines_of(program: Program) -> list[str]:
    return oso.write(replace(program, origin="")).split("\n")


def _parameters(layer: Instance) -> dict[str, Any]:
    return {
        symbol.name: {
            "values": setting.values and [*map(_plain, setting.values)],
            "interactive": setting.interactive,
            "interpolated": setting.interpolated,
        }
        for symbol, setting in layer.settings.items()
    }


def _plain(value: Scalar) -> Scalar:
    """JSON has no infinity or NaN."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def supplied_by(glue: Glue) -> list[str]:
    """For the option "glue". The code cannot be saved, but a group that goes without it would give other values."""
    names = [f"the attribute '{name}'" + f" of '{owner}'" * bool(owner) for owner, name in glue.attributes]
    names += [f"the transform '{name}'" for name in glue.transforms]
    return names + [f"the texture '{name}'" for name in glue.textures] + ["trace"] * bool(glue.tracer)


def read(text: str, file: str, glue: Glue | None = None) -> Saved:
    """With no `glue`, a group that was saved with some is refused."""
    check_decoded(text, file)
    try:
        saved = _group(json.loads(text), file)
        if glue is None and "glue" in saved.options and (needed := field(saved.options, "glue", list, str)):
            raise InputError(f"this group needs glue for {', '.join(needed):.500}: open it with load_group(glue=...)")
        return saved
    except json.JSONDecodeError as error:
        message = f"this saved group is damaged: {error.msg.removesuffix(' at')}"
        raise CompileError.at(Location(file, error.lineno, error.colno), message) from None
    except InputError as error:
        raise CompileError.at(Location(file), str(error)) from None
    except (ValueError, RecursionError):
        message = "this saved group is damaged: it nests too deeply, or a number is too long"
        raise CompileError.at(Location(file), message) from None


def field(owner: Any, name: str, kind: type, each: type | None = None) -> Any:
    """A member of a JSON object, which must be of this kind, with items of the kind `each`."""
    value: Any = owner.get(name) if isinstance(owner, dict) else None
    if not _is(value, kind):
        raise InputError(f"this saved group is damaged: '{name}' must be {_KINDS[kind]}")
    if each and not all(_is(item, each) for item in value):
        raise InputError(f"this saved group is damaged: each item of '{name}' must be {_KINDS[each]}")
    return value


def _is(value: object, kind: type) -> bool:
    return type(value) is kind  # to `isinstance`, true is a whole number


def _group(document: Any, file: str) -> Saved:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("this is not a group that batchshade saved")
    if (version := field(document, "version", int)) != VERSION:
        raise InputError(f"this group has format version {version}, and this batchshade reads version {VERSION}")
    programs = [*_programs(field(document, "shaders", list, list), file)]
    network = Network(
        field(document, "name", str), userdata_is_connected=field(document, "userdata_is_connected", bool)
    )
    for layer in field(document, "layers", list):
        _add_layer(network, layer, programs)
    if not network.layers:
        raise InputError("the group has no layers")
    for connection in field(document, "connections", list):
        ends = (field(connection, side, dict) for side in ("from", "to"))
        network.connect(*(field(end, part, str) for end in ends for part in ("layer", "parameter")))
    network.entry_layers = [*map(network.number, field(document, "entry_layers", list, str))]
    return Saved(network, field(document, "options", dict))


def _programs(shaders: list[list[Any]], file: str) -> Iterator[Program]:
    # A `.oso` may leave out the zeros of a long array, but `write` spells every value.
    left_out = 0
    for number, lines in enumerate(shaders):
        text = "\n".join(map(str, lines))
        yield (program := oso.read(text, f"{file} (shader {number})"))
        data = [*program.metadata, *(datum for symbol in program.symbols for datum in symbol.metadata)]
        left_out += (
            sum(len(each.values) for each in program.symbols) + sum(len(each.values) for each in data) - len(text)
        )
        if left_out > MAX_PROGRAM_SCALARS:
            raise InputError("this saved group is damaged: its shaders lack the values of their arrays")


def _add_layer(network: Network, layer: Any, programs: list[Program]) -> None:
    if not 0 <= (number := field(layer, "shader", int)) < len(programs):
        raise InputError(f"this saved group is damaged: it has no shader {number}")
    instance = network.add(programs[number], field(layer, "name", str))
    for name, setting in field(layer, "parameters", dict).items():
        hints = {hint: field(setting, hint, bool) for hint in ("interactive", "interpolated")}
        values = None if setting.get("values") is None else field(setting, "values", list)
        if values and instance.parameter(name).type.is_float_based:
            values = [float(each) if each in ("inf", "-inf", "nan") else each for each in values]
        instance.set(name, values, **hints)
