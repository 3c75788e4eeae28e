"""Groups and renderers as plain data, by which a resumed job sees whether they have changed."""

from __future__ import annotations

from typing import Any

from batchshade.api import Group
from batchshade.ir import oso
from batchshade.runtime.renderer import Renderer


def group_inputs(group: Group) -> Any:
    network = group.network
    return group.to_text(), network.entry_layers, [oso.write(layer.program) for layer in network.layers]


def renderer_inputs(renderer: Renderer) -> Any:
    """Its plain values. What the methods of a subclass compute cannot be known."""
    _, settings, _, _, arrays = renderer.textures.__reduce__()
    return renderer.transforms, renderer.attributes, renderer.color_space, settings[1:], list(arrays)
