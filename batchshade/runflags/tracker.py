"""The conditional-nesting tracker: which points are active, and whether execution has diverged.

The interpreter keeps only active points in its arrays, so the active set is held as positions among the points that
entered each open scope. Divergence is not sparsity: it means that fewer points are active than entered.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from batchshade.lanes.host import Column

Positions = NDArray[np.intp] | None  # None stands for all of them


def compact(column: Column, positions: Positions) -> Column:
    return column.take(positions) if positions is not None and type(column) is np.ndarray else column


@dataclass(slots=True)
class _Level:
    entered: int
    active: Positions = None

    @property
    def count(self) -> int:
        return self.entered if self.active is None else len(self.active)


class NestingTracker:
    def __init__(self, entered: int, *, caller_all_on: bool = True) -> None:
        self._levels = [_Level(entered)]
        self._caller_all_on = caller_all_on
        self.entered = self.active = entered

    def enter(self) -> int:
        """Open a scope, and give its depth. This saves the runflags, which is not diverging."""
        self._levels.append(_Level(self.active))
        return len(self._levels) - 1

    def leave(self, arrived: Positions) -> None:
        """Close the innermost scope. Points that did not arrive at its end stay off until an outer scope's."""
        self._levels.pop()
        self.narrow(self._levels[-1].active, arrived)

    def save(self) -> Positions:
        return self._levels[-1].active

    def narrow(self, saved: Positions, kept: Positions) -> None:
        """Of the points that were active at `save`, make those at the `kept` positions the active ones."""
        level = self._levels[-1]
        level.active = kept if saved is None else compact(saved, kept)
        self.active = level.count

    def diverged(self, depth: int = 0) -> bool:
        """Whether some point that entered the scope at this depth is off."""
        return self.active < self._levels[depth].entered

    @property
    def all_points_on(self) -> bool:
        """The question that the old rule asks. It is about the caller's runflags, not the compacted arrays."""
        return self._caller_all_on and not self.diverged()

    def positions(self, depth: int = 0) -> Positions:
        """The active points, among those that entered the scope at this depth."""
        positions = None
        for level in reversed(self._levels[depth:]):
            if level.active is not None:
                positions = compact(level.active, positions)
        return positions
