"""Outputs as image files."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.cli.shade.grid import BAND_POINTS, Grid
from batchshade.errors import InputError
from batchshade.runtime.columns import shape_of
from batchshade.types import Type

DATA_FORMATS = ("uint8", "uint16", "half", "float")
# Viewers take these formats to hold sRGB.
_FOR_DISPLAY = (".jpg", ".jpeg", ".gif", ".png")


class Image:
    """A channel for each scalar of an output. What can be refused is refused here, before any shading."""

    def __init__(self, file: str, type_: Type, grid: Grid, data_format: str) -> None:
        import OpenImageIO

        self._oiio, self._file, self._grid = OpenImageIO, file, grid
        self._writer: Any = OpenImageIO.ImageOutput.create(file)
        if self._writer is None:
            OpenImageIO.geterror()
            raise InputError(f"cannot write '{file}': its extension names no image format")
        if not os.path.isdir(os.path.dirname(file) or "."):
            raise InputError(f"cannot write '{file}': there is no such folder")
        own_format = "float32" if type_.is_float_based else "int32"
        self._spec = OpenImageIO.ImageSpec(grid.width, grid.height, type_.size, data_format or own_format.strip("32"))
        if self._writer.format_name() in ("openexr", "tiff"):
            self._spec.attribute("compression", "zip:1")  # at the default level, writing takes longer than shading
        try:
            self._pixels: NDArray[Any] = np.empty((grid.size, *shape_of(type_)), own_format)
        except MemoryError:
            raise InputError(f"there is no memory for '{file}' at {grid.width} by {grid.height}") from None

    def rows(self, band: range) -> NDArray[Any]:
        return self._pixels[band.start : band.stop]

    def write(self) -> None:
        width, height = self._grid.width, self._grid.height
        pixels = self._pixels.reshape(height, width, -1)
        if self._file.lower().endswith(_FOR_DISPLAY) and pixels.dtype.kind == "f":
            step = max(1, BAND_POINTS // width)
            for top in range(0, height, step):
                self._to_srgb(pixels[top : top + step])
        writer = self._writer
        if not (writer.open(self._file, self._spec) and writer.write_image(pixels) and writer.close()):
            raise InputError(f"cannot write '{self._file}': {writer.geterror()}")

    def _to_srgb(self, rows: NDArray[np.float32]) -> None:
        converted = self._oiio.ImageBufAlgo.colorconvert(self._oiio.ImageBuf(rows), "linear", "sRGB")
        if converted.has_error:
            raise InputError(f"cannot write '{self._file}' as sRGB: {converted.geterror()}")
        rows[:] = converted.get_pixels("float")
