"""A bake to a folder, with an image for each map."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from batchshade.assets.images import ImageWriter
from batchshade.baking.bands import LOST
from batchshade.baking.destination import Layout, Written
from batchshade.baking.maps import Map
from batchshade.baking.mip_maps import TextureWriter
from batchshade.support.drafts import Draft, replacing
from batchshade.tiles import Tile


def writer_for(draft: Draft) -> type[ImageWriter]:
    return TextureWriter if draft.name.endswith(".tx") else ImageWriter


class ImageFolder:
    def __init__(
        self,
        folder: Path,
        name: str,
        maps: Sequence[Map],
        format: str,
        depth: str,
        normals: str | None,
        color_space: str,
    ) -> None:
        self._folder, self._name, self._format, self.scratch = folder, name, format, folder / f".{name}.tiles"
        self.encodings = {each: each.encoding(depth)._replace(color_space=color_space) for each in maps}
        self.in_rec709 = [each for each in maps if self.encodings[each].is_srgb and each.channels == 3]
        self.in_tangent_space = [
            each for each in maps if each.is_direction and (normals == "tangent" if normals else each.is_material_input)
        ]
        self._lost = np.zeros((len(maps), 2), np.int64)

    def first_file(self, layout: Layout) -> Path:
        return self._file(next(iter(self.encodings)), layout.squares[0], layout)

    def write(self, tiles: Iterable[Tile], layout: Layout) -> Written:
        maps, arriving = self.encodings, iter(tiles)
        paths = [self._file(each, udim, layout) for udim in layout.squares for each in maps]
        with replacing(*paths, scratch=self.scratch) as drafts:
            for start in range(0, len(drafts), len(maps)):
                with contextlib.ExitStack() as stack:
                    writers = {
                        each.name: stack.enter_context(writer_for(draft)(draft, layout.size, each.channels, maps[each]))
                        for each, draft in zip(maps, drafts[start:], strict=False)
                    }
                    for tile in islice(arriving, layout.bands):
                        self._lost += tile.arrays[LOST]
                        for name, writer in writers.items():
                            writer.write(tile.arrays[name])
        return Written({each.name: paths[at :: len(maps)] for at, each in enumerate(maps)}, list(self._losses()))

    def _file(self, each: Map, udim: int, layout: Layout) -> Path:
        return self._folder / layout.file_name(f"{self._name}_{each.name}", udim, self._format)

    def _losses(self) -> Iterator[str]:
        for (each, encoding), (clipped, nans) in zip(self.encodings.items(), self._lost, strict=True):
            if clipped:
                yield f"{clipped} values of '{each.name}' do not fit {encoding.depth} pixels, and were clipped"
            if nans:
                written = "as they are" if encoding.dtype.kind == "f" else "as 0"
                yield f"{nans} values of '{each.name}' are NaN, and were written {written}"
