"""What the benchmarks share. Every figure is the best of several turns, taken in alternation with its rival's."""

from __future__ import annotations

import argparse
import math
import resource
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import batchshade as bs

GRID = 512


def parser(description: str | None, *, shaders: bool = True, osl: bool = False) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if shaders:
        about = "a folder of NAME.osl and NAME.oslgroup, each with a color Cout"
        made.add_argument("--shaders", type=Path, default=Path(__file__).parent / "shaders", help=about)
    if osl:
        made.add_argument("osl_bin", type=Path, help="the folder that holds OSL's oslc and testshade")
    return made


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - started) / repeats


def best(*works: Callable[[], object], turns: int = 9, repeats: int = 1) -> list[float]:
    times = [math.inf] * len(works)
    for _ in range(turns):
        times = [min(before, seconds(work, repeats)) for before, work in zip(times, works, strict=True)]
    return times


def run(command: Sequence[object], folder: Path | None = None) -> str:
    return subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True, text=True).stdout


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def group_in(folder: Path, name: str, **options: object) -> bs.Group:
    if (text := folder / f"{name}.oslgroup").exists():
        return bs.load_group(text, **options)
    return bs.Group(bs.load(folder / f"{name}.osl").layer(), **options)


def own_arrays(side: int = GRID) -> bs.Batch:
    """The grid as a renderer would hold it: a row of three floats for each point's P and N, all of them varying."""
    u, v = (np.float32(axis.ravel()) for axis in np.meshgrid(*[np.linspace(0, 1, side)] * 2))
    step, position = 1 / (side - 1), np.stack([u, v, np.ones_like(u)], axis=1)
    return bs.Batch(
        u=bs.Dual(u, step, 0),
        v=bs.Dual(v, 0, step),
        P=bs.Dual(position, (step, 0, 0), (0, step, 0)),
        N=np.tile(np.float32([0, 0, 1]), (len(u), 1)),
        dPdu=np.tile(np.float32([1, 0, 0]), (len(u), 1)),
        dPdv=np.tile(np.float32([0, 1, 0]), (len(u), 1)),
    )


def shading(group: bs.Group, batch: bs.Batch, *args: object, **options: object) -> Callable[[], object]:
    """A warmed-up call that reuses its memory."""
    result = group.shade(batch, *args, **options)

    def again() -> None:
        nonlocal result
        result = group.shade(batch, *args, out=result, **options)

    return again
