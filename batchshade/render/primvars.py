"""The primvars of meshes, interpolated at the hits, for the shaders that ask for them as userdata."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.contents import TANGENTS
from batchshade.assets.primvars import fitted
from batchshade.assets.tangents import corner_normals, corner_tangents
from batchshade.jit.launch.lane_kernel import Columns
from batchshade.render.meshes import triangle_count
from batchshade.render.primitives import Primitives
from batchshade.render.scene import Geometry, Mesh
from batchshade.runtime.columns import Dual
from batchshade.types import Type

# As a batch's userdata: given a type and the batch's size, it gives the value, or None if it cannot have that type.
Primvar = Callable[[Type, int], Any]
# The fields of the hits that interpolation reads, beside those that are always there.
READS = {"origin", "dPdx", "dPdy"}


def names_of(geometry: Geometry) -> frozenset[str]:
    """A mesh with UVs has tangents, if only computed ones."""
    if not isinstance(geometry, Mesh):
        return frozenset()
    return frozenset(geometry.primvars).union(() if geometry.uvs is None else TANGENTS)


class Tables:
    """For each primvar that a shader has asked for, its values at the corners of all the scene's triangles."""

    def __init__(self, geometries: Sequence[Geometry], primitives: Primitives) -> None:
        self.primitives, self._geometries = primitives, geometries
        self._tables, self._lock = dict[str, NDArray[np.float32]](), threading.Lock()

    def corners(self, name: str) -> NDArray[np.float32]:
        with self._lock:
            if name not in self._tables:
                self._tables |= self._gathered(TANGENTS if name in TANGENTS else [name])
            return self._tables[name]

    def _gathered(self, names: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        """Always four numbers wide, with those that a primvar lacks as `fitted` would make them."""
        counts = [triangle_count(each, is_displaced=False) for each in self._geometries]
        tables = {name: np.tile(np.array((0, 0, 0, 1), np.float32), (sum(counts), 3, 1)) for name in names}
        for mesh, end in zip(self._geometries, np.cumsum(counts).tolist(), strict=True):
            if isinstance(mesh, Mesh) and len(mesh.faces):
                own = dict(mesh.primvars)
                if names == TANGENTS and mesh.uvs is not None:
                    own |= zip(TANGENTS, corner_tangents(mesh, corner_normals(mesh)), strict=True)
                for name in own.keys() & tables:
                    tables[name][end - len(mesh.faces) : end, :, : own[name].shape[2]] = own[name]
        return {name: table[self.primitives.faces] for name, table in tables.items()}


class HitPrimvars:
    """One thread's. Kernels read its arrays in place, so each is made once, and filled again at every bounce."""

    def __init__(self, tables: Tables, hits: Columns, found: Columns, size: int) -> None:
        self._tables, self._hits, self._found, self._size = tables, hits, found, size
        self.arrays: dict[tuple[str, Type], NDArray[Any]] = {}
        self._count = 0

    def userdata(self, names: Iterable[str]) -> dict[str, Primvar]:
        return {name: functools.partial(self._value, name) for name in names}

    def update(self, count: int) -> None:
        self._count = count
        if self.arrays:
            self._fill(list(self.arrays))

    def _value(self, name: str, type_: Type, count: int) -> Any:
        if (name, type_) not in self.arrays:
            if (row := fitted(np.zeros((1, 1)), type_)) is None:
                return None
            self.arrays[name, type_] = np.zeros((3, self._size, *row.shape[1:]), row.dtype)
            self._fill([(name, type_)])
        value, dx, dy = self.arrays[name, type_][:, :count]
        return Dual(value, dx, dy) if type_.is_float_based else value

    def _fill(self, keys: list[tuple[str, Type]]) -> None:
        primitives = self._tables.primitives
        at = np.flatnonzero(self._hits["primitive"][: self._count] >= primitives.first_triangle)
        if not len(at):
            return
        numbers, table = self._hits["primitive"][at], primitives.table
        offset = self._hits["origin"][:, at] - table["corner"][:, numbers]
        steps = np.stack([offset, self._found["dPdx"][:, at], self._found["dPdy"][:, at]])
        with np.errstate(all="ignore"):  # a sliver's parts may overflow
            a, b = ((steps * table[dual][:, numbers]).sum(axis=1)[..., None] for dual in ("dual_a", "dual_b"))
            for name, type_ in keys:
                first, second, third = self._tables.corners(name)[numbers - primitives.first_triangle].swapaxes(0, 1)
                parts = a * (second - first) + b * (third - first)
                parts[0] += first
                if name in TANGENTS:  # from behind, the normal is turned round, and its whole frame must be
                    parts[..., :3] *= 1 - 2 * self._found["backfacing"][at, None]
                for order, part in enumerate(parts):
                    self.arrays[name, type_][order, at] = fitted(part, type_, is_derivative=order > 0)
