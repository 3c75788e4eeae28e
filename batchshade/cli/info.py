"""`batchshade info`: a shader's parameters and metadata, as oslinfo lists them or as JSON."""

from __future__ import annotations

import argparse
import json
import math
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

from batchshade import frontend
from batchshade.errors import InputError, did_you_mean
from batchshade.ir.oso_values import float32, quote
from batchshade.ir.shader import Kind, Metadatum, Program, Scalar, Symbol
from batchshade.types import Type


def run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="batchshade info", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "shaders", nargs="+", metavar="SHADER", help=f"a file that ends in {' or '.join(frontend.EXTENSIONS)}"
    )
    parser.add_argument("-v", "--v", action="store_true", help="list metadata too")
    parser.add_argument("-p", "--p", default="", metavar="FOLDERS", help="where to look, separated as in PATH")
    parser.add_argument("-I", "--I", action="append", default=[], metavar="FOLDER", help="look here for #include files")
    parser.add_argument("-param", "--param", metavar="NAME", help="list only this parameter")
    parser.add_argument("-runstats", "--runstats", action="store_true", help="print only the time taken to load")
    parser.add_argument("-json", "--json", action="store_true", help="print one JSON object for each shader")
    options = parser.parse_intermixed_args(argv)
    for name in options.shaders:
        started = time.perf_counter()
        program = frontend.load(frontend.find(name, options.p.split(os.pathsep)), include_dirs=options.I)
        if options.param and options.param not in program.parameters:
            raise InputError(
                f"{name} has no parameter '{options.param}'{did_you_mean(options.param, program.parameters)}"
            )
        parameters = [each for each in program.parameters.values() if options.param in (None, each.name)]
        if options.runstats:
            print(f"{time.perf_counter() - started:g} sec for {name}")
        elif options.json:
            print(json.dumps(_describe(program, parameters), indent=2))
        else:
            if not options.param:
                print(f'{program.kind} "{program.name}"', *_metadata_lines(program.metadata * options.v), sep="\n")
            for parameter in parameters:
                print(*_parameter_lines(program, parameter, options.v), sep="\n")
    return 0


# The listing, whose layout scripts parse.


def _type_name(type: Type) -> str:
    """oslinfo shows a closure as the colour that it is a closure of."""
    return str(type.element if type.struct else type).removeprefix("closure ")


def _words(values: Sequence[Scalar]) -> str:
    return " ".join(quote(v) if isinstance(v, str) else f"{v:g}" if isinstance(v, float) else str(v) for v in values)


def _metadata_lines(metadata: Sequence[Metadatum]) -> list[str]:
    return [f"\t\tmetadata: {type} {name} = {_words(values)}" for name, type, values in metadata]


def _parameter_lines(program: Program, parameter: Symbol, is_verbose: bool) -> Iterator[str]:
    name, type = parameter.name, parameter.type
    declared = "output " * (parameter.kind is Kind.OUTPUT) + _type_name(type)
    label = "Default value: " if is_verbose else ""
    values = (0.0,) * 3 * type.size if type.base == "closure" else parameter.values
    if type.struct:
        fields = (f"{_type_name(program.parameters[f'{name}.{field}'].type)} {field}" for field in parameter.fields)
        details = [f"fields: {{{', '.join(fields)}}}"]
    elif parameter.init:
        details = ["Unknown default value" if is_verbose else "nodefault"]
    elif type.base == "string":
        details = [label + _words([value]) for value in values]
    else:
        details = [label + (f"[ {_words(values)} ]" if type.is_array or len(values) > 1 else _words(values))]
    if is_verbose:
        yield f'    "{name}" "{declared}"'
        yield from (f"\t\t{detail}" for detail in details)
        yield from _metadata_lines(parameter.metadata)
    elif type.base == "string" and not parameter.init:
        yield f"{declared} {name} {' '.join(details)} "
    else:
        yield f"{declared} {name} {' ' * (not type.struct and not parameter.init)}{details[0]}"


# JSON


def _describe(program: Program, parameters: list[Symbol]) -> dict[str, Any]:
    return {
        "name": program.name,
        "kind": program.kind,
        "metadata": _json_metadata(program.metadata),
        "parameters": [
            {
                "name": each.name,
                "type": str(each.type),
                "output": each.kind is Kind.OUTPUT,
                "default": None if each.init or not each.values else _json_value(each.type, each.values),
                "metadata": _json_metadata(each.metadata),
            }
            | ({"fields": each.fields} if each.fields else {})
            for each in parameters
        ],
    }


def _json_metadata(metadata: Sequence[Metadatum]) -> dict[str, Any]:
    return {name: _json_value(type, values) for name, type, values in metadata}


def _json_value(type: Type, values: Sequence[Scalar]) -> Any:
    scalars, width = [_json_scalar(value) for value in values], type.components
    elements: list[Any] = scalars if width == 1 else [scalars[at : at + width] for at in range(0, len(scalars), width)]
    return elements if type.is_array else elements[0]


def _json_scalar(value: Scalar) -> Scalar:
    """A float by the fewest digits that give it back. JSON has no infinity, so that becomes a string."""
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return str(value)
    return next(short for digits in range(10) if float32(short := float(f"{value:.{digits}e}")) == value)
