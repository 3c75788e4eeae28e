"""Work on other threads, for a caller that Ctrl-C may interrupt at any point.

`concurrent.futures`, `Event` and `Semaphore` take their locks in Python, so Ctrl-C can leave those held, and the next
call then waits for ever. Each step here is one operation in C.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

from batchshade.support.forks import IN_CHILD

Outcome = TypeVar("Outcome")
POLL_SECONDS = 0.01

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

    def result(self, check: Callable[[], object] = lambda: None) -> Outcome:
        """`check` is called while it waits, and may raise."""
        while not self.finishes_within(POLL_SECONDS):
            check()
        if self._failure:
            raise self._failure
        return self._outcome


def cancel_or_wait_for(tasks: Sequence[Task[Any]], urge: Callable[[], object] = lambda: None) -> None:
    """Afterwards none of them runs. `urge` is called again and again until then."""
    for task in [task for task in tasks if not task.cancel()]:
        while not task.is_done:
            urge()
            task.finishes_within(POLL_SECONDS)


def _help(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)
