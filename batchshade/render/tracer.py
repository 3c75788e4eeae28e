"""Renders films: cuts their samples into waves, and shares those among threads."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Callable, Sequence
from contextvars import Context
from typing import Any

import numpy as np

from batchshade.errors import InputError
from batchshade.render import bvh, lights
from batchshade.render.accumulate import add_to_paths, add_to_pixels
from batchshade.render.film import Film, Tile
from batchshade.render.ledger import Ledger
from batchshade.render.queue import enqueue
from batchshade.render.records import NOTHING, SHADOW, SPHERE, UNTYPED
from batchshade.render.scene import LIMITS, Quad, Scene, Sphere
from batchshade.render.settings import Settings, check_whole_numbers
from batchshade.render.shade import shade_queues
from batchshade.render.wave import Wave
from batchshade.render.world import World
from batchshade.runtime.journal import Log
from batchshade.support.threads import STOP, check_stop, run_together
from batchshade.textures import Textures

# Paths in a wave. Kernels want it to stay in the processor's cache, and the interpreter wants long batches.
_WAVE = {"jit": 1 << 14, "auto": 1 << 14, "interp": 1 << 18}
_MIN_WAVE = LIMITS["background_resolution"][1]  # a row of the background's table
_MAX_IN_FLIGHT = 1 << 18
_SAMPLES_A_PASS = 16
_MIN_SKY_SIDE = 32


class Tracer:
    """A scene with its `Settings`, given by name. `ledger` says what the groups and stages have done so far."""

    def __init__(
        self,
        scene: Scene,
        *,
        textures: Textures | None = None,
        on_log: Callable[[Log], None] | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(scene, Scene):
            raise InputError(f"a Tracer needs a Scene, as from load_scene, not {type(scene).__name__}")
        check_whole_numbers(scene, LIMITS)
        self.scene, self.settings, self.ledger = scene, Settings(**settings), Ledger(on_log)
        self._textures, self._waves = textures, list[Wave]()
        self._world: World | None = None

    def film(self) -> Film:
        """An empty one for the whole picture."""
        return Film(Tile(0, 0, self.settings.width, self.settings.height), self.scene.color_space)

    def prepare(self) -> None:
        """Read the scene as it is now: displace the shapes, build their trees, bind the groups, tabulate the lights."""
        _in_threads([lambda stop: self._prepare()])

    def render(self, film: Film | None = None, progress: Callable[[int], object] = lambda samples: None) -> Film:
        """Bring each of the film's pixels up to the settings' samples. `progress` is told of samples as they are added.

        It goes over the whole film in passes. After Ctrl-C the film holds what was finished, and can be resumed.
        """
        self._waves = []
        return self.render_as_prepared(film, progress)

    def render_as_prepared(self, film: Film | None = None, progress: Callable[[int], object] = bool) -> Film:
        """As `render`, for a caller that knows that nothing has changed since the last time."""
        film, settings = film or self.film(), self.settings
        left, top, width, height = film.tile
        if left + width > settings.width or top + height > settings.height:
            raise InputError(f"{film.tile} does not lie within a picture of {settings.width} by {settings.height}")
        if not self._waves:
            self.prepare()
        try:
            while (done := int(film.counts.min())) < settings.samples:
                self._pass(film, done, progress)
        except BaseException:
            self._waves = []  # threads that have not yet noticed may still be using them
            raise
        return film

    def _pass(self, film: Film, done: int, progress: Callable[[int], object]) -> None:
        pixels = np.flatnonzero(film.counts == done).astype(np.int32)
        size, wanted = self._waves[0].size, self.settings.samples
        samples = 1 << min(wanted - done, max(_SAMPLES_A_PASS, size // len(pixels)), size).bit_length() - 1
        starts = range(0, len(pixels), size // samples)
        remaining, ledger, total = iter(starts), self.ledger, wanted * film.counts.size
        ledger.fraction = int(film.counts.sum(dtype=np.int64)) / total
        self._waves += [
            Wave(self._waves[0].world, size)
            for _ in range(len(self._waves), min(self.settings.thread_count, len(starts)))
        ]

        def work(wave: Wave) -> Callable[[threading.Event], None]:
            def run(stop: threading.Event) -> None:
                for start in remaining:
                    own = pixels[start : start + starts.step]
                    y, x = np.divmod(own, film.tile.width)
                    if not wave.trace((y + film.tile.top) << 16 | (x + film.tile.left), done, samples, stop):
                        return
                    film.add(own, wave.radiance, samples)
                    with ledger.lock:
                        ledger.fraction += len(own) * samples / total
                        progress(len(own) * samples)

            return run

        _in_threads(list(map(work, self._waves)))

    def _prepare(self) -> None:
        has_triangles = any(not isinstance(each.geometry, Sphere | Quad) for each in self.scene.shapes)
        for routine in [bvh.arrange, bvh.traverse] * has_triangles + [
            enqueue,
            shade_queues,
            add_to_paths,
            add_to_pixels,
        ]:
            routine.code.start()
        check_whole_numbers(self.scene, LIMITS)
        world = self._world = World(self.scene, self.settings, self.ledger, self._textures, self._world)
        share = 1 << (_MAX_IN_FLIGHT // self.settings.thread_count).bit_length() - 1
        # Itemized batches are the interpreter's, so that the engines' times can be compared.
        size = _WAVE["interp" if self.settings.itemizes else self.settings.engine]
        wave = Wave(world, max(_MIN_WAVE, min(size, share)))
        wave.request_kernels()
        if world.lighting.has_lights:
            _tabulate_lights(world, wave)
        if world.lighting.has_sky:
            _tabulate_sky(world, wave)
        self._waves = [wave]


def _tabulate_lights(world: World, wave: Wave) -> None:
    """Each primitive is shaded once, and then chosen by its power. Steady lights need no more shading."""
    table, parts = world.primitives.table, []
    is_sphere, area = table["form"][world.lights] == SPHERE, world.primitives.area[world.lights]
    for start in range(0, len(world.lights), wave.size):
        own = world.lights[start : start + wave.size]
        corner, a, b, facing = (table[name].T[own] for name in ("corner", "edge_a", "edge_b", "facing"))
        toward = np.where(is_sphere[start : start + wave.size, None], (0, 1, 0), -facing)
        rays = {"origin": corner + (a + b) / 3, "direction": toward, "distance": 0, "spread": 0, "kind": SHADOW}
        parts.append(wave.light_along(len(own), primitive=own, **rays).copy())
    radiance = np.concatenate(parts)
    brightness = np.abs(radiance).sum(axis=1)
    if not world.lights_are_steady:  # so one look may have missed a light's bright parts
        radiance, brightness = np.ones_like(radiance), brightness + (np.average(brightness, weights=area) or 1)
    arrays, chances = lights.light_tables(world.lights, radiance, brightness * area)
    table["light_density"][world.lights] = chances / np.where(is_sphere, 1, area)
    world.arrays |= arrays


def _tabulate_sky(world: World, wave: Wave) -> None:
    side = max(world.scene.background_resolution, _MIN_SKY_SIDE)
    radiance, rows = np.empty((side * side, 3), np.float32), range(side)
    for start in range(0, side, step := wave.size // side):
        directions = lights.sky_directions(side, rows[start : start + step])
        rays = {"direction": directions, "primitive": NOTHING, "kind": UNTYPED, "spread": math.sqrt(4 * math.pi) / side}
        radiance[start * side :][: len(directions)] = wave.light_along(len(directions), **rays)
    world.arrays |= lights.sky_tables(radiance, side)


def _in_threads(tasks: Sequence[Callable[[threading.Event], None]]) -> None:
    """This thread only waits, so it sees Ctrl-C at once, whatever the others are compiling or stuck in."""
    stop = threading.Event()

    def stoppable(task: Callable[[threading.Event], None]) -> None:
        STOP.set(stop)
        task(stop)

    works = [functools.partial(Context().run, stoppable, task) for task in tasks]
    run_together(works, stop.set, check_stop, outlasts_failure=False)
