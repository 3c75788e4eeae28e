"""OSL's printf formats."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from batchshade.errors import ShadeError
from batchshade.types import Type

MAX_WIDTH = 4096
MAX_STRING_BYTES = 1 << 24

# As in OSL, a conversion runs to the first of these letters, whatever comes between: `%ld` is `%d`.
_CONVERSION = re.compile(r"%(?:%|([-+ #0]*+)(\d*+)(?:\.(\d*+))?[^%cdefgimnopsuvxX]*+([cdefgimnopsuvxX]))", re.ASCII)

_Writer = Callable[[Any], str]


def to_bytes(text: str) -> bytes:
    """OSL's strings are bytes. One cut in the middle of a character keeps the pieces as lone surrogates."""
    return text.encode(errors="surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def check_length(length: int) -> None:
    if length > MAX_STRING_BYTES:
        raise ShadeError(f"a shader made a string longer than the limit of {MAX_STRING_BYTES >> 20} MB")


def format_values(text: str, types: Sequence[Type], values: Sequence[int | float | str]) -> str:
    """Fill in the format from the scalars of all the arguments, in a row.

    One conversion takes a whole argument, and the argument's type wins over its letter. A conversion with no argument
    left stays as it is.
    """
    remaining, written, length = iter(values), [], 0
    for piece in _parse(text, tuple(types)):
        written.append(piece if isinstance(piece, str) else piece(next(remaining)))
        length += len(written[-1])
        check_length(length)  # as it grows: a long array of long strings would fill the memory
    return "".join(written)


@functools.lru_cache(maxsize=1024)
def _parse(text: str, types: tuple[Type, ...]) -> list[str | _Writer]:
    """Literal text, and a writer for each scalar."""
    pieces: list[str | _Writer] = []
    remaining, position = iter(types), 0
    for match in _CONVERSION.finditer(text):
        pieces.append(text[position : match.start()])
        position = match.end()
        if match[0] == "%%":
            pieces.append("%")
        elif (type_ := next(remaining, None)) is None:
            pieces.append(match[0])
        else:
            writer = _writer(type_, *match.groups())
            pieces += [writer, *["" if type_.base == "closure" else " ", writer] * (type_.size - 1)]
    return [*pieces, text[position:]]


def _writer(type_: Type, flags: str, width: str, precision: str | None, letter: str) -> _Writer:
    head = f"%{flags}{_bounded(width) or ''}"
    tail = "" if precision is None else f".{_bounded(precision)}"
    if type_.is_float_based:
        finite = head + tail + (letter if letter in "efg" else "f")
        unpadded = f"%{flags.replace('0', '')}{_bounded(width) or ''}f"
        return lambda value: (finite if math.isfinite(value) else unpadded) % value
    if type_.base != "int":
        return f"{head}{tail}s".__mod__
    if letter in "xX":
        return lambda value: (head + tail + letter) % (value % 2**32)
    if letter == "o" and "#" in flags:
        return lambda value: (head.replace("#", "") + f".{len(f'{abs(value):o}') + bool(value)}o") % value
    return (head + tail + ("o" if letter == "o" else "d")).__mod__


def _bounded(digits: str) -> int:
    return min(int(digits.lstrip("0")[:9] or 0), MAX_WIDTH)
