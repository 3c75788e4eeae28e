"""How a node is written in OSL: in our own way where MaterialX's falls short, or else from its source code."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from dataclasses import replace

from batchshade.frontend import dependencies
from batchshade.frontend.materialx import colors, constants, geometry, images
from batchshade.frontend.materialx.definitions import Definitions, standard_definitions
from batchshade.frontend.materialx.document import Element
from batchshade.frontend.materialx.node import Node, Outputs, Place
from batchshade.frontend.materialx.values import SIZES, components, identifier, literal

Implementation = Callable[[Node], Outputs]
_BLUR_TAPS = 9  # along each side of the kernel
_FILM = "{{thinfilm_thickness}}, {{thinfilm_ior}}"
_LOBE = "{{roughness}}, {{normal}}, {{tangent}}, {{distribution}}, {{scatter_mode}}, " + _FILM

# By the name of a definition, or of a node. The functions are in the folder osl.
_EXPRESSIONS = {
    "time": "bs_time()",
    "normalmap": "bs_normalmap({{in}}, vector2(1, 1) * {{scale}}, {{normal}}, {{tangent}}, {{bitangent}})",
    "heighttonormal": "bs_height_to_normal({{in}}, {{scale}}, {{texcoord}})",
    "unpremult": "color4({{in}}.rgb / ({{in}}.a == 0 ? 1.0 : {{in}}.a), {{in}}.a)",
    "transformpoint": "transform(bs_space({{fromspace}}), bs_space({{tospace}}), point({{in}}))",
    "transformvector": "transform(bs_space({{fromspace}}), bs_space({{tospace}}), vector({{in}}))",
    "transformnormal": "transform(bs_space({{fromspace}}), bs_space({{tospace}}), normal({{in}}))",
    "ND_transformmatrix_vector3M4": "bs_times_matrix({{in}}, {{mat}})",
    "ND_add_matrix33": "bs_matrix33(mx_add({{in1}}, {{in2}}))",
    "ND_add_matrix33FA": "bs_matrix33(mx_add({{in1}}, {{in2}}))",
    "ND_subtract_matrix33": "bs_matrix33(mx_subtract({{in1}}, {{in2}}))",
    "ND_subtract_matrix33FA": "bs_matrix33(mx_subtract({{in1}}, {{in2}}))",
    "oren_nayar_diffuse_bsdf": "{{weight}} * oren_nayar_diffuse_bsdf({{normal}}, {{color}}, {{roughness}}, "
    '"energy_compensation", {{energy_compensation}})',
    "sheen_bsdf": '{{weight}} * sheen_bsdf({{normal}}, {{color}}, {{roughness}}, "mode", {{mode}} == "zeltner")',
    "dielectric_bsdf": "{{weight}} * bs_dielectric({{tint}}, {{ior}}, " + _LOBE + ", {{THIN}})",
    "generalized_schlick_bsdf": "{{weight}} * bs_schlick({{color0}}, {{color90}}, {{exponent}}, "
    + (_LOBE + ", {{THIN}})"),
    "conical_edf": "bs_cone({{normal}}, {{inner_angle}}, {{outer_angle}}) * uniform_edf({{color}})",
    "measured_edf": "uniform_edf({{color}})",
    "absorption_vdf": "anisotropic_vdf(color(0), color({{absorption}}), 0.0)",
    "ND_add_vdf": "{{in1}} + {{in2}}",
    **dict.fromkeys(("ND_multiply_vdfC", "ND_multiply_vdfF"), "{{in2}} * {{in1}}"),
    **dict.fromkeys(("ND_mix_vdf", "ND_mix_volumeshader"), "{{mix}} * {{fg}} + (1 - {{mix}}) * {{bg}}"),
    "volume": "{{vdf}} + {{edf}}",
    "volumematerial": "{{volumeshader}}",
    "light": "{{intensity}} * exp2({{exposure}}) * {{edf}}",
    "deon_hair_absorption_from_melanin": "bs_melanin_absorption({{melanin_concentration}}, {{melanin_redness}}, "
    "{{eumelanin_color}}, {{pheomelanin_color}})",
    "chiang_hair_absorption_from_color": "bs_hair_absorption({{color}}, {{azimuthal_roughness}})",
}


def own(node: Node) -> Implementation | None:
    definition = node.definition
    if not definition.is_standard:
        return None
    if expression := _EXPRESSIONS.get(definition.name) or _EXPRESSIONS.get(definition.category):
        return lambda node: _inline(node, expression)
    return _FUNCTIONS.get(definition.category)


def from_source(node: Node) -> Outputs:
    """An <implementation> has an expression, or a function that takes the inputs and then sets the outputs."""
    implementation, document = node.definition.implementation, node.graph.document
    if not implementation or not (implementation.getFile() or implementation.getAttribute("sourcecode")):
        problem = f"'{node.definition.category}' has no implementation in OSL or as a node graph"
        if not any(map(_has_stand_in, node.definition.outputs.values())):
            raise document.error(node.in_document().element, problem)
        document.warn(node.in_document().element, f"{problem}, so it gives its default")
        return passed_through(node)
    text, function = implementation.getAttribute("sourcecode"), implementation.getFunction()
    path = implementation.getActiveSourceUri() if text else _source_file(node, implementation)
    if not function:
        return _inline(node, text or dependencies.read(path))
    node.code.include(path, text or None)
    arguments = []
    for name in node.definition.inputs:
        value = node.input(name)
        arguments.append(f'textureresource({value}, "")' if value.type == "filename" else value.code)
    outputs = node.definition.outputs
    arguments += [f"@{index}" for index in range(len(outputs))]
    types = [each.getType() for each in outputs.values()]
    return dict(zip(outputs, node.code.results(f"{function}({', '.join(arguments)});", *types), strict=True))


def passed_through(node: Node) -> Outputs:
    """What a disabled node gives."""
    graph, values = node.graph, {}
    for name, output in node.definition.outputs.items():
        if (source := output.getAttribute("defaultinput")) in node.definition.inputs:
            values[name] = graph.converted(node.input(source), output.getType(), node.element)
        else:
            values[name] = constants.constant(graph, output, output.getType(), output.getAttribute("default"))
    return values


def names_called(definitions: Definitions) -> set[str]:
    """No variable may hide these."""
    roots = standard_definitions().root, definitions.root
    functions = {each.getFunction() for root in roots for each in root.getImplementations()}
    return functions | {identifier(each.getName()) for each in definitions.root.getTypeDefs()} | {"mx_hextile_coord"}


def _has_stand_in(output: Element) -> bool:
    return bool(output.hasAttribute("defaultinput") or output.hasAttribute("default"))


def _source_file(node: Node, implementation: Element) -> str:
    folders = [os.path.dirname(implementation.getActiveSourceUri()), *node.graph.document.folders]
    name = implementation.getActiveFilePrefix() + implementation.getFile()
    paths = [os.path.normpath(os.path.join(folder, name)) for folder in folders]
    if not node.graph.document.has(implementation):
        return paths[0]
    if path := next(filter(dependencies.exists, paths), None):
        return path
    raise node.graph.document.error(implementation, f"cannot find the source code '{name}'")


def _inline(node: Node, expression: str) -> Outputs:
    parts = re.split(r"\{\{(\w+)\}\}", " ".join(expression.split()).rstrip(";"))
    for index in range(1, len(parts), 2):
        if parts[index] in node.definition.inputs:
            parts[index] = node.input(parts[index]).code
        elif parts[index] == "THIN":
            parts[index] = node.graph.place.thin_walled
        else:
            problem = f"the source code of '{node.definition.category}' reads '{parts[index]}', which is no input"
            raise node.graph.document.error(node.definition.implementation, problem)
    return node.gives("".join(parts))


def _constant(node: Node) -> Outputs:
    return node.passes(node.input("value"))


def _dot(node: Node) -> Outputs:
    node.read.add("note")
    return node.passes(node.input("in"))


def _extract(node: Node) -> Outputs:
    index, size = node.input("index"), SIZES.get(node.input("in").type) or SIZES[node.type]
    if index.text and not 0 <= float(index.text.strip("()[] ") or 0) < size:
        raise node.graph.document.error(node.in_document().element, f"'index' must be from 0 to {size - 1}")
    return from_source(node)


def _extreme_component(node: Node) -> Outputs:
    function = node.definition.category.removesuffix("component")
    return node.gives(functools.reduce(lambda a, b: f"{function}({a}, {b})", components(node.input("in"))))


def _rotate(node: Node) -> Outputs:
    """The specification turns anticlockwise. MaterialX's code turns the other way, and its graphs count on that."""
    if not node.graph.document.has(node.element):
        return from_source(node)
    axis = ", {{axis}}" if "axis" in node.definition.inputs else ""
    return _inline(node, "bs_rotated({{in}}, radians({{amount}})" + axis + ")")


