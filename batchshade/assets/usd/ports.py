"""Where the inputs of UsdShade's shaders get their values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from pxr import Sdf, UsdShade

from batchshade.assets.usd.paths import found_beside
from batchshade.assets.usd.stage import Stage
from batchshade.errors import InputError

MAX_DEPTH = 200


class Source(NamedTuple):
    """A `shader` and the name of its `output`; or the `attribute` that holds a value; or nothing."""

    shader: Any = None
    output: str = ""
    attribute: Any = None


def source_of(stage: Stage, port: Any) -> Source:
    """Follows connections through the ports of materials and node graphs. The outermost value wins."""
    valued = None
    for _ in range(MAX_DEPTH):
        if not port:
            return Source(attribute=valued)
        valued = port if port.HasAuthoredValue() else valued
        if not (targets := port.GetConnections()):
            return Source(attribute=valued)
        if not (owner := stage.usd.GetPrimAtPath(targets[0].GetPrimPath())):
            stage.warn(f"{port.GetPath()} is connected to {targets[0]}, which does not exist, so that is left out")
            return Source(attribute=valued)
        if not owner.IsA(UsdShade.NodeGraph) and not targets[0].name.startswith("inputs:"):
            return Source(owner, targets[0].name.removeprefix("outputs:"))
        port = owner.GetAttribute(targets[0].name)
    raise InputError(f"the connections of {port.GetPath()} form a cycle")


def inputs_of(stage: Stage, prim: Any) -> Iterator[tuple[str, Any, Source]]:
    """The name, the attribute and the source of each input that the file speaks of."""
    for port in prim.GetAuthoredAttributes():
        if port.GetName().startswith("inputs:"):
            yield port.GetName().removeprefix("inputs:"), port, source_of(stage, port)


def value_of(stage: Stage, attribute: Any) -> Any:
    """A string, a number or nested lists; None if there is none. The path of a file is made absolute."""
    value = attribute.Get(stage.time) if attribute else None
    if isinstance(value, Sdf.AssetPath):
        return _path(stage, attribute, value)
    return value if value is None or isinstance(value, str) else np.asarray(value).tolist()


def _path(stage: Stage, attribute: Any, asset: Any) -> str:
    """USD resolves only a file that exists, and so not a set of UDIMs."""
    if asset.resolvedPath or not asset.path:
        return stage.on_disk(asset.resolvedPath)
    specs = attribute.GetPropertyStack(stage.time)
    layer = next((each for each in specs if each.HasDefaultValue()), specs[0]).layer
    anchor = layer.realPath
    if anchor.lower().endswith(".usdz"):
        anchor = f"{anchor}[layer]"
    return found_beside(asset.path, stage.on_disk(anchor), stage.file)
