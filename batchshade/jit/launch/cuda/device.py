"""The little that launching needs of a GPU."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import NDArray

from batchshade.errors import InputError, PieceTooLargeError
from batchshade.jit.codegen.code import Module
from batchshade.jit.codegen.target import Target

DEFAULT_STREAM = 1  # the legacy default stream, to the driver and to DLPack alike


class OutOfDeviceMemoryError(PieceTooLargeError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the GPU is out of memory: there is no room for {what}")


class Device(ABC):
    """Addresses and streams are integers. Work on one stream happens in order, and perhaps after the call returns."""

    target: Target
    ordinal: int

    def __init__(self) -> None:
        self.idle_workspaces: list[Any] = []

    @abstractmethod
    def allocate(self, size: int) -> int: ...

    @abstractmethod
    def free(self, address: int) -> None: ...

    @abstractmethod
    def holds(self, address: int) -> bool: ...

    @abstractmethod
    def upload(self, address: int, array: NDArray[Any], stream: int) -> None:
        """The array is contiguous."""

    @abstractmethod
    def download(self, array: NDArray[Any], address: int, stream: int) -> None:
        """It has arrived when this returns."""

    @abstractmethod
    def copy(self, target: int, source: int, size: int, stream: int) -> None: ...

    @abstractmethod
    def clear(self, address: int, size: int, stream: int) -> None: ...

    @abstractmethod
    def load(self, module: Module) -> Any:
        """From LLVM IR, what `launch` takes. The code is unloaded when that is dropped."""

    @abstractmethod
    def launch(self, code: Any, threads: int, block: int, stream: int) -> None: ...

    @abstractmethod
    def finishes_within(self, seconds: float, stream: int) -> bool: ...

    @abstractmethod
    def upload_at_once(self, address: int, array: NDArray[Any]) -> None:
        """Without waiting for the kernels that are running."""


class Memory:
    """Freed when it is dropped."""

    def __init__(self, device: Device, size: int) -> None:
        self.size, self.address = size, device.allocate(max(size, 1))
        weakref.finalize(self, device.free, self.address).atexit = False


def stream_handle(stream: Any) -> int:
    handle = stream.__cuda_stream__()[1] if hasattr(stream, "__cuda_stream__") else stream
    if handle is not None and (type(handle) is not int or not 0 <= handle < 2**64):
        raise InputError(f"stream must be a CUDA stream's handle, or have __cuda_stream__, not be {stream!r:.60}")
    return handle or DEFAULT_STREAM
