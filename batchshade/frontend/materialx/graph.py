"""Following a document's connections, through its node graphs and the library's, and writing each node that is met."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

import MaterialX as mx

from batchshade.errors import did_you_mean
from batchshade.frontend.materialx import constants, geometry, implementations
from batchshade.frontend.materialx.code import Code
from batchshade.frontend.materialx.definitions import Definitions, standard_definitions
from batchshade.frontend.materialx.document import CHANNELS, Document, Element
from batchshade.frontend.materialx.node import Node, Place
from batchshade.frontend.materialx.values import SIZES, Value, assembled, components, osl_type

MAX_ELEMENTS = 100_000
DEEPEST_GRAPHS = 100
_CONNECTIONS = ("interfacename", "nodegraph", "nodename", "output")
# A bake writes these, and a path tracer has no use for them.
_ONLY_BAKED = ("occlusion", "displacement")
# Inputs that no definition declares.
_EXTRA_INPUTS = ("disable", "sourceColorSpace")


class Graph:
    def __init__(self, document: Document, start: Element) -> None:
        self.document, self._start = document, start
        self.definitions = Definitions(document.root, standard_definitions())
        self.code = Code(document.locate(start), implementations.names_called(self.definitions))
        self.place = Place()
        self._path: dict[Hashable, Element] = {}
        self._count = 0

    def results(self) -> dict[str, Value]:
        """Of the element that was chosen."""
        if isinstance(self._start, mx.Node):
            return self._outputs_of(self._start, None)
        return {"out": self._of_output(self._start, None, constants.Use())}

    def input(self, node: Node, name: str, use: constants.Use | None = None) -> Value:
        declared, port = node.definition.inputs[name], node.element.getInput(name)
        node.read.add(name)
        use = (use or constants.Use()).by(node, name)
        value = self._source(port, node.owner, use) if port else None
        value = value or self._source(declared, None, use if self.document.has(declared) else use._replace(space=""))
        value = value or constants.default(self, port or declared, use, declared.getType())
        return self.converted(value, declared.getType(), port or declared)

    def converted(self, value: Value, type_: str, port: Element) -> Value:
        if value.type == type_:
            return value
        if osl_type(value.type) == osl_type(type_) and type_ not in SIZES:
            return replace(value, type=type_)
        if not (value.type in SIZES and type_ in SIZES):
            raise self.document.error(port, f"'{port.getName()}' takes a {type_}, not a {value.type}")
        if SIZES[value.type] not in (1, SIZES[type_]):
            self.document.warn(port, f"'{port.getName()}' takes a {type_}, so the {value.type} is converted to one")
        return self.code.value(type_, assembled(type_, components(value)))

    def _source(self, port: Element, owner: Node | None, use: constants.Use) -> Value | None:
        """None if it has neither a connection nor a value."""
        scope = port.getParent() if isinstance(port, mx.Output) else port.getParent().getParent()
        interface, graph, node, output = map(port.getAttribute, _CONNECTIONS)
        if interface and (value := self._from_interface(port, scope, owner, use.through(port))):
            return self._swizzled(value, port)
        if name := graph or node or (output if not port.getValueString() else ""):
            value = self._from_element(port, self._upstream(port, scope, name), owner, use)
            return self._swizzled(constants.connected(self, value, port), port)
        if port.getValueString():
            return constants.given(self, port, use)
        if name := port.getAttribute("defaultgeomprop"):
            return geometry.named_property(self, name, port)
        return None

    def _from_interface(self, port: Element, scope: Element, owner: Node | None, use: constants.Use) -> Value | None:
        name = port.getAttribute("interfacename")
        if owner and scope is owner.definition.implementation and name in owner.definition.inputs:
            return self.input(owner, name, use)
        definition = self.definitions.named(scope.getAttribute("nodedef"))
        source = scope.getChild(name) or (definition.inputs.get(name) if definition else None)
        if not isinstance(source, mx.Input) or source is port:
            self.document.warn(port, f"'{port.getName()}' names the interface '{name}', which does not exist")
            return None
        if scope is self._start.getParent() and not owner:
            use = use._replace(key=source.getNamePath(), names=(name, f"{scope.getName()}_{name}"))
        self._enter(source, owner)
        value = self._source(source, owner, use) or constants.default(self, source, use, source.getType())
        self._path.popitem()
        return value

    def _upstream(self, port: Element, scope: Element, name: str) -> Element:
        for parent in (scope, port.getDocument()) if port.getAttribute("nodegraph") else (scope,):
            source = parent.getChild(port.getQualifiedName(name)) or parent.getChild(name)
            if isinstance(source, mx.Node | mx.NodeGraph | mx.Output):
                return source
        raise self.document.error(port, f"'{port.getName()}' names '{name}', which does not exist")

    def _from_element(self, port: Element, source: Element, owner: Node | None, use: constants.Use) -> Value:
        if isinstance(source, mx.Output):
            return self._of_output(source, owner, use)
        if isinstance(source, mx.NodeGraph):
            outputs = {each.getName(): each for each in source.getOutputs()}
            return self._of_output(outputs[self._chosen(port, source, list(outputs))], owner, use)
        values = self._outputs_of(source, owner)
        return values[self._chosen(port, source, list(values))]

    def _chosen(self, port: Element, source: Element, outputs: list[str]) -> str:
        name = port.getAttribute("output")
        # The upgrade of a swizzle asks a vector for "outr", or a colour for "outx".
        other = name[:3] + name[3:].translate(str.maketrans("rgbaxyzw", "xyzwrgba"))
        if len(outputs) == 1 or name in outputs or other in outputs:
            return name if name in outputs else other if other in outputs else outputs[0]
        if name or not outputs:
            problem = f"'{source.getName()}' has no output '{name}'{did_you_mean(name, outputs)}"
            raise self.document.error(port, problem)
        self.document.warn(port, f"'{port.getName()}' names no output of '{source.getName()}': using '{outputs[0]}'")
        return outputs[0]

    def _of_output(self, output: Element, owner: Node | None, use: constants.Use) -> Value:
        self._enter(output, owner)
        value = self._source(output, owner, use)
        if not value:
            self.document.warn(output, f"the output '{output.getName()}' is connected to nothing")
        self._path.popitem()
        value = value or constants.default(self, output, use, output.getType())
        return self.converted(value, output.getType() or value.type, output)

    def _swizzled(self, value: Value, port: Element) -> Value:
        if not (channels := port.getAttribute(CHANNELS)):
            return value
        parts = components(value) if value.type in SIZES else []
        known = {"0": "0.0", "1": "1.0"} | {
            c: x for axes in ("rgba", "xyzw") for c, x in zip(axes, parts, strict=False)
        }
        if not set(channels) <= set(known) or len(channels) != SIZES.get(port.getType()):
            raise self.document.error(port, f"the channels '{channels}' of a {value.type} are no {port.getType()}")
        return self.code.value(port.getType(), assembled(port.getType(), [known[each] for each in channels]))

    def _enter(self, element: Element, owner: Node | None) -> None:
        """Puts it on the path from the start, where it must not be already."""
        if (key := (owner, element.getNamePath())) in self._path:
            cycle = [each.getNamePath() for each in list(self._path.values())[list(self._path).index(key) :]]
            raise self.document.error(element, f"the connections form a cycle: {' -> '.join([*cycle, key[1]])}")
        self._path[key] = element

    def _outputs_of(self, element: Element, owner: Node | None) -> dict[str, Value]:
        thin_walled = self.place.thin_walled if element.getType() == "BSDF" else ""
        key = owner, element.getNamePath(), thin_walled
        if key not in self.place.outputs:
            self._enter(element, owner)
            node, outer = self._node(element, owner), self.code.location
            if self.document.has(element):
                self.code.location = self.document.locate(element)
            self.place.outputs[key] = self._written(node)
            self.code.location = outer
            self._path.popitem()
        return self.place.outputs[key]

    def _node(self, element: Element, owner: Node | None) -> Node:
        document = self.document
        if not document.has(element):
            return Node(self, element, standard_definitions().of(element, document), owner)
        document.add_inherited_inputs(element)
        node = Node(self, element, self.definitions.of(element, document), owner)
        self._count += 1 + len(element.getChildren())
        if self._count > MAX_ELEMENTS:
            raise document.error(self._start, f"it has more than {MAX_ELEMENTS} nodes and inputs")
        if any(each.definition is node.definition for each in node.owners()):
            raise document.error(element, f"the connections form a cycle: '{element.getCategory()}' contains itself")
        if len(node.owners()) > DEEPEST_GRAPHS:
            raise document.error(self._start, f"its nodes' graphs nest more than {DEEPEST_GRAPHS} deep")
        for port in element.getInputs():
            if (name := port.getName()) not in (*node.definition.inputs, *_EXTRA_INPUTS):
                hint = did_you_mean(name, node.definition.inputs)
                document.warn(port, f"'{node.definition.category}' has no input '{name}', so it is ignored{hint}")
        return node

    def _written(self, node: Node) -> dict[str, Value]:
        definition = node.definition
        if not node.owner:
            # Each becomes a parameter, in order, even if nothing reads it.
            for name, declared in definition.inputs.items():
                port = node.element.getInput(name)
                if not (port and _is_connected(port)) and not declared.hasAttribute("defaultgeomprop"):
                    self.input(node, name)
            node.read.clear()
        if node.extra("disable").lower() in ("true", "1"):
            return implementations.passed_through(node)
        if own := implementations.own(node):
            values = own(node)
        elif isinstance(graph := definition.implementation, mx.NodeGraph):
            values = self._of_graph(node, graph)
        else:
            values = implementations.from_source(node)
        for name in definition.inputs:
            if name not in node.read and name not in _ONLY_BAKED:
                self._report_if_set(node, name)
        if not node.owner and definition.category != "dot":
            return {
                name: replace(value, about=node) if value.type in ("surfaceshader", "material") else value
                for name, value in values.items()
            }
        return values

    def _of_graph(self, node: Node, graph: Element) -> dict[str, Value]:
        values, outputs = {}, graph.getOutputs()
        for name, declared in node.definition.outputs.items():
            output = outputs[0] if len(outputs) == len(node.definition.outputs) == 1 else graph.getOutput(name)
            if not output:
                raise self.document.error(graph, f"'{graph.getName()}' lacks the output '{name}' of its node")
            values[name] = self.converted(self._of_output(output, node, constants.Use()), declared.getType(), output)
        return values

    def _report_if_set(self, node: Node, name: str) -> None:
        """The node has ignored this input. That matters if the document, here or further out, has changed it."""
        declared, port, setter = node.definition.inputs[name], node.element.getInput(name), node
        while port and setter.owner and not self.document.has(port):
            port, setter = setter.owner.element.getInput(port.getAttribute("interfacename")), setter.owner
        if not port or not self.document.has(port):
            return
        if _is_connected(port) or constants.differs(port, declared):
            effect = "changes nothing but the map that is baked of it" if _is_model(setter) else "has no effect"
            if setter is not node:
                effect = f"sets '{name}' of {node.definition.category}, which has no effect"
            self.document.warn(port, f"'{port.getName()}' {effect}")


def _is_connected(port: Element) -> bool:
    return any(map(port.getAttribute, _CONNECTIONS[:3])) or (port.hasAttribute("output") and not port.getValueString())


def _is_model(node: Node) -> bool:
    return node.type == "surfaceshader"
