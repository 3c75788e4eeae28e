"""Finding what a material draws on, and what is wrong there, before the generator can trip over it.

It ignores a connection to nothing, and overflows its stack on a cycle or on deep nesting. Faults elsewhere in the
document do no harm.
"""

from __future__ import annotations

import graphlib

import MaterialX as mx

from batchshade.errors import CompileError, did_you_mean
from batchshade.frontend.materialx.document import Document, Element

MAX_ELEMENTS = 100_000
DEEPEST_GRAPHS = 100


def checked_upstream(document: Document, start: Element) -> list[Element]:
    """The nodes and ports that `start` depends on, apart from the standard library's."""
    elements, pending = dict[str, Element](), [start]
    needs: dict[str, list[str]] = {}
    while pending:
        element = pending.pop()
        if (path := element.getNamePath()) in elements:
            continue
        if len(elements) == MAX_ELEMENTS:
            raise CompileError.at(document.locate(start), f"it has more than {MAX_ELEMENTS} nodes and inputs")
        sources = (_of_node if isinstance(element, mx.Node) else _of_port)(document, element)
        elements[path], needs[path] = element, [source.getNamePath() for source in sources]
        pending += sources
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        message = f"the connections form a cycle: {' -> '.join(cycle)}"
        raise CompileError.at(document.locate(elements[cycle[0]]), message) from None
    depths: dict[str, int] = {}
    for path in order:
        is_node = isinstance(elements[path], mx.Node)
        # A node draws on an output only where that is of the graph that implements it.
        inner = (depths[each] + (is_node and isinstance(elements[each], mx.Output)) for each in needs[path])
        depths[path] = max(inner, default=0)
    if depths[start.getNamePath()] > DEEPEST_GRAPHS:
        raise CompileError.at(document.locate(start), f"its nodes' graphs nest more than {DEEPEST_GRAPHS} deep")
    return list(elements.values())


def _of_node(document: Document, node: Element) -> list[Element]:
    definition = node.getNodeDef() or node.getNodeDef("", True)
    if not definition:
        kind, known = node.getCategory(), {each.getNodeString() for each in document.root.getNodeDefs()}
        problem = f"that gives {node.getType()}" if kind in known else f"in the library{did_you_mean(kind, known)}"
        raise CompileError.at(document.locate(node), f"there is no node '{kind}' {problem}")
    graph = definition.getImplementation("genosl")
    inside = graph.getOutputs() if isinstance(graph, mx.NodeGraph) else []
    defaults = [port for port in definition.getActiveInputs() if not node.getInput(port.getName())]
    return [each for each in (*node.getInputs(), *inside, *defaults) if each.getDocument() is document.root]


def _of_port(document: Document, port: Element) -> list[Element]:
    if port.getAttribute("nodegraph"):
        source = port.getConnectedOutput()
    elif isinstance(port, mx.Input) and port.hasInterfaceName():
        source = port.getInterfaceInput()
    else:
        source = port.getConnectedNode()
    if not source and (name := port.getAttribute("nodegraph") or port.getAttribute("nodename")):
        raise CompileError.at(document.locate(port), f"'{port.getName()}' names '{name}', which does not exist")
    valid, complaint = port.validate()
    if "Invalid value" in complaint:
        message = f"'{port.getValueString()}' is not a {port.getType()}, as '{port.getName()}' needs"
        raise CompileError.at(document.locate(port), message)
    if not valid:
        document.warn(port, complaint.partition(": <")[0])
    return [source] if source else []
