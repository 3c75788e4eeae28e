"""Which of a mesh's triangles each texel of a band shows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.mesh_parts import bounds
from batchshade.baking.mesh_points import MeshPoints, Triangles
from batchshade.baking.raster import nearest_covered, rasterize
from batchshade.baking.surfaces import Band, Coverage, Samples, Texels
from batchshade.baking.udims import folded, own_udims
from batchshade.runtime.columns import Dual


class MeshSurface:
    """`uvs` are where triangles are drawn. If the maps repeat, that is the unit square, but shaders see their own."""

    def __init__(self, triangles: Triangles, padding: int, *, repeats: bool) -> None:
        self.triangles, self._padding, self.repeats = triangles, padding, repeats
        self._copies = folded(triangles.uvs) if repeats else None
        self.uvs = triangles.uvs[self._copies[0]] - self._copies[1][:, None] if self._copies else triangles.uvs
        self._least, self._most = (each.T.copy() for each in bounds(self.uvs))
        # Whether a lookup at one edge of a map blends in the opposite edge.
        self.wraps = repeats and bool((own_udims(triangles.uvs) != 1001).any())

    def cover(self, band: Band, texels: Texels) -> Coverage:
        """A texel outside the triangles is padded by shading the nearest one inside, which may be in another band."""
        padding = min(self._padding, max(texels.width, texels.height))
        rows = np.arange(band.rows.start - padding, band.rows.stop + padding)
        rows = rows if self.wraps else rows[(rows >= 0) & (rows < texels.height)]
        own_rows, rows = slice(band.rows.start - rows[0], band.rows.stop - rows[0]), rows % texels.height
        runs = [range(run[0], run[-1] + 1) for run in np.split(rows, np.flatnonzero(rows[1:] == 0) + 1)]
        drawn = {run: self._near(band.udim, run, texels) for run in runs}

        def owners(at: tuple[float, float]) -> NDArray[np.intp]:
            found = {run: near[rasterize(corners - at, texels.width, run)] for run, (near, corners) in drawn.items()}
            return np.vstack([found[run] for run in runs])

        covered = np.zeros((len(rows), texels.width), bool)
        for at in texels.offsets():
            covered |= (last_owners := owners(at)) >= 0
        nearest = nearest_covered(covered, own_rows, padding, wraps=self.wraps).ravel()
        is_shaded = np.zeros(covered.size + 1, bool)
        is_shaded[nearest] = True
        shaded = np.flatnonzero(is_shaded[:-1])

        def samples() -> Iterator[Samples]:
            for at in texels.offsets():
                owner = (owners(at) if texels.samples > 1 else last_owners).take(shaded)
                if len(hit := np.flatnonzero(owner >= 0)):
                    y, x = np.divmod(shaded[hit], texels.width)
                    points = self._points(owner[hit], *texels.uv(band.udim, x + at[0], rows[y] + at[1]))
                    yield Samples(points.batch, hit, points)

        return Coverage(len(shaded), samples(), np.where(nearest < 0, -1, np.cumsum(is_shaded)[nearest] - 1))

    def _near(self, udim: int, rows: range, texels: Texels) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The triangles that may cover these rows, followed by -1 for none, and their corners in texels."""
        scale, offset = texels.to_uv(udim)
        low, high = sorted(np.array([rows.start, rows.stop]) * scale[1] + offset[1])
        near = np.flatnonzero((self._most[1] >= low) & (self._least[1] <= high))
        near = near[(self._most[0, near] >= offset[0]) & (self._least[0, near] <= offset[0] + 1)]
        return np.append(near, -1), (self.uvs[near] - offset) / scale

    def _points(self, owners: NDArray[np.intp], *uv: Dual) -> MeshPoints:
        if not self._copies:
            return MeshPoints(self.triangles, owners, *uv)
        numbers, corners = self._copies[0].take(owners), self._copies[1].take(owners, axis=0)
        u, v = (each._replace(value=each.value + corners[:, axis].astype(np.float32)) for axis, each in enumerate(uv))
        return MeshPoints(self.triangles, numbers, u, v)
