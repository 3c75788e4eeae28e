"""Hands each queue to its group, as a sparse batch: all the hits of the bounce, with only the queue's turned on.

A group that has a kernel is called from compiled code. Python steps in for the interpreter, and for what is printed.
"""

from __future__ import annotations

import copy
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.api import Group
from batchshade.api.compiled_group import CompiledGroup
from batchshade.bsdf.entries import Entries
from batchshade.errors import CompilerCrashError
from batchshade.jit.codegen.abi import Word, address_of
from batchshade.jit.codegen.routine_values import Ints, Longs, view
from batchshade.jit.compile.machine_code import Routine
from batchshade.jit.compile.variant import Variant
from batchshade.jit.launch.flatten import flatten_tape
from batchshade.jit.launch.handles import Handle, launch
from batchshade.jit.launch.lane_kernel import Columns
from batchshade.lanes.primitives import is_varying
from batchshade.render.ledger import Ledger
from batchshade.render.primvars import READS, HitPrimvars
from batchshade.render.queue import QUEUES
from batchshade.render.records import Ray
from batchshade.render.scene import Material
from batchshade.render.services import Services
from batchshade.render.settings import Settings
from batchshade.render.surface import Globals
from batchshade.runtime.batch import Batch
from batchshade.runtime.columns import Dual
from batchshade.runtime.named_values import Typed

OUTPUTS = ("Ci",)
_IN_PYTHON, _UNSHADED = 0, -1  # in place of a handle
_DONE, _NEEDS_PYTHON, _HAS_REPORTS, _NEEDS_ROOM = range(4)
_CHUNK = 512  # points whose tape is still in the cache when it is flattened


class Look(NamedTuple):
    """What is the same for all the points of a batch, besides the ray type. The first look shades nothing."""

    material: Material | None
    attributes: Mapping[str, Any]
    primvars: frozenset[str] = frozenset()
    group: Group | None = None  # the material's, or one that shades alike and shares its kernel with others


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


def _takes_a_kernel(variant: Variant, settings: Settings) -> bool:
    is_wanted = settings.engine == "jit" or not (variant.traces_often or variant.has_given_up)
    return is_wanted and variant.has_closures and not settings.itemizes


def prepare_look(look: Look, renderer: Services, settings: Settings) -> set[str]:
    """Lower its group, and have its kernel compiled in the background if that is sure to pay.

    Gives the fields of `Globals` that the group can read, and "origin" and "direction" for `P` and `I`.
    """
    if not look.group:
        return set()
    variant, hits, found = look.group.variant(OUTPUTS), Columns(Ray, 2), Columns(Globals, 2)
    fields = {name: found[name] for name in Globals._fields} | {name: hits[name] for name in ("origin", "direction")}
    batch = batch_of(hits, found, 2, 0)
    primvars = HitPrimvars(renderer.primvars, hits, found, 2)
    batch.attributes, batch.userdata = look.attributes, {**batch.userdata, **primvars.userdata(look.primvars)}
    if settings.compiles_first and _takes_a_kernel(variant, settings):
        look.group.compile_ahead(batch, OUTPUTS, renderer=renderer)
    if variant.point_input is not None:  # it asks questions as it runs, which may be about any of them
        return set(fields)
    varying = list(filter(is_varying, look.group.host(batch, renderer).inputs(variant.questions)))
    read = {name for name, array in fields.items() if any(np.may_share_memory(array, each) for each in varying)}
    return read | READS if primvars.arrays else read


