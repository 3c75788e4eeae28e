"""Matrix algebra. Matrices carry no derivatives, as in OSL."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence

from batchshade.lanes import Bool, Float, Int, Vec, all_of, cond, outlined, select
from batchshade.stdlib.approximation import LARGEST
from batchshade.stdlib.table import op
from batchshade.stdlib.values import Matrix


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


def is_affine(m: Matrix) -> Bool:
    return (m[3] == 0) & (m[7] == 0) & (m[11] == 0) & (m[15] == 1)


def inverse(m: Matrix) -> Matrix:
    """The identity if the matrix is singular, as in OSL."""
    return cond(is_affine(m), lambda: _affine_inverse(m), lambda: _inverse_by_elimination(_plain(m)))


def _affine_inverse(m: Matrix) -> Matrix:
    axes = range(3)
    whole = _minor(m, axes, axes)
    rows, regular = [], whole != 0
    for row in axes:
        minors = [_minor(m, _without(axes, column), _without(axes, row)) for column in axes]
        signed = [0.0 - minor if (row + column) % 2 else minor for column, minor in enumerate(minors)]
        rows.append([each if each.literal == 0 else each / whole for each in signed])
        for entry in rows[-1]:
            regular &= abs(entry) <= LARGEST
    offset = [0.0 - m[12 + axis].value for axis in axes]
    rows.append([_sum_of_products(zip(offset, column, strict=True)) for column in zip(*rows, strict=True)])
    entries = [entry for row, last in zip(rows, (0, 0, 0, 1), strict=True) for entry in (*row, Float.of(last))]
    result: Matrix = select(regular, Matrix(entries), Matrix.diagonal(1))
    return result


@outlined
def _inverse_by_elimination(m: Matrix) -> Matrix:
    """Gauss-Jordan with partial pivoting, as cofactors would lose the small terms of a projection."""
    identity = Matrix.diagonal(1)
    rows = [[*m[start : start + 4], *identity[start : start + 4]] for start in range(0, 16, 4)]

    def subtract(row: int, factor: Float, pivot: int) -> None:
        rows[row] = [entry - factor * above for entry, above in zip(rows[row], rows[pivot], strict=True)]

    for pivot in range(3):
        chosen, displaced = Int.of(pivot), rows[pivot]
        for row in range(pivot + 1, 4):
            is_larger = abs(rows[row][pivot]) > abs(rows[pivot][pivot])
            chosen, rows[pivot] = select(is_larger, (row, rows[row]), (chosen, rows[pivot]))
        for row in range(pivot + 1, 4):
            rows[row] = select(chosen == row, displaced, rows[row])
            subtract(row, rows[row][pivot] / rows[pivot][pivot], pivot)
    diagonal = [rows[place][place] for place in range(4)]
    for pivot in reversed(range(4)):
        rows[pivot] = [entry / rows[pivot][pivot] for entry in rows[pivot]]
        for row in range(pivot):
            subtract(row, rows[row][pivot], pivot)
    regular = all_of(entry != 0 for entry in diagonal)
    result: Matrix = select(regular, Matrix(entry for row in rows for entry in row[4:]), identity)
    return result


def transform_vector(m: Matrix, v: Vec) -> Vec:
    return Vec(*(_sum_of_products(zip(v, _plain(m)[column:12:4], strict=True)) for column in range(3)))


def transform_normal(m: Matrix, n: Vec) -> Vec:
    return transform_vector(transpose(inverse(m)), n)


def transform_point(m: Matrix, p: Vec, known_affine: Bool | None = None) -> Vec:
    """A point that lands at infinity becomes the origin, as in OSL."""

    def coordinate(column: int) -> Float:
        return _sum_of_products(zip((*p, Float.of(1)), _plain(m)[column::4], strict=True))

    def projected() -> Vec:
        w = coordinate(3)
        divided: Vec = select(w != 0, moved / w, 0.0)
        return divided

    moved = Vec(*map(coordinate, range(3)))
    return cond(is_affine(m) if known_affine is None else known_affine, lambda: moved, projected)
