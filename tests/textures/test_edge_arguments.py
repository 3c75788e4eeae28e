"""Lookups whose every number may be NaN, infinite, huge or tiny."""

import numpy as np
import pytest

import batchshade as bs
from batchshade.textures import Textures, Volume

POINTS = 600
EDGES = np.float32([np.nan, np.inf, 3e38, 1e20, 2**31, 2**24, 1e5, 1, 0.5, 1e-8, 1e-42, 0])
OPTIONS = '"swidth", N[0], "twidth", N[1], "blur", N[2], "firstchannel", k, "wrap", word, "interp", interp, "alpha", A'


@pytest.mark.parametrize(
    "lookup",
    ["texture(name, P[0], P[1]", 'texture("tile.<UDIM>", P[0], P[1]', "environment(name, P", "texture3d(name, P"],
)
def test_a_lookup_reads_only_its_own_texture(shade, rng, lookup):
    def numbers():
        edges = rng.choice(EDGES, (POINTS, 3)) * rng.choice([-1, 1], (POINTS, 3))
        return np.where(rng.random((POINTS, 3)) < 0.3, edges, rng.random((POINTS, 3)))

    textures = Textures(64 << 20)
    textures["other"] = np.full((300, 300), 1000, np.float32)
    shade('A = texture("other", u, v);', textures)
    # The larger is too large to be loaded whole, so that a wrong page table entry would be asked for.
    for name, shape in {"small": (3, 5), "large": (1500, 1700)}.items():
        pixels = np.broadcast_to(np.uint8(255), (2, *shape, 2))
        textures[name] = Volume(pixels) if "3d" in lookup else pixels[0]
    textures["tile.1001"] = textures["tile.1012"] = pixels[0]
    out = shade(
        f'string interp = x < 0.2 ? "closest" : x < 0.4 ? "linear" : "smartcubic"; C = {lookup}, {OPTIONS});',
        textures,
        P=bs.Dual(numbers(), numbers(), numbers()),
        N=numbers(),
        x=rng.random(POINTS),
        k=rng.choice([0, 0, 0, 1, 2**31 - 1], POINTS),
        name=rng.choice(["small", "large"], POINTS),
        word=rng.choice(["black", "clamp", "periodic", "mirror"], POINTS),
    )
    values = np.column_stack([out["C"], out["A"]])
    assert not out.log
    assert not ((values < -1e-3) | (values > 1.001)).any()
    assert (out["C"][:, 0] > 0.99).mean() > 0.05
