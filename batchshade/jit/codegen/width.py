"""How many lanes a kernel keeps in flight."""

from __future__ import annotations

from batchshade.jit.codegen.target import Target
from batchshade.lanes.builder import LOCAL_MEMORY_OPS
from batchshade.lanes.graph import Call, Function, Loop, Node, function_size, walk
from batchshade.optimize.interleave import idle_cycles

WIDTHS = (1, 4, 8, 16, 32, 64)
_MAX_WIDENED = 1000  # statements, as twice the lanes take LLVM twice the time
_MIN_IDLE_CYCLES = 15  # a round; with fewer, the lanes that wait for a wider packet to finish cost more
_WIDEST = 32


def width_for(function: Function, target: Target) -> int:
    """Two registers hide most latency. Four pay where each round of a loop is one long chain, as in a ray march."""
    usual = 2 * target.register_lanes
    if 2 * usual > _WIDEST or function_size(function) > _MAX_WIDENED:
        return usual
    statements = list(walk(function.body))
    # Calls and arrays keep values in memory, which then is the limit.
    if any(isinstance(each, Call) or (isinstance(each, Node) and each.op in LOCAL_MEMORY_OPS) for each in statements):
        return usual
    idle = [idle_cycles(each.body) for each in statements if isinstance(each, Loop)]
    return 2 * usual if idle and min(idle) >= _MIN_IDLE_CYCLES else usual
