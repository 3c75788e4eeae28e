"""NumPy arrays as images and volumes."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from batchshade.errors import InputError
from batchshade.support.forks import cached_property
from batchshade.textures.sources import DTYPES, Level, Pixels, Subimage, Window, encoding_of


class Volume:
    """Voxels for `texture3d`, as (depth, height, width) or (depth, height, width, channels).

    They fill the unit cube. `to_local` is the matrix that takes points there from "common" space.
    """

    def __init__(self, voxels: Any, to_local: Any = None) -> None:
        self.voxels = _with_channels(voxels, "a volume", ("depth", "height", "width"))
        self.to_local = numbers_in(np.eye(4, dtype=np.float32) if to_local is None else to_local, "to_local")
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


def slices_of(value: Any) -> Pixels:
    """A view of an image or a volume as (depth, height, width, channels)."""
    return value.voxels if isinstance(value, Volume) else _with_channels(value, "a texture", ("height", "width"))[None]


class _Copy:
    """Made whole at the first read. Tiles and levels are made over many calls, and must all be of one version."""

    def __init__(self, slices: Pixels, dtype: Any) -> None:
        self._given, self._dtype = slices, dtype

    @cached_property
    def _slices(self) -> Pixels:
        given = base = self._given
        while isinstance(base.base, np.ndarray):
            base = base.base
        if isinstance(base, np.memmap) and base.mode == "r":  # which nobody here can change, and may be vast
            return given
        distinct = given[tuple(slice(None if stride else 1) for stride in given.strides)]
        return np.broadcast_to(distinct.astype(self._dtype), given.shape)

    def read(self, number: int, rows: slice, columns: slice) -> Pixels:
        return self._slices[number, rows, columns].astype(self._dtype, copy=False)


def subimage_of(slices: Pixels, to_local: Pixels | None) -> Subimage:
    depth, height, width, channels = slices.shape
    encoding, window = encoding_of(slices.dtype.newbyteorder("=")), Window(0, 0, width, height)
    copy = _Copy(slices, DTYPES[encoding])
    return Subimage(
        [Level(width, height, functools.partial(copy.read, number)) for number in range(depth)],
        channels,
        encoding,
        window,
        window,
        alpha_channel=3 if channels > 3 else -1,
        to_local=None if to_local is None else to_local.astype(np.float32),
    )
