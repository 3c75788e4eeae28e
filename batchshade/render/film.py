"""The samples gathered so far, and the picture that they make."""

from __future__ import annotations

import os
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError
from batchshade.render.accumulate import add_to_pixels
from batchshade.support.files import FilePath

_FOR_DISPLAY = (".png", ".jpg", ".jpeg", ".gif")
_MAX_PIXELS, _LARGEST_HALF = 1 << 28, 65504
_LINEAR = np.linspace(0, 1, 1 << 16)
_SRGB = np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055)
_SRGB_BYTES = np.rint(255 * _SRGB).astype(np.uint8)


class Tile(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class Film:
    """A tile of the picture. `sums` and `counts` are all its state: save them, put them back, and rendering resumes."""

    def __init__(self, tile: Tile) -> None:
        self.tile = tile = Tile(*tile)
        if min(tile) < 0 or not 0 < tile.width * tile.height <= _MAX_PIXELS:
            raise InputError(f"a film has from 1 to {_MAX_PIXELS:,} pixels, none at a negative place, unlike {tile}")
        self.sums, self.counts = np.zeros((tile.height, tile.width, 3)), np.zeros((tile.height, tile.width), np.int32)
        self._lock = threading.Lock()

    def add(self, pixels: NDArray[np.int32], radiance: NDArray[np.float32], samples: int) -> None:
        with self._lock:
            add_to_pixels(self.sums.reshape(-1, 3), self.counts.ravel(), pixels, radiance, samples)

    @property
    def pixels(self) -> NDArray[np.float32]:
        """Linear colours, of shape (height, width, 3). A pixel with no samples is black."""
        return np.divide(self.sums, np.maximum(self.counts, 1)[..., None], out=np.empty(self.sums.shape, np.float32))

    def save(self, path: FilePath) -> None:
        """In the format that the name ends in: sRGB for PNG, JPEG and GIF, and otherwise linear half floats."""
        import OpenImageIO

        file, pixels, writer = os.fspath(path), self.pixels, image_writer(path)
        is_shown = file.lower().endswith(_FOR_DISPLAY)
        if is_shown:
            pixels = _SRGB_BYTES.take((pixels.clip(0, 1, out=pixels) * (len(_SRGB) - 1) + 0.5).astype(np.uint16))
        else:
            pixels.clip(-_LARGEST_HALF, _LARGEST_HALF, out=pixels)
        spec = OpenImageIO.ImageSpec(self.tile.width, self.tile.height, 3, "uint8" if is_shown else "half")
        spec["png:compressionLevel"] = 1  # noise hardly compresses, and Ctrl-C waits for this
        if not (writer.open(file, spec) and writer.write_image(pixels) and writer.close()):
            raise InputError(f"cannot write '{file}': {writer.geterror()}")


def image_writer(path: FilePath) -> Any:
    """Called before rendering too, to refuse a bad name while that costs nothing."""
    import OpenImageIO

    file = os.fspath(path)
    writer = OpenImageIO.ImageOutput.create(file)
    if writer is None:
        OpenImageIO.geterror()  # or it is printed at exit
        raise InputError(f"cannot write '{file}': use a name that ends in .exr or .png")
    if not os.path.isdir(os.path.dirname(file) or "."):
        raise InputError(f"cannot write '{file}': there is no such folder")
    if os.path.isdir(file):
        raise InputError(f"cannot write '{file}': it is a folder")
    return writer
