"""Groups and renderers as plain data, by which a resumed job sees whether they have changed."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Sequence
from typing import Any

from batchshade.api import Group
from batchshade.errors import InputError
from batchshade.frontend import saved_group
from batchshade.runtime.renderer import Renderer
from batchshade.support.files import read_text, stamp_of
from batchshade.textures import PointCloud, Textures
from batchshade.tiles.user_code import described


def common_inputs(groups: Sequence[Group], textures: Textures) -> dict[str, Any]:
    """What every job depends on. The files that shaders name are noted later, as they are read."""
    *_, given = textures.__reduce__()
    # A cloud also holds its search tree, once it has been searched.
    values = {name: value.attributes if isinstance(value, PointCloud) else value for name, value in given}
    return {
        "the shaders": [(saved_group.write(group.network, {}), _options(group)) for group in groups],
        "the glue": described([group.options.glue for group in groups]),
        "the arrays and point clouds given as textures": (textures.working_space, sorted(values.items())),
        "the OpenColorIO configuration": [os.environ.get("OCIO"), *map(stamp_of, color_files())],
    }


def operations_in(groups: Sequence[Group]) -> set[str]:
    return {each.op for group in groups for layer in group.network.layers for each in layer.program.code}


def renderer_inputs(renderer: Renderer) -> Any:
    """Its plain values, and the code of a subclass."""
    units = renderer.meters_per_unit, renderer.seconds_per_unit, renderer.frames_per_second
    methods = {name: value for name, value in vars(renderer).items() if callable(value)}
    return renderer.transforms, renderer.attributes, renderer.color_space, units, described((type(renderer), methods))


def renderer_state(renderer: Renderer) -> dict[str, Any]:
    """The attributes that a subclass adds. A counter or a cache among them may change with no effect on the tiles."""
    usual = vars(Renderer(textures=renderer.textures))
    added = {name: value for name, value in vars(renderer).items() if name not in usual}
    return {f"the renderer's attribute '{name}'": described(value) for name, value in added.items()}


def color_config() -> str:
    """The text of the file that `$OCIO` names, or else its value, which may name a built-in configuration."""
    try:
        return read_text(name := os.environ.get("OCIO", ""))
    except InputError:
        return name


def color_files() -> list[str]:
    """That file, and each place where it may find one of its lookup tables."""
    config, text = os.environ.get("OCIO", ""), color_config()
    search_path = "".join(re.findall(r"^search_path:(.*(?:\n\s*- .*)*)", text, re.MULTILINE))
    folders = [each.strip(" \"'") for each in re.split(r"\n\s*- |[:,\[\]]", search_path)]
    tables = [each.strip(" \"'") for each in re.findall(r"\bsrc: *([^,}\n]+\.[^,}\n]+)", text)]
    places = (os.path.join(*each) for each in itertools.product([os.path.dirname(config)], ["", *folders], tables))
    return [config, *dict.fromkeys(map(os.path.expandvars, places))]


def _options(group: Group) -> Any:
    return group.options.checks, group.options.lazy
