"""How time and memory grow: with the batch, the group, the source and the number of calls; and what `auto` costs.

Each measurement runs in a new process, with an empty kernel cache.
"""

from __future__ import annotations

import functools
import gc
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from timing import parser, peak_megabytes, seconds

import batchshade as bs

GRANITE = Path(__file__).parents[1] / "scenes/shaders/granite.osl"
NODE = """shader node(float a = 0, float b = 0, float k = 1, output float out = 0) {
    out = a > 0.5 ? mix(a, b, smoothstep(0, k, u)) : b * v + noise("uperlin", P * k);
}"""


def alone(work: Callable[..., Any], *args: object) -> Any:
    with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        os.environ["BATCHSHADE_CACHE"] = cache
        return pool.submit(work, *args).result()


def resident_megabytes() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def memory_beyond_arrays(engine: str, density: float) -> float:
    count = 50_000_000
    u, flags, out = np.empty(count), np.empty(count, bool), np.ones((count, 3), np.float32)
    for start in range(0, count, 1 << 16):
        part = u[start : start + (1 << 16)]
        part[:] = np.random.default_rng(start).random(len(part))
        flags[start : start + len(part)] = part < density
    before = peak_megabytes()
    bs.load(GRANITE).shade(bs.Batch(P=(u, u, 1)), flags, ["Cout"], engine=engine, out={"Cout": out})
    return peak_megabytes() - before


def first_call(make: Callable[[int], Any], size: int) -> tuple[float, float]:
    batch = bs.Batch.grid(8, 8)
    bs.compile(NODE).shade(batch, engine="jit")
    before = peak_megabytes()
    return seconds(lambda: make(size).shade(batch, engine="jit")), peak_megabytes() - before


def layered(count: int) -> bs.Group:
    node = bs.compile(NODE)
    layers = [node.layer(), node.layer(k=2)]
    for index in range(count - 2):
        layers.append(node.layer(a=layers[-1]["out"], b=layers[-2]["out"], k=3 + index))
    return bs.Group(layers[-1])


def long_source(lines: int) -> bs.Shader:
    body = "\n".join(f"if (out < {n}) out += u * {n}.5; else out = sqrt(out + v);" for n in range(lines))
    return bs.compile(f"shader many(output float out = 0) {{\n{body}\n}}")


def job(engine: str, points: int) -> float:
    """From the source on, in batches of a million points at most."""
    size = min(points, 1_000_000)
    batch = bs.Batch(P=np.random.default_rng(0).random((size, 3), np.float32))

    def shade() -> None:
        granite = bs.load(GRANITE)
        for _ in range(points // size):
            granite.shade(batch, outputs="Cout", engine=engine)

    return seconds(shade)


def growth(kind: str, count: int) -> float:
    batch, node = bs.Batch.grid(8, 8), bs.compile(NODE)
    text = 'shader s(output float out = 0) { out = strlen(format("%g", u + time)); }'
    named = bs.compile(text)

    def step(index: int) -> None:
        if kind == "groups":
            bs.Group(bs.compile(NODE.replace('noise("uperlin", P * k)', "k")).layer(k=index)).shade(batch, engine="jit")
        elif kind == "calls":
            node.shade(
                bs.Batch(u=np.full(64, index), v=0.5), np.arange(index % 64), engine=("jit", "interp")[index % 2]
            )
        else:
            named.shade(bs.Batch(u=np.linspace(0, 1, 64), time=index), engine=("jit", "interp")[index % 2])

    for index in range(count // 5):
        step(index)
    before = resident_megabytes()
    for index in range(count):
        step(count + index)
    return resident_megabytes() - before


if __name__ == "__main__":
    line = parser(__doc__, shaders=False)
    line.add_argument("parts", nargs="*", default=["batch", "size", "auto", "leaks"])
    parts, show = line.parse_args().parts, functools.partial(print, flush=True)
    for engine, density in (("jit", 2), ("jit", 0.5), ("interp", 0.5)) if "batch" in parts else ():
        megabytes = alone(memory_beyond_arrays, engine, density)
        show(f"50 million points, {min(density, 1):.0%} on, {engine}: {megabytes:.0f} MB beyond inputs and outputs")
    for make, unit, sizes in (
        ((layered, "layers", (50, 500)), (long_source, "lines", (200, 2000))) if "size" in parts else ()
    ):
        for size in sizes:
            show("{} {}: {:.2f} s and {:.0f} MB to compile".format(size, unit, *alone(first_call, make, size)))
    for points in (10**power for power in range(2, 9)) if "auto" in parts else ():
        auto, jit = alone(job, "auto", points), alone(job, "jit", points)
        interp = alone(job, "interp", points) if points <= 10**7 else float("inf")
        show(f"{points} points: auto takes {auto / min(jit, interp):.2f}x the better engine ({min(jit, interp):.3f} s)")
    for kind, count in (
        (("groups", 1000), ("calls", 100_000), ("calls that make strings", 10_000)) if "leaks" in parts else ()
    ):
        show(f"{count} {kind}: memory grew {alone(growth, kind, count):.1f} MB")
