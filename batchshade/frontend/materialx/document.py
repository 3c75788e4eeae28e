"""Reading a MaterialX document, and finding what is wrong with it before the generator can trip over it."""

from __future__ import annotations

import contextlib
import functools
import graphlib
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import MaterialX as mx
from MaterialX import PyMaterialXGenShader as shadergen

from batchshade.errors import CompileError, Error, InputError, Location, did_you_mean
from batchshade.frontend.files import FilePath, read_text

MOST_INCLUDES = 256
Element = Any


@functools.cache
def standard_library() -> Any:
    library = mx.createDocument()
    mx.loadLibraries(mx.getDefaultDataLibraryFolders(), mx.getDefaultDataSearchPath(), library)
    return library


class Document:
    """`root` is MaterialX's own object. `folders` are where includes, images and source code are looked for."""

    def __init__(self, file: str, include_dirs: Iterable[FilePath]) -> None:
        self.file, self.root = file, mx.createDocument()
        self.folders = [os.path.dirname(file) or ".", *(os.fspath(folder) for folder in include_dirs)]
        self.folders += filter(None, mx.getEnvironmentPath().asString().split(os.pathsep))
        self.texts: dict[str, str] = {}
        self._includes = 0
        self._read(self.root, file, ())
        self.root.setDataLibrary(standard_library())
        with self.blaming(self.root):
            self._check_connections()
            elements = shadergen.findRenderableElements(self.root)
            elements = elements or [node for node in self.root.getNodes() if node.getType() == "surfaceshader"]
        self.renderable: dict[str, Element] = {element.getNamePath(): element for element in elements}
        if not self.renderable:
            raise CompileError.at(Location(file), "the document has no material, surface shader or output")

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

    def _read(self, into: Any, file: str, parents: tuple[str, ...]) -> None:
        """Includes are read here too, where a pipe is refused and a cycle is seen."""
        self.texts[file] = text = read_text(file)
        chain = (*parents, os.path.realpath(file))

        def include(library: Any, name: Any, *_: Any) -> None:
            paths = [os.path.join(folder, name.asString()) for folder in [os.path.dirname(file), *self.folders]]
            path = next(filter(os.path.exists, paths), paths[0])
            self._includes += 1
            if os.path.realpath(path) in chain:
                raise CompileError.at(Location(file), f"'{path}' includes itself")
            if self._includes > MOST_INCLUDES:
                raise CompileError.at(Location(file), f"files are included more than {MOST_INCLUDES} times")
            self._read(library, path, chain)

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

    def _check_connections(self) -> None:
        """The generator ignores a connection to nothing, and overflows its stack on a cycle."""
        needs: dict[str, list[str]] = {}
        for element in self.root.traverseTree():
            parent, path = element.getParent(), element.getNamePath()
            needs.setdefault(path, [])
            if isinstance(element, mx.PortElement):
                self._check_port(element)
                needs[path] += [source.getNamePath() for source in _sources(element)]
                needs.setdefault(parent.getNamePath(), [])
                if isinstance(parent, mx.Node) or isinstance(element, mx.Output):
                    needs[parent.getNamePath()].append(path)
            elif isinstance(element, mx.Node):
                graph = self._definition(element).getImplementation("genosl")
                needs[path] += [graph.getNamePath()] if isinstance(graph, mx.NodeGraph) else []
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            where = self.locate(self.root.getDescendant(cycle[0]) or self.root)
            raise CompileError.at(where, f"the connections form a cycle: {' -> '.join(cycle)}") from None

    def _definition(self, node: Element) -> Element:
        if definition := node.getNodeDef() or node.getNodeDef("", True):
            return definition
        kind, known = node.getCategory(), {each.getNodeString() for each in self.root.getNodeDefs()}
        problem = f"that gives {node.getType()}" if kind in known else f"in the library{did_you_mean(kind, known)}"
        raise CompileError.at(self.locate(node), f"there is no node '{kind}' {problem}")

    def _check_port(self, port: Element) -> None:
        for attribute in ("nodename", "nodegraph"):
            if (name := port.getAttribute(attribute)) and not _sources(port):
                raise CompileError.at(self.locate(port), f"'{port.getName()}' names '{name}', which does not exist")
        valid, complaint = port.validate()
        if not valid and "Invalid value" in complaint:
            message = f"'{port.getValueString()}' is not a {port.getType()}, as '{port.getName()}' needs"
            raise CompileError.at(self.locate(port), message)
        if not valid:
            self.warn(port, complaint.partition(": <")[0])


def _sources(port: Element) -> list[Element]:
    """What a port is connected to, one step upstream."""
    if port.hasAttribute("nodegraph") and port.getAttribute("nodegraph"):
        found = port.getConnectedOutput()
    elif isinstance(port, mx.Input) and port.hasInterfaceName():
        found = port.getInterfaceInput()
    else:
        found = port.getConnectedNode()
    return [found] if found else []
