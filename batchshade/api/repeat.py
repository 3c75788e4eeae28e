"""The quickest way to repeat a plain call on the same small batch, where Python's share would be most of the time."""

from __future__ import annotations

import operator
import weakref
from typing import Any

import numpy as np

from batchshade.api.job import Job
from batchshade.api.result import Result
from batchshade.jit.abi import Word
from batchshade.jit.kernel import Kernel, address_of
from batchshade.runflags import Piece
from batchshade.runtime.batch import Batch

_MOST_POINTS = 1 << 12


class Repeat:
    """Holds addresses in the batch's arrays, but neither them nor the batch: it is used only while that lives."""

    def __init__(self, job: Job, kernel: Kernel, options: tuple[Any, ...]) -> None:
        self._batch, self._options, self._kernel = weakref.ref(job.host.batch), options, kernel
        self._outputs, self._renderer, self._piece = job.variant.outputs, job.host.renderer, Piece(0, job.flags.size)
        self._block = kernel.block(job.inputs, job.outputs)
        self._arrays = []
        word = Word.FIRST_INPUT + 2 * len(job.inputs)
        for (name, array), rows in zip(job.result.arrays.items(), job.outputs, strict=True):
            places = [(word + 2 * scalar, scalar * array.itemsize) for scalar in range(rows.shape[1])]
            self._arrays.append((name, array.shape, array.dtype, places))
            word += 2 * len(places)

    @classmethod
    def after(cls, job: Job, options: tuple[Any, ...]) -> Repeat | None:
        """None unless the job needed nothing from Python, and read the batch in place."""
        kernel = job.kernel()
        if not (kernel and kernel.is_self_contained and job.variant.reads_batch_alone):
            return None
        in_place = all(map(operator.is_, job.inputs, job.given))
        return cls(job, kernel, options) if in_place and job.flags.size <= _MOST_POINTS else None

    def shade(self, batch: Batch, options: tuple[Any, ...]) -> Result | None:
        """None if this is not the same call, or if it turns out to be a long one."""
        if batch is None or self._batch() is not batch or options != self._options:
            return None
        words, arrays = self._kernel.block_type.from_buffer_copy(self._block), {}
        for name, shape, dtype, places in self._arrays:
            array = arrays[name] = np.empty(shape, dtype)
            start = address_of(array)
            for word, offset in places:
                words[word] = start + offset
        if not self._kernel.run_briefly(words, self._piece):
            return None
        result = Result(self._outputs, arrays, self._renderer, "jit")
        result.shape = batch.shape
        return result
