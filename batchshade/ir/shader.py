"""A compiled shader: symbols, and instructions with structured jumps, as in a `.oso` file."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from batchshade.errors import Diagnostic, Location
from batchshade.types import Type

Scalar = int | float | str

# The name of the body among the sections of code. The others have their parameters' names.
MAIN = "___main___"
# Starts the comment in a `.oso` file that holds a program's `origin`.
ORIGIN = "# Compiled from "


class Kind(Enum):
    PARAM = "param"
    OUTPUT = "oparam"
    LOCAL = "local"
    TEMP = "temp"
    GLOBAL = "global"
    CONST = "const"


class Metadatum(NamedTuple):
    name: str
    type: Type
    values: tuple[Scalar, ...]


@dataclass(eq=False, slots=True)
class Symbol:
    """A struct is a symbol with `fields` and no storage, beside one symbol `name.field` for each field."""

    name: str
    kind: Kind
    type: Type
    # A constant's value or a parameter's default, flat and complete. An unsized array's length follows from it.
    # Empty for closures and structs.
    values: tuple[Scalar, ...] = ()
    # The instructions that compute a parameter's default, where it is an expression.
    init: range = range(0)
    metadata: tuple[Metadatum, ...] = ()
    fields: tuple[str, ...] = ()

    @property
    def is_parameter(self) -> bool:
        return self.kind in (Kind.PARAM, Kind.OUTPUT)


@dataclass(slots=True)
class Instruction:
    op: str
    args: tuple[Symbol, ...]
    # For each argument: r (read), w (written), W (both) or - (neither).
    access: str
    location: Location
    # if: else, end. for, while, dowhile: condition, body, step, end. functioncall: end.
    jumps: tuple[int, ...] = ()


@dataclass(eq=False)
class Program:
    name: str
    kind: str  # shader, surface, displacement, volume or light
    symbols: list[Symbol]
    code: list[Instruction]
    main: range
    metadata: tuple[Metadatum, ...] = ()
    # One line about the files that it was compiled from, which `frontend.dependencies` writes and reads.
    origin: str = ""
    warnings: tuple[Diagnostic, ...] = ()  # the compiler's
    parameters: dict[str, Symbol] = field(init=False)

    def __post_init__(self) -> None:
        self.parameters = {symbol.name: symbol for symbol in self.symbols if symbol.is_parameter}
