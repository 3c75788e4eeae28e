"""Copies the live part of a function through a builder. Inlining and every optimisation are built on this."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence

from batchshade.lanes.builder import LOCAL_MEMORY_OPS, Builder
from batchshade.lanes.graph import (
    ZERO,
    Ask,
    Call,
    Compound,
    Function,
    If,
    Jump,
    LocalArray,
    Loop,
    Node,
    Scope,
    Statement,
    kept_with_function,
)

Live = set[Statement | LocalArray]


@kept_with_function
def live_statements(function: Function) -> Live:
    """The statements, values and arrays that the function's results depend on."""
    live: Live = set(function.results)
    _mark(function.body, live)
    return live


def _mark(block: Sequence[Statement], live: Live) -> None:
    for statement in reversed(block):
        if isinstance(statement, Node):
            if statement in live or (statement.op in ("store", "clear") and statement.data in live):
                live.add(statement)
                live.update(statement.args)
                if statement.op == "load":
                    live.add(statement.data)
        elif isinstance(statement, Jump):
            live.add(statement)
            _mark_incoming(statement.target, statement.args, live)
        elif isinstance(statement, Compound):
            if statement.escapes or statement.may_not_end or _count_live(statement, live):
                _mark_compound(statement, live)
        elif isinstance(statement, Call | Ask) and not live.isdisjoint(statement.results):
            live.add(statement)
            if isinstance(statement, Call):
                _, used = restricted(statement.function, _wanted(statement, live))
                live.update(statement.args[index] for index in used)
            else:
                live.update(statement.args)


def _count_live(compound: Compound, live: Live) -> int:
    return len(live.intersection(compound.results)) + len(live.intersection(compound.arrays))


def _mark_incoming(target: Compound, args: Sequence[Node], live: Live) -> None:
    live.update([arg for arg, result in zip(args, target.results, strict=True) if result in live])


def _mark_compound(statement: Compound, live: Live) -> None:
    live.add(statement)
    if isinstance(statement, Loop):
        needed = -1
        while needed != (needed := _count_live(statement, live)):
            _mark(statement.body, live)
        _mark_incoming(statement, statement.args, live)
    else:
        live.update(statement.args)
        _mark(statement.body, live)


def _wanted(call: Call, live: Live) -> tuple[bool, ...]:
    return tuple(result in live or bool(call.function.linked) for result in call.results)


@kept_with_function
def restricted(function: Function, wanted: tuple[bool, ...]) -> tuple[Function, tuple[int, ...]]:
    """The function with only the wanted results, and the positions of the parameters that it still takes."""
    if function.linked or (all(wanted) and function in _restricted):
        return function, tuple(range(len(function.params)))
    source = Function(
        function.name, function.params, function.body, tuple(itertools.compress(function.results, wanted))
    )
    live = live_statements(source)
    used = tuple(index for index, param in enumerate(function.params) if param in live)
    source.params = tuple(function.params[index] for index in used)
    _restricted.add(smaller := Rewriter.copy_of(source))
    return smaller, used


_restricted = weakref.WeakSet[Function]()


