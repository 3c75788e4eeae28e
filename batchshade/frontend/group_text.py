"""OSL's text for a shader group: `param`, `shader` and `connect` statements."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from batchshade.errors import CompileError, Diagnostic, InputError, Location, did_you_mean
from batchshade.frontend import saved_group
from batchshade.ir.network import Instance, Network, Port
from batchshade.ir.oso_values import quote, spell, unquote
from batchshade.ir.shader import Program, Scalar, Symbol
from batchshade.ir.type_names import parse_scalars, parse_type
from batchshade.ir.verify import MAX_PROGRAM_SCALARS
from batchshade.support.files import NOT_UTF_8, UNDECODED
from batchshade.support.forks import cached_property
from batchshade.types import BASIC_TYPES

_WORD = r'(?!#)(?:[^\s;,"\[\]]|\[ *+\d*+ *+\])++'
_TOKEN = re.compile(
    rf'(?P<blank>\s+|#[^\r\n]*)|(?P<end>[;,])|(?P<string>"(?:\\.|[^"\\])*+")|(?P<word>{_WORD})'
    r"|(?P<hints>\[\[[^\[\]]*+\]\])|(?P<stray>.)",
    re.DOTALL,
)
_HINT = re.compile(r"\s*int\s+(lockgeom|interpolated|interactive)\s*=\s*([-+]?\d{1,9})\s*")
_STATEMENTS = ("param", "shader", "connect")


class _Token(NamedTuple):
    kind: str
    text: str
    offset: int


class _Pending(NamedTuple):
    """A `param` statement that waits for its shader."""

    start: _Token
    name: str
    values: tuple[Scalar, ...]
    hints: dict[str, bool]


def read(
    text: str,
    file: str,
    find_shader: Callable[[str], Program],
    *,
    first_line: int = 1,
    warnings: list[Diagnostic] | None = None,
) -> Network:
    """The text starts at `first_line` of `file`. `find_shader` raises an InputError for a name that it does not know.

    With a list for `warnings`, a value for a parameter that its shader lacks is noted there and skipped, as in OSL.
    """
    if saved_group.is_saved_group(text):
        return saved_group.read(text, file).network
    return _Reader(text.removeprefix("\ufeff"), file, first_line, find_shader, warnings).read()


def add_layer(network: Network, program: Program, name: str = "") -> Instance:
    """With no name given, the layer gets OSL's: the shader's name and the layer's number."""
    return network.add(program, name or f"{program.name}_{len(network.layers)}")


def hint_flags(name: str, value: int) -> dict[str, bool]:
    """The arguments of `Instance.set` that a hint stands for."""
    return {"interpolated": not value} if name == "lockgeom" else {name: bool(value)}


