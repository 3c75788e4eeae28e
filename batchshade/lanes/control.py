"""Control flow for library code, over nests of lane values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

from batchshade.lanes import trees
from batchshade.lanes.builder import Builder
from batchshade.lanes.functions import all_of
from batchshade.lanes.graph import Function, Jump
from batchshade.lanes.rewrite import Rewriter
from batchshade.lanes.values import Bool, Int, Value, apply, building, current_builder

Result = TypeVar("Result")
Body = TypeVar("Body", bound=Callable[..., Any])


def switch(cases: Sequence[tuple[Bool, Callable[[], Result]]], otherwise: Callable[[], Result]) -> Result:
    """The result of the first case whose condition holds. A case that no lane takes costs only its test."""
    builder = current_builder()
    scope = builder.open_scope()
    arrivals: list[tuple[Jump, Any]] = []

    def arrive(arm: Callable[[], Result]) -> None:
        value = arm()
        arrivals.append((builder.jump(scope), value))

    for condition, arm in cases:
        if builder.reachable:
            builder.when(condition.node, functools.partial(arrive, arm))
    if builder.reachable:
        arrive(otherwise)
    columns: list[list[Value]] = []

    def collect(*options: Any) -> Any:
        if options[0] is None:
            return None
        columns.append(trees.alike(*options))
        return columns[-1][0]

    model = trees.zip_map(collect, *(value for _, value in arrivals))
    rows = [[column[index] for column in columns] for index in range(len(arrivals))]
    dual = trees.duality(*rows)
    for (jump, _), row in zip(arrivals, rows, strict=True):
        jump.args = tuple(trees.nodes_of(row, dual))
    return cast(Result, trees.rebuilt(model, dual, builder.close_scope()))


def cond(condition: Bool, then: Callable[[], Result], otherwise: Callable[[], Result]) -> Result:
    return switch([(condition, then)], otherwise)


def coherently(keys: Sequence[Int], body: Callable[[Sequence[Int]], Result]) -> Result:
    """`body(keys)`, with uniform keys wherever the lanes that run together agree, as neighbours often do."""
    shared = [Int(apply("some_lane", key.node)) for key in keys]
    agree = all_of(key == one for key, one in zip(keys, shared, strict=True))
    return cond(Bool(apply("every_lane", agree.node)), lambda: body(shared), lambda: body(keys))


def loop(going: Callable[[Result], Bool], step: Callable[[Result], Result], state: Result) -> Result:
    """`while going(state): state = step(state)`. Python numbers in the state become lane values."""
    model = trees.lifted(state)
    initial = list(trees.leaves(model))
    builder = current_builder()
    dual = trees.duality(initial)
    while True:
        scope = builder.open_scope()
        variables = builder.open_loop(trees.nodes_of(initial, dual)).results
        current = trees.rebuilt(model, dual, variables)
        builder.when((~going(current)).node, functools.partial(builder.jump, scope, variables))
        stepped = _like(model, step(current)) if builder.reachable else initial
        builder.close_loop(trees.nodes_of(stepped, dual))
        final = builder.close_scope()
        widened = [before or after for before, after in zip(dual, trees.duality(stepped), strict=True)]
        if widened == dual:
            return cast(Result, trees.rebuilt(model, dual, final))
        dual = widened  # a variable gained derivatives: trace again, and leave this attempt as dead code


def _like(model: Any, tree: Any) -> list[Value]:
    return list(trees.leaves(trees.zip_map(lambda old, new: type(old).of(new), model, tree)))


def trace(body: Callable[..., Any], args: Sequence[Any]) -> tuple[Function, Any, list[bool]]:
    """`body` as a function of the lane values in `args`, with the shape of its result and which parts are dual."""
    values = [leaf for leaf in trees.leaves(args) if isinstance(leaf, Value)]
    dual = trees.duality(values)
    with building(Builder()) as builder:
        params = [builder.param(node.kind) for node in trees.nodes_of(values, dual)]
        model = trees.lifted(body(*trees.rebuilt(args, dual, params)))
    results = list(trees.leaves(model))
    dual = trees.duality(results)
    return builder.finish(body.__name__.lstrip("_"), trees.nodes_of(results, dual)), model, dual


def outlined(body: Body) -> Body:
    """Trace a large body once, and call it from then on.

    Arguments that are not lane values must be hashable, and each distinct set of them is traced separately. The body
    may use only its arguments, tables, buffers and services that do not depend on the point. Results that a caller
    does not use are never computed. Kernels inline it while they are small, and the interpreter runs it as a kernel
    of its own once it is hot.
    """
    traced: dict[Hashable, tuple[Function, Any, list[bool]]] = {}

    def shape(tree: Any) -> Any:
        if isinstance(tree, tuple | list):
            return (type(tree), *map(shape, tree))
        return (type(tree), trees.duality([tree])[0] if isinstance(tree, Value) else tree)

    @functools.wraps(body)
    def call(*args: Any) -> Any:
        key = shape(args)
        if key not in traced:
            traced[key] = trace(body, args)
        function, model, dual = traced[key]
        values = [leaf for leaf in trees.leaves(args) if isinstance(leaf, Value)]
        nodes = trees.nodes_of(values, trees.duality(values))
        return trees.rebuilt(model, dual, Rewriter(current_builder(), function).call(function, nodes))

    return cast(Body, call)
