"""The values that a document spells out: as parameters, and converted from their units and colour spaces."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import MaterialX as mx

from batchshade.errors import did_you_mean
from batchshade.frontend.materialx import colors
from batchshade.frontend.materialx.document import Element
from batchshade.frontend.materialx.image_files import ImageFile, image_file
from batchshade.frontend.materialx.node import Node
from batchshade.frontend.materialx.values import (
    SIZES,
    Value,
    identifier,
    is_built_in,
    literal,
    number,
    osl_type,
    without_debris,
)

if TYPE_CHECKING:
    from batchshade.frontend.materialx.graph import Graph

# Other programs' words for the choices of a string.
_SYNONYMS = {
    **dict.fromkeys(("repeat", "wrap"), "periodic"),
    **dict.fromkeys(("clamp_to_edge", "edge", "extend"), "clamp"),
    **dict.fromkeys(("nearest", "point"), "closest"),
    "mirrored_repeat": "mirror",
    "bilinear": "linear",
    "bicubic": "cubic",
}
_WRAPS = ("constant", "black", "useMetadata")


class Use(NamedTuple):
    """What the inputs that lead to a value say about it."""

    node: Node | None = None
    declared: Element | None = None
    # Of its parameter, if it gets one: what tells that from others, and the names to try.
    key: Hashable = None
    names: tuple[str, ...] = ()
    space: str = ""
    # The one that a standard node expects.
    unit: str = ""

    def by(self, node: Node, name: str) -> Use:
        declared = node.definition.inputs[name]
        unit = declared.getUnit() if node.definition.is_standard else ""
        use = Use(node, declared, space=self.space, unit=unit or self.unit)
        if node.owner:
            return use
        path, own = node.element.getNamePath(), f"{node.element.getName()}_{name}"
        if node.element.getName() == "out" and node.type in ("surfaceshader", "material"):
            own = f"node_{own}"
        return use._replace(key=(path, name), names=(own, f"{path}_{name}" if "/" in path else f"node_{own}"))

    def through(self, port: Element) -> Use:
        return self._replace(space=own_space(port) or self.space)


def own_space(port: Element) -> str:
    """The colour space that an input or its node declares, as opposed to one that they inherit."""
    parent = port.getParent()
    return str(port.getColorSpace() or (parent.getColorSpace() if isinstance(parent, mx.Node) else ""))


def _space(graph: Graph, port: Element, use: Use) -> str:
    # The numbers inside the library's graphs, and weights for luminance, are no colours.
    if not (graph.document.has(port) or use.key) or port.getName() == "lumacoeffs":
        return ""
    if declared := own_space(port) or use.space:
        return declared
    # Beside an image that is marked as data, a default or a factor is data too.
    node = use.node.element if use.node and graph.document.has(use.node.element) else port.getParent()
    space = _space_of_image(node)
    return "" if space and colors.is_data(space) else str(port.getActiveColorSpace())


def _space_of_image(node: Element) -> str:
    """The one that a node declares for its file, if any."""
    file, source = node.getChild("file"), node.getChild("sourceColorSpace")
    declared = file and file.getColorSpace()
    if file and not declared and (interface := node.getParent().getChild(file.getAttribute("interfacename"))):
        declared = interface.getColorSpace()
    return str(declared or (source.getAttribute("value") if source else ""))


def given(graph: Graph, port: Element, use: Use) -> Value:
    type_, text = port.getType() or (use.declared.getType() if use.declared else ""), port.getValueString()
    if use.declared and use.declared.getType() == "filename" and type_ == "string":
        type_ = "filename"
    space = _space(graph, port, use)
    if type_ == "filename":
        file = image_file(graph.document, port, use.node)._replace(space=space, scale=_scale(graph, port, use))
        return replace(constant(graph, port, type_, file.name, use), about=file)
    if use.declared and use.node and use.node.definition.is_standard:
        type_, text = _choice(graph, port, use.declared, type_)
    value = constant(graph, port, type_, text, use)
    if type_ in ("color3", "color4"):
        return colors.in_working_space(graph, value, space, port)
    scale = _scale(graph, port, use) if type_ in SIZES and osl_type(type_) != "int" else 1
    return value if scale == 1 else graph.code.value(type_, f"{value} * {number(scale)}")


def default(graph: Graph, port: Element, use: Use, type_: str) -> Value:
    """Zero, or the like. An empty file name keeps its colour space, for the file that its parameter may be given."""
    file = ImageFile("", [], port, _space(graph, port, use)) if type_ == "filename" else None
    return replace(constant(graph, port, type_, "", use), about=file)


def connected(graph: Graph, value: Value, port: Element) -> Value:
    """A connection carries what is in the working space already, unless that is a file's name."""
    if isinstance(file := value.about, ImageFile):
        return replace(value, about=file._replace(space=own_space(file.port) or own_space(port) or file.space))
    if isinstance(port, mx.Input) and port.getColorSpace() not in ("", port.getParent().getActiveColorSpace()):
        graph.document.warn(port, f"the colour space of '{port.getName()}' has no effect, since it is connected")
    return value


