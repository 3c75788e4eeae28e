"""Read a `.oso` file into a Program."""

from __future__ import annotations

import re
from collections.abc import Sequence

from batchshade.errors import CompileError, Location
from batchshade.ir import verify
from batchshade.ir.oso_values import float32, unquote, zeros
from batchshade.ir.shader import MAIN, ORIGIN, Instruction, Kind, Metadatum, Program, Scalar, Symbol
from batchshade.support.files import check_decoded
from batchshade.types import BASIC_TYPES, UNSIZED, Type

_STRING = r'"(?:[^"\\]|\\.)*+"'
# A hint that is not closed takes the rest of the line, which is then not scanned again.
_WORD = re.compile(rf'{_STRING}|%\w+(?:\{{(?:{_STRING}|[^"}}])*+(?:\}}|.*))?|#.*|[^\s%#]+|\S')
_HINT_ITEM = re.compile(rf"{_STRING}|[^,\s]+")
_QUOTED = re.compile(_STRING)
_TYPE = re.compile(r"(?:(closure) color|(struct) ([\w$]+)|(\w+))(?:\[([0-9]{0,10})\])?")
_KINDS = {kind.value: kind for kind in Kind}
_SHADER_KINDS = ("shader", "surface", "displacement", "volume", "light")

Hints = list[tuple[str, list[str]]]


def read(text: str, file: str) -> Program:
    """The verified program in the text of a `.oso` file; `file` names it in errors."""
    # A source's name is only for messages, and OSL's compiler copies its bytes.
    check_decoded(text, file, ignored=r"#.*|%filename\{.*?\}")
    program = _Reader(file).read(text.removeprefix("\ufeff"))
    program.origin = origin_in(text)
    return program


def origin_in(text: str) -> str:
    return next((line.removeprefix(ORIGIN) for line in text.split("\n", 3)[:3] if line.startswith(ORIGIN)), "")


