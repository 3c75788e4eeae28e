"""The primitives that are not operators."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeVar

from batchshade.lanes import trees
from batchshade.lanes.graph import LocalArray
from batchshade.lanes.host import Buffer, Service, Table
from batchshade.lanes.values import Bool, Float, Int, Value, apply, chain, current_builder

Number = TypeVar("Number", Float, Int)


def _choose(op: str, selector: Value, choices: Sequence[Any]) -> Any:
    def leaf(*options: Any) -> Any:
        values = trees.alike(*options)
        dual = trees.duality(*([value] for value in values))
        columns = zip(*(trees.nodes_of([value], dual) for value in values), strict=True)
        return trees.rebuilt(values[0], dual, [apply(op, selector.node, *column) for column in columns])

    return trees.zip_map(leaf, *choices)


def select(condition: Bool, chosen: Any, other: Any) -> Any:
    """Both sides are computed. They may be numbers, lane values or nests of them."""
    return _choose("select", condition, (chosen, other))


def pick(index: Int, choices: Sequence[Any]) -> Any:
    """`choices[index]`, or the last choice for any index outside them."""
    return _choose("pick", index, choices)


def any_of(conditions: Iterable[Bool]) -> Bool:
    return functools.reduce(operator.or_, conditions, Bool.of(False))


def all_of(conditions: Iterable[Bool]) -> Bool:
    return functools.reduce(operator.and_, conditions, Bool.of(True))


def minimum(a: Number, b: Number | float) -> Number:
    """`a if a < b else b`."""
    return _extreme("min", a, a.of(b))


def maximum(a: Number, b: Number | float) -> Number:
    """`a if a > b else b`."""
    return _extreme("max", a, a.of(b))


def _extreme(op: str, a: Number, b: Number) -> Number:
    node = apply(op, a.node, b.node)
    if isinstance(a, Float) and (a.slopes or b.slopes):
        return Float(node, select(a < b if op == "min" else a > b, a, b).slopes)
    return type(a)(node)


def clamp(x: Number, low: Number | float, high: Number | float) -> Number:
    """NaN gives `low`."""
    return minimum(maximum(x, low), high)


def fma(a: Float | float, b: Float | float, c: Float | float) -> Float:
    """`a * b + c`, rounded once. The interpreter pays eight operations for it, so keep it to outlined bodies."""
    x, y, z = Float.of(a), Float.of(b), Float.of(c)
    return chain(Float(apply("fma", x.node, y.node, z.node)), (x, y, z), lambda: (y, x, 1.0))


def sqrt(x: Float) -> Float:
    """NaN below zero."""
    root = Float(apply("sqrt", x.node))
    return chain(root, (x,), lambda: (0.5 / root,))


def floor(x: Float) -> Float:
    return Float(apply("floor", x.node))


def ceil(x: Float) -> Float:
    return Float(apply("ceil", x.node))


def trunc(x: Float) -> Float:
    return Float(apply("trunc", x.node))


def rint(x: Float) -> Float:
    """To the nearest whole number, ties to even."""
    return Float(apply("rint", x.node))


def gather(source: Buffer | Table, index: Int) -> Any:
    """An `Int`, or a `Float` from a table of floats. Any index outside the source reads its last element."""
    node = current_builder().gather(source, index.node)
    return trees.CLASS_OF_KIND[node.kind](node)


def ask(service: Service, *args: Value) -> list[Any]:
    """The service's answers, as an `Int` or a `Float` each."""
    nodes = current_builder().ask(service, [arg.node for arg in args])
    return [trees.CLASS_OF_KIND[node.kind](node) for node in nodes]


def record(site: Hashable, *args: Value) -> Int:
    """Put values on the tape and give their handle. A record whose handle reaches no output is never made."""
    return Int(current_builder().record(site, [arg.node for arg in args]))


class Scratch:
    """An array of each lane's own, of plain floats or ints, that starts as zeros. Not for outlined bodies."""

    def __init__(self, kind: str, length: int) -> None:
        self.array = LocalArray(kind, length)
        current_builder().access("clear", self.array)

    def __getitem__(self, index: Int | int) -> Any:
        return trees.CLASS_OF_KIND[self.array.kind](current_builder().access("load", self.array, Int.of(index).node))

    def __setitem__(self, index: Int | int, value: Value) -> None:
        current_builder().access("store", self.array, Int.of(index).node, value.node)
