"""Signatures of operations, written as in OSL.

`T` stands in turn for float, color, point, vector and normal, and `V` for the four triples, the same throughout one
signature. `any` matches every type and `any[]` every array. A list may end in `...` (any arguments) or in `options`
(pairs of a name and a value).
"""

from __future__ import annotations

import re
from typing import NamedTuple

from batchshade.types import UNSIZED, Type

_TRIPLES = ("color", "point", "vector", "normal")
_GENERICS = {"T": ("float", *_TRIPLES), "V": _TRIPLES}


class Parameter(NamedTuple):
    type: Type
    is_output: bool = False
    name: str = ""


class Signature(NamedTuple):
    name: str
    result: Type
    parameters: tuple[Parameter, ...]
    rest: str = ""  # "", "..." or "options"


def name_in(text: str) -> str:
    return text[: text.index("(")].split()[-1]


def parse(text: str) -> list[Signature]:
    """One signature for each type that a generic stands for."""
    head, inside = text.rstrip(")").split("(")
    declarations = [part.strip() for part in inside.split(",") if part.strip()]
    rest = declarations.pop() if declarations and declarations[-1] in ("...", "options") else ""
    result, *parameters = map(_parameter, [head, *declarations])
    generic = next((p.type.base for p in (result, *parameters) if p.type.base in _GENERICS), "")

    def instance(base: str) -> Signature:
        first, *others = (
            p._replace(type=Type(base, p.type.length)) if p.type.base == generic else p for p in (result, *parameters)
        )
        return Signature(result.name, first.type, tuple(others), rest)

    return [instance(base) for base in _GENERICS.get(generic, ("",))]


def _parameter(declaration: str) -> Parameter:
    match = re.fullmatch(r"(output )?(\w+)(\[\d*\])? ?(\w*)(\[\d*\])?", declaration)
    assert match, declaration
    output, base, before, name, after = match.groups()
    brackets = before or after
    return Parameter(Type(base, int(brackets[1:-1] or UNSIZED) if brackets else 0), bool(output), name)