@dataclass
class _Reader:
    text: str
    file: str
    first_line: int
    find_shader: Callable[[str], Program]
    warnings: list[Diagnostic] | None
    network: Network = field(default_factory=Network)
    pending: list[_Pending] = field(default_factory=list)
    numbers: int = 0

    def read(self) -> Network:
        for statement in self._statements():
            try:
                self._obey(statement)
            except InputError as error:
                raise self._error(statement[0], str(error)) from None
        if self.pending:
            raise self._error(self.pending[0].start, f"no shader follows parameter '{self.pending[0].name}'")
        if not self.network.layers:
            raise CompileError.at(Location(self.file, self.first_line), "the group has no shader")
        return self.network

    def _statements(self) -> Iterator[list[_Token]]:
        statement: list[_Token] = []
        for match in _TOKEN.finditer(self.text):
            token = _Token(str(match.lastgroup), match[0], match.start())
            if token.kind != "blank" and UNDECODED in token.text:
                raise self._error(token, f"this line {NOT_UTF_8}")
            if token.kind == "stray":
                raise self._error(token, "this string never ends" if token.text == '"' else f"stray {token.text!r}")
            # OSL needs no semicolon after a whole `shader` or `connect`.
            is_whole = len(statement) == 3 and statement[0].text in ("shader", "connect")
            if statement and (token.kind == "end" or (is_whole and token.kind != "blank")):
                yield statement
                statement = []
            if token.kind not in ("blank", "end"):
                statement.append(token._replace(text=unquote(token.text)) if token.kind == "string" else token)
        if statement:
            yield statement

    def _obey(self, statement: list[_Token]) -> None:
        keyword = statement[0].text
        if keyword == "shader":
            self._shader(statement[1:])
        elif keyword == "connect":
            self._connect(statement[1:])
        elif keyword == "param" or keyword.partition("[")[0] in BASIC_TYPES:
            self._param(statement[0], statement[keyword == "param" :])
        else:
            hint = did_you_mean(keyword, _STATEMENTS)
            raise InputError(f"expected 'param', 'shader' or 'connect', not {keyword!r:.80}{hint}")

    def _param(self, start: _Token, tokens: list[_Token]) -> None:
        hints: dict[str, bool] = {}
        while tokens and tokens[-1].kind == "hints":
            hints = _hints(tokens.pop().text) | hints
        words = [token.text for token in tokens]
        if len(words) > 1 and words[1].startswith("["):
            words[:2] = [words[0] + words[1]]
        if len(words) < 2:
            raise InputError("'param' takes a type, a name and values")
        type_, name = parse_type(words[0].replace(" ", "")), words[1]
        if type_ is None:
            raise InputError(f"{words[0]!r:.80} is not a type{did_you_mean(words[0], BASIC_TYPES)}")
        if any(token.kind == "word" and token.text in _STATEMENTS for token in tokens[3:]):
            raise InputError(f"a ';' is missing after the value of '{name}'")
        values = parse_scalars(type_, words[2:], f"parameter '{name}'")
        self.numbers += len(values)
        if self.numbers > MAX_PROGRAM_SCALARS:
            raise InputError(f"the group is too large: its values may hold {MAX_PROGRAM_SCALARS} numbers in all")
        self.pending.append(_Pending(start, name, values, hints))

    def _shader(self, tokens: list[_Token]) -> None:
        if not tokens:
            raise InputError("'shader' takes a shader's name and a layer's")
        layer = add_layer(self.network, self.find_shader(tokens[0].text), *(token.text for token in tokens[1:]))
        for start, name, values, hints in self.pending:
            try:
                layer.set(name, values, **hints)
            except InputError as error:
                if self.warnings is None or name in layer.program.parameters:
                    raise self._error(start, str(error)) from None
                self.warnings.append(self._diagnostic(start, str(error), "warning"))
        self.pending = []

    def _connect(self, tokens: list[_Token]) -> None:
        names = [name for token in tokens for name in token.text.split(".", 1)]
        if len(names) != 4:
            raise InputError("'connect' takes a source and a destination, each as layer.parameter")
        self.network.connect(*names)

    def _error(self, token: _Token, message: str) -> CompileError:
        return CompileError([self._diagnostic(token, message, "error")])

    @cached_property
    def _lines(self) -> list[re.Match[str]]:
        return [*re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", self.text)]

    def _diagnostic(self, token: _Token, message: str, severity: str) -> Diagnostic:
        index = bisect.bisect(self._lines, token.offset, key=lambda line: line.start()) - 1
        line = self._lines[index]
        location = Location(self.file, self.first_line + index, token.offset - line.start() + 1)
        return Diagnostic(location, message, severity, line[1] if line.end() - line.start() < 500 else "")


def _hints(text: str) -> dict[str, bool]:
    flags: dict[str, bool] = {}
    for hint in text[2:-2].split(","):
        match = _HINT.fullmatch(hint)
        if not match:
            raise InputError(f"a hint is 'int interpolated', 'interactive' or 'lockgeom' = 0 or 1, not {hint!r:.80}")
        flags |= hint_flags(match[1], int(match[2]))
    return flags


def write(network: Network) -> str:
    """The text has no place for the group's name or its entry layers."""
    statements: list[list[str]] = []
    for layer in network.layers:
        set_here = (symbol for symbol in layer.program.parameters.values() if symbol in layer.settings)
        statements.append([line for symbol in set_here for line in _param_statement(layer, symbol)])
        statements[-1].append(f"shader {_name(layer.program.name)} {_name(layer.name)}")
    for source, destination in network.connections:
        statements[destination.layer].append(f"connect {_port(network, source)} {_port(network, destination)}")
    return "".join(f"{statement} ;\n" for of_layer in statements for statement in of_layer)


def _param_statement(layer: Instance, symbol: Symbol) -> Iterator[str]:
    setting = layer.settings[symbol]
    if setting == Instance(layer.name, layer.program).setting(symbol):
        return
    if setting.values is None and (symbol.init or not symbol.values):
        raise InputError(f"group text cannot give hints to {layer.name}.{symbol.name} without giving it a value")
    flags = [f"int {name}=1" for name in ("interpolated", "interactive") if getattr(setting, name)]
    values = setting.values or symbol.values
    type_ = symbol.type.array(len(values) // symbol.type.components) if symbol.type.is_array else symbol.type
    yield " ".join(["param", str(type_), symbol.name, *map(spell, values), *[f"[[{', '.join(flags)}]]"] * bool(flags)])


def _port(network: Network, port: Port) -> str:
    layer = network.layers[port.layer].name
    if "." in layer:
        raise InputError(f"group text cannot connect the layer '{layer}', since its name has a dot")
    return _name(f"{layer}.{port.symbol.name}" + "".join(f"[{index}]" for index in port.indices))


def _name(text: str) -> str:
    return text if re.fullmatch(_WORD, text) else quote(text)
