"""Outputs as image files."""

from __future__ import annotations

import os
import zlib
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
# At the default levels, writing takes longer than shading.
_EFFORTS = {"openexr": ("compression", "zip:1"), "png": ("png:compressionLevel", 4)}
_MIN_SAVING = 0.15
_SAMPLED_ROWS, _MIN_SAMPLED_HEIGHT = 16, 512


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
        if effort := _EFFORTS.get(self._writer.format_name()):
            self._spec.attribute(*effort)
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
        if writer.format_name() == "openexr" and self._spec.format == "float" and _hardly_compresses(pixels):
            self._spec.attribute("compression", "none")
        if not (writer.open(self._file, self._spec) and writer.write_image(pixels) and writer.close()):
            raise InputError(f"cannot write '{self._file}': {writer.geterror()}")

    def _to_srgb(self, rows: NDArray[np.float32]) -> None:
        converted = self._oiio.ImageBufAlgo.colorconvert(self._oiio.ImageBuf(rows), "linear", "sRGB")
        if converted.has_error:
            raise InputError(f"cannot write '{self._file}' as sRGB: {converted.geterror()}")
        rows[:] = converted.get_pixels("float")


def _hardly_compresses(pixels: NDArray[Any]) -> bool:
    """Noise in 32-bit floats does not, and trying takes longer than shading it. This follows the steps of EXR's zip."""
    if len(pixels) < _MIN_SAMPLED_HEIGHT:
        return False
    planar = np.ascontiguousarray(pixels[:: len(pixels) // _SAMPLED_ROWS].transpose(0, 2, 1), np.float32)
    differences = np.diff(planar.view(np.uint8).reshape(-1, 2).T.ravel())
    return len(zlib.compress(differences.tobytes(), 1)) > (1 - _MIN_SAVING) * len(differences)
