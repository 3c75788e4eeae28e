"""Lowers one layer: its parameters, and the statements of its code."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from batchshade.errors import CompileError, Location
from batchshade.ir.shader import Instruction, Kind, Symbol
from batchshade.lanes import Depends, Service, ask
from batchshade.lanes.graph import Origin
from batchshade.lanes.host import Column, Role
from batchshade.lower import instruction as instructions
from batchshade.lower.argument import Argument
from batchshade.lower.survey import LOOPS, operands, source_name, survey, written
from batchshade.lower.variables import ArrayInMemory, Target, Variable
from batchshade.stdlib import OPS
from batchshade.stdlib.attributes import userdata
from batchshade.stdlib.call import Call, Ref, Site
from batchshade.stdlib.comparison import truth
from batchshade.stdlib.interning import intern
from batchshade.stdlib.values import assemble, convert, kinds_of, scalars_of
from batchshade.types import INT, Type

if TYPE_CHECKING:
    from batchshade.lower.network import NetworkLowering

LONGEST_INDEXED_IN_REGISTERS, LONGEST_IN_REGISTERS = 24, 256  # elements of an array
_MAX_COPIED_SCALARS = 1 << 26  # each write to an array of separate values copies them all


def interactive_value(host: Any, layer: int, name: str) -> Sequence[Column]:
    return [intern(each) if isinstance(each, str) else each for each in host.interactive[layer, name]]


class Layer:
    """Implements `Surroundings`."""

    def __init__(self, network: NetworkLowering, index: int) -> None:
        self.network, self.index, self.flow = network, index, network.flow
        self.instance = network.network.layers[index]
        self.program, self.checks = self.instance.program, network.options.checks
        self.name, self.shader, self.group = self.instance.name, self.program.name, network.network.name
        self.glue = network.options.glue
        self.facts, self.connections = survey(self.program), network.links.into[index]
        self.has_run = Variable(self.flow, "", INT)
        self.variables = {
            symbol: self._declare(symbol) for symbol in self.program.symbols if symbol.type.base != "struct"
        }
        self.slots: dict[int, list[Variable]] = {}
        for position, each in enumerate(self.program.code):
            if (op := OPS.get(each.op)) and op.slots:
                pairs = zip(operands(each), each.args, strict=True)
                sized = [operand._replace(type=self.instance.type_of(arg)) for operand, arg in pairs]
                types = op.slots(sized, position in self.facts.in_loop)
                self.slots[position] = [Variable(self.flow, "", type_) for type_ in types]
                site = Site(index, self.name, each.location, list(map(Argument, self.slots[position])))
                named = sized[-2].literal if len(sized) > 1 else None
                network.sites[each.op].setdefault(named, []).append(((index, position), site))
        self.exported = [each for symbol, each in self.variables.items() if symbol.is_parameter and not each.owner]
        self._position = 0
        self._targets: dict[str, Target] = {}

    def shared(self, name: str) -> Ref:
        return Argument(self.network.shared(name))

    def own_slots(self) -> Sequence[Ref]:
        return [Argument(variable) for variable in self.slots[self._position]]

    def sites(self, op: str, name: str | None = None) -> Sequence[Site]:
        by_name = self.network.sites[op]
        found = chain(*by_name.values()) if name is None else chain(by_name.get(name, ()), by_name.get(None, ()))
        return [site for _, site in sorted(found, key=lambda entry: entry[0])]

    def run(self) -> None:
        builder, end = self.flow.builder, self.flow.open(self, math.inf)
        caller = builder.origin
        self._targets = {"exit": end, "return": end}
        self.network.count_copy(self)
        for symbol in self.variables:
            if symbol.is_parameter and builder.reachable:
                place = self.program.code[symbol.init.start].location if symbol.init else self._first_location()
                builder.origin = Origin(self.name, place._replace(column=0))
                self._initialise(symbol)
        self._block(self.program.main.start, self.program.main.stop)
        self.flow.close(end)
        builder.origin = caller

    def _first_location(self) -> Location:
        return Location(self.program.code[0].location.file if self.program.code else self.shader)

    def _declare(self, symbol: Symbol) -> Variable:
        network, key = self.network, (self.index, symbol)
        if symbol.kind is Kind.GLOBAL:
            return network.shared(symbol.name)
        type_ = self.instance.type_of(symbol)
        cls = ArrayInMemory if self._is_in_memory(symbol, type_) else Variable
        variable = cls(
            self.flow, source_name(symbol), type_, dual=key in network.dual and symbol.kind is not Kind.CONST
        )
        variable.connection = (symbol in self.connections) + 2 * (key in network.links.sources or key in network.wanted)
        if network.network.userdata_is_connected and symbol.is_parameter and self.instance.setting(symbol).interpolated:
            variable.connection |= 1
        if not variable.connection & 2:
            variable.owner, variable.last_read = self, self.facts.last_read.get(symbol, -1)
            if symbol.is_parameter:
                variable.last_read = len(self.program.code)  # defaults need not run in the order of their code
        if symbol.kind is Kind.CONST:
            variable.nodes = variable.nodes_for(assemble(type_, symbol.values))
        elif symbol.kind is Kind.LOCAL and self.checks.uninitialized:
            variable.set(instructions.unset_value(type_))
        return variable

    def _is_in_memory(self, symbol: Symbol, type_: Type) -> bool:
        """A short array that a loop indexes starts there too. The optimiser takes it out if that pays."""
        facts = self.facts
        is_looped_over = symbol in facts.indexed_in_loops and type_.base != "string"
        return (
            (symbol in facts.indexed_in_memory and (type_.length > LONGEST_INDEXED_IN_REGISTERS or is_looped_over))
            or (symbol in facts.computed_arrays and type_.length > LONGEST_IN_REGISTERS)
            or facts.element_writes[symbol] * type_.size > _MAX_COPIED_SCALARS
        )

    def _initialise(self, symbol: Symbol) -> None:
        variable, setting = self.variables[symbol], self.instance.setting(symbol)
        type_, connections = variable.type, self.connections.get(symbol, ())
        values = setting.values or symbol.values

        def default() -> None:
            if setting.interactive and (setting.values or not symbol.init) and type_.base != "closure":
                service = Service(
                    symbol.name,
                    kinds_of(type_),
                    interactive_value,
                    Depends.BATCH,
                    (self.index, symbol.name),
                    Role.PARAMETER,
                )
                variable.set(assemble(type_, ask(service)))
                return
            variable.set(assemble(type_, [*values, *[0] * type_.size][: type_.size]))
            if setting.values is None:
                self._block(symbol.init.start, symbol.init.stop)

        if any(not connection.destination.indices for connection in connections):
            pass
        elif setting.interpolated and type_.base != "closure":
            found, value = userdata(symbol.name, type_)
            variable.set(value)
            self.flow.only_if(~found, default)
        else:
            default()
        if connections and not self._is_pulled_on_use(symbol):
            variable.set(self._connected_value(symbol))

    def _is_pulled_on_use(self, symbol: Symbol) -> bool:
        variable = self.variables[symbol]
        return symbol.kind is Kind.PARAM and symbol not in self.facts.written and not variable.connection & 2

    def _connected_value(self, symbol: Symbol) -> Any:
        """Runs the layers that the parameter is connected to, where they have not run."""
        network, variable = self.network, self.variables[symbol]
        scalars = scalars_of(variable.get())
        for source, destination in self.connections[symbol]:
            network.pull(source.layer)
            (given, first), (wanted, start) = network.network.part(source), network.network.part(destination)
            upstream = scalars_of(network.layers[source.layer].variables[source.symbol].get())
            part = scalars_of(convert(assemble(given, upstream[first : first + given.size]), wanted))
            scalars[start : start + len(part)] = part
        return assemble(variable.type, scalars)

    def _block(self, start: int, stop: int) -> None:
        builder = self.flow.builder
        while start < stop and builder.reachable:
            instruction = self.program.code[start]
            if not instruction.location.file.endswith("stdosl.h"):  # its work counts for the line that called it
                builder.origin = Origin(self.name, Location(*instruction.location[:2]))
            if instruction.op == "if":
                self._if(start, instruction)
            elif instruction.op in LOOPS:
                self._loop(start, instruction)
            elif instruction.jumps:
                end = self.flow.open(self, instruction.jumps[0])
                self._within({"return": end}, start + 1, instruction.jumps[0])
                self.flow.close(end)
            elif instruction.op in self._targets:
                self.flow.jump(self._targets[instruction.op])
            else:
                self._instruction(start, instruction)
            start = instruction.jumps[-1] if instruction.jumps else start + 1

    def _within(self, targets: dict[str, Target], start: int, stop: int) -> None:
        outer, self._targets = self._targets, self._targets | targets
        self._block(start, stop)
        self._targets = outer

    def _if(self, position: int, instruction: Instruction) -> None:
        otherwise, stop = instruction.jumps
        condition = self._condition(position, instruction)
        end = self.flow.open(self, stop)
        self.flow.when(condition, lambda: self._block(position + 1, otherwise), end)
        self._block(otherwise, stop)
        self.flow.close(end)

    def _loop(self, position: int, instruction: Instruction) -> None:
        flow, origin = self.flow, self.flow.builder.origin
        test, body, step, stop = instruction.jumps
        self._block(position + 1, test)
        if not flow.builder.reachable:
            return
        end = flow.open(self, stop)

        def leave_unless_true() -> None:
            self._block(test, body)
            if flow.builder.reachable:
                flow.builder.origin = origin
                flow.when(~self._condition(position, instruction), lambda: None, end)

        def one_round() -> None:
            if instruction.op != "dowhile":
                leave_unless_true()
            if flow.builder.reachable:
                next_round = flow.open(self, test)
                self._within({"break": end, "continue": next_round}, body, step)
                flow.close(next_round)
            self._block(step, stop)
            if instruction.op == "dowhile":
                leave_unless_true()

        flow.builder.origin = origin
        flow.loop(dict.fromkeys(self._written_in(position, stop, first=test)), one_round)
        flow.close(end)

    def _written_in(self, position: int, stop: int, first: int) -> Iterator[Variable]:
        yield self.network.shared("journal")
        for at in (position, *range(first, stop)):
            instruction = self.program.code[at]
            yield from (self.variables[symbol] for symbol in written(instruction) if symbol in self.variables)
            yield from self.slots.get(at, ())
            if op := OPS.get(instruction.op):
                yield from map(self.network.shared, op.writes)
            for source in self.network.links.upstream(self.index, instruction.args):
                yield from self.network.changed_by_pulling(source)

    def _condition(self, position: int, instruction: Instruction) -> Any:
        call = self._call(position, instruction)
        if self.checks.uninitialized:
            instructions.check_initialized(instruction, call, has_run=False)
        return truth(call.args[0].get())

    def _instruction(self, position: int, instruction: Instruction) -> None:
        if instruction.op not in OPS:
            raise CompileError.at(instruction.location, f"unknown instruction '{instruction.op}'")
        call = self._call(position, instruction)
        if not self.flow.builder.reachable:
            return
        if self.checks.uninitialized:
            instructions.check_initialized(instruction, call, has_run=False)
        instructions.run(OPS[instruction.op], call)
        if self.checks.uninitialized:
            instructions.check_initialized(instruction, call, has_run=True)
        if self.checks.nan:
            instructions.check_finite(instruction, call)
        for symbol in written(instruction):
            if symbol.kind is Kind.GLOBAL:
                self.network.settle_global(symbol.name)

    def _call(self, position: int, instruction: Instruction) -> Call:
        op, variables = OPS.get(instruction.op), []
        for symbol in instruction.args:
            if symbol in self.connections and self._is_pulled_on_use(symbol) and (not op or op.reads_values):
                # Set afresh for every use, so it is never merged.
                self.variables[symbol].nodes = self.variables[symbol].nodes_for(self._connected_value(symbol))
            variables.append(self.variables.get(symbol) or self._struct(symbol))
        self._position = position
        slopes = bool(op and op.derivatives_of) or any(
            (self.index, s) in self.network.dual for s in written(instruction)
        )
        notes = self.network.options.notes_copies
        args = [Argument(variable, slopes=slopes, notes_copies=notes) for variable in variables]
        return Call(instruction.op, args, instruction.location, self)

    def _struct(self, symbol: Symbol) -> Variable:
        """A struct has no value of its own, but `isconnected` may ask about it."""
        variable = Variable(self.flow, symbol.name, symbol.type)
        for field, each in self.variables.items():
            if field.name.startswith(f"{symbol.name}."):
                variable.connection |= each.connection
        return variable
