"""A bounding volume hierarchy for triangles: eight children to a node, split by the surface area heuristic.

A node has a row of eight for the low and high side of each axis, then one of links. A link is a node's number, or the
complement of a leaf's first triangle times eight plus its count.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.mesh_parts import bounds
from batchshade.jit.codegen.routine_values import (
    Doubles,
    Floats,
    Ints,
    Longs,
    double,
    lane_bits,
    load,
    local,
    lowest_bit,
    spread,
    store,
    view,
)
from batchshade.jit.compile.machine_code import Routine
from batchshade.render.records import DEAD, SHADOW

_CHILDREN, _LINKS, _LEAF, _BINS = 8, 6, 3, 16
# Deeper than this, runs are halved whatever their shape, which bounds the stack of a traversal.
_DEEPEST_BY_AREA, _STACK = 24, 512
_FAR = 1e30
_NODE = (_LINKS + 1) * _CHILDREN  # words
_AXES, _SIDES = range(3), range(6)
# A ray ignores what is nearer than this times its origin's size, and triangles overlap by the other.
NEAREST, _OVERLAP = 2e-6, 1e-5
_ROUNDING = 1e-6  # of a point that was worked out on a triangle, relative to the numbers used
PROBE_WORDS = 10


def build(corners: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int32]]:
    """The nodes, each triangle's corner and two edges in the leaves' order, and that order."""
    (low, high), slack = bounds(corners), 1e-6 * abs(corners).max(axis=(1, 2))[:, None]
    boxes = np.ascontiguousarray(np.stack([low - slack, high + slack], axis=2), np.float32)
    order = np.arange(len(corners), dtype=np.int32)
    # Pages that are never written cost nothing.
    nodes, runs = np.empty((len(corners), _LINKS + 1, _CHILDREN), np.float32), np.empty((len(corners), 3), np.int32)
    used = arrange(boxes, order, len(order), nodes, runs)
    triangles = corners[order]
    triangles[:, 1:] -= triangles[:, :1]
    return nodes[:used].copy(), np.ascontiguousarray(triangles), order


def _clear(box: Floats) -> None:
    for side in _SIDES:
        box[side] = _FAR * (1 - side % 2 * 2)


def _grow(box: Floats, other: Floats) -> Any:
    """Gives half of its new area."""
    for axis in _AXES:
        box[2 * axis] = min(box[2 * axis], other[2 * axis])
        box[2 * axis + 1] = max(box[2 * axis + 1], other[2 * axis + 1])
    x, y, z = double(box[1] - box[0]), double(box[3] - box[2]), double(box[5] - box[4])
    return x * y + y * z + z * x


def _split(boxes: Floats, order: Ints, start: int, stop: int) -> Any:
    """Rearrange a run into two, along the axis on which its centres are widest, and give where the second starts."""
    bins, counts, costs = local(Floats, 6 * (_BINS + 2)), local(Ints, _BINS + 2), local(Doubles, _BINS)
    widest, least, width = 0, double(0), double(0)
    for axis in range(0, 6, 2):
        low, high = math.inf, -math.inf
        for at in range(6 * start + axis, 6 * stop, 6):
            low, high = min(low, boxes[at] + boxes[at + 1]), max(high, boxes[at] + boxes[at + 1])
        if double(high) - low > width:
            widest, least, width = axis, low, double(high) - low
    if width == 0:
        return (start + stop) // 2
    scale, centers = _BINS * 0.9999 / width, boxes[widest:]
    for number in range(_BINS + 2):
        _clear(bins[6 * number :])
        counts[number] = 0
    for at in range(start, stop):
        own = int((centers[6 * at] + centers[6 * at + 1] - least) * scale)
        counts[own] += 1
        _grow(bins[6 * own :], boxes[6 * at :])
    below = above = 0
    for number in range(_BINS - 1):
        below += counts[number]
        costs[number] = below * _grow(bins[6 * _BINS :], bins[6 * number :])
    best, middle = _BINS - 2, start
    for number in range(_BINS - 2, -1, -1):
        above += counts[number + 1]
        costs[number] += above * _grow(bins[6 * _BINS + 6 :], bins[6 * number + 6 :])
        best = number if costs[number] < costs[best] else best
    for at in range(start, stop):
        if int((centers[6 * at] + centers[6 * at + 1] - least) * scale) <= best:
            order[at], order[middle] = order[middle], order[at]
            for side in _SIDES:
                boxes[6 * at + side], boxes[6 * middle + side] = boxes[6 * middle + side], boxes[6 * at + side]
            middle += 1
    return middle


@Routine
def arrange(boxes: Floats, order: Ints, count: int, nodes: Floats, runs: Ints) -> int:
    """Breadth first. `runs` has each node's first triangle, its end and its depth. Gives the number of nodes."""
    ends, box = local(Longs, _CHILDREN + 1), local(Floats, 6)
    runs[0], runs[1], runs[2] = 0, count, 0
    node, used = 0, 1
    while node < used:
        ends[0], ends[1], depth, children = runs[3 * node], runs[3 * node + 1], runs[3 * node + 2], 1
        while children < _CHILDREN:
            longest = 0
            for child in range(children):
                longest = child if ends[child + 1] - ends[child] > ends[longest + 1] - ends[longest] else longest
            start, stop = ends[longest], ends[longest + 1]
            if stop - start <= 1:
                break
            for child in range(children, longest, -1):
                ends[child + 1] = ends[child]
            ends[longest + 1] = (start + stop) // 2
            if depth <= _DEEPEST_BY_AREA:
                ends[longest + 1] = _split(boxes, order, start, stop)
            children += 1
        links = view(Ints, nodes[node * _NODE + _LINKS * _CHILDREN :])
        for child in range(_CHILDREN):
            start, stop = ends[min(child, children)], ends[min(child + 1, children)]
            _clear(box)
            for at in range(start, stop):
                _grow(box, boxes[6 * at :])
            for side in _SIDES:
                nodes[node * _NODE + side * _CHILDREN + child] = box[side]
            links[child] = ~(8 * start + stop - start)
            if stop - start > _LEAF:
                links[child], runs[3 * used], runs[3 * used + 1], runs[3 * used + 2] = used, start, stop, depth + 1
                used += 1
        node += 1
    return used


