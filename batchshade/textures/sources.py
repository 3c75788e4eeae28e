"""What a texture is to the rest of the package, whether it comes from a file or from an array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import Error
from batchshade.stdlib.texture.layout import Encoding

# Rows, columns and channels.
Pixels = NDArray[Any]

# Raises once the call to `shade` has run out of time, or been interrupted.
CheckDeadline = Callable[[], None]

DTYPES: dict[Encoding, Any] = dict(zip(Encoding, (np.uint8, np.uint16, np.float16, np.float32), strict=True))


class TextureError(Error):
    """Shaders get its message; it is never raised to the caller."""


class Level(NamedTuple):
    width: int
    height: int
    read: Callable[[slice, slice], Pixels]  # rows, then columns
    # It must be read from top to bottom, in whole rows.
    is_sequential: bool = False


class Window(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass(eq=False)
class Subimage:
    # The mip levels that the source holds, each half the one before, or a volume's slices.
    levels: Sequence[Level]
    channels: int
    encoding: Encoding
    data_window: Window
    display_window: Window
    name: str = ""
    alpha_channel: int = -1
    # A volume's matrix from common space to the unit cube.
    to_local: NDArray[np.float32] | None = None
    # By names in lower case.
    metadata: dict[str, Any] = field(default_factory=dict)
    channel_names: Sequence[str] = ()

    def layer(self, name: str) -> Subimage | None:
        """The channels that are named like "NAME.R", as an image of their own."""
        chosen = [number for number, each in enumerate(self.channel_names) if each.rpartition(".")[0] == name]

        def of_layer(level: Level) -> Level:
            return level._replace(read=lambda rows, columns: level.read(rows, columns)[..., chosen])

        levels = [*map(of_layer, self.levels)]
        return replace(self, levels=levels, channels=len(chosen), name=name, channel_names=()) if chosen else None

    def text(self, name: str) -> str:
        value = self.metadata.get(name)
        return value if isinstance(value, str) else ""


def encoding_of(dtype: Any) -> Encoding:
    return next((encoding for encoding, known in DTYPES.items() if dtype == known), Encoding.FLOAT)


def as_floats(pixels: Pixels) -> NDArray[np.float32]:
    """Whole numbers stand for fractions of their largest value."""
    floats = pixels.astype(np.float32)
    return floats / np.float32(np.iinfo(pixels.dtype).max) if pixels.dtype.kind == "u" else floats
