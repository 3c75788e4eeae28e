"""The one file that `bake` or `stats` is given."""

from __future__ import annotations

import os

from batchshade import frontend
from batchshade.api import Group, load, load_group
from batchshade.api.sources import GROUP_EXTENSION, as_group


def group_in(source: str, folders: list[str]) -> Group:
    """`folders` are searched for shaders and for includes."""
    if source.lower().endswith(GROUP_EXTENSION):
        return load_group(source, search_paths=folders)
    return as_group(load(source if os.path.isfile(source) else frontend.find(source, folders), include_dirs=folders))
