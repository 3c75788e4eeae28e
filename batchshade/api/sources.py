"""Whatever a user has in hand, as a group."""

from __future__ import annotations

import os

from batchshade.api.group import Group
from batchshade.api.layer import Layer
from batchshade.api.shader import Shader, load, load_group
from batchshade.support.files import FilePath

Source = Group | Shader | Layer | FilePath
GROUP_EXTENSION = ".oslgroup"


def as_group(source: Source) -> Group:
    if isinstance(source, str | os.PathLike):
        source = load_group(source) if os.fspath(source).lower().endswith(GROUP_EXTENSION) else load(source)
    layer = source.layer() if isinstance(source, Shader) else source
    return layer if isinstance(layer, Group) else Group(layer)
