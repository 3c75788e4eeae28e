"""How the processor time and peak memory of loading a mesh grow with its triangles, for each format.

Each file is loaded in a new process. The figures include those of the process in which USD is read.
"""

from __future__ import annotations

import json
import math
import multiprocessing
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from timing import parser, peak_megabytes

from batchshade.assets.mesh_files import load_mesh


def hills(triangles: int) -> tuple[Any, ...]:
    """Positions, normals, UVs and quads."""
    side = math.isqrt(triangles // 2) + 1
    u, v = np.indices((side, side)).reshape(2, -1) / (side - 1)
    positions = np.column_stack([u, v, np.sin(20 * u) * np.sin(20 * v) / 20])
    normals = np.column_stack([-np.cos(20 * u) * np.sin(20 * v), -np.sin(20 * u) * np.cos(20 * v), np.ones_like(u)])
    cells = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    quads = np.int32(cells + np.array([0, side, side + 1, 1]))
    return np.float32(positions), np.float32(normals), np.float32(positions[:, :2]), quads


def write_obj(file: Path, positions: Any, normals: Any, uvs: Any, quads: Any) -> None:
    with file.open("w") as stream:
        for keyword, rows in ("v", positions), ("vn", normals), ("vt", uvs):
            np.savetxt(stream, rows, keyword + " %.6f" * rows.shape[1])
        np.savetxt(stream, quads.repeat(3, axis=1) + 1, "f" + " %d/%d/%d" * 4)


def write_gltf(file: Path, positions: Any, normals: Any, uvs: Any, quads: Any) -> None:
    arrays = positions, normals, uvs, quads[:, [0, 1, 2, 0, 2, 3]].ravel()
    kinds = ("VEC3", 5126), ("VEC3", 5126), ("VEC2", 5126), ("SCALAR", 5125)
    starts = np.cumsum([0, *(each.nbytes for each in arrays)]).tolist()
    file.with_suffix(".bin").write_bytes(b"".join(each.tobytes() for each in arrays))
    document = {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0, "scale": [1, 2, 3]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2}, "indices": 3}]}],
        "accessors": [
            {"bufferView": at, "type": kind, "componentType": code, "count": len(arrays[at])}
            for at, (kind, code) in enumerate(kinds)
        ],
        "bufferViews": [{"buffer": 0, "byteOffset": starts[at], "byteLength": arrays[at].nbytes} for at in range(4)],
        "buffers": [{"byteLength": starts[-1], "uri": f"{file.stem}.bin"}],
    }
    file.write_text(json.dumps(document))


def write_usd(file: Path, positions: Any, normals: Any, uvs: Any, quads: Any) -> None:
    from pxr import Sdf, Usd, UsdGeom, UsdUtils

    stage = Usd.Stage.CreateInMemory()
    mesh = UsdGeom.Mesh.Define(stage, "/hills")
    mesh.CreatePointsAttr(positions), mesh.CreateNormalsAttr(normals), mesh.CreateSubdivisionSchemeAttr("none")
    mesh.CreateFaceVertexCountsAttr(np.full(len(quads), 4, np.int32)), mesh.CreateFaceVertexIndicesAttr(quads.ravel())
    UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, "vertex").Set(uvs)
    layer = str(file.with_suffix(".usd") if file.suffix == ".usdz" else file)
    stage.GetRootLayer().Export(layer)
    if file.suffix == ".usdz":
        UsdUtils.CreateNewUsdzPackage(layer, str(file))


WRITERS = {"obj": write_obj, "gltf": write_gltf, "usda": write_usd, "usdc": write_usd, "usdz": write_usd}


def write(file: Path, triangles: int) -> None:
    WRITERS[file.suffix[1:]](file, *hills(triangles))


def measured(file: Path) -> tuple[float, float]:
    seconds, megabytes = sum(os.times()[:4]), peak_megabytes()
    load_mesh(file)
    in_child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return sum(os.times()[:4]) - seconds, peak_megabytes() - megabytes + in_child


if __name__ == "__main__":
    line = parser(__doc__, shaders=False)
    line.add_argument("triangles", type=int, nargs="*", default=[2, 250_000, 1_000_000, 2_000_000])
    sizes, spawn = line.parse_args().triangles, multiprocessing.get_context("spawn")
    print("triangles", *(f"{size:,}" for size in sizes), sep=" | ")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for ending in WRITERS:
            figures = []
            for size in sizes:
                pool.submit(write, file := Path(folder, f"hills.{ending}"), size).result()
                figures.append("{:.2f} s, {:.0f} MB".format(*pool.submit(measured, file).result()))
            print(ending, *figures, sep=" | ", flush=True)
