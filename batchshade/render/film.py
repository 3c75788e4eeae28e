"""The samples gathered so far, and the picture that they make."""

from __future__ import annotations

import os
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.encoding import Encoding
from batchshade.assets.images import FOR_DISPLAY, save_image
from batchshade.errors import InputError
from batchshade.render.accumulate import add_to_pixels
from batchshade.stdlib.color.working_space import converted
from batchshade.support.files import FilePath

_MAX_PIXELS = 1 << 28


class Tile(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class Film:
    """A tile of the picture. `sums` and `counts` are all its state: save them, put them back, and rendering resumes.

    `color_space` is the working space that its colours are in.
    """

    def __init__(self, tile: Tile, color_space: str = "Rec709") -> None:
        self.tile = tile = Tile(*tile)
        self.color_space = color_space
        if min(tile) < 0 or not 0 < tile.width * tile.height <= _MAX_PIXELS:
            raise InputError(f"a film has from 1 to {_MAX_PIXELS:,} pixels, none at a negative place, unlike {tile}")
        self.sums, self.counts = np.zeros((tile.height, tile.width, 3)), np.zeros((tile.height, tile.width), np.int32)
        self._lock = threading.Lock()

    def add(self, pixels: NDArray[np.int32], radiance: NDArray[np.float32], samples: int) -> None:
        with self._lock:
            # They may have been replaced by saved ones, of any layout.
            self.sums, self.counts = (
                np.require(self.sums, np.float64, ["C", "W"]),
                np.require(self.counts, np.int32, ["C", "W"]),
            )
            add_to_pixels(self.sums, self.counts, pixels, len(pixels), radiance, samples)

    @property
    def pixels(self) -> NDArray[np.float32]:
        """Linear colours, of shape (height, width, 3). A pixel with no samples is black."""
        return np.divide(self.sums, np.maximum(self.counts, 1)[..., None], out=np.empty(self.sums.shape, np.float32))

    def save(self, path: FilePath) -> None:
        """In the format that the name ends in: sRGB for PNG, JPEG and GIF, and otherwise linear half floats."""
        depth = "uint8" if os.fspath(path).lower().endswith(FOR_DISPLAY) else "half"
        encoding = Encoding(depth, is_color=True, color_space=self.color_space)
        pixels = converted(self.pixels, self.color_space, "Rec709") if encoding.is_srgb else self.pixels
        save_image(path, encoding.encode(pixels), encoding)
