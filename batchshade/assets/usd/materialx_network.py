"""A UsdShade network of UsdPreviewSurface's nodes or MaterialX's, as a MaterialX document."""

from __future__ import annotations

import functools
from typing import Any

import MaterialX as mx
from pxr import Usd

from batchshade.assets.contents import MaterialXFile, MaterialXText
from batchshade.assets.material_graph import LINEAR, RAW, SRGB, Graph, Link, Value
from batchshade.assets.usd.documents import read_document
from batchshade.assets.usd.paths import first_file
from batchshade.assets.usd.ports import MAX_DEPTH, Source, inputs_of, value_of
from batchshade.assets.usd.stage import DOCUMENT, NODE, Stage
from batchshade.errors import InputError, did_you_mean

_READERS = {"float": "float", "float2": "vector2", "float4": "vector4", "int": "integer", "string": "string"}
_READERS |= dict.fromkeys(("float3", "normal", "point", "vector"), "vector3")
# MaterialX's definitions of USD's own nodes.
_PREVIEW_NODES = {
    "UsdPreviewSurface": "ND_UsdPreviewSurface_surfaceshader",
    "UsdUVTexture": "ND_UsdUVTexture",
    "UsdTransform2d": "ND_UsdTransform2d",
    **{f"UsdPrimvarReader_{name}": f"ND_UsdPrimvarReader_{type_}" for name, type_ in _READERS.items()},
}
_WRAPS = {"repeat": "periodic", "periodic": "periodic", "black": "black", "clamp": "clamp", "mirror": "mirror"}
_SPACES = {"raw": RAW, "srgb": SRGB, "data": RAW, "identity": RAW, "linear": LINEAR}
# Stages keep the names of MaterialX 1.38.
_RENAMED = {"ND_normalmap": "ND_normalmap_float"}
_TEXT_TYPES = ("string", "filename")


def is_materialx(shader: Any) -> bool:
    return _id(shader) in _PREVIEW_NODES or _id(shader).startswith("ND_")


def _id(shader: Any) -> str:
    attribute = shader.GetAttribute("info:id")
    return str((attribute and attribute.Get()) or "")


@functools.cache
def _library() -> Any:
    library = mx.createDocument()
    mx.loadLibraries(mx.getDefaultDataLibraryFolders(), mx.getDefaultDataSearchPath(), library)
    return library


