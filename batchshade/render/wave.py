"""The wavefront loop: a wave of paths goes through each stage together, bounce after bounce."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.bsdf.entries import Entries, Span
from batchshade.jit.launch.lane_kernel import Columns, packed
from batchshade.render import bvh
from batchshade.render.accumulate import add_to_paths
from batchshade.render.camera import camera_rays
from batchshade.render.intersect import intersect
from batchshade.render.ledger import SET_UP
from batchshade.render.queue import DROPPED, QUEUES, enqueue
from batchshade.render.records import QUAD, SPHERE, TRIANGLE, Gain, Index, Ray
from batchshade.render.sampler import Progress
from batchshade.render.scatter import emitted, scatter, viewed
from batchshade.render.shade import Shading
from batchshade.render.surface import Globals, surface
from batchshade.render.world import UNSHADED, World

_TRAVERSED = ("origin", "direction", "distance", "primitive", "source", "kind")


class Wave:
    """One thread's memory, for up to `size` paths."""

    def __init__(self, world: World, size: int) -> None:
        self.world, self.size = world, size
        self.rays, self.hits, self.found, self.gains = (Columns(each, size) for each in (Ray, Ray, Globals, Gain))
        self.shadows = [Columns(Ray, size) for _ in range(sum(world.lighting))]
        self.paths, self.order = Columns(Index, size), Columns(Index, size)
        self.paths.fill(size, number=np.arange(size))
        self.entries = Entries(size, world.palette.capacity, world.renderer.closures)
        self.shading = Shading(
            world.looks, world.renderer, world.settings, world.ledger, self.hits, self.found, self.entries
        )
        self.radiance = np.zeros((size, 3), np.float32)
        self.pixels, self.keys = np.zeros((2, size), np.int32)
        self.ends = np.zeros(len(world.looks) * QUEUES + 1, np.int32)
        self.progress = packed(Progress, 1, seed=world.settings.seed)
        self.forms = tuple(form for form in (SPHERE, QUAD, TRIANGLE) if world.primitives.counts[form])
        self.trees = tuple((form, world.primitives.levels[form]) for form in self.forms if form != TRIANGLE)
        self._launches: dict[Hashable, Callable[[int], None]] = {}
        self._seconds: dict[str, float] = defaultdict(float)
        self._queued, self._clock = np.zeros(len(self.ends), np.int64), 0.0

    def request_kernels(self) -> None:
        """Give the helpers every kernel at once, the slowest first, so that they compile while more IR is written."""
        world, responding = self.world, (Ray, Span, Globals)
        body, static = (viewed, world.settings.view) if world.settings.view else (scatter, world.lighting)
        world.kernel(body, (world.palette, static), *responding)
        world.kernel(surface, (self.forms, world.wanted), Index)
        if any(world.lighting):
            world.kernel(emitted, (world.palette,), *responding)
        world.kernel(camera_rays, (), Index)
        if self.trees:
            world.kernel(intersect, (self.trees,), Ray)

    def trace(self, pixels: NDArray[Any], first_sample: int, samples: int, stop: threading.Event) -> bool:
        """Leave the light of each path in `radiance`, unless told to `stop`. `samples` is a power of two."""
        world, count, self._clock = self.world, len(pixels) * samples, time.thread_time()
        self.pixels[: len(pixels)], self.radiance[:count] = pixels, 0
        self.progress.fill(1, first_sample=first_sample, sample_bits=samples.bit_length() - 1)
        self._launch(camera_rays, (), [self.paths], [self.rays], count)
        for bounce in range(world.scene.max_bounces + 1):
            self.progress.fill(1, bounce=bounce)
            self._intersect(self.rays, count)
            # After the first bounce, a background that has a table is read from it.
            missed = UNSHADED if bounce and world.lighting.has_sky else world.background or DROPPED
            if stop.is_set() or not (count := self._shade(self.rays, count, missed, bounce)):
                break
            if world.settings.view:
                self._respond(viewed, (world.settings.view,), [], count)
                break
            self._respond(scatter, (world.lighting,), [self.rays, *self.shadows], count)
            for shadows in self.shadows if bounce < world.scene.max_bounces else ():
                self._intersect(shadows, count)
                if shadows is self.shadows[0] and world.lighting.has_lights and not world.lights_are_steady:
                    self._respond(emitted, (), [], self._shade(shadows, count, DROPPED, bounce))
                else:
                    self._add(shadows, shadows["throughput"], count)
        self._report()
        return not stop.is_set()

    def light_along(self, count: int, **fields: Any) -> NDArray[np.float32]:
        """The emission at the ends of rays with these fields, whatever lies in their way."""
        self._clock, self.radiance[:count] = time.thread_time(), 0
        self.rays.fill(count, throughput=1, path=self.paths["number"][:count], radius=0, roughness=0, **fields)
        self._respond(emitted, (), [], self._shade(self.rays, count, self.world.background, SET_UP))
        self._report()
        return self.radiance[:count]

    def _intersect(self, rays: Columns, count: int) -> None:
        primitives = self.world.primitives
        if self.trees:
            self._launch(intersect, (self.trees,), [rays], [rays], count)
        if TRIANGLE in self.forms:
            fields = (rays[name] for name in _TRAVERSED)
            bvh.traverse(primitives.nodes, primitives.triangles, primitives.first_triangle, *fields, rays.step, count)
            self._charge("traverse")

    def _shade(self, rays: Columns, count: int, missed: int, bounce: int) -> int:
        """Gives the number of hits."""
        looks, order = self.world.primitive_looks, self.order["number"]
        count = enqueue(
            looks, missed, rays["primitive"], rays["kind"], count, self.keys, order, self.ends, len(self.ends) - 1
        )
        self._queued += self.ends
        self._charge("queue")
        self._launch(surface, (self.forms, self.world.wanted), [self.order], [self.hits, self.found], count, rays)
        self.shading.run(self.ends, bounce)
        self._charge("shade")
        return int(count)

    def _respond(self, body: Any, static: tuple[Hashable, ...], rays: list[Columns], count: int) -> None:
        """Run a stage that reads the hits' closures, and add the light that it finds."""
        palette = self.world.palette._replace(capacity=len(self.entries.words))
        self._launch(body, (palette, *static), [self.hits, self.entries.spans, self.found], [self.gains, *rays], count)
        self._add(self.hits, self.gains["color"], count)

    def _add(self, rays: Columns, colors: NDArray[np.float32], count: int) -> None:
        add_to_paths(self.radiance, rays["path"], rays["kind"], colors, rays.step, count)
        self._charge("accumulate")

    def _launch(
        self,
        body: Any,
        static: tuple[Any, ...],
        inputs: Sequence[Columns],
        outputs: Sequence[Columns],
        count: int,
        rays: Columns | None = None,
    ) -> None:
        key = body, rays or inputs[0], len(self.entries.words)
        if key not in self._launches:
            own = self.entries.arrays | {"pixels": self.pixels, "progress": self.progress.words.T}
            kernel = self.world.kernel(body, static, *(each.record for each in inputs))
            self._launches[key] = kernel.bind(
                inputs, outputs, self.world.arrays | own | {"rays": (rays or self.rays).words}
            )
            self._charge("set-up")
        self._launches[key](count)
        self._charge(body.__name__)

    def _charge(self, stage: str) -> None:
        before, self._clock = self._clock, time.thread_time()
        self._seconds[stage] += self._clock - before

    def _report(self) -> None:
        ledger, points = self.world.ledger, np.diff(self._queued[QUEUES - 1 :: QUEUES], prepend=0).tolist()
        with ledger.lock:
            for look, count in zip(self.world.looks, points, strict=True):
                if look.material:
                    ledger.points[look.material.name] += count
            while self._seconds:
                stage, seconds = self._seconds.popitem()
                ledger.stage_seconds[stage] += seconds
        self._queued[:] = 0
