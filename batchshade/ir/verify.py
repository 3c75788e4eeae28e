"""Check that a Program is well formed, so that later stages may rely on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from batchshade.errors import CompileError, Location, did_you_mean
from batchshade.ir.shader import Instruction, Kind, Program, Symbol
from batchshade.ir.verify_types import LOOPS, instruction_names, is_instruction, takes
from batchshade.types import GLOBALS, UNSIZED, Type

MAX_SYMBOL_SCALARS = 1 << 20
MAX_PROGRAM_SCALARS = 1 << 23
MAX_NESTING = 1000

_JUMPS = {"if": 2, "functioncall": 1, **dict.fromkeys(LOOPS, 4)}


class _Block(NamedTuple):
    end: int
    in_loop: bool
    depth: int


def verify(program: Program, symbol_lines: Sequence[Location] = (), code_lines: Sequence[Location] = ()) -> None:
    """Raise CompileError at the first fault. The two lists give each item's place in a `.oso` file."""
    for index, symbol in enumerate(program.symbols):
        if fault := _symbol_fault(symbol, program):
            raise CompileError.at(symbol_lines[index] if symbol_lines else Location(program.name), fault)
    for section in (*(symbol.init for symbol in program.symbols), program.main):
        for index, fault in _section_faults(program.code, section):
            raise CompileError.at(code_lines[index] if code_lines else program.code[index].location, fault)


def has_values(symbol: Symbol) -> bool:
    return (symbol.is_parameter or symbol.kind is Kind.CONST) and symbol.type.base not in ("closure", "struct")


def size_fault(type: Type, program_scalars: int) -> str:
    if type.size > MAX_SYMBOL_SCALARS:
        return f"'{type}' is too large: an array may hold {MAX_SYMBOL_SCALARS} numbers"
    if program_scalars > MAX_PROGRAM_SCALARS:
        return f"the shader is too large: its variables may hold {MAX_PROGRAM_SCALARS} numbers in all"
    return ""


def count_fault(name: str, type: Type, count: int) -> str:
    fits = count % type.components == 0 if type.length == UNSIZED else count == type.size
    return "" if fits else f"'{type} {name}' has {count} values"


def _symbol_fault(symbol: Symbol, program: Program) -> str:
    name, type = symbol.name, symbol.type
    if symbol.kind is Kind.GLOBAL and GLOBALS.get(name) != type:
        return f"there is no global '{type} {name}'"
    if type.length == UNSIZED and not symbol.is_parameter:
        return f"'{name}' has no length, which only a parameter may lack"
    if symbol.kind is Kind.CONST and not has_values(symbol):
        return f"a constant cannot be a {type}"
    if symbol.is_parameter and type.struct:
        if not 0 < len(symbol.fields) == len(set(symbol.fields)):
            return f"struct '{name}' needs a list of distinct fields"
        for field in symbol.fields:
            if f"{name}.{field}" not in program.parameters:
                return f"struct '{name}' has no symbol for its field '{field}' among the parameters"
    return count_fault(name, type, len(symbol.values)) if has_values(symbol) else ""


def _section_faults(code: Sequence[Instruction], section: range) -> Iterator[tuple[int, str]]:
    blocks = [_Block(section.stop, False, 0)]
    for index in section:
        while blocks[-1].end <= index:
            blocks.pop()
        instruction, block = code[index], blocks[-1]
        op, jumps = instruction.op, instruction.jumps
        if fault := _instruction_fault(instruction):
            yield index, fault
        elif op in ("break", "continue") and not block.in_loop:
            yield index, f"'{op}' is outside any loop"
        elif jumps:
            if any(a > b for a, b in pairwise((index + 1, *jumps, block.end))):
                yield index, f"the jumps of '{op}' do not nest in the block around it"
            if block.depth >= MAX_NESTING:
                yield index, f"conditionals, loops and calls nest more than {MAX_NESTING} deep"
            in_loop = op in LOOPS or (op == "if" and block.in_loop)
            blocks += [_Block(end, in_loop, block.depth + 1) for end in reversed(jumps)]


def _instruction_fault(instruction: Instruction) -> str:
    op, args = instruction.op, instruction.args
    if len(instruction.access) != len(args) or instruction.access.strip("rwW-"):
        return f"'{op}' has {len(args)} arguments, but marks them \"{instruction.access}\""
    for symbol, access in zip(args, instruction.access, strict=True):
        if symbol.kind is Kind.CONST and access in "wW":
            return f"'{op}' writes to a constant"
    if not is_instruction(op):
        return f"unknown instruction '{op}'{did_you_mean(op, instruction_names())}"
    if len(instruction.jumps) != _JUMPS.get(op, 0):
        return f"'{op}' cannot have {len(instruction.jumps)} jumps"
    if not takes(op, [symbol.type for symbol in args]):
        return f"'{op}' cannot take ({', '.join(str(symbol.type) for symbol in args)})"
    return ""
