"""One call to `shade` on a GPU. Arrays that are there already stay there, and NumPy's travel a piece at a time."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError
from batchshade.jit.codegen.abi import Signature, Storage
from batchshade.jit.codegen.entry import ELEMENTS
from batchshade.jit.codegen.gpu import emit_threads
from batchshade.jit.compile.kernel import Kernel
from batchshade.jit.compile.variant import Variant
from batchshade.jit.launch.bound import BoundKernel
from batchshade.jit.launch.cuda.arrays import DeviceArray, borrow
from batchshade.jit.launch.cuda.device import Device, stream_handle
from batchshade.jit.launch.cuda.host import DeviceHost
from batchshade.jit.launch.cuda.launch import DeviceKernel
from batchshade.jit.launch.cuda.names import device_of
from batchshade.jit.launch.cuda.workspace import Workspace, workspace_on
from batchshade.jit.launch.job import Job
from batchshade.lanes.graph import Function, kept_with_function
from batchshade.lanes.host import check_integers
from batchshade.lanes.primitives import is_varying
from batchshade.lower import Output
from batchshade.runflags import Piece, Runflags
from batchshade.runtime.batch import MAX_POINTS
from batchshade.runtime.columns import GpuColumn, is_on_gpu, shape_of
from batchshade.runtime.host import Host
from batchshade.runtime.outputs import output_arrays
from batchshade.runtime.result import Result
from batchshade.runtime.tape import MAX_WORDS
from batchshade.uniformity.adjust import Policy
from batchshade.uniformity.statistics import Statistics

_MAX_COPIED_WORDS = 1 << 24  # of inputs and outputs, for one piece
_MAX_RECORDING_POINTS = 1 << 21


def shade_on(
    where: Any, stream: Any, variant: Variant, host: Host, runflags: Any, out: Any, *, engine: str, stats: bool
) -> Result:
    if engine == "interp":
        raise InputError(f"the interpreter runs only on the CPU, not on the device {where!r}")
    device, stream, batch = device_of(where), stream_handle(stream), host.batch
    is_resident = is_on_gpu(runflags) or any(map(is_on_gpu, batch.userdata.values()))
    is_resident |= any(isinstance(column, GpuColumn) for columns in batch.columns.values() for column in columns)
    given = _given_outputs(variant, out)
    on_device = [each for each in variant.outputs if _stays_on_device(each, given.get(each.name), is_resident)]
    on_host = [each for each in variant.outputs if each not in on_device]
    flags, mask = _runflags(runflags, batch.size, device, stream, may_stay=not (on_host or stats))
    rest = {name: array for name, array in given.items() if name not in dict(on_device)}
    arrays = output_arrays(on_host, batch.size, out if isinstance(out, Result) else rest, all_on=flags.all_on)
    result = Result(variant.outputs, arrays, host.renderer, "jit", batch.shape)
    result.stats = Statistics(points=batch.size) if stats else None
    if isinstance(out, Result):
        result.take_over(out, flags)
    is_sparse = mask is not None or not flags.all_on
    resident = {
        each.name: _device_output(each, batch.size, given.get(each.name), device, stream, is_sparse)
        for each in on_device
    }
    if flags.on:
        with workspace_on(device, stream) as workspace:
            job = _DeviceJob(variant, DeviceHost(host), flags, result, workspace, resident, mask)
            job.run_apart_from_outputs(1) if rest and job.may_read_its_outputs() else job.run(1)
    device.finishes_within(threading.TIMEOUT_MAX, stream)
    for name, _ in variant.outputs:
        arrays[name] = arrays.pop(name) if name in arrays else given.get(name, resident[name])
    return result


def _given_outputs(variant: Variant, out: Any) -> Mapping[str, Any]:
    if isinstance(out, Result):
        return {each.name: out.arrays[each.name] for each in variant.outputs if each.name in out.arrays}
    if not isinstance(out, Mapping | None):
        raise InputError(f"out must map the names of outputs to arrays, not be {type(out).__name__}")
    return {name: array for name, array in (out or {}).items() if array is not None}


def _is_numeric(output: Output) -> bool:
    return output.type.base not in ("string", "closure")


def _stays_on_device(output: Output, given: Any, is_resident: bool) -> bool:
    return _is_numeric(output) and (is_resident if given is None else is_on_gpu(given))


def _runflags(
    given: Any, size: int, device: Device, stream: int, *, may_stay: bool
) -> tuple[Runflags, DeviceArray | None]:
    """A mask on the device is left to the threads to read, unless the host needs to know which points are on."""
    if not is_on_gpu(given):
        return Runflags(given, size), None
    array = borrow("runflags", given, device, stream)
    if may_stay and (array.dtype, array.shape, array.strides) == (np.dtype(bool), (size,), (1,)):
        return Runflags(None, size), array
    return Runflags(array.to_numpy(stream), size), None


def _device_output(output: Output, size: int, given: Any, device: Device, stream: int, is_sparse: bool) -> DeviceArray:
    name, type_ = output
    shape, dtype = (size, *shape_of(type_)), np.dtype(np.float32 if type_.is_float_based else np.int32)
    if given is None:
        array = DeviceArray.empty(device, shape, dtype)
        if is_sparse:
            device.clear(array.address, len(array.extent), stream)
        return array
    array = borrow(f"out['{name}']", given, device, stream)
    if (array.shape, array.dtype) != (shape, dtype) or array.is_read_only:
        actual = f"{'read-only ' * array.is_read_only}{array.dtype} of shape {array.shape}"
        raise InputError(f"out['{name}'] must be a writable array of {dtype} with shape {shape}, not {actual}")
    return array


class _DeviceJob(Job):
    def __init__(
        self,
        variant: Variant,
        host: DeviceHost,
        flags: Runflags,
        result: Result,
        workspace: Workspace,
        resident: dict[str, DeviceArray],
        mask: DeviceArray | None,
    ) -> None:
        super().__init__(variant, host, flags, result, "device", Policy("diverged"), [])
        self.workspace, self.resident, self.mask = workspace, resident, mask and self._apart(mask, resident, workspace)
        self._borrowed: dict[int, DeviceArray] = {}
        self.in_place = {
            at: (self._borrow(column, variant.kinds[at]), column.place) for at, column in host.resident.items()
        }
        # A thread reads a stride at run time, whatever it is.
        stored = [Storage(column.dtype.str[1:], 0) if is_varying(column) else None for column in self.inputs]
        for at, (array, _) in self.in_place.items():
            stored[at] = Storage(array.dtype.str[1:], 0)
        written = [Storage(f"{result.kind}4", 0) for result in variant.function.results[:-1]]
        self._kernel, self._code = _kernel_for(
            variant.function, Signature(tuple(stored), tuple(written), has_journal=True), workspace.device
        )

    @staticmethod
    def _apart(array: DeviceArray, outputs: dict[str, DeviceArray], workspace: Workspace) -> DeviceArray:
        """No thread may read what another has written, or what it wrote itself before it had to run again."""
        return array.copy(workspace.stream) if any(map(array.overlaps, outputs.values())) else array

    def _borrow(self, column: GpuColumn, kind: str) -> DeviceArray:
        if id(column.array) not in self._borrowed:
            array = borrow(column.what, column.array, self.workspace.device, self.workspace.stream)
            self._borrowed[id(column.array)] = self._apart(array, self.resident, self.workspace)
        array = self._borrowed[id(column.array)]
        readable = [np.dtype(code) for code in ELEMENTS if kind == "f" or code[0] != "f"]
        if array.dtype not in readable:
            raise InputError(
                f"{column.what} holds {array.dtype}; on a GPU it must hold {', '.join(map(str, readable))}"
            )
        if array.shape[:1] != (self.flags.size,):
            raise InputError(f"{column.what} has shape {array.shape}, but the batch has {self.flags.size} points")
        if kind == "i" and array.dtype == np.int64:
            check_integers(column.what, array.to_numpy(self.workspace.stream))
        return array

    def kernel(self) -> Kernel:
        return self._kernel

    def _pieces(self, threads: int) -> Iterator[Piece]:
        """NumPy's arrays are copied from a piece's first point to its last, so it is that span which is limited."""
        copied = sum(map(is_varying, self.inputs)) + sum(array.shape[1] for array in self.outputs)
        span, kernel = max(1, _MAX_COPIED_WORDS // copied) if copied else MAX_POINTS, self._kernel
        for rest in self.flags.pieces(MAX_POINTS):
            while rest.count:
                count = span
                if rest.indices is not None:
                    count = int(rest.indices.searchsorted(min(int(rest.indices[0]) + span, MAX_POINTS)))
                if kernel.resources.layouts:
                    count = min(
                        count, _MAX_RECORDING_POINTS, 1 + int(MAX_WORDS / 4 / max(kernel.tape_words_a_point, 1))
                    )
                piece = rest.part(0, count)
                yield piece
                rest = rest.part(piece.count, rest.count)

    def _launch(self, kernel: Kernel, piece: Piece) -> BoundKernel:
        workspace, listed = self.workspace, piece.indices
        first, last = (piece.start, piece.start + piece.count - 1) if listed is None else map(int, listed[[0, -1]])
        rows = slice(first, last + 1)
        fields, staged = list(self._input_fields(rows)), list[tuple[NDArray[Any], int]]()
        on_host = dict(zip(self.result.arrays, self.outputs, strict=True))
        for name, type_ in self.variant.outputs:
            if name in on_host:
                stride = 4 * type_.size
                staged.append(
                    (on_host[name], address := workspace.room(("out", len(staged)), stride * (last + 1 - first)))
                )
                fields += [
                    each for at in range(0, stride, 4) for each in (_shifted(address + at, first, stride), stride)
                ]
            else:
                fields += [each for place in np.ndindex(shape_of(type_)) for each in self.resident[name].column(place)]
        mask = self.mask.address if self.mask else 0
        (bound := DeviceKernel(kernel, self._code, fields, self.host, workspace, mask)).run(piece)
        for array, address in staged:
            is_direct = listed is None and array.flags.c_contiguous
            workspace.download(
                arrived := array[rows] if is_direct else np.empty(array[rows].shape, array.dtype), address
            )
            if not is_direct:
                array[piece.key] = arrived if listed is None else arrived[listed - first]
        return bound

    def _input_fields(self, rows: slice) -> Iterator[Any]:
        for at, column in enumerate(self.inputs):
            if at in self.in_place:
                array, place = self.in_place[at]
                yield from array.column(place)
            elif is_varying(column):
                address = self.workspace.upload(("in", at), column[rows])
                yield from (_shifted(address, rows.start, column.itemsize), column.itemsize)
            else:
                yield column


def _shifted(address: int, first: int, stride: int) -> int:
    """Where point 0 would be, given where the first is."""
    return (address - first * stride) % 2**64


@kept_with_function
def _kernel_for(function: Function, signature: Signature, device: Device) -> tuple[Kernel, Any]:
    kernel = Kernel(function, signature, 1, device.target, emit=emit_threads)
    return kernel, device.load(kernel.module)
