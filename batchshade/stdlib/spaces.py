"""Named coordinate systems: the constructors that take them, and the operations that move between them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from batchshade.lanes import Bool, Float, Vec, select
from batchshade.stdlib.call import Call
from batchshade.stdlib.glue import Glue
from batchshade.stdlib.lookups import look_up
from batchshade.stdlib.matrix import (
    inverse,
    is_affine,
    multiply,
    transform_normal,
    transform_point,
    transform_vector,
    transpose,
)
from batchshade.stdlib.table import call_op
from batchshade.stdlib.values import Matrix, Str, convert
from batchshade.types import FLOAT

_INSTRUCTIONS: dict[str, tuple[str, Callable[[Matrix, Vec], Vec]]] = {
    "transform": ("point", transform_point),
    "transformv": ("vector", transform_vector),
    "transformn": ("normal", transform_normal),
}


class Between(NamedTuple):
    """The way from one space to another. An unknown space counts as "common" in the matrix."""

    known: Bool
    source_known: Bool
    is_affine: Bool
    matrix: Matrix


def between(source: Str, target: Str, *, for_normals: bool = False) -> Between:
    if source.literal == target.literal == "common":
        return Between(Bool.of(True), Bool.of(True), Bool.of(True), Matrix.diagonal(1))
    known, (source_known, affine, *entries) = look_up("matrix", "ii" + 16 * "f", (for_normals,), source, target)
    return Between(known, source_known != 0, affine != 0, Matrix(entries))


def _through_glue(glue: Glue, source: Str, target: Str, *, for_normals: bool) -> Between:
    def to_common(space: Str) -> tuple[Bool, Matrix]:
        def asked() -> tuple[Bool, Matrix]:
            way = between(space, Str.of("common"))
            return way.known, way.matrix

        return glue.to_common(space, asked)

    (source_known, start), (target_known, end) = to_common(source), to_common(target)
    matrix = transpose(multiply(end, inverse(start))) if for_normals else multiply(start, inverse(end))
    return Between(source_known & target_known, source_known, is_affine(matrix), matrix)


def _checked(call: Call, source: Str, target: Str, *, for_normals: bool = False) -> Between:
    glue = call.layer.glue
    if glue.transforms and any(space.literal in (None, *glue.transforms) for space in (source, target)):
        way = _through_glue(glue, source, target, for_normals=for_normals)
    else:
        way = between(source, target, for_normals=for_normals)
    call.fault(~way.known, 'unknown coordinate system "%s"', select(way.source_known, target, source))
    return way


def _moved(call: Call, kind: str, source: Str, target: Str, triple: Vec) -> Any:
    """The triple stays as it is if a space is unknown."""
    if source.literal is not None and source.literal == target.literal:
        return triple
    way = _checked(call, source, target, for_normals=kind == "normal")
    if kind == "point":
        return select(way.known, transform_point(way.matrix, triple, way.is_affine), triple)
    return select(way.known, transform_vector(way.matrix, triple), triple)


@call_op("point", "vector", "normal")
def construct_triple(call: Call) -> None:
    space, numbers = _constructor_arguments(call)
    triple = Vec.of(numbers if len(numbers) == 3 else numbers[0])
    call.args[0].set(_moved(call, call.name, space, Str.of("common"), triple))


@call_op("matrix")
def construct_matrix(call: Call) -> None:
    if all(arg.type.base == "string" for arg in call.args[1:]):
        call.args[0].set(_checked(call, *call.values()).matrix)
        return
    space, numbers = _constructor_arguments(call)
    numbers = [number.value for number in numbers]
    given = Matrix(numbers) if len(numbers) == 16 else Matrix.diagonal(numbers[0])
    call.args[0].set(multiply(_checked(call, space, Str.of("common")).matrix, given))


def _constructor_arguments(call: Call) -> tuple[Str, list[Float]]:
    values = call.values()
    space = values.pop(0) if isinstance(values[0], Str) else Str.of("common")
    return space, [convert(value, FLOAT) for value in values]


@call_op(
    "normal transform(matrix, normal)",
    "vector transform(matrix, vector)",
    "point transform(matrix, point)",
    "normal transform(string, string, normal)",
    "vector transform(string, string, vector)",
    "point transform(string, string, point)",
    "transformv",
    "transformn",
)
def transform(call: Call) -> None:
    """The compiler picks the instruction by the triple's type."""
    kind, by_matrix = _INSTRUCTIONS[call.name]
    *how, triple = call.values()
    if isinstance(how[0], Matrix):
        call.args[0].set(by_matrix(how[0], triple))
    else:
        source, target = how if len(how) == 2 else (Str.of("common"), how[0])
        call.args[0].set(_moved(call, kind, source, target, triple))


@call_op("int getmatrix(string, string, output matrix)")
def getmatrix(call: Call) -> None:
    way = _checked(call, *call.values(1, 3))
    call.args[3].set(way.matrix)
    call.args[0].set(way.known)


@call_op("float transformu(string, float)", "float transformu(string, string, float)")
def transformu(call: Call) -> None:
    *units, amount = call.values()
    source, target = units if len(units) == 2 else (Str.of("common"), units[0])
    convertible, (ratio,) = look_up("unit_ratio", "f", (), source, target)
    call.fault(~convertible, 'cannot convert units of "%s" to "%s"', source, target)
    call.args[0].set(select(convertible, amount * ratio, amount))
