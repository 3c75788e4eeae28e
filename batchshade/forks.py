"""A child of `fork` has only the thread that forked, so a lock that another thread held would stay held for ever."""

from __future__ import annotations

import os
import threading


def lock_that_forks_wait_for() -> threading.Lock:
    """For a module's own lock: it is never freed. Its holder must take no other such lock."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock
