"""How many lanes a kernel keeps in flight."""

from __future__ import annotations

from collections.abc import Sequence

from batchshade.jit.target import Target
from batchshade.lanes.graph import Function, Node


def choose_width(function: Function, varying_params: Sequence[Node], target: Target) -> int:
    return 2 * target.register_lanes
