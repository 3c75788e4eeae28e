"""Writing a MaterialX document, which is the form that the materials of every scene format are given."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from batchshade.support.extras import needs_extra

with needs_extra("materialx"):
    import MaterialX as mx

SRGB, LINEAR, RAW = "srgb_texture", "lin_rec709", "none"
SIZES = {"float": 1, "vector2": 2, "color3": 3, "vector3": 3, "color4": 4, "vector4": 4}
_TYPES = {bool: "boolean", int: "integer", float: "float", str: "string"}
_CONNECTIONS = ("nodename", "nodegraph", "output", "interfacename")


class Value(NamedTuple):
    type: str
    value: Any
    color_space: str = ""


class Link(NamedTuple):
    """A node's output. It has a name only if the node has several."""

    type: str
    node: Any
    output: str = ""


class Graph:
    """An input is a `Link`, a `Value`, or a plain number or string."""

    def __init__(self) -> None:
        self.document = mx.createDocument()
        self.document.setColorSpace(LINEAR)

    def node(self, category: str, type_: str, name: str = "", /, *, within: Any = None, **inputs: Any) -> Link:
        parent = within or self.document
        node = parent.addNode(category, parent.createValidChildName(identifier(name or category)), type_)
        for key, given in inputs.items():
            self.set(node, key, given)
        return Link(type_, node)

    def set(self, node: Any, name: str, given: Any) -> None:
        given = given if isinstance(given, Link | Value) else Value(_TYPES[type(given)], given)
        port = node.getInput(name) or node.addInput(name, given.type)
        for attribute in (*_CONNECTIONS, "value"):
            port.removeAttribute(attribute)
        port.setType(given.type)
        if isinstance(given, Link):
            port.setAttribute("nodegraph" if isinstance(given.node, mx.NodeGraph) else "nodename", given.node.getName())
            if given.output:
                port.setOutputString(given.output)
        else:
            port.setValueString(_text(given))
            if given.color_space:
                port.setColorSpace(given.color_space)

    def converted(self, link: Link, type_: str, within: Any = None) -> Link:
        if link.type == type_:
            return link
        if type_ == "float" and link.type in SIZES:
            return self.channel(link, 0, within)
        return self.node("convert", type_, within=within, **{"in": link})

    def channel(self, link: Link, index: int, within: Any = None) -> Link:
        return self.node("extract", "float", within=within, index=index, **{"in": link})

    def product(self, name: str, factor: Value, *others: Link | None) -> Link | Value:
        """The factor is the input `in2` of the node `name`, where a user can find it as a parameter."""
        links = [each for each in others if each]
        while len(links) > 1:
            links.append(self.node("multiply", factor.type, in1=links.pop(), in2=links.pop()))
        return self.node("multiply", factor.type, name, in1=links[0], in2=factor) if links else factor

    def text(self, name: str, surface: Link, **others: Link) -> str:
        """Of the document, once it is given a material of this name."""
        if other := self.document.getChild(identifier(name)):
            readers = other.getDownstreamPorts()
            other.setName(self.document.createValidChildName(f"{other.getName()}_node"))
            for port in readers:
                port.setNodeName(other.getName())
        self.node("surfacematerial", "material", name, surfaceshader=surface, **others)
        return self.written()

    def written(self) -> str:
        options = mx.XmlWriteOptions()
        options.writeXIncludeEnable = False
        return str(mx.writeToXmlString(self.document, options))


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name[:200], flags=re.ASCII)


def _text(given: Value) -> str:
    if isinstance(given.value, str):
        return given.value.encode(errors="replace").decode()
    if given.type == "boolean":
        return str(bool(given.value)).lower()
    numbers = np.ravel(given.value)
    if given.type in SIZES:  # one number fills a colour, and a colour without alpha is opaque
        size = SIZES[given.type]
        numbers = numbers.repeat(size) if len(numbers) == 1 else np.append(numbers, [0, 0, 0, 1][len(numbers) :])[:size]
    return ", ".join(str(int(each) if given.type.startswith("integer") else np.float32(each)) for each in numbers)
