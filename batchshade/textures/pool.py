"""The memory that kernels read textures from, and who may reuse which part of it when.

Kernels read without locks and do not say what they read. So a tile is evicted in two steps. It is *retired*: its page
table entry is cleared. Its place is reused only when every other thread has since begun a lease or asked for tiles,
for at those moments a thread holds no tile's address.

The steps of each change are so ordered that Ctrl-C between two can lose room, but never give it out twice.
"""

from __future__ import annotations

import ctypes
import itertools
import math
import mmap
import sys
import tempfile
import threading
import time
import weakref
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import PieceTooLargeError, ShadeError
from batchshade.stdlib.texture.layout import NOT_LOADED, TILE_WORDS
from batchshade.support.forks import IN_CHILD, cached_property, lock_that_forks_wait_for
from batchshade.textures.sources import CheckDeadline, TextureError

Words = NDArray[np.int32]

# Addresses only: the system supplies a page of memory when it is first written. But `ulimit` counts them all.
_MIN_DIRECTORY_WORDS, _MAX_DIRECTORY_WORDS = 1 << 23, 1 << 28
_MAX_TILES = (2**31 - 1) // TILE_WORDS - 1
_POLL_SECONDS = 0.001
_FSCTL_SET_SPARSE = 0x900C4


class _Lease:
    """A thread's time on one piece of a batch."""

    def __init__(self) -> None:
        self.open = threading.Lock()  # which `with` is sure to release, even on Ctrl-C
        # When it began, which also marks the tiles that it pins, and when it last held no tile's address.
        self.began = 0
        self.reading_since = math.inf


class _Resident(NamedTuple):
    place: int
    pinned_by: int  # when that lease began
    serial: int


