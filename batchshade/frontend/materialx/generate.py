"""MaterialX's OSL generator, set up so that file names, colour spaces and units mean what the document says."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from typing import Any

import MaterialX as mx
from MaterialX import PyMaterialXGenOsl as genosl
from MaterialX import PyMaterialXGenShader as shadergen

from batchshade.frontend.materialx.document import Document, Element, standard_library
from batchshade.frontend.materialx.outputs import with_outputs

HEADERS = os.path.join(mx.getDefaultDataSearchPath().asString(), "libraries", "stdlib", "genosl", "include")
WORKING_SPACE = "lin_rec709"
_SET_MARKER = "<UDIM>|<UVTILE>"

# MaterialX has v running up an image and OSL has t running down, so the generator looks up t = 1 - v. In a UDIM set
# that would be another row of files, so there the flip is made within the square.
_PRELUDE = f"""\
float flipped_in_square(string name, float t)
{{
    float row = floor(1 - t);
    return regex_search(name, "{_SET_MARKER}") ? row + min(row + t, 0.99999) : t;
}}
#define texture(name, s, t, ...) texture(name, s, flipped_in_square(name, t), __VA_ARGS__)
"""


def generate(document: Document, element: Element) -> str:
    with document.blaming(element):
        _prepare_strings(document, element)
        generator = genosl.OslShaderGenerator.create()
        context = _context(generator, document)
        shader = generator.generate(mx.createValidName(element.getName()), element, context)
        return _PRELUDE + with_outputs(shader.getSourceCode(shadergen.PIXEL_STAGE), element, _udims(document))


def _context(generator: Any, document: Document) -> Any:
    library, target = standard_library(), generator.getTarget()
    colors = shadergen.DefaultColorManagementSystem.create(target)
    colors.loadLibrary(library)
    generator.setColorManagementSystem(colors)
    units, converters = shadergen.UnitSystem.create(target), mx.UnitConverterRegistry.create()
    for kind in library.getUnitTypeDefs():
        converters.addUnitConverter(kind, mx.LinearUnitConverter.create(kind))
    units.loadLibrary(library)
    units.setUnitConverterRegistry(converters)
    generator.setUnitSystem(units)
    generator.registerTypeDefs(document.root)
    context = shadergen.GenContext(generator)
    context.registerSourceCodeSearchPath(mx.getDefaultDataSearchPath())
    context.registerSourceCodeSearchPath(mx.FileSearchPath(os.pathsep.join(document.folders)))
    options = context.getOptions()
    options.fileTextureVerticalFlip = True
    options.targetColorSpaceOverride, options.targetDistanceUnit = WORKING_SPACE, "meter"
    return context


def _prepare_strings(document: Document, element: Element) -> None:
    """File names are made absolute. The generator pastes strings between quotes as they are, so they are escaped."""
    used = {port.getNamePath() for port in _ports_upstream(element)}
    everything = list(document.root.traverseTree())
    for port in everything:
        if isinstance(port, mx.Input) and port.getType() in ("filename", "string") and port.getValueString():
            text = port.getResolvedValueString()
            if port.getType() == "filename":
                found = _find_image(document, port, text := text.replace("\\", "/"))
                if not found and port.getNamePath() in used:
                    document.warn(port, f"cannot find the image '{text}', so its node gives its default")
                text = found or text
            port.setValueString(re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r"))
    for each in everything:
        each.removeAttribute("fileprefix")


def _ports_upstream(element: Element) -> Iterator[Element]:
    nodes = [element, *(edge.getUpstreamElement() for edge in element.traverseGraph())]
    for port in (port for node in nodes if isinstance(node, mx.Node) for port in node.getInputs()):
        yield port.getInterfaceInput() or port


def _find_image(document: Document, port: Element, name: str) -> str | None:
    for folder in [os.path.dirname(port.getActiveSourceUri()), *document.folders]:
        path = os.path.abspath(os.path.join(folder, name))
        if glob.glob(re.sub(_SET_MARKER, "*", glob.escape(path))):
            return path.replace(os.sep, "/")
    return None


def _udims(document: Document) -> list[int]:
    sets = (each.getGeomProp("udimset") for each in document.root.getGeomInfos())
    return sorted({int(number) for each in sets if each for number in re.findall(r"\d+", each.getValueString())})
