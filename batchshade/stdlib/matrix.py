"""Matrix algebra. Matrices carry no derivatives, as in OSL."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence

from batchshade.lanes import Bool, Float, Vec, cond, outlined, select
from batchshade.stdlib.table import op
from batchshade.stdlib.values import Matrix

_LARGEST = 3.4028234663852886e38


def _sum_of_products(pairs: Iterable[tuple[Float, Float]]) -> Float:
    """Terms with a literal zero are left out, so a sparse or affine matrix costs only the entries that it has."""
    terms = [a * b for a, b in pairs if a.literal != 0 or a.slopes if b.literal != 0 or b.slopes]
    return functools.reduce(operator.add, terms) if terms else Float.of(0)


def _plain(m: Matrix) -> Matrix:
    return Matrix(entry.value for entry in m)


def multiply(a: Matrix, b: Matrix) -> Matrix:
    a, b = _plain(a), _plain(b)
    return Matrix(
        _sum_of_products(zip(a[4 * row : 4 * row + 4], b[column::4], strict=True))
        for row in range(4)
        for column in range(4)
    )


@op("matrix transpose(matrix)")
def transpose(m: Matrix) -> Matrix:
    return Matrix(entry for column in range(4) for entry in m[column::4])


def _minor(m: Matrix, rows: Sequence[int], columns: Sequence[int]) -> Float:
    """By expansion along the first row. The builder shares the smaller minors among all that use them."""
    if len(rows) == 1:
        return m[4 * rows[0] + columns[0]].value
    entries = [m[4 * rows[0] + column].value for column in columns]
    return _sum_of_products(
        (-entry if place % 2 else entry, _minor(m, rows[1:], _without(columns, place)))
        for place, entry in enumerate(entries)
        if entry.literal != 0
    )


def _without(indices: Sequence[int], place: int) -> list[int]:
    return [*indices[:place], *indices[place + 1 :]]


@op("float determinant(matrix)")
def determinant(m: Matrix) -> Float:
    return _minor(m, range(4), range(4))


def inverse(m: Matrix) -> Matrix:
    """The identity if the matrix is singular, as in OSL."""
    if any(entry.literal is not None for entry in m):
        return _inverse(m)
    return _general_inverse(_plain(m))


def _inverse(m: Matrix) -> Matrix:
    whole = determinant(m)
    minors = (_minor(m, _without(range(4), column), _without(range(4), row)) for row in range(4) for column in range(4))
    entries, regular = [], whole != 0
    for place, minor in enumerate(minors):
        signed = 0.0 - minor if (place + place // 4) % 2 else minor
        entries.append(minor if minor.literal == 0 else Float.of(1) if minor.node is whole.node else signed / whole)
        regular &= abs(entries[-1]) <= _LARGEST
    result: Matrix = select(regular, Matrix(entries), Matrix.diagonal(1))
    return result


_general_inverse = outlined(_inverse)


def transform_vector(m: Matrix, v: Vec) -> Vec:
    return Vec(*(_sum_of_products(zip(v, _plain(m)[column:12:4], strict=True)) for column in range(3)))


def transform_normal(m: Matrix, n: Vec) -> Vec:
    return transform_vector(transpose(inverse(m)), n)


def transform_point(m: Matrix, p: Vec, is_affine: Bool | None = None) -> Vec:
    """A point that lands at infinity becomes the origin, as in OSL."""

    def coordinate(column: int) -> Float:
        return _sum_of_products(zip((*p, Float.of(1)), _plain(m)[column::4], strict=True))

    def projected() -> Vec:
        w = coordinate(3)
        divided: Vec = select(w != 0, moved / w, 0.0)
        return divided

    if is_affine is None:
        is_affine = (m[3] == 0) & (m[7] == 0) & (m[11] == 0) & (m[15] == 1)
    moved = Vec(*map(coordinate, range(3)))
    return cond(is_affine, lambda: moved, projected)
