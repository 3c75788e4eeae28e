"""Outputs as image files."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.encoding import Encoding
from batchshade.assets.images import FOR_DISPLAY, check_image, write_image
from batchshade.cli.shade.grid import BAND_POINTS, Grid
from batchshade.errors import InputError
from batchshade.runtime.columns import shape_of
from batchshade.stdlib.color.working_space import converted
from batchshade.support.drafts import Draft
from batchshade.types import Type


class Image:
    """A channel for each scalar of an output. What can be refused is refused here, before any shading."""

    def __init__(self, file: str, type_: Type, grid: Grid, depth: str, color_space: str) -> None:
        self.file, self._grid, self._depth = file, grid, depth
        is_color = type_.base == "color" and type_.size == 3
        self._color_space = color_space if is_color else "Rec709"
        # An EXR has no signed integers.
        wanted = depth or ("float" if type_.is_float_based or file.lower().endswith(".exr") else "int32")
        stored = check_image(file, type_.size, wanted)
        if depth and stored != depth:
            raise InputError(f"cannot write '{file}': its format cannot hold the {depth} that -d asks for")
        is_srgb = type_.is_float_based and file.lower().endswith(FOR_DISPLAY)
        # As in testshade, whole numbers in any other format stay linear, and no label says that.
        as_shaded = Encoding(wanted, is_color and wanted in ("half", "float"), color_space=color_space)
        self._encoding = Encoding(stored, is_color=True) if is_srgb else as_shaded
        try:
            own_format = "float32" if type_.is_float_based else "int32"
            self._values: NDArray[Any] = np.empty((grid.size, *shape_of(type_)), own_format)
        except MemoryError:
            raise InputError(f"there is no memory for '{file}' at {grid.width} by {grid.height}") from None

    def rows(self, band: range) -> NDArray[Any]:
        return self._values[band.start : band.stop]

    def write(self, draft: Draft) -> None:
        pixels = values = self._values.reshape(self._grid.height, self._grid.width, -1)
        if self._encoding.is_srgb:
            pixels, step = np.empty(values.shape, self._encoding.dtype), max(1, BAND_POINTS // self._grid.width)
            for rows in (slice(top, top + step) for top in range(0, len(values), step)):
                pixels[rows, :, :3] = self._encoding.encode(converted(values[rows, :, :3], self._color_space, "Rec709"))
                pixels[rows, :, 3:] = Encoding(self._encoding.depth).encode(values[rows, :, 3:])
        elif self._encoding.dtype.kind == "f":
            pixels = values.astype(np.float32, copy=False)
            if self._depth and values.dtype.kind == "i":  # as in testshade, -d makes an int a fraction of its range
                pixels /= 2**31
        write_image(draft, pixels, self._encoding)
