"""CPU time for one texture lookup, by format and footprint, and the memory that a large texture takes.

python benchmarks/textures.py [--large | --udims]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

import batchshade as bs

SIDE, GRID = 1024, 512
SHADER = """shader lookup(string name = "", float s = 1, float t = 1, output color Cout = 0) {
    Cout = texture(name, s * (u + 0.1 * u * v), t * v, "wrap", "periodic");
}"""
FOOTPRINTS = {"magnified": (0.2, 0.2), "two levels": (3.0, 3.0), "4 to 1": (12.0, 3.0)}


def seconds_a_call(group, batch, renderer):
    started = time.process_time()
    group.shade(batch, engine="jit", renderer=renderer)
    return time.process_time() - started


def nanoseconds_a_point(group, batch, renderer):
    return min(seconds_a_call(group, batch, renderer) for _ in range(6)) / len(batch) * 1e9


def speeds(shader):
    pixels, batch = np.random.default_rng(0).random((SIDE, SIDE, 3)), bs.Batch.grid(GRID, GRID)
    print(f"{'ns a lookup':12}", *(f"{name:>12}" for name in FOOTPRINTS))
    for dtype, scale in ((np.uint8, 255), (np.float16, 1), (np.float32, 1)):
        renderer = bs.Renderer()
        renderer.textures["image"] = (scale * pixels).astype(dtype)
        groups = [bs.Group(shader.layer("lookup", name="image", s=s, t=t)) for s, t in FOOTPRINTS.values()]
        print(f"{dtype.__name__:12}", *(f"{nanoseconds_a_point(each, batch, renderer):12.1f}" for each in groups))


def large(shader, side=16384, budget=256 << 20, tile=256):
    """Reads every tile of one float level, which is 3 GB."""
    with tempfile.TemporaryDirectory() as folder:
        path, spec = str(Path(folder, "large.tif")), oiio.ImageSpec(side, side, 3, "float")
        spec.tile_width = spec.tile_height = tile
        output = oiio.ImageOutput.create(path)
        output.open(path, spec)
        for top in range(0, side, tile):
            for left in range(0, side, tile):
                output.write_tile(left, top, 0, np.full((tile, tile, 3), top / side, np.float32))
        output.close()
        grid = np.mgrid[:GRID, :GRID].reshape(2, -1) / GRID
        group, started = bs.Group(shader.layer("lookup", name=path)), time.process_time()
        group.shade(bs.Batch(u=grid[1], v=grid[0]), engine="jit", renderer=bs.Renderer(textures=bs.Textures(budget)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{time.process_time() - started:.1f} s; the process took {peak} MB with a budget of {budget >> 20} MB")


def udims(files=1000, side=64):
    """One renderer takes the calls in order, so the last shows what a few points cost once every file is loaded."""
    random = np.random.default_rng(0)

    def scattered(points, across, down):
        return bs.Batch(u=random.random(points) * across, v=random.random(points) * down)

    calls = {
        "64 points in one file": scattered(64, 1, 1),
        "64 points anywhere": scattered(64, 10, files // 10),
        "262,144 points anywhere": scattered(GRID**2, 10, files // 10),
        "64 points in one file, again": scattered(64, 1, 1),
    }
    with tempfile.TemporaryDirectory() as folder:
        for number in range(files):
            pixels = random.integers(0, 256, (side, side, 3), np.uint8)
            oiio.ImageBuf(pixels).write(str(Path(folder, f"skin.{1001 + number}.png")))
        plain = 'shader lookup(string name = "", output color Cout = 0) { Cout = texture(name, u, v); }'
        group, renderer = bs.Group(bs.compile(plain).layer("lookup", name=f"{folder}/skin.<UDIM>.png")), bs.Renderer()
        group.shade(scattered(64, 1, 1), engine="jit")  # compiles
        print(f"{f'ms a call, {files} files':30}{'first':>10}{'later':>10}")
        for name, batch in calls.items():
            first, *later = (seconds_a_call(group, batch, renderer) * 1e3 for _ in range(6))
            print(f"{name:30}{first:10.1f}{min(later):10.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--large", action="store_true", help="measure memory instead of speed")
    modes.add_argument("--udims", action="store_true", help="time whole calls on a UDIM set of 1,000 files")
    if (given := parser.parse_args()).udims:
        udims()
    else:
        (large if given.large else speeds)(bs.compile(SHADER))
