"""What happened during a render: who shaded what on which engine, and what shaders said."""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from batchshade.api import Result
from batchshade.runtime.journal import Log, LogEntry
from batchshade.stdlib.shading_globals import RAY_TYPES
from batchshade.uniformity.statistics import Statistics

_NAMES = {bit: name for name, bit in RAY_TYPES.items()} | {0: "none"}
_MAX_KEPT = 1000
SET_UP = -1  # in place of a bounce, while lights and the background are tabulated


class Place(NamedTuple):
    group: str
    bounce: int
    raytype: str


class Promotion(NamedTuple):
    """When a group was first shaded by its kernel: the seconds, and the fraction of the render, that had gone by."""

    seconds: float
    fraction: float
    points_interpreted: int


@dataclass
class Tally:
    batches: int = 0
    statistics: Statistics = field(default_factory=Statistics)


class Ledger:
    """`points` has the points that each group shaded, and `stage_seconds` the processor time of each stage.

    `tallies` has the batches that went through Python, which are all of them if the settings itemize. `log` has the
    first of the shaders' lines, unless `on_log` takes them.
    """

    def __init__(self, on_log: Callable[[Log], None] | None = None) -> None:
        self.points, self.interpreted = Counter[str](), Counter[str]()
        self.stage_seconds: dict[str, float] = defaultdict(float)
        self.tallies: dict[Place, Tally] = defaultdict(Tally)
        self.promotions: dict[str, Promotion] = {}
        self.log, self.fraction, self.lock, self.compiling = Log(), 0.0, threading.RLock(), threading.Lock()
        self._on_log, self._started, self._reports = on_log or self._keep, time.perf_counter(), set[LogEntry]()

    def note_batch(
        self, name: str, bounce: int, raytype: int, on: int, size: int, seconds: float, result: Result
    ) -> None:
        counted = result.stats or Statistics(points=size, active_points=on)
        counted.seconds = Counter({result.engine: seconds})
        with self.lock:
            tally = self.tallies[Place(name, bounce, _NAMES[raytype])]
            tally.batches += 1
            tally.statistics.add(counted)
            if result.engine == "interp":
                self.interpreted[name] += on
            elif name not in self.promotions:
                self.promotions[name] = Promotion(
                    time.perf_counter() - self._started, self.fraction, self.interpreted[name]
                )
            self.note_log(result.log)

    def note_log(self, log: Log) -> None:
        if log:
            with self.lock:
                self._on_log(log)

    def _keep(self, log: Log) -> None:
        for entry in log[: _MAX_KEPT - len(self.log)]:
            report = entry._replace(point=0, count=1)
            if entry.kind == "print" or report not in self._reports:
                self._reports.add(report)
                self.log.append(entry)

    def story(self, group: str) -> str:
        """Which engine ran the group, or when it was promoted from one to the other."""
        promotion = self.promotions.get(group)
        if promotion and promotion.points_interpreted:
            return "promoted after {:.2f} s, at {:.0%} of the render and {:,} points".format(*promotion)
        if not self.points[group]:
            return "never run"
        return "interpreted throughout" if self.interpreted[group] else "compiled from the start"
