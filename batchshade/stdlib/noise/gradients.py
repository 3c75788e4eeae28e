"""The gradient that a hash gives to a lattice point."""

from __future__ import annotations

from collections.abc import Sequence

from batchshade.lanes import Float, Int, chain, fma, pick, select
from batchshade.stdlib.approximation import SIGN_BIT, flip_sign

Directions = Sequence[Sequence[int]]

# In one dimension Perlin and simplex noise have the same gradients.
LINE: Directions = [(sign * length,) for sign in (1, -1) for length in range(1, 9)]

# The top two bits of the floats 0, 2 and -2, whose other bits are all zero.
_TOP_BITS = {0: 0b00, 1: 0b01, -1: 0b11}


def index_bits(directions: Directions) -> int:
    return len(directions).bit_length() - 1


def doubled_gradient(directions: Directions, hashed: Int) -> list[Float]:
    """Twice the direction that the low bits of the hash choose."""
    if directions is LINE:
        length = pick(hashed & 7, [2.0 * length for (length,) in LINE[:8]])
        return [flip_sign(length, (hashed << 28) & SIGN_BIT)]
    columns = list(zip(*directions, strict=True))
    if len(directions) == 8:
        return [pick(hashed & 7, [2.0 * entry for entry in column]) for column in columns]
    return [_packed_lookup(column, hashed) for column in columns]


def _packed_lookup(column: Sequence[int], hashed: Int) -> Float:
    """Sixteen entries of two bits fill a word, so a lookup is a shift and a mask, with no gather."""

    def packed(entries: Sequence[int]) -> Int:
        return Int.of(sum(_TOP_BITS[entry] << (30 - 2 * place) for place, entry in enumerate(entries)))

    word: Int = select((hashed << 27) < 0, packed(column[-16:]), packed(column[:16]))
    return ((word << (hashed << 1)) & (0b11 << 30)).as_float()


def dot(a: Sequence[Float], b: Sequence[Float]) -> Float:
    total = a[0] * b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        total = fma(x, y, total)
    return total


def with_gradient(parts: Sequence[Float], position: Sequence[Float]) -> Float:
    """A noise with its derivatives, from its value followed by its partial derivatives."""
    return chain(parts[0], position, lambda: parts[1:])
