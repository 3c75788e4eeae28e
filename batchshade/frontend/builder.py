"""Build a Program one instruction at a time, for a front end of any language."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from batchshade.errors import Location
from batchshade.ir import verify
from batchshade.ir.shader import MAIN, Instruction, Kind, Metadatum, Program, Scalar, Symbol
from batchshade.types import BASIC_TYPES, FLOAT, GLOBALS, INT, STRING, Type

MAX_INSTRUCTIONS = 500_000
MAX_SYMBOLS = 500_000

LITERAL_TYPES = {int: INT, float: FLOAT, str: STRING}
# A `.oso` file cannot give these to a shader's own symbols.
RESERVED_NAMES = frozenset({*GLOBALS, *BASIC_TYPES, "closure", "struct", "void"})


class Unbuildable(Exception):
    """The program has passed a limit, or needs one name twice. The front end reports it against its source."""


class Block:
    """An instruction whose jumps divide the code that follows it into parts."""

    def __init__(self, instruction: Instruction, code: list[Instruction]) -> None:
        self._instruction = instruction
        self._code = code

    def next_part(self) -> None:
        self._instruction.jumps += (len(self._code),)

    def repeat_while(self, condition: Symbol) -> None:
        """End a loop's test, which has left its answer in `condition`."""
        self._instruction.args, self._instruction.access = (condition,), "r"
        self.next_part()


class Builder:
    """Declare the parameters first, then emit their initialisers, then the body. Set `location` on the way."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._symbols: dict[str, Symbol] = {}
        self._constants: dict[tuple[Type, tuple[Scalar, ...]], Symbol] = {}
        self._code: list[Instruction] = []
        self._main_start = 0
        self._scalars = 0
        self._depth = 0

    def symbol(self, name: str, kind: Kind, type: Type) -> Symbol:
        """A new symbol of exactly this name: see `unique_name`."""
        assert name not in self._symbols, name
        self._scalars += type.size
        if fault := verify.size_fault(type, self._scalars):
            raise Unbuildable(fault)
        if len(self._symbols) >= MAX_SYMBOLS:
            raise Unbuildable(f"the shader is too large: it has over {MAX_SYMBOLS} variables and intermediate values")
        symbol = self._symbols[name] = Symbol(name, kind, type)
        return symbol

    def unique_name(self, name: str = "") -> str:
        """A free name for a local, prefixed as oslc marks an inner scope if need be; with no name, for a temp."""
        if not name:
            return f"$tmp{len(self._symbols)}"
        while name in self._symbols or name in RESERVED_NAMES:
            name = f"___{len(self._symbols)}_{name}"
        return name

    def local(self, name: str, type: Type) -> Symbol:
        return self.symbol(self.unique_name(name), Kind.LOCAL, type)

    def temp(self, type: Type) -> Symbol:
        return self.symbol(self.unique_name(), Kind.TEMP, type)

    def global_(self, name: str) -> Symbol:
        symbol = self._symbols.get(name) or self.symbol(name, Kind.GLOBAL, GLOBALS[name])
        if symbol.kind is not Kind.GLOBAL:
            raise Unbuildable(f"this needs the global '{name}', so no parameter can have that name")
        return symbol

    def constant(self, type: Type, values: tuple[Scalar, ...]) -> Symbol:
        symbol = self._constants.get((type, values))
        if symbol is None:
            symbol = self._constants[type, values] = self.symbol(f"$const{len(self._constants) + 1}", Kind.CONST, type)
            symbol.values = values
        return symbol

    def literal(self, value: Scalar) -> Symbol:
        return self.constant(LITERAL_TYPES[type(value)], (value,))

    def expect(self, instructions: int) -> None:
        if len(self._code) + instructions > MAX_INSTRUCTIONS:
            raise Unbuildable(f"the shader is too large: it has over {MAX_INSTRUCTIONS} instructions")

    def emit(self, op: str, args: Sequence[Symbol] = (), access: str = "") -> Instruction:
        """Unless `access` says otherwise, the first argument is written and the others are read."""
        self.expect(1)
        if args and not access:
            access = "w" + "r" * (len(args) - 1)
        instruction = Instruction(op, tuple(args), access, self.location)
        self._code.append(instruction)
        return instruction

    def branch(self, condition: Symbol) -> AbstractContextManager[Block]:
        """Emit the true arm, call `next_part`, and emit the false arm."""
        return self._block(self.emit("if", (condition,), "r"))

    def loop(self, op: str) -> AbstractContextManager[Block]:
        """Emit the set-up, `next_part`, the test, `repeat_while`, the body, `next_part`, and the step."""
        return self._block(self.emit(op))

    def function(self, name: str) -> AbstractContextManager[Block]:
        """Emit an inlined function's body, which `return` leaves."""
        return self._block(self.emit("functioncall", (self.literal(name),), "r"))

    def include(self, program: Program, sections: Sequence[range], stand_ins: dict[Symbol, Symbol]) -> None:
        """Emit parts of another program as one function, with new symbols for those that have no stand-in."""
        symbols = dict(stand_ins)

        def own(symbol: Symbol) -> Symbol:
            if symbol not in symbols:
                if symbol.kind is Kind.CONST:
                    symbols[symbol] = self.constant(symbol.type, symbol.values)
                else:
                    symbols[symbol] = (
                        self.global_(symbol.name) if symbol.kind is Kind.GLOBAL else self.temp(symbol.type)
                    )
            return symbols[symbol]

        with self.function(program.name):
            for section in sections:
                shift = len(self._code) - section.start
                for each in program.code[section.start : section.stop]:
                    copy = self.emit("return" if each.op == "exit" else each.op, [*map(own, each.args)], each.access)
                    copy.location, copy.jumps = each.location, tuple(jump + shift for jump in each.jumps)

    @contextmanager
    def _block(self, instruction: Instruction) -> Iterator[Block]:
        if self._depth >= verify.MAX_NESTING:
            raise Unbuildable(f"conditionals, loops and calls nest more than {verify.MAX_NESTING} deep")
        block = Block(instruction, self._code)
        self._depth += 1
        yield block
        self._depth -= 1
        block.next_part()

    @contextmanager
    def initialiser(self, parameter: Symbol) -> Iterator[None]:
        """Emit the code that computes a parameter's default."""
        if parameter.name == MAIN:
            raise Unbuildable(f"a parameter cannot be named '{MAIN}'")
        start = len(self._code)
        yield
        parameter.init = range(start, len(self._code))
        self._main_start = len(self._code)

    def finish(self, name: str, kind: str, metadata: tuple[Metadatum, ...] = ()) -> Program:
        used = {symbol for instruction in self._code for symbol in instruction.args}
        symbols = [symbol for symbol in self._symbols.values() if symbol in used or symbol.is_parameter]
        return Program(name, kind, symbols, self._code, range(self._main_start, len(self._code)), metadata)
