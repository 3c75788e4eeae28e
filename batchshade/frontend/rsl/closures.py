"""Turn a compiled RSL surface, whose `Ci` is a colour, into one that gives a path tracer closures.

The library leaves a closure beside each colour that `diffuse`, `specular`, `phong`, `ambient` and `trace` return. Here
each colour that such a term can reach gets two companions: the closures in it, and the rest of it. Sums, products and
blends carry both along. Any other operation sees only the colour under the compiled-in lights, so its result is all
rest. At the end, the rest of `Ci` is emitted.
"""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import NamedTuple

from batchshade.errors import Location
from batchshade.frontend.builder import LITERAL_TYPES
from batchshade.ir.network import Network
from batchshade.ir.shader import Instruction, Kind, Program, Scalar, Symbol
from batchshade.types import CLOSURE, COLOR, FLOAT, Type

# The name of an inlined function of two assignments: of the closure to a spare variable, and of the colour.
SCATTERS = "RSL lighting term"

_LINEAR = ("assign", "neg", "add", "sub", "mul", "div", "mix")


def for_path_tracing(network: Network) -> Network:
    """The network, with closures for its last layer's `Ci` if that is a colour. Other layers stay as they are."""
    last = network.layers[-1]
    colour = last.program.parameters.get("Ci")
    if colour is None or colour.type != COLOR:
        return network
    layers = [*network.layers[:-1], replace(last, program=_Rewriter(last.program, colour).program())]
    connections = [each for each in network.connections if each.destination[:2] != (len(layers) - 1, colour)]
    return replace(network, layers=layers, connections=connections)


class _Parts(NamedTuple):
    rest: Symbol
    closure: Symbol


