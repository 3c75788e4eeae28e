"""What compiling costs a new user: the README's first command, and a new kernel after one constant changes."""

from __future__ import annotations

import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import parser, run, seconds

import batchshade as bs

GRANITE = Path(__file__).parents[1] / "scenes" / "shaders" / "granite.osl"
TEXTURED = 'surface tiles(float scale = 1) { Ci = (color)texture("tiles", scale * u, v) * diffuse(N); }'


def empty_caches(folder: str) -> None:
    os.environ["BATCHSHADE_CACHE"] = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)


def first_command(folder: str, turns: int) -> None:
    command = [sys.executable, "-m", "batchshade", "shade", GRANITE, "--preview", "granite.png"]
    pairs = []
    for _ in range(turns):
        empty_caches(folder)
        cold, *later = (seconds(lambda: run(command, Path(folder))) for _ in range(3))
        pairs.append((cold, min(later)))
    cold, warm = map(statistics.median, zip(*pairs, strict=True))
    print(f"the README's first command: {cold:.2f} s cold, {warm:.2f} s warm, {cold / warm:.2f}x")


def changed_constant(folder: str, turns: int) -> None:
    empty_caches(folder)
    shader, batch, renderer = bs.compile(TEXTURED), bs.Batch.grid(8, 8), bs.Renderer()
    renderer.textures["tiles"] = np.ones((16, 16, 3), np.float32)
    first, *later = (
        seconds(lambda scale=scale: bs.Group(shader.layer(scale=scale)).shade(batch, engine="jit", renderer=renderer))
        for scale in 1.25 + np.arange(3 * turns)
    )
    print(f"a textured material: {1e3 * first:.0f} ms, then {1e3 * statistics.median(later):.0f} ms for each constant")


def main() -> None:
    options = parser(__doc__, shaders=False)
    options.add_argument("--turns", type=int, default=5)
    turns = options.parse_args().turns
    with tempfile.TemporaryDirectory() as folder:
        first_command(folder, turns)
        changed_constant(folder, turns)


if __name__ == "__main__":
    main()
