"""Polished granite: grains of feldspar, quartz and mica, in a mottled ground. It is granite.osl in Python."""

from typing import Annotated

import batchshade as bs
from batchshade import lib
from batchshade.lib import N, Output, P, cellnoise, color, diffuse, microfacet, mix, noise, point, smoothstep, vector

FELDSPAR, QUARTZ, MICA = color(0.62, 0.42, 0.36), color(0.72, 0.70, 0.68), color(0.03, 0.03, 0.04)


def turbulence(p: point, octaves: int) -> float:
    total, size = 0.0, 1.0
    for _ in range(octaves):
        total += abs(noise("perlin", p / size)) * size
        size *= 0.5
    return total


@bs.shader(kind="surface")
def granite(
    scale: Annotated[float, {"help": "Mottles across one unit"}] = 9,
    octaves: int = 5,
    feldspar: color = FELDSPAR,
    quartz: color = QUARTZ,
    mica: color = MICA,
    polish: float = 0.08,
    Cout: Output[color] = 0,
):
    p = P * scale
    mottle = turbulence(p, octaves)
    grain = color(cellnoise(5 * p + 0.8 * vector(noise("perlin", 4 * p))))
    stone = mix(quartz, feldspar, smoothstep(0.3, 0.6, 0.5 * grain[0] + mottle * 0.6))
    Cout = mix(stone * (0.7 + 0.3 * grain[1]), mica, smoothstep(0.85, 0.95, grain[2] + 0.2 * (mottle - 0.4)))
    lib.Ci = (1 - polish) * Cout * diffuse(N) + polish * microfacet("ggx", N, 0.06, 0, 0)
