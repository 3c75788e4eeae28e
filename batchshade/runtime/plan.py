"""A function laid out for the interpreter: what each statement needs, and which values die with it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from batchshade.lanes.graph import (
    Ask,
    Call,
    Compound,
    Function,
    Loop,
    Node,
    Statement,
    defined_by,
    kept_with_function,
    walk,
)
from batchshade.lanes.host import Buffer
from batchshade.lanes.primitives import PRIMITIVES


class Step(NamedTuple):
    statement: Any
    evaluate: Callable[..., Any] | None  # for a plain primitive
    fetch: Callable[[Any], Sequence[Any]]  # its arguments, from a mapping of values
    dead: tuple[Node, ...]
    symbols: tuple[Node, ...]  # those of its results that the source assigns to a symbol
    needs: tuple[Node, ...] = ()  # the outer values that a compound statement's body reads
    body: tuple[Step, ...] = ()


@kept_with_function
def plan_of(function: Function) -> tuple[Step, ...]:
    return _plan(function.body, _variables(function.results))[0]


@kept_with_function
def uniform_results(function: Function) -> dict[bytes, Sequence[Any]] | None:
    """Where its results for uniform arguments are kept; None if they depend on more than the arguments."""
    return None if _reads_outside(function) else {}


def _reads_outside(function: Function) -> bool:
    return any(
        isinstance(each, Ask)
        or (isinstance(each, Node) and isinstance(each.data, Buffer))
        or (isinstance(each, Call) and _reads_outside(each.function))
        for each in walk(function.body)
    )


def _variables(nodes: Iterable[Node]) -> set[Node]:
    return {node for node in nodes if node.op != "const"}


def _fetcher(args: tuple[Node, ...]) -> Callable[[Any], Sequence[Any]]:
    if len(args) == 1:
        (only,) = args
        return lambda values: (values[only],)
    return operator.itemgetter(*args) if args else lambda values: ()


def _plan(block: Sequence[Statement], live: set[Node]) -> tuple[tuple[Step, ...], set[Node]]:
    """The steps, and the values that are live before them, given those live after."""
    steps = []
    for statement in reversed(block):
        body: tuple[Step, ...] = ()
        needs: set[Node] = set()
        if isinstance(statement, Compound):
            body, needs = _plan(statement.body, set())
            if isinstance(statement, Loop):
                needs.difference_update(statement.results)
                body = tuple(step._replace(dead=tuple(set(step.dead) - needs)) for step in body)
        defined = defined_by(statement)
        used = _variables(statement.args) | needs
        dead = tuple(used.union(defined) - live)
        live.difference_update(defined)
        live |= used
        symbols = tuple(node for node in defined if node.origin.symbol)
        primitive = PRIMITIVES.get(statement.op) if isinstance(statement, Node) else None
        steps.append(
            Step(
                statement, primitive and primitive.evaluate, _fetcher(statement.args), dead, symbols, tuple(needs), body
            )
        )
    return tuple(reversed(steps)), live
