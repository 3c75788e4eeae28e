"""The `adjust_varying` report: the same work done under both policies and on each engine, as plain data."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from batchshade.api import Group
from batchshade.api.group import POLICIES
from batchshade.errors import InputError
from batchshade.render.ledger import Ledger, Place, Tally
from batchshade.render.scene import Scene
from batchshade.render.settings import Settings
from batchshade.render.tracer import Tracer
from batchshade.runtime.batch import Batch
from batchshade.runtime.renderer import Renderer
from batchshade.stdlib.shading_globals import RAY_TYPES
from batchshade.uniformity.adjust import Outcome

Report = dict[str, Any]
# Does the work with these settings, and gives its ledger and its processor time.
Run = Callable[..., tuple[Ledger, float]]
DEFAULT_POLICY, OLD_POLICY = POLICIES
_TURNS = 3


def scene_report(scene: Scene, **settings: Any) -> Report:
    """Renders the scene several times, on one thread, with these `Settings`."""

    def run(**own: Any) -> tuple[Ledger, float]:
        tracer = Tracer(scene, **settings | own | dict[str, Any](threads=1))
        tracer.prepare()
        started = time.process_time()
        tracer.render_as_prepared()
        return tracer.ledger, time.process_time() - started

    return _report(run)


def group_report(group: Group, name: str, density: float, renderer: Renderer | None = None, **settings: Any) -> Report:
    """Shades a grid of the settings' size, with this fraction of its points turned on at random."""
    if not 0 < density <= 1:
        raise InputError(f"the density must be more than 0 and at most 1, not {density:g}")
    given = Settings(**settings)
    batch = Batch.grid(given.width, given.height, time=given.time)
    runflags = np.sort(np.random.default_rng(given.seed).permutation(len(batch))[: max(1, round(density * len(batch)))])

    def run(engine: str, policy: str | None = None, counts: bool = False, **_: Any) -> tuple[Ledger, float]:
        ledger, started = Ledger(), time.process_time()
        for _sample in range(given.samples):
            before = time.process_time()
            result = group.shade(batch, runflags, engine=engine, policy=policy, stats=counts, renderer=renderer)
            ledger.note_batch(
                name, 0, RAY_TYPES["camera"], len(runflags), len(batch), time.process_time() - before, result
            )
            ledger.points[name] += len(runflags)
        return ledger, time.process_time() - started

    group.variant(None)  # so that no policy is charged for lowering it
    return _report(run)


def _report(run: Run) -> Report:
    counted = {policy: run(engine="interp", policy=policy, counts=True)[0] for policy in POLICIES}
    # Any one run may be charged for compiling a library function that has grown hot.
    turns = [{policy: run(engine="interp", policy=policy) for policy in POLICIES} for _ in range(_TURNS)]
    timed = {policy: min((turn[policy] for turn in turns), key=lambda each: each[1]) for policy in POLICIES}
    promoted, _ = run(engine="auto")
    run(engine="jit", itemizes=True)
    compiled, jit_seconds = run(engine="jit", itemizes=True)

    def row(place: Place) -> Report:
        tally = counted[DEFAULT_POLICY].tallies[place]
        policies = {
            policy: {
                "uniform_assignments": counted[policy].tallies[place].statistics.uniform_assignments,
                "varying_assignments": counted[policy].tallies[place].statistics.varying_assignments,
                "seconds": _seconds(timed[policy][0].tallies[place]),
            }
            for policy in POLICIES
        }
        sizes = {
            "batches": tally.batches,
            "points": tally.statistics.points,
            "active_points": tally.statistics.active_points,
        }
        return (
            place._asdict()
            | sizes
            | {
                "density": tally.statistics.density,
                "jit_seconds": _seconds(compiled.tallies[place]),
                "policies": policies,
            }
        )

    rows = [row(place) for place in sorted(counted[DEFAULT_POLICY].tallies)]
    total = _summed(rows)
    return {
        "policies": {policy: total["policies"][policy] | {"render_seconds": timed[policy][1]} for policy in POLICIES},
        "jit": {"render_seconds": jit_seconds, "seconds": total["jit_seconds"]},
        "density": total["density"],
        **{f"by_{key}": _grouped(rows, key) for key in Place._fields},
        "rows": rows,
        "lines": _lines(counted),
        "auto": [
            {"group": name, "points": points, "story": promoted.story(name)}
            | {"promotion": each._asdict() if (each := promoted.promotions.get(name)) else None}
            for name, points in promoted.points.most_common()
        ],
        "log": [str(entry).strip() for entry in counted[DEFAULT_POLICY].log if entry.kind != "print"],
    }


def _seconds(tally: Tally) -> float:
    return float(tally.statistics.seconds.total())


def _summed(rows: list[Report]) -> Report:
    total: Report = {
        key: sum(row[key] for row in rows) for key in ("batches", "points", "active_points", "jit_seconds")
    }
    keys = "uniform_assignments", "varying_assignments", "seconds"
    policies = {policy: {key: sum(row["policies"][policy][key] for row in rows) for key in keys} for policy in POLICIES}
    return total | {"density": total["active_points"] / max(total["points"], 1), "policies": policies}


def _grouped(rows: list[Report], key: str) -> list[Report]:
    groups: dict[Any, list[Report]] = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    sums = [{key: name} | _summed(own) for name, own in groups.items()]
    return sorted(sums, key=lambda row: row[key] if key == "bounce" else -row["active_points"])


def promotions(line: Report, policy: str) -> int:
    own = line["policies"][policy]
    return int(own[Outcome.PROMOTED_BY_VALUE.value] + own[Outcome.PROMOTED_BY_DIVERGENCE.value])


def _lines(counted: dict[str, Ledger]) -> list[Report]:
    """Each line that assigns, over all the layers that run it, with those that promote most first."""
    tallies: dict[tuple[str, int], Counter[tuple[str, Outcome]]] = defaultdict(Counter)
    for policy, ledger in counted.items():
        for tally in ledger.tallies.values():
            for ((_, place), _, outcome), count in tally.statistics.assignments.items():
                tallies[place.file, place.line][policy, outcome] += count
    lines = [
        {
            "file": file,
            "line": line,
            "policies": {p: {each.value: counts[p, each] for each in Outcome} for p in POLICIES},
        }
        for (file, line), counts in sorted(tallies.items())
    ]
    return sorted(lines, key=lambda line: -sum(promotions(line, policy) for policy in POLICIES))
