"""Names, strings and numbers as C. Nothing from a shader reaches a header except through these."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any

from batchshade.stdlib.formatting import to_bytes

# No quote, backslash or trigraph, and nothing that could open or close a comment.
_PLAIN = re.compile(rb"[^\w %.,:;=+\-()<>\[\]/]")
_LONGEST_NAME = 80


def identifier(*parts: object) -> str:
    """C++ reserves names with two underscores in a row."""
    return "_".join(re.findall(r"[A-Za-z0-9]+", " ".join(map(str, parts))))[:_LONGEST_NAME].rstrip("_")


def string(text: str) -> str:
    return '"' + _PLAIN.sub(lambda match: b"\\%03o" % match[0][0], to_bytes(text)).decode() + '"'


def number(kind: str, value: Any) -> str:
    if kind != "f":
        return "INT32_MIN" if value == -(2**31) else str(int(value))
    if math.isfinite(value):
        return f"{float(value):.9e}f"
    return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"


def braces(*items: object) -> str:
    return f"{{{', '.join(map(str, items))}}}"


def table(type_: str, name: str, rows: Iterable[str]) -> str:
    """C has no empty arrays, so the caller adds a last row where there may be no other."""
    return "\n".join([f"static const {type_} {name}[] = {{", *(f"    {row}," for row in rows), "};"])


class Names:
    """Gives each member of a struct a name of its own."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, *parts: object) -> str:
        name = base = identifier(*parts)
        count = 1
        while name in self._taken:
            count += 1
            name = f"{base}_{count}"
        self._taken.add(name)
        return name