class _Rewriter:
    def __init__(self, program: Program, colour: Symbol) -> None:
        self._old, self._colour = program, Symbol("$colour", Kind.LOCAL, COLOR)
        self._symbols = [self._colour, *(symbol for symbol in program.symbols if symbol is not colour)]
        self._constants: dict[str, Symbol] = {}
        self._main = [
            replace(each, args=tuple(self._colour if symbol is colour else symbol for symbol in each.args))
            for each in program.code[program.main.start : program.main.stop]
        ]
        self._code = program.code[: max((each.init.stop for each in self._symbols), default=0)]
        self._location = self._main[0].location if self._main else Location(program.name)
        # By the position of the assignment of each lighting term's colour.
        self._terms = {
            position + 2: self._main[position + 1].args[-1]
            for position, each in enumerate(self._main[:-2])
            if each.op == "functioncall"
            and each.args[0].values == (SCATTERS,)
            and self._main[position + 1].op == "assign"
        }
        self._parts = {symbol: _Parts(self._temp(COLOR), self._temp(CLOSURE)) for symbol in self._lit_symbols()}

    def _lit_symbols(self) -> list[Symbol]:
        feeds: dict[Symbol, list[Symbol]] = {}
        for each in self._main:
            if each.op in _LINEAR and each.args[0].type.is_triple:
                for operand in each.args[1:]:
                    feeds.setdefault(operand, []).append(each.args[0])
        pending, found = [self._colour, *(self._main[at].args[0] for at in self._terms)], dict[Symbol, None]()
        while pending:
            if (symbol := pending.pop()) not in found:
                found[symbol] = None
                pending += feeds.get(symbol, ())
        return list(found)

    def program(self) -> Program:
        start, old = len(self._code), self._old
        self._emit("assign", self._colour, self._constant(0.0))
        for symbol in self._parts:
            self._set_unlit(symbol, symbol if symbol.kind in (Kind.OUTPUT, Kind.GLOBAL) else self._constant(0.0))
        moved = []
        for position, instruction in enumerate(self._main):
            moved.append(len(self._code))
            self._location = instruction.location
            self._rewrite(position, instruction)
        moved.append(len(self._code))
        for instruction in self._code[start:]:
            instruction.jumps = tuple(moved[jump - old.main.start] for jump in instruction.jumps)
        self._finish()
        return Program(old.name, old.kind, self._symbols, self._code, range(start, len(self._code)), old.metadata)

    def _rewrite(self, position: int, instruction: Instruction) -> None:
        op, args = instruction.op, instruction.args
        if op == "trace":
            self._emit("assign", args[0], self._constant(0))  # the path tracer follows this ray itself
        elif position in self._terms:
            self._code.append(instruction)
            self._set(args[0], _Parts(self._constant(0.0), self._terms[position]))
        elif op in _LINEAR and args[0] in self._parts and not self._parts.keys().isdisjoint(args[1:]):
            parts = self._linear(op, args[1:])
            self._code.append(instruction)
            self._set(args[0], parts)
        else:
            self._code.append(instruction)
            self._report_if_it_loses_a_term(instruction)
            for symbol, access in zip(args, instruction.access, strict=True):
                if access in "wW" and symbol in self._parts:
                    self._set_unlit(symbol, symbol)

    def _report_if_it_loses_a_term(self, instruction: Instruction) -> None:
        pairs = list(zip(instruction.args, instruction.access, strict=True))
        reads_a_term = self._terms and any(access == "r" and symbol in self._parts for symbol, access in pairs)
        if reads_a_term and any(access in "wW" for _, access in pairs):
            message = f"lighting that goes through '{instruction.op}' is not path-traced, but emitted as it stands"
            warnings.warn(f"{instruction.location}: {message}", stacklevel=1)

    def _linear(self, op: str, operands: tuple[Symbol, ...]) -> _Parts:
        one, first, last = self._constant(1.0), operands[0], operands[-1]
        if op in ("assign", "neg", "div"):
            weight = self._compute("div", one, last) if op == "div" else self._constant(1.0 if op == "assign" else -1.0)
            return self._scaled(first, weight)
        if op == "mul":
            a, b = self._parts_of(first), self._parts_of(last)
            # A product of two lighting terms has no closure.
            both = self._compute("mul", self._compute("sub", first, a.rest), self._compute("sub", last, b.rest))
            rest = self._compute("mul", a.rest, b.rest)
            rest = self._compute("add", rest, both) if first in self._parts and last in self._parts else rest
            return _Parts(
                rest,
                self._compute("add", self._compute("mul", a.closure, b.rest), self._compute("mul", b.closure, a.rest)),
            )
        weights = (
            (self._compute("sub", one, last), last)
            if op == "mix"
            else (one, self._constant(1.0 if op == "add" else -1.0))
        )
        a, b = map(self._scaled, operands, weights)
        return _Parts(self._compute("add", a.rest, b.rest), self._compute("add", a.closure, b.closure))

    def _scaled(self, symbol: Symbol, weight: Symbol) -> _Parts:
        return _Parts(*(self._compute("mul", part, weight) for part in self._parts_of(symbol)))

    def _parts_of(self, symbol: Symbol) -> _Parts:
        if symbol in self._parts:
            return self._parts[symbol]
        self._emit("assign", null := self._temp(CLOSURE), self._constant(0))
        return _Parts(symbol, null)

    def _finish(self) -> None:
        rest, closure = self._parts[self._colour]
        weights = {"emission": self._compute("max", self._compute("assign", self._constant(0.0)), rest)}
        if (opacity := self._old.parameters.get("Oi")) and (opacity.type.is_triple or opacity.type == FLOAT):
            weights["transparent"] = self._compute("sub", self._constant(1.0), opacity)
        for name, weight in weights.items():
            self._emit("closure", component := self._temp(CLOSURE), self._constant(name))
            closure = self._compute("add", closure, self._compute("mul", component, weight))
        self._symbols.append(result := Symbol("Ci", Kind.GLOBAL, CLOSURE))
        self._emit("assign", result, closure)

    def _set(self, symbol: Symbol, parts: _Parts) -> None:
        for part, value in zip(self._parts[symbol], parts, strict=True):
            self._emit("assign", part, value)

    def _set_unlit(self, symbol: Symbol, value: Symbol) -> None:
        self._set(symbol, _Parts(value, self._constant(0)))

    def _compute(self, op: str, *operands: Symbol) -> Symbol:
        result = self._temp(CLOSURE if operands[0].type == CLOSURE else COLOR)
        self._emit(op, result, *operands)
        return result

    def _emit(self, op: str, *args: Symbol) -> None:
        self._code.append(Instruction(op, args, "w".ljust(len(args), "r"), self._location))

    def _temp(self, type: Type) -> Symbol:
        self._symbols.append(Symbol(f"$part{len(self._symbols)}", Kind.TEMP, type))
        return self._symbols[-1]

    def _constant(self, value: Scalar) -> Symbol:
        key = repr(value)  # 0 and 0.0 are equal
        if key not in self._constants:
            self._constants[key] = symbol = self._temp(LITERAL_TYPES[type(value)])
            symbol.kind, symbol.values = Kind.CONST, (value,)
        return self._constants[key]
