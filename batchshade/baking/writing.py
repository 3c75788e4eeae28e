"""Image files written a band of rows at a time, through OpenImageIO."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from batchshade.baking.encoding import Encoding
from batchshade.errors import InputError

# The depths that each format holds, the default first.
FORMATS = {"png": ("uint8", "uint16"), "exr": ("float", "half"), "tx": ("half", "uint8", "uint16", "float")}
# zlib's default effort takes longer than shading does, for files a little smaller.
_COMPRESSIONS = {"png": "pngfast", "openexr": "zip:1", "tiff": "zip:1"}
_TX_TILE, _PNG_BUFFER = 64, 1 << 18


class ImageWriter:
    """Rows are given from the top, already encoded. `path` may have any extension."""

    def __init__(self, path: Path, format_: str, size: tuple[int, int], channels: int, encoding: Encoding) -> None:
        self.path, self._channels, self._encoding = path, channels, encoding
        self._output: Any = oiio.ImageOutput.create(format_)
        self._size, self._row = size, 0

    def write(self, rows: NDArray[Any]) -> None:
        if not self._row:
            self._open("Create")
        self._check(self._output.write_scanlines(self._row, self._row + len(rows), 0, np.ascontiguousarray(rows)))
        self._row += len(rows)

    def finish(self) -> None:
        self._check(self._output.close())

    def abandon(self) -> None:
        if self._output.format_name() == "png" and 0 < self._row < self._size[1]:
            # libpng prints a complaint if it is closed before its buffer has once filled, which noise brings about.
            rows = min(self._size[1] - self._row, _PNG_BUFFER // self._size[0] + 1)
            noise = np.random.default_rng(0).integers(0, 256, (rows, self._size[0], self._channels), np.uint8)
            self._output.write_scanlines(self._row, self._row + rows, 0, noise)
        self._output.close()
        self._output.geterror()
        self.path.unlink(missing_ok=True)

    def _open(self, mode: str) -> None:
        self._check(self._output.open(str(self.path), self._spec(), mode))

    def _spec(self) -> Any:
        encoding = self._encoding
        spec = oiio.ImageSpec(*self._size, self._channels, encoding.depth)
        # A fourth number is data like the others: nothing may be multiplied or divided by it.
        spec.attribute("oiio:UnassociatedAlpha", 1)
        color_space = "srgb_rec709_scene" if encoding.is_srgb else "lin_rec709_scene"
        spec.attribute("oiio:ColorSpace", color_space if encoding.is_color else "data")
        if compression := _COMPRESSIONS.get(self._output.format_name()):
            spec.attribute("compression", compression)
        if self._output.format_name() == "jpeg":
            spec.attribute("jpeg:subsampling", "4:4:4")
        spec.attribute("DateTime", "")
        return spec

    def _check(self, succeeded: bool) -> None:
        if not succeeded:
            raise InputError(f"cannot write '{self.path}': {self._output.geterror()}")


class TextureWriter(ImageWriter):
    """A tiled TIFF with mip levels. Each level waits in a plain file, from which the next one is made."""

    def write(self, rows: NDArray[Any]) -> None:
        with open(self._spool(self._size), "ab" if self._row else "wb") as file:
            file.write(rows.tobytes())
        self._row += len(rows)

    def finish(self) -> None:
        self._open("Create")
        while True:
            (width, height), spool = self._size, self._spool(self._size)
            for top in range(0, height, _TX_TILE):
                rows = self._read(self._size, top, min(top + _TX_TILE, height))
                self._check(self._output.write_tiles(0, width, top, top + len(rows), 0, 1, rows))
            if width == height == 1:
                return super().finish()
            self._size, self._row = (max(1, width // 2), max(1, height // 2)), 0
            self._open("AppendSubimage")
            for top in range(0, self._size[1], _TX_TILE // 2):
                bottom = min(top + _TX_TILE // 2, self._size[1])
                rows = self._encoding.decode(self._read((width, height), 2 * top, min(2 * bottom + 1, height)))
                rows = _halved(_halved(rows, height, range(top, bottom)).swapaxes(0, 1), width, range(self._size[0]))
                self.write(self._encoding.encode(rows.swapaxes(0, 1))[0])
            spool.unlink()

    def _spec(self) -> Any:
        spec = super()._spec()
        spec.tile_width, spec.tile_height, spec.tile_depth = _TX_TILE, _TX_TILE, 1
        spec.attribute("textureformat", "Plain Texture")
        spec.attribute("wrapmodes", "black,black")
        spec.attribute("tiff:half", 1)
        if self._size[0] * self._size[1] * self._channels * self._encoding.dtype.itemsize > 2 << 30:
            spec.attribute("tiff:bigtiff", 1)
        return spec

    def _spool(self, size: tuple[int, int]) -> Path:
        return self.path.with_name(f"{self.path.name}.{size[0]}x{size[1]}")

    def _read(self, size: tuple[int, int], top: int, bottom: int) -> NDArray[Any]:
        dtype, row = self._encoding.dtype, size[0] * self._channels
        values = np.fromfile(self._spool(size), dtype, (bottom - top) * row, offset=top * row * dtype.itemsize)
        return values.reshape(bottom - top, size[0], self._channels)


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
