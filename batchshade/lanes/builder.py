"""Builds structured SSA, folding constants and sharing equal values as it goes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from batchshade.lanes.folding import RULES
from batchshade.lanes.graph import (
    FALSE,
    NOWHERE,
    TRUE,
    Ask,
    Call,
    Compound,
    Function,
    If,
    Jump,
    LocalArray,
    Loop,
    Node,
    Origin,
    Scope,
    Statement,
    constant,
)
from batchshade.lanes.host import POINT_INDEX, Binding, Buffer, Depends, Service, Table
from batchshade.lanes.primitives import PRIMITIVES, gather

LOCAL_MEMORY_OPS = frozenset({"load", "store", "clear"})


@dataclass
class _Mark:
    """A moment in building: the next serial number, and how many facts were known."""

    serial: int
    facts: int


@dataclass
class _Open:
    """A compound statement under construction."""

    statement: Compound
    outer: list[Statement]
    start: _Mark
    jumps: list[Jump] = field(default_factory=list)
    # Statements before the first that jumps here need not be inside at all.
    prefix: int = 0
    prefix_end: _Mark | None = None


class Builder:
    """After a jump, `reachable` is false and nothing may be added until the enclosing statement closes."""

    def __init__(self, *, is_program: bool = False) -> None:
        self.origin = NOWHERE
        self.reachable = True
        self.serial = 1
        self._block: list[Statement] = []
        self._open: list[_Open] = []
        self._params: list[Node] = []
        self._inputs: dict[Binding, Node] | None = {} if is_program else None
        # Values already computed, and conditions already decided, on every path to here. Insertion order is age.
        self._facts: dict[Hashable, Any] = {}

    def finish(self, name: str, results: Sequence[Node]) -> Function:
        bindings = None if self._inputs is None else tuple(self._inputs)
        return Function(name, tuple(self._params), self._block, tuple(results), bindings)

    def param(self, kind: str) -> Node:
        self._params.append(Node("param", kind, (), None, 0))
        return self._params[-1]

    def input(self, binding: Binding) -> Node:
        assert self._inputs is not None, "an outlined function takes what it needs as arguments"
        if binding not in self._inputs:
            self._inputs[binding] = self.param(binding.service.results[binding.result])
        return self._inputs[binding]

    def apply(self, op: str, *args: Node) -> Node:
        primitive = PRIMITIVES[op]
        kind = primitive.result or args[-1].kind
        for arg in args:
            if arg.op != "const":
                break
        else:
            with np.errstate(all="ignore"):
                return constant(kind, primitive.evaluate(*[arg.data for arg in args]))
        if primitive.commutes and (args[0].op == "const" or (args[0].serial < args[1].serial)):
            args = args[::-1]
        rule = RULES.get(op)
        return (rule and rule(self.apply, *args)) or self._shared(op, kind, args, None)

    def gather(self, source: Buffer | Table, index: Node) -> Node:
        if isinstance(source, Buffer):
            return self._shared("gather", "i", (index,), source)
        if index.op == "const":
            return constant(source.kind, gather(source.values, index.data))
        return self._shared("gather", source.kind, (index,), source)

    def record(self, site: Hashable, args: Sequence[Node]) -> Node:
        """Put the values on the tape, for Python to read after the launch. The result is their handle, never 0."""
        return self._shared("record", "i", tuple(args), site)

    def access(self, op: str, array: LocalArray, *args: Node) -> Node:
        """load (index), store (index, value) or clear. An index outside the array means its last element."""
        if self._open:
            self._open[-1].statement.arrays[array] = None
        return self._append(op, array.kind, args, array)

    def note_assignment(self, value: Node) -> None:
        """Mark a copy to the origin's symbol, which leaves no other trace, for the statistics to count."""
        self._append("note", value.kind, (value,), None)

    def call(self, function: Function, args: Sequence[Node]) -> tuple[Node, ...]:
        key = (function, *args)
        if key not in self._facts:
            results = self._results([result.kind for result in function.results])
            self._block.append(Call(function, tuple(args), results, self.origin))
            self._facts[key] = results
        return tuple(self._facts[key])

    def ask(self, service: Service, args: Sequence[Node]) -> tuple[Node, ...]:
        if all(arg.op == "const" for arg in args):
            values = tuple(arg.data for arg in args)
            if service.depends is Depends.NOTHING:
                answers = service.answer(None, *service.static, *(np.array([value]) for value in values))
                return tuple(constant(k, np.ravel(a)[0]) for k, a in zip(service.results, answers, strict=True))
            if service.depends in (Depends.BATCH, Depends.POINT) and self._inputs is not None:
                return tuple(self.input(Binding(service, values, index)) for index in range(len(service.results)))
        return self.ask_now(service, [self.input(POINT_INDEX), *args] if service.per_point else args)

    def ask_now(self, service: Service, args: Sequence[Node]) -> tuple[Node, ...]:
        key = (service, *args)
        if key not in self._facts:
            self._facts[key] = self._results(service.results)
            self._block.append(Ask(service, tuple(args), self._facts[key], self.origin))
        return tuple(self._facts[key])

    def decided(self, condition: Node) -> Node:
        """TRUE or FALSE where an enclosing or earlier `If` settles the condition; otherwise the condition."""
        if condition.op == "not" and condition.args[0] in self._facts:
            return FALSE if self._facts[condition.args[0]] is TRUE else TRUE
        known: Node = self._facts.get(condition, condition)
        return known

    def when(self, condition: Node, arm: Callable[[], object]) -> None:
        """Lanes on which the condition holds run `arm`, which must end in a jump."""
        condition = self.decided(condition)
        if condition is TRUE:
            arm()
        elif condition is not FALSE:
            opened = self._enter(If((condition,), self.origin))
            self._learn(condition, holds=True)
            arm()
            assert not self.reachable
            self._leave(opened, opened.start)
            self._block.append(opened.statement)
            self.reachable = True
            self._learn(condition, holds=False)

    def open_scope(self) -> Compound:
        return self._enter(Scope((), self.origin)).statement

    def jump(self, target: Compound, args: Sequence[Node] = ()) -> Jump:
        """The jump's `args` may be filled in later, until its target closes."""
        jump = Jump(target, tuple(args), self.origin)
        self._block.append(jump)
        self.reachable = False
        reached = _Mark(self.serial, len(self._facts))
        for opened in reversed(self._open):
            if opened.statement is target:
                if not opened.jumps:
                    opened.prefix = len(target.body) - (self._block is target.body)
                    opened.prefix_end = reached
                opened.jumps.append(jump)
                return jump
            opened.statement.escapes.add(target)
            reached = opened.start
        raise AssertionError("the target is not open")

    def close_scope(self, origins: Sequence[Origin] = ()) -> list[Node]:
        """The values that the jumps brought. They are meaningless if nothing jumped here."""
        opened = self._open[-1]
        scope, jumps = opened.statement, opened.jumps
        assert not self.reachable
        if not jumps or (len(jumps) == 1 and scope.body[-1] is jumps[0]):
            self._leave(opened, None)
            self._block.extend(scope.body[:-1] if jumps else scope.body)
            self.reachable = bool(jumps)
            return list(jumps[0].args) if jumps else []
        assert opened.prefix_end
        self._leave(opened, opened.prefix_end)
        self._block.extend(scope.body[: opened.prefix])
        del scope.body[: opened.prefix]
        merged: dict[tuple[Node, ...], Node] = {}
        values = []
        for index, arrivals in enumerate(zip(*(jump.args for jump in jumps), strict=True)):
            first = arrivals[0]
            if first.serial < opened.prefix_end.serial and all(each is first for each in arrivals):
                values.append(first)
                continue
            if arrivals not in merged:
                merged[arrivals] = self._results(first.kind)[0]
                merged[arrivals].origin = origins[index] if index < len(origins) else scope.origin
            values.append(merged[arrivals])
        for position, jump in enumerate(jumps):
            jump.args = tuple(arrivals[position] for arrivals in merged)
        scope.results = tuple(merged.values())
        self._block.append(scope)
        self.reachable = True
        return values

    def open_loop(self, initial: Sequence[Node], origins: Sequence[Origin] = ()) -> Compound:
        loop = self._enter(Loop(tuple(initial), self.origin)).statement
        loop.results = self._results([value.kind for value in initial])
        for variable, origin in zip(loop.results, origins, strict=False):
            variable.origin = origin
        return loop

    def close_loop(self, following: Sequence[Node]) -> None:
        """End the body with the jump back, if any lane gets that far."""
        opened = self._open[-1]
        if self.reachable:
            self.jump(opened.statement, following)
        if not opened.statement.escapes:
            opened.statement.may_not_end = True
        self._leave(opened, opened.start)
        self._block.append(opened.statement)

    def _enter(self, statement: Compound) -> _Open:
        self._open.append(_Open(statement, self._block, _Mark(self.serial, len(self._facts))))
        self._block = statement.body
        return self._open[-1]

    def _leave(self, opened: _Open, forget_since: _Mark | None) -> None:
        self._open.pop()
        self._block = opened.outer
        if self._open:
            self._open[-1].statement.arrays |= opened.statement.arrays
            self._open[-1].statement.may_not_end |= opened.statement.may_not_end
        while forget_since and len(self._facts) > forget_since.facts:
            self._facts.popitem()

    def _learn(self, condition: Node, *, holds: bool) -> None:
        if condition.op == "not":
            condition, holds = condition.args[0], not holds
        self._facts[condition] = TRUE if holds else FALSE

    def _shared(self, op: str, kind: str, args: tuple[Node, ...], data: Hashable) -> Node:
        key = (op, args, data)
        node: Node | None = self._facts.get(key)
        if node is None:
            node = self._facts[key] = self._append(op, kind, args, data)
        return node

    def _append(self, op: str, kind: str, args: tuple[Node, ...], data: Any) -> Node:
        node = Node(op, kind, args, data, self.serial, self.origin)
        self.serial += 1
        self._block.append(node)
        return node

    def _results(self, kinds: Sequence[str]) -> tuple[Node, ...]:
        first, self.serial = self.serial, self.serial + len(kinds)
        return tuple(Node("result", kind, (), None, first + index, self.origin) for index, kind in enumerate(kinds))
