"""What a shader sees at given UVs on a mesh's triangles: globals, primvars and tangent space."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.contents import TANGENTS
from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import LARGEST
from batchshade.assets.primvars import fitted
from batchshade.assets.tangents import corner_normals, corner_tangents
from batchshade.assets.vectors import dot, unit
from batchshade.errors import InputError
from batchshade.runtime.batch import Batch
from batchshade.runtime.columns import Dual
from batchshade.support.forks import cached_property
from batchshade.types import Type

Floats = NDArray[np.float32]

_FLATTEST_FRAME = 1e-4  # the sine of the angle between tangent and normal


class Triangles:
    """Those of a mesh whose UVs have an area. On each, every value is linear in u and v."""

    def __init__(self, mesh: Mesh) -> None:
        if mesh.uvs is None or not len(mesh.uvs):
            raise InputError("a mesh needs at least one triangle with UVs to be baked")
        positions, uvs = mesh.vertices.astype(np.float32)[mesh.faces], mesh.uvs.astype(np.float32, copy=False)
        sides = positions[:, 1:].astype(float) - positions[:, :1]
        across = np.cross(sides[:, 0], sides[:, 1])
        self.mesh, self.area = mesh, float(np.linalg.norm(across, axis=1).sum() / 2)
        steps = uvs[:, 1:].astype(float) - uvs[:, :1]
        determinants = steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 0, 1] * steps[:, 1, 0]
        self.has_area = kept = np.abs(determinants) > 1e-20
        if not kept.any():
            raise InputError("the mesh's UVs cover no area: unwrap it before baking")
        self.uvs, self.facing, self.normals = uvs[kept], unit(across[kept]), corner_normals(mesh)
        adjugates = steps[kept, ::-1, ::-1].swapaxes(1, 2) * ((1, -1), (-1, 1))
        self._inverses = adjugates / determinants[kept, None, None]
        self.position_and_normal = self._linear(np.concatenate([positions, self.normals], axis=2))
        self._primvars: dict[str, Floats] = {}

    @cached_property
    def frame(self) -> tuple[Floats, Floats]:
        """The tangents and bitangents at the corners of all the mesh's faces."""
        return corner_tangents(self.mesh, self.normals)

    def primvar(self, name: str) -> Floats | None:
        if name not in self._primvars and (name in TANGENTS or name in self.mesh.primvars):
            corners = self.frame[TANGENTS.index(name)] if name in TANGENTS else self.mesh.primvars[name]
            self._primvars[name] = self._linear(corners)
        return self._primvars.get(name)

    def _linear(self, corners: NDArray[Any]) -> Floats:
        """For each triangle: the value at its first corner, the slope along u, and the slope along v."""
        values = corners[self.has_area].astype(float)
        slopes = self._inverses @ (values[:, 1:] - values[:, :1])
        return np.concatenate([values[:, :1], slopes.clip(-LARGEST, LARGEST)], axis=1, dtype=np.float32)


class MeshPoints:
    """`numbers` has the triangle of each point."""

    def __init__(self, triangles: Triangles, numbers: NDArray[np.intp], u: Dual, v: Dual) -> None:
        self._triangles, self._numbers = triangles, numbers
        corner = triangles.uvs.reshape(-1, 2).take(3 * numbers, axis=0)
        self._offsets = (u.value - corner[:, 0])[:, None], (v.value - corner[:, 1])[:, None]
        self._du, self._dv = np.float32(u.dx), np.float32(v.dy)
        values, along_u, along_v = self._interpolated(triangles.position_and_normal)
        dPdu, dPdv, self._normal = along_u[:, :3], along_v[:, :3], unit(values[:, 3:])
        self.batch = Batch(
            len(numbers),
            u=u,
            v=v,
            P=Dual(values[:, :3], dPdu * self._du, dPdv * self._dv),
            N=self._normal,
            Ng=triangles.facing.take(numbers, axis=0),
            I=-self._normal,
            dPdu=dPdu,
            dPdv=dPdv,
            surfacearea=triangles.area,
        )

    def primvar(self, name: str, type_: Type) -> Dual | NDArray[Any] | None:
        if (linear := self._triangles.primvar(name)) is None:
            return None
        values, along_u, along_v = self._interpolated(linear)
        if (rows := fitted(values, type_)) is None or not type_.is_float_based:
            return rows
        slopes = along_u * self._du, along_v * self._dv
        return Dual(rows, *(fitted(slope, type_, is_derivative=True) for slope in slopes))

    def in_tangent_space(self, directions: Floats, *, is_square: bool) -> Floats:
        """What a normal map must hold to give these back. Their lengths are kept.

        Between corners the tangent is not quite square to the normal. Engines leave it so, and MaterialX squares it.
        """
        tangent, bitangent, square_tangent = self._frame
        across, up, out = (dot(directions, axis) for axis in (square_tangent, bitangent, self._normal))
        if not is_square:
            across = across / dot(tangent, square_tangent).clip(_FLATTEST_FRAME)
            out = out - across * dot(tangent, self._normal)
        scaled: Floats = unit(np.hstack([across, up, out])) * np.sqrt(dot(directions, directions))
        return scaled

    @cached_property
    def _frame(self) -> tuple[Floats, Floats, Floats]:
        linears = map(self._triangles.primvar, TANGENTS)
        tangent, side = (unit(self._interpolated(linear)[0]) for linear in linears if linear is not None)
        bitangent = unit(np.cross(self._normal, tangent))
        return tangent, np.where(dot(bitangent, side) < 0, -bitangent, bitangent), np.cross(bitangent, self._normal)

    def _interpolated(self, linear: Floats) -> tuple[Floats, Floats, Floats]:
        first, along_u, along_v = linear.take(self._numbers, axis=0).transpose(1, 0, 2)
        return first + along_u * self._offsets[0] + along_v * self._offsets[1], along_u, along_v
