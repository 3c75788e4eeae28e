"""Groups and renderers as plain data, by which a resumed job sees whether they have changed."""

from __future__ import annotations

from typing import Any

from batchshade.api import Group
from batchshade.ir import oso
from batchshade.runtime.renderer import Renderer
from batchshade.textures import Textures


def group_inputs(group: Group) -> Any:
    network = group.network
    return group.to_text(), network.entry_layers, [oso.write(layer.program) for layer in network.layers]


def renderer_inputs(renderer: Renderer) -> Any:
    """Its plain values. What the methods of a subclass compute cannot be known."""
    return renderer.transforms, renderer.attributes, renderer.color_space, textures_inputs(renderer.textures)


def textures_inputs(textures: Textures) -> Any:
    """The arrays that were given. Files are noted as they are read."""
    *_, arrays = textures.__reduce__()
    return textures.working_space, list(arrays)
