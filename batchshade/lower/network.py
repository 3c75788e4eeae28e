"""Lowers a whole network, keeping its layers lazy.

A layer with state (it writes a global or a message, or reads one that some layer writes) is inlined where it is
pulled, behind a flag. Any other layer is lowered once, up front and with a journal of its own, which a pull splices
in. The optimiser then sinks its code to where its values are used, so sharing a layer never duplicates it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from batchshade.errors import InputError
from batchshade.ir.network import Network
from batchshade.lanes import Int, cond, record
from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import ZERO, Function
from batchshade.lanes.trees import zip_map
from batchshade.lanes.values import building
from batchshade.lower.layer import Layer
from batchshade.lower.survey import Links, survey
from batchshade.lower.variables import Flow, Variable
from batchshade.stdlib.call import Checks, Site, Splice
from batchshade.stdlib.glue import Glue
from batchshade.stdlib.shading_globals import INPUTS, read_input
from batchshade.stdlib.values import scalars_of
from batchshade.types import GLOBALS, INT, Type

_KEEP_DERIVATIVES_WHEN_WRITTEN = ("P", "I", "u", "v", "Ps")  # as in OSL
_MAX_COPIED_INSTRUCTIONS = 50_000


@dataclass(frozen=True)
class Options:
    checks: Checks = Checks()
    lazy: bool = True
    glue: Glue = field(default_factory=Glue)
    notes_copies: bool = False


class Output(NamedTuple):
    name: str
    type: Type


class Lowered(NamedTuple):
    """The function's results are the scalars of each output in turn, and last the journal."""

    function: Function
    outputs: tuple[Output, ...]


class _TooManyCopiesError(Exception):
    pass


def lower(network: Network, outputs: Sequence[str], options: Options) -> Lowered:
    """An output is a parameter, as `Network.find` takes it, or a global."""
    try:
        with building(Builder(is_program=True)) as builder:
            return NetworkLowering(builder, network, outputs, options).lower()
    except _TooManyCopiesError:
        return lower(network, outputs, replace(options, lazy=False))


class NetworkLowering:
    def __init__(self, builder: Builder, network: Network, outputs: Sequence[str], options: Options) -> None:
        if not network.layers:
            raise InputError("the group has no layers")
        self.flow, self.network, self.options = Flow(builder), network, options
        is_parameter = network.layers[-1].program.parameters
        self.outputs = {n: None if n in GLOBALS and n not in is_parameter else network.find(n) for n in outputs}
        self.wanted = {port[:2] for port in self.outputs.values() if port}
        entries = network.entry_layers or [len(network.layers) - 1]
        others = sorted({layer for layer, _ in self.wanted} if options.lazy else range(len(network.layers)))
        self.roots = [layer for layer in others if layer not in entries] + entries
        self.links = Links(network, self.roots)
        self.dual = self.links.dual_symbols()
        self._dual_names = {symbol.name for _, symbol in self.dual}
        self._shared: dict[str, Variable] = {}
        self._pure_journals: dict[int, Int] = {}
        self._instructions_left = _MAX_COPIED_INSTRUCTIONS
        self._instructions_left += sum(len(network.layers[number].program.code) for number in self.links.used)
        # For each operation that keeps state, its instructions by the name that they give, with their order.
        self.sites: dict[str, dict[object, list[tuple[tuple[int, int], Site]]]] = defaultdict(dict)
        self.layers = {number: Layer(self, number) for number in self.links.used}

    def lower(self) -> Lowered:
        for number in sorted(self.links.pure_layers().difference(self.roots[-1:])):
            self._run_ahead(self.layers[number])
        for number in self.roots:
            self.pull(number)
        variables = {}
        for name, port in self.outputs.items():
            if port and port.symbol.fields:
                raise InputError(f"'{name}' is a struct: ask for its fields, such as '{name}.{port.symbol.fields[0]}'")
            variables[name] = self.layers[port.layer].variables[port.symbol] if port else self.shared(name)
        builder = self.flow.builder
        values = [variable.get(slopes=False) for variable in (*variables.values(), self.shared("journal"))]
        results = [scalar.node if builder.reachable else ZERO[scalar.kind] for scalar in scalars_of(values)]
        function = builder.finish(self.network.name or self.network.layers[-1].name, results)
        return Lowered(function, tuple(Output(name, variable.type) for name, variable in variables.items()))

    def shared(self, name: str) -> Variable:
        if name not in self._shared:
            is_global = name in GLOBALS
            variable = Variable(self.flow, name * is_global, GLOBALS.get(name, INT), dual=name in self._dual_names)
            if is_global and name in INPUTS:
                variable.nodes = variable.nodes_for(read_input(name))
            self._shared[name] = variable
        return self._shared[name]

    def settle_global(self, name: str) -> None:
        if name not in _KEEP_DERIVATIVES_WHEN_WRITTEN and self._shared[name].planes > 1:
            self._shared[name].set(zip_map(lambda each: each.value, self._shared[name].get()))

    def pull(self, number: int) -> None:
        """Run the layer on the lanes where it has not run."""
        layer, own_journal = self.layers[number], self._pure_journals.get(number)
        if not self.flow.builder.reachable or (own_journal is not None and own_journal.literal == 0):
            return

        def run() -> None:
            layer.has_run.set(Int.of(1))
            if own_journal is None:
                layer.run()
                return
            journal = self.shared("journal")
            before = journal.get()
            journal.set(cond(own_journal != 0, lambda: record(Splice(number), before, own_journal), lambda: before))

        self.flow.only_if(layer.has_run.get() == 0, run)
        if self.flow.builder.reachable:
            layer.has_run.set(Int.of(1))

    def changed_by_pulling(self, number: int) -> Iterator[Variable]:
        pending, seen = [number], set()
        while pending:
            layer = self.layers[pending.pop()]
            if layer.index in seen or layer.has_run.get().literal == 1:
                continue
            seen.add(layer.index)
            yield layer.has_run
            if layer.index not in self._pure_journals:
                yield from layer.exported
                yield from map(self.shared, sorted(survey(layer.program).writes))
                yield from (variable for slots in layer.slots.values() for variable in slots)
                pending += self.links.upstream(layer.index)

    def count_copy(self, layer: Layer) -> None:
        self._instructions_left -= len(layer.program.code)
        if self._instructions_left < 0 and self.options.lazy:
            raise _TooManyCopiesError

    def _run_ahead(self, layer: Layer) -> None:
        if not self.flow.builder.reachable:
            return
        layer.run()
        self._pure_journals[layer.index] = self.shared("journal").get()
        for variable in (self.shared("journal"), *(self.layers[n].has_run for n in self.links.upstream(layer.index))):
            variable.set(Int.of(0))
