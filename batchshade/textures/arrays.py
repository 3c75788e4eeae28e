"""NumPy arrays as images and volumes."""

from __future__ import annotations

from typing import Any

import numpy as np

from batchshade.errors import InputError
from batchshade.textures.sources import DTYPES, Level, Pixels, Subimage, Window, encoding_of


class Volume:
    """Voxels for `texture3d`, as (depth, height, width) or (depth, height, width, channels).

    They fill the unit cube. `to_local` is the matrix that takes points there from "common" space.
    """

    def __init__(self, voxels: Any, to_local: Any = None) -> None:
        self.voxels = _with_channels(voxels, "a volume", ("depth", "height", "width"))
        self.to_local = numbers_in(np.eye(4) if to_local is None else to_local, "to_local").astype(np.float32)
        if self.to_local.shape != (4, 4):
            raise InputError(f"to_local must be a 4 x 4 matrix, not of shape {self.to_local.shape}")


def numbers_in(value: Any, what: str) -> Pixels:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be an array of numbers, not {value!r:.60}")
    return array


def _with_channels(value: Any, what: str, axes: tuple[str, ...]) -> Pixels:
    array = numbers_in(value, what)
    if array.ndim - len(axes) not in (0, 1) or not array.size:
        shape = ", ".join(axes)
        raise InputError(f"{what} must be a non-empty ({shape}) or ({shape}, channels) array, not {array.shape}")
    return array[..., None] if array.ndim == len(axes) else array


def subimage_of(value: Any) -> Subimage:
    is_volume = isinstance(value, Volume)
    slices = value.voxels if is_volume else _with_channels(value, "a texture", ("height", "width"))[None]
    _, height, width, channels = slices.shape
    encoding = encoding_of(slices.dtype.newbyteorder("="))

    def level(pixels: Pixels) -> Level:
        return Level(width, height, lambda rows, columns: pixels[rows, columns].astype(DTYPES[encoding], copy=False))

    window = Window(0, 0, width, height)
    return Subimage(
        [level(pixels) for pixels in slices],
        channels,
        encoding,
        window,
        window,
        alpha_channel=3 if channels > 3 else -1,
        to_local=value.to_local if is_volume else None,
    )
