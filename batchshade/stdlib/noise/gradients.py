"""The gradient that a hash gives to a lattice point."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from batchshade.lanes import Float, Int, Table, chain, fma, gather, select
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
    index = hashed & (min(len(directions), _SHUFFLED) - 1)

    def looked_up(column: tuple[int, ...]) -> Float:
        low: Float = gather(_doubled(column[:_SHUFFLED]), index)
        if len(column) > _SHUFFLED:
            low = select((hashed & _SHUFFLED) != 0, gather(_doubled(column[_SHUFFLED:]), index), low)
        return low

    return [looked_up(column) for column in zip(*directions, strict=True)]


def dot(a: Sequence[Float], b: Sequence[Float]) -> Float:
    total = a[0] * b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        total = fma(x, y, total)
    return total


def with_gradient(parts: Sequence[Float], position: Sequence[Float]) -> Float:
    """A noise with its derivatives, from its value followed by its partial derivatives."""
    return chain(parts[0], position, lambda: parts[1:])
