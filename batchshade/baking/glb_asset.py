"""A bake to one GLB file: the mesh, with a glTF material for each UDIM square."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.api import Group
from batchshade.assets.encoding import Encoding
from batchshade.assets.glb_material import COLORS, DIRECTIONS, PROPERTIES, GlbMaterial, Values
from batchshade.assets.glb_writer import GlbWriter, corner_rows
from batchshade.assets.vectors import unit
from batchshade.baking.destination import Layout, Written
from batchshade.baking.maps import Map
from batchshade.baking.material_asset import Image, MaterialAsset
from batchshade.baking.shading_models import Translation
from batchshade.baking.udims import UDIMS_ACROSS, middle_udims, own_udims
from batchshade.errors import InputError
from batchshade.support.drafts import drafting, replacing
from batchshade.tiles import Tile


class GlbAsset(MaterialAsset):
    def __init__(self, path: Path, name: str, group: Group, maps: Sequence[Map], depth: str, color_space: str) -> None:
        super().__init__(path, group, maps, Translation(maps), color_space)
        self._name, self._depth = name, depth

    def write(self, tiles: Iterable[Tile], layout: Layout) -> Written:
        assert layout.surface and layout.model
        spreads, triangles = self.survey(tiles, layout), layout.surface.triangles
        material, mesh, again = GlbMaterial(spreads, layout.model.meters_per_unit), triangles.mesh, iter(tiles)
        assert mesh.uvs is not None
        images = {name: self._image(material, name) for name in material.images}
        corners = corner_rows(mesh.vertices[mesh.faces], triangles.normals, *triangles.frame, mesh.uvs)
        udims = np.full(len(corners), 1001) if layout.surface.repeats else middle_udims(mesh.uvs)
        is_baked = np.isin(udims, layout.squares)
        # A triangle whose UVs have no area was never given a square, but is still a part of the shape.
        udims[~is_baked & ~triangles.has_area] = layout.squares[0]
        if left_out := np.count_nonzero(~is_baked & triangles.has_area):
            self.warnings.append(f"{left_out} triangles lie outside the squares that were baked, and are left out")
        if not layout.surface.repeats and (crossing := np.count_nonzero(own_udims(mesh.uvs)[is_baked] == 0)):
            self.warnings.append(f"{crossing} triangles cross the edge of a square, and show its last texels beyond it")
        if not np.isin(udims, layout.squares).any():
            raise InputError(f"cannot write '{self.path}': no triangle lies in the squares that were baked")
        writer = GlbWriter(self._name, layout.model.up_axis, layout.model.meters_per_unit, repeats=layout.surface.wraps)
        for udim in layout.squares:
            with drafting(self.scratch / f"{name}.png" for name in images) as drafts:
                self.write_images(again, layout, dict(zip(drafts, images.values(), strict=True)), spreads)
                pngs = {name: Path(draft.path).read_bytes() for name, draft in zip(images, drafts, strict=True)}
            if len(own := corners[udims == udim]):
                up, across = divmod(udim - 1001, UDIMS_ACROSS)
                own[..., -2:] += -across, up
                writer.add(f"{self._name}_{udim}" if layout.is_set else self._name, own, material, pngs)
        with replacing(self.path, scratch=self.scratch) as (draft,):
            writer.write(draft)
        return Written({"glb": [self.path]}, [*self.warnings, *material.losses()])

    def _image(self, material: GlbMaterial, name: str) -> Image:
        scales = {each: material.scales[each] for each in material.images[name]}
        channels = 4 if any(PROPERTIES[each].channel == 3 for each in scales) else 3
        encoding = Encoding(self._depth, is_color=any(each in COLORS for each in scales))
        return Image(channels, encoding, functools.partial(_packed, scales, channels, encoding))


def _packed(scales: Mapping[str, float], channels: int, image: Encoding, values: Mapping[str, Values]) -> NDArray[Any]:
    """A channel that holds nothing is 1, since its factor multiplies it."""
    parts = {
        name: Encoding(image.depth, name in COLORS, name in DIRECTIONS).encode(
            unit(values[name]) if name in DIRECTIONS else values[name] / np.float32(scale)
        )
        for name, scale in scales.items()
    }
    (count,) = np.broadcast_shapes(*map(len, parts.values()))
    pixels = np.full((count, channels), np.iinfo(image.dtype).max, image.dtype)
    for name, part in parts.items():
        pixels[:, PROPERTIES[name].channel :][:, : part.shape[1]] = part
    return pixels
