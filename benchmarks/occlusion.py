"""Rays a second of processor time: an occlusion bake against the path tracer, on one mesh and one thread.

The tracer sees the mesh as a matte object that fills the picture, under an even sky. Each side's time includes
building the tree, and the bake's includes writing its image.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from meshes import SHADERS, write_hills
from timing import parser

import batchshade as bs
from batchshade.assets.mesh_files import load_mesh
from batchshade.render import Camera, Material, Mesh, Scene, Shape, Tracer, bvh
from batchshade.render.records import DEAD

RAYS = 64


def processor_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def baked_rays_a_second(mesh: Mesh, side: int, folder: str) -> float:
    group = bs.Group(bs.load(SHADERS / "occlusion.osl").layer(rays=RAYS))
    bs.bake(group, folder, 32, mesh=mesh, engine="jit")
    # The log counts how many texels gave this warning.
    counter = bs.compile('shader counter(output float on = 0) { warning("texel"); }')
    texels = bs.bake(counter, folder, side, mesh=mesh, padding=0).log[0].count
    return texels * RAYS / processor_seconds(lambda: bs.bake(group, folder, side, mesh=mesh, engine="jit", threads=1))


def rendered_rays_a_second(mesh: Mesh, side: int) -> float:
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    matte, sky = (Material(name, bs.Group(bs.load(SHADERS / f"{name}.osl").layer())) for name in ("matte", "sky"))
    camera = Camera(eye=tuple((low + high) / 2 + (0, 0, (high - low).max() * 2)), fov=48)
    scene = Scene([Shape(mesh, matte)], camera, sky, background_resolution=0)

    def render() -> None:
        Tracer(scene, width=side, height=side, samples=RAYS // 4, engine="jit", threads=1).render()

    def counting(*args: Any) -> None:
        nonlocal rays
        *_, kinds, _step, count = args
        rays += np.count_nonzero(kinds[:count] != DEAD)
        traverse(*args)

    rays, traverse = 0, bvh.traverse
    with mock.patch.object(bvh, "traverse", side_effect=counting):
        render()
    return rays / processor_seconds(render)


if __name__ == "__main__":
    line = parser(__doc__, shaders=False)
    line.add_argument("mesh", type=Path, nargs="?", help="default: hills of 100,000 triangles")
    line.add_argument("--res", type=int, default=2048, help="the side of the bake; the picture's is a quarter of it")
    given = line.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not given.mesh:
            write_hills(Path(folder, "hills.obj"), 100_000, "plain")
        mesh = load_mesh(given.mesh or Path(folder, "hills.obj"))
        baked, rendered = baked_rays_a_second(mesh, given.res, folder), rendered_rays_a_second(mesh, given.res // 4)
    print(f"bake {baked / 1e6:.1f}, path tracer {rendered / 1e6:.1f} million rays a second: {baked / rendered:.2f}x")
