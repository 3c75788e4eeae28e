"""The grid of points, in bands, so that a huge one needs little memory beyond its outputs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.cli.shade.flags import CommandLine
from batchshade.errors import InputError
from batchshade.runtime.batch import MAX_POINTS, Batch
from batchshade.runtime.columns import Dual
from batchshade.runtime.named_values import Typed

BAND_POINTS = 1 << 20


class Grid:
    """The unit square at z = 1, row after row."""

    def __init__(self, line: CommandLine, side: int = 1) -> None:
        self.width, self.height = self._sides = line.counts("g", str(side), str(side), least=1)
        self.size = self.width * self.height
        if self.size > MAX_POINTS:
            raise InputError(f"a grid of {self.width} by {self.height} passes the limit of {MAX_POINTS} points")
        self.bands = [range(start, min(start + BAND_POINTS, self.size)) for start in range(0, self.size, BAND_POINTS)]
        self._line, (self.raytype,) = line, line.words("raytype", "camera")
        self.scale = np.array(line.numbers("scaleuv", "1", "1"), np.float32)
        self.offset = np.array(line.numbers("offsetuv", "0", "0"), np.float32)
        self._latest: tuple[range, Batch] | None = None

    def batch(self, band: range) -> Batch:
        if self._latest is None or self._latest[0] != band:
            self._latest = band, self._make_batch(band)
        return self._latest[1]

    def _make_batch(self, band: range) -> Batch:
        line = self._line
        columns = np.arange(band.start, band.start + min(len(band), self.width)) % self.width
        rows = np.arange(band.start // self.width, (band.stop - 1) // self.width + 1)
        (u, du), (v, dv) = self._coordinate(0, columns), self._coordinate(1, rows)
        u, v = (
            np.tile(u, -(-len(band) // len(u)))[: len(band)],
            v.repeat(np.diff(np.r_[band.start, rows[1:] * self.width, band.stop])),
        )
        # The steps of P are from corner to corner even at pixel centres.
        across, down = (scale / max(1, side - 1) for scale, side in zip(self.scale, self._sides, strict=True))
        steps: Any = (across, 0, 0), (0, down, 0)
        if "vary_pdxdy" in line:
            steps = (1 - u, 1 - v, u / 2), (1 - v, 1 - u, v / 2)
        return Batch(
            len(band),
            u=Dual(u, 1 - u, u) if "vary_udxdy" in line else Dual(u, du, 0),
            v=Dual(v, 1 - v, v) if "vary_vdxdy" in line else Dual(v, 0, dv),
            P=Dual((u, v, 1), *steps),
            N=(0, 0, 1),
            dPdu=(1, 0, 0),
            dPdv=(0, 1, 0),
            surfacearea=1,
            raytype=self.raytype,
            attributes={"shading:index": Typed("int", np.arange(band.start, band.stop, dtype=np.int32))},
        )

    def _coordinate(self, axis: int, pixels: NDArray[np.intp]) -> tuple[NDArray[np.float32], np.float32]:
        """u or v at these columns or rows, and its step."""
        side, scale, offset = self._sides[axis], self.scale[axis], self.offset[axis]
        places = pixels.astype(np.float32)
        if "center" in self._line or side == 1:
            return scale * (places + 0.5) / side + offset, scale / side
        return scale * (places / (side - 1)) + offset, scale / (side - 1)
