"""The quickest way to shade a small batch, where the bookkeeping of a `Job` would be most of the time."""

from __future__ import annotations

from typing import Any

import numpy as np

from batchshade.api.job import Job
from batchshade.api.result import Result
from batchshade.jit.abi import address_of
from batchshade.jit.kernel import Kernel
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Runflags
from batchshade.runtime.batch import Batch
from batchshade.stdlib.shading_globals import batch_columns

MOST_POINTS = 1 << 12
_NUMBERS = {np.float32, np.float64, np.int32, np.int64}


class Direct:
    """Repeats a job on other batches whose arrays lie in memory as its own did. It holds no array of theirs."""

    def __init__(self, job: Job, kernel: Kernel, options: tuple[Any, ...]) -> None:
        self.options, self._kernel = options, kernel
        self._outputs, self._renderer = job.variant.outputs, job.host.renderer
        self._fields = kernel.fields(job.inputs, job.outputs)
        # For each global, the columns that are read: a field, a place in the global, and how a varying one must lie.
        reads: dict[str, list[tuple[int, int, Any]]] = {}
        field = 0
        for (service, _, place), column in zip(job.variant.bindings, job.inputs, strict=True):
            form = (column.dtype, column.strides) if is_varying(column) else None
            if service.answer is batch_columns:  # and otherwise an interactive parameter, which is among the options
                reads.setdefault(service.name, []).append((field, place, form))
            field += 2 if form else 1
        self._reads, self._arrays = list(reads.items()), []
        for (name, array), rows in zip(job.result.arrays.items(), job.outputs, strict=True):
            places = [(field + 2 * scalar, scalar * array.itemsize) for scalar in range(rows.shape[1])]
            self._arrays.append((name, array.shape[1:], array.dtype, places))
            field += 2 * len(places)

    @classmethod
    def after(cls, job: Job, options: tuple[Any, ...]) -> Direct | None:
        """None unless the job needed nothing from Python but the batch's globals."""
        kernel = job.kernel()
        is_simple = kernel and kernel.is_self_contained and job.variant.reads_batch_alone
        return cls(job, kernel, options) if kernel and is_simple and job.flags.size <= MOST_POINTS else None

    def shade(self, batch: Batch, runflags: Any) -> Result | None:
        """None if the batch is of another kind, or if the call turns out to be a long one."""
        size, fields, arrays = batch.size, self._fields.copy(), {}
        if size > MOST_POINTS:
            return None
        for name, reads in self._reads:
            columns = batch.input(name)
            for field, place, form in reads:
                column = columns[place]
                if type(column) is np.ndarray and form == (column.dtype, column.strides):
                    fields[field] = address_of(column)
                elif form is None and type(column) in _NUMBERS:
                    fields[field] = column
                else:
                    return None
        piece = (0, size, None) if runflags is None else Runflags(runflags, size).whole()
        for name, shape, dtype, places in self._arrays:
            array = arrays[name] = (np.empty if piece[1] == size else np.zeros)((size, *shape), dtype)
            start = address_of(array)
            for field, offset in places:
                fields[field] = start + offset
        if not self._kernel.run_briefly(fields, piece):
            return None
        return Result(self._outputs, arrays, self._renderer, "jit", batch.shape)
