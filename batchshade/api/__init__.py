"""The public objects, and promotion from one engine to the other."""

from batchshade.api.group import Group
from batchshade.api.layer import Interactive, Interpolated, Layer
from batchshade.api.shader import Parameter, Shader, compile, load, load_group
from batchshade.runtime.result import Result

__all__ = [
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
]
