"""What services and buffers see of one call to `shade`."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import ShadeError
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.host import Binding, Buffer, Column, Service
from batchshade.lanes.primitives import is_varying
from batchshade.stdlib.interning import Held
from batchshade.support.threads import STOP

if TYPE_CHECKING:
    from batchshade.runtime.batch import Batch
    from batchshade.runtime.renderer import Renderer

Kept = TypeVar("Kept")


class Host:
    def __init__(self, batch: Batch, renderer: Renderer, timeout: float | None = None, interactive: Any = None) -> None:
        """`interactive` maps a layer's number and a parameter's name to its scalars."""
        self.batch, self.renderer, self.timeout, self.interactive = batch, renderer, timeout, interactive
        self.deadline = math.inf if timeout is None else time.monotonic() + timeout
        self.cancelled = False  # by another thread of the same call
        self._stop = STOP.get()
        self.strings: Held = {}  # that shaders made, or read from the renderer
        self._kept: dict[Hashable, Any] = {}

    def keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """State that a service needs for the length of this call."""
        if key not in self._kept:
            self._kept.setdefault(key, make())
        return cast(Kept, self._kept[key])

    def check_deadline(self) -> None:
        if time.monotonic() > self.deadline:
            raise ShadeError(f"shading took longer than its timeout of {self.timeout:g} s")
        if self.cancelled or (self._stop and self._stop.is_set()):
            raise ShadeError("shading was interrupted")

    def words(self, buffer: Buffer) -> NDArray[np.int32]:
        return buffer.words(self, *buffer.static)

    def answer(self, service: Service, args: Sequence[Column]) -> list[Column]:
        """The answers for these points, uniform if all the arguments are."""
        count = max((len(arg) for arg in args if is_varying(arg)), default=0)
        answers = service.answer(self, *service.static, *(np.broadcast_to(arg, count or 1) for arg in args))
        columns = [np.asarray(answer, DTYPES[kind]) for kind, answer in zip(service.results, answers, strict=True)]
        return [column if count and column.ndim else column.flat[0] for column in columns]

    def inputs(self, questions: Questions) -> list[Column]:
        """Each input over the whole batch. A varying one is the caller's own array, of any number type and stride."""
        columns: list[Column] = [None] * questions.count
        for answer, args, per_point, wanted in questions.grouped:
            answers = answer(self, *args)
            for position, result, dtype in wanted:
                column = answers[result]
                if isinstance(column, np.generic):
                    column = column if type(column) is dtype else dtype(column)
                else:
                    column = np.asarray(column)
                    if not (per_point and column.ndim and column.strides[0]):
                        column = dtype(column.flat[0])
                columns[position] = column
        return columns


class Questions:
    """A program's bindings, arranged so that each question is asked once."""

    def __init__(self, bindings: Sequence[Binding]) -> None:
        wanted: dict[tuple[Service, tuple[Any, ...]], list[tuple[int, int, Any]]] = {}
        for position, (service, args, result) in enumerate(bindings):
            wanted.setdefault((service, args), []).append((position, result, DTYPES[service.results[result]]))
        self.count = len(bindings)
        self.grouped = [
            (
                service.answer,
                (*service.static, *[None] * service.per_point, *(np.array([arg]) for arg in args)),
                service.per_point,
                results,
            )
            for (service, args), results in wanted.items()
        ]
