"""Eight-bit pictures."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.encoding import Encoding
from batchshade.assets.images import save_image
from batchshade.errors import InputError
from batchshade.runtime.journal import Log
from batchshade.stdlib.color.working_space import converted
from batchshade.support.drafts import check_writable
from batchshade.support.files import FilePath

Pixels = NDArray[np.uint8]
SRGB = Encoding("uint8", is_color=True)


class Picture:
    """`pixels` is sRGB, of shape (height, width, 3). `outputs` names its panels, row by row."""

    def __init__(self, pixels: Pixels, outputs: Sequence[str] = (), log: Log | None = None) -> None:
        self.pixels, self.outputs, self.log = pixels, outputs, log or Log()

    def save(self, path: FilePath) -> None:
        """The file is replaced in one step, so a viewer never reads half of it."""
        check_name(path)
        save_image(path, self.pixels, SRGB)

    def encoded(self, extension: str = "png") -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.save(file := Path(folder, f"picture.{extension}"))
            return file.read_bytes()

    def _repr_jpeg_(self) -> bytes:
        """Compressing a PNG takes longer than drawing it, too long to follow a slider."""
        return self.encoded("jpg")

    def __repr__(self) -> str:
        return f"<Picture of {', '.join(self.outputs)}, {self.pixels.shape[1]} x {self.pixels.shape[0]}>"


def check_name(path: FilePath) -> None:
    """Refuses a file that cannot be saved, before any time is spent on drawing it."""
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg", ".tif", ".tiff"):
        raise InputError(f"cannot write '{path}': the name of a picture ends in .png, .jpg or .tif")
    check_writable([path])


def displayed(values: NDArray[np.float32], encoding: Encoding, color_space: str) -> Pixels:
    """One channel is grey, two are red and green, and a fourth is left out. Colours are in `color_space`."""
    if encoding.is_color and values.shape[2] == 3:
        values = converted(values, color_space, "Rec709")
    pixels = encoding.encode(values[..., :3])
    if pixels.shape[2] == 2:
        return np.pad(pixels, ((0, 0), (0, 0), (0, 1)))
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels


def side_by_side(panels: Sequence[Pixels]) -> Pixels:
    """In rows, as near to a square as they go."""
    across = len(panels) if len(panels) <= 3 else int(np.ceil(np.sqrt(len(panels))))
    filled = [*panels, *[np.zeros_like(panels[0])] * (-len(panels) % across)]
    return np.vstack([np.hstack(filled[start : start + across]) for start in range(0, len(filled), across)])
