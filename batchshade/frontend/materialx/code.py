"""The OSL that is being written: its names, parameters, statements and the source files that they call on."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import re
from collections import ChainMap
from collections.abc import Hashable, Iterable, Iterator, Sequence

import MaterialX as mx

from batchshade.errors import Location
from batchshade.frontend import dependencies
from batchshade.frontend.materialx.values import Value, identifier, osl_type, quoted
from batchshade.frontend.osl import STDOSL
from batchshade.stdlib import OPS
from batchshade.support.files import read_text
from batchshade.types import GLOBALS

STANDARD_SOURCES = os.path.join(mx.getDefaultDataSearchPath().asString(), "libraries", "stdlib", "genosl")
HEADERS = os.path.join(STANDARD_SOURCES, "include")
OWN_SOURCES = os.path.join(os.path.dirname(__file__), "osl")
_KEYWORDS = """and bool break case catch char class closure color const continue default delete do double else emit enum
extern false float for friend goto if illuminance illuminate inline int long matrix new normal not operator or output
point private protected public return short signed sizeof static string struct switch template this throw true try
typedef uniform union unsigned varying vector virtual void volatile while"""
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)".*', re.MULTILINE)
_UV_TRANSFORM = {"$fileTransformUv": "mx_transform_uv_vflip.osl"}


class Code:
    """`location` is where the statements now being added come from, so that errors point into the document."""

    def __init__(self, location: Location, reserved: Iterable[str]) -> None:
        self.location = location
        self.sources: list[str] = []
        self.parameters: list[str] = []
        self.statements: list[str] = []
        self._taken = {*_names_in_use(), *reserved}
        self._parameters: dict[Hashable, str] = {}
        self._known: ChainMap[Hashable, list[Value]] = ChainMap()
        self._included: set[tuple[str, str | None]] = set()

    def unique(self, *wishes: str) -> str:
        """The first that is free, or else the last with a number."""
        names = [name if name[:1].isalpha() else f"node_{name}" for name in map(identifier, wishes)]
        name, count = next((name for name in names if name not in self._taken), names[-1]), 1
        while name in self._taken:
            name = f"{names[-1]}{(count := count + 1)}"
        self._taken.add(name)
        return name

    def parameter(self, key: Hashable, wishes: Sequence[str], type_: str, default: str) -> str:
        if key not in self._parameters:
            self._parameters[key] = name = self.unique(*wishes)
            self.parameters.append(f"{_declaration(type_, name, default)} = {default}")
        return self._parameters[key]

    def add(self, statement: str) -> None:
        self.statements.append(f"{line_directive(self.location)}\n    {statement}")

    def variable(self, type_: str, expression: str = "") -> Value:
        """A new one, which may be assigned to."""
        name = self.unique(f"t{len(self.statements)}")
        self.add(f"{_declaration(type_, name, expression)}{f' = {expression}' if expression else ''};")
        return Value(name, type_)

    def value(self, type_: str, expression: str) -> Value:
        """An expression is computed once, however often it is asked for."""
        if (type_, expression) not in self._known:
            self._known[type_, expression] = [self.variable(type_, expression)]
        return self._known[type_, expression][0]

    def results(self, statement: str, *types: str) -> list[Value]:
        """Of a statement that sets @0, @1 and so on."""
        if (statement, types) not in self._known:
            self._known[statement, types] = results = [self.variable(type_) for type_ in types]
            pattern = r'"(?:\\.|[^"\\])*"|@(\d+)'
            self.add(re.sub(pattern, lambda each: results[int(each[1])].code if each[1] else each[0], statement))
        return self._known[statement, types]

    @contextlib.contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.add(f"{opening} {{")
        self._known = self._known.new_child()
        yield
        self._known = self._known.parents
        self.add("}")

    def include(self, path: str, text: str | None = None) -> None:
        """Once, with the files beside it that it includes. They are pasted, so that only `HEADERS` need be found."""
        if (path, text) in self._included:
            return
        self._included.add((path, text))
        is_bundled = path.startswith((mx.getDefaultDataSearchPath().asString(), OWN_SOURCES))
        text = (read_text if is_bundled else dependencies.read)(path) if text is None else text

        def pasted(line: re.Match[str]) -> str:
            folder, name = os.path.split(line[1])
            for start in (os.path.dirname(path), STANDARD_SOURCES):
                other = os.path.normpath(os.path.join(start, folder, _UV_TRANSFORM.get(name, name)))
                if os.path.isfile(other):
                    self.include(other)
                    return ""
            return line[0]

        text = _INCLUDE.sub(pasted, text)
        self.sources.append(f"{line_directive(Location(os.path.basename(path) if is_bundled else path, 1))}\n{text}")


def line_directive(location: Location) -> str:
    return f"#line {location.line or 1} {quoted(location.file)}"


def _declaration(type_: str, name: str, value: str) -> str:
    if not type_.endswith("array"):
        return f"{osl_type(type_)} {name}"
    elements = re.sub(r'"(?:\\.|[^"\\])*"|\((?:[^()]|\([^()]*\))*\)', "", value)
    return f"{osl_type(type_)} {name}[{elements.count(',') + 1}]"


@functools.cache
def _names_in_use() -> set[str]:
    """Keywords, globals, and the macros, structs and functions that a variable would hide."""
    files = [STDOSL, *(each for at in (HEADERS, OWN_SOURCES) for each in glob.glob(os.path.join(glob.escape(at), "*")))]
    found = re.findall(r"(?:#\s*define|struct)\s+(\w+)|\b(\w+)\s*\(", "".join(map(read_text, files)))
    versions = (f"OSL_VERSION{part}" for part in ("", "_MAJOR", "_MINOR", "_PATCH"))
    return {*_KEYWORDS.split(), *GLOBALS, *OPS, *versions, *map("".join, found)}
