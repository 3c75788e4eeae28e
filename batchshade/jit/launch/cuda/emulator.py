"""A stand-in for a GPU, to check everything short of the driver: the same kernel, run a thread at a time on the CPU."""

from __future__ import annotations

import ctypes
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.codegen.abi import address_of
from batchshade.jit.codegen.code import Module
from batchshade.jit.codegen.target import host_target
from batchshade.jit.compile.machine_code import MachineCode
from batchshade.jit.launch.cuda.device import Device, OutOfDeviceMemoryError
from batchshade.support.threads import Task

_GARBAGE = 0xA5


class Emulator(Device):
    """Its memory is its own, starts as garbage, and holds `size` bytes. A kernel runs while the caller goes on."""

    def __init__(self, size: int = 1 << 32) -> None:
        super().__init__()
        self.size, self.target, self.ordinal = size, host_target(), 0
        self.allocations: dict[int, NDArray[np.uint8]] = {}
        self._running: dict[int, Task[int]] = {}

    def allocate(self, size: int) -> int:
        if size + sum(map(len, list(self.allocations.values()))) > self.size:
            raise OutOfDeviceMemoryError(f"{size} more bytes")
        memory = np.full(size, _GARBAGE, np.uint8)
        self.allocations[address_of(memory)] = memory
        return address_of(memory)

    def free(self, address: int) -> None:
        del self.allocations[address]

    def holds(self, address: int, size: int = 1) -> bool:
        return any(0 <= address - start <= len(memory) - size for start, memory in list(self.allocations.items()))

    def _own(self, address: int, size: int, stream: int | None = None) -> int:
        """The address, once the stream has come to it."""
        assert self.holds(address, size), "a copy reaches outside the device's memory"
        if stream is not None:
            self.finishes_within(threading.TIMEOUT_MAX, stream)
        return address

    def upload(self, address: int, array: NDArray[Any], stream: int) -> None:
        assert array.flags.c_contiguous
        ctypes.memmove(self._own(address, array.nbytes, stream), address_of(array), array.nbytes)

    def download(self, array: NDArray[Any], address: int, stream: int) -> None:
        assert array.flags.c_contiguous
        ctypes.memmove(address_of(array), self._own(address, array.nbytes, stream), array.nbytes)

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        ctypes.memmove(self._own(target, size, stream), self._own(source, size), size)

    def clear(self, address: int, size: int, stream: int) -> None:
        ctypes.memset(self._own(address, size, stream), 0, size)

    def load(self, module: Module) -> MachineCode:
        return MachineCode(module).load()

    def launch(self, code: MachineCode, threads: int, block: int, stream: int) -> None:
        self._running[stream] = Task(code.call, self._own(block, 1, stream)).start()

    def finishes_within(self, seconds: float, stream: int) -> bool:
        return stream not in self._running or self._running[stream].finishes_within(seconds)

    def upload_at_once(self, address: int, array: NDArray[Any]) -> None:
        ctypes.memmove(self._own(address, array.nbytes), address_of(array), array.nbytes)
