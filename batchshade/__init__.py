"""Open Shading Language from Python."""

from batchshade.api import Group, Interactive, Interpolated, Layer, Parameter, Result, Shader, compile, load, load_group
from batchshade.errors import CompileError, Error, InputError, ShadeError
from batchshade.runtime.batch import Batch
from batchshade.runtime.closure_tables import ClosureTable, ClosureTables
from batchshade.runtime.columns import Dual
from batchshade.runtime.named_values import Typed
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.textures import PointCloud, Textures, Volume
from batchshade.runtime.tracing import Hits, Rays
from batchshade.runtime.transforms import Motion
from batchshade.stdlib.call import Checks
from batchshade.stdlib.glue import Glue, operation
from batchshade.stdlib.shading_globals import RAY_TYPES

__all__ = [
    "RAY_TYPES",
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
    "Interactive",
    "Interpolated",
    "Layer",
    "Motion",
    "Parameter",
    "PointCloud",
    "Rays",
    "Renderer",
    "Result",
    "ShadeError",
    "Shader",
    "Textures",
    "Typed",
    "Volume",
    "compile",
    "load",
    "load_group",
    "operation",
]