def _geometric(node: Node) -> Outputs:
    """A primvar is in a colour space only if the node itself says so."""
    is_named = "geomprop" in node.definition.inputs
    (value,) = (geometry.geompropvalue if is_named else geometry.standard_node)(node).values()
    if value.type.startswith("color"):
        element = node.in_document().element
        value = colors.in_working_space(node.graph, value, element.getColorSpace(), element)
    return node.passes(value)


def _blur(node: Node) -> Outputs:
    """Everything upstream runs again for each tap, with the UVs moved."""
    code, outer = node.code, node.graph.place
    size, kind = node.input("size"), node.input("filtertype")
    taps = code.value("integer", f"{size} > 0 ? {_BLUR_TAPS} : 1")
    width = code.value("float", f"max({outer.filter_width}, bs_widening({size} / {taps}))")
    total, weights = (code.variable(type_, literal(type_, "", None)) for type_ in (node.type, "float"))
    tap = code.variable("integer")
    with code.block(f"for ({tap} = 0; {tap} < {taps} * {taps}; ++{tap})"):
        offset = code.value("vector2", f"(vector2({tap} % {taps}, {tap} / {taps}) + 0.5) / {taps} - 0.5")
        weight = code.value("float", f'{kind} == "gaussian" ? exp(-8 * dot({offset}, {offset})) : 1.0')
        shift = code.value("vector2", " + ".join(filter(None, [f"{offset} * {size}", outer.shift])))
        value = node.input_at("in", Place(shift.code, width.code))
        code.add(f"{total} = {total} + {value} * {weight}; {weights} += {weight};")
    return node.gives(f"{total} / {weights}")


