"""The gradient that a hash gives to a lattice point."""

from __future__ import annotations

from collections.abc import Sequence

from batchshade.lanes import Float, Int, chain, fma, pick, select
from batchshade.stdlib.approximation import SIGN_BIT, flip_sign

Directions = Sequence[Sequence[int]]

# In one dimension Perlin and simplex noise have the same gradients.
LINE: Directions = [(sign * length,) for sign in (1, -1) for length in range(1, 9)]


def index_bits(directions: Directions) -> int:
    return len(directions).bit_length() - 1


def doubled_gradient(directions: Directions, hashed: Int) -> list[Float]:
    """Twice the direction that the low bits of the hash choose."""
    if directions is LINE:
        length = pick(hashed & 7, [2.0 * length for (length,) in LINE[:8]])
        return [flip_sign(length, (hashed << 28) & SIGN_BIT)]
    # Doubled, the entries are all in a float's top byte, which makes a lookup one byte shuffle.
    columns = [[2.0 * entry for entry in column] for column in zip(*directions, strict=True)]
    halves = [[pick(hashed & (min(len(each), 16) - 1), part) for part in (each[:16], each[-16:])] for each in columns]
    return [select((hashed & 16) != 0, high, low) for low, high in halves]


def dot(a: Sequence[Float], b: Sequence[Float]) -> Float:
    total = a[0] * b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        total = fma(x, y, total)
    return total


def with_gradient(parts: Sequence[Float], position: Sequence[Float]) -> Float:
    """A noise with its derivatives, from its value followed by its partial derivatives."""
    return chain(parts[0], position, lambda: parts[1:])
