"""The memory that closures are flattened into."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import ShadeError
from batchshade.jit.launch.flatten import ARGUMENTS, ENTRY_WORDS, MAX_ENTRIES, flatten_tape, kind_of, plans_of
from batchshade.jit.launch.lane_kernel import Columns, aligned_rows, consecutive, word
from batchshade.lanes import Int
from batchshade.runtime.closures import Closures
from batchshade.runtime.result import Result

_MAX_WORDS = 2**31 - 1


class Span(NamedTuple):
    """A point's own number, and how many entries it has."""

    point: Int
    length: Int

    def read(self, number: Int, at: int, kind: str = "f") -> Any:
        """A word of an entry, counting entries from 1. All the lanes must be at the same entry."""
        return consecutive("entries", (number - 1) * word("entry size", 0, "i"), self.point, kind, at)


class Entries:
    """`words` is laid out as `jit.launch.flatten` describes, and `spans` has a `Span` for each point."""

    def __init__(self, points: int, capacity: int, closures: Closures) -> None:
        self.points, self.spans = points, Columns(Span, points)
        self.spans.fill(points, point=np.arange(points))
        self.words = self._allocated(capacity)
        self._plans = functools.lru_cache(1024)(functools.partial(plans_of, closures=closures))

    def _allocated(self, capacity: int) -> NDArray[np.float32]:
        if capacity * ENTRY_WORDS * (self.points + 128) > _MAX_WORDS:
            raise ShadeError("the closures take more than 8 GB: shade fewer points at a time")
        return aligned_rows(capacity * ENTRY_WORDS, self.points).view(np.float32).reshape(capacity, ENTRY_WORDS, -1)

    @property
    def arrays(self) -> dict[str, Any]:
        """What a kernel that reads spans must be bound to, and again after `grow`."""
        return {"entries": self.words, "entry size": np.array([self.words[0].size], np.int32)}

    @property
    def room(self) -> tuple[Any, ...]:
        """The last arguments of `flatten_tape`."""
        return self.words, *self.words.shape[:2], self.words[0].size, self.words.shape[2]

    def grow(self) -> None:
        if len(self.words) >= MAX_ENTRIES:
            raise ShadeError(f"a closure has more parts than the limit of {MAX_ENTRIES}")
        grown = self._allocated(2 * len(self.words))
        grown[: len(self.words)], self.words = self.words, grown

    def write(self, result: Result, output: str) -> None:
        """The closures of the points that were shaded."""
        handles = result.arrays[output]
        for piece, tape in result.tapes:
            start, stop, plans = int(piece.points[0]), int(piece.points[-1]) + 1, self._plans(tuple(tape.layouts))
            roots, counts = np.empty((2, stop), np.int32)
            roots[start:] = 0
            roots[piece.key] = handles[piece.key]
            while not flatten_tape(tape.words, plans, 0, roots, start, stop, counts, *self.room):
                self.grow()
            self.spans["length"][piece.key] = counts[piece.key]  # other pieces' points may lie among these

    def write_emission(self, colors: NDArray[np.float32], points: slice) -> None:
        """For shaders whose result is a plain colour, which is the light that leaves the surface."""
        self.words[0, :ARGUMENTS, points] = np.broadcast_arrays(kind_of("emission"), 0, *colors[points].T)
        self.spans["length"][points] = 1
