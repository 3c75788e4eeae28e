"""One use of a node, as its implementation sees it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from batchshade.frontend.materialx.code import Code
from batchshade.frontend.materialx.definitions import Definition
from batchshade.frontend.materialx.document import Element
from batchshade.frontend.materialx.values import Value

if TYPE_CHECKING:
    from batchshade.frontend.materialx.graph import Graph

Outputs = dict[str, Value]


@dataclass(frozen=True)
class Place:
    """Where nodes are being evaluated. Each string is OSL."""

    # Inside a blur: how far the UVs are moved, and by how much an image's filter is widened to fill the gaps.
    shift: str = ""
    filter_width: str = "1.0"
    # Of the surface that BSDFs belong to.
    thin_walled: str = "0"
    # Those of the nodes that have been written for this shift.
    outputs: dict[Hashable, Outputs] = field(default_factory=dict)


@dataclass(eq=False)
class Node:
    """`owner` is the node whose implementation holds this one. `read` names the inputs that have been asked for."""

    graph: Graph
    element: Element
    definition: Definition
    owner: Node | None
    read: set[str] = field(default_factory=set)

    @property
    def code(self) -> Code:
        return self.graph.code

    @property
    def type(self) -> str:
        """Of its first output."""
        return str(next(iter(self.definition.outputs.values())).getType())

    def input(self, name: str) -> Value:
        return self.graph.input(self, name)

    def input_at(self, name: str, place: Place) -> Value:
        outer, self.graph.place = self.graph.place, place
        value = self.input(name)
        self.graph.place = outer
        return value

    def extra(self, name: str) -> str:
        """The text of an input that the definition does not declare."""
        port = self.element.getInput(name) if name not in self.definition.inputs else None
        if port and not port.getValueString():
            self.graph.document.warn(port, f"'{name}' takes only a value, so it is ignored")
        return str(port.getValueString()) if port else ""

    def gives(self, expression: str) -> Outputs:
        """As its only output."""
        return self.passes(self.code.value(self.type, expression))

    def passes(self, value: Value) -> Outputs:
        return dict.fromkeys(self.definition.outputs, value)

    def owners(self) -> list[Node]:
        """From the nearest."""
        return [self.owner, *self.owner.owners()] if self.owner else []

    def in_document(self) -> Node:
        """This node, or the nearest around it that is not the library's."""
        return next(each for each in (self, *self.owners()) if self.graph.document.has(each.element))
