"""Operations on strings, which Python computes once for each distinct set of arguments. Positions count bytes."""

from __future__ import annotations

from typing import Any

from batchshade.lanes import Int, select
from batchshade.stdlib.call import Call
from batchshade.stdlib.formatting import check_length, format_values, from_bytes, to_bytes
from batchshade.stdlib.numerals import leading_float, leading_int
from batchshade.stdlib.rowwise import in_python
from batchshade.stdlib.table import call_op, op
from batchshade.stdlib.values import Str
from batchshade.types import FLOAT, INT, STRING, Type


def _made(data: bytes) -> str:
    check_length(len(data))
    return from_bytes(data)


def _format(types: tuple[Type, ...], text: str, *values: Any) -> str:
    return _made(to_bytes(format_values(text, types, values)))


@call_op("string format(string, ...)", formats=True)
def format_(call: Call) -> None:
    types = tuple(arg.type for arg in call.args[2:])
    if any(type_.base == "closure" for type_ in types):
        raise call.refusal("format cannot turn a closure into a string; printf can print one")
    call.args[0].set(*in_python(_format, [STRING], *call.values(), static=(types,)))


def _concat(*parts: str) -> str:
    return _made(b"".join(map(to_bytes, parts)))


@op("string concat(string, string)")
def concat(*parts: Str) -> Any:
    return in_python(_concat, [STRING], *parts)[0]


def _strlen(text: str) -> int:
    return len(to_bytes(text))


@op("int strlen(string)")
def strlen(text: Str) -> Any:
    return in_python(_strlen, [INT], text)[0]


def _getchar(text: str, index: int) -> int:
    return int.from_bytes(to_bytes(text)[index : index + 1], signed=True) if index >= 0 else 0


@op("int getchar(string, int)")
def getchar(text: Str, index: Int) -> Any:
    return in_python(_getchar, [INT], text, index)[0]


def _startswith(text: str, prefix: str) -> bool:
    return to_bytes(text).startswith(to_bytes(prefix))


@op("int startswith(string, string)")
def startswith(text: Str, prefix: Str) -> Any:
    return in_python(_startswith, [INT], text, prefix)[0]


def _endswith(text: str, suffix: str) -> bool:
    return to_bytes(text).endswith(to_bytes(suffix))


@op("int endswith(string, string)")
def endswith(text: Str, suffix: Str) -> Any:
    return in_python(_endswith, [INT], text, suffix)[0]


def _substr(text: str, start: int, length: int) -> str:
    return from_bytes(to_bytes(text)[start:][: max(length, 0)])


@op("string substr(string, int, int)")
def substr(text: Str, start: Int, length: Int) -> Any:
    return in_python(_substr, [STRING], text, start, length)[0]


def _stof(text: str) -> float:
    return leading_float(text)[0]


@op("float stof(string)")
def stof(text: Str) -> Any:
    return in_python(_stof, [FLOAT], text)[0]


def _stoi(text: str) -> int:
    return leading_int(text)[0]


@op("int stoi(string)")
def stoi(text: Str) -> Any:
    return in_python(_stoi, [INT], text)[0]


def _split(room: int, text: str, separator: str, most: int) -> tuple[int, list[str]]:
    """The last piece that there is room for holds all the rest."""
    most = min(most, room)
    pieces = to_bytes(text).split(to_bytes(separator) or None, most - 1) if text and most > 0 else []
    return len(pieces), [*map(from_bytes, pieces), *[""] * (room - len(pieces))]


@call_op(
    "int split(string, output string[], string, int)",
    "int split(string, output string[], string)",
    "int split(string, output string[])",
)
def split(call: Call) -> None:
    results = call.args[2]
    room, given = results.type.length, call.values(3)
    separator, most = given + [Str.of(""), Int.of(room)][len(given) :]
    count, pieces = in_python(_split, [INT, results.type], call.args[1].get(), separator, most, static=(room,))
    results.set([select(count > place, pieces[place], old) for place, old in enumerate(results.get())])
    call.args[0].set(count)
