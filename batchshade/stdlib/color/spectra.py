"""The colours of single wavelengths and of hot bodies. As in OSL, neither has derivatives."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.lanes import Buffer, Float, Int, Table, Vec, gather, maximum, minimum, select
from batchshade.stdlib.color.models import xyz_to_rgb
from batchshade.stdlib.color.working_space import xyz_matrices
from batchshade.stdlib.exponential import power
from batchshade.stdlib.table import op
from batchshade.stdlib.values import convert
from batchshade.types import FLOAT

# The X, Y and Z matching functions of the CIE 1931 standard observer, in ten-thousandths, from 380 to 780 nm.
_OBSERVER = (
    """
    14 22 42 76 143 232 435 776 1344 2148 2839 3285 3483 3481 3362 3187 2908 2511 1954 1421 956 580 320 147 49 24 93
    291 633 1096 1655 2257 2904 3597 4334 5121 5945 6784 7621 8425 9163 9786 10263 10567 10622 10456 10026 9384 8544
    7514 6424 5419 4479 3608 2835 2187 1649 1212 874 636 468 329 227 158 114 81 58 41 29 20 14 10 7 5 3 2 2 1 1 1 0
    """,
    """
    0 1 1 2 4 6 12 22 40 73 116 168 230 298 380 480 600 739 910 1126 1390 1693 2080 2586 3230 4073 5030 6082 7100
    7932 8620 9149 9540 9803 9950 10000 9950 9786 9520 9154 8700 8163 7570 6949 6310 5668 5030 4412 3810 3210 2650
    2170 1750 1382 1070 816 610 446 320 232 170 119 82 57 41 29 21 15 10 7 5 4 2 2 1 1 1 0 0 0 0
    """,
    """
    65 105 201 362 679 1102 2074 3713 6456 10391 13856 16230 17471 17826 17721 17441 16692 15281 12876 10419 8130
    6162 4652 3533 2720 2123 1582 1117 782 573 422 298 203 134 87 57 39 27 21 18 17 14 11 10 8 6 3 2 2 1 0 0 0 0 0 0
    0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    """,
)
_SHORTEST_NM, _STEP_NM = 380, 5
_MATCHING = np.array([text.split() for text in _OBSERVER], np.float64) / 1e4
_MATCHING_TABLE = Table(_MATCHING.T.astype(np.float32))
_BRIGHTEST_CHANNEL = 2.52  # of any wavelength, in Rec709

# Planck's radiation constants, in W m**2 and m K.
_FIRST_CONSTANT, _SECOND_CONSTANT = 3.74183e-16, 1.4388e-2
_DRAPER_POINT, _FAINTEST_GLOW = 800.0, (1e-6, 0.0, 0.0)
_HOT, _HOTTEST = 12000.0, 1e12
_COOL_ROWS, _HOT_STEPS = 317, 256


def _interpolated(entry_at: Callable[[Int], Float], position: Float) -> Vec:
    """Between the rows of a table of triples."""
    row = position.to_int()
    below, above = (Vec(*(entry_at(3 * row + start + channel) for channel in range(3))) for start in (0, 3))
    return below + (above - below) * (position - row.to_float())


@op("color wavelength_color(float)")
def wavelength_color(nanometers: Float) -> Vec:
    position = (convert(nanometers, FLOAT).value - _SHORTEST_NM) / _STEP_NM
    is_visible = (position > -1) & (position < _MATCHING.shape[1] - 1)
    xyz = select(is_visible, _interpolated(functools.partial(gather, _MATCHING_TABLE), position), 0.0)
    return (xyz_to_rgb(xyz) * (1 / _BRIGHTEST_CHANNEL)).map(maximum, 0)


@functools.cache
def _glow_table(space: str) -> NDArray[np.int32]:
    """Two nearly straight curves: OSL's fifth roots of cool colours, then hot colours over their temperature."""

    def glow(kelvin: NDArray[np.float64]) -> NDArray[np.float64]:
        meters = 1e-9 * (_SHORTEST_NM + _STEP_NM * np.arange(_MATCHING.shape[1]))[:, np.newaxis]
        exitance = _FIRST_CONSTANT / meters**5 / np.expm1(_SECOND_CONSTANT / meters / kelvin)
        rgb: NDArray[np.float64] = xyz_matrices(space)[1] @ _MATCHING @ exitance * (1e-9 * _STEP_NM)
        return rgb.clip(0)

    cool = _DRAPER_POINT + 2 * np.arange(_COOL_ROWS, dtype=np.float64) ** 1.5
    hot = 1 / np.linspace(1 / _HOTTEST, 1 / _HOT, _HOT_STEPS + 1)
    return np.hstack([glow(cool) ** 0.2, glow(hot) / hot]).T.astype(np.float32).ravel().view(np.int32)


def _glow_words(host: Any) -> NDArray[np.int32]:
    return _glow_table(host.renderer.color_space)


@op("color blackbody(float)")
def blackbody(kelvin: Float) -> Vec:
    """In watts a square metre."""
    kelvin = minimum(convert(kelvin, FLOAT).value, _HOTTEST)
    is_cool, table = kelvin < _HOT, Buffer("blackbody", _glow_words)
    position = select(is_cool, power((kelvin - _DRAPER_POINT) / 2, 2 / 3), _COOL_ROWS + _HOT_STEPS * _HOT / kelvin)
    entry = _interpolated(lambda index: gather(table, index).as_float(), position)
    rgb = select(is_cool, entry.map(power, 5), entry * kelvin)
    return Vec.of(select(kelvin < _DRAPER_POINT, Vec.of(_FAINTEST_GLOW), rgb))
