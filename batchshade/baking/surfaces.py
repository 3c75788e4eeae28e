"""Where on a surface each texel of a band of rows is, as a batch to shade."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import LARGEST, bounds
from batchshade.baking.raster import nearest_covered, rasterize
from batchshade.baking.udims import UDIMS_ACROSS
from batchshade.errors import InputError
from batchshade.runtime.batch import Batch
from batchshade.runtime.columns import Dual

Floats = NDArray[np.float32]


class Band(NamedTuple):
    """Rows of one UDIM square's image."""

    udim: int
    rows: range


class Texels(NamedTuple):
    """How texels lie in a square. Each has `samples` x `samples` points."""

    width: int
    height: int
    samples: int
    v_up: bool
    uv_scale: tuple[float, ...] = (1, 1)
    uv_offset: tuple[float, ...] = (0, 0)

    def offsets(self) -> list[tuple[float, float]]:
        steps = [(step + 0.5) / self.samples for step in range(self.samples)]
        return [(x, y) for y in steps for x in steps]

    def to_uv(self, udim: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The scale and offset from pixel coordinates."""
        up, across = divmod(udim - 1001, UDIMS_ACROSS)
        scale = np.array([1 / self.width, (-1 if self.v_up else 1) / self.height])
        return scale * self.uv_scale, np.array([across, up + self.v_up], float) * self.uv_scale + self.uv_offset

    def uv(self, udim: int, x: NDArray[Any], y: NDArray[Any]) -> tuple[Dual, Dual]:
        scale, offset = self.to_uv(udim)
        u, v = ((place * scale[axis] + offset[axis]).astype(np.float32) for axis, place in enumerate((x, y)))
        return Dual(u, scale[0] / self.samples, 0), Dual(v, 0, scale[1] / self.samples)


class Samples(NamedTuple):
    """One point in each of the band's shaded texels, or in those that `texels` lists."""

    batch: Batch
    texels: NDArray[np.intp] | slice
    # The tangent, bitangent and normal at each point; None where they are the axes.
    frame: Floats | None = None


class Coverage(NamedTuple):
    """Some texels are `shaded`. Each texel of the band takes the one that `source` names, or at -1 stays zero."""

    shaded: int
    samples: Iterator[Samples]
    source: NDArray[np.intp] | None = None


def cover_square(band: Band, texels: Texels, raytype: str = "camera") -> Coverage:
    """The plane z = 1 with P = (u, v, 1), as `testshade --center` has it, seen from the front."""
    count = len(band.rows) * texels.width

    def samples() -> Iterator[Samples]:
        for x, y in texels.offsets():
            u, v = texels.uv(band.udim, np.arange(texels.width) + x, np.array(band.rows) + y)
            u, v = (
                u._replace(value=np.tile(u.value, len(band.rows))),
                v._replace(value=np.repeat(v.value, texels.width)),
            )
            position = Dual((u.value, v.value, 1), (u.dx, 0, 0), (0, v.dy, 0))
            axes: dict[str, Any] = {"dPdu": (1, 0, 0), "dPdv": (0, 1, 0), "N": (0, 0, 1), "I": (0, 0, -1)}
            yield Samples(Batch(count, u=u, v=v, P=position, surfacearea=1, raytype=raytype, **axes), slice(None))

    return Coverage(count, samples())


class MeshSurface:
    """On each triangle, the position and the normal are linear in u and v."""

    def __init__(self, mesh: Mesh, padding: int, *, wants_frames: bool) -> None:
        self._padding, self._wants_frames = padding, wants_frames
        if mesh.uvs is None or not len(mesh.uvs):
            raise InputError("a mesh needs at least one triangle with UVs to be baked")
        positions, uvs = mesh.vertices.astype(np.float32)[mesh.faces], mesh.uvs.astype(np.float32, copy=False)
        sides = positions[:, 1:].astype(float) - positions[:, :1]
        across = np.cross(sides[:, 0], sides[:, 1])
        self._area = float(np.linalg.norm(across, axis=1).sum() / 2)
        steps = uvs[:, 1:].astype(float) - uvs[:, :1]
        determinants = steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 0, 1] * steps[:, 1, 0]
        kept = np.abs(determinants) > 1e-20
        if not kept.any():
            raise InputError("the mesh's UVs cover no area: unwrap it before baking")
        self.uvs, self._flat = uvs[kept], _unit(across[kept])
        self._least, self._most = (each.T.copy() for each in bounds(self.uvs))
        normals = np.zeros((len(self._flat), 3, 3), np.float32) if mesh.normals is None else _unit(mesh.normals[kept])
        normals = np.where(normals.any(axis=2, keepdims=True), normals, self._flat[:, None])
        values = np.concatenate([positions[kept], normals], axis=2).astype(float)
        adjugates = steps[kept, ::-1, ::-1].swapaxes(1, 2) * ((1, -1), (-1, 1))
        slopes = (adjugates / determinants[kept, None, None]) @ (values[:, 1:] - values[:, :1])
        # For P and N side by side: the value at the first corner, the slope along u, and the slope along v.
        self._linear = np.concatenate([values[:, :1], slopes.clip(-LARGEST, LARGEST)], axis=1, dtype=np.float32)

    def cover(self, band: Band, texels: Texels) -> Coverage:
        """A texel outside the triangles is padded by shading the nearest one inside, which may be in another band."""
        rows = range(max(0, band.rows.start - self._padding), min(texels.height, band.rows.stop + self._padding))
        scale, offset = texels.to_uv(band.udim)
        low, high = sorted(np.array([rows.start, rows.stop]) * scale[1] + offset[1])
        near = np.flatnonzero((self._most[1] >= low) & (self._least[1] <= high))
        near = near[(self._most[0, near] >= offset[0]) & (self._least[0, near] <= offset[0] + 1)]
        corners = (self.uvs[near] - offset) / scale

        def owners(at: tuple[float, float]) -> NDArray[np.int32]:
            return rasterize(corners - at, texels.width, rows)

        covered = np.zeros((len(rows), texels.width), bool)
        for at in texels.offsets():
            covered |= (last_owners := owners(at)) >= 0
        own_rows = slice(band.rows.start - rows.start, band.rows.stop - rows.start)
        nearest = nearest_covered(covered, own_rows, self._padding).ravel()
        is_shaded = np.zeros(covered.size + 1, bool)
        is_shaded[nearest] = True
        shaded = np.flatnonzero(is_shaded[:-1])

        def samples() -> Iterator[Samples]:
            for at in texels.offsets():
                owner = (owners(at) if texels.samples > 1 else last_owners).take(shaded)
                if len(hit := np.flatnonzero(owner >= 0)):
                    y, x = np.divmod(shaded[hit], texels.width)
                    u, v = texels.uv(band.udim, x + at[0], y + rows.start + at[1])
                    batch, frame = self._points(near[owner[hit]], u, v)
                    yield Samples(batch, hit, frame)

        return Coverage(len(shaded), samples(), np.where(nearest < 0, -1, np.cumsum(is_shaded)[nearest] - 1))

    def _points(self, triangle: NDArray[np.intp], u: Dual, v: Dual) -> tuple[Batch, Floats | None]:
        first, along_u, along_v = self._linear.take(triangle, axis=0).transpose(1, 0, 2)
        corner = self.uvs.reshape(-1, 2).take(3 * triangle, axis=0)
        values = first + along_u * (u.value - corner[:, 0])[:, None] + along_v * (v.value - corner[:, 1])[:, None]
        dPdu, dPdv, normal = along_u[:, :3], along_v[:, :3], _unit(values[:, 3:])
        batch = Batch(
            len(triangle),
            u=u,
            v=v,
            P=Dual(values[:, :3], dPdu * np.float32(u.dx), dPdv * np.float32(v.dy)),
            N=normal,
            Ng=self._flat.take(triangle, axis=0),
            I=-normal,
            dPdu=dPdu,
            dPdv=dPdv,
            surfacearea=self._area,
        )
        if not self._wants_frames:
            return batch, None
        tangent = _unit(dPdu - normal * _dot(normal, dPdu))
        bitangent = np.cross(normal, tangent)
        return batch, np.stack([tangent, np.copysign(1, _dot(bitangent, dPdv)) * bitangent, normal], axis=1)


def _dot(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    product: NDArray[Any] = np.einsum("...i,...i", a, b)[..., None]
    return product


def _unit(vectors: NDArray[Any]) -> Floats:
    length = np.sqrt(_dot(vectors, vectors))
    units: Floats = (vectors / np.where(length > 0, length, 1)).astype(np.float32, copy=False)
    return units
