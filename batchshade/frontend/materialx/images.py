"""The nodes that read images."""

from __future__ import annotations

import os
from typing import NamedTuple

from batchshade.assets.images import layers_of, open_image
from batchshade.frontend.materialx import colors
from batchshade.frontend.materialx.code import OWN_SOURCES, STANDARD_SOURCES
from batchshade.frontend.materialx.constants import own_space
from batchshade.frontend.materialx.image_files import FRAME, ImageFile
from batchshade.frontend.materialx.node import Node, Outputs
from batchshade.frontend.materialx.values import Value, assembled, components, number

_HEXTILE_INPUTS = ("rotation", "rotationrange", "scale", "scalerange", "offset", "offsetrange")


class _Sampler(NamedTuple):
    """Each is OSL."""

    uwrap: str = '"periodic"'
    vwrap: str = '"periodic"'
    filter: str = '"linear"'
    layer: str = '""'


def image(node: Node) -> Outputs:
    file, layer = node.input("file"), node.input("layer")
    sampler = _Sampler(*(node.input(name).code for name in ("uaddressmode", "vaddressmode", "filtertype", "layer")))
    name, about = file, _about(node, file)
    is_sure = bool(about.paths) and _has_layer(node, about, layer.text or "")
    frames = ", ".join([node.input(each).code for each in ("framerange", "frameoffset", "frameendaction")])
    if FRAME.search(about.name):
        name, is_sure = node.code.value("string", f"bs_file_of_frame({file}, {frames})"), False
    texel = _texel(node, name, node.input("texcoord"), sampler, is_sure=is_sure)
    return node.gives(f"mx_ternary(bs_was_read({texel}), {_meaning(node, texel, about)}, {node.input('default')})")


def hextiledimage(node: Node) -> Outputs:
    tiles, texels = _hextiles(node)
    filled = [node.code.value("color4", f"bs_filled({texel}, 1)") for texel in texels]
    others = ", ".join([node.input(name).code for name in ("falloff", "falloffcontrast", "lumacoeffs")])
    blend = node.code.value("color4", f"bs_hextile_colors({tiles}, {', '.join(map(str, filled))}, {others})")
    color = _meaning(node, blend, _about(node, node.input("file")))
    return node.gives(f"mx_ternary(bs_was_read({texels[0]}), {color}, {node.input('default')})")


def hextilednormalmap(node: Node) -> Outputs:
    tiles, texels = _hextiles(node)
    default = node.input("default")
    encoded = [f"mx_ternary(bs_was_read({texel}), vector({texel}.rgb), {default})" for texel in texels]
    others = [node.input(name).code for name in ("falloff", "strength", "flip_g", "normal", "tangent", "bitangent")]
    return node.gives(f"bs_hextile_normals({', '.join([tiles.code, *encoded, *others])})")


def _hextiles(node: Node) -> tuple[Value, list[Value]]:
    """The three tiles that overlap here, and what each reads."""
    node.code.include(os.path.join(STANDARD_SOURCES, "lib", "mx_hextile.osl"))
    node.code.include(os.path.join(OWN_SOURCES, "hextiles.osl"))
    place = f"bs_flipped({node.input('texcoord')} * {node.input('tiling')})"
    others = [node.input(name).code for name in _HEXTILE_INPUTS]
    tiles, file = node.code.value("HextileData", f"mx_hextile_coord({place}, {', '.join(others)})"), node.input("file")
    places = [node.code.value("vector2", f"bs_flipped({tiles}.coords[{index}])") for index in range(3)]
    return tiles, [_texel(node, file, each, _Sampler(), is_sure=bool(_about(node, file).paths)) for each in places]


def _about(node: Node, file: Value) -> ImageFile:
    return file.about if isinstance(file.about, ImageFile) else ImageFile("", [], node.in_document().element)


def _texel(node: Node, name: Value, uv: Value, sampler: _Sampler, *, is_sure: bool) -> Value:
    """The file's own numbers, with BS_ABSENT for each channel that it lacks, or for all if it cannot be read.

    Unless the file `is_sure` to be there, that is no error.
    """
    place = node.code.value("vector2", f"bs_place_in_image({name}, {uv})")
    options = {
        "subimage": sampler.layer,
        "swrap": f"bs_wrap({name}, {sampler.uwrap})",
        "twrap": f"bs_wrap({name}, {sampler.vwrap})",
        "interp": sampler.filter,
        "width": f'({sampler.filter} == "closest" ? 0.0 : {node.graph.place.filter_width})',
        "colorspace": '"none"',
        "fill": "BS_ABSENT",
    }
    if node.type in ("color4", "vector4"):
        options["alpha"] = "@1"
    if not is_sure:
        options["missingcolor"] = "color(BS_ABSENT)"
    listed = ", ".join(f'"{option}", {value}' for option, value in options.items())
    is_inside = f"bs_is_inside({name}, {uv}, {sampler.uwrap}, {sampler.vwrap})"
    lookup = f"@0 = BS_ABSENT; @1 = BS_ABSENT; if ({is_inside}) @0 = texture({name}, {place}.x, {place}.y, {listed});"
    color, alpha = node.code.results(lookup, "color3", "float")
    return node.code.value("color4", f"color4({color}, {alpha})")


def _meaning(node: Node, texel: Value, file: ImageFile) -> Value:
    """As the node's type, in the working space and the scene's units."""
    is_color = node.type.startswith("color")
    spreads_grey = is_color or any(each.definition.category.startswith("gltf_") for each in node.owners())
    filled = node.code.value("color4", f"bs_filled({texel}, {spreads_grey:d})")
    value = node.code.value(node.type, assembled(node.type, components(filled)))
    if is_color:
        return colors.in_working_space(node.graph, value, _space(node, file), file.port)
    if file.name and colors.is_encoded(space := own_space(file.port)):
        node.graph.document.warn(file.port, f"the colour space '{space}' has no effect on an image of {node.type}")
    return value if file.scale == 1 else node.code.value(node.type, f"{value} * {number(file.scale)}")


def _space(node: Node, file: ImageFile) -> str:
    """UsdUVTexture has an input for it, which counts if the file itself declares none."""
    source = node.owner.extra("sourceColorSpace") if node.owner else ""
    if not source or not file.paths or own_space(file.port):
        return file.space
    if source != "auto":
        return "srgb_texture" if source == "sRGB" else source
    spec = reader.spec() if (reader := open_image(file.paths[0])) else None
    return "srgb_texture" if spec and str(spec.format) == "uint8" and spec.nchannels in (3, 4) else "none"


def _has_layer(node: Node, file: ImageFile, layer: str) -> bool:
    if not layer or not (reader := open_image(file.paths[0])) or layer in layers_of(reader):
        return True
    node.graph.document.warn(file.port, f"'{file.name}' has no layer '{layer}', so its node gives its default")
    return False
