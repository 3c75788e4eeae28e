"""A MaterialX document, with its includes and the lines of its elements."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import MaterialX as mx

from batchshade.errors import CompileError, Error, InputError, Location, did_you_mean
from batchshade.frontend import dependencies
from batchshade.support.files import FilePath, check_decoded

MAX_INCLUDES = 256
Element = Any


@functools.cache
def standard_library() -> Any:
    library = mx.createDocument()
    mx.loadLibraries(mx.getDefaultDataLibraryFolders(), mx.getDefaultDataSearchPath(), library)
    return library


class Document:
    """`root` is MaterialX's own object. `folders` are where includes, images and source code are looked for."""

    def __init__(self, file: str, include_dirs: Iterable[FilePath], text: str | None = None) -> None:
        self.file, self.root = file, mx.createDocument()
        self.folders = [os.path.dirname(file) or ".", *(os.fspath(folder) for folder in include_dirs)]
        self.folders += filter(None, mx.getEnvironmentPath().asString().split(os.pathsep))
        self.texts: dict[str, str] = {}
        self._includes = 0
        self._read(self.root, file, dependencies.read(file) if text is None else text, ())
        self.root.setDataLibrary(standard_library())
        with self.blaming(self.root):
            elements = self.root.getMaterialNodes() or _ends(self.root)
        self.renderable: dict[str, Element] = {element.getNamePath(): element for element in elements}
        if not self.renderable:
            raise CompileError.at(Location(file), "the document has no material, output or node")

    def choose(self, name: str) -> Element:
        first, *others = self.renderable
        if not name and others:
            message = f"using '{first}'; write {os.path.basename(self.file)}#NAME for one of {', '.join(others)}"
            self.warn(self.renderable[first], message)
        element = self.renderable.get(name or first) or self.root.getDescendant(name)
        if not isinstance(element, mx.Node | mx.Output):
            hint = did_you_mean(name, self.renderable) or f"; it has {', '.join(self.renderable)}"
            raise InputError(f"'{self.file}' has no material '{name}'{hint}")
        return element

    def locate(self, element: Element) -> Location:
        """MaterialX keeps no line numbers, so the names on the way to the element are looked for in turn."""
        file = element.getActiveSourceUri() or self.file
        text, position = self.texts.get(file, ""), 0
        for name in element.getNamePath().split("/"):
            match = re.compile(rf"""\sname\s*=\s*["']{re.escape(name)}["']""").search(text, position)
            if not match:
                return Location(file)
            position = match.end()
        return Location(file, text.count("\n", 0, position) + 1)

    def warn(self, element: Element, message: str) -> None:
        file, line, _ = self.locate(element)
        warnings.warn_explicit(message, UserWarning, file, line)

    @contextlib.contextmanager
    def blaming(self, element: Element) -> Iterator[None]:
        """MaterialX's exceptions have no common base."""
        try:
            yield
        except Error:
            raise
        except Exception as error:
            raise CompileError.at(self.locate(element), str(error).strip()) from None

    def _read(self, into: Any, file: str, text: str, parents: tuple[str, ...]) -> None:
        """Includes are read here too, where a pipe is refused and a cycle is seen."""
        self.texts[file] = text
        check_decoded(text, file, ignored=r"(?s:<!--.*?-->)")
        chain = (*parents, os.path.realpath(file))

        def include(library: Any, name: Any, *_: Any) -> None:
            paths = [os.path.join(folder, name.asString()) for folder in [os.path.dirname(file), *self.folders]]
            path = next(filter(dependencies.exists, paths), paths[0])
            self._includes += 1
            if os.path.realpath(path) in chain:
                raise CompileError.at(Location(file), f"'{path}' includes itself")
            if self._includes > MAX_INCLUDES:
                raise CompileError.at(Location(file), f"files are included more than {MAX_INCLUDES} times")
            self._read(library, path, dependencies.read(path), chain)

        options = mx.XmlReadOptions()
        options.readXIncludeFunction = include
        try:
            mx.readFromXmlString(into, text, readOptions=options)
        except Error:
            raise
        except Exception as error:
            offset = re.search(r" at character (\d+)", str(error))
            line = text.encode().count(b"\n", 0, int(offset[1])) + 1 if offset else 0
            raise CompileError.at(Location(file, line), str(error).replace(offset[0] if offset else "", "")) from None
        into.setSourceUri(file)


def _ends(root: Element) -> list[Element]:
    """Outputs, and the nodes that nothing reads, surface shaders first."""
    graphs = [graph for graph in root.getNodeGraphs() if not graph.getNodeDef()]
    outputs = [output for parent in (root, *graphs) for output in parent.getOutputs()]
    ports = [*root.getOutputs(), *(port for each in (*root.getNodes(), *graphs) for port in each.getInputs())]
    read = {port.getAttribute("nodename") for port in ports}
    nodes = [node for node in root.getNodes() if node.getName() not in read]
    return sorted(outputs + nodes, key=lambda each: each.getType() != "surfaceshader")
