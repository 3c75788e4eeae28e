"""A child of `fork` has only the thread that forked, so a lock that another thread held would stay held for ever.

Any lock that outlives a call therefore comes from here.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Generic, TypeVar, cast

Value = TypeVar("Value")

# Run just before each fork, while no other thread is in a library's native code, and just after it in the child.
BEFORE: list[Callable[[], None]] = []
IN_CHILD: list[Callable[[], None]] = []

_awaited: weakref.WeakSet[threading.RLock] = weakref.WeakSet()
_awaited_lock = threading.RLock()
_forking = threading.local()
_generation = 0  # one more in a child than in its parent, and quicker to read than the process id


def lock_for_each_process() -> Callable[[], threading.RLock]:
    """For work that counts only once it is finished, so that a child can simply do it again."""
    locks: dict[int, threading.RLock] = {}
    return lambda: locks.get(_generation) or locks.setdefault(_generation, threading.RLock())


def lock_that_forks_wait_for() -> threading.RLock:
    """For work that must not be cut short, as in a library with locks of its own.

    Its holder must not make or wait for another lock from this module, or the fork itself could wait for ever.
    """
    with _awaited_lock:
        _awaited.add(lock := threading.RLock())
    return lock


class cached_property(Generic[Value]):
    """Computed once, however many threads ask. That of `functools` has a plain lock in Python 3.11, and later none."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__
        self._locks: dict[tuple[int, int], threading.RLock] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return cast(Value, self)
        known, key = vars(instance), (_generation, id(instance))
        try:
            with self._locks.setdefault(key, threading.RLock()):
                value: Value = known[self._name] if self._name in known else self._compute(instance)
                return cast(Value, known.setdefault(self._name, value))
        finally:
            self._locks.pop(key, None)


def _before() -> None:
    held = _forking.held = ExitStack()
    held.enter_context(_awaited_lock)
    for lock in list(_awaited):
        held.enter_context(lock)
    for action in BEFORE:
        action()


def _in_child() -> None:
    global _generation
    _generation += 1
    _forking.held.close()
    for action in IN_CHILD:
        action()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=lambda: _forking.held.close(), after_in_child=_in_child)
