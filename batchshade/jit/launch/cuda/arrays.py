"""Arrays in a device's memory: other libraries', which we borrow, and ours, which they can."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError
from batchshade.jit.launch.cuda import dlpack
from batchshade.jit.launch.cuda.device import DEFAULT_STREAM, Device, Memory


@dataclass(frozen=True, eq=False, repr=False)
class DeviceArray:
    """For `torch.from_dlpack`, `cupy.from_dlpack` or `numba.cuda.as_cuda_array` to take with no copy."""

    device: Device
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    owner: object
    is_read_only: bool = False

    @classmethod
    def empty(cls, device: Device, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        memory = Memory(device, math.prod(shape) * dtype.itemsize)
        return cls(device, memory.address, shape, _in_c_order(shape, dtype), dtype, memory)

    @classmethod
    def from_numpy(cls, device: Device, array: NDArray[Any]) -> DeviceArray:
        made = cls.empty(device, array.shape, array.dtype)
        device.upload(made.address, np.ascontiguousarray(array), DEFAULT_STREAM)
        device.finishes_within(threading.TIMEOUT_MAX, DEFAULT_STREAM)
        return made

    def to_numpy(self, stream: int = DEFAULT_STREAM) -> NDArray[Any]:
        extent = self.extent
        if not extent:
            return np.empty(self.shape, self.dtype)
        memory = np.empty(len(extent), np.uint8)
        self.device.download(memory, extent.start, stream)
        return np.ndarray(self.shape, self.dtype, memory, self.address - extent.start, self.strides)

    @property
    def extent(self) -> range:
        """The addresses from its lowest byte to its highest."""
        if 0 in self.shape:
            return range(0)
        reaches = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        low, high = (self.address + sum(limit(reach, 0) for reach in reaches) for limit in (min, max))
        return range(low, high + self.dtype.itemsize)

    def overlaps(self, other: DeviceArray) -> bool:
        return max(self.extent.start, other.extent.start) < min(self.extent.stop, other.extent.stop)

    def copy(self, stream: int) -> DeviceArray:
        memory = Memory(self.device, len(self.extent))
        self.device.copy(memory.address, self.extent.start, memory.size, stream)
        return replace(self, address=memory.address + self.address - self.extent.start, owner=memory)

    def column(self, place: Sequence[int]) -> tuple[int, int]:
        """The address and stride of the scalar at this place in each row."""
        return self.address + sum(
            at * stride for at, stride in zip(place, self.strides[1:], strict=True)
        ), self.strides[0]

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<DeviceArray of {self.dtype} with shape {self.shape}>"

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        data = self.address if self.extent else 0, self.is_read_only
        return {"version": 3, "data": data, "shape": self.shape, "strides": self.strides, "typestr": self.dtype.str}

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, self.device.ordinal

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        """No stream need wait: an array is complete before the caller gets it."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is only lent where it is; to_numpy() copies it")
        # NumPy makes the capsule and its deleter, which keep us alive. It never reads the data.
        interface = self.__cuda_array_interface__ | {"data": (self.address, self.is_read_only)}
        capsule = np.asarray(SimpleNamespace(__array_interface__=interface, owner=self)).__dlpack__(
            max_version=max_version
        )
        tensor = dlpack.tensor_in(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule


def borrow(what: str, value: Any, device: Device, stream: int) -> DeviceArray:
    """Another library's array, in place. Work that it has queued for the array comes before ours on the stream."""
    try:
        array = (_from_dlpack if hasattr(value, "__dlpack__") else _from_interface)(value, device, stream)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{what} cannot be read in place: {error}") from None
    if array.extent and not device.holds(array.address):
        raise InputError(f"{what} is not in the memory of GPU {device.ordinal}, which is shading")
    if any(each % array.dtype.itemsize for each in (array.address, *array.strides)):
        raise InputError(f"{what} is not aligned to its elements of {array.dtype.itemsize} bytes")
    return array


def _from_dlpack(value: Any, device: Device, stream: int) -> DeviceArray:
    capsule = value.__dlpack__(stream=stream)
    tensor = dlpack.tensor_in(capsule)
    if tensor.code not in dlpack.KINDS or tensor.lanes != 1:
        raise TypeError("its elements are not plain floats, integers or booleans")
    dtype, shape = np.dtype(f"{dlpack.KINDS[tensor.code]}{tensor.bits // 8}"), tuple(tensor.shape[: tensor.ndim])
    steps = tensor.strides[: tensor.ndim] if tensor.strides else None
    strides = _in_c_order(shape, dtype) if steps is None else tuple(step * dtype.itemsize for step in steps)
    return DeviceArray(device, tensor.data + tensor.byte_offset, shape, strides, dtype, capsule)


def _from_interface(value: Any, device: Device, stream: int) -> DeviceArray:
    interface = value.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("it has a mask")
    if interface.get("stream") not in (None, stream):
        device.finishes_within(threading.TIMEOUT_MAX, interface["stream"])
    shape, dtype, (address, is_read_only) = tuple(interface["shape"]), np.dtype(interface["typestr"]), interface["data"]
    strides = tuple(interface.get("strides") or _in_c_order(shape, dtype))
    return DeviceArray(device, address, shape, strides, dtype, value, is_read_only)


def _in_c_order(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape)))
