"""Folds, shares and deletes until nothing changes, unrolling the loops whose length is known."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import Ask, Call, Compound, Function, If, Loop, Node, defined_by, walk
from batchshade.lanes.primitives import PRIMITIVES
from batchshade.lanes.rewrite import Rewriter, back_edge, live_statements

MAX_UNROLLED = 1500  # statements from one loop
MAX_UNROLLED_WITH_EXITS = 150
MAX_UNROLLED_IN_ALL = 12_000
MAX_ROUNDS = 8
_CALL_COST = 20


@dataclass
class _Budget:
    statements: int = MAX_UNROLLED_IN_ALL


def simplify(function: Function, most_unrolled: int = MAX_UNROLLED_IN_ALL) -> Function:
    budget = _Budget(most_unrolled)
    for _ in range(MAX_ROUNDS):
        unroller = _Unroller(Builder(is_program=function.bindings is not None), function)
        unroller.budget = budget
        function = unroller.copy()
        if not _can_shrink(function):
            break
    return function


def _can_shrink(function: Function) -> bool:
    live = live_statements(function)
    for statement in walk(function.body):
        if statement not in live and getattr(statement, "op", "") != "note":
            return True
        if isinstance(statement, Compound) and not live.issuperset(statement.results):
            return True
        if isinstance(statement, Loop):
            following = back_edge(statement)
            if following is None or any(a is b for a, b in zip(following, statement.results, strict=True)):
                return True
    return not live.issuperset(function.params) and function.bindings is not None


class _Unroller(Rewriter):
    budget: _Budget | None = None

    def loop(self, loop: Loop) -> None:
        following, body = back_edge(loop), [each for each in loop.body[:-1] if each in self.live]
        budget, cost = (
            self.budget or _Budget(),
            1 + sum(_CALL_COST if isinstance(each, Call) else 1 for each in walk(body)),
        )
        rounds = None if following is None else self._rounds(loop, min(budget.statements, MAX_UNROLLED) // cost)
        if following is None or rounds is None or (rounds * cost > MAX_UNROLLED_WITH_EXITS and _is_better_rolled(loop)):
            super().loop(loop)
            return
        budget.statements -= rounds * cost
        values = self.mapped(loop.args)
        while self.builder.reachable:
            self.values.update(zip(loop.results, values, strict=True))
            self.block(loop.body[:-1])
            values = self.mapped(following)

    def _rounds(self, loop: Loop, most: int) -> int | None:
        """How often the loop repeats at most, found by running the part of it that is constant."""
        inside = {*loop.results, *(node for statement in loop.body for node in defined_by(statement))}
        known: dict[Node, Any] = {}

        def value(node: Node) -> Any:
            outer = node if node in inside else self.values.get(node, node)
            return outer.data if outer.op == "const" else known.get(node)

        values = [first.data if first.op == "const" else None for first in self.mapped(loop.args)]
        with np.errstate(all="ignore"):
            for rounds in range(most + 1):
                known = dict(zip(loop.results, values, strict=True))
                tested = False
                for statement in loop.body[:-1]:
                    args = [value(arg) for arg in statement.args]
                    if any(arg is None for arg in args):
                        continue
                    if isinstance(statement, If):
                        if args[0]:
                            return rounds
                        tested = True
                    elif isinstance(statement, Node) and statement.op in PRIMITIVES:
                        known[statement] = PRIMITIVES[statement.op].evaluate(*args)
                if not tested:
                    return None
                values = [value(arg) for arg in loop.body[-1].args]
        return None


def _is_better_rolled(loop: Loop) -> bool:
    """Lanes leave it early, and unrolling would settle no index or question."""
    exits = sum(bool(each.escapes) for each in loop.body if isinstance(each, Compound))
    settles = (isinstance(each, Ask) or getattr(each, "op", "") == "pick" for each in walk(loop.body))
    return exits > 1 and not any(settles)
