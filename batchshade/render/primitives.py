"""A scene's shapes as one table of primitives: spheres, then quads, then triangles, each in its tree's order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.launch.lane_kernel import packed
from batchshade.render import bvh
from batchshade.render.meshes import area_vectors, normalized, tessellated
from batchshade.render.records import QUAD, SPHERE, TRIANGLE, Box, Primitive
from batchshade.render.scene import Geometry, Mesh, Quad, Sphere

FAN_OUT = 8
_STEEPEST = 1e30  # a sliver's duals must still fit a float32


class Primitives:
    """`shape` and `area` have a value for each primitive. `levels` has the depth of the spheres' and quads' trees."""

    def __init__(self, geometries: Sequence[Geometry]) -> None:
        exact = {
            at: each
            for at, each in enumerate(geometries)
            if isinstance(each, Quad) or (isinstance(each, Sphere) and each.resolution is None)
        }
        spheres = {at: each for at, each in exact.items() if isinstance(each, Sphere)}
        quads = {at: each for at, each in exact.items() if isinstance(each, Quad)}
        meshes = {at: tessellated(each) for at, each in enumerate(geometries) if at not in exact}
        sizes = [len(mesh.faces) for mesh in meshes.values()]
        self.counts = len(spheres), len(quads), sum(sizes)
        self.first_triangle, count = len(exact), sum(self.counts)
        self.table = table = packed(Primitive, count + 1)  # the last stands for nothing
        self.shape = np.repeat(np.array([*spheres, *quads, *meshes], np.intp), [1] * len(exact) + sizes)
        table.fill(count, form=np.repeat([SPHERE, QUAD, TRIANGLE], self.counts))
        self.area, self.arrays, self.levels = np.zeros(count), dict[str, NDArray[Any]](), list[int]()
        self.nodes = self.triangles = np.empty((0, 0), np.float32)
        order = [self._add_spheres(list(spheres.values())), self._add_quads(list(quads.values()))]
        if self.counts[TRIANGLE]:
            order.append(self._add_meshes(list(meshes.values())))
        table.fill(count, surfacearea=np.bincount(self.shape, self.area)[self.shape])
        rows, ranks = table.words.T, np.concatenate(order)
        rows[:count], self.shape, self.area = rows[ranks], self.shape[ranks], self.area[ranks]
        self.arrays |= {"primitives": rows, "counts": np.array(self.counts, np.int32)}

    def _set(self, start: int, **fields: Any) -> None:
        for name, values in fields.items():
            self.table[name].T[start : start + len(values)] = values

    def _add_spheres(self, spheres: Sequence[Sphere]) -> NDArray[Any]:
        centers = np.reshape([each.center for each in spheres], (-1, 3))
        radii = np.reshape([each.radius for each in spheres], (-1, 1))
        self._set(0, corner=centers, edge_a=radii)
        self.area[: len(spheres)] = 4 * math.pi * radii[:, 0] ** 2
        return self._cluster(SPHERE, centers - radii, centers + radii)

    def _add_quads(self, quads: Sequence[Quad]) -> NDArray[Any]:
        start = self.counts[SPHERE]
        corner, a, b = np.reshape([each[:3] for each in quads], (-1, 3, 3)).astype(float).transpose(1, 0, 2)
        corners = np.stack([corner, corner + a, corner + b, corner + a + b], axis=1)
        self._add_flat(start, corners, 2)
        self._set(start, u=np.tile([0, 1, 0], (len(a), 1)), v=np.tile([0, 0, 1], (len(a), 1)))
        return np.asarray(start + self._cluster(QUAD, corners.min(axis=1), corners.max(axis=1)))

    def _add_meshes(self, meshes: Sequence[Mesh]) -> NDArray[Any]:
        start, every = self.first_triangle, []
        for mesh in meshes:
            corners = mesh.vertices[mesh.faces]
            self._add_flat(start, corners, 1)
            if mesh.uvs is not None:
                self._set(start, u=mesh.uvs[..., 0], v=mesh.uvs[..., 1])
            if mesh.normals is not None:
                self._set(start, normal=mesh.normals[:, 0], normal_a=mesh.normals[:, 1], normal_b=mesh.normals[:, 2])
            every.append(corners.astype(np.float32))
            start += len(corners)
        # The tree reorders the triangles. `faces` has the number of each among the faces of all the meshes.
        self.nodes, self.triangles, self.faces = bvh.build(np.concatenate(every))
        return self.first_triangle + self.faces

    def _add_flat(self, start: int, corners: NDArray[Any], triangles: int) -> None:
        a, b, areas = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], area_vectors(corners)
        area, facing = np.linalg.norm(areas, axis=1), normalized(areas)
        scaled = facing / np.maximum(2 * area, 1e-30)[:, None]
        self._set(start, corner=corners[:, 0], edge_a=a, edge_b=b, facing=facing)
        duals = np.clip([np.cross(b, scaled), np.cross(scaled, a)], -_STEEPEST, _STEEPEST)
        self._set(start, dual_a=duals[0], dual_b=duals[1])
        self.area[start : start + len(area)] = triangles * area

    def _cluster(self, form: int, low: NDArray[Any], high: NDArray[Any]) -> NDArray[Any]:
        """An order in which each run of `FAN_OUT`, and each run of such runs, lies close together."""
        order, level = _halved((low + high) / 2, np.arange(len(low))), 0
        slack = 1e-5 * np.maximum(abs(low), abs(high)).max(axis=1, keepdims=True)
        low, high = (low - slack)[order], (high + slack)[order]
        while len(low) > FAN_OUT:
            runs, level = np.arange(0, len(low), FAN_OUT), level + 1
            low, high = np.minimum.reduceat(low, runs), np.maximum.reduceat(high, runs)
            self.arrays[f"boxes {form} {level}"] = packed(Box, len(low), low=low, high=high).words.T
        self.levels.append(level)
        return order


def _halved(centers: NDArray[Any], numbers: NDArray[Any]) -> NDArray[Any]:
    if len(numbers) <= FAN_OUT:
        return numbers
    own, half = centers[numbers], 1 << (len(numbers) - 1).bit_length() - 1
    numbers = numbers[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
    return np.concatenate([_halved(centers, numbers[:half]), _halved(centers, numbers[half:])])
