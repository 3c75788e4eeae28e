"""USD's cubes, planes and round shapes, as meshes. USD gives them no UVs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from batchshade.assets.mesh import Mesh
from batchshade.assets.vectors import unit

SHAPES = ("Cube", "Plane", "Sphere", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Capsule_1")
_SEGMENTS = 64
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
_HALVES = np.array([[0, 1, 2], [0, 2, 3]])
_Point = tuple[float, float, float, float]


def shape_mesh(prim: Any, time: Any) -> Mesh:
    def given(*names: str) -> Any:
        return next((prim.GetAttribute(each).Get(time) for each in names if prim.HasAttribute(each)), None)

    kind, axis = prim.GetTypeName().removesuffix("_1"), "XYZ".index(given("axis") or "Z")
    if kind == "Cube":
        top = np.column_stack([_SQUARE, np.ones(4)]) * given("size") / 2
        sides = [np.roll(each, turn, axis=1) for each in (top, -top[::-1]) for turn in range(3)]
        return Mesh(np.concatenate(sides), (_HALVES + 4 * np.arange(6)[:, None, None]).reshape(-1, 3))
    if kind == "Plane":
        sizes = np.array([given("width"), given("length")])[:: 1 if axis == 2 else -1]
        mesh = Mesh(np.column_stack([_SQUARE * sizes / 2, np.zeros(4)]), _HALVES)
    else:
        bottom, top, half = given("radiusBottom", "radius"), given("radiusTop", "radius"), (given("height") or 0) / 2
        mesh = _turned(_outline(kind, bottom, 0 if kind == "Cone" else top, half))
    normals = None if mesh.normals is None else np.roll(mesh.normals, axis + 1, axis=2)
    return Mesh(np.roll(mesh.vertices, axis + 1, axis=1), mesh.faces, normals)


def _outline(kind: str, bottom: float, top: float, half: float) -> list[_Point]:
    """From the bottom up: a distance from the z axis, a height, and the same two parts of the normal."""
    if kind in ("Sphere", "Capsule"):
        arc = [(math.sin(each), math.cos(each)) for each in np.linspace(0, math.pi / 2, _SEGMENTS // 4 + 1)]
        lower = [(bottom * out, -half - bottom * up, out, -up) for out, up in arc]
        return lower + [(top * out, half + top * up, out, up) for out, up in arc[::-1]]
    side = 2 * half, bottom - top
    rims = [(bottom, -half, 0, -1), (bottom, -half, *side), (top, half, *side), (top, half, 0, 1)]
    return [(0, -half, 0, -1), *rims, (0, half, 0, 1)]


def _turned(outline: list[_Point]) -> Mesh:
    rows, around = np.array(outline), np.exp(2j * math.pi * np.arange(_SEGMENTS) / _SEGMENTS)
    vertices, normals = (
        np.column_stack([np.outer(out, around).view(float).reshape(-1, 2), up.repeat(_SEGMENTS)])
        for out, up in (rows.T[:2], rows.T[2:])
    )
    grid = np.arange(len(vertices)).reshape(-1, _SEGMENTS)
    beside = np.roll(grid, -1, axis=1)
    faces = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], axis=2)[..., _HALVES].reshape(-1, 3)
    corners = vertices[faces]
    faces = faces[(corners != np.roll(corners, 1, axis=1)).any(axis=2).all(axis=1)]
    return Mesh(vertices, faces, unit(normals)[faces])