class MaterialXWriter:
    def __init__(self, stage: Stage, material: Any) -> None:
        self._stage, self._material, self._graph = stage, material, Graph()
        self._nodes, self._chain, self._warnings = dict[Any, Any](), list[Any](), list[str]()

    def network(self, surface: Any, displacement: Any) -> MaterialXText:
        self._graph.document.setDataLibrary(_library())
        shaders = {"surface": self._link(Source(surface))}
        # UsdPreviewSurface gives its own displacement, from one of its inputs.
        if displacement and displacement != surface:
            if (link := self._link(Source(displacement))).type == "displacementshader":
                shaders["displacementshader"] = link
            else:
                self._warnings.append(f"its displacement {displacement.GetPath()} is left out")
        if shaders["surface"].type != "surfaceshader":
            raise InputError(f"{surface.GetPath()} gives a {shaders['surface'].type}, not a surface")
        return MaterialXText(self._graph.text(self._material.GetName(), **shaders), tuple(self._warnings))

    def edited_document(self) -> MaterialXText | MaterialXFile:
        """The document that the material refers to, with whatever the stage's layers say over it."""
        file, name = (self._material.GetAttribute(each).Get() for each in (DOCUMENT, NODE))
        prims = [prim for prim, _ in self._stage.prims(self._material, Usd.PrimIsActive)]
        if not (edited := [each for each in prims if any(inputs_of(self._stage, each))]):
            return MaterialXFile(file, name)
        self._graph.document = document = read_document(file, self._stage.file)
        document.setDataLibrary(_library())
        for other in document.getMaterialNodes():
            if other.getName() != name:
                document.removeNode(other.getName())
        # USD shows the inputs of the surface shader on the material too.
        surface = document.getNode(name).getConnectedNode("surfaceshader")
        for prim in prims[::-1]:
            if own := surface if prim == self._material else self._element_for(prim, surface):
                self._nodes[prim.GetPath()] = own
        for prim in edited[::-1]:
            if own := self._nodes.get(prim.GetPath()):
                self._set_inputs(prim, own)
            elif not _id(prim):
                self._warnings.append(f"{prim.GetPath()} is not in '{file}', so its inputs are left out")
        return MaterialXText(self._graph.written(), tuple(self._warnings))

    def _element_for(self, prim: Any, surface: Any) -> Any:
        document, path = self._graph.document, str(prim.GetPath().MakeRelativePath(self._material.GetPath()))
        if surface and (definition := surface.getNodeDef()) and path == definition.getName():
            return surface
        element = document.getDescendant(path) or document.getDescendant(path.removeprefix("NodeGraphs/"))
        return element if isinstance(element, mx.Node | mx.NodeGraph) else None

    def _node(self, prim: Any, within: Any) -> Any:
        if (path := prim.GetPath()) in self._chain or len(self._chain) > MAX_DEPTH:
            raise InputError(f"the connections of {path} form a cycle, or are more than {MAX_DEPTH} deep")
        if path not in self._nodes:
            name, document = _id(prim), self._graph.document
            if not (definition := document.getNodeDef(_PREVIEW_NODES.get(name, _RENAMED.get(name, name)))):
                hint = did_you_mean(name, [*_PREVIEW_NODES, *(each.getName() for each in document.getNodeDefs())])
                raise InputError(f"{path} is a {name!r:.80}, which is no node of UsdPreviewSurface or MaterialX{hint}")
            node = self._graph.node(
                definition.getNodeString(), definition.getType(), prim.GetName(), within=within
            ).node
            node.setNodeDefString(definition.getName())
            if definition.hasVersionString():
                node.setVersionString(definition.getVersionString())
            self._nodes[path] = node
            self._chain.append(path)
            self._set_inputs(prim, node)
            self._chain.pop()
        return self._nodes[path]

    def _link(self, source: Source, within: Any = None) -> Link:
        node = self._node(source.shader, within)
        if isinstance(node, mx.Node) and node.getType() != "multioutput":
            return Link(node.getType(), node)
        holder = node.getNodeDef() if isinstance(node, mx.Node) else node
        if not (output := holder and holder.getActiveOutput(source.output)):
            raise InputError(f"{source.shader.GetPath()} has no output '{source.output}'")
        return Link(output.getType(), node, source.output)

    def _set_inputs(self, prim: Any, node: Any) -> None:
        definition, graph = (node.getNodeDef() if isinstance(node, mx.Node) else None) or node, self._graph
        inputs = {name: (port, source) for name, port, source in inputs_of(self._stage, prim)}
        if is_texture := _id(prim) == "UsdUVTexture":
            own = {name: inputs.pop(name, (None, Source()))[1] for name in ("wrapS", "wrapT", "sourceColorSpace")}
        for name, (port, source) in inputs.items():
            if not (declared := definition.getActiveInput(name)):
                if (source.shader or source.attribute) and prim != self._material:
                    self._warnings.append(f"{prim.GetPath()} has no input '{name}', so that is left out")
            elif source.shader:
                link = self._link(source, node.getParent())
                if link.node.getParent() != node.getParent():
                    raise InputError(f"{port.GetPath()} is connected across the edge of a MaterialX node graph")
                graph.set(node, name, graph.converted(link, declared.getType(), node.getParent()))
            else:
                self._set_value(node, declared, port, source.attribute)
        if is_texture:
            self._finish_texture(node, {name: value_of(self._stage, each.attribute) for name, each in own.items()})

    def _set_value(self, node: Any, declared: Any, port: Any, attribute: Any) -> None:
        name, type_, value = declared.getName(), declared.getType(), value_of(self._stage, attribute)
        if isinstance(value, str) and value in (words := declared.getAttribute("enum").replace(" ", "").split(",")):
            value = value if type_ in _TEXT_TYPES else words.index(value)
        if value is not None and (value != "" or type_ in _TEXT_TYPES):
            if isinstance(value, str) != (type_ in _TEXT_TYPES):
                raise InputError(f"{port.GetPath()} must be a {type_}, not {value!r:.60}")
            self._graph.set(node, name, Value(type_, value))
        space = next(filter(None, (each.GetColorSpace() for each in (attribute, port) if each)), "")
        if space and node.getInput(name):
            node.getInput(name).setColorSpace(_SPACES.get(space.lower(), space))

    def _finish_texture(self, node: Any, given: dict[str, Any]) -> None:
        """Unless it is told otherwise, UsdUVTexture takes its wrapping and its colour space from the file."""
        import OpenImageIO

        port = node.getInput("file")
        path = port.getValueString() if port else ""
        image = OpenImageIO.ImageInput.open(file) if (file := first_file(path)) else None
        spec = image.spec() if image else OpenImageIO.ImageSpec()
        # With no coordinates it reads the very corner, where black would dim what is meant as a flat colour.
        if is_flat := not node.getInput("st"):
            self._graph.set(node, "st", Value("vector2", 0))
            self._warnings.append(f"nothing is connected to the 'st' of {node.getName()}, so it gives one colour")
        unspoken = "clamp" if is_flat or "<UDIM>" in path else "black"
        in_file = spec.get_string_attribute("wrapmodes").split(",")
        for name, own in ("wrapS", in_file[0]), ("wrapT", in_file[-1]):
            if (wrap := given[name] or "useMetadata") not in (*_WRAPS, "useMetadata"):
                self._warnings.append(f"{wrap!r:.40} is no way to wrap, and is taken as useMetadata")
            self._graph.set(node, name, _WRAPS.get(wrap) or _WRAPS.get(own, unspoken))
        if port and (space := _SPACES.get(str(given["sourceColorSpace"]).lower())):
            port.setColorSpace(space)
        elif port and not port.hasColorSpace():
            port.setColorSpace(SRGB if spec.format == OpenImageIO.UINT8 and spec.nchannels >= 3 else RAW)
