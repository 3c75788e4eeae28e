"""Ends rays at the nearest sphere or quad. Triangles are left to `bvh`.

All the lanes walk one tree together, so its nodes are uniform, and a branch that no lane enters costs only its test.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from batchshade.bsdf.geometry import largest, root
from batchshade.jit.launch.lane_kernel import only_fields, row_of, word
from batchshade.lanes import Bool, Float, Int, Vec, cond, loop, maximum, minimum, select
from batchshade.render.bvh import NEAREST
from batchshade.render.primitives import FAN_OUT
from batchshade.render.records import DEAD, QUAD, SHADOW, SPHERE, Box, Primitive, Ray

_EDGE = 0.5 + 1e-6  # from a quad's middle; quads that meet leave no gap
Nearest = tuple[Float, Int]


def sphere_crossings(sphere: Primitive, origin: Vec, direction: Vec) -> tuple[Float, Float]:
    """How far along the ray it passes the centre, and the square of half the chord there."""
    offset = sphere.corner - origin
    along = offset.dot(direction)
    aside = offset - direction * along
    return along, sphere.edge_a.x * sphere.edge_a.x - aside.dot(aside)


def _sphere(sphere: Primitive, ray: Ray, is_source: Bool) -> Any:
    along, square = sphere_crossings(sphere, ray.origin, ray.direction)
    half = root(square)
    # A ray that leaves a sphere meets it again only at the far end of its chord.
    return select(is_source, 2 * along, select(along > half, along - half, along + half)), is_source | (square > 0)


def _quad(quad: Primitive, ray: Ray, is_source: Bool) -> Any:
    offset = ray.origin - quad.corner
    distance = -offset.dot(quad.facing) / ray.direction.dot(quad.facing)
    offset += ray.direction * distance
    within_a, within_b = (abs(offset.dot(dual) - 0.5) < _EDGE for dual in (quad.dual_a, quad.dual_b))
    return distance, ~is_source & within_a & within_b


class _Walk:
    def __init__(self, ray: Ray) -> None:
        self.ray, self.inverse = ray, 1 / ray.direction
        self.least = (abs(ray.origin.x) + abs(ray.origin.y) + abs(ray.origin.z)) * NEAREST

    def children(self, form: int, level: int, parent: Int, nearest: Nearest) -> Nearest:
        """The nodes at this level under one parent. Those at level 0 are the primitives."""
        count, first = word("counts", form, "i"), word("counts", SPHERE, "i") if form == QUAD else 0
        stop = minimum(parent * FAN_OUT + FAN_OUT, (count + (FAN_OUT**level - 1)) // FAN_OUT**level)

        def step(state: Any) -> Any:
            node, nearest = state
            if not level:
                return node + 1, self._primitive(form, node + first, nearest)
            inside = functools.partial(self.children, form, level - 1, node, nearest)
            return node + 1, cond(
                self._enters(row_of(Box, f"boxes {form} {level}", node), nearest[0]), inside, lambda: nearest
            )

        found: Nearest = loop(lambda state: state[0] < stop, step, (parent * FAN_OUT, nearest))[1]
        return found

    def _enters(self, box: Box, limit: Float) -> Bool:
        low, high = ((side - self.ray.origin) * self.inverse for side in box)
        leaves = functools.reduce(minimum, low.map(maximum, high), limit)
        return maximum(largest(low.map(minimum, high)), 0) <= leaves

    def _primitive(self, form: int, number: Int, nearest: Nearest) -> Any:
        crossing = _sphere if form == SPHERE else _quad
        distance, is_met = crossing(row_of(Primitive, "primitives", number), self.ray, self.ray.source == number)
        is_nearer = (distance > self.least) & (distance < nearest[0]) & (self.ray.primitive != number)
        return select(is_met & is_nearer, (distance, number), nearest)


def intersect(trees: Sequence[tuple[int, int]], ray: Ray) -> list[Ray]:
    """`trees` has the form and the depth of each. A shadow ray that meets anything but its light dies."""

    def walk() -> Nearest:
        walker, nearest = _Walk(ray), (ray.distance, ray.primitive)
        for form, depth in trees:
            nearest = walker.children(form, depth, Int.of(0), nearest)
        return nearest

    distance, primitive = cond(ray.kind != DEAD, walk, lambda: (ray.distance, ray.primitive))
    kind = select((ray.kind == SHADOW) & (primitive != ray.primitive), DEAD, ray.kind)
    return [only_fields(Ray, distance=distance, primitive=primitive, kind=kind)]
