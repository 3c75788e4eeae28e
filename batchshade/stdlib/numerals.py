"""Numbers at the start of a string, read as C reads them."""

from __future__ import annotations

import re

import numpy as np

_INTEGER = re.compile(r"\s*+([-+]?)(?=\d)0*+(\d*+)", re.ASCII)
_FLOAT = re.compile(
    r"\s*+(?:(?P<hex>[-+]?0x(?=\.?[\da-f])[\da-f]*+\.?[\da-f]*+(?:p[-+]?\d++)?)"
    r"|(?P<decimal>[-+]?(?:(?=\.?\d)\d*+\.?\d*+(?:e[-+]?\d++)?|inf(?:inity)?|nan)))",
    re.ASCII | re.IGNORECASE,
)


def leading_int(text: str, start: int = 0) -> tuple[int, int]:
    """The number, clamped to 32 bits, and where it ends. Where there is none, 0 and `start`."""
    match = _INTEGER.match(text, start)
    if not match:
        return 0, start
    return max(-(2**31), min(int(f"{match[1]}0{match[2][:11]}"), 2**31 - 1)), match.end()


def leading_float(text: str, start: int = 0) -> tuple[float, int]:
    """The number, rounded to 32 bits, and where it ends. Where there is none, 0 and `start`."""
    match = _FLOAT.match(text, start)
    if not match:
        return 0.0, start
    try:
        value = float.fromhex(match["hex"]) if match["hex"] else float(match["decimal"])
    except OverflowError:
        value = -np.inf if match["hex"].startswith("-") else np.inf
    with np.errstate(over="ignore"):
        return float(np.float32(value)), match.end()
