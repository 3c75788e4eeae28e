"""A render as tiles, which can be resumed or sent to a cluster.

The picture is gone over in passes, each with as many samples as all those before it, so that an interrupted render is
a whole picture. A tile is some rows of one pass.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from batchshade import tiles
from batchshade.assets.images import check_image
from batchshade.errors import InputError
from batchshade.render.film import Film, Tile
from batchshade.render.scene import Material, Scene
from batchshade.render.settings import Settings
from batchshade.render.tracer import Tracer
from batchshade.runtime.journal import Log
from batchshade.support.files import FilePath
from batchshade.textures import Textures

PATHS_A_TILE = 1 << 21
_FIRST_PASS = 16  # samples
_LEAVE_THE_PICTURE_ALONE: dict[str, Any] = {"engine": "auto", "policy": None, "threads": 0, "lanes": None}


class _Part(NamedTuple):
    region: Tile
    samples: range


def render_to_file(
    scene: Scene,
    path: FilePath,
    *,
    cluster: Any = None,
    resume: bool = False,
    tile_paths: int = PATHS_A_TILE,
    textures: Textures | None = None,
    on_log: Callable[[Log], None] = lambda log: None,
    progress: bool = False,
    film: Film | None = None,
    **settings: Any,
) -> Film:
    """Render with these `Settings`, and save the picture. Until then, finished tiles are kept in a folder beside it.

    They are added to `film`, if an empty one is given, which after an interruption holds all that was done.
    """
    chosen, file = Settings(**settings), Path(path)
    check_image(file)
    if not isinstance(tile_paths, int) or tile_paths < 1:
        raise InputError(f"tile_paths must be a whole number from 1 up, not {tile_paths!r:.60}")
    film = film or Film(Tile(0, 0, chosen.width, chosen.height), scene.color_space)
    textures = scene.textures() if textures is None else textures
    parts = list(_parts(chosen, tile_paths))
    used = list(dict.fromkeys([scene.background, *(shape.material for shape in scene.shapes)]))
    inputs = {
        "the scene": _scene_inputs(scene, used),
        "the settings": (replace(chosen, **_LEAVE_THE_PICTURE_ALONE), parts),
    }
    # Here the tracer spreads each tile over its threads and reports as it goes. A worker gives each thread a tile.
    is_local = cluster is None
    work = _PartTracer(scene, chosen if is_local else replace(chosen, threads=1), parts, on_log if is_local else None)
    with tiles.run_tiles(
        work,
        len(parts),
        folder=file.with_name(f".{file.name}.tiles"),
        result=file,
        groups=[group for each in used if each for group in (each.surface, each.displacement) if group],
        inputs=inputs,
        textures=textures,
        resume=resume,
        cluster=cluster,
        threads=1,
        progress=progress,
    ) as finished:
        try:
            for (region, samples), tile in zip(parts, finished, strict=True):
                _add(film, region, tile.arrays["sums"], samples.stop)
                on_log(Log(tile.log))
        except KeyboardInterrupt:
            if partial := work.unfinished:
                _add(film, partial.tile, partial.sums, partial.counts)
            raise
        film.save(file)
    return film


def _add(film: Film, region: Tile, sums: Any, counts: Any) -> None:
    rows = slice(region.top, region.top + region.height)
    film.sums[rows] += sums
    film.counts[rows] = counts


def _parts(settings: Settings, paths: int) -> Iterator[_Part]:
    done = 0
    while done < settings.samples:
        samples = range(done, min(settings.samples, max(2 * done, _FIRST_PASS)))
        rows = max(1, paths // (settings.width * len(samples)))
        for top in range(0, settings.height, rows):
            yield _Part(Tile(0, top, settings.width, min(rows, settings.height - top)), samples)
        done = samples.stop


@dataclass
class _PartTracer:
    """Each thread makes its own tracer, once. Without `on_log`, the log goes with each tile."""

    scene: Scene
    settings: Settings
    parts: list[_Part]
    on_log: Callable[[Log], None] | None
    unfinished: Film | None = None
    _tracers: dict[int, tuple[Tracer, Log]] = field(default_factory=dict)

    def __call__(self, number: int, textures: Textures) -> tiles.Tile:
        if (thread := threading.get_ident()) not in self._tracers:
            log = Log()
            made = Tracer(self.scene, textures=textures, on_log=self.on_log or log.extend, **vars(self.settings))
            self._tracers[thread] = made, log
        (tracer, log), (region, samples) = self._tracers[thread], self.parts[number]
        film, tracer.settings = Film(region), replace(self.settings, samples=samples.stop)
        film.counts[:] = samples.start
        log.clear()
        self.unfinished = film
        tracer.render_as_prepared(film)
        self.unfinished = None
        return tiles.Tile({"sums": film.sums}, log.copy())


def _scene_inputs(scene: Scene, used: list[Material | None]) -> Any:
    numbers = {material: number for number, material in enumerate(used)}
    materials = [each and (each.is_light, bool(each.surface), bool(each.displacement)) for each in used]
    shapes = [(shape.geometry, numbers[shape.material], dict(shape.attributes)) for shape in scene.shapes]
    return materials, shapes, replace(scene, shapes=[], background=None, folders=[], warnings=[])
