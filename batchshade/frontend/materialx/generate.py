"""One element of a document as an OSL shader."""

from __future__ import annotations

import os
import re

from batchshade.frontend.materialx import outputs
from batchshade.frontend.materialx.code import OWN_SOURCES, line_directive
from batchshade.frontend.materialx.document import Document, Element
from batchshade.frontend.materialx.graph import Graph
from batchshade.frontend.materialx.values import identifier, quoted
from batchshade.support.recursion import deep_recursion

SHADER_PREFIX = "mtlx_"  # an element may be named like a keyword, a type or a macro
_ALWAYS_INCLUDED = ("types", "math", "colors", "geometry", "images", "closures")


def generate(document: Document, element: Element) -> str:
    with document.blaming(element), deep_recursion():
        graph = Graph(document, element)
        code = graph.code
        code.unique("out")
        for name in _ALWAYS_INCLUDED:
            code.include(os.path.join(OWN_SOURCES, f"{name}.osl"))
        try:
            results = graph.results()
        except RecursionError:
            raise document.error(element, "it draws on too long a chain of nodes") from None
        models = outputs.models_of(results)
        declarations = [*outputs.add_results(graph, results), *outputs.add_inputs_of(graph, models)]
    metadata = [
        f"string mtlx_category = {quoted(element.getCategory())}",
        f"string mtlx_name = {quoted(element.getName())}",
    ]
    metadata += [f"string mtlx_model = {quoted(each.definition.category)}" for each in models[:1]]
    if udims := _udims(document):
        metadata.append(f"int mtlx_udims[{len(udims)}] = {{{', '.join(map(str, udims))}}}")
    here = line_directive(document.locate(element))
    head = f"shader {SHADER_PREFIX}{identifier(element.getName())} [[ {', '.join(metadata)} ]] ("
    parameters = ",\n".join(f"{here}\n    {each}" for each in (*code.parameters, *declarations))
    return "\n".join([*code.sources, here, head, parameters, ")", "{", *code.statements, "}", ""])


def _udims(document: Document) -> list[int]:
    sets = (each.getGeomProp("udimset") for each in document.root.getGeomInfos())
    return sorted({int(number) for each in sets if each for number in re.findall(r"\d{1,9}", each.getValueString())})