def differs(port: Element, declared: Element) -> bool:
    """Whether its value is another than the default."""
    with contextlib.suppress(ValueError):
        texts = (each.getValueString() for each in (port, declared) if port.getValueString())
        return len({literal(declared.getType(), text, port.getDocument()) for text in texts}) > 1
    return True


def constant(graph: Graph, port: Element, type_: str, text: str, use: Use | None = None) -> Value:
    _declare(graph, port, type_, ())
    if osl_type(type_) != "string" and (cleaned := without_debris(text)) != text:
        graph.document.warn(port, f"'{text}' is read as '{cleaned}'")
        text = cleaned
    try:
        code = literal(type_, text, graph.document.root)
    except ValueError:
        raise graph.document.error(port, f"'{text}' is not a {type_}, as '{port.getName()}' needs") from None
    if use and use.key:
        code = graph.code.parameter((use.key, type_), use.names, type_, code)
    elif osl_type(type_) not in ("int", "float", "string") or type_.endswith("array"):
        code = graph.code.value(type_, code).code
    return Value(code, type_, text)


def _declare(graph: Graph, port: Element, type_: str, holders: tuple[str, ...]) -> None:
    """The struct for one of the document's own types."""
    if is_built_in(type_):
        return
    definition = graph.document.root.getTypeDef(type_)
    members = [(each.getAttribute("type"), each.getName()) for each in definition.getChildren()] if definition else []
    if not members or type_ in holders or any(kind.endswith("array") for kind, _ in members):
        raise graph.document.error(port, f"the type '{type_}' of '{port.getName()}' is not supported")
    for kind, _ in members:
        _declare(graph, port, kind, (*holders, type_))
    fields = "".join(f" {osl_type(kind)} {identifier(name)};" for kind, name in members)
    graph.code.include(graph.document.file, f"struct {osl_type(type_)} {{{fields} }};")


def _choice(graph: Graph, port: Element, declared: Element, type_: str) -> tuple[str, str]:
    """The type and text of a value, which for an enumeration may be spelled in another program's way."""
    text, choices = port.getValueString(), [each.strip() for each in declared.getAttribute("enum").split(",")]
    if declared.getType() == "integer" and text in choices:
        return "integer", str(choices.index(text))
    if declared.getType() != "string" or not choices[0]:
        return type_, text
    known = {each.lower(): each for each in (*choices, *(_WRAPS if "periodic" in choices else ()))}
    if choice := known.get(text.lower()) or known.get(_SYNONYMS.get(text.lower(), "")):
        return type_, choice
    if declared.getName() == "space":  # a renderer may have more
        return type_, text
    fallback = declared.getValueString()
    graph.document.warn(port, f"'{port.getName()}' takes {', '.join(choices)}, not '{text}': using '{fallback}'")
    return type_, fallback


def _scale(graph: Graph, port: Element, use: Use) -> float:
    """From the port's unit to the one that its node expects, or else to metres or degrees."""
    if not (unit := port.getUnit()):
        return 1
    kinds = graph.definitions.units
    sizes = kinds.get(port.getUnitType()) or next((each for each in kinds.values() if unit in each), {})
    try:
        return float(sizes[unit]) / float(sizes.get(use.unit, 1))
    except (KeyError, ValueError, ZeroDivisionError):
        hint = did_you_mean(unit, [name for each in kinds.values() for name in each if name != unit])
        graph.document.warn(port, f"the unit '{unit}' is not known, so the value is used as it is{hint}")
        return 1
