"""Texture names that stand for a set of files, one for each unit square of (s, t)."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from batchshade.lanes import Bool, Float, Int, clamp, select
from batchshade.stdlib.rowwise import in_python
from batchshade.stdlib.values import Str
from batchshade.types import INT

# What each marker matches in a file's name. Capitals count from 1, and a UDIM number from 1001 in rows of ten.
MARKERS = {
    "<UDIM>": r"(?P<udim>[0-9]{4})",
    "%(UDIM)d": r"(?P<udim>[0-9]{4})",
    "<u>": r"u(?P<u>[0-9]{1,9})",
    "<v>": r"v(?P<v>[0-9]{1,9})",
    "<U>": r"u(?P<U>[0-9]{1,9})",
    "<V>": r"v(?P<V>[0-9]{1,9})",
    "<uvtile>": r"u(?P<u>[0-9]{1,9})_v(?P<v>[0-9]{1,9})",
    "<UVTILE>": r"u(?P<U>[0-9]{1,9})_v(?P<V>[0-9]{1,9})",
    "_u##v##": r"_u(?P<u>[0-9]{1,9})v(?P<v>[0-9]{1,9})",
}
_MARKER = re.compile(f"({'|'.join(map(re.escape, MARKERS))})")
_FARTHEST = 1000


def is_set(name: str) -> bool:
    return _MARKER.search(name) is not None


@functools.lru_cache(1 << 14)  # every call to `shade` goes through the arrays' names
def square_named(pattern: str, name: str) -> tuple[int, int] | None:
    """The square whose file or array has this name, if the name fits the pattern."""
    if len(pattern) > len(name) * max(map(len, MARKERS)):
        return None  # without the time that a huge pattern takes to compile
    parts = [MARKERS.get(part) or re.escape(part) for part in _MARKER.split(pattern)]
    try:
        match = re.fullmatch("".join(parts), name)
    except re.error:  # one marker twice
        return None
    numbers = {key: int(text) for key, text in match.groupdict().items()} if match else {}
    if "udim" in numbers:
        v, u = divmod(numbers["udim"] - 1001, 10)
    else:
        u, v = (numbers.get(axis, numbers.get(axis.upper(), 0) - 1) for axis in "uv")
    return (u, v) if 0 <= u < _FARTHEST and 0 <= v < _FARTHEST else None


class Square(NamedTuple):
    in_set: Bool
    u: Int
    v: Int


def square_at(name: Str, s: Float, t: Float) -> Square:
    """For a constant name that is no set's, it folds to constants."""
    in_set = in_python(is_set, [INT], name)[0] != 0
    return Square(in_set, *(select(in_set, clamp(each.value, 0, _FARTHEST).to_int(), 0) for each in (s, t)))
