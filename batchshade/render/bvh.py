"""A bounding volume hierarchy for triangles: eight children to a node, split by the surface area heuristic.

A node has a row of eight for the low and high side of each axis, then one of links. A link is a node's number, or the
complement of a leaf's first triangle times eight plus its count.
"""

from __future__ import annotations

import functools
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from batchshade.api.intrinsics import compiled, inlined, intrinsic, lowest_bit, splat
from batchshade.assets.mesh_parts import bounds
from batchshade.render.records import DEAD, SHADOW

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]

_CHILDREN, _LINKS, _LEAF, _BINS = 8, 6, 3, 16
# Deeper than this, runs are halved whatever their shape, which bounds the stack of a traversal.
_DEEPEST_BY_AREA, _STACK = 24, 512
_FAR = np.float32(1e30)
# A ray ignores what is nearer than this times its origin's size, and triangles overlap by the other.
NEAREST, _OVERLAP = np.float32(2e-6), np.float32(1e-5)


def build(corners: Floats) -> tuple[Floats, Floats, Ints]:
    """The nodes, each triangle's corner and two edges in the leaves' order, and that order."""
    (low, high), slack = bounds(corners), 1e-6 * abs(corners).max(axis=(1, 2))[:, None]
    boxes = np.stack([low - slack, high + slack], axis=2).reshape(-1, 6)
    order = np.arange(len(corners), dtype=np.int32)
    # Pages that are never written cost nothing.
    nodes, runs = np.empty((len(corners), _LINKS + 1, _CHILDREN), np.float32), np.empty((len(corners), 3), np.int32)
    used = _build(boxes, order, nodes, nodes.view(np.int32), runs)
    triangles = corners[order]
    triangles[:, 1:] -= triangles[:, :1]
    return nodes[:used].copy(), triangles.reshape(-1, 9), order


@compiled
def _clear(box: Floats) -> None:
    for side in range(6):
        box[side] = -_FAR if side & 1 else _FAR


@compiled
def _grow(box: Floats, other: Floats) -> Any:
    """Gives half of its new area."""
    for side in range(0, 6, 2):
        box[side], box[side + 1] = min(box[side], other[side]), max(box[side + 1], other[side + 1])
    x, y, z = np.float64(box[1] - box[0]), np.float64(box[3] - box[2]), np.float64(box[5] - box[4])
    return x * y + y * z + z * x


@compiled
def _split(boxes: Floats, order: Ints, start: int, stop: int, bins: Floats, counts: Ints, costs: Any) -> Any:
    """Rearrange a run into two, along the axis on which its centres are widest, and give where the second starts."""
    axis, least, width = 0, 0.0, 0.0
    for side in range(0, 6, 2):
        low, high = np.inf, -np.inf
        for at in range(start, stop):
            center = boxes[at, side] + boxes[at, side + 1]
            low, high = min(low, center), max(high, center)
        if high - low > width:
            axis, least, width = side, low, high - low
    if width == 0:
        return (start + stop) // 2
    scale = _BINS * 0.9999 / width
    for number in range(_BINS + 2):
        _clear(bins[number])
        counts[number] = 0
    for at in range(start, stop):
        number = int((boxes[at, axis] + boxes[at, axis + 1] - least) * scale)
        counts[number] += 1
        _grow(bins[number], boxes[at])
    below = above = 0
    for number in range(_BINS - 1):
        below += counts[number]
        costs[number] = below * _grow(bins[_BINS], bins[number])
    best = _BINS - 2
    for number in range(_BINS - 2, -1, -1):
        above += counts[number + 1]
        costs[number] += above * _grow(bins[_BINS + 1], bins[number + 1])
        best = number if costs[number] < costs[best] else best
    middle = start
    for at in range(start, stop):
        if int((boxes[at, axis] + boxes[at, axis + 1] - least) * scale) <= best:
            order[at], order[middle] = order[middle], order[at]
            for side in range(6):
                boxes[at, side], boxes[middle, side] = boxes[middle, side], boxes[at, side]
            middle += 1
    return middle


@compiled
def _build(boxes: Floats, order: Ints, nodes: Floats, links: Ints, runs: Ints) -> Any:
    """Breadth first. `runs` has each node's first triangle, its end and its depth. Gives the number of nodes."""
    bins, counts = np.empty((_BINS + 2, 6), np.float32), np.empty(_BINS + 2, np.int32)
    costs, ends, box = np.empty(_BINS), np.empty(_CHILDREN + 1, np.int64), bins[0]
    runs[0, 0], runs[0, 1], runs[0, 2] = 0, len(order), 0
    node, used = 0, 1
    while node < used:
        ends[0], ends[1], children = runs[node, 0], runs[node, 1], 1
        while children < _CHILDREN:
            longest = 0
            for child in range(children):
                longest = child if ends[child + 1] - ends[child] > ends[longest + 1] - ends[longest] else longest
            start, stop = ends[longest], ends[longest + 1]
            if stop - start <= 1:
                break
            for child in range(children, longest, -1):
                ends[child + 1] = ends[child]
            is_deep = runs[node, 2] > _DEEPEST_BY_AREA
            ends[longest + 1] = (
                (start + stop) // 2 if is_deep else _split(boxes, order, start, stop, bins, counts, costs)
            )
            children += 1
        for child in range(_CHILDREN):
            start, stop = ends[min(child, children)], ends[min(child + 1, children)]
            _clear(box)
            for at in range(start, stop):
                _grow(box, boxes[at])
            for side in range(6):
                nodes[node, side, child] = box[side]
            links[node, _LINKS, child] = ~(8 * start + stop - start)
            if stop - start > _LEAF:
                links[node, _LINKS, child] = used
                runs[used, 0], runs[used, 1], runs[used, 2] = start, stop, runs[node, 2] + 1
                used += 1
        node += 1
    return used


