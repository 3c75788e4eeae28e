"""Facts about a network that lowering needs before it starts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from batchshade.ir.network import Connection, Network
from batchshade.ir.shader import Instruction, Kind, Program, Symbol
from batchshade.stdlib import OPS
from batchshade.stdlib.table import Operand

LOOPS = ("for", "while", "dowhile")


def written(instruction: Instruction) -> Iterator[Symbol]:
    return (arg for arg, access in zip(instruction.args, instruction.access, strict=True) if access in "wW")


def operands(instruction: Instruction) -> list[Operand]:
    return [
        Operand(arg.type, arg.values[0] if arg.kind is Kind.CONST and len(arg.values) == 1 else None)
        for arg in instruction.args
    ]


def source_name(symbol: Symbol) -> str:
    """Without the prefix that compilers put on a local of an inner scope."""
    return re.sub(r"^___\d+_", "", symbol.name)


@dataclass
class Survey:
    """Of one shader, whatever its instance values."""

    # The last instruction that may read each symbol. One read in a loop lasts to the loop's end.
    last_read: dict[Symbol, int] = field(default_factory=dict)
    written: set[Symbol] = field(default_factory=set)
    # Arrays that are too costly to hold as separate values, if they are long; and, of the rest, those that vary.
    indexed_in_memory: set[Symbol] = field(default_factory=set)
    indexed_in_loops: set[Symbol] = field(default_factory=set)
    computed_arrays: set[Symbol] = field(default_factory=set)
    element_writes: Counter[Symbol] = field(default_factory=Counter)
    in_loop: set[int] = field(default_factory=set)
    # Globals and other state shared between layers.
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    differentiated: set[Symbol] = field(default_factory=set)
    computed_from: dict[Symbol, set[Symbol]] = field(default_factory=lambda: defaultdict(set))


_surveys: WeakKeyDictionary[Program, Survey] = WeakKeyDictionary()


def survey(program: Program) -> Survey:
    if program not in _surveys:
        _surveys[program] = _survey(program)
    return _surveys[program]


def _survey(program: Program) -> Survey:
    facts, loop_end = Survey(), 0
    for position, instruction in enumerate(program.code):
        if instruction.op in LOOPS:
            loop_end = max(loop_end, instruction.jumps[-1])
        if position < loop_end:
            facts.in_loop.add(position)
        targets = list(written(instruction))
        facts.written.update(targets)
        facts.last_read.update(dict.fromkeys(instruction.args, max(position, loop_end)))
        floats = [arg for arg in instruction.args if arg.type.is_float_based and arg.kind is not Kind.CONST]
        for target in targets:
            facts.computed_from[target].update(floats)
        if op := OPS.get(instruction.op):
            facts.reads.update(op.reads)
            facts.writes.update(op.writes)
            if op.derivatives_of:
                positions = set(op.derivatives_of(operands(instruction)))
                facts.differentiated.update(arg for at, arg in enumerate(instruction.args) if at in positions)
    _survey_arrays(program, facts)
    facts.reads.update(symbol.name for symbol in facts.last_read if symbol.kind is Kind.GLOBAL)
    facts.writes.update(symbol.name for symbol in facts.written if symbol.kind is Kind.GLOBAL)
    return facts


def _survey_arrays(program: Program, facts: Survey) -> None:
    """An array of constants stays a table, however it is read."""
    read_anywhere, copied_to = set(), defaultdict[Symbol, list[Symbol]](list)
    for position, instruction in enumerate(program.code):
        op, args = instruction.op, instruction.args
        facts.element_writes.update(args[:1] if op == "aassign" else ())
        if op in ("aref", "aassign") and position in facts.in_loop:
            array, index = args[1:] if op == "aref" else args[:2]
            facts.indexed_in_loops.update([array] * (index.kind is not Kind.CONST))
        if op == "aref" and args[2].kind is not Kind.CONST:
            read_anywhere.add(args[1])
        elif op == "aassign" and args[1].kind is not Kind.CONST:
            facts.indexed_in_memory.add(args[0])
        elif op == "aassign" and args[2].kind is not Kind.CONST:
            facts.computed_arrays.add(args[0])
        elif op in ("assign", "arraycopy") and args[1].type.is_array:
            copied_to[args[1]].append(args[0])
    facts.indexed_in_memory |= facts.computed_arrays & read_anywhere
    for found in (facts.indexed_in_memory, facts.computed_arrays):
        pending = list(found)
        while pending:
            copies = set(copied_to[pending.pop()]) - found
            found |= copies
            pending += copies


class Links:
    """The layers that the given ones draw on, and how."""

    def __init__(self, network: Network, roots: Iterable[int]) -> None:
        self.network = network
        self.into: dict[int, dict[Symbol, list[Connection]]] = defaultdict(dict)
        for connection in network.connections:
            end = connection.destination
            self.into[end.layer].setdefault(end.symbol, []).append(connection)
        self.sources = {(connection.source.layer, connection.source.symbol) for connection in network.connections}
        used = set(roots)
        for number in reversed(range(len(network.layers))):
            if number in used:
                used.update(self.upstream(number))
        self.used = sorted(used)

    def upstream(self, layer: int, symbols: Iterable[Symbol] | None = None) -> list[int]:
        into = self.into[layer]
        return [each.source.layer for symbol in (into if symbols is None else symbols) for each in into.get(symbol, ())]

    def pure_layers(self) -> set[int]:
        """Those that give the same values whenever they run, and change nothing that another layer sees."""
        surveys = {number: survey(self.network.layers[number].program) for number in self.used}
        changing = set().union(*(facts.writes for facts in surveys.values()))
        pure: set[int] = set()
        for number, facts in surveys.items():
            if not facts.writes and changing.isdisjoint(facts.reads) and pure.issuperset(self.upstream(number)):
                pure.add(number)
        return pure

    def dual_symbols(self) -> set[tuple[int, Symbol]]:
        """The symbols, by layer, whose derivatives something may read."""
        programs = {number: self.network.layers[number].program for number in self.used}
        pending = [(number, each) for number, program in programs.items() for each in survey(program).differentiated]
        globals_named: dict[str, list[tuple[int, Symbol]]] = defaultdict(list)
        for number, program in programs.items():
            for symbol in program.symbols:
                if symbol.kind is Kind.GLOBAL:
                    globals_named[symbol.name].append((number, symbol))
        dual: set[tuple[int, Symbol]] = set()
        while pending:
            number, symbol = entry = pending.pop()
            if entry not in dual:
                dual.add(entry)
                connections: Sequence[Connection] = self.into[number].get(symbol, ())
                pending += [(number, source) for source in survey(programs[number]).computed_from.get(symbol, ())]
                pending += [connection.source[:2] for connection in connections]
                pending += globals_named.pop(symbol.name, ()) if symbol.kind is Kind.GLOBAL else ()
        return dual
