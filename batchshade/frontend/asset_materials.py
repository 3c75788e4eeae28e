"""The front end for the materials of glTF, USD and OBJ files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from batchshade.assets.contents import Materials, MaterialXFile, OslLayer, OslNetwork
from batchshade.assets.mesh_parts import composed, warn
from batchshade.errors import InputError, did_you_mean
from batchshade.frontend import osl
from batchshade.ir.network import Network
from batchshade.ir.shader import Program

# Gives the program of a shader's file or name, which it looks for in some folders.
Finder = Callable[[str, Sequence[str]], Program]


def compiled(file: str, materials: Materials, name: str, folders: Sequence[str], find: Finder) -> Program | Network:
    """With no name it is the first, as for a MaterialX document."""
    name = _chosen(file, list(materials), name)
    material, beside = materials[name](), [os.path.dirname(file) or ".", *folders]
    if isinstance(material, MaterialXFile):
        return find(f"{material.file}#{material.name}", beside)
    for message in material.warnings:
        warn(file, f"the material '{name}': {message}")
    if not isinstance(material, OslNetwork):
        from batchshade.frontend import materialx

        # The document is in no file, so it is named for the asset and its material, and lies beside the asset.
        label = f"{file}#{name.replace('/', '.').replace(os.sep, '.')} (as MaterialX)"
        return materialx.load(label, "", folders, text=material.text)
    try:
        return _network(name, material, beside, find)
    except InputError as error:
        raise InputError(f"cannot load the material '{name}' of '{file}': {error}") from None


def _chosen(file: str, names: list[str], wanted: str) -> str:
    if not names:
        raise InputError(f"'{file}' has no materials")
    if not wanted:
        if others := ", ".join(names[1:]):
            message = f"using '{names[0]}'; write {os.path.basename(file)}#NAME for one of {others:.500}"
            warn(file, message)
        return names[0]
    # A USD material may be asked for by its path, though it goes by its last word.
    for spelling in wanted, wanted.rpartition("/")[2] if wanted.startswith("/") else wanted:
        if found := next((each for each in names if composed(each) == composed(spelling)), None):
            return found
    hint = did_you_mean(wanted, names) or f"; it has {', '.join(names):.500}"
    raise InputError(f"'{file}' has no material '{wanted}'{hint}")


def _network(name: str, material: OslNetwork, folders: list[str], find: Finder) -> Network:
    def program(layer: OslLayer) -> Program:
        if layer.source:
            return osl.compile_source(layer.source, layer.shader, include_dirs=folders).program
        if os.path.splitext(layer.shader)[1].lower() not in ("", ".osl", ".oso"):  # loading a .py file would run it
            raise InputError(f"'{layer.shader}' is not an OSL shader")
        return find(layer.shader, folders)

    network = Network(name.strip("/").replace("/", "_"))
    for layer in material.layers:
        instance = network.add(program(layer), layer.name)
        for parameter, value in layer.values.items():
            instance.set(parameter, value)
    for connection in material.connections:
        network.connect(*connection)
    return network