@intrinsic
def _entered(context: Any, node: Any, origin: Any, inverse: Any, limit: Any, distances: Any) -> Any:
    """A bit for each child whose box the ray enters before `limit`. Writes where at the address `distances`."""

    def emit(context: Any, code: Any, signature: Any, args: Any) -> Any:
        node, origin, inverse, limit, distances = args
        eight, spread = ir.VectorType(ir.FloatType(), _CHILDREN), functools.partial(splat, code, count=_CHILDREN)
        span = [eight(None), spread(limit)]
        for axis in range(3):
            start, scale = code.extract_value(origin, axis), code.extract_value(inverse, axis)
            is_backward = code.fcmp_ordered("<", scale, scale.type(0))
            for end, keeps in enumerate("><"):
                row = code.select(
                    is_backward, *(node.type(4 * _CHILDREN * (2 * axis + side)) for side in (1 - end, end))
                )
                sides = code.load(code.inttoptr(code.add(node, row), eight.as_pointer()), align=4)
                reached = code.fmul(code.fsub(sides, spread(start)), spread(scale))
                span[end] = code.select(code.fcmp_ordered(keeps, reached, span[end]), reached, span[end])
        code.store(span[0], code.inttoptr(distances, eight.as_pointer()), align=4)
        return code.zext(code.bitcast(code.fcmp_ordered("<=", *span), ir.IntType(_CHILDREN)), node.type)

    return numba.int64(numba.int64, origin, inverse, numba.float32, numba.int64), emit


@inlined
def _crossing(rows: Floats, at: int, origin: Any, direction: Any) -> Any:
    """The distance to a triangle, or -1, by Moller and Trumbore."""
    x, y, z = origin[0] - rows[at, 0], origin[1] - rows[at, 1], origin[2] - rows[at, 2]
    ax, ay, az, bx, by, bz = rows[at, 3], rows[at, 4], rows[at, 5], rows[at, 6], rows[at, 7], rows[at, 8]
    dx, dy, dz = direction
    px, py, pz = dy * bz - dz * by, dz * bx - dx * bz, dx * by - dy * bx
    qx, qy, qz = y * az - z * ay, z * ax - x * az, x * ay - y * ax
    scale = np.float32(1) / (ax * px + ay * py + az * pz)
    a, b = (x * px + y * py + z * pz) * scale, (dx * qx + dy * qy + dz * qz) * scale
    is_inside = (a >= -_OVERLAP) & (b >= -_OVERLAP) & (a + b <= np.float32(1) + _OVERLAP)
    return (bx * qx + by * qy + bz * qz) * scale if is_inside else np.float32(-1)


@compiled
def traverse(
    nodes: Floats,
    triangles: Floats,
    first: int,
    origins: Floats,
    directions: Floats,
    distances: Floats,
    primitives: Ints,
    sources: Ints,
    kinds: Ints,
    count: int,
) -> None:
    """End rays at any nearer triangle, and kill the shadow rays that meet one. Triangles are numbered from `first`."""
    links, base, one = nodes.view(np.int32), np.int64(nodes.ctypes.data), np.float32(1)
    stack, entries, near = np.empty(_STACK, np.int32), np.empty(_STACK, np.float32), np.empty(_CHILDREN, np.float32)
    for ray in range(count):
        if kinds[ray] == DEAD:
            continue
        origin = origins[0, ray], origins[1, ray], origins[2, ray]
        direction = directions[0, ray], directions[1, ray], directions[2, ray]
        inverse = one / direction[0], one / direction[1], one / direction[2]
        limit, least = min(distances[ray], _FAR), NEAREST * (abs(origin[0]) + abs(origin[1]) + abs(origin[2]))
        stack[0], entries[0], depth = 0, 0, 1
        while depth:
            depth -= 1
            link = stack[depth]
            if entries[depth] > limit:
                continue
            if link < 0:
                for at in range(~link >> 3, (~link >> 3) + (~link & 7)):
                    distance = _crossing(triangles, at, origin, direction)
                    if least < distance < limit and first + at != sources[ray] and first + at != primitives[ray]:
                        limit, distances[ray], primitives[ray] = distance, distance, first + at
                        if kinds[ray] == SHADOW:
                            kinds[ray], depth = DEAD, 0
                continue
            bottom, children = depth, _entered(base + link * nodes.strides[0], origin, inverse, limit, near.ctypes.data)
            while children:
                child, at = lowest_bit(children), depth
                while at > bottom and entries[at - 1] < near[child]:
                    stack[at], entries[at], at = stack[at - 1], entries[at - 1], at - 1
                stack[at], entries[at] = links[link, _LINKS, child], near[child]
                children, depth = children & (children - 1), depth + 1
