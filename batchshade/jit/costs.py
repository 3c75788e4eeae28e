"""About how long a kernel takes to make, from the statements in its function, callees included."""

from __future__ import annotations

_MOST_INLINED = 6000  # beyond this, most statements are in functions that are called rather than repeated


def _effective(statements: int) -> float:
    return min(statements, _MOST_INLINED) + 0.2 * max(0, statements - _MOST_INLINED)


def emitting_seconds(statements: int) -> float:
    return 0.004 + 4e-5 * _effective(statements)


def generating_seconds(statements: int) -> float:
    return 0.02 + 1.2e-4 * _effective(statements)
