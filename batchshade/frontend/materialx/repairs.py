"""Corrections to the node graphs of MaterialX's library, where they depart from the specification of their node."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from batchshade.frontend.materialx.values import SIZES

if TYPE_CHECKING:
    from batchshade.frontend.materialx.document import Element

_WRAPS = {"uaddressmode": "uaddressmode", "vaddressmode": "vaddressmode"}
_GLTF_IMAGE = _WRAPS | {"operationorder": "operationorder"}
# For a node, and the name or category of one inside its graph: the inputs that must come from the interface.
_FROM_INTERFACE = {
    ("gltf_colorimage", "gltf_image"): _GLTF_IMAGE,
    ("gltf_anisotropy_image", "gltf_image"): _GLTF_IMAGE,
    ("gltf_iridescence_thickness", "mix"): {"bg": "thicknessMin", "fg": "thicknessMax"},
    ("standard_surface", "surface"): {"thin_walled": "thin_walled"},
    ("switch", "ifgreater_10"): {"in2": "in10"},
}


def repair(library: Element) -> None:
    definitions = {each.getName(): each for each in library.getNodeDefs()}
    repaired = {outer for outer, _ in _FROM_INTERFACE}
    for each in (*library.getNodeGraphs(), *library.getImplementations()):
        definition = definitions.get(each.getNodeDefString())
        if definition and definition.getNodeString() in repaired:
            graph = library.getNodeGraph(each.getAttribute("nodegraph") or each.getName())
            for node in graph.getNodes() if graph else ():
                _connect_to_interface(node, definition)
        if definition and definition.getNodeString() == "range" and each.getCategory() == "nodegraph":
            _clamp_between_ends_in_either_order(each)
    for definition in definitions.values():
        # KHR_texture_transform scales, rotates and then translates.
        if definition.getNodeString().startswith("gltf_") and (order := definition.getInput("operationorder")):
            order.setValueString("0")
    # The newer version differs only in lacking the output "rgba", which older documents read without naming a version.
    definitions["ND_UsdUVTexture"].setDefaultVersion(True)
    definitions["ND_UsdUVTexture_23"].setDefaultVersion(False)
    _thin_without_thickness(definitions["ND_gltf_pbr_surfaceshader"].getImplementation())
    _tint_thin_subsurface_once(definitions["ND_open_pbr_surface_surfaceshader"].getImplementation())
    # The specification has these, and the library of 1.39.5 does not.
    for category, type_ in itertools.product(("mincomponent", "maxcomponent"), (t for t in SIZES if SIZES[t] > 1)):
        if (name := f"ND_{category}_{type_}") not in definitions:
            library.addNodeDef(name, "float", category).addInput("in", type_)


def _thin_without_thickness(graph: Element) -> None:
    """In glTF, only a material with a thickness bounds a volume and bends light."""
    is_thin = graph.addNode("ifequal", "is_thin_walled", "boolean")
    is_thin.addInput("value1", "float").setInterfaceName("thickness")
    is_thin.setInputValue("value2", 0.0)
    for surface in graph.getNodes("surface"):
        surface.addInput("thin_walled", "boolean").setConnectedNode(is_thin)


def _clamp_between_ends_in_either_order(graph: Element) -> None:
    """A range that inverts has `outlow` above `outhigh`, and clamping to those would leave one value."""
    for clamp in graph.getNodes("clamp"):
        for name, category in (("low", "min"), ("high", "max")):
            port = clamp.getInput(name)
            if port.hasInterfaceName():
                end = graph.addNode(category, f"sorted_{name}", port.getType())
                end.addInput("in1", port.getType()).setInterfaceName("outlow")
                end.addInput("in2", port.getType()).setInterfaceName("outhigh")
                port.removeAttribute("interfacename")
                port.setConnectedNode(end)


def _tint_thin_subsurface_once(graph: Element) -> None:
    """OpenPBR's two thin-walled lobes have the colour already, so their weights must not."""
    for side in ("brdf", "btdf"):
        if factor := graph.getNode(f"subsurface_thin_walled_{side}_factor"):
            factor.removeInput("in1")
            factor.addInput("in1", "color3").setValueString("1, 1, 1")


def _connect_to_interface(node: Element, definition: Element) -> None:
    for inner in (node.getName(), node.getCategory()):
        for name, source in _FROM_INTERFACE.get((definition.getNodeString(), inner), {}).items():
            port = node.addInput(name) if not node.getInput(name) else node.getInput(name)
            port.setType(definition.getActiveInput(source).getType())
            port.removeAttribute("value")
            port.setInterfaceName(source)
