"""Numbers and strings as OSL spells them, in sources and in `.oso` files."""

from __future__ import annotations

import math
import re
import struct

from batchshade.ir.shader import Scalar
from batchshade.types import Type

_FLOAT32 = struct.Struct("<f")
_ESCAPED = dict(zip('ntvbrfa\\"', '\n\t\v\b\r\f\a\\"', strict=True))
_ESCAPES = {ord(character): "\\" + letter for letter, character in _ESCAPED.items()}
_ESCAPE = re.compile(rb"\\([0-7]{1,3}|.)")


def float32(value: float) -> float:
    """The nearest 32-bit float. Negative zero becomes zero, as it does on its way through a `.oso` file."""
    try:
        rounded: float = _FLOAT32.unpack(_FLOAT32.pack(value))[0]
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    return rounded + 0.0


def int32(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31


def zeros(type: Type, count: int) -> tuple[Scalar, ...]:
    return ("" if type.base == "string" else 0 if type.base == "int" else 0.0,) * count


def quote(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def unquote(literal: str) -> str:
    """The value of a string literal. Octal escapes are bytes of UTF-8, and an unknown escape keeps its backslash."""
    if "\\" not in literal:
        return literal[1:-1]
    return _ESCAPE.sub(_unescape, literal[1:-1].encode(errors="replace")).decode(errors="replace")


def _unescape(match: re.Match[bytes]) -> bytes:
    if match[1][0] in b"01234567":
        return bytes([int(match[1], 8) & 255])
    letter = chr(match[1][0])
    return _ESCAPED[letter].encode() if letter in _ESCAPED else match[0]


def spell(value: Scalar) -> str:
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, int):
        return str(value)
    # OSL's reader has no word for infinity, but rounds this to it.
    return f"{value:.9g}".replace("inf", "1e+39")
