"""Device memory that is kept from call to call, since allocating it takes longer than most kernels."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.launch.cuda.device import Device, Memory, OutOfDeviceMemoryError
from batchshade.lanes.host import Buffer
from batchshade.stdlib.texture.layout import DIRECTORY, TEXELS, TILE_WORDS
from batchshade.textures.pool import Pool


class Workspace:
    """One call's. Calls on other threads, and those that a renderer makes while answering this one, have their own."""

    stream: int

    def __init__(self, device: Device) -> None:
        self.device = device
        self._slots: dict[Hashable, Memory] = {}
        # For each pool: a copy of its texels, and the serial number of the tile at each place in that.
        self._tiles: weakref.WeakKeyDictionary[Pool, tuple[Memory, dict[int, int]]] = weakref.WeakKeyDictionary()

    def room(self, slot: Hashable, size: int) -> int:
        """The address of this many bytes, which are good until the slot is next asked for."""
        if slot not in self._slots or self._slots[slot].size < size:
            self._slots.pop(slot, None)
            self._slots[slot] = self._allocate(size)
        return self._slots[slot].address

    def upload(self, slot: Hashable, array: NDArray[Any]) -> int:
        address = self.room(slot, array.nbytes)
        self.device.upload(address, np.ascontiguousarray(array), self.stream)
        return address

    def download(self, array: NDArray[Any], address: int) -> None:
        if array.size:
            self.device.download(array, address, self.stream)

    def textures(self, pool: Pool) -> dict[Buffer, tuple[int, int]]:
        """The address and length of each buffer. Only tiles that have changed are sent."""
        # The caller's lease keeps the places in this directory from being reused meanwhile.
        directory, serials = pool.contents()
        words = max(serials, default=0) + TILE_WORDS
        if pool not in self._tiles or self._tiles[pool][0].size < 4 * words:
            self._tiles.pop(pool, None)
            self._tiles[pool] = self._allocate(min(6 * words, pool.texels.nbytes)), {}
        memory, sent = self._tiles[pool]
        changed = np.sort([place for place, serial in serials.items() if sent.get(place) != serial])
        for run in np.split(changed, np.flatnonzero(np.diff(changed) > TILE_WORDS) + 1) if len(changed) else ():
            self.device.upload(
                memory.address + 4 * int(run[0]), pool.texels[run[0] : run[-1] + TILE_WORDS], self.stream
            )
        sent.update(serials)
        return {TEXELS: (memory.address, words), DIRECTORY: (self.upload(DIRECTORY, directory), len(directory))}

    def _allocate(self, size: int) -> Memory:
        try:
            return Memory(self.device, size)
        except OutOfDeviceMemoryError:
            # The piece starts again as two, which must not find the room taken by this one's.
            self._slots.clear()
            self._tiles.clear()
            self.device.idle_workspaces.clear()
            raise


@contextmanager
def workspace_on(device: Device, stream: int) -> Iterator[Workspace]:
    """One that an error has passed through may have copies in flight, and is not used again."""
    try:
        workspace = device.idle_workspaces.pop()
    except IndexError:
        workspace = Workspace(device)
    workspace.stream = stream
    yield workspace
    device.idle_workspaces.append(workspace)
