"""Sobol points with Owen's scrambling, by hashing (Burley, 2020). They depend on pixel, sample and seed alone."""

from __future__ import annotations

from typing import NamedTuple

from batchshade.api.lane_kernel import row_of, word
from batchshade.lanes import Float, Int

_ALTERNATE_BITS = {1: 0x55555555, 2: 0x33333333, 4: 0x0F0F0F0F, 8: 0x00FF00FF, 16: 0x0000FFFF}


class Progress(NamedTuple):
    """Each of a wave's "pixels" has `1 << sample_bits` paths in a row."""

    seed: Int
    first_sample: Int
    sample_bits: Int
    bounce: Int


def _hashed(x: Int) -> Int:
    """Wellons's "lowbias32"."""
    x = (x ^ x.unsigned_shift(16)) * 0x7FEB352D
    x = (x ^ x.unsigned_shift(15)) * 0x846CA68B
    return x ^ x.unsigned_shift(16)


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


def _fraction(bits: Int) -> Float:
    return bits.unsigned_shift(8).to_float() * 2.0**-24


class Sampler:
    """The numbers of one path at one `step`. `pixel` is its y in the high half and its x in the low."""

    def __init__(self, path: Int, step: Int | int) -> None:
        progress = row_of(Progress, "progress")
        self.pixel: Int = word("pixels", path >> progress.sample_bits, "i")
        self._sample = _reversed(progress.first_sample + (path & (Int.of(1) << progress.sample_bits) - 1))
        self._key = _hashed(self.pixel ^ _hashed(_hashed(progress.seed) + step))

    def _seed(self, number: int) -> Int:
        return _hashed(self._key + number * 0x9E3779B9)

    def square(self) -> tuple[Float, Float]:
        index = _scrambled(self._sample, self._key)
        return _fraction(_scrambled(index, self._seed(1))), _fraction(
            _scrambled(_second_dimension(index), self._seed(2))
        )

    def line(self) -> Float:
        return _fraction(_scrambled(_scrambled(self._sample, self._seed(3)), self._seed(4)))

    def coin(self) -> Float:
        """Not stratified."""
        return _fraction(_hashed(self._seed(5) + self._sample))
