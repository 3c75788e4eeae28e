"""Shaded values as the pixels of a file."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DEPTHS = {"uint8": np.uint8, "uint16": np.uint16, "half": np.float16, "float": np.float32}
_HALF_A_STEP = 0.5 / 255
# A power costs as much as a simple shader, so 8-bit sRGB is looked up by a float's leading bits, from black to 1.
_IGNORED_BITS = 10
_DARKEST, _WHITE = (int(np.float32(value).view(np.int32)) >> _IGNORED_BITS for value in (2**-13, 1))


class Encoding(NamedTuple):
    """Whole-number formats hold colours as sRGB, and directions as (n + 1) / 2. Floats are stored as they are.

    `color_space` is the working space, which colours in floats are labelled with.
    """

    depth: str
    is_color: bool = False
    is_direction: bool = False
    color_space: str = "Rec709"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(DEPTHS.get(self.depth, self.depth))

    @property
    def is_srgb(self) -> bool:
        return self.is_color and self.dtype.kind == "u"

    def encode(self, values: NDArray[np.float32]) -> NDArray[Any]:
        """What the depth cannot hold is clipped. In whole numbers a NaN becomes 0."""
        if self.dtype.kind == "f":
            return values.clip(*self._range).astype(self.dtype, copy=False)
        values = np.fmax(values * 0.5 + 0.5 if self.is_direction else values, 0)
        if self.is_srgb and self.depth == "uint8":
            entries = np.right_shift(values.view(np.int32), _IGNORED_BITS, dtype=np.intp)
            entries -= _DARKEST
            return _srgb_bytes().take(entries, mode="clip")
        values = np.fmin(values, 1)
        pixels: NDArray[Any] = (_srgb(values) if self.is_srgb else values) * np.iinfo(self.dtype).max + 0.5
        return pixels.astype(self.dtype)

    def losses(self, values: NDArray[np.float32]) -> tuple[int, int]:
        """How many values `encode` clips, and how many are NaN."""
        low, high = self._range
        if low <= values.min() and values.max() <= high:
            return 0, 0
        return int(np.count_nonzero((values < low) | (values > high))), int(np.count_nonzero(np.isnan(values)))

    @property
    def _range(self) -> tuple[float, float]:
        if self.dtype.kind == "f":
            return float(np.finfo(self.dtype).min), float(np.finfo(self.dtype).max)
        return (-1 - 2 * _HALF_A_STEP, 1 + 2 * _HALF_A_STEP) if self.is_direction else (-_HALF_A_STEP, 1 + _HALF_A_STEP)

    def decode(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        values = pixels.astype(np.float32)
        if self.dtype.kind == "u":
            values /= np.iinfo(self.dtype).max
            if self.is_srgb:
                values = from_srgb(values)
            elif self.is_direction:
                values = values * 2 - 1
        return values


def from_srgb(values: NDArray[Any]) -> Any:
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def _srgb(values: NDArray[Any]) -> Any:
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)


@functools.cache
def _srgb_bytes() -> NDArray[np.uint8]:
    middles = (np.arange(_DARKEST, _WHITE + 1, dtype=np.int32) << _IGNORED_BITS) + (1 << _IGNORED_BITS - 1)
    table: NDArray[np.uint8] = (_srgb(middles.view(np.float32)) * 255 + 0.5).astype(np.uint8)
    return table
