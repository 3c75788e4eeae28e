"""`regex_search` and `regex_match`, in the ECMAScript dialect that OSL has from C++, over bytes."""

from __future__ import annotations

import functools
import re
from typing import Any

from batchshade.errors import Location, ShadeError
from batchshade.stdlib.call import Call
from batchshade.stdlib.formatting import to_bytes
from batchshade.stdlib.rowwise import in_python
from batchshade.stdlib.table import call_op
from batchshade.support.forks import lock_that_forks_wait_for
from batchshade.types import INT, STRING

MAX_SECONDS = 2.0
MAX_NESTING = 100
# The `regex` package writes counted repeats out in full, so nested ones multiply.
MAX_EXPANDED_LENGTH = 100_000

_ESCAPE = re.compile(rb"\\(?:c[A-Za-z]|u00[\dA-Fa-f]{2}|.)", re.DOTALL)
_TOKEN = re.compile(
    _ESCAPE.pattern + rb"|\[(?:\[:\w++:\]|\\.|[^\]\\])*+\]?|\{(\d++)(?:,\d*+)?\}|\((?:\?[:=!]|[?*]?)|.", re.DOTALL
)
_IN_PYTHON = {b"$": rb"\Z", b".": rb"[^\n\r]", b"[]": rb"(?!)", b"[^]": rb"[\s\S]", b"{": rb"\{"}


def _escape_in_python(escape: re.Match[bytes]) -> bytes:
    """A letter with no meaning in ECMAScript stands for itself, whatever the `regex` package would make of it."""
    letter, rest = escape[0][1:2], escape[0][2:]
    if rest:
        return rb"\x%02x" % (rest[0] % 32 if letter == b"c" else int(rest, 16))
    return letter if letter.isalpha() and letter not in b"bBdDsSwWfnrtvxcu" else escape[0]


def _translated(pattern: bytes) -> bytes:
    if len(pattern) > MAX_EXPANDED_LENGTH:
        raise ValueError(f"it is longer than the limit of {MAX_EXPANDED_LENGTH} bytes")
    pieces, open_groups, length, last = [], [], 0, 0
    for token in _TOKEN.finditer(pattern):
        if token[0] in (b"(?", b"(*"):
            raise ValueError("a group starts with (, (?:, (?= or (?!")
        pieces.append(_IN_PYTHON.get(token[0]) or _ESCAPE.sub(_escape_in_python, token[0]))
        if token[1]:
            repeated = last * max(1, int(token[1][:12]))
            length, last = length + repeated - last, repeated
        else:
            if token[0].startswith(b"("):
                open_groups.append(length)
            length += 1
            last = length - open_groups.pop() if token[0] == b")" and open_groups else 1
        if length > MAX_EXPANDED_LENGTH:
            raise ValueError(f"with its repeats written out, it passes the limit of {MAX_EXPANDED_LENGTH} items")
        if len(open_groups) > MAX_NESTING:
            raise ValueError(f"its groups nest deeper than the limit of {MAX_NESTING}")
    return b"".join(pieces)


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str) -> tuple[Any, str]:
    """The expression, or None and what is wrong with it."""
    with lock_that_forks_wait_for():
        import regex

    try:
        return regex.compile(_translated(to_bytes(pattern)), regex.ASCII, cache_pattern=False), ""
    except (regex.error, ValueError, OverflowError, KeyError) as error:
        return None, str(getattr(error, "msg", error))


def search(where: Location, whole: bool, room: int, subject: str, pattern: str) -> tuple[str, bool, list[int]]:
    expression, problem = _compiled(pattern)
    data = to_bytes(subject)
    try:
        match = expression and (expression.fullmatch if whole else expression.search)(data, timeout=MAX_SECONDS)
    except (TimeoutError, MemoryError):
        message = f"the regular expression {pattern!r:.200} passed its limit of {MAX_SECONDS:g} s on {subject!r:.200}"
        raise ShadeError(f"{where}: {message}") from None
    # As in OSL, a group that took no part is empty at the subject's end, and spare places hold the pattern's length.
    positions = [end if end >= 0 else len(data) for span in match.regs for end in span] if match else []
    return problem, bool(match), (positions + [len(to_bytes(pattern))] * room)[:room]


@call_op(
    "int regex_match(string, string)",
    "int regex_match(string, output int[], string)",
    "int regex_search(string, string)",
    "int regex_search(string, output int[], string)",
)
def regex_search(call: Call) -> None:
    subject, pattern, results = call.args[1].get(), call.args[-1].get(), call.args[2:-1]
    static = (call.location, call.name == "regex_match", results[0].type.length if results else 0)
    types = [STRING, INT, *(each.type for each in results)]
    problem, found, *positions = in_python(search, types, subject, pattern, static=static)
    call.fault(problem != "", 'bad regular expression "%s": %s', pattern, problem)
    for array, value in zip(results, positions, strict=True):
        array.set(value)
    call.args[0].set(found)
