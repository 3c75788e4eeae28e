"""Shading one band of rows into encoded pixels: the part of a bake that runs on threads or workers."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchshade.api import Group
from batchshade.assets.encoding import Encoding
from batchshade.baking.maps import Map
from batchshade.baking.mesh_points import MeshPoints
from batchshade.baking.mesh_surface import MeshSurface
from batchshade.baking.surfaces import Band, Texels, cover_square
from batchshade.runtime.batch import Batch
from batchshade.runtime.journal import LogEntry
from batchshade.runtime.renderer import Renderer
from batchshade.textures import Textures
from batchshade.tiles import Tile
from batchshade.types import Type

# The array of a tile that counts, for each map, the values that were clipped and those that are NaN.
LOST = "#lost"


@dataclass
class BandShader:
    group: Group
    renderer: Renderer
    options: Mapping[str, Any]  # of `Group.shade`
    maps: Mapping[Map, Encoding]
    in_tangent_space: Sequence[Map]
    texels: Texels
    bands: Sequence[Band]
    surface: MeshSurface | None

    def __call__(self, number: int, textures: Textures) -> Tile:
        band = self.bands[number]
        coverage = self.surface.cover(band, self.texels) if self.surface else cover_square(band, self.texels)
        # The extra row stays zero, for the texels that nothing covers.
        sums = {each: np.zeros((coverage.shaded + 1, each.channels), np.float32) for each in self.maps}
        counts = np.zeros((coverage.shaded + 1, 1), np.float32)
        log: list[LogEntry] = []
        outputs = list(dict.fromkeys(each.output for each in self.maps))
        with np.errstate(all="ignore"):
            for batch, texels, on_mesh in coverage.samples:
                renderer = self._renderer_for(textures, on_mesh)
                result = self.group.shade(batch, outputs=outputs, renderer=renderer, **self.options)
                log += result.log
                counts[:-1][texels] += 1
                for each, total in sums.items():
                    values = result[each.output].reshape(batch.size, -1)
                    if on_mesh and each in self.in_tangent_space:
                        values = on_mesh.in_tangent_space(values)
                    total[:-1][texels] += values
            arrays, lost = {}, []
            for each, total in sums.items():
                if self.texels.samples > 1:
                    total /= np.maximum(counts, 1)
                if each in self.in_tangent_space:
                    total[-1] = 0, 0, 1
                pixels = self.maps[each].encode(total)
                pixels = pixels[:-1] if coverage.source is None else pixels.take(coverage.source, axis=0)
                arrays[each.name] = pixels.reshape(len(band.rows), self.texels.width, -1)
                lost.append(self.maps[each].losses(total))
        return Tile(arrays | {LOST: np.array(lost)}, log)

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
