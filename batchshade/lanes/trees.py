"""Nests of tuples and lists whose leaves are lane values, taken apart and put together again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from batchshade.lanes.graph import Node
from batchshade.lanes.values import Bool, Float, Int, Value

CLASS_OF_KIND: dict[str, type[Value]] = {"f": Float, "i": Int, "b": Bool}


def zip_map(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply `function` to the leaves that correspond. A leaf stands for a whole subtree of equal leaves."""
    model = next((tree for tree in trees if isinstance(tree, tuple | list)), None)
    if model is None:
        return function(*trees)
    columns = [tree if isinstance(tree, tuple | list) else [tree] * len(model) for tree in trees]
    items = [zip_map(function, *parts) for parts in zip(*columns, strict=True)]
    return type(model)(*items) if hasattr(model, "_fields") else type(model)(items)


def leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, tuple | list):
        for item in tree:
            yield from leaves(item)
    else:
        yield tree


def alike(*values: Any) -> list[Any]:
    """The values in one lane class: that of the first lane value, or the one that the Python numbers suggest."""
    cls = next((type(value) for value in values if isinstance(value, Value)), None)
    if cls is None:
        kinds = {type(value) for value in values}
        cls = Bool if kinds == {bool} else Int if kinds == {int} else Float
    return [cls.of(value) for value in values]


def lifted(tree: Any) -> Any:
    return zip_map(lambda leaf: alike(leaf)[0], tree)


def nodes_of(values: Iterable[Value], dual: Sequence[bool]) -> list[Node]:
    """One node for each value, and two more for each that is marked as dual."""
    nodes = []
    for value, with_slopes in zip(values, dual, strict=True):
        nodes.append(value.node)
        if with_slopes:
            assert isinstance(value, Float)
            nodes += (value.dx.node, value.dy.node)
    return nodes


def rebuilt(model: Any, dual: Sequence[bool], nodes: Iterable[Node]) -> Any:
    """The inverse of `nodes_of`, in the shape and classes of `model`. Its other leaves are kept."""
    remaining, flags = iter(nodes), iter(dual)

    def leaf(old: Any) -> Any:
        if not isinstance(old, Value):
            return old
        if next(flags):
            return Float(next(remaining), (Float(next(remaining)), Float(next(remaining))))
        return type(old)(next(remaining))

    return zip_map(leaf, model)


def duality(*leaf_lists: Sequence[Value]) -> list[bool]:
    """For each position, whether the leaf there has derivatives in any of the lists."""
    return [any(isinstance(each, Float) and each.slopes for each in column) for column in zip(*leaf_lists, strict=True)]
