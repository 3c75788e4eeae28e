"""Finding the definition and the implementation of a node, in a document or in MaterialX's standard library."""

from __future__ import annotations

import copy
import functools
from typing import NamedTuple

from batchshade.errors import did_you_mean
from batchshade.frontend.materialx.document import Document, Element, standard_library
from batchshade.frontend.materialx.values import SIZES

_TARGETS = {"", "genosl"}


class Definition(NamedTuple):
    """A nodedef, with what it inherits."""

    name: str
    category: str
    element: Element
    inputs: dict[str, Element]
    outputs: dict[str, Element]
    implementation: Element | None
    is_standard: bool


class Definitions:
    """Those of one document. They come before the library's, which never sees them."""

    def __init__(self, root: Element, library: Definitions | None = None) -> None:
        self.root, self._library = root, library
        self._elements: dict[str, Element] = {}
        self._by_category: dict[str, list[str]] = {}
        self._implementations: dict[str, Element] = {}
        self._made: dict[str, Definition] = {}
        for each in root.getNodeDefs():
            self._elements |= dict.fromkeys(_names(each, each.getName()), each)
            for category in _names(each, each.getNodeString()):
                self._by_category.setdefault(category, []).append(each.getName())
        for each in (*root.getNodeGraphs(), *root.getImplementations()):
            targets = {target.strip() for target in each.getTarget().split(",")}
            if each.hasNodeDefString() and targets & _TARGETS and not self._is_copy(each):
                graph = root.getNodeGraph(each.getAttribute("nodegraph"))
                self._implementations |= dict.fromkeys(_names(each, each.getNodeDefString()), graph or each)
        # For each type of unit, the size of each unit.
        self.units: dict[str, dict[str, str]] = copy.deepcopy(library.units) if library else {}
        for each in root.getUnitDefs():
            sizes = {unit.getName(): unit.getAttribute("scale") for unit in each.getChildren()}
            self.units.setdefault(each.getUnitType(), {}).update(sizes)

    def named(self, name: str, heirs: tuple[str, ...] = ()) -> Definition | None:
        if name not in self._made and name not in heirs:
            if element := self._elements.get(name):
                self._made[name] = self._definition(element, (*heirs, name))
            elif standard := self._library and self._library.named(name):
                own = self._implementations.get(name)
                self._made[name] = standard._replace(implementation=own, is_standard=False) if own else standard
        return self._made.get(name)

    def of(self, node: Element, document: Document) -> Definition:
        """The one that it names, or else the one that fits best. Exporters are often loose about types."""
        category, type_ = node.getCategory(), node.getType()
        if (named := self.named(node.getNodeDefString())) and _gives(named, type_):
            return named
        if category == "geompropvalue" and type_ in ("string", "filename"):
            category = "geompropvalueuniform"  # its name since 1.39, which the upgrade does not give it
        names = [name for each in _names(node, category) for name in self._of_category(each)]
        candidates = [each for name in names if (each := self.named(name)) and _gives(each, type_)]
        if not candidates:
            known = [*self._by_category, *standard_definitions()._by_category]
            problem = f"that gives {type_}" if names else f"in the library{did_you_mean(category, known)}"
            raise document.error(node, f"there is no node '{category}' {problem}")
        best = max(candidates, key=lambda each: _fit(each, node))
        if (version := node.getVersionString()) and version != best.element.getVersionString():
            document.warn(node, f"there is no version {version} of '{category}', so '{best.name}' is used")
        return best

    def geometric_property(self, name: str) -> Element | None:
        return self.root.getGeomPropDef(name) or (self._library and self._library.geometric_property(name))

    def _of_category(self, category: str) -> list[str]:
        return self._by_category.get(category, []) + (self._library._of_category(category) if self._library else [])

    def _is_copy(self, implementation: Element) -> bool:
        """Some exporters write the library into each document, faults and all."""
        original: Element = self._library and self._library.root.getChild(implementation.getName())
        return bool(original and original.getAttribute("nodedef") == implementation.getNodeDefString()) and (
            [each.getName() for each in original.getChildren()]
            == [each.getName() for each in implementation.getChildren()]
        )

    def _definition(self, element: Element, heirs: tuple[str, ...]) -> Definition:
        name, category = element.getName(), element.getNodeString()
        parent, standard = self.named(element.getInheritString(), heirs), self._library and self._library.named(name)
        own = next(filter(None, map(self._implementations.get, _names(element, name))), None)
        if standard and standard.category == category and not own:
            return standard
        inputs = (parent.inputs if parent else {}) | {each.getName(): each for each in element.getInputs()}
        outputs = (parent.outputs if parent else {}) | {each.getName(): each for each in element.getOutputs()}
        implementation = own or (parent.implementation if parent else None)
        return Definition(name, category, element, inputs, outputs, implementation, not self._library)


@functools.cache
def standard_definitions() -> Definitions:
    return Definitions(standard_library())


def _names(element: Element, name: str) -> list[str]:
    """With and without the element's namespace."""
    return list(dict.fromkeys([element.getQualifiedName(name), name]))


def _gives(definition: Definition, type_: str) -> bool:
    types = [each.getType() for each in definition.outputs.values()]
    return type_ in types or (type_ in ("multioutput", "") and bool(types))


def _fit(definition: Definition, node: Element) -> tuple[int, ...]:
    element, score = definition.element, 0
    for port in node.getInputs():
        if declared := definition.inputs.get(port.getName()):
            given, wanted = port.getType(), declared.getType()
            score += 4 if given == wanted else 3 if SIZES.get(given, 0) == SIZES.get(wanted) else 2
    is_version = node.getVersionString() in ("", element.getVersionString())
    is_type = (len(definition.outputs) > 1) == (node.getType() == "multioutput")
    return is_type, score, is_version, not element.hasVersionString() or element.getDefaultVersion()
