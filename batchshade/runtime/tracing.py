"""The rays that shaders trace, and what the renderer says about them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError, ShadeError
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.host import Column
from batchshade.runtime.columns import Dual, columns_of
from batchshade.runtime.named_values import Typed, absent, found_columns
from batchshade.stdlib.interning import Held, texts_of
from batchshade.stdlib.lookups import fill_rows, positions_by_number
from batchshade.stdlib.values import kinds_of
from batchshade.types import INT, Type


@dataclass(frozen=True)
class Rays:
    """A row for each ray. `points` are the rows of the batch that they come from; the rest are `trace`'s arguments."""

    points: NDArray[np.int32]
    origin: Dual
    direction: Dual
    mindist: NDArray[np.float32]
    maxdist: NDArray[np.float32]
    shade: NDArray[np.bool_]
    traceset: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def of(cls, points: NDArray[np.int32], columns: Sequence[Column]) -> Rays:
        triples = [np.stack(columns[start : start + 3], axis=1) for start in range(0, 18, 3)]
        mindist, maxdist, shade, traceset = columns[18:]
        return cls(points, Dual(*triples[:3]), Dual(*triples[3:]), mindist, maxdist, shade != 0, texts_of(traceset))


@dataclass(frozen=True)
class Hits:
    """Whether each ray hit, and the values that `getmessage("trace", name, ...)` reads, with a row for each ray."""

    hit: Any
    messages: Mapping[str, Any] = field(default_factory=dict)


def _copied(value: Any) -> Any:
    """Messages are read long after `trace` has returned, and the renderer may use its arrays for the next rays."""
    if isinstance(value, Typed):
        return Typed(value.type, _copied(value.value))
    if isinstance(value, tuple):
        return Dual(*map(_copied, value)) if isinstance(value, Dual) else tuple(map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray | list) else value


class Traced:
    """The messages of every ray so far. Rays are numbered from 1."""

    def __init__(self) -> None:
        self._starts = [1]
        self._messages: list[Mapping[str, Any]] = []

    def add(self, hits: Hits, count: int) -> list[Column]:
        """Whether each of these rays hit, and its number."""
        if not isinstance(hits, Hits):
            raise InputError(f"Renderer.trace must return Hits, not {type(hits).__name__}")
        hit = columns_of("the result of Renderer.trace", hits.hit, INT, count)[0] != 0
        start = self._starts[-1]
        if start + count >= 2**31:
            raise ShadeError(f"one call to shade may trace {2**31 - 2} rays at most")
        self._starts.append(start + count)
        self._messages.append({"hit": Typed(INT, hit)} | {name: _copied(each) for name, each in hits.messages.items()})
        return [hit, np.arange(start, start + count, dtype=np.int32)]

    def message(self, name: str, type_: Type, rays: NDArray[np.int32], held: Held | None) -> list[Column]:
        answers = [np.empty(len(rays), DTYPES[kind]) for kind in "i" + 3 * kinds_of(type_)]
        calls, numbers = np.unique(np.searchsorted(self._starts, rays, side="right") - 1, return_inverse=True)
        for call, asking in zip(calls, positions_by_number(numbers), strict=True):
            columns = absent(type_)
            if 0 <= call < len(self._messages):
                count, value = self._starts[call + 1] - self._starts[call], self._messages[call].get(name)
                columns = found_columns(f"the message '{name}' of a ray", value, type_, count, held)
            fill_rows(answers, asking, columns, rays[asking] - self._starts[call])
        return answers
