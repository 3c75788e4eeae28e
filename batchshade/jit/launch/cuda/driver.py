"""An NVIDIA GPU, through the driver's API. It uses the primary context, as CuPy, PyTorch and numba do."""

from __future__ import annotations

import contextlib
import ctypes
import time
import weakref
from typing import Any

from numpy.typing import NDArray

from batchshade.errors import ShadeError
from batchshade.jit import cache
from batchshade.jit.codegen.abi import address_of
from batchshade.jit.codegen.code import Module
from batchshade.jit.codegen.gpu import THREADS_A_BLOCK, gpu_target
from batchshade.jit.compile.helpers import generate
from batchshade.jit.compile.machine_code import key_of_code
from batchshade.jit.launch.cuda.device import Device, OutOfDeviceMemoryError

# The driver compiles PTX for any later GPU, so one kernel and one cache entry serve them all.
OLDEST = 75
_SECONDS_OF_SPINNING = 0.001  # sleeping takes longer than most kernels


class _Code:
    def __init__(self, function: Any) -> None:
        self.function = function


class Gpu(Device):
    def __init__(self, ordinal: int) -> None:
        super().__init__()
        self.ordinal, self.target = ordinal, gpu_target(f"sm_{OLDEST}")
        try:
            from cuda.bindings import driver
        except ImportError:
            raise ShadeError(
                "shading on a GPU needs the package cuda-bindings, which the extra [cuda] installs"
            ) from None
        self._driver = driver
        try:
            self._checked("cuInit", 0)
        except RuntimeError:
            raise ShadeError("shading on a GPU needs NVIDIA's driver, and none was found") from None
        if ordinal >= (count := self._checked("cuDeviceGetCount")):
            raise ShadeError(f"there is no GPU number {ordinal}: the driver lists {count}")
        handle, attributes = self._checked("cuDeviceGet", ordinal), driver.CUdevice_attribute
        major = self._checked("cuDeviceGetAttribute", attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle)
        minor = self._checked("cuDeviceGetAttribute", attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle)
        if 10 * major + minor < OLDEST:
            raise ShadeError(f"GPU {ordinal} has compute capability {major}.{minor}, and {OLDEST / 10} is the least")
        self._context = self._checked("cuDevicePrimaryCtxRetain", handle)
        self._side_stream = self._call("cuStreamCreate", int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))

    def _checked(self, name: str, *args: Any, allowed: str = "") -> Any:
        """What the driver's function gives back; or None, if its status is the one allowed."""
        status, *results = getattr(self._driver, name)(*args)
        if status.name == "CUDA_SUCCESS":
            return results[0] if results else True
        if status.name == allowed:
            return None
        if status.name == "CUDA_ERROR_OUT_OF_MEMORY":
            raise OutOfDeviceMemoryError(f"{args[0]} more bytes" if name == "cuMemAlloc" else f"what {name} needs")
        raise ShadeError(f"the GPU cannot be used: {name} gave {status.name}")

    def _call(self, name: str, *args: Any, allowed: str = "") -> Any:
        """In our context, on whichever thread this is, and leaving the caller's as it was."""
        self._checked("cuCtxPushCurrent", self._context)
        try:
            return self._checked(name, *args, allowed=allowed)
        finally:
            self._driver.cuCtxPopCurrent()

    def _release(self, name: str, handle: Any) -> None:
        with contextlib.suppress(ShadeError):  # the garbage collector has nobody to tell
            self._call("cuCtxSynchronize")  # another library's stream may still be reading an array of ours
            self._call(name, handle)

    def allocate(self, size: int) -> int:
        return int(self._call("cuMemAlloc", size))

    def free(self, address: int) -> None:
        self._release("cuMemFree", address)

    def holds(self, address: int) -> bool:
        attribute = self._driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        ordinal = self._call("cuPointerGetAttribute", attribute, address, allowed="CUDA_ERROR_INVALID_VALUE")
        return bool(ordinal == self.ordinal)

    def upload(self, address: int, array: NDArray[Any], stream: int) -> None:
        # The driver has taken a copy of ordinary, pageable memory by the time that it returns.
        self._call("cuMemcpyHtoDAsync", address, address_of(array), array.nbytes, stream)

    def download(self, array: NDArray[Any], address: int, stream: int) -> None:
        self._call("cuMemcpyDtoHAsync", address_of(array), address, array.nbytes, stream)
        self._call("cuStreamSynchronize", stream)

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        self._call("cuMemcpyDtoDAsync", target, source, size, stream)

    def clear(self, address: int, size: int, stream: int) -> None:
        self._call("cuMemsetD8Async", address, 0, size, stream)

    def load(self, module: Module) -> _Code:
        key = key_of_code(text := module.whole_text(), self.target)
        if (ptx := cache.read(key)) is None:
            cache.write(key, ptx := generate(text, self.target, assembly=True))
        loaded = self._call("cuModuleLoadData", ptx + b"\0")
        code = _Code(self._call("cuModuleGetFunction", loaded, b"kernel"))
        weakref.finalize(code, self._release, "cuModuleUnload", loaded).atexit = False
        return code

    def launch(self, code: _Code, threads: int, block: int, stream: int) -> None:
        shape = (-(-threads // THREADS_A_BLOCK), 1, 1, THREADS_A_BLOCK, 1, 1)
        self._call("cuLaunchKernel", code.function, *shape, 0, stream, ((block,), (ctypes.c_void_p,)), 0)

    def finishes_within(self, seconds: float, stream: int) -> bool:
        started = time.monotonic()
        while not self._call("cuStreamQuery", stream, allowed="CUDA_ERROR_NOT_READY"):
            if (waited := time.monotonic() - started) > seconds:
                return False
            if waited > _SECONDS_OF_SPINNING:
                time.sleep(waited / 20)
        return True

    def upload_at_once(self, address: int, array: NDArray[Any]) -> None:
        self.upload(address, array, int(self._side_stream))
        self._call("cuStreamSynchronize", self._side_stream)
