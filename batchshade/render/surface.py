"""Gathers the queued rays, and works out the shader globals where they end."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from batchshade.bsdf.geometry import Frame, only, unit
from batchshade.jit.launch.lane_kernel import column_of, only_fields, row_of
from batchshade.lanes import Float, Int, Vec, cond, maximum, select, sqrt, switch
from batchshade.render.records import NOTHING, QUAD, SPHERE, Index, Primitive, Ray
from batchshade.stdlib.trigonometry import acos, atan2

_ZERO = Vec.of(0)


class Globals(NamedTuple):
    """Under OSL's names. `P` and `I` are the hit's origin and direction."""

    dPdx: Vec
    dPdy: Vec
    dIdx: Vec
    dIdy: Vec
    N: Vec
    Ng: Vec
    u: Float
    dudx: Float
    dudy: Float
    v: Float
    dvdx: Float
    dvdy: Float
    dPdu: Vec
    dPdv: Vec
    surfacearea: Float
    backfacing: Int


class _Patch(NamedTuple):
    """The surface near a point. The gradients give the change of u and v with a step along it."""

    point: Vec
    facing: Vec
    normal: Vec
    u: Float
    v: Float
    u_gradient: Vec
    v_gradient: Vec
    along_u: Vec
    along_v: Vec


def _on_sphere(sphere: Primitive, point: Vec) -> _Patch:
    normal, radius = unit(point - sphere.corner), sphere.edge_a.x
    x, y, z = normal
    ring = sqrt(maximum(x * x + z * z, 1e-12))
    along_u = Vec(z, _ZERO.x, -x) * (math.tau * radius)
    along_v = Vec(x * y / ring, -ring, z * y / ring) * (math.pi * radius)
    gradients = (along * (1 / maximum(along.dot(along), 1e-20)) for along in (along_u, along_v))
    u, v = atan2(x, z) * (1 / math.tau) + 0.5, acos(y) * (1 / math.pi)
    return _Patch(
        sphere.corner + normal * radius, normal, normal, u, v, next(gradients), next(gradients), along_u, along_v
    )


def _on_quad(quad: Primitive, point: Vec) -> _Patch:
    offset = point - quad.corner
    u, v, point = offset.dot(quad.dual_a), offset.dot(quad.dual_b), point - quad.facing * offset.dot(quad.facing)
    return _Patch(point, quad.facing, quad.facing, u, v, quad.dual_a, quad.dual_b, quad.edge_a, quad.edge_b)


def _on_triangle(triangle: Primitive, point: Vec) -> _Patch:
    point, facing, _, a, b, *_ = _on_quad(triangle, point)
    normal = triangle.normal * (1 - a - b) + triangle.normal_a * a + triangle.normal_b * b
    (u, ua, ub), (v, va, vb) = ((x, y - x, z - x) for x, y, z in (triangle.u, triangle.v))
    determinant = ua * vb - ub * va
    scale = select(determinant != 0, 1 / determinant, 0.0)
    return _Patch(
        point,
        facing,
        select(normal.dot(normal) > 0, unit(normal), facing),
        u + ua * a + ub * b,
        v + va * a + vb * b,
        triangle.dual_a * ua + triangle.dual_b * ub,
        triangle.dual_a * va + triangle.dual_b * vb,
        (triangle.edge_a * vb - triangle.edge_b * va) * scale,
        (triangle.edge_b * ua - triangle.edge_a * ub) * scale,
    )


def surface(forms: Sequence[int], wanted: Collection[str], queued: Index) -> list[Any]:
    """The hit, and those of its globals that are `wanted`."""
    ray = column_of(Ray, "rays", queued.number)
    primitive, end = row_of(Primitive, "primitives", ray.primitive), ray.origin + ray.direction * ray.distance
    ways = {
        form: functools.partial({SPHERE: _on_sphere, QUAD: _on_quad}.get(form, _on_triangle), primitive, end)
        for form in forms
    }
    nowhere = _Patch(_ZERO, _ZERO, _ZERO, _ZERO.x, _ZERO.x, _ZERO, _ZERO, _ZERO, _ZERO)

    def on_primitive() -> _Patch:
        return (
            switch([(primitive.form == form, ways[form]) for form in forms[:-1]], ways[forms[-1]]) if forms else nowhere
        )

    patch = cond(ray.primitive == NOTHING, lambda: nowhere, on_primitive)
    radius = select(ray.primitive == NOTHING, 0.0, ray.radius + ray.spread * ray.distance)
    # The cone's cross-section, cast along the ray onto the surface.
    across, slant = Frame.about(ray.direction)[:2], ray.direction.dot(patch.normal)
    cast = only(abs(slant) > 1e-3, ray.direction * (1 / slant))
    dx, dy = ((axis - cast * axis.dot(patch.normal)) * radius for axis in across)
    is_behind = patch.facing.dot(ray.direction) > 0
    side = select(is_behind, -1.0, 1.0)
    found = Globals(
        dx,
        dy,
        across[0] * ray.spread,
        across[1] * ray.spread,
        patch.normal * side,
        patch.facing * side,
        patch.u,
        patch.u_gradient.dot(dx),
        patch.u_gradient.dot(dy),
        patch.v,
        patch.v_gradient.dot(dx),
        patch.v_gradient.dot(dy),
        patch.along_u,
        patch.along_v,
        primitive.surfacearea,
        is_behind.to_int(),
    )
    hit = ray._replace(origin=patch.point, radius=radius)
    return [hit, only_fields(Globals, **{name: getattr(found, name) for name in {*wanted, "backfacing"}})]
