"""Checks on the numbers and choices that a caller gives."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from batchshade.errors import InputError


def choice(what: str, chosen: Any, choices: Iterable[str]) -> str:
    if not isinstance(chosen, str) or chosen not in choices:
        raise InputError(f"{what} must be {' or '.join(choices)}, not {chosen!r:.60}")
    return chosen


def count(what: str, number: Any, least: int, most: int) -> int:
    if not isinstance(number, int | np.integer) or not least <= number <= most:
        raise InputError(f"{what} must be a whole number from {least} to {most}, not {number!r:.60}")
    return int(number)


def sides(what: str, size: Any, longest: int) -> tuple[int, int]:
    """From a width and a height, or one number for both."""
    width, height = size if isinstance(size, tuple | list) and len(size) == 2 else (size, size)
    return count(what, width, 1, longest), count(what, height, 1, longest)