def _entered(node: Floats, origin: Any, inverse: Any, limit: float, distances: Floats) -> Any:
    """A bit for each child whose box the ray enters before `limit`. Writes where in `distances`."""
    near, far = spread(Floats, 0, _CHILDREN), spread(Floats, limit, _CHILDREN)
    for axis in _AXES:
        is_backward = inverse[axis] < 0
        near = max(near, (load(node[(2 * axis + is_backward) * _CHILDREN :], _CHILDREN) - origin[axis]) * inverse[axis])
        far = min(
            far, (load(node[(2 * axis + 1 - is_backward) * _CHILDREN :], _CHILDREN) - origin[axis]) * inverse[axis]
        )
    store(distances, near)
    return lane_bits(near <= far)


def _crossing(triangle: Floats, origin: Any, direction: Any) -> Any:
    """The distance to a triangle, or -1, by Moller and Trumbore."""
    x, y, z = origin[0] - triangle[0], origin[1] - triangle[1], origin[2] - triangle[2]
    ax, ay, az, bx, by, bz = triangle[3], triangle[4], triangle[5], triangle[6], triangle[7], triangle[8]
    dx, dy, dz = direction
    px, py, pz = dy * bz - dz * by, dz * bx - dx * bz, dx * by - dy * bx
    qx, qy, qz = y * az - z * ay, z * ax - x * az, x * ay - y * ax
    scale = 1 / (ax * px + ay * py + az * pz)
    a, b = (x * px + y * py + z * pz) * scale, (dx * qx + dy * qy + dz * qz) * scale
    is_inside = (a >= -_OVERLAP) & (b >= -_OVERLAP) & (a + b <= 1 + _OVERLAP)
    return (bx * qx + by * qy + bz * qz) * scale if is_inside else -1