class Rewriter:
    def __init__(self, builder: Builder, function: Function, *, keep_origins: bool = True) -> None:
        self.builder, self.function, self.keep_origins = builder, function, keep_origins
        self.live = live_statements(function)
        self.values: dict[Node, Node] = {}
        self.targets: dict[Compound, tuple[Compound, list[int]]] = {}

    @classmethod
    def copy_of(cls, function: Function) -> Function:
        return cls(Builder(is_program=function.bindings is not None), function).copy()

    def copy(self) -> Function:
        function, builder = self.function, self.builder
        if function.bindings is None:
            args = [builder.param(param.kind) for param in function.params]
        else:
            pairs = zip(function.params, function.bindings, strict=True)
            args = [builder.input(binding) if param in self.live else param for param, binding in pairs]
        return builder.finish(function.name, self.inline(args))

    def inline(self, args: Sequence[Node]) -> list[Node]:
        self.values.update(zip(self.function.params, args, strict=True))
        self.block(self.function.body)
        if not self.builder.reachable:  # an endless loop: no lane gets to the results
            return [ZERO[result.kind] for result in self.function.results]
        return self.mapped(self.function.results)

    def mapped(self, nodes: Sequence[Node]) -> list[Node]:
        get = self.values.get
        return [get(node, node) for node in nodes]

    def block(self, statements: Sequence[Statement]) -> None:
        builder, live = self.builder, self.live
        for statement in statements:
            if not builder.reachable:
                return
            if statement not in live and not self._is_live_note(statement):
                continue
            if self.keep_origins:
                builder.origin = statement.origin
            match statement:
                case Node():
                    self.values[statement] = self.node(statement, self.mapped(statement.args))
                case Jump():
                    target, kept = self.targets[statement.target]
                    args = self.mapped([statement.args[index] for index in kept])
                    builder.jump(target, args + self.carried(statement.target))
                case If():
                    self.branch(statement)
                case Scope():
                    self.scope(statement)
                case Loop():
                    self.loop(statement)
                case Call():
                    wanted = _wanted(statement, live)
                    function, used = restricted(statement.function, wanted)
                    results = self.call(function, self.mapped([statement.args[index] for index in used]))
                    self.define(list(itertools.compress(statement.results, wanted)), results)
                case Ask():
                    self.define(statement.results, self.ask(statement, self.mapped(statement.args)))

    def node(self, node: Node, args: list[Node]) -> Node:
        op, builder = node.op, self.builder
        if node.data is None and op != "note":
            return builder.apply(op, *args)
        if op == "gather":
            return builder.gather(node.data, args[0])
        if op == "record":
            return builder.record(node.data, args)
        if op in LOCAL_MEMORY_OPS:
            return builder.access(op, node.data, *args)
        builder.note_assignment(args[0])
        return node

    def call(self, function: Function, args: list[Node]) -> Sequence[Node]:
        if all(arg.op == "const" for arg in args) and not function.linked:
            return self.inlined(function, args)
        return self.builder.call(function, args)

    def inlined(self, function: Function, args: list[Node]) -> list[Node]:
        return type(self)(self.builder, function, keep_origins=False).inline(args)

    def ask(self, ask: Ask, args: list[Node]) -> Sequence[Node]:
        return self.builder.ask(ask.service, args[1:] if ask.service.per_point else args)

    def branch(self, branch: If) -> None:
        self.builder.when(self.mapped(branch.args)[0], lambda: self.block(branch.body))

    def scope(self, scope: Scope) -> None:
        kept = [index for index, result in enumerate(scope.results) if result in self.live]
        results = [scope.results[index] for index in kept]
        self.targets[scope] = self.builder.open_scope(), kept
        self.block(scope.body)
        values = self.builder.close_scope([result.origin for result in results] if self.keep_origins else ())
        if self.builder.reachable:
            self.arrive(scope, results, values)

    def loop(self, loop: Loop) -> None:
        following = back_edge(loop)
        initial = self.mapped(loop.args)
        self.values.update(zip(loop.results, initial, strict=True))
        if following is None:
            self.block(loop.body)
            return
        changing = [
            index
            for index, variable in enumerate(loop.results)
            if variable in self.live and following[index] is not variable and following[index] is not loop.args[index]
        ]
        variables = [loop.results[index] for index in changing]
        origins = [variable.origin for variable in variables] if self.keep_origins else ()
        copy = self.builder.open_loop([initial[index] for index in changing] + self.carried(loop), origins)
        self.arrive(loop, variables, copy.results)
        self.block(loop.body[:-1])
        self.builder.close_loop(self.mapped([following[index] for index in changing]) + self.carried(loop))

    def carried(self, target: Compound) -> list[Node]:
        """More values for a jump to bring, which `arrive` gets after those of the target's own results."""
        return []

    def arrive(self, target: Compound, results: Sequence[Node], values: Sequence[Node]) -> None:
        self.values.update(zip(results, values, strict=False))

    def define(self, old: Sequence[Node], new: Sequence[Node]) -> None:
        for before, after in zip(old, new, strict=True):
            self.values[before] = after
            if self.keep_origins and after.op == "result" and not after.origin.symbol:
                after.origin = before.origin

    def _is_live_note(self, statement: Statement) -> bool:
        """A note keeps nothing alive, and lasts as long as its value does."""
        if not isinstance(statement, Node) or statement.op != "note":
            return False
        return statement.args[0].op == "const" or statement.args[0] in self.live


def back_edge(loop: Compound) -> tuple[Node, ...] | None:
    """The values of the loop's variables on the next round; None if it never repeats."""
    last = loop.body[-1]
    return last.args if isinstance(last, Jump) and last.target is loop else None
