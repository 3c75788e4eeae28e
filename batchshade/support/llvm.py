"""The few calls into llvmlite that the host makes: to learn its processor, and to load code.

They are never on the main thread, since Ctrl-C between a call and llvmlite's record of it frees memory twice. Nor are
they during a fork, whose child would find llvmlite's lock held.
"""

from __future__ import annotations

import atexit
from collections.abc import Callable
from typing import Any, TypeVar

from batchshade.support.forks import lock_that_forks_wait_for
from batchshade.support.threads import Task

Outcome = TypeVar("Outcome")

_lock = lock_that_forks_wait_for()


def in_llvm(work: Callable[..., Outcome], *args: Any) -> Outcome:
    def locked() -> Outcome:
        with _lock:
            return work(*args)

    return Task(locked).start().result()


@atexit.register
def _wait_until_idle() -> None:
    with _lock:
        pass
