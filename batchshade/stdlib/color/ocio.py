"""Conversions between the spaces of the OpenColorIO configuration that `$OCIO` names."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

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


class Configuration(NamedTuple):
    """One version of what `$OCIO` names."""

    name: str
    stamp: tuple[int, ...] = ()

    @classmethod
    def now(cls) -> Configuration:
        name = os.environ.get("OCIO") or "ocio://default"
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(name)
            return cls(os.path.abspath(name), (status.st_mtime_ns, status.st_ctime_ns, status.st_size))
        return cls(name)

    def convert(self, pixels: Any, source: str, target: str, *, has_alpha: bool) -> Any:
        """Floats as (rows, columns, channels), or None if there is no such conversion."""
        # OpenImageIO keeps the first configuration that it reads. Any other must be named, and is read every time.
        if not _first:
            _first.append(self)
        named: dict[str, Any] = {} if self == _first[0] else {"colorconfig": self.name}
        source = to_bytes(source).decode(errors="replace")
        with lock_that_forks_wait_for():
            import OpenImageIO  # slow to load, and rarely needed

            result = OpenImageIO.ImageBufAlgo.colorconvert(
                OpenImageIO.ImageBuf(pixels), source, target, has_alpha, **named
            )
            return None if result.geterror() else np.asarray(result.get_pixels("float"))


_first: list[Configuration] = []


def _space(name: int) -> str:
    text = to_bytes(text_of(name)).decode(errors="replace")
    return "scene_linear" if text in ("rgb", "RGB") else text


def _converted(host: Any, sources: Column, targets: Column, *channels: Column) -> Sequence[Column]:
    colors, known = np.stack(channels, axis=1), np.zeros(len(sources), np.int32)
    firsts, pairs = distinct_rows([sources, targets])
    for first, rows in zip(firsts, positions_by_number(pairs), strict=True):
        host.check_deadline()
        source, target = _space(sources[first]), _space(targets[first])
        pixels = host.keep(Configuration, Configuration.now).convert(
            colors[rows][None], source, target, has_alpha=False
        )
        if pixels is not None:
            colors[rows], known[rows] = pixels[0], 1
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
