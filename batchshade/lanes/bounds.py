"""The range that an integer is certain to lie in, which settles most checks of an index."""

from __future__ import annotations

from batchshade.lanes.graph import Node

Bounds = tuple[int, int]  # the least and the greatest
ANY: Bounds = (-(2**31), 2**31 - 1)


def bounds(x: Node, depth: int = 5) -> Bounds:
    if x.op == "const":
        return int(x.data), int(x.data)
    if not depth or x.op not in ("select", "min", "max", "add", "sub", "and", "rem", "ushr"):
        return ANY
    (a_low, a_high), (b_low, b_high) = bounds(x.args[-2], depth - 1), bounds(x.args[-1], depth - 1)
    match x.op:
        case "select":
            return min(a_low, b_low), max(a_high, b_high)
        case "min":
            return min(a_low, b_low), min(a_high, b_high)
        case "max":
            return max(a_low, b_low), max(a_high, b_high)
        case "add" | "sub":
            low, high = (a_low + b_low, a_high + b_high) if x.op == "add" else (a_low - b_high, a_high - b_low)
            return (low, high) if ANY[0] <= low and high <= ANY[1] else ANY
        case "and" if b_low >= 0:
            return 0, b_high
        case "rem" if b_low > 0:
            return 0 if a_low >= 0 else 1 - b_high, b_high - 1
        case "ushr" if 0 < b_low == b_high < 32:
            return 0, 2 ** (32 - b_low) - 1
    return ANY
