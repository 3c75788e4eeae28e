"""Where values live once structs are flattened, and the instructions that move them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from batchshade.frontend.builder import Builder
from batchshade.frontend.core.report import Report, line_of
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Structs
from batchshade.ir.shader import Kind, Symbol
from batchshade.types import FLOAT, Type


class Record(NamedTuple):
    """A struct. For an array of structs, each field is an array."""

    symbol: Symbol
    fields: dict[str, Value]


Value = Symbol | Record


class Place(NamedTuple):
    """A whole value, or one element of it, or one component of either."""

    value: Value
    element: Symbol | None = None
    component: tuple[Symbol, ...] = ()

    @property
    def is_whole(self) -> bool:
        return self.element is None and not self.component


def leaves(value: Value) -> Iterator[Symbol]:
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, Symbol):
            yield each
        else:
            pending += reversed(each.fields.values())


def symbol_of(value: Value) -> Symbol:
    return value if isinstance(value, Symbol) else value.symbol


class Storage:
    def __init__(self, at: Token, structs: Structs, report: Report) -> None:
        self.builder = Builder(at.location)
        self.structs = structs
        self.at = at
        # The calls being inlined, innermost last, and the parameter whose default is being computed.
        self.calls: list[Token] = []
        self.initialising: Symbol | None = None
        self._report = report

    def move_to(self, at: Token) -> None:
        """Code from our own headers counts as the line that called it, which is the one a user can act on."""
        if at.source.is_bundled:
            at = next((call for call in reversed(self.calls) if not call.source.is_bundled), at)
        if at is not self.at:
            self.at, self.builder.location = at, at.location

    def emit(self, op: str, args: Sequence[Symbol], access: str = "") -> None:
        """Functions alias their arguments, so only now is it known what an assignment really writes to."""
        instruction = self.builder.emit(op, args, access)
        for symbol, mark in zip(args, instruction.access, strict=True):
            if mark == "w" and symbol.kind in (Kind.CONST, Kind.PARAM) and symbol is not self.initialising:
                what = (
                    "a constant" if symbol.kind is Kind.CONST else f"'{symbol.name}', which is not an output parameter"
                )
                callers = [call for call in reversed(self.calls) if not (call is self.at or call.source.is_bundled)]
                self._report.error(self.at, f"cannot write to {what}", [f"called from {line_of(c)}" for c in callers])

    def allocate(self, name: str, kind: Kind, type: Type) -> Value:
        symbol = self.builder.symbol(name, kind, type)
        if not type.struct:
            return symbol
        symbol.fields = tuple(self.structs[type.struct])
        fields = {}
        for field, each in self.structs[type.struct].items():
            fields[field] = self.allocate(f"{name}.{field}", kind, each.array(each.length or type.length))
        return Record(symbol, fields)

    def temp(self, type: Type) -> Value:
        return self.allocate(self.builder.unique_name(), Kind.TEMP, type)

    def load(self, place: Place, into: Value | None = None) -> Value:
        """A whole value is not copied: the result is then the place's own storage."""
        value, element, component = place
        if component:
            whole = symbol_of(self.load(Place(value, element)))
            into = into or self.temp(FLOAT)
            self.emit("compref" if len(component) == 1 else "mxcompref", (symbol_of(into), whole, *component))
            return into
        if element is None:
            return value
        into = into or self.temp(symbol_of(value).type.element)
        for to, array in zip(leaves(into), leaves(value), strict=True):
            self.emit("aref", (to, array, element))
        return into

    def store(self, place: Place, given: Value) -> None:
        value, element, component = place
        if component:
            whole = symbol_of(self.load(Place(value, element)))
            self.emit("compassign" if len(component) == 1 else "mxcompassign", (whole, *component, symbol_of(given)))
            given = whole
        if given is value:
            return
        for to, source in zip(leaves(value), leaves(given), strict=True):
            if element is not None:
                self.emit("aassign", (to, element, source))
            else:
                self.emit("arraycopy" if to.type.is_array and source.kind is not Kind.CONST else "assign", (to, source))
