"""Sobol points with Owen's scrambling, by hashing (Burley, 2020). They depend on pixel, sample and seed alone.

Seed 0 gives the points that testrender uses, so that the two can be compared without most of their noise.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from batchshade.jit.launch.lane_kernel import row_of, word
from batchshade.lanes import Float, Int, Table, gather

_INDEX_BITS = 24
_ALTERNATE_BITS = {1: 0x55555555, 2: 0x33333333, 4: 0x0F0F0F0F, 8: 0x00FF00FF, 16: 0x0000FFFF}


class Progress(NamedTuple):
    """Each of a wave's "pixels", which have y in their high half and x in the low, has `1 << sample_bits` paths."""

    seed: Int
    first_sample: Int
    sample_bits: Int
    bounce: Int


def _hashed(x: Int) -> Int:
    """From Wellons's hash prospector."""
    x = (x ^ x.unsigned_shift(16)) * 0x21F0AAAD
    x = (x ^ x.unsigned_shift(15)) * 0xD35A2D97
    return x ^ x.unsigned_shift(15)


def _reversed(x: Int) -> Int:
    for shift, mask in _ALTERNATE_BITS.items():
        x = x.unsigned_shift(shift) & mask | (x & mask) << shift
    return x


def _scrambled(x: Int, seed: Int) -> Int:
    """Each bit is flipped by a hash of those below it, with Vegdahl's constants, and then they are reversed."""
    x = ((x ^ x * 0x3D20ADEA) + seed) * (seed.unsigned_shift(16) | 1)
    x ^= x * 0x05526C56
    return _reversed(x ^ x * 0x53A22864)


def _second_dimension(index: Int) -> Int:
    """Pascal's triangle modulo 2, with the bits in reverse."""
    for shift, mask in _ALTERNATE_BITS.items():
        index ^= index.unsigned_shift(shift) & mask
    return index


def _third_dimension_tables() -> list[Table]:
    """The product with each byte of an index, likewise in reverse. The polynomial is x**2 + x + 1."""
    columns = [1, 3]
    while len(columns) < _INDEX_BITS:
        columns.append(columns[-1] ^ columns[-2] ^ columns[-2] << 2)
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    return [Table(np.bitwise_xor.reduce(bits * each, axis=1).astype(np.int32)) for each in np.reshape(columns, (-1, 8))]


_THIRD = _third_dimension_tables()


def _fraction(bits: Int) -> Float:
    return bits.unsigned_shift(8).to_float() * 2.0**-24


class Sampler:
    """The numbers of one path at one `step`: 0 at the camera, and one more at each bounce."""

    def __init__(self, path: Int, step: Int | int) -> None:
        progress = row_of(Progress, "progress")
        pixel = word("pixels", path >> progress.sample_bits, "i")
        self.x, self.y = x, y = pixel & 0xFFFF, pixel.unsigned_shift(16)
        self._sample = progress.first_sample + (path & (Int.of(1) << progress.sample_bits) - 1)
        # The bits of x and y that do not fit in the key shift it, as the seed does.
        shift = _hashed(_hashed(progress.seed) + (pixel & 0xF800FC00))
        self._key = (x << 22 | (y & 2047) << 11) + shift + 4 * step

    def cube(self) -> list[Float]:
        index = _scrambled(_reversed(self._sample), _hashed(self._key)) & (1 << _INDEX_BITS) - 1
        low, middle, high = (gather(table, index >> 8 * byte & 255) for byte, table in enumerate(_THIRD))
        point = index, _second_dimension(index), low ^ middle ^ high
        return [_fraction(_scrambled(each, _hashed(self._key + axis))) for axis, each in enumerate(point, 1)]

    def coin(self) -> Float:
        """Not stratified."""
        return _fraction(_hashed(_hashed(~self._key) + self._sample))
