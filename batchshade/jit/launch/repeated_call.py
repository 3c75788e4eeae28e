"""The quickest way to shade a few points, where the bookkeeping of a `Job` would be much of the time."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from batchshade.jit.codegen.abi import Word, address_of
from batchshade.jit.compile.kernel import Kernel, fields_of
from batchshade.jit.launch.bound import BoundKernel
from batchshade.jit.launch.job import MIN_SHARE, Job
from batchshade.jit.launch.scan import scanned
from batchshade.lanes.host import Role
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Runflags
from batchshade.runtime.batch import Batch
from batchshade.runtime.host import Host
from batchshade.runtime.outputs import output_arrays
from batchshade.runtime.result import Result
from batchshade.stdlib.interning import intern

_DONE = int(Word.DONE)
_NUMBERS = {np.float32, np.float64, np.int32, np.int64}


class _Read(NamedTuple):
    field: int
    place: int  # among its global's columns
    form: tuple[np.dtype[Any], tuple[int]] | None  # a varying column's type and strides


class RepeatedCall:
    """Repeats a job on other batches whose arrays lie in memory as its own did. It holds no array of theirs."""

    def __init__(self, job: Job, kernel: Kernel, options: tuple[Any, ...], threads: int) -> None:
        self.options, self._kernel, self._call = options, kernel, kernel.code.call
        self._outputs, self._renderer = job.variant.outputs, job.host.renderer
        self._most_on = kernel.piece_size if threads == 1 else 2 * MIN_SHARE - 1
        self._fields, reads, field = fields_of(job.inputs, job.outputs), dict[str, list[_Read]](), 0
        self._parameters = list[tuple[int, Any, int]]()
        for (service, _, place), column in zip(job.variant.bindings, job.inputs, strict=True):
            form = (column.dtype, column.strides) if is_varying(column) else None
            if service.role is Role.GLOBAL:
                reads.setdefault(service.name, []).append(_Read(field, place, form))
            else:
                self._parameters.append((field, service.static, place))
            field += 2 if form else 1
        self._reads, self._writes = list(reads.items()), []
        for (name, array), rows in zip(job.result.arrays.items(), job.outputs, strict=True):
            places = [(field + 2 * scalar, scalar * array.itemsize) for scalar in range(rows.shape[1])]
            self._writes.append((name, array.shape[1:], array.dtype, places))
            field += 2 * len(places)

    @classmethod
    def after(cls, job: Job, options: tuple[Any, ...], threads: int) -> RepeatedCall | None:
        """None unless the job needed nothing from Python but the batch's globals, and wrote to plain arrays."""
        kernel = job.kernel()
        if not (kernel and kernel.is_self_contained and job.variant.reads_batch_alone):
            return None
        return cls(job, kernel, options, threads) if all(each.flags.c_contiguous for each in job.outputs) else None

    def takes(self, flags: Runflags) -> bool:
        return flags.on <= self._most_on

    def shade(self, batch: Batch, flags: Runflags, out: Mapping[str, Any] | None, interactive: Any) -> Result | None:
        """None if the arrays are of another kind."""
        fields, varying = self._fields.copy(), []
        for field, parameter, place in self._parameters:
            fields[field] = intern(value) if type(value := interactive[parameter][place]) is str else value
        for name, reads in self._reads:
            columns = batch.input(name)
            for field, place, form in reads:
                column = columns[place]
                if type(column) is np.ndarray and form == (column.dtype, column.strides):
                    fields[field] = address_of(column)
                    varying.append(column)
                elif form is None and (type(column) in _NUMBERS or (type(column) is np.ndarray and not column.ndim)):
                    fields[field] = column
                else:
                    return None
        size, all_on = batch.size, flags.on == batch.size
        arrays = {} if out is None else output_arrays(self._outputs, size, out, all_on=all_on)
        for array in arrays.values():
            varying += flags.arrays
            if not array.flags.c_contiguous or any(np.may_share_memory(array, column) for column in varying):
                return None
        for name, shape, dtype, places in self._writes:
            if out is None:
                arrays[name] = (np.empty if all_on else np.zeros)((size, *shape), dtype)
            start = address_of(arrays[name])
            for field, offset in places:
                fields[field] = start + offset
        try:
            block = self._kernel.block(fields, piece := flags.whole(scanned))
        except (struct.error, OverflowError):  # a number that a job converts first
            return None
        self._call(block)
        if block[_DONE] < piece.count:  # it ran out of fuel
            bound = BoundKernel(self._kernel, fields, (batch, arrays), Host(batch, self._renderer))
            bound.run(piece.part(block[_DONE], piece.count))
        result = Result(self._outputs, arrays, self._renderer, "jit", batch.shape)
        if isinstance(out, Result):
            result.take_over(out, flags)
        return result
