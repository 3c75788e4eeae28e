"""From the working colour space to Rec. 709, whose primaries sRGB images and glTF have."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.stdlib.color.working_space import CHROMATICITIES, xyz_matrices

# From CIE XYZ to the cone responses in which Bradford's transform moves one white to another.
_CONES = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def in_rec709(colors: NDArray[np.float32], space: str) -> NDArray[np.float32]:
    return colors if CHROMATICITIES.get(space) == CHROMATICITIES["Rec709"] else colors @ _matrix(space)


@functools.cache
def _matrix(space: str) -> NDArray[Any]:
    source, target = (_CONES @ xyz_matrices(name)[0] for name in (space, "Rec709"))
    return np.linalg.solve(target, (target.sum(axis=1) / source.sum(axis=1))[:, None] * source).T.astype(np.float32)
