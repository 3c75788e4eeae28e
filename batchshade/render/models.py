"""The materials that a model brings, made ready for the path tracer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from batchshade.api import Group, compile
from batchshade.api.asset import Asset
from batchshade.api.sources import as_group
from batchshade.frontend.rsl.closures import for_path_tracing
from batchshade.render.scene import Material

_PLAIN = "surface plain(color color_0 = 0.5 [[ int lockgeom = 0 ]]) { Ci = color_0 * diffuse(N); }"


class OwnMaterials:
    """Each is compiled when a part first needs it. `options` are given to every `Group`."""

    def __init__(self, asset: Asset, options: Mapping[str, Any]) -> None:
        self._asset, self._options, self._made = asset, options, dict[str, Material | None]()

    def get(self, name: str) -> Material | None:
        if name not in self._made:
            is_there = name and name in self._asset.materials
            self._made[name] = (
                _material(name, as_group(self._asset.material(name)), self._options) if is_there else None
            )
        return self._made[name]


def plain_material(options: Mapping[str, Any]) -> Material:
    """For a part that has none: matte, in its vertex colours or else grey."""
    return _material("plain", as_group(compile(_PLAIN)), options)


def _material(name: str, group: Group, options: Mapping[str, Any]) -> Material:
    group.network.name = name
    return Material(name, Group.from_network(for_path_tracing(group.network), **options))
