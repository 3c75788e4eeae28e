"""Hands each queue to its group, as a sparse batch: all the hits of the bounce, with only the queue's turned on.

A group that has a kernel is called from compiled code. Python steps in for the interpreter, and for points that wait.
"""

from __future__ import annotations

import copy
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.api import Group
from batchshade.api.compiled import CompiledGroup, flatten, set_raytype, shade_range
from batchshade.api.intrinsics import compiled
from batchshade.api.lane_kernel import Columns
from batchshade.bsdf.entries import Entries
from batchshade.lanes.primitives import is_varying
from batchshade.render.ledger import Ledger
from batchshade.render.queue import QUEUES
from batchshade.render.records import Ray
from batchshade.render.scene import Material
from batchshade.render.settings import Settings
from batchshade.render.surface import Globals
from batchshade.runtime.batch import Batch
from batchshade.runtime.columns import Dual
from batchshade.runtime.named_values import Typed
from batchshade.runtime.renderer import Renderer

Ints = NDArray[np.int32]

OUTPUTS = ("Ci",)
_IN_PYTHON, _UNSHADED = 0, -1  # in place of a handle
_CHUNK = 512  # points whose tape is still in the cache when it is flattened


class Look(NamedTuple):
    """What is the same for all the points of a batch, besides the ray type. The first look shades nothing."""

    material: Material | None
    attributes: Mapping[str, Any]

    @property
    def group(self) -> Group | None:
        return self.material.surface if self.material else None


def batch_of(hits: Columns, found: Columns, count: int, time: float) -> Batch:
    def column(name: str, source: Columns = found) -> Any:
        values = source[name][..., :count]
        return tuple(values) if values.ndim == 2 else values

    def dual(name: str, value: Any) -> Dual:
        return Dual(value, column(f"d{name}dx"), column(f"d{name}dy"))

    u, v = dual("u", column("u")), dual("v", column("v"))
    return Batch(
        count,
        P=dual("P", column("origin", hits)),
        I=dual("I", column("direction", hits)),
        u=u,
        v=v,
        time=time,
        flip_handedness=1,
        userdata={"s": Typed("float", u), "t": Typed("float", v)},
        **{name: column(name) for name in ("N", "Ng", "dPdu", "dPdv", "surfacearea", "backfacing")},
    )


def globals_read(look: Look, renderer: Renderer) -> set[str]:
    """The fields of `Globals` that the look's group can read, and "origin" and "direction" for `P` and `I`."""
    if not look.group:
        return set()
    variant, hits, found = look.group.variant(OUTPUTS), Columns(Ray, 2), Columns(Globals, 2)
    fields = {name: found[name] for name in Globals._fields} | {name: hits[name] for name in ("origin", "direction")}
    if variant.point_input is not None:  # it asks questions as it runs, which may be about any of them
        return set(fields)
    batch = batch_of(hits, found, 2, 0)
    batch.attributes = look.attributes
    inputs = list(filter(is_varying, look.group.host(batch, renderer).inputs(variant.questions)))
    return {name for name, array in fields.items() if any(np.may_share_memory(array, each) for each in inputs)}


@compiled
def _shade_queues(handles: NDArray[np.int64], ends: Ints, at: int, closures: Ints, entries: Any, counts: Ints) -> Any:
    """From hit `at` until Python is needed. Gives the queue and the hit that it reached, and whether all had room."""
    for queue in range(len(ends) - 1):
        handle = handles[queue // QUEUES]
        while at < ends[queue]:
            stop = min(at + _CHUNK, ends[queue])
            if handle == _IN_PYTHON:
                return queue, at, True
            if handle == _UNSHADED:
                counts[at:stop] = 0
            else:
                set_raytype(handle, 1 << queue % QUEUES >> 1)
                if shade_range(handle, at, stop):
                    return queue, at, True
                if not flatten(handle, closures, at, stop, entries, counts):
                    return queue, at, False
            at = stop
    return -1, at, True


class Shading:
    """One thread's: it shades `hits` and `found`, and leaves their closures in `entries`."""

    def __init__(
        self,
        looks: Sequence[Look],
        renderer: Renderer,
        settings: Settings,
        ledger: Ledger,
        hits: Columns,
        found: Columns,
        entries: Entries,
    ) -> None:
        self.looks, self.renderer, self.settings, self.ledger = looks, renderer, settings, ledger
        self.hits, self.found, self.entries = hits, found, entries
        self._closures = np.zeros(entries.points, np.int32)
        self._handles = np.array([_IN_PYTHON if look.group else _UNSHADED for look in looks], np.int64)
        self._compiled: dict[int, CompiledGroup] = {}
        self._batches: dict[int, Batch] = {}

    def run(self, ends: Ints, bounce: int) -> None:
        at, entries, counts = 0, self.entries, self.entries.spans["length"]
        self._batches.clear()
        while True:
            with self.renderer.textures.lease():
                queue, at, had_room = _shade_queues(self._handles, ends, at, self._closures, entries.words, counts)
            if queue < 0:
                return
            number, stop = queue // QUEUES, int(ends[queue])
            if not had_room:
                entries.grow()
            elif not (self.settings.engine == "jit" and self._handles[number] == _IN_PYTHON and self._bind(number)):
                if self._in_python(number, 1 << queue % QUEUES >> 1, slice(at, stop), int(ends[-2]), bounce) == "jit":
                    self._bind(number)  # again if points waited, as a kernel is told of open files when it is bound
                at = stop

    def _batch(self, number: int, count: int, raytype: int) -> Batch:
        if count not in self._batches:
            self._batches[count] = batch_of(self.hits, self.found, count, self.settings.time)
        batch = copy.copy(self._batches[count])
        batch.attributes = self.looks[number].attributes
        batch.columns = batch.columns | {"raytype": [np.int32(raytype)]}
        return batch

    def _bind(self, number: int) -> bool:
        group, material = self.looks[number].group, self.looks[number].material
        assert group and material
        if self.settings.itemizes or not group.variant(OUTPUTS).has_closures:
            return False
        with self.ledger.compiling:
            self._compiled[number] = CompiledGroup(
                group, self._batch(number, self.entries.points, 0), OUTPUTS, self.renderer, closures=self._closures
            )
        self._handles[number] = self._compiled[number].handle
        return True

    def _in_python(self, number: int, raytype: int, points: slice, count: int, bounce: int) -> str:
        """Gives the engine that ran."""
        group, material, settings = self.looks[number].group, self.looks[number].material, self.settings
        assert group and material
        batch, started = self._batch(number, count, raytype), time.thread_time()
        runflags = np.arange(points.start, points.stop, dtype=np.int32)
        options = {"engine": settings.engine, "policy": settings.policy, "stats": settings.counts}
        result = group.shade(batch, runflags, OUTPUTS, renderer=self.renderer, **options)  # type: ignore[arg-type]
        self.ledger.note_batch(
            material.name, bounce, raytype, len(runflags), count, time.thread_time() - started, result
        )
        if result.arrays["Ci"].dtype == np.float32:
            self.entries.write_emission(result["Ci"], points)
        else:
            self.entries.write(result, "Ci")
        return result.engine
