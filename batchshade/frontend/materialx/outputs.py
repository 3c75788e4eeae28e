"""A generated shader has one output. Here it also sets `Ci`, and gives out the inputs of its shading model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import MaterialX as mx

from batchshade.frontend.materialx.document import Element

# For each of MaterialX's types, its outputs: a suffix to the name, the OSL type, and the value.
_PARTS = {
    **{scalar: [("", "float", "{0}")] for scalar in ("float", "integer", "boolean")},
    "color3": [("", "color", "{0}")],
    "vector3": [("", "vector", "{0}")],
    "displacementshader": [("", "vector", "{0}")],
    "vector2": [("", "vector", "vector({0}.x, {0}.y, 0)")],
    "color4": [("", "color", "{0}.rgb"), ("_alpha", "float", "{0}.a")],
    "vector4": [("", "vector", "vector({0}.x, {0}.y, {0}.z)"), ("_w", "float", "{0}.w")],
}
_CLOSURES = ("material", "surfaceshader", "BSDF", "EDF")
# Shading models declare these as colours, but they hold fractions and distances.
_DATA = re.compile(r"opacity|radius|absorption")
_DIRECTIONS = ("Nworld", "Tworld", "Bworld")
_ARGUMENT = re.compile(r'(?:"(?:\\.|[^"\\])*"|\((?:[^()]|\([^()]*\))*\)|[^,])+')


class _Output(NamedTuple):
    name: str
    type: str
    value: str
    is_given: bool

    def declaration(self) -> str:
        metadata = f'string mtlx_input = "{self.name}", int mtlx_given = {self.is_given:d}'
        return f",\n    output {self.type} out_{self.name} = 0 [[ {metadata} ]]"


def name_in_osl(element: Element) -> str:
    return re.sub(r"\W", "_", element.getName(), flags=re.ASCII)


def with_outputs(source: str, element: Element, udims: list[int]) -> str:
    start = source.rindex("\nshader ")
    head, body = source[start:].split("\n)\n{\n", 1)
    head, body = _with_result_named_out(head, body)
    outputs = {each.name: each for node in _models(element) for each in _inputs_of(node, body)}.values()
    statements = [f"    out_{each.name} = {each.value};\n" for each in outputs]
    if element.getType() in _CLOSURES:
        statements.append("    Ci = out;\n")
    if udims:
        head = head.replace("[[", f"[[\n    int mtlx_udims[{len(udims)}] = {{{', '.join(map(str, udims))}}},", 1)
    declarations = "".join(each.declaration() for each in outputs)
    return f"{source[:start]}{head}{declarations}\n)\n{{\n{body[: body.rindex('}')]}{''.join(statements)}}}\n"


def _with_result_named_out(head: str, body: str) -> tuple[str, str]:
    """The generator names it after an <output> element, and may add a digit. A node's several outputs stay."""
    results = list(re.finditer(r"^    output \w+ (\w+)", head, re.MULTILINE))
    if len(results) != 1:
        return head, body
    start, end = results[0].span(1)
    return f"{head[:start]}out{head[end:]}", re.sub(rf"(?m)^    {results[0][1]} = ", "    out = ", body)


def _models(element: Element) -> list[Element]:
    """The nodes whose inputs describe the material."""
    node = element.getConnectedNode() if isinstance(element, mx.Output) else element
    if not node or node.getType() not in ("material", "surfaceshader"):
        return []
    surface = node.getConnectedNode("surfaceshader")
    return [surface, node] if surface else [node]


def _inputs_of(node: Element, body: str) -> Iterator[_Output]:
    """The node is one call in the body, whose arguments are its inputs in order, and then its result."""
    call = re.search(rf"^    \w+\((.*), {name_in_osl(node)}_out\d*\);$", body, re.MULTILINE)
    ports = node.getNodeDef().getActiveInputs()
    arguments = [text.strip() for text in _ARGUMENT.findall(call[1])] if call else []
    if len(arguments) != len(ports):
        return  # not a shading model, but an expression such as a mix of two
    for port, argument in zip(ports, arguments, strict=True):
        name, given = name_in_osl(port).removesuffix("shader"), node.getInput(port.getName())
        is_given = bool(given and (given.getValueString() or given.getConnectedNode() or given.hasInterfaceName()))
        for suffix, type_, value in _PARTS.get(port.getType(), ()):
            if type_ == "vector" and (port.getDefaultGeomPropString() in _DIRECTIONS or name == "normal"):
                type_ = "normal"
            elif type_ == "color" and _DATA.search(name):
                type_ = "vector"
            yield _Output(name + suffix, type_, value.format(argument), is_given)
