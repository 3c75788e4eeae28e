"""Conversions between the spaces of the OpenColorIO configuration that `$OCIO` names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from batchshade.lanes import Bool, Depends, Float, Service, Vec, ask
from batchshade.lanes.host import Column
from batchshade.stdlib.formatting import to_bytes
from batchshade.stdlib.interning import text_of
from batchshade.stdlib.lookups import positions_by_number
from batchshade.stdlib.rowwise import distinct_rows
from batchshade.stdlib.values import Str
from batchshade.support.forks import lock_that_forks_wait_for

_STEP = 1e-3  # of the finite differences, in points


def _space(name: int) -> str:
    text = to_bytes(text_of(name)).decode(errors="replace")
    return "scene_linear" if text in ("rgb", "RGB") else text


def _converted(host: Any, sources: Column, targets: Column, *channels: Column) -> Sequence[Column]:
    colors, known = np.stack(channels, axis=1), np.zeros(len(sources), np.int32)
    firsts, pairs = distinct_rows([sources, targets])
    for first, rows in zip(firsts, positions_by_number(pairs), strict=True):
        host.check_deadline()
        with lock_that_forks_wait_for():
            import OpenImageIO  # slow to load, and rarely needed

            image = OpenImageIO.ImageBuf(colors[rows][np.newaxis])
            result = OpenImageIO.ImageBufAlgo.colorconvert(image, _space(sources[first]), _space(targets[first]), False)
            if not result.geterror():
                colors[rows], known[rows] = np.asarray(result.get_pixels("float"))[0], 1
    return known, *colors.T


def ocio_transform(source: Str, target: Str, color: Vec) -> tuple[Vec, Bool]:
    """The converted colour, and whether both spaces are known. If not, the colour is left as it is."""
    service = Service("OpenColorIO", "ifff", _converted, Depends.BATCH)
    known, *channels = ask(service, source, target, *color.value)
    here = Vec(*channels)
    if any(channel.slopes for channel in color):
        nearby = (Vec(*ask(service, source, target, *color.value + d * _STEP)[1:]) for d in (color.dx, color.dy))
        here = here.map(Float.with_derivatives, *((there - here) / _STEP for there in nearby))
    return here, known != 0
