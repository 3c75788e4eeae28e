"""`batchshade info`: a shader's parameters and metadata, as oslinfo lists them or as JSON."""

from __future__ import annotations

import json
import math
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

from batchshade import frontend
from batchshade.cli.parser import Parser, flags_in, refuse
from batchshade.errors import InputError, did_you_mean
from batchshade.ir.oso_values import float32, quote
from batchshade.ir.shader import Kind, Metadatum, Program, Scalar, Symbol
from batchshade.types import Type


def run(argv: list[str]) -> int:
    parser = Parser("info", __doc__)
    parser.add_argument(
        "shaders", nargs="+", metavar="SHADER", help=f"a file that ends in {' or '.join(frontend.EXTENSIONS)}"
    )
    parser.flag("v", "list metadata too", action="store_true")
    parser.flag("p", "where to look, separated as in PATH", default="", metavar="FOLDERS")
    parser.flag("I", "look here for #include files", action="append", default=[], metavar="FOLDER")
    parser.flag("param", "list only this parameter", metavar="NAME")
    parser.flag("runstats", "print only the time taken to load", action="store_true")
    parser.flag("json", "print one JSON object for each shader", action="store_true")
    options = parser.parse_intermixed_args(argv)
    if options.runstats:
        refuse(("json", "param"), flags_in(options), "with --runstats, which prints only the time")
    for name in options.shaders:
        started = time.perf_counter()
        program = frontend.load(frontend.find(name, options.p.split(os.pathsep)), include_dirs=options.I)
        if options.param is not None and options.param not in program.parameters:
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
