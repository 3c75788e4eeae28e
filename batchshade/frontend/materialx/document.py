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
from batchshade.frontend.materialx.repairs import repair
from batchshade.support.files import FilePath, check_decoded

MAX_INCLUDES = 256
# MaterialX's upgrade from 1.38 guesses the type that `channels` picks from, so the attribute is hidden under this name.
CHANNELS = "Channels"
Element = Any

# An XML parser would refuse the bare <UDIM> that many documents have in their values.
_TAG = re.compile(r"""<!--.*?-->|<(/?)([\w:]+)((?:"[^"]*"|'[^']*'|[^<>"'])*+)>""", re.DOTALL)
_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*("[^"]*"|'[^']*')""")


@functools.cache
def standard_library() -> Element:
    library = mx.createDocument()
    mx.loadLibraries(mx.getDefaultDataLibraryFolders(), mx.getDefaultDataSearchPath(), library)
    repair(library)
    return library


class Document:
    """`root` is MaterialX's own object. `folders` are where includes, images and source code are looked for."""

    def __init__(self, file: str, include_dirs: Iterable[FilePath], text: str | None = None) -> None:
        self.file, self.root = file, mx.createDocument()
        self.folders = [os.path.dirname(file) or ".", *(os.fspath(folder) for folder in include_dirs)]
        self.folders += filter(None, mx.getEnvironmentPath().asString().split(os.pathsep))
        # For each file, the line of each element by its path.
        self.lines: dict[str, dict[str, int]] = {}
        self._files_of_names: dict[str, str] = {}
        self._warned: set[tuple[Location, str]] = set()
        self._includes = 0
        self._read(self.root, file, dependencies.read(file) if text is None else text, ())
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

    def add_inherited_inputs(self, node: Element) -> None:
        """Copies those that it lacks from the node that its `inherit` names, and from that one's in turn."""
        heir, met = node, {node.getName()}
        while name := heir.getInheritString():
            base = node.getParent().getNode(name)
            if not base or base.getCategory() != node.getCategory():
                raise self.error(heir, f"'{heir.getName()}' inherits from '{name}', which is no {node.getCategory()}")
            if name in met:
                raise self.error(heir, f"'{name}' inherits from itself")
            for port in base.getInputs():
                if not node.getChild(port.getName()):
                    copy = node.addInput(port.getName(), port.getType())
                    copy.copyContentFrom(port)
                    if copy.getActiveColorSpace() != port.getActiveColorSpace() and port.hasValueString():
                        copy.setColorSpace(port.getActiveColorSpace() or "none")
                    copy.setFilePrefix(port.getActiveFilePrefix())
                    copy.setSourceUri(port.getActiveSourceUri())
            heir = base
            met.add(name)

    def has(self, element: Element) -> bool:
        """As opposed to the standard library."""
        return element.getDocument() is self.root

    def locate(self, element: Element) -> Location:
        """What an upgrade added has the line of its parent."""
        file = element.getActiveSourceUri() or self.file
        lines, path = self.lines.get(file, {}), element.getNamePath()
        if path.partition("/")[0] not in lines:
            path = path.removeprefix(f"{element.getQualifiedName('')}")
        while path and path not in lines:
            path = path.rpartition("/")[0]
        return Location(file, lines.get(path, 0))

    def error(self, element: Element, message: str) -> CompileError:
        return CompileError.at(self.locate(element), message)

    def warn(self, element: Element, message: str) -> None:
        self._warn_at(self.locate(element), message)

    @contextlib.contextmanager
    def blaming(self, element: Element) -> Iterator[None]:
        """MaterialX's exceptions have no common base."""
        try:
            yield
        except Error:
            raise
        except Exception as error:
            if not type(error).__module__.startswith("MaterialX") and type(error) is not LookupError:
                raise
            raise self.error(element, str(error).strip()) from None

    def _warn_at(self, location: Location, message: str) -> None:
        if (location, message) not in self._warned:
            self._warned.add((location, message))
            warnings.warn_explicit(message, UserWarning, location.file, location.line)

    def _read(self, into: Any, file: str, text: str, parents: tuple[str, ...]) -> None:
        """Includes are read here too, where a pipe is refused and a cycle is seen."""
        check_decoded(text, file, ignored=r"(?s:<!--.*?-->)")
        chain = (*parents, os.path.realpath(file))
        if file not in self.lines:
            self.lines[file] = self._lines_in(file, text)
        if not parents:
            self._files_of_names = dict.fromkeys(self.lines[file], chain[0])

        def include(library: Any, name: Any, *_: Any) -> None:
            paths = [os.path.join(folder, name.asString()) for folder in [os.path.dirname(file), *self.folders]]
            path = next(filter(dependencies.exists, paths), paths[0])
            self._includes += 1
            if os.path.realpath(path) in chain:
                raise CompileError.at(Location(file), f"'{path}' includes itself")
            if self._includes > MAX_INCLUDES:
                raise CompileError.at(Location(file), f"files are included more than {MAX_INCLUDES} times")
            self._read(library, path, dependencies.read(path), chain)
            self._keep_names_apart(library, path)

        options = mx.XmlReadOptions()
        options.readXIncludeFunction = include
        text = re.sub(r"""(?<=\s)channels(?=\s*=\s*["']\w*["'])""", CHANNELS, text)
        try:
            mx.readFromXmlString(into, text, readOptions=options)
        except Error:
            raise
        except Exception as error:
            offset = re.search(r" at character (\d+)", str(error))
            line = text.encode().count(b"\n", 0, int(offset[1])) + 1 if offset else 0
            raise CompileError.at(Location(file, line), str(error).replace(offset[0] if offset else "", "")) from None
        into.setSourceUri(file)

    def _lines_in(self, file: str, text: str) -> dict[str, int]:
        """MaterialX keeps no line numbers, and passes over a second element of one name without a word."""
        lines, names, line, position = dict[str, int](), list[str](), 1, 0
        for tag in _TAG.finditer(text):
            if tag[1]:
                del names[-1:]
            elif tag[2]:
                line, position = line + text.count("\n", position, tag.start()), tag.start()
                names.append(dict(_ATTRIBUTE.findall(tag[3])).get("name", "")[1:-1])
                path = "/".join(names[1:32])
                if path in lines and names[-1] and lines.get(path.rpartition("/")[0], 0) <= lines[path]:
                    self._warn_at(Location(file, line), f"this '{path}' is ignored: line {lines[path]} has one too")
                lines.setdefault(path, line)
                if tag[3].endswith("/"):
                    names.pop()
        return lines

    def _keep_names_apart(self, included: Element, file: str) -> None:
        """MaterialX would merge two files' nodes of one name, and one material would get another's images."""
        real = os.path.realpath(file)
        graphs = [each for each in included.getNodeGraphs() if not each.hasNodeDefString()]
        for element in [] if included.hasNamespace() else [*included.getNodes(), *graphs]:
            old = element.getName()
            if element.getActiveSourceUri() != file or self._files_of_names.setdefault(old, real) == real:
                continue
            new = mx.createValidName(f"{os.path.splitext(os.path.basename(file))[0]}_{old}")
            while self._files_of_names.setdefault(new, real) != real or included.getChild(new):
                new += "_"
            element.setName(new)
            lines = self.lines[file]
            lines |= {new + path[len(old) :]: at for path, at in lines.items() if path.partition("/")[0] == old}
            for port in _outermost_ports(included):
                for attribute in ("nodename", "nodegraph"):
                    if port.getAttribute(attribute) == old:
                        port.setAttribute(attribute, new)


def _outermost_ports(root: Element) -> list[Element]:
    inputs = (port for each in (*root.getNodes(), *root.getNodeGraphs()) for port in each.getInputs())
    return [*root.getOutputs(), *inputs]


def _ends(root: Element) -> list[Element]:
    """Outputs, and the nodes that nothing reads, surface shaders first."""
    implementing = {each.getAttribute("nodegraph") for each in root.getImplementations()}
    graphs = [each for each in root.getNodeGraphs() if not (each.hasNodeDefString() or each.getName() in implementing)]
    outputs = [output for parent in (root, *graphs) for output in parent.getOutputs()]
    read = {port.getAttribute("nodename") for port in _outermost_ports(root)}
    nodes = [node for node in root.getNodes() if node.getName() not in read]
    return sorted(outputs + nodes, key=lambda each: each.getType() != "surfaceshader")
