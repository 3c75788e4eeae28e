"""About how long a kernel takes to make, from the statements in its function, callees included."""

from __future__ import annotations

import sys

_IMPORTING_LLVM = 0.06
_MAX_INLINED = 6000  # beyond this, most statements are in functions that are called rather than repeated


def _effective(statements: int) -> float:
    return min(statements, _MAX_INLINED) + 0.2 * max(0, statements - _MAX_INLINED)


def recalling_seconds(statements: int) -> float:
    """To find it in the cache, and load it."""
    return 0.002 + 3e-6 * _effective(statements) + _IMPORTING_LLVM * ("llvmlite.binding" not in sys.modules)


def compiling_seconds(statements: int) -> float:
    return 0.024 + 1.6e-4 * _effective(statements)
