"""Where on a surface each texel of a band of rows is, as a batch to shade."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.baking.mesh_points import MeshPoints
from batchshade.baking.udims import UDIMS_ACROSS
from batchshade.runtime.batch import Batch
from batchshade.runtime.columns import Dual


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
    # None on the unit square, where tangent space is the same as object space.
    on_mesh: MeshPoints | None = None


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
