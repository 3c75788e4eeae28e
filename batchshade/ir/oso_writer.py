"""Write a Program as a `.oso` file, with the hints that OSL's own runtime and oslinfo read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from batchshade.errors import Location
from batchshade.ir.oso_values import spell
from batchshade.ir.shader import MAIN, ORIGIN, Instruction, Kind, Metadatum, Program, Symbol
from batchshade.ir.verify_types import LOOPS
from batchshade.stdlib.table import OPS, Operand

_NEVER = (2**31 - 1, -1)

Spans = dict[Symbol, tuple[int, int]]


def write(program: Program) -> str:
    lines = [
        "OpenShadingLanguage 1.00",
        "# Compiled by batchshade",
        *[ORIGIN + program.origin] * bool(program.origin),
        _line(f"{program.kind} {program.name}", _metadata(program.metadata)),
        *_symbols(program),
        *_code(program),
        "\tend\n",
    ]
    return "\n".join(lines)


def _line(text: str, hints: Iterable[str]) -> str:
    return f"{text}\t{' '.join(hints)}".rstrip()


def _metadata(metadata: Iterable[Metadatum]) -> Iterator[str]:
    for name, type, values in metadata:
        yield f"%meta{{{type},{name},{','.join(map(spell, values))}}}"


def _symbols(program: Program) -> Iterator[str]:
    reads, writes = _spans(program, "rW"), _spans(program, "wW")
    owners = {f"{s.name}.{field}": (s.name, at) for s in program.symbols for at, field in enumerate(s.fields)}
    for symbol in sorted(program.symbols, key=lambda symbol: not symbol.is_parameter):
        hints = [
            *_metadata(symbol.metadata),
            "%read{{{},{}}}".format(*reads.get(symbol, _NEVER)),
            "%write{{{},{}}}".format(*writes.get(symbol, _NEVER)),
        ]
        if symbol.fields:
            hints.append(f'%struct{{"{symbol.type.struct}"}} %structfields{{{",".join(symbol.fields)}}}')
            hints.append(f"%structnfields{{{len(symbol.fields)}}}")
        if symbol.name in owners:
            hints.append("%mystruct{{{}}} %mystructfield{{{}}}".format(*owners[symbol.name]))
        if symbol.init:
            hints.append("%initexpr")
        yield _line(f"{symbol.kind.value}\t{symbol.type}\t{symbol.name}\t{' '.join(map(spell, symbol.values))}", hints)


def _spans(program: Program, accesses: str) -> Spans:
    """The first and last instruction that use each symbol so. A use in a loop counts for the whole loop."""
    spans: Spans = {}
    first = last = -1
    for index, instruction in enumerate(program.code):
        if index > last:
            first, last = index, instruction.jumps[-1] - 1 if instruction.op in LOOPS else index
        for symbol, access in zip(instruction.args, instruction.access, strict=True):
            if access in accesses:
                spans[symbol] = (spans[symbol][0] if symbol in spans else first, last)
    return spans


def _code(program: Program) -> Iterator[str]:
    sections = {symbol.init.start: symbol.name for symbol in program.symbols if symbol.init}
    if program.main:
        sections[program.main.start] = MAIN
    previous = Location("")
    for index, instruction in enumerate(program.code):
        if index in sections:
            yield f"code {sections[index]}"
            previous = Location("")
        operands = [symbol.name for symbol in instruction.args] + list(map(str, instruction.jumps))
        yield _line(f"\t{instruction.op}\t{' '.join(operands)}", _hints(instruction, previous))
        previous = instruction.location
    if not program.main:
        yield f"code {MAIN}"


def _hints(instruction: Instruction, previous: Location) -> Iterator[str]:
    file, line, _ = instruction.location
    if file != previous.file:
        # OSL reads this hint with no escapes.
        yield '%filename{{"{}"}}'.format(file.translate(str.maketrans('"\n\\', "'?/")))
    if line != previous.line:
        yield f"%line{{{line}}}"
    if instruction.args:
        yield f'%argrw{{"{instruction.access}"}}'
    if instruction.op in OPS and (derivatives_of := OPS[instruction.op].derivatives_of):
        operands = [
            Operand(symbol.type, symbol.values[0] if symbol.kind is Kind.CONST and len(symbol.values) == 1 else None)
            for symbol in instruction.args
        ]
        if positions := ",".join(map(str, derivatives_of(operands))):
            yield f"%argderivs{{{positions}}}"
