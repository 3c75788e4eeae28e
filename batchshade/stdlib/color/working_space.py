"""The working colour space: what the red, green and blue of a `color` mean."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError
from batchshade.lanes import Depends, Service, Vec, ask
from batchshade.lanes.host import Column
from batchshade.stdlib.interning import intern
from batchshade.stdlib.values import Str

# The CIE x and y of white points, to the digits that OSL uses.
_C, _D65, _E, _ACES = (0.3101, 0.3162), (0.3127, 0.3291), (1 / 3, 1 / 3), (0.32168, 0.33767)
# The x and y of red, green, blue and white.
CHROMATICITIES = {
    **dict.fromkeys(("Rec709", "sRGB"), ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06), _D65)),
    **dict.fromkeys(("EBU", "PAL", "SECAM"), ((0.64, 0.33), (0.29, 0.6), (0.15, 0.06), _D65)),
    "NTSC": ((0.67, 0.33), (0.21, 0.71), (0.14, 0.08), _C),
    "SMPTE": ((0.63, 0.34), (0.31, 0.595), (0.155, 0.07), _D65),
    "HDTV": ((0.67, 0.33), (0.21, 0.71), (0.15, 0.06), _D65),
    "CIE": ((0.7355, 0.2645), (0.2658, 0.7243), (0.1669, 0.0085), _E),
    "AdobeRGB": ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06), _D65),
    "XYZ": ((1.0, 0.0), (0.0, 1.0), (0.0, 0.0), _E),
    "ACES2065-1": ((0.7347, 0.2653), (0.0, 1.0), (0.0001, -0.077), _ACES),
    "ACEScg": ((0.713, 0.293), (0.165, 0.83), (0.128, 0.044), _ACES),
}
_BRADFORD = np.array([(0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296)])


class WorkingSpace(NamedTuple):
    name: Str
    to_xyz: Sequence[Vec]
    from_xyz: Sequence[Vec]


def mixed(rows: Sequence[Any], color: Vec) -> Vec:
    """A matrix times a colour."""
    return Vec(*(Vec.of(row).dot(color) for row in rows))


@functools.cache
def xyz_matrices(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """From this space to CIE XYZ, and back."""
    if name not in CHROMATICITIES:
        raise InputError(f"unknown working color space {name!r}: choose from {', '.join(CHROMATICITIES)}")
    columns = np.array([(x, y, 1 - x - y) for x, y in CHROMATICITIES[name]]).T
    primaries, white = columns[:, :3], columns[:, 3] / columns[1, 3]
    to_xyz = (primaries * np.linalg.solve(primaries, white)).astype(np.float32)
    to_xyz[1, 2] = 1 - (to_xyz[1, 0] + to_xyz[1, 1])  # so that white's luminance is exactly 1
    return to_xyz, np.linalg.inv(to_xyz.astype(np.float64))


@functools.cache
def _between(source: str, target: str) -> NDArray[Any]:
    """The matrix that a row of one space is multiplied by to be in another. White stays white, by Bradford's rule."""
    source_cones, target_cones = (_BRADFORD @ xyz_matrices(name)[0] for name in (source, target))
    gain = np.diag(target_cones.sum(axis=1) / source_cones.sum(axis=1))
    return np.linalg.solve(target_cones, gain @ source_cones).T.astype(np.float32)


def converted(colors: NDArray[Any], source: str, target: str) -> NDArray[Any]:
    """From one working space to another. The last axis holds red, green and blue."""
    is_same = source in CHROMATICITIES and CHROMATICITIES[source] == CHROMATICITIES.get(target)
    return colors if is_same else colors @ _between(source, target)


def _answer(host: Any) -> Sequence[Column]:
    to_xyz, from_xyz = xyz_matrices(host.renderer.color_space)
    return intern(host.renderer.color_space), *to_xyz.flat, *from_xyz.flat


def working_space() -> WorkingSpace:
    name, *entries = ask(Service("working color space", "i" + 18 * "f", _answer, Depends.BATCH))
    rows = [Vec(*entries[start : start + 3]) for start in range(0, 18, 3)]
    return WorkingSpace(Str.of(name), rows[:3], rows[3:])