class Pool:
    def __init__(self, size: int) -> None:
        self.capacity = min(size // (4 * TILE_WORDS), _MAX_TILES)
        self._directory_words = min(max(size, _MIN_DIRECTORY_WORDS), _MAX_DIRECTORY_WORDS)
        self._clock = itertools.count(1)
        self._leases: weakref.WeakSet[_Lease] = weakref.WeakSet()
        self.loads = 0
        self.evictions = np.zeros(1, np.int64)  # compiled code holds no lease, and watches this instead
        self._threads = threading.local()
        self._lock = lock_that_forks_wait_for()
        # By page table entry, oldest first.
        self._resident: dict[int, _Resident] = {}
        self._retired: deque[tuple[int, list[int]]] = deque()
        self._free: list[int] = []
        self._places_used = 0
        self._directory_used = 1  # address 0 stands for no view
        self._free_ranges: dict[int, list[int]] = defaultdict(list)
        self._abandoned: deque[tuple[int, int]] = deque()
        _pools.add(self)

    @cached_property
    def texels(self) -> Words:
        """Place 0 is never given out."""
        with _reserving():
            return np.zeros((self.capacity + 1) * TILE_WORDS, np.int32)

    @cached_property
    def directory(self) -> Words:
        # NumPy would ask for huge pages, and so pay for the large parts of page tables that are never written.
        with _reserving():
            return np.frombuffer(_sparse_zeros(4 * self._directory_words), np.int32)

    @property
    def spare(self) -> int:
        """How many tiles would fit with none evicted."""
        return self.capacity - self._places_used + len(self._free)

    def lease(self) -> AbstractContextManager[object]:
        """One inside another is part of that."""
        lease = self._own_lease()
        if lease.open.locked():
            return nullcontext()
        lease.began = lease.reading_since = next(self._clock)
        return lease.open

    def _own_lease(self) -> _Lease:
        if not hasattr(self._threads, "lease"):
            with self._lock:
                self._leases.add(new := _Lease())
            self._threads.lease = new
        lease: _Lease = self._threads.lease
        return lease

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Tiles are stored inside this, under a lease. Meanwhile the thread reads none, and nobody waits for it."""
        lease = self._own_lease()
        lease.reading_since = math.inf
        try:
            yield
        finally:
            lease.reading_since = next(self._clock)

    def end_the_leases_of_other_threads(self) -> None:
        self._leases = weakref.WeakSet([self._own_lease()])

    def reserve(self, words: int, owner: object) -> int:
        """The address of this many zeros in the directory. They and their tiles are given back when `owner` is gone."""
        size = _size_class(words)
        with self._lock:
            self._reclaim()
            if not self._free_ranges[size]:
                if self._directory_used + size > self._directory_words:
                    raise TextureError("there is no room for its page tables: raise the budget")
                self._directory_used += size
                self._free_ranges[size].append(self._directory_used - size)
            address = self._free_ranges[size].pop()
        # The garbage collector may run while the lock is held, so it only leaves a note.
        weakref.finalize(owner, self._abandoned.append, (address, words))
        return address

    def _reclaim(self) -> None:
        while self._abandoned:
            address, words = self._abandoned.popleft()
            used = address + np.flatnonzero(self.directory[address : address + words])
            self._free += [self._resident.pop(entry).place for entry in used.tolist() if entry in self._resident]
            self.directory[used] = 0
            self._free_ranges[_size_class(words)].append(address)

    def store(self, entry: int, tile: Words, check_deadline: CheckDeadline | None) -> None:
        """Pin a tile for this thread's lease. With no way to wait, it is a guess: stored only if there is room."""
        lease = self._own_lease()
        while True:
            with self._lock:
                if self.directory[entry] != NOT_LOADED:
                    return
                if check_deadline and not self.spare:
                    self._make_room(lease)
                if self.spare:
                    self._publish(entry, tile, lease.began if check_deadline else 0)
                    return
            if check_deadline is None:
                return
            check_deadline()
            time.sleep(_POLL_SECONDS)

    def mark_damaged(self, entry: int, message: int) -> None:
        with self._lock:
            if self.directory[entry] == NOT_LOADED:
                self.directory[entry] = ~message

    def too_large(self) -> PieceTooLargeError:
        lease = self._own_lease()
        lease.began = next(self._clock)  # its pins go now, in case an outer lease keeps it open
        size = self.capacity * TILE_WORDS * 4 / 2**20
        return PieceTooLargeError(f"the texture tiles needed at once take more than {size:.1f} MB: raise the budget")

    def _publish(self, entry: int, tile: Words, pinned_by: int) -> None:
        if not self._free:
            self._places_used += 1
            self._free.append(self._places_used * TILE_WORDS)
        place = self._free.pop()
        self.texels[place : place + TILE_WORDS].reshape(tile.shape)[...] = tile
        self._resident[entry] = _Resident(place, pinned_by, self.loads)
        self.directory[entry] = place  # last, so that a kernel sees the whole tile or none
        self.loads += 1

    def contents(self) -> tuple[Words, dict[int, int]]:
        """For a copy elsewhere: the directory in use, and for each tile's place a number that changes with the tile."""
        with self._lock:
            serials = {tile.place: tile.serial for tile in self._resident.values()}
            return self.directory[: self._directory_used].copy(), serials

    def _make_room(self, lease: _Lease) -> None:
        self._reclaim()
        if not self.spare and not self._retired:
            self._retire(lease)
        oldest_reader = min(each.reading_since for each in self._leases if each.open.locked())
        while self._retired and self._retired[0][0] < oldest_reader:
            self._free += self._retired.popleft()[1]

    def _retire(self, lease: _Lease) -> None:
        # Only an older lease's pins bind. So the oldest always finishes, and two never wait for each other.
        binding = {each.began for each in self._leases if each.open.locked() and each.began <= lease.began}
        loose = (entry for entry, tile in self._resident.items() if tile.pinned_by not in binding)
        entries = list(itertools.islice(loose, 1 + self.capacity // 16))
        if entries:
            places = [self._resident.pop(entry).place for entry in entries]
            self.directory[entries] = NOT_LOADED
            self.evictions += 1
            self._retired.append((next(self._clock), places))
        elif all(tile.pinned_by == lease.began for tile in self._resident.values()):
            raise self.too_large()


@contextmanager
def _reserving() -> Iterator[None]:
    try:
        yield
    except (MemoryError, OSError):
        raise ShadeError("the system refuses the memory for textures: lower their budget") from None


def _sparse_zeros(size: int) -> mmap.mmap:
    """Windows commits all of an anonymous map at once, but none of a file's. A sparse file takes no disk either."""
    if sys.platform == "win32":
        import msvcrt

        with suppress(OSError), tempfile.TemporaryFile(prefix="batchshade-") as file:  # the map keeps it
            handle, returned = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno())), ctypes.byref(ctypes.c_ulong())
            if ctypes.windll.kernel32.DeviceIoControl(handle, _FSCTL_SET_SPARSE, None, 0, None, 0, returned, None):
                return mmap.mmap(file.fileno(), size)
    return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)


def _size_class(words: int) -> int:
    return 1 << (words - 1).bit_length()


def _after_a_fork() -> None:
    for pool in _pools:
        pool.end_the_leases_of_other_threads()


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
IN_CHILD.append(_after_a_fork)
