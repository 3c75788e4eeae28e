"""The shader's outputs: the chosen element's own, and the inputs of its shading model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from batchshade.frontend.materialx import geometry
from batchshade.frontend.materialx.graph import Graph
from batchshade.frontend.materialx.node import Node, Outputs
from batchshade.frontend.materialx.values import CLOSURES, Value, identifier, literal, osl_type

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
# Shading models declare these as colours, but they hold fractions and distances.
_DATA = re.compile(r"opacity|radius|absorption")
_DIRECTIONS = ("Nworld", "Tworld", "Bworld")
_SETTING = ("value", "nodename", "nodegraph", "interfacename", "output")


class _Output(NamedTuple):
    name: str
    type: str
    value: str
    is_given: bool


def add_results(graph: Graph, results: Outputs) -> list[str]:
    """Their declarations. A lone one is named `out`, and a closure is also `Ci`."""
    declarations = []
    for name, value in results.items():
        name, type_ = "out" if len(results) == 1 else graph.code.unique(name, f"out_{name}"), value.type
        if type_ == "surfaceshader":
            value, type_ = graph.code.value("material", f"bs_closure_of({value})"), "material"
        declarations.append(f"output {osl_type(type_)} {name} = {literal(type_, '', graph.document.root)}")
        graph.code.add(f"{name} = {value};")
        if type_ in CLOSURES and len(results) == 1:
            graph.code.add("Ci = out;")
    return declarations


def add_inputs_of(graph: Graph, models: list[Node]) -> list[str]:
    """Their declarations."""
    outputs: dict[str, _Output] = {}
    for node in models:
        for each in _inputs_of(node):
            if each.is_given or each.name not in outputs:
                outputs[each.name] = each
    declarations = []
    for each in outputs.values():
        name = graph.code.unique(f"out_{each.name}")
        metadata = f'string mtlx_input = "{each.name}", int mtlx_given = {each.is_given:d}'
        declarations.append(f"output {each.type} {name} = 0 [[ {metadata} ]]")
        graph.code.add(f"{name} = {each.value};")
    return declarations


def models_of(results: Outputs) -> list[Node]:
    """The nodes whose inputs describe the material. A mix of two surfaces is no such node."""
    node = next(iter(results.values())).about
    if not isinstance(node, Node) or node.definition.category == "mix":
        return []
    has_surface = "surfaceshader" in node.definition.inputs
    return [*models_of({"": node.input("surfaceshader")}), node] if has_surface else [node]


def _inputs_of(node: Node) -> Iterator[_Output]:
    for input_, declared in node.definition.inputs.items():
        name, port = identifier(input_).removesuffix("shader"), node.element.getInput(input_)
        for suffix, type_, form in _PARTS.get(declared.getType(), ()):
            value = node.input(input_)
            if type_ == "vector" and (declared.getDefaultGeomPropString() in _DIRECTIONS or name == "normal"):
                type_ = "normal"
                value = _from_tangent_space(node, value) if node.definition.category == "UsdPreviewSurface" else value
            elif type_ == "color" and _DATA.search(name):
                type_ = "vector"
            yield _Output(
                name + suffix, type_, form.format(value), bool(port and any(map(port.getAttribute, _SETTING)))
            )


def _from_tangent_space(node: Node, value: Value) -> Value:
    frame = [geometry.named_property(node.graph, name, node.element).code for name in _DIRECTIONS]
    return node.code.value("vector3", f"bs_in_frame({value}, {', '.join(frame)})")
