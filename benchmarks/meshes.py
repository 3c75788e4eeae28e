"""How processor time and peak memory grow with a mesh: from its file to a small render, and to a bake.

Each job runs in a new process, after the same on a tiny mesh has compiled what it needs.
"""

from __future__ import annotations

import math
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scaling import resident_megabytes
from timing import parser, peak_megabytes

import batchshade as bs
from batchshade.assets.mesh_files import load_mesh
from batchshade.render import Tracer, load_scene

SHADERS = Path(__file__).parents[1] / "scenes" / "shaders"
SCENE = """<World><Camera eye="0.5, 0.5, 2" look_at="0.5, 0.5, 0" fov="60" />
<ShaderGroup>shader sky sky;</ShaderGroup><Background resolution="0" />
<ShaderGroup>shader matte matte;</ShaderGroup><Model filename="{}" /></World>"""


def write_hills(file: Path, triangles: int, layout: str) -> None:
    """A square of hills, with normals and UVs."""
    side = math.isqrt(triangles // 2) + 1
    u, v = np.indices((side, side)).reshape(2, -1) / (side - 1)
    normals = np.column_stack([-np.cos(20 * u) * np.sin(20 * v), -np.sin(20 * u) * np.cos(20 * v), np.ones_like(u)])
    cells = np.arange(1, side * side + 1).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
    faces = (cells + np.array([[0, side, side + 1], [0, side + 1, 1]])).reshape(-1, 3)
    corners = faces[..., None].repeat(3, axis=2)
    if layout == "stacked UVs":
        corners[..., 1] = 1, side, side * side
    with file.open("w") as stream:
        np.savetxt(stream, np.column_stack([u, v, np.sin(20 * u) * np.sin(20 * v) / 20]), "v %.6f %.6f %.6f")
        np.savetxt(stream, np.column_stack([u, v]), "vt %.6f %.6f")
        np.savetxt(stream, normals, "vn %.4f %.4f %.4f")
        for number, part in enumerate(
            np.array_split(corners, len(faces) // 100 + 1 if layout == "many objects" else 1)
        ):
            np.savetxt(stream, part.reshape(-1, 9), "f" + " %d/%d/%d" * 3, header=f"o part{number}", comments="")


def read(file: Path) -> None:
    load_mesh(file)


def render(file: Path) -> None:
    scene = load_scene(SCENE.format(file), search_paths=[SHADERS])
    Tracer(scene, width=256, height=256, samples=4, engine="jit", threads=1).render()


def bake(file: Path, side: int = 1024) -> None:
    bs.bake(SHADERS / "granite.osl", file.parent, side, mesh=file, engine="jit", threads=1)


def small_bake(file: Path) -> None:
    bake(file, 64)


JOBS = {"plain": (read, render, bake), "many objects": (render, bake), "stacked UVs": (small_bake,)}


def measured(job: Callable[[Path], None], tiny: Path, file: Path) -> tuple[float, float]:
    job(tiny)
    started, before = time.process_time(), resident_megabytes()
    job(file)
    return time.process_time() - started, peak_megabytes() - before


if __name__ == "__main__":
    line = parser(__doc__, shaders=False)
    line.add_argument("triangles", type=int, nargs="?", default=100_000, help="in the smaller mesh")
    smaller = line.parse_args().triangles
    sizes, spawn = (2, smaller, 10 * smaller), multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        tiny, *files = (Path(folder, f"{size}.obj") for size in sizes)
        for layout, jobs in JOBS.items():
            for file, size in zip([tiny, *files], sizes, strict=True):
                pool.submit(write_hills, file, size, layout).result()  # a child inherits its parent's peak memory
            for job in jobs:
                pool.submit(job, tiny).result()  # compiling would set the peak
                small, large = (pool.submit(measured, job, tiny, file).result() for file in files)
                figures = (
                    f"{a:.{digits}f} to {b:.{digits}f} {unit} ({b / max(a, least):.1f}x)"
                    for a, b, unit, digits, least in zip(small, large, ("s", "MB"), (2, 0), (0.01, 1), strict=True)
                )
                print(f"{job.__name__}, {layout}: {', '.join(figures)}", flush=True)
