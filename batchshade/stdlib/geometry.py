"""Vector algebra, and derivatives."""

from __future__ import annotations

import functools
from typing import Any

from batchshade.lanes import Float, Vec, select
from batchshade.lanes import sqrt as plain_sqrt
from batchshade.stdlib.arithmetic import add, multiply, safe_sqrt
from batchshade.stdlib.call import Call
from batchshade.stdlib.shading_globals import read_input
from batchshade.stdlib.table import call_op, componentwise, op

op("vector cross(vector, vector)")(Vec.cross)


@op("float dot(vector, vector)")
def dot(a: Vec, b: Vec) -> Any:
    return functools.reduce(add, multiply(a, b))


@op("float length(vector)")
def length(a: Vec) -> Float:
    square = dot(a, a)
    return safe_sqrt(square) if square.slopes else plain_sqrt(square)


@op("float distance(point, point)")
def distance(a: Vec, b: Vec) -> Float:
    return length(a - b)


@op("normal normalize(normal)", "vector normalize(vector)")
def normalize(a: Vec) -> Vec:
    size = length(a)
    scale: Float = select(size > 0, 1 / size, 0.0)
    return a * scale


def _argument(operands: object) -> tuple[int]:
    return (1,)


def _derivative_signatures(name: str) -> list[str]:
    vectors = [f"vector {name}({triple})" for triple in ("point", "vector", "normal")]
    return [f"float {name}(float)", *vectors, f"color {name}(color)"]


componentwise(*_derivative_signatures("Dx"), derivatives_of=_argument)(lambda x: x.dx)
componentwise(*_derivative_signatures("Dy"), derivatives_of=_argument)(lambda x: x.dy)


@call_op(*_derivative_signatures("Dz"))
def dz(call: Call) -> None:
    """Only the global P has a third derivative."""
    result, source = call.args
    result.set(read_input("dPdz").value if source.name == "P" and source.type.is_triple else Float.of(0))


@componentwise(
    "float filterwidth(float)", "vector filterwidth(point)", "vector filterwidth(vector)", derivatives_of=_argument
)
def filterwidth(x: Float) -> Float:
    return plain_sqrt(add(multiply(x.dx, x.dx), multiply(x.dy, x.dy)))


@op("float area(point)", derivatives_of=_argument)
def area(p: Vec) -> Float:
    return length(p.dx.cross(p.dy))


@op("vector calculatenormal(point)", derivatives_of=_argument)
def calculatenormal(p: Vec) -> Vec:
    side: Float = select(read_input("flip_handedness") != 0, -1.0, 1.0)
    return p.dx.cross(p.dy) * side
