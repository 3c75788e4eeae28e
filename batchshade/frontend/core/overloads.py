"""Choose among functions of one name, as oslc does: by the arguments, then by the type that the context expects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from batchshade.frontend.core.conversions import SCALARS, assignable
from batchshade.frontend.core.report import Invalid, Report, line_of
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Function, Node
from batchshade.stdlib.signature import Signature
from batchshade.types import COLOR, FLOAT, UNSIZED, VOID, Type

# What each way of fitting an argument is worth. Their sums decide, so they must be oslc's.
_EXACT, _INT_TO_FLOAT, _ANY_LENGTH, _SPATIAL, _TRIPLE, _PROMOTED, _ANYTHING = 100, 77, 44, 32, 27, 23, 1

_PREFERRED_RESULTS = (
    "float",
    "int",
    "color",
    "vector",
    "point",
    "normal",
    "matrix",
    "string",
    "closure",
    "struct",
    "void",
)

# An initialiser list has no type until it meets a parameter: it is a function of that type, and may fail to fit.
Argument = Node | Callable[[Type], Node | None]


class Match(NamedTuple):
    function: Function
    arguments: list[Node]
    score: int


@lru_cache(maxsize=4096)
def _score(wanted: Type, given: Type) -> int:
    """Zero where the type does not fit."""
    if wanted == given:
        return _EXACT
    if wanted.base == "any":
        return _ANYTHING if wanted.is_array == given.is_array and given != VOID else 0
    if wanted in SCALARS and given in SCALARS:
        return _INT_TO_FLOAT if wanted == FLOAT else 0
    if wanted.length == UNSIZED and given.is_array and wanted.element == given.element:
        return _ANY_LENGTH
    if not assignable(wanted, given):
        return 0
    if given.components == 3 and COLOR not in (wanted.element, given.element):
        return _SPATIAL
    return _TRIPLE if given.is_triple else _PROMOTED


def _match(function: Function, arguments: Sequence[Argument]) -> Match | None:
    _, _, parameters, rest = function.signature
    spare = len(arguments) - len(parameters)
    if spare < 0 or (spare and not rest):
        return None
    nodes: list[Node] = []
    total = spare * _ANYTHING
    for parameter, argument in zip(parameters, arguments, strict=False):
        node = argument if isinstance(argument, Node) else argument(parameter.type)
        if node is None or not (score := _score(parameter.type, node.type)):
            return None
        nodes.append(node)
        total += score if node is argument else _EXACT
    for argument in arguments[len(parameters) :]:
        if not isinstance(argument, Node) or argument.type == VOID:
            return None
        nodes.append(argument)
    if spare and rest == "options" and (spare < 2 or nodes[len(parameters)].type.base != "string"):
        return None
    return Match(function, nodes, total)


def choose(
    at: Token, functions: Sequence[Function], arguments: Sequence[Argument], expected: Type, report: Report
) -> Match:
    """`functions` has the latest declaration first, which hides an earlier one of the same types."""
    matches: dict[tuple[Type, ...], Match] = {}
    for function in functions:
        if match := _match(function, arguments):
            matches.setdefault(types_of(function.signature), match)
    if not matches:
        name = functions[0].signature.name
        raise Invalid(at, f"no function '{name}' takes {_describe(arguments)}", [*map(_candidate, functions)])
    top = max(match.score for match in matches.values())
    best = [match for match in matches.values() if match.score == top]
    if len(best) == 1:
        return best[0]
    fits = [_score(expected, match.function.signature.result) for match in best]
    if fits.count(max(fits)) == 1:
        return best[fits.index(max(fits))]

    best.sort(key=lambda match: _PREFERRED_RESULTS.index(match.function.signature.result.base))
    message = f"the call of '{best[0].function.signature.name}' with {_describe(arguments)} is ambiguous"
    notes = [_candidate(match.function) for match in best]
    lists = [position for position, argument in enumerate(arguments) if not isinstance(argument, Node)]
    list_types = {tuple(match.arguments[position].type for position in lists) for match in best}
    if len(list_types) > 1 or sum(match.function.signature.result.base == "struct" for match in best) > 1:
        raise Invalid(at, message, notes)
    report.warning(at, f"{message}: the first candidate is taken", notes)
    return best[0]


def types_of(signature: Signature) -> tuple[Type, ...]:
    return (signature.result, *[parameter.type for parameter in signature.parameters])


def _describe(arguments: Sequence[Argument]) -> str:
    return f"({', '.join(str(each.type) if isinstance(each, Node) else '{...}' for each in arguments)})"


def _candidate(function: Function) -> str:
    name, result, parameters, rest = function.signature
    listed = ["output " * each.is_output + str(each.type) for each in parameters] + ["..."] * bool(rest)
    place = f", at {line_of(function.at)}" if function.at and not function.at.source.is_bundled else ""
    return f"candidate: {result} {name}({', '.join(listed)}){place}"
