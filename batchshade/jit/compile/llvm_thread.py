"""Where every call into llvmlite is made, the freeing of its objects included.

Never on the main thread, since Ctrl-C between a call and llvmlite's record of it frees memory twice. And never during
a fork, whose child would find llvmlite's lock held.
"""

from __future__ import annotations

import atexit
import functools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

from batchshade.support.forks import lock_that_forks_wait_for
from batchshade.support.threads import Task

Outcome = TypeVar("Outcome")
_Jobs = SimpleQueue[Callable[[], object]]

_lock = lock_that_forks_wait_for()
_jobs_of_process: dict[int, _Jobs] = {}


def in_llvm(work: Callable[..., Outcome], *args: Any) -> Outcome:
    """After Ctrl-C the work goes on without its caller."""
    _start(os.getpid())
    if threading.get_ident() != threading.main_thread().ident:
        with _lock:
            return work(*args)
    in_llvm_later((task := Task(work, *args)).run)
    return task.result()


def in_llvm_later(job: Callable[[], object]) -> None:
    """It never waits, so a finaliser may call it."""
    _jobs().put(job)


def _jobs() -> _Jobs:
    return _jobs_of_process.setdefault(os.getpid(), SimpleQueue())


@functools.cache
def _start(process: int) -> None:
    threading.Thread(target=_serve, name="batchshade LLVM", daemon=True).start()
    atexit.register(_finish, process)


def _finish(process: int) -> None:
    """LLVM must be idle when its globals are destroyed. A forked child inherits this call, but not the thread."""
    if process == os.getpid():
        in_llvm(lambda: None)


def _serve() -> None:
    while True:
        job = _jobs().get()
        with _lock:
            job()
        del job  # it may hold the last reference to a kernel
