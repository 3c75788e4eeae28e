"""Orders straight-line code so that independent chains overlap.

A library body is mostly one long chain, of a hash's rounds or a polynomial's terms. A processor looks too few
instructions ahead to find the next chain by itself, and LLVM orders code to save registers, not time.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Sequence

from batchshade.lanes.graph import Compound, Function, Node, Statement, walk
from batchshade.lanes.primitives import PRIMITIVES

_LOOKAHEAD = 100  # statements; reaching further keeps more values alive than it gains
# In fifths of a cycle: how long a result takes, and how soon the next statement can start, on two registers of lanes.
_LATENCIES = {"div": 60, "sqrt": 75, "fma": 20, "gather": 20, "bits": 0, "from_bits": 0} | dict.fromkeys(
    ("mul", "floor", "ceil", "trunc", "rint", "to_int", "to_float", "pick"), 15
)
_FLOAT_SUM, _SIMPLE, _ISSUE = 15, 5, 3


def interleave(function: Function) -> Function:
    """Reorders the function's own statements."""
    function.body = _block(function.body)
    return function


def idle_cycles(block: Sequence[Statement]) -> float:
    """By how much the longest chain through the block outlasts the time to start all its statements."""
    finished: dict[Statement, int] = {}
    for node in filter(_is_plain, walk(block)):
        finished[node] = _latency(node) + max((finished.get(arg, 0) for arg in node.args), default=0)
    return (max(finished.values(), default=0) - _ISSUE * len(finished)) / _SIMPLE


def _block(block: Sequence[Statement]) -> list[Statement]:
    reordered: list[Statement] = []
    for is_plain, run in itertools.groupby(block, _is_plain):
        reordered += (_scheduled if is_plain else list)(list(run))
    for statement in reordered:
        if isinstance(statement, Compound):
            statement.body = _block(statement.body)
    return reordered


def _is_plain(statement: Statement) -> bool:
    return isinstance(statement, Node) and (statement.op in PRIMITIVES or statement.op in ("gather", "record"))


def _latency(node: Statement) -> int:
    assert isinstance(node, Node)
    return _LATENCIES.get(node.op, _FLOAT_SUM if node.kind == "f" and node.op in ("add", "sub") else _SIMPLE)


def _scheduled(nodes: list[Statement]) -> list[Statement]:
    """Each turn takes the earliest statement whose arguments have arrived, or waits for the first that will have."""
    places = {node: place for place, node in enumerate(nodes)}
    readers: list[list[int]] = [[] for _ in nodes]
    # A statement also waits for a turn to pass for each one before it, beyond the lookahead.
    missing = [int(place >= _LOOKAHEAD) for place in range(len(nodes))]
    for place, node in enumerate(nodes):
        for arg in node.args:
            if arg in places:
                readers[places[arg]].append(place)
                missing[place] += 1
    arrival, now, order = [0] * len(nodes), 0, list[Statement]()
    ready, waiting = [place for place, count in enumerate(missing) if not count], list[tuple[int, int]]()

    def release(place: int, time: int) -> None:
        arrival[place], missing[place] = max(arrival[place], time), missing[place] - 1
        if not missing[place]:
            heapq.heappush(waiting, (arrival[place], place))

    while ready or waiting:
        now = now if ready else max(now, waiting[0][0])
        while waiting and waiting[0][0] <= now:
            heapq.heappush(ready, heapq.heappop(waiting)[1])
        place = heapq.heappop(ready)
        latency = _latency(nodes[place])
        for reader in readers[place]:
            release(reader, now + latency)
        if len(order) + _LOOKAHEAD < len(nodes):
            release(len(order) + _LOOKAHEAD, now)
        order.append(nodes[place])
        now += min(latency, _ISSUE)
    return order
