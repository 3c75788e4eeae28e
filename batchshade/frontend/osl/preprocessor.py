"""Obey the directives of a source and of the files that it includes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from batchshade.errors import InputError, did_you_mean
from batchshade.frontend import dependencies
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.tokens import Source, Token, check_tokens_decoded, spell, split_lines, tokenise
from batchshade.frontend.osl import conditions
from batchshade.frontend.osl.macros import Macro, Macros
from batchshade.ir.oso_values import quote, unquote
from batchshade.support.files import FilePath, read_text

MAX_INCLUDE_DEPTH = 200
MAX_INCLUDES = 10_000
MAX_SOURCE_CHARACTERS = 16 << 20

BUNDLED = os.path.join(os.path.dirname(__file__), "include")
STDOSL = os.path.join(BUNDLED, "stdosl.h")

_OPENING = ("if", "ifdef", "ifndef")
_CONDITIONAL = (*_OPENING, "elif", "else", "endif")
_DIRECTIVES = (*_CONDITIONAL, "define", "undef", "include", "line", "pragma", "error", "warning")

# A value of None undefines the name.
Defines = Mapping[str, str | int | float | None]


@dataclass
class _Conditional:
    directive: Token
    is_on: bool
    # No later arm may be taken.
    is_settled: bool
    has_else: bool = False


class _Search(NamedTuple):
    name: str
    folders: list[str]
    # Empty where the file was not found.
    path: str


class Preprocessor:
    def __init__(self, report: Report, macros: dict[str, Macro], include_dirs: Iterable[FilePath] = ()) -> None:
        self.macros = Macros(report, macros)
        self.included: dict[str, None] = {}
        self._report = report
        self._include_dirs = [os.fspath(folder) for folder in include_dirs]
        self._once = {os.path.realpath(STDOSL)}
        self._paths: list[str] = []
        self._includes = 0
        self._characters = 0
        self._output: list[Token] = []
        self._unexpanded: list[Token] = []

    def define(self, defines: Defines) -> None:
        for name, value in defines.items():
            text = f"#undef {name}" if value is None else f"#define {name} {int(value) if value is True else value}"
            self._read(Source("<command line>", [" ".join(split_lines(text))]), "")

    def run(self, source: Source) -> list[Token]:
        self._include_dirs.insert(0, os.path.dirname(source.name))
        self._read(source, source.name)
        return self._output

    def _read(self, source: Source, path: str) -> None:
        self._characters += sum(map(len, source.lines)) + len(source.lines)
        if self._characters > MAX_SOURCE_CHARACTERS:
            at = source.included_at or source.start
            raise self._report.fatal(at, f"the source and its includes are over {MAX_SOURCE_CHARACTERS >> 20} MB")
        self._paths.append(path)
        conditionals: list[_Conditional] = []
        renumbered = source
        for line in tokenise(source):
            if renumbered is not source:
                line = [token._replace(source=renumbered, line=token.line + renumbered.shift) for token in line]
            is_on = not conditionals or conditionals[-1].is_on
            try:
                if line[-1].kind == "unclosed" and line[-1].text.startswith("/*"):
                    raise self._report.fatal(line[-1], "this comment has no closing '*/'")
                if is_on:
                    check_tokens_decoded(line)
                if line[0].text != "#":
                    self._unexpanded += line if is_on else ()
                elif len(line) > 1 and line[1].text in _CONDITIONAL:
                    self._conditional(line[1], line[2:], conditionals, is_on)
                elif len(line) > 1 and is_on:
                    self._flush()
                    renumbered = self._directive(line[1], line[2:]) or renumbered
            except Invalid as fault:
                self._report.invalid(fault)
        self._flush()
        for conditional in conditionals:
            self._report.error(conditional.directive, f"this #{conditional.directive.text} has no #endif")
        self._paths.pop()

    def _flush(self) -> None:
        """Text waits until a directive might change its meaning, as a macro's arguments may span lines and #ifs."""
        if self._unexpanded:
            self._output += self.macros.expand(self._unexpanded)
            self._unexpanded = []

    def _conditional(self, directive: Token, rest: list[Token], stack: list[_Conditional], is_on: bool) -> None:
        word = directive.text
        if word in _OPENING:
            stack.append(_Conditional(directive, is_on=False, is_settled=not is_on))
        elif not stack:
            raise Invalid(directive, f"this #{word} has no #if")
        if word == "endif":
            stack.pop()
            return
        conditional = stack[-1]
        if conditional.has_else:
            raise Invalid(directive, f"#{word} cannot follow #else")
        conditional.has_else = word == "else"
        conditional.is_on = False
        if not conditional.is_settled:
            if word in ("if", "elif"):
                conditional.is_on = conditions.holds(
                    directive, rest, self.macros, lambda name: bool(self._search(directive, name).path)
                )
            else:
                conditional.is_on = word == "else" or (_name(directive, rest).text in self.macros) == (word == "ifdef")
            conditional.is_settled = conditional.is_on

    def _directive(self, directive: Token, rest: list[Token]) -> Source | None:
        """A result is the source under which the following lines are to be reported."""
        match directive.text:
            case "define":
                self.macros.define(_name(directive, rest), rest[1:])
            case "undef":
                self.macros.defined.pop(_name(directive, rest).text, None)
            case "include":
                self._include(directive, rest)
            case "pragma":
                self._pragma(directive, rest)
            case "error":
                self._report.error(directive, spell(rest) or "#error")
            case "warning":
                self._report.warning(directive, spell(rest) or "#warning")
            case "line":
                return _renumber(directive, self.macros.expand(rest))
            case _ if directive.kind == "number":
                return _renumber(directive, [directive, *rest])
            case word:
                raise Invalid(directive, f"unknown directive '#{word}'{did_you_mean(word, _DIRECTIVES)}")
        return None

    def _pragma(self, directive: Token, rest: list[Token]) -> None:
        word = rest[0].text.lower() if rest else ""
        message = unquote(rest[1].text) if rest[1:] and rest[1].kind == "string" else spell(rest[1:])
        if word == "once":
            self._once.add(os.path.realpath(self._paths[-1]))
        elif word == "error":
            self._report.error(directive, message or "#pragma error")
        elif word == "warning":
            self._report.warning(directive, message or "#pragma warning")
        elif word == "osl" and message == "nowarn":
            self._report.silence_next_line(directive)
        elif word == "osl":
            self._report.warning(directive, f"unknown pragma 'osl {message}'")

    def _search(self, directive: Token, operand: list[Token]) -> _Search:
        written = spell(operand if operand and operand[0].text == "<" else self.macros.expand(operand))
        name, closed, _ = written[1:].partition(">" if written.startswith("<") else '"')
        if not (written.startswith(("<", '"')) and closed and name):
            raise Invalid(directive, "expected a file's name, in quotes or angle brackets")
        beside = [os.path.dirname(self._paths[-1])] if written.startswith('"') else []
        folders = list(dict.fromkeys([*beside, *self._include_dirs]))
        candidates, standard = (os.path.join(folder, name) for folder in folders), os.path.join(BUNDLED, name)
        path = next(filter(dependencies.exists, candidates), standard if os.path.isfile(standard) else "")
        return _Search(name, folders, path)

    def _include(self, directive: Token, rest: list[Token]) -> None:
        (name, folders, path), at = self._search(directive, rest), rest[0]
        if not path:
            searched = ", ".join(folder or "." for folder in folders)
            suggestion = did_you_mean(name, os.listdir(BUNDLED))
            raise self._report.fatal(at, f"cannot find '{name}' in {searched} or the standard headers{suggestion}")
        if os.path.realpath(path) in self._once:
            return
        self._includes += 1
        if len(self._paths) > MAX_INCLUDE_DEPTH:
            raise self._report.fatal(at, f"includes nest more than {MAX_INCLUDE_DEPTH} deep")
        if self._includes > MAX_INCLUDES:
            raise self._report.fatal(at, f"files are included more than {MAX_INCLUDES} times")
        is_bundled = os.path.dirname(path) == BUNDLED
        try:
            lines = split_lines(read_text(path) if is_bundled else dependencies.read(path))
        except InputError as error:
            raise self._report.fatal(at, str(error)) from None
        self.included[path] = None
        self._read(Source(name if is_bundled else path, lines, at, is_bundled), path)


