"""The memory that closures are flattened into."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from batchshade.api.compiled import (
    ARGUMENTS,
    KIND,
    LENGTH,
    MOST_ENTRIES,
    NO_ROOM,
    TOO_MANY,
    UNDER,
    WEIGHT,
    flatten_tape,
    kind_of,
    plans_of,
)
from batchshade.api.result import Result
from batchshade.bsdf.palette import standard_closures
from batchshade.errors import ShadeError
from batchshade.jit.kernel import address_of

_CLOSURES = standard_closures()
_MOST_WORDS = 2**31 - 1


class Entries:
    """The entries of the nth point written lie in `words[starts[n] : starts[n + 1]]`. `most` is the most in one."""

    def __init__(self, points: int) -> None:
        self.words, self.starts, self.most = (
            np.empty(min(64 * points + 64, _MOST_WORDS), np.float32),
            np.zeros(points + 1, np.int32),
            1,
        )

    def write(self, result: Result, output: str, first: int) -> None:
        """The closures of the points that were shaded, in order, as those from number `first` on."""
        for piece, tape in sorted(result.tapes, key=lambda each: each[0].points[0]):
            plans, closures = plans_of(tape.layouts, _CLOSURES), np.ascontiguousarray(result.arrays[output][piece.key])
            while not self.accepts(
                flatten_tape(address_of(tape.words), address_of(plans), closures, self.words, self.starts[first:])
            ):
                pass
            first += piece.count

    def write_emission(self, colors: NDArray[np.float32], first: int) -> None:
        """For shaders whose result is a plain colour, which is the light that leaves the surface."""
        start, length = int(self.starts[first]), ARGUMENTS * len(colors)
        while start + length > len(self.words):
            self.accepts(NO_ROOM)
        rows = self.words[start : start + length].reshape(-1, ARGUMENTS)
        rows[:, KIND], rows[:, LENGTH], rows[:, UNDER], rows[:, WEIGHT:] = kind_of("emission"), ARGUMENTS, 0, colors
        self.starts[first : first + len(colors) + 1] = range(start, start + length + 1, ARGUMENTS)

    def accepts(self, outcome: int) -> bool:
        """Take note of what flattening returned. If there was no room, there is more for another try."""
        if outcome == TOO_MANY:
            raise ShadeError(f"a closure has more parts than the limit of {MOST_ENTRIES}")
        if outcome == NO_ROOM:
            if len(self.words) == _MOST_WORDS:
                raise ShadeError("the closures take more than 8 GB: shade fewer points at a time")
            self.words = np.resize(self.words, min(2 * len(self.words), _MOST_WORDS))
        self.most = max(self.most, outcome)
        return outcome != NO_ROOM
