"""Turn a call of a built-in function into its instruction."""

from __future__ import annotations

import re

from batchshade.frontend.core.conversions import literal
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Constant, Field, Index, Node, Operation, Reference
from batchshade.ir.verify_types import takes
from batchshade.stdlib.signature import Signature
from batchshade.stdlib.table import OPS
from batchshade.types import CLOSURE, NORMAL, STRING, VECTOR, VOID

_TRANSFORMS = {VECTOR: "transformv", NORMAL: "transformn"}

_CONVERSION = re.compile(r"%%|%[^cdefgimnopsuvxX]*.?", re.DOTALL)
_LETTERS = {"int": "dioxX", "string": "s", "closure": "s", "struct": ""}
_FLOAT_LETTERS = "gfecmnpv"


def builtin_call(
    at: Token, signature: Signature, arguments: list[Node], outputs: tuple[int, ...], report: Report
) -> Operation:
    name, result, parameters, rest = signature
    fixed = len(parameters)
    if rest == "options":
        _check_options(arguments[fixed:])
    if result == CLOSURE:
        return Operation(at, result, "closure", [literal(at, name), *arguments])
    if name not in OPS or not takes(name, [result] * (result != VOID) + [argument.type for argument in arguments]):
        raise Invalid(at, f"no built-in '{name}' has these types, and a declaration can add only a closure")
    if OPS[name].formats and fixed:
        _check_format(name, arguments[fixed - 1], arguments[fixed:], report)
    if written := OPS[name].output_options:
        values = range(fixed + 1, len(arguments), 2)
        outputs += tuple(each for each in values if _is_output_option(written, arguments[each - 1], arguments[each]))
    return Operation(at, result, _TRANSFORMS.get(result, name) if name == "transform" else name, arguments, outputs)


def _check_options(arguments: list[Node]) -> None:
    for name in arguments[::2]:
        if name.type != STRING:
            raise Invalid(name.at, f"expected the name of an option, but found a value of type '{name.type}'")
    if len(arguments) % 2:
        raise Invalid(arguments[-1].at, "this option has no value")


def _is_output_option(written: tuple[str, ...], name: Node, value: Node) -> bool:
    if "*" in written:
        return True
    if isinstance(name, Constant):
        return name.values[0] in written
    return isinstance(value, Reference | Field | Index)


def conversions_in(format: str) -> list[str]:
    return [each for each in _CONVERSION.findall(format) if each != "%%"]


def _check_format(name: str, format: Node, arguments: list[Node], report: Report) -> None:
    if not isinstance(format, Constant):
        report.warning(format.at, f"the format of {name}() is not a literal, so its arguments cannot be checked")
        return
    conversions = conversions_in(str(format.values[0]))
    if len(conversions) != len(arguments):
        raise Invalid(format.at, f"this format takes {len(conversions)} arguments, but is given {len(arguments)}")
    for position, (conversion, argument) in enumerate(zip(conversions, arguments, strict=True), 1):
        letters = _LETTERS.get(argument.type.base, _FLOAT_LETTERS)
        if conversion[-1] not in letters:
            advice = f"use %{letters[0]}" if letters else "print its fields"
            message = f"{conversion!r} cannot print value {position}, of type '{argument.type}': {advice}"
            raise Invalid(format.at, message)
