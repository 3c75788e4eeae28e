"""The colours of single wavelengths and of hot bodies. As in OSL, neither has derivatives."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

from batchshade.lanes import Float, Table, Vec, gather, maximum, minimum, select
from batchshade.stdlib.color.models import xyz_to_rgb
from batchshade.stdlib.exponential import expm1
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
_MATCHING_TABLES = [Table(row) for row in _MATCHING.astype(np.float32)]
_BRIGHTEST_CHANNEL = 2.52  # of any wavelength, in Rec709

# Planck's radiation constants, in W m**2 and m K.
_FIRST_CONSTANT, _SECOND_CONSTANT = 3.74183e-16, 1.4388e-2
_DRAPER_POINT, _FAINTEST_GLOW = 800.0, (1e-6, 0.0, 0.0)
_HOTTEST = 1e12
_TYPICAL_METERS = 550e-9
_TEMPERATURE_STEPS = 1024


def _interpolated(tables: list[Table], position: Float) -> Vec:
    index = position.to_int()
    below, above = (Vec(*(gather(table, at) for table in tables)) for at in (index, index + 1))
    return below + (above - below) * (position - index.to_float())


def _within_gamut(rgb: Vec) -> Vec:
    return rgb.map(maximum, 0)


@op("color wavelength_color(float)")
def wavelength_color(nanometers: Float) -> Vec:
    position = (convert(nanometers, FLOAT).value - _SHORTEST_NM) / _STEP_NM
    is_visible = (position > -1) & (position < _MATCHING.shape[1] - 1)
    xyz = select(is_visible, _interpolated(_MATCHING_TABLES, position), 0.0)
    return _within_gamut(xyz_to_rgb(xyz) * (1 / _BRIGHTEST_CHANNEL))


@functools.cache
def _glow_tables() -> list[Table]:
    """XYZ in even steps of 1 / temperature, times Planck's denominator for one wavelength, which makes it smooth."""
    coldness = np.linspace(1 / _HOTTEST, 1 / _DRAPER_POINT, _TEMPERATURE_STEPS + 1)
    meters = 1e-9 * (_SHORTEST_NM + _STEP_NM * np.arange(_MATCHING.shape[1]))[:, np.newaxis]
    exitance = _FIRST_CONSTANT / meters**5 / np.expm1(_SECOND_CONSTANT / meters * coldness)
    xyz: NDArray[np.float64] = _MATCHING @ exitance * (1e-9 * _STEP_NM)
    return [Table(row) for row in (xyz * np.expm1(_SECOND_CONSTANT / _TYPICAL_METERS * coldness)).astype(np.float32)]


@op("color blackbody(float)")
def blackbody(kelvin: Float) -> Vec:
    """In watts a square metre."""
    kelvin = convert(kelvin, FLOAT).value
    coldness = 1 / minimum(kelvin, _HOTTEST)
    smooth = _interpolated(_glow_tables(), coldness * (_DRAPER_POINT * _TEMPERATURE_STEPS))
    rgb = xyz_to_rgb(smooth) * (1 / expm1(coldness * (_SECOND_CONSTANT / _TYPICAL_METERS)))
    return Vec.of(select(kelvin < _DRAPER_POINT, Vec.of(_FAINTEST_GLOW), _within_gamut(rgb)))
