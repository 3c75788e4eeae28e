"""Textures as `.tx` files: tiled TIFFs with mip levels."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.images import ImageWriter
from batchshade.support.drafts import writing_to

_TILE = 64


class TextureWriter(ImageWriter):
    """Each level waits in a plain file beside the draft, from which the next one is made."""

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            super().__exit__(failure)
        finally:
            draft = Path(self.draft.path)
            for spool in draft.parent.glob(f"{draft.stem}.level-*"):
                spool.unlink()

    def write(self, rows: NDArray[Any]) -> None:
        with writing_to(self.draft.name), open(self._spool(self.size), "ab") as file:
            file.write(rows.tobytes())

    def finish(self) -> None:
        self.open("Create")
        while True:
            width, height = self.size
            for top in range(0, height, _TILE):
                rows = self._read(self.size, top, min(top + _TILE, height))
                self.check(self.output.write_tiles(0, width, top, top + len(rows), 0, 1, rows))
            if width == height == 1:
                return super().finish()
            self.size = max(1, width // 2), max(1, height // 2)
            self.open("AppendSubimage")
            for top in range(0, self.size[1], _TILE // 2):
                bottom = min(top + _TILE // 2, self.size[1])
                rows = self.encoding.decode(self._read((width, height), 2 * top, min(2 * bottom + 1, height)))
                rows = _halved(_halved(rows, height, range(top, bottom)).swapaxes(0, 1), width, range(self.size[0]))
                self.write(self.encoding.encode(rows.swapaxes(0, 1)))

    def spec(self) -> Any:
        spec = super().spec()
        spec.tile_width, spec.tile_height, spec.tile_depth = _TILE, _TILE, 1
        spec.attribute("textureformat", "Plain Texture")
        spec.attribute("wrapmodes", "black,black")
        return spec

    def _spool(self, size: tuple[int, int]) -> str:
        """None is removed until the end: the room that it freed could hide a write that had failed."""
        return f"{os.path.splitext(self.draft.path)[0]}.level-{size[0]}x{size[1]}"

    def _read(self, size: tuple[int, int], top: int, bottom: int) -> NDArray[Any]:
        dtype, row = self.encoding.dtype, size[0] * self.channels
        values = np.fromfile(self._spool(size), dtype, (bottom - top) * row, offset=top * row * dtype.itemsize)
        return values.reshape(bottom - top, size[0], self.channels)


def _halved(rows: NDArray[np.float32], length: int, wanted: range) -> NDArray[np.float32]:
    """Rows of the next level, each the mean of the area that it covers. `rows` starts at twice `wanted.start`."""
    if length == 1:
        return rows
    first, second = (rows[start::2][: len(wanted)] for start in (0, 1))
    if length % 2 == 0:
        return first * np.float32(0.5) + second * np.float32(0.5)
    index, half = np.array(wanted, np.float32)[:, None, None], length // 2
    mean: NDArray[np.float32] = (first * (half - index) + second * half + rows[2::2] * (index + 1)) / length
    return mean