@Routine
def shade_queues(
    handles: Longs,
    ends: Ints,
    queues: int,
    reached: Longs,
    closures: Ints,
    counts: Ints,
    entries: Ints,
    most_entries: int,
    most_words: int,
    entry_step: int,
    word_step: int,
) -> int:
    """From the queue and the hit in `reached`, which it moves on. Gives the reason why it stopped."""
    for queue in range(reached[0], queues):
        reached[0], handle = queue, view(Longs, handles[queue // QUEUES])
        while reached[1] < ends[queue]:
            start, stop, reports = reached[1], min(reached[1] + _CHUNK, ends[queue]), 0
            if handles[queue // QUEUES] == _IN_PYTHON:
                return _NEEDS_PYTHON
            if handles[queue // QUEUES] == _UNSHADED:
                for point in range(start, stop):
                    counts[point] = 0
            else:
                handle[Handle.RAY_TYPE] = 1 << queue % QUEUES >> 1
                reports = launch(handle, start, stop - start, 0)
                if handle[Handle.FAILED]:
                    return _HAS_REPORTS
                tape, plans = view(Ints, view(Longs, handle[Handle.BLOCK])[Word.TAPE]), view(Ints, handle[Handle.PLANS])
                width = handle[Handle.WIDTH]
                if not flatten_tape(
                    tape,
                    plans,
                    width,
                    closures,
                    start,
                    stop,
                    counts,
                    entries,
                    most_entries,
                    most_words,
                    entry_step,
                    word_step,
                ):
                    return _NEEDS_ROOM
            reached[1] = stop
            if reports:
                return _HAS_REPORTS
    return _DONE


class Shading:
    """One thread's: it shades `hits` and `found`, and leaves their closures in `entries`."""

    def __init__(
        self,
        looks: Sequence[Look],
        renderer: Services,
        settings: Settings,
        ledger: Ledger,
        hits: Columns,
        found: Columns,
        entries: Entries,
    ) -> None:
        self.looks, self.renderer, self.settings, self.ledger = looks, renderer, settings, ledger
        self.hits, self.found, self.entries = hits, found, entries
        self._primvars = HitPrimvars(renderer.primvars, hits, found, entries.points)
        self._closures = np.zeros(entries.points, np.int32)
        self._handles = np.array([_IN_PYTHON if look.group else _UNSHADED for look in looks], np.int64)
        self._compiled: dict[int, CompiledGroup] = {}
        self._batches: dict[int, Batch] = {}

    def run(self, ends: NDArray[np.int32], bounce: int) -> None:
        reached, entries = np.zeros(2, np.int64), self.entries
        self._batches.clear()
        self._primvars.update(int(ends[-2]))
        while reason := shade_queues(
            self._handles, ends, len(ends) - 1, reached, self._closures, entries.spans["length"], *entries.room
        ):
            queue, at = reached.tolist()
            number, stop = queue // QUEUES, int(ends[queue])
            if reason == _NEEDS_ROOM:
                entries.grow()
            elif reason == _HAS_REPORTS:
                self.ledger.note_log(self._compiled[number].finish())
            elif not (self.settings.compiles_first and self._bind(number)):
                if self._in_python(number, 1 << queue % QUEUES >> 1, slice(at, stop), int(ends[-2]), bounce) == "jit":
                    self._bind(number)
                reached[1] = stop

    def _batch(self, number: int, count: int, raytype: int) -> Batch:
        if count not in self._batches:
            self._batches[count] = batch_of(self.hits, self.found, count, self.settings.time)
        batch = copy.copy(self._batches[count])
        batch.attributes = self.looks[number].attributes
        batch.userdata = {**batch.userdata, **self._primvars.userdata(self.looks[number].primvars)}
        batch.columns = batch.columns | {"raytype": [np.int32(raytype)]}
        return batch

    def _bind(self, number: int) -> bool:
        group, batch = self.looks[number].group, self._batch(number, self.entries.points, 0)
        if not group or not _takes_a_kernel(group.variant(OUTPUTS), self.settings):
            return False
        try:
            self._compiled[number] = CompiledGroup(group, batch, OUTPUTS, self.renderer, self._closures)
        except CompilerCrashError as error:
            if self.settings.engine == "jit":
                raise
            group.variant(OUTPUTS).give_up(error)
            return False
        self._handles[number] = address_of(self._compiled[number].words)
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
