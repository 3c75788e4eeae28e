"""The values of `--param`, `--reparam` and `--userdata`."""

from __future__ import annotations

import contextlib
import re

from batchshade.cli.shade.flags import Given
from batchshade.errors import InputError
from batchshade.ir.shader import Scalar
from batchshade.ir.type_names import parse_scalars, parse_type
from batchshade.types import FLOAT, INT, MATRIX, STRING, VECTOR, Type


def parameter_value(given: Given, declared: Type) -> tuple[Scalar, ...]:
    """Read as the parameter's type, unless the flag names one. A lone number stays alone, to fill a triple."""
    name, text = given.operands[-2:]
    type_ = _named_type(given) or declared
    if type_.base in ("closure", "struct"):
        raise InputError(f"parameter '{name}' is {type_}, which cannot be given on the command line")
    words = _words(text, type_)
    if type_.components > 1 and not type_.is_array and "type" not in given.modifiers and len(words) != type_.size:
        if len(words) != 1:
            raise InputError(f"parameter '{name}' is {type_}, so it takes 1 or {type_.size} numbers, not {len(words)}")
        type_ = FLOAT
    return parse_scalars(type_, words, f"parameter '{name}'")


def userdata_value(given: Given) -> tuple[Type, tuple[Scalar, ...]]:
    """With no type named, it is the first of int, float, vector, matrix and string that the text spells."""
    name, text = given.operands
    if type_ := _named_type(given):
        scalars = parse_scalars(type_, _words(text, type_), f"the userdata '{name}'")
        return type_.array(len(scalars) // type_.components) if type_.is_array else type_, scalars
    if re.fullmatch(r"\s*[-+]?[0-9]+\s*", text):  # one that is out of range is no float
        return INT, parse_scalars(INT, [text.strip()], f"the userdata '{name}'")
    for guess in (FLOAT, VECTOR, MATRIX):
        with contextlib.suppress(InputError):
            if len(words := _words(text, guess)) == guess.size:
                return guess, parse_scalars(guess, words, name)
    return STRING, (text,)


def _named_type(given: Given) -> Type | None:
    if "type" not in given.modifiers:
        return None
    type_ = parse_type(given.modifiers["type"])
    if type_ is None:
        raise InputError(f"--{given.name}: '{given.modifiers['type']}' is not a type such as color or float[3]")
    return type_


def _words(text: str, type_: Type) -> list[str]:
    if type_.base == "string":
        return text.split(",", type_.length - 1) if type_.is_array else [text]
    return text.replace(",", " ").split() or [""]
