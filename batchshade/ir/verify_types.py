"""Which types of argument each instruction takes, as patterns over one letter for each argument."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from batchshade.stdlib import OPS
from batchshade.stdlib.signature import Signature
from batchshade.types import VOID, Type

LOOPS = ("for", "while", "dowhile")

# A triple is t, a struct is r, and an array is the capital of its element.
_LETTERS = {"int": "i", "float": "f", "matrix": "m", "string": "s", "closure": "c", "struct": "r"}

# The instructions that the op table gives no signatures, which are mostly those that the syntax compiles to.
_SYNTAX = {
    name: pattern
    for names, pattern in {
        " ".join(("if", *LOOPS)): "i",
        "functioncall": "s",
        "break continue return exit nop": "",
        # oslc assigns a number to a whole array when it miscompiles `i++` in a list of structs.
        "assign": r"[iftmIFT][if]|c[if]|(\w)\1",
        "arraycopy": r"([A-Z])\1",
        "aref": "iIi|fFi|tTi|mMi|sSi|cCi",
        "aassign": "[IF]i[if]|Tit|Mim|Sis|Cic",
        "compref": "fti",
        "compassign": "ti[if]",
        "mxcompref": "fmii",
        "mxcompassign": "mii[if]",
        "add": "iii|f[if]{2}|t[ift]{2}|ccc",
        "sub": "iii|f[if]{2}|t[ift]{2}",
        "mul": "iii|f[if]{2}|t[ift]{2}|m[ifm]{2}|cc[ift]",
        "div": "iii|f[if]{2}|t[ift]{2}|m[ifm]{2}",
        "mod": "iii|f[if]{2}|t[ift]{2}",
        "neg": "ii|ff|tt|mm",
        "compl": "ii",
        "degrees radians": "f[if]|t[ift]",
        "clamp": "iiii|f[if]{3}|t[ift]{3}",
        "bitand bitor xor shl shr and or": "iii",
        "eq neq": "i(?:[ift]{2}|[ifm]{2}|ss|ci)",
        "lt le gt ge": "i[if]{2}",
        "color point vector normal": "ts?[if]{3}",
        "matrix": "m(?:ss|s?[if]|s?[if]{16})",
        "transformv transformn": "t(?:m|ss?)t",
        "closure": "cs.*",
    }.items()
    for name in names.split()
}


def instruction_names() -> set[str]:
    return {*_SYNTAX, *OPS}


def is_instruction(op: str) -> bool:
    return op in _SYNTAX or op in OPS


def takes(op: str, types: Iterable[Type]) -> bool:
    """Whether the instruction can run on arguments of these types, its result among them."""
    pattern = _pattern(op, OPS[op].declarations if op in OPS else ())
    return pattern.fullmatch("".join(map(_letter, types))) is not None


@cache
def _pattern(op: str, declarations: tuple[str, ...]) -> re.Pattern[str]:
    if op in _SYNTAX:
        return re.compile(_SYNTAX[op])
    return re.compile("|".join(map(_signature_pattern, OPS[op].signatures)) if declarations else ".*")


def _signature_pattern(signature: Signature) -> str:
    types = [signature.result] * (signature.result != VOID) + [parameter.type for parameter in signature.parameters]
    fixed = [("[A-Z]" if type.is_array else "[a-z]") if type.base == "any" else _letter(type) for type in types]
    return "".join(fixed) + {"": "", "...": ".*", "options": "(?:s.)*"}[signature.rest]


def _letter(type: Type) -> str:
    letter = _LETTERS.get(type.base, "t")
    return letter.upper() if type.is_array else letter
