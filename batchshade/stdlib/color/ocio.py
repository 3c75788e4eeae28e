"""Conversions between the spaces of the OpenColorIO configuration that `$OCIO` names."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from batchshade.lanes import Bool, Depends, Float, Service, Vec, ask
from batchshade.lanes.host import Column
from batchshade.stdlib.color.working_space import CHROMATICITIES, converted
from batchshade.stdlib.formatting import to_bytes
from batchshade.stdlib.interning import text_of
from batchshade.stdlib.lookups import positions_by_number
from batchshade.stdlib.rowwise import distinct_rows
from batchshade.stdlib.values import Str
from batchshade.support.forks import lock_that_forks_wait_for

_STEP = 1e-3  # of the finite differences, in points
LINEAR_REC709 = "lin_rec709"
# Linear spaces that most configurations have, and the working spaces that they are.
KNOWN_SPACES = {LINEAR_REC709: "Rec709", "aces_interchange": "ACES2065-1"}


class Configuration(NamedTuple):
    """One version of what `$OCIO` names."""

    name: str
    stamp: tuple[int, ...] = ()

    @classmethod
    def now(cls) -> Configuration:
        name = os.environ.get("OCIO") or BUILT_IN.name
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(name)
            return cls(os.path.abspath(name), (status.st_mtime_ns, status.st_ctime_ns, status.st_size))
        return cls(name)

    def convert(self, pixels: Any, source: str, target: str, *, has_alpha: bool) -> Any:
        """Floats as (rows, columns, channels), or None if there is no such conversion."""
        # OpenImageIO keeps the first configuration that it reads. Any other must be named, and is read every time.
        if not _first:
            _first.append(Configuration.now())
        named: dict[str, Any] = {} if self == _first[0] else {"colorconfig": self.name}
        source = to_bytes(source).decode(errors="replace")
        with lock_that_forks_wait_for():
            import OpenImageIO  # slow to load, and rarely needed

            result = OpenImageIO.ImageBufAlgo.colorconvert(
                OpenImageIO.ImageBuf(pixels), source, target, has_alpha, **named
            )
            return None if result.geterror() else np.asarray(result.get_pixels("float"))

    def linearized(self, pixels: Any, source: str) -> tuple[Any, str] | None:
        """The pixels, and the space that they are now in: one of `KNOWN_SPACES`, or else the configuration's own."""
        for target in (*KNOWN_SPACES, "scene_linear"):
            if (result := self.convert(pixels, source, target, has_alpha=True)) is not None:
                return result, target
        return None

    def to_working_space(self, pixels: Any, source: str, target: str) -> Any:
        """Like `convert`, but `target` may also be a working space that the configuration does not have."""
        result = self.convert(pixels, source, target, has_alpha=True)
        if result is None and target in (LINEAR_REC709, *CHROMATICITIES) and (found := self.linearized(pixels, source)):
            result, reached = found
            if reached in KNOWN_SPACES:
                result[..., :3] = converted(result[..., :3], KNOWN_SPACES[reached], KNOWN_SPACES.get(target, target))
        return result

    def is_data(self, space: str) -> bool:
        """Whether the space is for numbers that are no colours."""
        return _is_data(self, to_bytes(space).decode(errors="replace"))


@functools.lru_cache(256)
def _is_data(configuration: Configuration, space: str) -> bool:
    with lock_that_forks_wait_for():
        import OpenImageIO

        config = OpenImageIO.ColorConfig(configuration.name)
        is_data = bool(config.isData(config.resolve(space)))
        config.geterror()  # or it is printed at exit
        return is_data


def name_in_ocio(working_space: str) -> str:
    """For `Configuration.to_working_space`. To OpenColorIO, "sRGB" is not linear."""
    return LINEAR_REC709 if working_space in ("Rec709", "sRGB") else working_space


BUILT_IN = Configuration("ocio://default")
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
