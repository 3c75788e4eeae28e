"""The nodes that read the geometry. Primvars are asked for by name, with `getattribute`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from batchshade.frontend.materialx.document import Element
from batchshade.frontend.materialx.node import Node, Outputs
from batchshade.frontend.materialx.values import SIZES, Value, assembled, components, literal, osl_type, quoted

if TYPE_CHECKING:
    from batchshade.frontend.materialx.graph import Graph

STANDARD = ("position", "normal", "tangent", "bitangent", "viewdirection", "texcoord", "geomcolor")
# What USD and Houdini call the standard properties. A primvar of the name comes first.
_OTHER_NAMES = {
    **{name: name for name in STANDARD},
    **dict.fromkeys(("points", "P"), "position"),
    **dict.fromkeys(("normals", "N"), "normal"),
    "tangents": "tangent",
    "bitangents": "bitangent",
}


def standard_node(node: Node) -> Outputs:
    given = {name: node.input(name).code for name in node.definition.inputs}
    return node.passes(_standard(node.graph, node.definition.category, node.type, **given))


def geompropvalue(node: Node) -> Outputs:
    graph, name, type_ = node.graph, node.input("geomprop"), node.type
    fallback, declared = node.input("default"), graph.definitions.geometric_property(name.text or "")
    is_known = "0"
    if declared and declared.getGeomProp() and type_ in SIZES:
        fallback, is_known = _as(graph, named_property(graph, declared.getName(), node.element), type_), "1"
    elif name.text in _OTHER_NAMES and type_ in SIZES:
        fallback, is_known = _standard(graph, _OTHER_NAMES[name.text], type_), "1"
    elif SIZES.get(type_, 0) > 1:
        is_known = f"bs_names_the_uvs({name})"
        fallback = graph.code.value(type_, f"mx_ternary({is_known}, {_as(graph, _uv(graph), type_)}, {fallback})")
    names = [name.code, '"color_0"'] if name.text in ("displayColor", "Cd") else [name.code]
    return node.passes(_primvar(graph, names, fallback, is_known, "its default is"))


def named_property(graph: Graph, name: str, port: Element) -> Value:
    """One that a <geompropdef> declares, such as Nworld."""
    declared, type_ = graph.definitions.geometric_property(name), port.getType()
    if not declared or declared.getGeomProp() not in STANDARD:
        if type_ not in SIZES:
            raise graph.document.error(port, f"the geometric property '{name}' cannot be a {type_}")
        return _primvar(graph, [quoted(name)], _zero(graph, type_), "0", "zero is")
    index = declared.getAttribute("index") or "0"
    if not (index.isdecimal() and len(index) < 10):
        raise graph.document.error(declared, f"'{index}' is not the index of a geometric property")
    type_ = declared.getType() if declared.getType() in SIZES else "vector3"
    return _standard(graph, declared.getGeomProp(), type_, quoted(declared.getSpace() or "object"), str(int(index)))


def _standard(graph: Graph, kind: str, type_: str, space: str = '"object"', index: str = "0") -> Value:
    if kind == "geomcolor":
        names = [f'format("color_%d", {index})', *(f'({index} ? "" : "{each}")' for each in ("displayColor", "color"))]
        return _primvar(graph, names, _zero(graph, type_), "0", "zero is")
    if kind == "texcoord":
        return _as(graph, _uv_set(graph, index), type_)
    if kind == "position":
        shift = graph.place.shift
        expression = f"transform(bs_space({space}), P{f' + dPdu * {shift}.x + dPdv * {shift}.y' if shift else ''})"
    else:
        direction = {"normal": "N", "viewdirection": "I"}.get(kind) or _tangent(graph, kind, index)
        expression = f"normalize(transform(bs_space({space}), {direction}))"
    return _as(graph, graph.code.value("vector3", expression), type_)


def _tangent(graph: Graph, kind: str, index: str) -> str:
    uv = _uv_set(graph, index)
    return graph.code.results(f"bs_tangents({index}, {uv}, @0, @1);", "vector3", "vector3")[kind == "bitangent"].code


def _uv(graph: Graph) -> Value:
    return graph.code.value("vector2", f"vector2(u, v){f' + {graph.place.shift}' if graph.place.shift else ''}")


def _uv_set(graph: Graph, index: str) -> Value:
    if index == "0":
        return _uv(graph)
    return _primvar(graph, [f'({index} ? format("texcoord_%d", {index}) : "")'], _uv(graph), f"!{index}", "the UVs are")


def _primvar(graph: Graph, names: list[str], fallback: Value, is_known: str, instead: str) -> Value:
    """The first of these names that the geometry has. Having none is reported, unless the fallback `is_known` to do."""
    type_, shift = fallback.type, graph.place.shift
    found = " || ".join(f"bs_primvar({name}, @0)" for name in names)
    moved = f"@0 = bs_moved(@0, {shift});" if shift and osl_type(type_) not in ("int", "string") else ""
    report = f'warn_once("the geometry has no property \\"%s\\", so {instead} used", {names[0]});'
    otherwise = f"@0 = {fallback}; if (!({is_known})) {report}"
    return graph.code.results(f"if ({found}) {{ {moved} }} else {{ {otherwise} }}", type_)[0]


def _zero(graph: Graph, type_: str) -> Value:
    return graph.code.value(type_, literal(type_, "", graph.document.root))


def _as(graph: Graph, value: Value, type_: str) -> Value:
    return value if value.type == type_ else graph.code.value(type_, assembled(type_, components(value)))
