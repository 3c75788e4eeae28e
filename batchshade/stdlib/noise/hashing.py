"""Bob Jenkins's lookup3 hash over lanes, and the noises that are no more than a hash."""

from __future__ import annotations

from collections.abc import Sequence

from batchshade.lanes import Float, Int, floor, maximum, outlined, select

GOLDEN_SEED = 0xDEADBEEF
_NAN_BITS = 0x7FC00000


def _rotated(word: Int, count: int, low_bits: int = 32) -> Int:
    """Rotated left. Before AVX-512 that takes three instructions, but one shift gives the low `count` bits."""
    wrapped = word.unsigned_shift(32 - count)
    return wrapped if low_bits <= count else (word << count) | wrapped


def _mixed(a: Int, b: Int, c: Int) -> tuple[Int, Int, Int]:
    for count in (4, 6, 8, 16, 19, 4):
        a, b, c = b, c + b, (a - c) ^ _rotated(c, count)
    return a, b, c


def finalized(a: Int, b: Int, c: Int, low_bits: int = 32) -> Int:
    """One word from three. Only its `low_bits` are right."""
    for count, needed in ((14, 32), (11, 32), (25, 32), (16, 32), (4, 32), (14, low_bits + 8), (24, low_bits)):
        a, b, c = b, (c ^ b) - _rotated(b, count, needed), a
    return b


def hash_of(keys: Sequence[Int], low_bits: int = 32) -> Int:
    """Of one to six words. The builder shares the first rounds between calls that have keys in common."""
    a = b = c = Int.of(GOLDEN_SEED + 4 * len(keys) + 13)
    x, y, z, *rest = [*keys, *5 * [Int.of(0)]]
    a, b, c = a + x, b + y, c + z
    if len(keys) > 3:
        a, b, c = (word + key for word, key in zip(_mixed(a, b, c), rest, strict=False))
    return finalized(a, b, c, low_bits)


def key_of(x: Float) -> Int:
    """Its bits, with one pattern for all NaNs, as theirs depend on the processor."""
    key: Int = select(x == x, x.bits, _NAN_BITS)
    return key


def unit_fraction(word: Int) -> Float:
    """The unsigned word over 2**32, rounded once: each half becomes the mantissa of a float of the right scale."""
    high_scale, low_scale = Float.of(2.0**7), Float.of(2.0**-9)
    high = (word.unsigned_shift(16) | high_scale.bits).as_float()
    low = ((word & 0xFFFF) | low_scale.bits).as_float()
    return (high - (high_scale + low_scale)) + low


def whole_period(period: Float) -> Float:
    return maximum(floor(period), 1)


def wrapped(position: Sequence[Float], periods: Sequence[Float]) -> list[Float]:
    """The position within the first period; itself if there are no periods."""
    if not periods:
        return list(position)
    return [x - period * floor(x / period) for x, period in zip(position, map(whole_period, periods), strict=True)]


@outlined
def _random_fractions(keys: Sequence[Int], channels: int) -> list[Float]:
    if channels == 1:
        return [unit_fraction(hash_of(keys))]
    return [unit_fraction(hash_of([*keys, Int.of(channel)])) for channel in range(channels)]


def cell_noise(position: Sequence[Float], periods: Sequence[Float], channels: int) -> list[Float]:
    return _random_fractions([floor(x).to_int() for x in wrapped(position, periods)], channels)


def hash_noise(position: Sequence[Float], periods: Sequence[Float], channels: int) -> list[Float]:
    return _random_fractions([key_of(x) for x in wrapped(position, periods)], channels)
