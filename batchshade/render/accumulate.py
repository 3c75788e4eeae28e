"""Adds light to paths, and paths to pixels. Each sum has one order, so tiles and threads cannot change a picture."""

from __future__ import annotations

import math

from batchshade.jit.codegen.routine_values import Doubles, Floats, Ints
from batchshade.jit.compile.machine_code import Routine
from batchshade.render.records import DEAD

_CHANNELS = range(3)


@Routine
def add_to_paths(radiance: Floats, paths: Ints, kinds: Ints, colors: Floats, step: int, count: int) -> None:
    """`colors` has rows of `step`. A shader's NaN or infinity is dropped, rather than spoiling a pixel."""
    for ray in range(count):
        color, path = (colors[ray], colors[ray + step], colors[ray + 2 * step]), radiance[3 * paths[ray] :]
        counts = (kinds[ray] != DEAD) & (abs(color[0] + color[1] + color[2]) < math.inf)
        for channel in _CHANNELS:
            path[channel] += color[channel] if counts else 0


@Routine
def add_to_pixels(sums: Doubles, counts: Ints, pixels: Ints, count: int, radiance: Floats, samples: int) -> None:
    for number in range(count):
        pixel = sums[3 * pixels[number] :]
        red, green, blue = pixel[0], pixel[1], pixel[2]
        for at in range(3 * number * samples, 3 * (number + 1) * samples, 3):
            red, green, blue = red + radiance[at], green + radiance[at + 1], blue + radiance[at + 2]
        pixel[0], pixel[1], pixel[2] = red, green, blue
        counts[pixels[number]] += samples
