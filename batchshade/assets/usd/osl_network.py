"""A UsdShade network of OSL shaders, as layers and connections."""

from __future__ import annotations

from typing import Any

from batchshade.assets.contents import OslLayer, OslNetwork
from batchshade.assets.usd.ports import MAX_DEPTH, inputs_of, value_of
from batchshade.assets.usd.stage import Stage
from batchshade.errors import InputError


def osl_network(stage: Stage, surface: Any, displacement: Any) -> OslNetwork:
    layers, connections, names = dict[Any, OslLayer](), list[tuple[str, str, str, str]](), set[str]()

    def add(prim: Any, chain: tuple[Any, ...]) -> str:
        if (path := prim.GetPath()) in chain or len(chain) > MAX_DEPTH:
            raise InputError(f"the connections of {path} form a cycle, or are more than {MAX_DEPTH} deep")
        if path not in layers:
            name, values = prim.GetName(), {}
            while name in names:
                name += "_"
            names.add(name)
            for key, _, source in inputs_of(stage, prim):
                if source.shader:
                    connections.append((add(source.shader, (*chain, path)), source.output, name, key))
                elif (value := value_of(stage, source.attribute)) is not None:
                    values[key] = value
            layers[path] = OslLayer(name, *_code(stage, prim), values)
        return layers[path].name

    add(surface, ())
    warnings = (f"its displacement {displacement.GetPath()} is left out",) if displacement else ()
    return OslNetwork(list(layers.values()), connections, warnings)


def _code(stage: Stage, prim: Any) -> tuple[str, str]:
    """The shader's file or name, and its source if that is written in the layer."""

    def info(name: str) -> str:
        spellings = (f"info:osl:{name}", f"info:OSL:{name}", f"info:{name}")
        return str(next(filter(None, (value_of(stage, prim.GetAttribute(each)) for each in spellings)), ""))

    way = info("implementationSource") or "id"
    if not (code := info(way)) or (way == "sourceAsset" and not code.lower().endswith((".osl", ".oso"))):
        raise InputError(f"{prim.GetPath()} names no shader that is UsdPreviewSurface, MaterialX or OSL")
    return (str(prim.GetPath()), code) if way == "sourceCode" else (code, "")