def _name(directive: Token, rest: list[Token]) -> Token:
    if not rest or rest[0].kind != "name":
        raise Invalid(rest[0] if rest else directive, f"#{directive.text} needs a macro's name")
    return rest[0]


def _renumber(directive: Token, rest: list[Token]) -> Source:
    if not rest or not (rest[0].kind == "number" and rest[0].text.isdigit()) or len(rest[0].text) > 9:
        raise Invalid(directive, "#line needs a line number")
    old = directive.source
    name = unquote(rest[1].text) if rest[1:] and rest[1].kind == "string" else old.name
    return Source(name, old.lines, old.included_at, shift=int(rest[0].text) - (directive.line - old.shift + 1))


def as_text(tokens: list[Token]) -> str:
    """Preprocessed tokens as a source that compiles to the same lines of the same files."""
    pieces: list[str] = []
    previous = None
    for token in tokens:
        if previous is None or token.source is not previous.source or not 0 <= token.line - previous.line < 8:
            pieces.append(f"\n# {token.line} {quote(token.source.name)}\n" + " " * (token.column - 1))
        elif token.line > previous.line:
            pieces.append("\n" * (token.line - previous.line) + " " * (token.column - 1))
        elif token.follows_space or token.column != previous.column + len(previous.text):
            pieces.append(" ")
        pieces.append(token.text)
        previous = token
    return "".join(pieces).lstrip("\n") + "\n"
