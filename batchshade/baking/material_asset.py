"""What a bake to a GLB and one to a MaterialX document share.

Whether a value is a constant or an image, and by what it is scaled, is known only when every texel has been shaded. So
the tiles hold floats, and are read twice.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.api import Group
from batchshade.assets.encoding import Encoding
from batchshade.assets.glb_material import Spread, Values
from batchshade.baking.bands import COVERED, LOST
from batchshade.baking.destination import Layout
from batchshade.baking.image_folder import writer_for
from batchshade.baking.maps import Map
from batchshade.baking.shading_models import Translation
from batchshade.errors import InputError
from batchshade.stdlib.color.working_space import converted
from batchshade.support.drafts import Draft
from batchshade.tiles import Tile

_LARGEST = 1e18  # so that the product of two values is finite


class Image(NamedTuple):
    """`pixels` gives its encoded channels from the material's values."""

    channels: int
    encoding: Encoding
    pixels: Callable[[Mapping[str, Values]], NDArray[Any]]


class MaterialAsset:
    """The material's values are glTF's properties if there is a `translation`, and otherwise the maps as they are."""

    def __init__(
        self, path: Path, group: Group, maps: Sequence[Map], translation: Translation | None, color_space: str
    ) -> None:
        self.path, self.scratch, self._translation = path, path.with_name(f".{path.name}.tiles"), translation
        if translation and not translation.inputs:
            raise InputError(
                f"cannot write '{path}': '{group.network.layers[-1].name}' has no output that is named like an input "
                "of a shading model, such as base_color or roughness"
            )
        directions = [each for each in maps if each.is_direction or (translation and translation.is_direction(each))]
        # An output that is not typed as a normal holds a tangent-space direction already.
        self.in_tangent_space = [each for each in directions if each.is_direction]
        self.in_rec709 = [each for each in maps if each.is_color and each.channels == 3 and each not in directions]
        self._constants = {
            each: converted(value, color_space, "Rec709") if each in self.in_rec709 else value
            for each, value in _constants(group, maps).items()
            if each not in self.in_tangent_space
        }
        self.encodings = {each: Encoding("float") for each in maps if each not in self._constants}
        self.warnings: list[str] = []

    def first_file(self, layout: Layout) -> Path:
        return self.path

    def survey(self, tiles: Iterable[Tile], layout: Layout) -> dict[str, Spread]:
        """Of each of the material's values, over the texels that the surface covers."""
        self._solid = _solid_thickness(layout)
        totals: dict[str, list[Any]] = {}
        count, lost, nans = 0, set[str](), np.zeros(len(self.encodings), np.int64)
        for tile in tiles:
            nans += tile.arrays[LOST][:, 1]
            if not (texels := int(np.count_nonzero(tile.arrays[COVERED]))):
                continue
            count, shaded = count + texels, self._shaded(tile)
            lost |= self._translation.lost(shaded) if self._translation else set()
            for name, rows in self._values(shaded).items():
                columns = np.ascontiguousarray(rows.T)  # which NumPy reduces many times faster
                least, most, total = totals.get(name, (np.inf, -np.inf, 0))
                least, most = np.minimum(least, columns.min(axis=1)), np.maximum(most, columns.max(axis=1))
                totals[name] = [least, most, total + columns.mean(axis=1, dtype=float) * texels]
        if not count:
            raise InputError(f"cannot write '{self.path}': the mesh's UVs cover no texel at this resolution")
        if lost:
            names = ", ".join(f"'{name}'" for name in sorted(lost))
            self.warnings.append(
                f"glTF's material has no exact place for {names}, so '{self.path}' will look different"
            )
        broken = [each.name for each, number in zip(self.encodings, nans, strict=True) if number]
        broken += [each.name for each, value in self._constants.items() if np.isnan(value).any()]
        self.warnings += [f"values of '{name}' are NaN, and were written as 0" for name in broken]
        return {
            name: Spread(least, most, np.float32(total / count).clip(least, most))
            for name, (least, most, total) in totals.items()
        }

    def write_images(
        self, tiles: Iterator[Tile], layout: Layout, images: Mapping[Draft, Image], spreads: Mapping[str, Spread]
    ) -> None:
        """Those of the next square. Beyond the padding they hold their mean, so that mip levels do not darken."""
        means = {name: spread.mean[None] for name, spread in spreads.items()}
        with contextlib.ExitStack() as stack:
            writers = [
                stack.enter_context(writer_for(draft)(draft, layout.size, image.channels, image.encoding))
                for draft, image in images.items()
            ]
            for tile in islice(tiles, layout.bands if images else 0):
                covered, values = tile.arrays[COVERED], self._values(self._shaded(tile))
                for writer, image in zip(writers, images.values(), strict=True):
                    pixels = np.tile(image.pixels(means), (*covered.shape, 1))
                    pixels[covered] = image.pixels(values)
                    writer.write(pixels)

    def _shaded(self, tile: Tile) -> dict[Map, Values]:
        """A row for each texel that is covered, or one for all."""
        covered = tile.arrays[COVERED].ravel()
        varying = {
            each: tile.arrays[each.name].reshape(len(covered), -1).compress(covered, 0) for each in self.encodings
        }
        return {each: _finite(rows) for each, rows in (self._constants | varying).items()}

    def _values(self, shaded: Mapping[Map, Values]) -> dict[str, Values]:
        if not self._translation:
            return {each.name: rows for each, rows in shaded.items()}
        with np.errstate(all="ignore"):
            return {name: _finite(rows) for name, rows in self._translation.as_gltf(shaded, self._solid).items()}


def _finite(rows: Values) -> Values:
    return np.where(np.isnan(rows), 0, rows.clip(-_LARGEST, _LARGEST))


def _constants(group: Group, maps: Sequence[Map]) -> dict[Map, Values]:
    """The maps that the compiler has folded, which need not be shaded. They are most of a material's inputs."""
    results = iter(group.variant([each.output for each in maps]).function.results)
    nodes = {each: list(islice(results, each.channels)) for each in maps}
    return {
        each: np.array([[node.data for node in own]], np.float32)
        for each, own in nodes.items()
        if all(node.op == "const" for node in own)
    }


def _solid_thickness(layout: Layout) -> float:
    """A rasteriser refracts light through this much of a solid, having no far side to find."""
    return float(np.median(np.ptp(layout.surface.triangles.mesh.vertices, axis=0)) / 2) if layout.surface else 1.0
