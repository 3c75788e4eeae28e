"""Adds light to paths, and paths to pixels. Each sum has one order, so tiles and threads cannot change a picture."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from batchshade.api.intrinsics import compiled
from batchshade.render.records import DEAD

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]


@compiled
def add_to_paths(radiance: Floats, paths: Ints, colors: Floats, kinds: Ints, count: int) -> None:
    """A shader's NaN or infinity is dropped, rather than spoiling a pixel."""
    for ray in range(count):
        red, green, blue, path = colors[0, ray], colors[1, ray], colors[2, ray], np.uint32(paths[ray])
        counts = (kinds[ray] != DEAD) & (abs(red + green + blue) < np.inf)
        radiance[path, 0] += red if counts else np.float32(0)
        radiance[path, 1] += green if counts else np.float32(0)
        radiance[path, 2] += blue if counts else np.float32(0)


@compiled
def add_to_pixels(sums: NDArray[np.float64], counts: Ints, pixels: Ints, radiance: Floats, samples: int) -> None:
    for number, pixel in enumerate(pixels):
        red, green, blue = sums[pixel, 0], sums[pixel, 1], sums[pixel, 2]
        for path in range(number * samples, (number + 1) * samples):
            red, green, blue = red + radiance[path, 0], green + radiance[path, 1], blue + radiance[path, 2]
        sums[pixel, 0], sums[pixel, 1], sums[pixel, 2] = red, green, blue
        counts[pixel] += samples
