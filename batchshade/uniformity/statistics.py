"""What the interpreter counts when asked to."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from batchshade.errors import Location
from batchshade.uniformity.adjust import Outcome

BRANCH_KINDS = ("uniform", "coherent", "divergent")
Line = tuple[str, Location]  # a layer, and a line of its source


@dataclass
class Statistics:
    """An assignment is one `adjust_varying` call: one component of one symbol, for one piece of the batch.

    Kernels count only `points`, `active_points`, `replays` and `seconds`.
    """

    points: int = 0
    active_points: int = 0
    replays: int = 0
    seconds: Counter[str] = field(default_factory=Counter)  # by engine
    assignments: Counter[tuple[Line, str, Outcome]] = field(default_factory=Counter)
    branches: Counter[tuple[Line, str]] = field(default_factory=Counter)
    line_seconds: Counter[Line] = field(default_factory=Counter)
    # Over all operations on varying values: the points that were active, and those that had entered.
    active_lanes: int = 0
    entered_lanes: int = 0

    def add(self, other: Statistics) -> None:
        for name, value in vars(other).items():
            if isinstance(value, Counter):
                getattr(self, name).update(value)
            else:
                setattr(self, name, getattr(self, name) + value)

    @property
    def outcomes(self) -> dict[str, int]:
        totals = dict.fromkeys((outcome.value for outcome in Outcome), 0)
        for (_, _, outcome), count in self.assignments.items():
            totals[outcome.value] += count
        return totals

    @property
    def varying_assignments(self) -> int:
        return sum(count for (_, _, outcome), count in self.assignments.items() if outcome.is_varying)

    @property
    def uniform_assignments(self) -> int:
        return self.assignments.total() - self.varying_assignments

    @property
    def density(self) -> float:
        return self.active_points / self.points if self.points else 1.0

    @property
    def occupancy(self) -> float:
        return self.active_lanes / self.entered_lanes if self.entered_lanes else 1.0

    def to_dict(self) -> dict[str, Any]:
        outcomes = [outcome.value for outcome in Outcome]
        symbols: dict[tuple[str, str], dict[str, int]] = defaultdict(lambda: dict.fromkeys(outcomes, 0))
        lines: dict[Line, dict[str, Any]] = defaultdict(lambda: dict.fromkeys([*outcomes, *BRANCH_KINDS, "seconds"], 0))
        branches = dict.fromkeys(BRANCH_KINDS, 0)
        for (line, symbol, outcome), count in self.assignments.items():
            symbols[line[0], symbol][outcome.value] += count
            lines[line][outcome.value] += count
        for (line, kind), count in self.branches.items():
            branches[kind] += count
            lines[line][kind] += count
        for line, seconds in self.line_seconds.items():
            lines[line]["seconds"] = seconds
        return {
            "points": self.points,
            "active_points": self.active_points,
            "density": self.density,
            "occupancy": self.occupancy,
            "replays": self.replays,
            "seconds": dict(self.seconds),
            "uniform_assignments": self.uniform_assignments,
            "varying_assignments": self.varying_assignments,
            "outcomes": self.outcomes,
            "branches": branches,
            "symbols": [{"layer": layer, "symbol": name, **row} for (layer, name), row in sorted(symbols.items())],
            "lines": [
                {"layer": layer, "file": place.file, "line": place.line, **row}
                for (layer, place), row in sorted(lines.items())
            ],
        }

    def __str__(self) -> str:
        data = self.to_dict()
        rows = [f"points: {self.active_points} of {self.points} on ({self.density:.1%})", f"replays: {self.replays}"]
        rows += [f"time in {engine}: {seconds:.4f} s" for engine, seconds in self.seconds.items()]
        if not self.line_seconds:
            return "\n".join([*rows, "assignments and branches are counted by the interpreter alone"])
        rows += [f"lane occupancy: {self.occupancy:.1%}", f"adjust_varying calls: {self.assignments.total()}"]
        rows += [f"  {name.replace('_', ' '):24}{count:10}" for name, count in self.outcomes.items()]
        rows.append("branches: " + ", ".join(f"{count} {kind}" for kind, count in data["branches"].items()))

        def promotions(row: dict[str, Any]) -> int:
            return int(row["promoted_by_value"] + row["promoted_by_divergence"])

        def worst(title: str, table: str, key: Any, figure: str) -> None:
            rows.append(title)
            for row in sorted(filter(key, data[table]), key=key, reverse=True)[:10]:
                what = row.get("symbol") or f"{row['file']}:{row['line']}"
                rows.append(f"  {key(row):{figure}}  {row['layer']}: {what}")

        named = [row for row in data["symbols"] if not row["symbol"].startswith("$")]
        data["symbols"] = named
        worst("most promotions, by symbol:", "symbols", promotions, "10")
        worst("most promotions, by line:", "lines", promotions, "10")
        worst("most seconds, by line:", "lines", lambda row: row["seconds"], "10.5f")
        return "\n".join(rows)
