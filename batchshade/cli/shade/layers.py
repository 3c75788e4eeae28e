"""The group that a command line describes."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator

from batchshade import frontend
from batchshade.cli.shade.flags import CommandLine, Given
from batchshade.cli.shade.options import Options
from batchshade.cli.shade.values import parameter_value
from batchshade.errors import InputError
from batchshade.frontend import group_text, osl
from batchshade.ir.network import Network
from batchshade.ir.shader import Kind, Program
from batchshade.lower.survey import survey
from batchshade.support.files import read_text
from batchshade.types import GLOBALS

_AROUND_EXPRESSION = """\
shader {name} (
    float s = u [[ int interpolated=1 ]],
    float t = v [[ int interpolated=1 ]],
    output color result = 0,
    output float alpha = 1,
  )
{{
    {code}
    ;
}}
"""


def network_of(line: CommandLine, options: Options) -> Network:
    network = _Layers(line, options).network
    (network.name,) = line.words("groupname", network.name or f"unnamed_group_{1 + len(line.every('group'))}")
    network.userdata_is_connected |= options.switches["userdata_isconnected"]
    for given in line.every("connect"):
        print("Connect {}.{} to {}.{}".format(*given.operands))
        network.connect(*given.operands)
    if "v" in line or "oslquery" in line:
        print(*_description(network, with_parameters="oslquery" in line), sep="\n")
    entries = [network.number(given.operands[0]) for given in line.every("entry")]
    if entries:
        print("Entry layers:", *(f"{network.layers[number].name}({number})" for number in entries))
    entries = entries or network.entry_layers or [len(network.layers) - 1]
    network.entry_layers = [number for number in _eager_layers(network, options) if number not in entries] + entries
    return network


class _Layers:
    """`--layer` and `--param` wait for the next shader."""

    def __init__(self, line: CommandLine, options: Options) -> None:
        self.network, self._line = Network(), line
        self._folders = options.folders("searchpath:shader")
        self._programs: dict[str, Program] = {}
        self._pending: list[Given] = []
        self._expressions = 0
        for given in line.given:
            if given.name in ("layer", "param"):
                self._pending.append(given)
            elif given.name == "" and given is not line.every("")[-1] and self._is_stray(given.operands[0]):
                self._pending = []
            elif given.name in ("", "shader"):
                self._add(self._find(given.operands[0]), *given.operands[1:])
            elif given.name == "expr":
                self._add(self._expression(given.operands[0]))
            elif given.name == "group":
                self._read_group(given.operands[0])
        if not self.network.layers:
            raise InputError("no shader was given; see 'batchshade shade --help'")
        if self._pending:
            stray = self._pending[0]
            raise InputError(f"--{stray.name} {stray.operands[0]} must come before the shader that it is for")

    def _is_stray(self, name: str) -> bool:
        """testshade goes on past a word that names no shader. So do we, where nothing can be drawing on its layer."""
        try:
            self._file_of(name)
        except InputError as error:
            if any(given.name == "layer" for given in self._pending):
                raise
            print(f"batchshade: error: {error}; going on without it and its parameters", file=sys.stderr)
            return True
        return False

    def _add(self, program: Program, name: str = "") -> None:
        names = [given.operands[0] for given in self._pending if given.name == "layer"]
        if len(names := list(dict.fromkeys(filter(None, [*names, name])))) > 1:
            raise InputError(f"--layer {names[0]} names no shader: the next one is named '{names[1]}'")
        layer = group_text.add_layer(self.network, program, *names)
        for given in self._pending:
            if given.name == "param":
                hints: dict[str, bool] = {}
                for hint in given.modifiers.keys() - {"type"}:
                    hints |= group_text.hint_flags(hint, int(given.modifiers[hint]))
                layer.set(given.operands[0], parameter_value(given, layer.parameter(given.operands[0]).type), **hints)
        self._pending = []

    def _find(self, name: str) -> Program:
        if name not in self._programs:
            self._programs[name] = frontend.load(self._file_of(name))
        return self._programs[name]

    def _file_of(self, name: str) -> str:
        if is_from_source := "inbuffer" in self._line:
            name = name.removesuffix(".oso")
        return frontend.find(name, self._folders, prefer_source=is_from_source)

    def _expression(self, code: str) -> Program:
        source = _AROUND_EXPRESSION.format(name=f"expr_{self._expressions}", code=code)
        self._expressions += 1
        if "v" in self._line:
            print(f"Expression-based shader text is:\n---\n{source}---")
        return osl.compile_source(source, "--expr").program

    def _read_group(self, operand: str) -> None:
        if self.network.layers:
            raise InputError("--group starts a group, so it must come before any other shader")
        file, text = "--group", operand
        if os.path.exists(operand) or not re.search(r"\bshader\s", operand):
            file, text = operand, read_text(operand)
            self._folders += [os.curdir, folder] if (folder := os.path.dirname(operand)) else []
        if "v" in self._line:
            print(f"Processing group specification:\n---\n{text}\n---")
        self.network = group_text.read(text, file, self._find)


def _description(network: Network, *, with_parameters: bool) -> Iterator[str]:
    yield f"Shader group:\n---\n{group_text.write(network)}\n---\n"
    yield f'Shader group "{network.name}" layers are:'
    for layer in network.layers:
        yield f"    {layer.name}"
        for name, symbol in layer.program.parameters.items() if with_parameters else ():
            yield f"\t{'output ' * (symbol.kind is Kind.OUTPUT)}{layer.type_of(symbol)} {name}"
    yield ""


def _eager_layers(network: Network, options: Options) -> Iterator[int]:
    """Those that run whether or not anything reads them, since an option takes away their kind of laziness."""
    connected = {connection.source.layer for connection in network.connections}
    for number, layer in enumerate(network.layers):
        ops = {instruction.op for instruction in layer.program.code}
        applies = {
            "lazylayers": True,
            "lazyglobals": not survey(layer.program).writes.isdisjoint(GLOBALS),
            "lazyunconnected": number not in connected,
            "lazyerror": "error" in ops,
            "lazytrace": "trace" in ops,
        }
        if any(holds and not options.switches[option] for option, holds in applies.items()):
            yield number
