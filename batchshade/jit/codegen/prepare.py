"""Rewrites for kernels alone: inlining, and questions turned into lookups that stop a lane when they miss."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from batchshade.jit.codegen.answer_tables import recalled
from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import ZERO, Ask, Call, Function, Node, function_size, walk
from batchshade.lanes.host import Depends, Service
from batchshade.lanes.rewrite import Rewriter
from batchshade.lanes.values import building
from batchshade.optimize.simplify import simplify

ALWAYS_INLINED = 16  # statements; a call costs about as much
INLINING_BUDGET = 500  # statements added by repeating a function's body; each takes LLVM about 0.1 ms


class Question(NamedTuple):
    """A record's site. The values are the arguments."""

    service: Service


def prepare(function: Function) -> Function:
    """It gains a last result: 0 for a lane that finished, or the handle of the question that stopped it."""
    return _Plan(function).prepared(function)


class _Plan:
    def __init__(self, top: Function) -> None:
        self._prepared: dict[Function, Function] = {}
        self.outlined: set[Function] = set()
        calls = Counter(each.function for each in walk(top.body) if isinstance(each, Call))
        budget = INLINING_BUDGET
        while calls:
            # The largest first, as its callees are called more often once it is inlined.
            callee = max(calls, key=function_size)
            count, own = calls.pop(callee), list(walk(callee.body))
            repeated = (count - 1) * function_size(callee)
            if repeated > budget and function_size(callee) > ALWAYS_INLINED:
                self.outlined.add(callee)
                count = 1
            budget -= (count - 1) * len(own)
            for each in own:
                if isinstance(each, Call):
                    calls[each.function] += count

    def prepared(self, function: Function) -> Function:
        if function not in self._prepared:
            with building(Builder(is_program=function.bindings is not None)) as builder:
                self._prepared[function] = simplify(_Preparer(builder, function, self).copy(), INLINING_BUDGET)
        return self._prepared[function]


class _Preparer(Rewriter):
    def __init__(self, builder: Builder, function: Function, plan: _Plan, outer: _Preparer | None = None) -> None:
        super().__init__(builder, function, keep_origins=outer is None)
        self.plan = plan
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
        if function not in self.plan.outlined:
            return _Preparer(self.builder, function, self.plan, self).inline(args)
        callee = self.plan.prepared(function)
        *results, question = self.builder.call(callee, args)
        if callee.results[-1] is not ZERO["i"]:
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
        return recalled(ask.service, args, stop)

    def _stop(self, question: Node) -> None:
        self.builder.jump(self.top.end, [*(ZERO[result.kind] for result in self.top.function.results), question])
