"""Open Shading Language from Python."""

import importlib
from typing import TYPE_CHECKING, Any

from batchshade.api import Group, Interactive, Interpolated, Layer, Parameter, Result, Shader, compile, load, load_group
from batchshade.api.shader import shader
from batchshade.errors import CompileError, Error, InputError, ShadeError
from batchshade.runtime.batch import Batch
from batchshade.runtime.closure_tables import ClosureTable, ClosureTables
from batchshade.runtime.columns import Dual
from batchshade.runtime.named_values import Typed
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.textures import PointCloud, Textures, Volume
from batchshade.runtime.tracing import Hits, Rays
from batchshade.runtime.transforms import Instances, Motion
from batchshade.stdlib.call import Checks
from batchshade.stdlib.glue import Glue, operation
from batchshade.stdlib.shading_globals import RAY_TYPES

if TYPE_CHECKING:
    from batchshade.baking import Baked, Mesh, bake
    from batchshade.display import Picture, Preview, preview

# These, and the libraries behind them, are imported when first used.
_LAZY = {
    "Baked": "baking",
    "Mesh": "baking",
    "bake": "baking",
    "Picture": "display",
    "Preview": "display",
    "preview": "display",
}

__all__ = [
    "RAY_TYPES",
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


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
