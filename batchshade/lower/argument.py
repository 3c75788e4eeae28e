"""A variable as one instruction sees it."""

from __future__ import annotations

from typing import Any

from batchshade.lanes import Int
from batchshade.lanes.graph import Origin
from batchshade.lower.variables import Variable
from batchshade.stdlib.values import convert, scalars_of


class Argument:
    """Implements `Ref`. It hides derivatives that the instruction has no use for, and names the values it assigns."""

    __slots__ = ("connection", "name", "notes_copies", "slopes", "type", "variable")

    def __init__(self, variable: Variable, *, slopes: bool = True, notes_copies: bool = False) -> None:
        self.variable, self.slopes, self.notes_copies = variable, slopes, notes_copies
        self.type, self.name, self.connection = variable.type, variable.name, variable.connection

    def get(self) -> Any:
        return self.variable.get(slopes=self.slopes)

    def element(self, index: Int) -> Any:
        return self.variable.element(index, slopes=self.slopes)

    def set(self, value: Any) -> None:
        value = convert(value, self.type)
        self._name(value)
        self.variable.set(value)

    def set_element(self, index: Int, value: Any) -> None:
        value = convert(value, self.type.element)
        self._name(value)
        self.variable.set_element(index, value)

    def copy_elements(self, source: Any) -> None:
        self.variable.copy_elements(source.variable)

    def _name(self, value: Any) -> None:
        if not self.name:
            return
        builder, is_temporary = self.variable.flow.builder, self.name.startswith("$")
        here = builder.origin
        for component, scalar in enumerate(scalars_of(value)):
            node, named = scalar.node, Origin(here.layer, here.location, self.name, component)
            earlier = node.origin.symbol
            if node.serial and (not earlier or (earlier.startswith("$") and not is_temporary)):
                node.origin = named
            elif self.notes_copies and not is_temporary and (earlier, node.origin.component) != named[2:]:
                builder.origin = named
                builder.note_assignment(node)
                builder.origin = here
