"""The current SSA value of each symbol, and how values merge where control flow does."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from batchshade.lanes import Bool, Float, Int, Scratch, Table, gather, loop, pick, select
from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import ZERO, Compound, Jump, Node, Origin
from batchshade.lanes.trees import CLASS_OF_KIND, nodes_of
from batchshade.stdlib.values import assemble, convert, scalar_class, scalars_of
from batchshade.types import Type

Nodes = tuple[Node, ...]
_LONGEST_PICKED = 64  # elements; a longer array of constants is a table, which costs the same however long


class Variable:
    """Holds one node for each scalar, or three if it is dual: the value, then its two derivatives."""

    def __init__(self, flow: Flow, name: str, type_: Type, *, dual: bool = False) -> None:
        self.flow, self.name, self.type = flow, name, type_
        self.planes = 3 if dual and type_.is_float_based else 1
        self.nodes: Nodes = (ZERO[scalar_class(type_).kind],) * (type_.size * self.planes)
        self.connection = 0
        self._tabled: tuple[Nodes, list[Table]] = (), []
        # It is dead once its layer's code has passed this instruction.
        self.owner: object = None
        self.last_read: float = math.inf

    def get(self, *, slopes: bool = True) -> Any:
        return self._value(self.type, self.nodes, slopes)

    def set(self, value: Any) -> None:
        self.flow.write(self, self.nodes_for(value))

    def element(self, index: Int, *, slopes: bool = True) -> Any:
        step = self.type.components * self.planes
        starts = range(0, len(self.nodes), step)
        if index.literal is None and len(starts) > _LONGEST_PICKED and (tables := self._tables(step)):
            return self._value(self.type.element, [gather(table, index).node for table in tables], slopes)
        if index.literal is not None:
            starts = starts[index.literal :][:1] or starts[-1:]
        return pick(index, [self._value(self.type.element, self.nodes[at : at + step], slopes) for at in starts])

    def _tables(self, step: int) -> list[Table]:
        """One for each scalar of an element; none unless all are constants."""
        if self._tabled[0] is not self.nodes:
            is_constant = all(node.op == "const" for node in self.nodes)
            columns = (self.nodes[at::step] for at in range(step if is_constant else 0))
            self._tabled = self.nodes, [Table(np.array([node.data for node in column])) for column in columns]
        return self._tabled[1]

    def set_element(self, index: Int, value: Any) -> None:
        if index.literal is None:
            self.set([select(index == at, value, old) for at, old in enumerate(self.get())])
        else:
            new = self.nodes_for(value)
            start = index.literal * len(new)
            self.flow.write(self, self.nodes[:start] + new + self.nodes[start + len(new) :])

    def copy_elements(self, source: Variable) -> None:
        """As many as both arrays have."""
        items = [convert(item, self.type.element) for item in source.get()[: self.type.length]]
        self.set(items + self.get()[len(items) :])

    def nodes_for(self, value: Any) -> Nodes:
        scalars = scalars_of(value)
        return tuple(nodes_of(scalars, [self.planes == 3] * len(scalars)))

    def _value(self, type_: Type, nodes: Sequence[Node], slopes: bool) -> Any:
        if self.planes == 3 and slopes:
            triples = zip(nodes[::3], nodes[1::3], nodes[2::3], strict=True)
            return assemble(type_, [Float(value, (Float(dx), Float(dy))) for value, dx, dy in triples])
        cls = scalar_class(type_)
        return assemble(type_, [cls(node) for node in nodes[:: self.planes]])


class ArrayInMemory(Variable):
    """An array for which selecting among all the elements may cost too much. Each scalar of an element has its own."""

    def __init__(self, flow: Flow, name: str, type_: Type, *, dual: bool = False) -> None:
        super().__init__(flow, name, type_, dual=dual)
        self._memories = [
            Scratch(scalar_class(type_).kind, type_.length) for _ in range(type_.components * self.planes)
        ]
        self.nodes = ()

    def get(self, *, slopes: bool = True) -> Any:
        return [self.element(Int.of(index), slopes=slopes) for index in range(self.type.length)]

    def set(self, value: Any) -> None:
        self._fill(len(value), value)

    def copy_elements(self, source: Variable) -> None:
        count = min(self.type.length, source.type.length)
        if isinstance(source, ArrayInMemory):
            self._each(count, source.element)
        else:
            self._fill(count, source.get())

    def _fill(self, count: int, items: Sequence[Any]) -> None:
        if all(node.op == "const" for node in self.nodes_for(items)):
            self._each(count, lambda index: pick(index, items))
            return
        for index in range(count):
            self.set_element(Int.of(index), convert(items[index], self.type.element))

    def _each(self, count: int, item: Callable[[Int], Any]) -> None:
        def store(index: Int) -> Int:
            self.set_element(index, convert(item(index), self.type.element))
            return index + 1

        loop(lambda index: index < count, store, Int.of(0))

    def element(self, index: Int, *, slopes: bool = True) -> Any:
        nodes = [memory[index].node for memory in self._memories]
        return self._value(self.type.element, nodes, slopes)

    def set_element(self, index: Int, value: Any) -> None:
        for memory, node in zip(self._memories, self.nodes_for(value), strict=True):
            memory[index] = CLASS_OF_KIND[node.kind](node)


@dataclass
class Target:
    """An open scope, with the variables as each jump to it left them."""

    scope: Compound
    trail_start: int
    owner: object
    resumes_at: float
    arrivals: list[tuple[Jump, dict[Variable, Nodes]]] = field(default_factory=list)
    written_at: dict[Variable, Origin] = field(default_factory=dict)


class Flow:
    """Builds control flow, keeping a trail of writes so that each arm starts from the same variables."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._trail: list[tuple[Variable, Nodes, Origin]] = []
        self._latest_start = 0

    def write(self, variable: Variable, nodes: Nodes) -> None:
        # A long array is filled an element at a time, and only its state before the first write need be kept.
        is_repeat = len(self._trail) > self._latest_start and self._trail[-1][0] is variable
        if not (is_repeat and variable.type.is_array):
            self._trail.append((variable, variable.nodes, self.builder.origin))
        variable.nodes = nodes

    def _start(self) -> int:
        """A place in the trail to roll back to."""
        self._latest_start = len(self._trail)
        return self._latest_start

    def open(self, owner: object = None, resumes_at: float = 0) -> Target:
        """The owner's variables that are not read from instruction `resumes_at` on are left out of the merge."""
        return Target(self.builder.open_scope(), self._start(), owner, resumes_at)

    def jump(self, target: Target) -> None:
        if not self.builder.reachable:
            return
        changed = {}
        for variable, _, origin in self._trail[target.trail_start :]:
            if variable.owner is not target.owner or variable.last_read >= target.resumes_at:
                changed[variable] = variable.nodes
                target.written_at.setdefault(variable, origin)
        target.arrivals.append((self.builder.jump(target.scope), changed))

    def close(self, target: Target) -> None:
        """Lanes that are still running arrive too."""
        self.jump(target)
        self._roll_back(target.trail_start)
        slots = [
            (variable, index)
            for variable in target.written_at
            for index in _differing(variable.nodes, [changed.get(variable) for _, changed in target.arrivals])
        ]
        for jump, changed in target.arrivals:
            jump.args = tuple(changed.get(variable, variable.nodes)[index] for variable, index in slots)
        origins = [_slot_origin(target.written_at[variable], variable, index) for variable, index in slots]
        self._replace(slots, self.builder.close_scope(origins), target.written_at)

    def when(self, condition: Bool, arm: Callable[[], object], then: Target) -> None:
        """Lanes where the condition holds run the arm, and go to the target."""

        def run() -> None:
            start = self._start()
            arm()
            self.jump(then)
            self._roll_back(start)

        self.builder.when(condition.node, run)

    def only_if(self, condition: Bool, arm: Callable[[], object]) -> None:
        target = self.open()
        self.when(condition, arm, target)
        self.close(target)

    def loop(self, written: Iterable[Variable], body: Callable[[], object]) -> None:
        """Repeat the body until every lane has jumped out of it."""
        origin = self.builder.origin
        slots = [(variable, index) for variable in written for index in range(len(variable.nodes))]
        origins = [_slot_origin(origin, variable, index) for variable, index in slots]
        loop = self.builder.open_loop([variable.nodes[index] for variable, index in slots], origins)
        self._replace(slots, loop.results, {})
        body()
        self.builder.close_loop([variable.nodes[index] for variable, index in slots])

    def _replace(
        self, slots: Sequence[tuple[Variable, int]], nodes: Sequence[Node], origins: dict[Variable, Origin]
    ) -> None:
        updated: dict[Variable, list[Node]] = {}
        for (variable, index), node in zip(slots, nodes, strict=True):
            if variable not in updated:
                updated[variable] = list(variable.nodes)
            updated[variable][index] = node
        for variable, new in updated.items():
            self._trail.append((variable, variable.nodes, origins.get(variable, self.builder.origin)))
            variable.nodes = tuple(new)

    def _roll_back(self, length: int) -> None:
        while len(self._trail) > length:
            variable, nodes, _ = self._trail.pop()
            variable.nodes = nodes


def _differing(before: Nodes, arrivals: Sequence[Nodes | None]) -> list[int]:
    changed = [nodes for nodes in arrivals if nodes is not None]
    return [index for index, node in enumerate(before) if any(nodes[index] is not node for nodes in changed)]


def _slot_origin(origin: Origin, variable: Variable, index: int) -> Origin:
    component, plane = divmod(index, variable.planes)
    return Origin(origin.layer, origin.location, "" if plane else variable.name, component)