class _Reader:
    def __init__(self, file: str) -> None:
        self.here = Location(file, 1)
        self.symbols: dict[str, Symbol] = {}
        self.code: list[Instruction] = []
        self.sections: dict[str, int] = {}
        self.source = Location(file)
        self.scalars = 0
        self.symbol_lines: list[Location] = []
        self.code_lines: list[Location] = []

    def error(self, message: str) -> CompileError:
        return CompileError.at(self.here, message)

    def read(self, text: str) -> Program:
        has_version, heading = False, None
        for number, line in enumerate(text.split("\n"), 1):
            tokens = [token for token in _WORD.findall(line) if token[0] != "#"]
            if not tokens:
                continue
            self.here = Location(self.here.file, number)
            words = [token for token in tokens if token[0] != "%"]
            hints = [self.hint(token) for token in tokens if token[0] == "%"]
            if not has_version:
                if len(words) != 2 or words[0] != "OpenShadingLanguage":
                    break
                has_version = True
            elif heading is None:
                if len(words) != 2 or words[0] not in _SHADER_KINDS:
                    raise self.error("expected the shader's type and name")
                heading = (words[1], words[0], self.metadata(hints))
            elif not words:
                raise self.error("expected a symbol or an instruction")
            elif words[0] == "code":
                self.start_section(words[1:])
            elif not self.sections:
                self.symbol(words, hints)
            elif words[0] == "end":
                return self.finish(*heading)
            else:
                self.instruction(words, hints)
        raise self.error("the file is cut short: it has no 'end'" if has_version else "this is not a .oso file")

    def finish(self, name: str, kind: str, metadata: tuple[Metadatum, ...]) -> Program:
        ends = [*self.sections.values(), len(self.code)][1:]
        ranges = {name: range(start, end) for (name, start), end in zip(self.sections.items(), ends, strict=True)}
        main = ranges.pop(MAIN, None)
        if main is None:
            raise self.error(f"the file has no 'code {MAIN}' section")
        for parameter, instructions in ranges.items():
            self.symbols[parameter].init = instructions
        program = Program(name, kind, list(self.symbols.values()), self.code, main, metadata)
        verify.verify(program, self.symbol_lines, self.code_lines)
        return program

    def start_section(self, names: list[str]) -> None:
        name = " ".join(names)
        if name != MAIN and not (name in self.symbols and self.symbols[name].is_parameter):
            raise self.error(f"code section '{name}' belongs to no parameter")
        if name in self.sections:
            raise self.error(f"there are two code sections for '{name}'")
        self.sections[name] = len(self.code)

    def symbol(self, words: list[str], hints: Hints) -> None:
        name_at = 3 if words[1:2] in (["closure"], ["struct"]) else 2
        if words[0] not in _KINDS or len(words) <= name_at:
            raise self.error("expected a symbol: its kind, type and name")
        symbol = Symbol(words[name_at], _KINDS[words[0]], self.type(" ".join(words[1:name_at])))
        if symbol.name in self.symbols:
            raise self.error(f"symbol '{symbol.name}' is declared twice")
        if verify.has_values(symbol):
            symbol.values = self.values(symbol.type, words[name_at + 1 :])
        symbol.metadata = self.metadata(hints)
        if symbol.type.struct:
            symbol.fields = tuple(dict(hints).get("structfields", ()))
        self.symbols[symbol.name] = symbol
        self.symbol_lines.append(self.here)

    def type(self, text: str) -> Type:
        match = _TYPE.fullmatch(text)
        if not match or (match[4] and match[4] not in BASIC_TYPES):
            raise self.error(f"unknown type '{text}'")
        length = 0 if match[5] is None else int(match[5] or UNSIZED)
        type = Type(match[1] or match[2] or match[4], length, match[3] or "")
        self.scalars += type.size
        if fault := verify.size_fault(type, self.scalars):
            raise self.error(fault)
        return type

    def values(self, type: Type, words: Sequence[str]) -> tuple[Scalar, ...]:
        """The values given, and zeros for those that a short initialiser list left out."""
        return tuple(self.scalar(type, word) for word in words) + zeros(type, type.size - len(words))

    def scalar(self, type: Type, word: str) -> Scalar:
        if type.base == "int":
            return self.integer(word)
        try:
            if type.base != "string":
                return float32(float(word))
            if _QUOTED.fullmatch(word):
                return unquote(word)
        except ValueError:
            pass
        raise self.error(f"{word} is not a value of type {type.element}")

    def integer(self, word: str) -> int:
        try:
            if -(2**31) <= (value := int(word)) < 2**31:
                return value
        except ValueError:
            pass
        raise self.error(f"{word} is not an integer of 32 bits")

    def metadata(self, hints: Hints) -> tuple[Metadatum, ...]:
        found = []
        for name, items in hints:
            if name == "meta":
                if len(items) < 2:
                    raise self.error("%meta needs a type, a name and a value")
                type = self.type(items[0])
                values = self.values(type, items[2:])
                if fault := verify.count_fault(items[1], type, len(values)):
                    raise self.error(fault)
                found.append(Metadatum(items[1], type, values))
        return tuple(found)

    def instruction(self, words: list[str], hints: Hints) -> None:
        op, *operands = words
        jumps = tuple(self.integer(word) for word in operands if word[0].isdigit())
        try:
            args = tuple(self.symbols[word] for word in operands if not word[0].isdigit())
        except KeyError as unknown:
            raise self.error(f"unknown symbol {unknown}") from None
        access = ("w" + "r" * len(args))[: len(args)]
        for name, items in hints:
            if name == "filename" and items:
                # oslc does not escape the backslashes of Windows paths here.
                self.source = self.source._replace(file=items[0].strip('"'))
            elif name == "line" and items:
                self.source = self.source._replace(line=self.integer(items[0]))
            elif name == "argrw" and items:
                access = items[0].strip('"')
        self.code.append(Instruction(op, args, access, self.source if self.source.line else self.here, jumps))
        self.code_lines.append(self.here)

    def hint(self, token: str) -> tuple[str, list[str]]:
        name, opening, inside = token[1:].partition("{")
        if opening and not inside.endswith("}"):
            raise self.error(f"the hint %{name} has no closing '}}'")
        return name, _HINT_ITEM.findall(inside[:-1])
