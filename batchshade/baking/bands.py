"""Shading one band of rows into encoded pixels: the part of a bake that runs on threads or workers."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchshade.api import Group
from batchshade.assets.encoding import Encoding
from batchshade.baking.maps import Map, outputs_of
from batchshade.baking.mesh_points import MeshPoints
from batchshade.baking.mesh_surface import MeshSurface
from batchshade.baking.surfaces import Band, Texels, cover_square
from batchshade.runtime.batch import Batch
from batchshade.runtime.journal import LogEntry
from batchshade.runtime.renderer import Renderer
from batchshade.stdlib.color.working_space import converted
from batchshade.support.forks import cached_property
from batchshade.textures import Textures
from batchshade.tiles import Tile
from batchshade.tiles.inputs import operations_in
from batchshade.types import Type

# The array of a tile that counts, for each map, the values that were clipped and those that are NaN.
LOST = "#lost"
# The one that says which texels the surface or its padding covers.
COVERED = "#covered"


def needs_mesh_rays(group: Group, renderer: Renderer) -> bool:
    """Not if the caller answers rays in a way of their own."""
    is_answered = group.options.glue.tracer or getattr(renderer.trace, "__func__", None) is not Renderer.trace
    return "trace" in operations_in([group]) and not is_answered


@dataclass
class BandShader:
    group: Group
    renderer: Renderer
    options: Mapping[str, Any]  # of `Group.shade`
    maps: Mapping[Map, Encoding]
    in_tangent_space: Sequence[Map]
    in_rec709: Sequence[Map]
    texels: Texels
    bands: Sequence[Band]
    surface: MeshSurface | None

    @cached_property
    def shaded_group(self) -> Group:
        """Made where it is used, since a worker cannot be sent the address of a tree."""
        if self.surface and needs_mesh_rays(self.group, self.renderer):
            from batchshade.baking.mesh_rays import with_mesh_rays  # the path tracer is slow to import

            return with_mesh_rays(self.group, self.surface.triangles)
        return self.group

    def __call__(self, number: int, textures: Textures) -> Tile:
        band = self.bands[number]
        coverage = self.surface.cover(band, self.texels) if self.surface else cover_square(band, self.texels)
        # The extra row stays zero, for the texels that nothing covers.
        sums = {each: np.zeros((coverage.shaded + 1, each.channels), np.float32) for each in self.maps}
        counts = np.zeros((coverage.shaded + 1, 1), np.float32)
        log: list[LogEntry] = []
        outputs = outputs_of(self.maps)
        with np.errstate(all="ignore"):
            for batch, texels, on_mesh in coverage.samples:
                renderer = self._renderer_for(textures, on_mesh)
                result = self.shaded_group.shade(batch, outputs=outputs, renderer=renderer, **self.options)
                log += result.log
                counts[:-1][texels] += 1
                for each, total in sums.items():
                    values = result[each.output].reshape(batch.size, -1)
                    if on_mesh and each in self.in_tangent_space:
                        values = on_mesh.in_tangent_space(values, is_square=each.is_material_input)
                    total[:-1][texels] += values
            arrays, lost = dict[str, Any](), []
            for each, total in sums.items():
                if self.texels.samples > 1:
                    total /= np.maximum(counts, 1)
                if each in self.in_tangent_space:
                    total[-1] = 0, 0, 1
                if each in self.in_rec709:
                    total = converted(total, self.renderer.color_space, "Rec709")
                pixels = self.maps[each].encode(total)
                pixels = pixels[:-1] if coverage.source is None else pixels.take(coverage.source, axis=0)
                arrays[each.name] = pixels.reshape(len(band.rows), self.texels.width, -1)
                lost.append(self.maps[each].losses(total))
        covered = np.ones(coverage.shaded, bool) if coverage.source is None else coverage.source >= 0
        arrays |= {LOST: np.array(lost, np.int64).reshape(-1, 2), COVERED: covered.reshape(len(band.rows), -1)}
        return Tile(arrays, log)

    def _renderer_for(self, textures: Textures, on_mesh: MeshPoints | None) -> Renderer:
        """A copy of the caller's, whose own userdata comes before the mesh's primvars."""
        renderer = copy.copy(self.renderer)
        renderer.textures = textures
        own_userdata = copy.copy(renderer).get_userdata  # its own method would make a cycle, and keep the points alive

        def get_userdata(batch: Batch, name: str, type_: Type) -> Any:
            value = own_userdata(batch, name, type_)
            return on_mesh.primvar(name, type_) if on_mesh and value is None else value

        vars(renderer)["get_userdata"] = get_userdata
        return renderer
