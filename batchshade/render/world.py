"""A scene made ready for waves: its tables, and the stages' kernels. All threads share it."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from batchshade.assets.mesh_parts import check_triangles
from batchshade.bsdf.palette import Palette, components_of
from batchshade.jit.launch.lane_kernel import LaneKernel, packed
from batchshade.render import camera
from batchshade.render.instancing import sharing_kernels
from batchshade.render.ledger import Ledger
from batchshade.render.meshes import checked, displaced, triangle_count
from batchshade.render.primitives import Primitives
from batchshade.render.primvars import Tables, names_of
from batchshade.render.records import Gain
from batchshade.render.scatter import Depths, Lighting
from batchshade.render.scene import Scene, Shape
from batchshade.render.services import Services
from batchshade.render.settings import Settings
from batchshade.render.shade import OUTPUTS, Look, prepare_look
from batchshade.render.surface import Globals
from batchshade.runtime.batch import Batch
from batchshade.textures import Textures
from batchshade.tiles.store import digest

UNSHADED = 0  # the number of a look
# A light that reads no more than this shines alike from every point of a primitive, and in every direction.
_STEADY = {"surfacearea"}


class World:
    def __init__(
        self, scene: Scene, settings: Settings, ledger: Ledger, textures: Textures | None, earlier: World | None
    ) -> None:
        """Of an `earlier` one it keeps the trees, if the shapes are the same, and the textures that are loaded."""
        self.scene, self.settings, self.ledger = scene, settings, ledger
        picture = scene.camera, settings.width, settings.height
        self.folders = list(scene.folders)
        if textures is None and earlier and earlier.folders == self.folders:
            textures = earlier.renderer.textures
        self.renderer: Services = Services(scene, settings, textures)
        shapes = [shape._replace(geometry=checked(shape.geometry)) for shape in scene.shapes]
        check_triangles("the scene", sum(triangle_count(each.geometry, bool(each.displacement)) for each in shapes))
        self.digest: str = digest(geometries := list(map(self._geometry, shapes)))
        kept = earlier.renderer.primvars if earlier and earlier.digest == self.digest else None
        tables = kept or Tables(geometries, Primitives(geometries))
        self.renderer.primvars, primitives = tables, tables.primitives
        self.primitives: Primitives = primitives
        primitives.table["light_density"][:] = 0
        self.looks, self._numbers = [Look(None, {})], dict[Hashable, int]()
        looks = (Look(shape.material, shape.attributes, names_of(shape.geometry)) for shape in shapes)
        of_shapes = np.array([*map(self._look, looks)], np.int32)
        self.primitive_looks = np.append(of_shapes[primitives.shape], np.int32(UNSHADED))
        self.background = self._look(Look(scene.background, {}))
        if not settings.itemizes:  # a report is about each group as it was written
            shared = sharing_kernels(look.group for look in self.looks if look.group)
            self.looks = [look._replace(group=look.group and shared[look.group]) for look in self.looks]
        reads = [prepare_look(look, self.renderer, settings) for look in self.looks]
        self.wanted = frozenset(Globals._fields).intersection(Globals._fields if settings.view else set().union(*reads))
        is_light = np.array([bool(look.material and look.material.is_light) for look in self.looks])
        self.lights = np.flatnonzero(is_light[self.primitive_looks[:-1]] & (primitives.area > 0))
        self.lights_are_steady = all(reads[number] <= _STEADY for number in np.flatnonzero(is_light))
        self.lighting = Lighting(
            bool(len(self.lights)), self.background != UNSHADED and scene.background_resolution > 0
        )
        self.palette = self._palette()
        self.arrays: dict[str, Any] = primitives.arrays | {
            "lens": camera.lens_of(*picture, jitter=settings.jitter),
            "depths": packed(Depths, 1, last=scene.max_bounces, roulette=scene.rr_depth).words.T,
            "view scale": packed(Gain, 1, color=settings.view_scale).words.T,
        }

    def _geometry(self, shape: Shape) -> Any:
        if (group := shape.displacement) is None:
            return shape.geometry

        def move(batch: Batch) -> Any:
            batch.columns["time"] = Batch(time=self.settings.time).columns["time"]
            result = group.shade(batch, outputs="P", engine=self.settings.engine, renderer=self.renderer)
            self.ledger.note_log(result.log)
            return result["P"]

        return displaced(shape, self.scene.camera.eye, move)

    def _look(self, look: Look) -> int:
        """Its number. Shapes with one material and the same attributes and primvars are shaded together."""
        if not (look.material and look.material.surface):
            return UNSHADED
        key = look.material, id(look.attributes) if look.attributes else None, look.primvars
        if key not in self._numbers:
            self._numbers[key] = len(self.looks)
            self.looks.append(look._replace(group=look.material.surface))
        return self._numbers[key]

    def _palette(self) -> Palette:
        """Of every closure that any group can make, so that one kernel scatters at all the hits."""
        groups = dict.fromkeys(filter(None, (look.group for look in self.looks)))
        variants = [group.variant(OUTPUTS) for group in groups]
        if any(variant.traces for variant in variants):
            warnings.warn("the path tracer does not answer trace(), so its rays all miss", stacklevel=1)
        return Palette.of(map(components_of, variants))

    def kernel(self, body: Callable[..., Any], static: tuple[Hashable, ...], *inputs: Any) -> LaneKernel:
        with self.ledger.compiling:
            return _kernel(body, static, inputs, self.settings.lanes)


@functools.lru_cache(64)
def _kernel(
    body: Callable[..., Any], static: tuple[Hashable, ...], inputs: tuple[Any, ...], lanes: int | None
) -> LaneKernel:
    return LaneKernel(functools.partial(body, *static), *inputs, width=lanes)
