"""Rewrites for kernels alone: inlining, and questions turned into lookups that stop a lane when they miss."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from batchshade.jit.codegen.answer_tables import looked_up
from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import ZERO, Ask, Call, Function, Node, function_size, kept_with_function, walk
from batchshade.lanes.host import Depends, Service
from batchshade.lanes.rewrite import Rewriter
from batchshade.lanes.values import building
from batchshade.optimize.interleave import interleave
from batchshade.optimize.predicate import predicate
from batchshade.optimize.simplify import simplify
from batchshade.uniformity.analysis import Uniformity

# In statements. A call costs about as much as the first, and LLVM takes about 0.1 ms over each.
ALWAYS_INLINED = 16
NEVER_INLINED = 150
INLINING_BUDGET = 500  # that repeating the bodies of functions between those may add


class Question(NamedTuple):
    """A record's site. The values are the arguments."""

    service: Service


def prepare(source: Function, varies: Sequence[bool], *, is_wide: bool) -> Function:
    """It gains a last result: 0 for a lane that finished, or the handle of the question that stopped it."""
    # Its inputs are plain parameters during the rewrites, so that they keep their order.
    function = replace(source, bindings=None)
    with building(Builder()) as builder:
        function = simplify(_Preparer(builder, function, _to_link(function)).copy(), INLINING_BUDGET)
    function = predicate(function, Uniformity(function, compress(function.params, varies)).varying)
    return replace(interleave(function) if is_wide else function, bindings=source.bindings)


def _to_link(top: Function) -> set[Function]:
    """The functions that are not worth inlining."""
    calls = Counter(each.function for each in walk(top.body) if isinstance(each, Call))
    linked, budget = set[Function](), INLINING_BUDGET
    while calls:
        # The largest first, as its callees are called more often once it is inlined.
        callee = max(calls, key=function_size)
        count, size = calls.pop(callee), function_size(callee)
        if size > NEVER_INLINED or ((count - 1) * size > budget and size > ALWAYS_INLINED):
            linked.add(callee)
            continue
        own = list(walk(callee.body))
        budget -= (count - 1) * len(own)
        for each in own:
            if isinstance(each, Call):
                calls[each.function] += count
    return linked


@kept_with_function
def _linked(function: Function) -> Function:
    return replace(function, results=(*function.results, ZERO["i"]), linked=function)


@kept_with_function
def _may_stop(function: Function) -> bool:
    return any(
        _may_stop(each.function) if isinstance(each, Call) else each.service.depends is not Depends.FOREIGN
        for each in walk(function.body)
        if isinstance(each, Call | Ask)
    )


class _Preparer(Rewriter):
    def __init__(
        self, builder: Builder, function: Function, linked: set[Function], outer: _Preparer | None = None
    ) -> None:
        super().__init__(builder, function, keep_origins=outer is None)
        self.linked = linked
        self.top: _Preparer = outer.top if outer else self

    def inline(self, args: Sequence[Node]) -> list[Node]:
        if self.top is not self:
            return super().inline(args)
        self.end = self.builder.open_scope()
        results = super().inline(args)
        if self.builder.reachable:
            self.builder.jump(self.end, [*results, ZERO["i"]])
        return self.builder.close_scope() or [*results, ZERO["i"]]

    def node(self, node: Node, args: list[Node]) -> Node:
        return node if node.op == "note" else super().node(node, args)

    def call(self, function: Function, args: list[Node]) -> Sequence[Node]:
        if function not in self.linked:
            return _Preparer(self.builder, function, self.linked, self).inline(args)
        *results, question = self.builder.call(_linked(function), args)
        if _may_stop(function):
            self.builder.when(self.builder.apply("ne", question, ZERO["i"]), lambda: self._stop(question))
        return results

    def ask(self, ask: Ask, args: list[Node]) -> Sequence[Node]:
        def stop() -> None:
            self._stop(self.builder.record(Question(ask.service), args))

        if ask.service.depends is Depends.FOREIGN:
            return self.builder.ask_now(ask.service, args)
        if ask.service.depends is Depends.MISS:
            stop()
            return [ZERO[kind] for kind in ask.service.results]
        return looked_up(ask.service, args, stop)

    def _stop(self, question: Node) -> None:
        self.builder.jump(self.top.end, [*(ZERO[result.kind] for result in self.top.function.results), question])
