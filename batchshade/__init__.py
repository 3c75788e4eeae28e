"""Open Shading Language from Python.

Each public name is imported when it is first used, so that a program or a command loads only the parts that it runs.
"""

import importlib
from typing import TYPE_CHECKING, Any

from batchshade.support.displayed import Displayed

if TYPE_CHECKING:
    from batchshade.api import (
        Group,
        Interactive,
        Interpolated,
        Layer,
        Parameter,
        Result,
        Shader,
        compile,
        load,
        load_group,
    )
    from batchshade.api.asset import Asset
    from batchshade.api.shader import shader
    from batchshade.baking import Baked, Mesh, bake
    from batchshade.display import Picture, Preview, preview
    from batchshade.errors import CompileError, Error, InputError, ShadeError
    from batchshade.runtime.batch import Batch
    from batchshade.runtime.closure_tables import ClosureTable, ClosureTables
    from batchshade.runtime.columns import Dual
    from batchshade.runtime.named_values import Typed
    from batchshade.runtime.renderer import Renderer
    from batchshade.runtime.tracing import Hits, Rays
    from batchshade.runtime.transforms import Instances, Motion
    from batchshade.stdlib.call import Checks
    from batchshade.stdlib.glue import Glue, operation
    from batchshade.stdlib.shading_globals import RAY_TYPES
    from batchshade.textures import PointCloud, Textures, Volume

_NAMES_IN = {
    "api": (
        "Group",
        "Interactive",
        "Interpolated",
        "Layer",
        "Parameter",
        "Result",
        "Shader",
        "compile",
        "load",
        "load_group",
    ),
    "api.asset": ("Asset",),
    "api.shader": ("shader",),
    "baking": ("Baked", "Mesh", "bake"),
    "display": ("Picture", "Preview", "preview"),
    "errors": ("CompileError", "Error", "InputError", "ShadeError"),
    "runtime.batch": ("Batch",),
    "runtime.closure_tables": ("ClosureTable", "ClosureTables"),
    "runtime.columns": ("Dual",),
    "runtime.named_values": ("Typed",),
    "runtime.renderer": ("Renderer",),
    "textures": ("PointCloud", "Textures", "Volume"),
    "runtime.tracing": ("Hits", "Rays"),
    "runtime.transforms": ("Instances", "Motion"),
    "stdlib.call": ("Checks",),
    "stdlib.glue": ("Glue", "operation"),
    "stdlib.shading_globals": ("RAY_TYPES",),
}
__all__ = [
    "RAY_TYPES",
    "Asset",
    "Baked",
    "Batch",
    "Checks",
    "ClosureTable",
    "ClosureTables",
    "CompileError",
    "Dual",
    "Error",
    "Glue",
    "Group",
    "Hits",
    "InputError",
    "Instances",
    "Interactive",
    "Interpolated",
    "Layer",
    "Mesh",
    "Motion",
    "Parameter",
    "Picture",
    "PointCloud",
    "Preview",
    "Rays",
    "Renderer",
    "Result",
    "ShadeError",
    "Shader",
    "Textures",
    "Typed",
    "Volume",
    "bake",
    "compile",
    "load",
    "load_group",
    "operation",
    "preview",
    "shader",
]


def _html_of(shown: Any) -> str:
    from batchshade.display.notebook import html_of

    return html_of(shown)


Displayed.html_of = _html_of


def __getattr__(name: str) -> Any:
    if name == "lib":
        return importlib.import_module(f"{__name__}.lib")
    for module, names in _NAMES_IN.items():
        if name in names:
            return globals().setdefault(name, getattr(importlib.import_module(f"{__name__}.{module}"), name))
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted(__all__)
