"""The masked interpreter.

Each value is a NumPy scalar while it is uniform, and an array over the active points while it is varying. Where a
condition diverges, the values are compacted to the points that take each way, and merged where the ways meet.
"""

from __future__ import annotations

import operator
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from batchshade.lanes.graph import (
    DTYPES,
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
)
from batchshade.lanes.host import Column, Table
from batchshade.lanes.primitives import gather, is_varying
from batchshade.runflags import NestingTracker, Positions, compact
from batchshade.runtime.host import Host
from batchshade.runtime.plan import Step, plan_of, uniform_results
from batchshade.runtime.tape import Tape
from batchshade.uniformity.adjust import Policy, adjust_varying
from batchshade.uniformity.statistics import Statistics

_MAX_RESULTS_KEPT = 512  # for one library function
# Runs a library function some faster way, or calls the last argument, which interprets it.
Accelerator = Callable[[Function, Sequence[Column], Host, Callable[[], Sequence[Column]]], Sequence[Column]]


class _Values(dict[Node, Column]):
    __missing__ = operator.attrgetter("data")  # only constants are absent

    def only(self, nodes: Sequence[Node], positions: Positions = None) -> _Values:
        if positions is None:
            return _Values(zip(nodes, map(self.__getitem__, nodes), strict=True))
        return _Values({node: compact(self[node], positions) for node in nodes})

    def narrow(self, positions: Positions) -> None:
        if positions is not None:
            self.update({node: value.take(positions) for node, value in self.items() if is_varying(value)})

    def forget(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self.pop(node, None)


class _Arrival(NamedTuple):
    positions: Positions
    values: Sequence[Column]


@dataclass
class _ScopeEnd:
    """The end of an open scope, where the points that jump to it wait."""

    depth: int
    arrivals: list[_Arrival] = field(default_factory=list)


class Interpreter:
    """Runs one piece of a batch. Floating-point warnings must be off."""

    def __init__(
        self,
        host: Host,
        tracker: NestingTracker,
        policy: Policy = Policy.DIVERGED,
        statistics: Statistics | None = None,
        accelerator: Accelerator | None = None,
    ) -> None:
        self.host, self.tracker, self.policy = host, tracker, policy
        self.statistics, self.accelerator = statistics, accelerator
        self.tape = Tape()
        # A value that no merge reads is seen by active points alone, so under the default policy it is stored as it
        # is, and adjust_varying need be asked only to count the outcome.
        self._adjusts_every_write = statistics is not None or policy is not Policy.DIVERGED
        self._varying_symbols: set[tuple[str, str, int]] = set()
        self._scope_ends: dict[Compound, _ScopeEnd] = {}
        self._arrays: dict[LocalArray, Any] = {}

    def run(self, function: Function, args: Sequence[Column]) -> list[Column]:
        values = _Values(zip(function.params, args, strict=True))
        self._block(plan_of(function), values)
        return [values[result] for result in function.results]

    def _block(self, steps: Sequence[Step], values: _Values) -> bool:
        """Whether any point is still active at the end."""
        counting, adjusting = self.statistics is not None, self._adjusts_every_write
        for step in steps:
            statement, evaluate, fetch, dead, symbols, _, _ = step
            started = time.perf_counter() if counting else 0.0
            if evaluate:
                values[statement] = evaluate(*fetch(values))
            elif isinstance(statement, Compound | Jump):
                if not _CONTROL[type(statement)](self, step, values):
                    return False
                continue
            elif isinstance(statement, Node):
                values[statement] = self._special(statement, fetch(values))
            else:
                values.update(zip(statement.results, self._call(statement, fetch(values)), strict=True))
            if counting:
                self._count(statement, values, started)
            if adjusting:
                for result in symbols:
                    if counting or type(values[result]) is not np.ndarray:
                        values[result] = self._assign(result.origin, values[result])
            for node in dead:
                del values[node]
        return True

    def _branch(self, step: Step, values: _Values) -> bool:
        condition, tracker = step.fetch(values)[0], self.tracker
        taking = int(np.count_nonzero(condition)) if is_varying(condition) else tracker.active * bool(condition)
        diverges = 0 < taking < tracker.active
        if self.statistics:
            kind = "divergent" if diverges else "coherent" if is_varying(condition) else "uniform"
            self.statistics.branches[step.statement.origin[:2], kind] += 1
        if not diverges:
            if taking:
                return self._block(step.body, values.only(step.needs))
            values.forget(step.dead)
            return True
        saved, taken, others = tracker.save(), np.flatnonzero(condition), np.flatnonzero(~condition)
        tracker.narrow(saved, taken)
        self._block(step.body, values.only(step.needs, taken))
        tracker.narrow(saved, others)
        values.forget(step.dead)
        values.narrow(others)
        return True

    def _scope(self, step: Step, values: _Values) -> bool:
        scope, tracker = step.statement, self.tracker
        entered = tracker.active
        end = self._scope_ends[scope] = _ScopeEnd(tracker.enter())
        inside = values.only(step.needs)
        values.forget(step.dead)
        self._block(step.body, inside)
        del self._scope_ends[scope]
        arrivals = end.arrivals
        arrived = arrivals[0].positions if len(arrivals) == 1 else _union(arrivals, entered)
        if arrivals:
            tracker.narrow(None, arrivals[0].positions)
            merged = arrivals[0].values
            if len(arrivals) > 1 or self._adjusts_every_write:  # or else no point that is off will read them
                merged = [self._merge(each, at, end, entered, arrived) for at, each in enumerate(scope.results)]
            values.narrow(arrived)
            values.update(zip(scope.results, merged, strict=True))
        tracker.leave(arrived)
        return bool(arrivals)

    def _merge(self, result: Node, index: int, end: _ScopeEnd, entered: int, arrived: Positions) -> Column:
        """The slot that all the arrivals write. With one arrival, the points that are off will never read it."""
        first, *others = end.arrivals
        varies = np.ndarray in [type(arrival.values[index]) for arrival in end.arrivals]
        if not self._adjust(result.origin, varies, end.depth if others else None):
            return first.values[index]
        if not others:
            return self._promoted(first.values[index])
        slot = np.empty(entered, DTYPES[result.kind])
        for arrival in end.arrivals:
            slot[arrival.positions] = arrival.values[index]
        return compact(slot, arrived)

    def _loop(self, step: Step, values: _Values) -> bool:
        loop = step.statement
        inside = values.only(step.needs)
        self._assign_loop_variables(loop, step.fetch(values), inside)
        while self._block(step.body, inside):
            self.host.check_deadline()
        return False

    def _jump(self, step: Step, values: _Values) -> bool:
        target, carried = step.statement.target, step.fetch(values)
        if isinstance(target, Loop):
            values.forget(step.dead)
            self._assign_loop_variables(target, carried, values)
            return True
        end = self._scope_ends[target]
        end.arrivals.append(_Arrival(self.tracker.positions(end.depth), carried))
        return False

    def _assign_loop_variables(self, loop: Compound, carried: Sequence[Column], values: _Values) -> None:
        # Points that have left took their values with them, so a counter can stay uniform for those still looping.
        if self._adjusts_every_write:
            carried = [self._assign(each.origin, value) for each, value in zip(loop.results, carried, strict=True)]
        values.update(zip(loop.results, carried, strict=True))

    def _adjust(self, origin: Origin, value_is_varying: bool, read_at_depth: int | None) -> bool:
        symbol = (origin.layer, origin.symbol, origin.component)
        was_varying = symbol in self._varying_symbols
        outcome = adjust_varying(was_varying, value_is_varying, self.tracker, self.policy, read_at_depth)
        if self.statistics and origin.symbol:
            self.statistics.assignments[origin[:2], origin.symbol, outcome] += 1
            (self._varying_symbols.add if outcome.is_varying else self._varying_symbols.discard)(symbol)
        return outcome.is_varying

    def _assign(self, origin: Origin, value: Column) -> Column:
        if not origin.symbol or (is_varying(value) and not self.statistics):
            return value
        return self._promoted(value) if self._adjust(origin, is_varying(value), None) else value

    def _promoted(self, value: Column) -> Column:
        return value if is_varying(value) else np.full(self.tracker.active, value)

    def _count(self, statement: Node | Call | Ask, values: _Values, started: float) -> None:
        results = (statement,) if isinstance(statement, Node) else statement.results
        if statistics := self.statistics:
            statistics.line_seconds[statement.origin[:2]] += time.perf_counter() - started  # type: ignore[assignment]
            if is_varying(values[results[0]]):
                statistics.active_lanes += self.tracker.active
                statistics.entered_lanes += self.tracker.entered

    def _call(self, statement: Call | Ask, args: Sequence[Column]) -> Sequence[Column]:
        if isinstance(statement, Ask):
            return self.host.answer(statement.service, args)

        def interpret() -> list[Column]:
            # A library function is one operation to the policy and the statistics.
            inner = Interpreter(self.host, NestingTracker(self.tracker.active), accelerator=self.accelerator)
            return inner.run(statement.function, args)

        def compute() -> Sequence[Column]:
            return self.accelerator(statement.function, args, self.host, interpret) if self.accelerator else interpret()

        if np.ndarray in map(type, args) or (known := uniform_results(statement.function)) is None:
            return compute()
        # Set-up code meets the same uniform values in batch after batch.
        key = b"".join(map(memoryview, args))
        if (results := known.get(key)) is None:
            if len(known) > _MAX_RESULTS_KEPT:
                known.clear()
            results = known[key] = compute()
        return results

    def _special(self, node: Node, args: Sequence[Column]) -> Column:
        if node.op == "note":
            return args[0]
        if node.op == "record":
            return self.tape.append(node, args)
        if node.op == "gather":
            return gather(node.data.values if isinstance(node.data, Table) else self.host.words(node.data), args[0])
        array: LocalArray = node.data
        if array not in self._arrays:
            self._arrays[array] = np.zeros((array.length, self.tracker.entered), DTYPES[array.kind])
        memory, positions = self._arrays[array], self.tracker.positions()
        lanes = np.arange(self.tracker.entered) if positions is None else positions
        rows = np.minimum(args[0].view(np.uint32), array.length - 1) if args else slice(None)
        if node.op == "load":
            return memory[rows, lanes]
        memory[rows, lanes] = args[1] if args else 0
        return np.int32(0)


def _union(arrivals: Sequence[_Arrival], entered: int) -> Positions:
    parts = [arrival.positions for arrival in arrivals if arrival.positions is not None]
    if sum(map(len, parts)) == entered:
        return None
    return np.sort(np.concatenate(parts)) if parts else np.empty(0, np.intp)


_CONTROL: dict[type, Callable[[Interpreter, Step, _Values], bool]] = {
    If: Interpreter._branch,
    Scope: Interpreter._scope,
    Loop: Interpreter._loop,
    Jump: Interpreter._jump,
}
