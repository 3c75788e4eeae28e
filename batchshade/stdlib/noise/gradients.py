"""The gradient that a hash gives to a lattice point."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from batchshade.lanes import Float, Int, Table, chain, fma, gather
from batchshade.stdlib.approximation import SIGN_BIT, flip_sign

Directions = Sequence[Sequence[int]]

# In one dimension Perlin and simplex noise have the same gradients.
_LENGTHS = tuple(range(1, 9))
LINE: Directions = [(sign * length,) for sign in (1, -1) for length in _LENGTHS]
_SHUFFLED = 16  # entries that one byte shuffle can choose from


def index_bits(directions: Directions) -> int:
    return len(directions).bit_length() - 1


@functools.cache
def _doubled(entries: tuple[int, ...]) -> Table:
    """Doubled, the entries of most gradients are all in a float's top byte, which makes a lookup one byte shuffle."""
    return Table(2 * np.array(entries, np.float32))


def doubled_gradient(directions: Directions, hashed: Int) -> list[Float]:
    """Twice the direction that the low bits of the hash choose."""
    if directions is LINE:
        return [flip_sign(gather(_doubled(_LENGTHS), hashed & 7), (hashed << 28) & SIGN_BIT)]
    return [_looked_up(column, hashed) for column in zip(*directions, strict=True)]


def _looked_up(column: tuple[int, ...], hashed: Int) -> Float:
    if len(column) <= _SHUFFLED:
        entry: Float = gather(_doubled(column), hashed & (len(column) - 1))
        return entry
    # In four dimensions the hash has five bits, of which each component ignores the first or the third.
    bit = next(bit for bit in (1, 4) if all(entry == column[at ^ bit] for at, entry in enumerate(column)))
    index = (hashed & (bit - 1)) | (hashed.unsigned_shift(1) & (_SHUFFLED - bit))
    return _looked_up(tuple(entry for at, entry in enumerate(column) if not at & bit), index)


def dot(a: Sequence[Float], b: Sequence[Float]) -> Float:
    total = a[0] * b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        total = fma(x, y, total)
    return total


def with_gradient(parts: Sequence[Float], position: Sequence[Float]) -> Float:
    """A noise with its derivatives, from its value followed by its partial derivatives."""
    return chain(parts[0], position, lambda: parts[1:])