def _nearest(nodes: Floats, triangles: Floats, ray: Any, limit: float, any_will_do: Any, counts: Any, rule: Any) -> Any:
    """The distance to the nearest triangle that `counts` and its number, or else `limit` and -1.

    `ray` is an origin, a direction, and the distance that a hit must pass. `counts` is given `rule` first.
    """
    stack, entries, near = local(Ints, _STACK), local(Floats, _STACK), local(Floats, _CHILDREN)
    origin, direction, least = ray
    inverse = 1 / direction[0], 1 / direction[1], 1 / direction[2]
    stack[0], entries[0], depth, found = 0, 0, 1, -1
    while depth:
        depth -= 1
        link = stack[depth]
        if entries[depth] > limit:
            continue
        if link < 0:
            for at in range(~link >> 3, (~link >> 3) + (~link & 7)):
                distance = _crossing(triangles[9 * at :], origin, direction)
                if least < distance < limit and counts(rule, at):
                    limit, found = distance, at
                    if any_will_do:
                        depth = 0
                        break
            continue
        node, bottom = nodes[link * _NODE :], depth
        children = _entered(node, origin, inverse, limit, near)
        while children:
            child, place = lowest_bit(children), depth
            while place > bottom and entries[place - 1] < near[child]:
                stack[place], entries[place], place = stack[place - 1], entries[place - 1], place - 1
            stack[place], entries[place] = view(Ints, node)[_LINKS * _CHILDREN + child], near[child]
            children, depth = children & (children - 1), depth + 1
    return limit, found


def _is_neither(numbers: Any, at: int) -> Any:
    return at != numbers[0] and at != numbers[1]


def _is_apart(rule: Any, at: int) -> Any:
    """Whether a ray's origin is further from this triangle's plane than rounding could have put it."""
    triangles, origin = rule
    triangle = triangles[9 * at :]
    x, y, z = origin[0] - triangle[0], origin[1] - triangle[1], origin[2] - triangle[2]
    ax, ay, az, bx, by, bz = triangle[3], triangle[4], triangle[5], triangle[6], triangle[7], triangle[8]
    nx, ny, nz = double(ay * bz - az * by), double(az * bx - ax * bz), double(ax * by - ay * bx)
    rounding = abs(nx * origin[0]) + abs(ny * origin[1]) + abs(nz * origin[2])
    rounding += (abs(nx) + abs(ny) + abs(nz)) * (abs(x) + abs(y) + abs(z) + abs(ax) + abs(ay) + abs(az))
    return abs(nx * x + ny * y + nz * z) > _ROUNDING * rounding


@Routine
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
    step: int,
    count: int,
) -> None:
    """End rays at any nearer triangle, and kill the shadow rays that meet one. Triangles are numbered from `first`.

    Origins and directions have rows of `step`.
    """
    for ray in range(count):
        if kinds[ray] == DEAD:
            continue
        origin = origins[ray], origins[ray + step], origins[ray + 2 * step]
        direction = directions[ray], directions[ray + step], directions[ray + 2 * step]
        limit, least = min(distances[ray], _FAR), NEAREST * (abs(origin[0]) + abs(origin[1]) + abs(origin[2]))
        ends, is_shadow = (sources[ray] - first, primitives[ray] - first), kinds[ray] == SHADOW
        distance, found = _nearest(nodes, triangles, (origin, direction, least), limit, is_shadow, _is_neither, ends)
        if found >= 0:
            distances[ray], primitives[ray], kinds[ray] = distance, first + found, DEAD if is_shadow else kinds[ray]


@Routine
def probe(rows: Floats, found: Ints, distances: Floats, count: int) -> None:
    """For shaders' rays, which pass through the surface that they start on. `found` gets a triangle's number, or -1.

    A row of `PROBE_WORDS` has the address of three `Longs` (the nodes, the triangles, and whether any hit will do), an
    origin, a direction of unit length, and the least and most distance.
    """
    for ray in range(count):
        row = rows[PROBE_WORDS * ray :]
        tree, origin, direction = view(Longs, view(Longs, row)[0]), (row[2], row[3], row[4]), (row[5], row[6], row[7])
        found[ray], distances[ray] = -1, 0
        # A NaN would enter every box.
        if abs(row[2]) + abs(row[3]) + abs(row[4]) < _FAR and 0.5 < abs(row[5]) + abs(row[6]) + abs(row[7]) < 2:
            nodes, triangles, line = view(Floats, tree[0]), view(Floats, tree[1]), (origin, direction, max(0, row[8]))
            distances[ray], found[ray] = _nearest(
                nodes, triangles, line, min(_FAR, row[9]), tree[2], _is_apart, (triangles, origin)
            )
