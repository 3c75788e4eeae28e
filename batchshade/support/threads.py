"""Work on other threads, for a caller that Ctrl-C may interrupt at any point.

`concurrent.futures`, `Event` and `Semaphore` take their locks in Python, so Ctrl-C can leave those held, and the next
call then waits for ever. Each step here is one operation in C.
"""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

from batchshade.errors import ShadeError
from batchshade.support.forks import IN_CHILD

Outcome = TypeVar("Outcome")
POLL_SECONDS = 0.01
# Set by a thread that shades on behalf of another, which can then stop it.
STOP: ContextVar[threading.Event | None] = ContextVar("stop", default=None)

_idle: list[SimpleQueue[Callable[[], None]]] = []  # the inboxes of the helpers that have nothing to do
IN_CHILD.append(_idle.clear)


class Task(Generic[Outcome]):
    def __init__(self, work: Callable[..., Outcome], *args: Any) -> None:
        self.is_done = False
        self._work = functools.partial(work, *args)
        self._failure: BaseException | None = None
        self._decided: dict[str, bool] = {}  # by whichever of `run` and `cancel` comes first
        self._unfinished = threading.Lock()
        self._unfinished.acquire()

    def start(self) -> Self:
        """On a helper that is idle, or else a new one. Helpers are not waited for at exit."""
        try:
            inbox = _idle.pop()
        except IndexError:
            threading.Thread(target=_help, args=(inbox := SimpleQueue(),), name="batchshade", daemon=True).start()
        inbox.put(self.run)
        return self

    def run(self) -> None:
        if self._decided.setdefault("runs", True):
            try:
                self._outcome = self._work()
            except BaseException as failure:
                self._failure = failure
        del self._work
        self.is_done = True
        self._unfinished.release()

    def cancel(self) -> bool:
        """Whether it will never run."""
        return not self._decided.setdefault("runs", False)

    def finishes_within(self, seconds: float) -> bool:
        if not self.is_done and self._unfinished.acquire(timeout=seconds):
            self._unfinished.release()
        return self.is_done

    def wait(self, check: Callable[[], object] = tuple) -> None:
        """`check` is called meanwhile, and may raise."""
        while not self.finishes_within(POLL_SECONDS):
            check()

    def result(self, check: Callable[[], object] = tuple) -> Outcome:
        self.wait(check)
        if self._failure:
            raise self._failure
        return self._outcome


def check_stop() -> None:
    if (stop := STOP.get()) and stop.is_set():
        raise ShadeError("shading was interrupted")


def core_count() -> int:
    """Those that this process may use, which on a farm can be few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_together(
    works: Iterable[Callable[[], object]],
    stop: Callable[[], object],
    check: Callable[[], object] = tuple,
    *,
    meanwhile: Callable[[], object] = tuple,
    outlasts_failure: bool = True,
) -> None:
    """Run each on a thread of its own, and raise the first failure.

    This thread runs `meanwhile`, which may give True if that leaves nothing to wait for. Then it waits, calling
    `check`. After a failure or Ctrl-C it calls `stop`: if it `outlasts_failure`, again and again until nothing runs.
    """
    failures = list[BaseException]()

    def guarded(work: Callable[[], object]) -> None:
        try:
            work()
        except BaseException as failure:
            failures.append(failure)
            stop()

    tasks = [Task(guarded, work) for work in works]
    try:
        for task in tasks:
            task.start()
        if meanwhile() is not True:
            for task in tasks:
                task.wait(check)
    except BaseException as failure:
        # A thread that is stopped fails too, but that is not the cause.
        failures.insert(len(failures) if isinstance(failure, Exception) else 0, failure)
        stop()
        for task in [task for task in tasks if not task.cancel() and outlasts_failure]:
            task.wait(stop)
    if failures:
        raise failures[0]


def _help(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)