def _surface(node: Node) -> Outputs:
    bsdf = node.input_at("bsdf", replace(node.graph.place, thin_walled=node.input("thin_walled").code))
    return node.gives(f"{{{bsdf}, {node.input('edf')}, clamp({node.input('opacity')}, 0, 1)}}")


def _material(node: Node) -> Outputs:
    front, back = (node.input(name) for name in ("surfaceshader", "backsurfaceshader"))
    node.input("displacementshader")
    if back.text is not None:
        return node.gives(f"bs_closure_of({front})")
    choice = f"if (backfacing()) @0 = bs_closure_of({back}); else @0 = bs_closure_of({front});"
    return node.passes(*node.code.results(choice, "material"))


def _hair_roughness(node: Node) -> Outputs:
    both = node.code.value("vector2", f"bs_hair_roughness({node.input('longitudinal')}, {node.input('azimuthal')})")
    scales = ["1.0", node.input("scale_TT").code, node.input("scale_TRT").code]
    values = [node.code.value("vector2", f"{both} * vector2({scale} * {scale}, 1)") for scale in scales]
    return dict(zip(node.definition.outputs, values, strict=True))


_FUNCTIONS: dict[str, Implementation] = {
    **dict.fromkeys((*geometry.STANDARD, "geompropvalue", "geompropvalueuniform"), _geometric),
    **dict.fromkeys(("rotate2d", "rotate3d"), _rotate),
    **dict.fromkeys(("mincomponent", "maxcomponent"), _extreme_component),
    "image": images.image,
    "hextiledimage": images.hextiledimage,
    "hextilednormalmap": images.hextilednormalmap,
    "constant": _constant,
    "dot": _dot,
    "extract": _extract,
    "blur": _blur,
    "surface": _surface,
    "surfacematerial": _material,
    "chiang_hair_roughness": _hair_roughness,
}
