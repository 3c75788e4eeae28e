"""One USD mesh as triangles, with its primvars."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import UsdGeom

from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import check_numbers, check_triangles
from batchshade.assets.polygons import counted_out, fans, mend_fans
from batchshade.assets.primvars import MAX_COMPONENTS
from batchshade.assets.usd.shapes import shape_mesh
from batchshade.assets.usd.stage import Stage
from batchshade.assets.vectors import unit
from batchshade.errors import InputError

# The names that programs give to the main set of UVs.
_UV_NAMES = ("st", "st0", "st_0", "UVMap", "uv", "map1")
# These primvars are options for other renderers, and not for materials.
_RENDERERS_SETTINGS = ("arnold:", "cycles:", "karma:", "moonray:", "ri:", "vray:")
_SMOOTH_SCHEMES = ("catmullClark", "loop")


class Triangles:
    """`polygons` has the number of the polygon that each triangle was cut from."""

    def __init__(self, stage: Stage, prim: Any, primvars: list[Any]) -> None:
        self._stage, self._path, mesh = stage, prim.GetPath(), UsdGeom.Mesh(prim)
        # For each way to interpolate: how many values it needs, and which of them each corner takes.
        self._ways: dict[str, tuple[int, Any]] = {"constant": (1, None)}
        if mesh:
            self._cut(mesh)
        else:
            self.mesh = shape_mesh(prim, stage.time)
            self.polygons = np.zeros(len(self.mesh.faces), np.intp)
            check_numbers(f"the size of {self._path}", self.mesh.vertices)
        if len(self.polygons):
            self._add_values(mesh, primvars)

    def _cut(self, mesh: Any) -> None:
        vertices = self._numbers(mesh.GetPointsAttr(), "f", 3).astype(float)
        sizes, indices, holes = (
            self._numbers(each, "iu", 1)[:, 0]
            for each in (mesh.GetFaceVertexCountsAttr(), mesh.GetFaceVertexIndicesAttr(), mesh.GetHoleIndicesAttr())
        )
        if (sizes < 0).any() or sizes.sum() != len(indices):
            cause = f"its faceVertexCounts add up to {sizes.sum()}, but it has {len(indices)} faceVertexIndices"
            raise InputError(f"{self._path}: {cause}")
        self._check_indices("faceVertexIndices", indices, len(vertices))
        check_triangles(str(self._path), len(indices) - 2 * len(sizes))
        polygon, place = counted_out(sizes)
        corners = fans(place)
        corners = corners[~np.isin(polygon[corners[:, 0]], holes)]
        self.polygons = polygon[corners[:, 0]]
        pairs = np.stack([indices[corners], corners], axis=2)
        mend_fans(pairs, self.polygons, vertices, f"{self._path}, face ")
        if mesh.GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded:
            pairs = pairs[:, ::-1]
        faces = np.ascontiguousarray(pairs[..., 0])
        self._ways |= {
            "uniform": (len(sizes), np.broadcast_to(self.polygons[:, None], faces.shape)),
            "varying": (len(vertices), faces),
            "vertex": (len(vertices), faces),
            "faceVarying": (len(indices), pairs[..., 1]),
        }
        self.mesh = Mesh(vertices, faces)

    def _add_values(self, mesh: Any, primvars: list[Any]) -> None:
        found = {each.GetPrimvarName(): self._primvar(each) for each in primvars}
        values = {name: each for name, each in found.items() if each is not None}
        normals = self._normals(mesh, values.pop("normals", None)) if mesh else self.mesh.normals
        uv_names = [name for name in _UV_NAMES if name in values and values[name].shape[2] >= 2]
        uv_names += (
            each.GetPrimvarName()
            for each in primvars
            if each.GetTypeName().role == "TextureCoordinate" and each.GetPrimvarName() in values
        )
        sets = [values[name][..., :2] for name in dict.fromkeys(uv_names)]
        uvs = sets[0] if sets else None
        common = {f"texcoord_{number}": each for number, each in enumerate(sets[1:], 1)} | _colors(values)
        self.mesh = self.mesh._replace(normals=normals, uvs=uvs, primvars=common | _tangents(values, normals) | values)

    def _normals(self, mesh: Any, normals: NDArray[Any] | None) -> NDArray[Any] | None:
        """Given those of its primvar, which comes before its attribute."""
        if normals is None and len(rows := self._numbers(mesh.GetNormalsAttr(), "f", 3)):
            normals = self._at_corners("normals", rows, mesh.GetNormalsInterpolation())
        if normals is not None and normals.shape[2] != 3:
            raise InputError(f"{self._path}: its normals must have three numbers each")
        if mesh.GetSubdivisionSchemeAttr().Get() not in _SMOOTH_SCHEMES:
            return normals
        self._stage.warn("its subdivision surfaces are not refined: their control meshes are used")
        return _smooth_normals(self.mesh) if normals is None else normals

    def _numbers(self, attribute: Any, kinds: str, size: int) -> NDArray[Any]:
        value = attribute.Get(self._stage.time)
        if value is None or (rows := np.asarray(value)).shape[:1] == (0,):
            return np.zeros((0, size), int)
        if rows.dtype.kind not in kinds or rows.shape[1:] != ((size,) if size > 1 else ()) or not rows.ndim:
            raise InputError(f"{attribute.GetPath()} must be of the type {attribute.GetTypeName()}")
        if kinds == "f":
            check_numbers(str(attribute.GetPath()), rows)
        return rows.reshape(-1, size)

    def _check_indices(self, name: str, indices: NDArray[Any], count: int) -> None:
        if len(bad := indices[(indices < 0) | (indices >= count)]):
            raise InputError(f"{self._path}: its {name} hold {bad[0]}, but there are only {count} to choose from")

    def _primvar(self, primvar: Any) -> NDArray[np.float32] | None:
        """As renderers do, we go on without one that does not fit its mesh."""
        name, time = primvar.GetPrimvarName(), self._stage.time
        if (value := primvar.Get(time)) is None or name.startswith("skel:"):
            return None
        rows = np.asarray(value) if primvar.GetTypeName().isArray else np.asarray(value)[None]
        if not rows.size:
            return None
        if rows.dtype.kind not in "biuf" or rows[0].size * primvar.GetElementSize() > MAX_COMPONENTS:
            if not name.startswith(_RENDERERS_SETTINGS):
                self._stage.warn(f"its primvar '{name}' is left out, since it does not hold from one to four numbers")
            return None
        rows = rows.astype(np.float32, copy=False).reshape(len(rows), -1)
        try:
            check_numbers(f"{self._path}: the primvar '{name}'", rows)
            if len(rows) % (size := max(primvar.GetElementSize(), 1)):
                raise InputError(f"{self._path}: the primvar '{name}' does not come in elements of {size}")
            rows = rows.reshape(len(rows) // size, -1)
            if primvar.IsIndexed():
                indices = self._numbers(primvar.GetIndicesAttr(), "iu", 1)[:, 0]
                self._check_indices(f"indices of '{name}'", indices, len(rows))
                rows = rows[indices]
        except InputError as error:
            self._stage.warn(f"{error}, so it is left out")
            return None
        return self._at_corners(name, rows, primvar.GetInterpolation())

    def _at_corners(self, name: str, rows: NDArray[Any], way: str) -> NDArray[np.float32] | None:
        count, chosen = self._ways.get(way, (0, None))
        if not count or len(rows) < count or (len(rows) > count and chosen is not None):
            cause = f"has {len(rows)} values, where {way} interpolation needs {count}, so it is left out"
            self._stage.warn(f"{self._path}: '{name}' {cause}")
            return None
        rows = rows.astype(np.float32, copy=False)
        return np.broadcast_to(rows[0], (*self.mesh.faces.shape, rows.shape[1])) if chosen is None else rows[chosen]

    def subset(self, is_chosen: NDArray[np.bool_]) -> Mesh:
        if is_chosen.all():
            return self.mesh
        mesh, rows = self.mesh, np.flatnonzero(is_chosen)
        used, faces = np.unique(mesh.faces[rows], return_inverse=True)
        normals, uvs = (None if each is None else each[rows] for each in (mesh.normals, mesh.uvs))
        return Mesh(mesh.vertices[used], faces, normals, uvs, {name: x[rows] for name, x in mesh.primvars.items()})


def _smooth_normals(mesh: Mesh) -> NDArray[np.float32]:
    a, b, c = mesh.vertices[mesh.faces.T]
    sums = [np.bincount(mesh.faces.ravel(), each.repeat(3), len(mesh.vertices)) for each in np.cross(b - a, c - a).T]
    return np.asarray(unit(np.stack(sums, axis=1))[mesh.faces])


def _colors(values: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    if (colors := values.get("displayColor")) is None:
        return {}
    if "displayOpacity" in values and colors.shape[2] == 3:
        colors = np.concatenate([colors, values["displayOpacity"][..., :1]], axis=2)
    return {"color_0": colors}


def _tangents(values: dict[str, NDArray[Any]], normals: NDArray[Any] | None) -> dict[str, NDArray[Any]]:
    """USD has no rule for these. Exporters give the handedness as a fourth number, or as a second list."""
    tangents, others = values.get("tangents"), values.get("bitangents", values.get("binormals"))
    if tangents is None or tangents.shape[2] < 3:
        return {}
    if others is None and normals is not None and tangents.shape[2] == 4:
        others = np.cross(normals, tangents[..., :3]) * tangents[..., 3:]
    if others is None or others.shape[2] != 3:
        return {}
    return {"tangent": unit(tangents[..., :3]), "bitangent": unit(others)}
