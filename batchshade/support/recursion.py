"""Room for walking deeply nested trees."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from batchshade.support.forks import lock_for_each_process

_FRAMES = 40_000
_lock = lock_for_each_process()


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raise Python's recursion limit for a while.

    A call from Python to Python takes no C stack, so this is safe for code that never recurses through a generator
    or a built-in function. Adding and subtracting, unlike saving and restoring, lets threads overlap.
    """
    with _lock():
        sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES)
    try:
        yield
    finally:
        with _lock():
            sys.setrecursionlimit(sys.getrecursionlimit() - _FRAMES)
