"""Converting colours to the renderer's working space, which is not known until the shader runs."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from batchshade.assets.encoding import from_srgb
from batchshade.frontend.materialx.document import Element
from batchshade.frontend.materialx.values import Value, number, quoted
from batchshade.stdlib.color.ocio import BUILT_IN, KNOWN_SPACES, LINEAR_REC709, Configuration
from batchshade.stdlib.color.working_space import converted

if TYPE_CHECKING:
    from batchshade.frontend.materialx.graph import Graph

_DATA = ("", "none", "raw", "data", "non-color")
_OLDER_NAMES = {"gamma18": "g18_rec709", "gamma22": "g22_rec709", "gamma24": "g24_rec709"}
_SRGB = 0.0  # in place of a gamma
# Red, green, blue and white give the matrix, the grey gives the gamma, and the rest test them.
_PROBES = np.array([*np.eye(3), (1, 1, 1), (0.5, 0.5, 0.5), (0.02, 0.3, 0.8), (0.7, 0.1, 0.05), (0, 0, 0)], np.float32)


class _Conversion(NamedTuple):
    """A curve and then a matrix, which most spaces are. For any other, OpenColorIO is called."""

    gamma: float = 1
    matrix: tuple[float, ...] = tuple(np.eye(3).flat)
    is_general: bool = False
    # The linear space that is reached.
    target: str = LINEAR_REC709


def is_encoded(space: str) -> bool:
    """Whether converting from it would change a grey."""
    conversion = None if is_data(space) else _conversion(space, Configuration.now())
    return bool(conversion and (conversion.is_general or conversion.gamma != 1))


def in_working_space(graph: Graph, value: Value, space: str, port: Element) -> Value:
    if is_data(space):
        return value
    conversion = _conversion(space, Configuration.now())
    if not conversion:
        message = f"there is no conversion from the colour space '{space}', so values are used as they are"
        graph.document.warn(port, message)
        return value
    color = f"{value}.rgb" if value.type == "color4" else value.code
    if conversion.is_general:
        color = f"transformc({quoted(space)}, {quoted(conversion.target)}, {color})"
    elif conversion.gamma == _SRGB:
        color = f"bs_from_srgb({color})"
    elif conversion.gamma != 1:
        color = f"pow(max({color}, 0), {number(conversion.gamma)})"
    matrix, rows = np.eye(4), np.reshape(conversion.matrix, (3, 3))
    matrix[:3, :3] = converted(rows, KNOWN_SPACES.get(conversion.target, "Rec709"), "Rec709")
    whole = f"matrix({', '.join(map(number, matrix.flat))})"
    if conversion.target in KNOWN_SPACES:
        whole = f"bs_snapped({whole} * {graph.code.value('matrix44', 'bs_rec709_to_working()')})"
    keeps_greys = np.allclose(rows.sum(axis=0), 1, atol=1e-3)
    color = f"bs_recolored({color}, {graph.code.value('matrix44', whole)}, {keeps_greys:d})"
    return graph.code.value(value.type, f"color4({color}, {value}.a)" if value.type == "color4" else color)


def is_data(space: str) -> bool:
    """Whether numbers in this space are never converted."""
    return space.lower() in _DATA or (space != LINEAR_REC709 and Configuration.now().is_data(space))


@functools.lru_cache(256)
def _conversion(space: str, configuration: Configuration) -> _Conversion | None:
    """A name that `$OCIO` lacks may still be one of MaterialX's, which the built-in configuration has."""
    if space == LINEAR_REC709:
        return _Conversion()
    if space == "g18_ap1":
        return (linear := _conversion("lin_ap1", BUILT_IN)) and linear._replace(gamma=1.8)
    if not (found := configuration.linearized(_PROBES[None], _OLDER_NAMES.get(space, space))):
        return None if configuration == BUILT_IN else _conversion(space, BUILT_IN)
    results, target = found[0][0].astype(np.float64), found[1]
    matrix = np.eye(3) if np.allclose(results[:3], np.eye(3), atol=1e-4) else results[:3]
    with np.errstate(all="ignore"):
        power = round(float(np.log2(results[3, 1] / results[4, 1])), 3)
        for gamma, linear_probes in ((_SRGB, from_srgb(_PROBES)), (power, _PROBES**power)):
            if np.allclose(linear_probes @ matrix, results, atol=2e-4):
                return _Conversion(gamma, tuple(matrix.flat), target=target)
    return _Conversion(is_general=True, target=target)
