"""MaterialX's OSL generator, set up so that file names, colour spaces and units mean what the document says."""

from __future__ import annotations

import functools
import glob
import os
import re
from typing import Any

import MaterialX as mx
from MaterialX import PyMaterialXGenOsl as genosl
from MaterialX import PyMaterialXGenShader as shadergen

from batchshade.frontend import dependencies
from batchshade.frontend.materialx.checks import checked_upstream
from batchshade.frontend.materialx.document import Document, Element, standard_library
from batchshade.frontend.materialx.outputs import name_in_osl, with_outputs

HEADERS = os.path.join(mx.getDefaultDataSearchPath().asString(), "libraries", "stdlib", "genosl", "include")
SHADER_PREFIX = "mtlx_"  # an element may be named like a keyword, a type or a macro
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
        upstream, name = checked_upstream(document, element), SHADER_PREFIX + name_in_osl(element)
        ports = [each for each in upstream if isinstance(each, mx.Input)]
        _prepare_strings(document, ports)
        for port in ports:
            _prepare_color_space(document, port)
        for node in (each for each in upstream if isinstance(each, mx.Node)):
            _prepare_name(node)
        generator = genosl.OslShaderGenerator.create()
        context = _context(generator, document)
        shader = generator.generate(name, element, context)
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


def _prepare_strings(document: Document, ports: list[Element]) -> None:
    """File names are made absolute. The generator pastes strings between quotes as they are, so they are escaped."""
    for port in ports:
        if port.getType() in ("filename", "string") and port.getValueString():
            text = port.getResolvedValueString()
            if port.getType() == "filename":
                found = _find_image(document, port, text := text.replace("\\", "/"))
                if not found:
                    document.warn(port, f"cannot find the image '{text}', so its node gives its default")
                text = found or text
            port.setValueString(re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r"))
    for each in list(document.root.traverseTree()):
        each.removeAttribute("fileprefix")


def _prepare_name(node: Element) -> None:
    """Parameters are named NODE_INPUT, which must neither start with a digit nor be one of the outputs out_INPUT."""
    if node.getName()[0].isdigit() or (node.getName() == "out" and node.getType() in ("surfaceshader", "material")):
        readers = node.getDownstreamPorts()
        node.setName(node.getParent().createValidChildName(f"node_{node.getName()}"))
        for port in readers:
            port.setNodeName(node.getName())


def _prepare_color_space(document: Document, port: Element) -> None:
    """The generator knows only MaterialX's names for spaces, where many documents have OpenColorIO's."""
    space = port.getActiveColorSpace()
    is_color = "color" in (port.getParent() if port.getType() == "filename" else port).getAttribute("type")
    if not is_color or not port.getValueString() or space in ("", *_color_spaces()):
        return
    import OpenImageIO

    config = OpenImageIO.ColorConfig("ocio://default")
    known = next((each for each in _color_spaces() if config.equivalent(space, each)), None)
    if not known and not config.equivalent(space, "raw"):
        document.warn(port, f"there is no conversion from the colour space '{space}', so values are used as they are")
    port.setColorSpace(known or WORKING_SPACE)


@functools.cache
def _color_spaces() -> list[str]:
    nodes, ending = {each.getNodeString() for each in standard_library().getNodeDefs()}, f"_to_{WORKING_SPACE}"
    older_names = ("none", "gamma18", "gamma22", "gamma24", "lin_ap1")
    return [WORKING_SPACE, *sorted(node.removesuffix(ending) for node in nodes if node.endswith(ending)), *older_names]


def _find_image(document: Document, port: Element, name: str) -> str | None:
    for folder in [os.path.dirname(port.getActiveSourceUri()), *document.folders]:
        path = os.path.abspath(os.path.join(folder, name))
        if glob.glob(re.sub(_SET_MARKER, "*", glob.escape(path))):
            return path.replace(os.sep, "/")
        dependencies.note(path)  # it may yet appear
    return None


def _udims(document: Document) -> list[int]:
    sets = (each.getGeomProp("udimset") for each in document.root.getGeomInfos())
    return sorted({int(number) for each in sets if each for number in re.findall(r"\d+", each.getValueString())})
