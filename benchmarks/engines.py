"""The engines against plainer ways of doing the same: one lane, dense runflags, np.add, and NumPy written by hand.

The folder must hold granite, mandelbrot, waves, raymarch, voronoi and checker.
"""

from __future__ import annotations

import ctypes
from pathlib import Path

import numpy as np
from timing import GRID, best, group_in, parser, shading

import batchshade as bs


def widths(folder: Path) -> None:
    batch = bs.Batch.grid(GRID, GRID)
    for name in ("granite", "mandelbrot", "waves"):
        scalar, vector = best(*(shading(group_in(folder, name, width=w), batch, engine="jit") for w in (1, None)))
        print(f"{name}: the kernel is {scalar / vector:.1f}x the same kernel at width 1")


def sparse(folder: Path) -> None:
    batch, random = bs.Batch.grid(GRID, GRID), np.random.default_rng(0)
    flags = [random.random(len(batch)) < density for density in (2, 0.1, 0.01)]
    for name in ("raymarch", "voronoi"):
        group = group_in(folder, name)
        times = best(*(shading(group, batch, each, engine="jit") for each in flags))
        dense, tenth, hundredth = (time / each.sum() for time, each in zip(times, flags, strict=True))
        print(f"{name}: an active point costs {tenth / dense:.2f}x at 10% on, and {hundredth / dense:.2f}x at 1%")


def small_calls(folder: Path) -> None:
    group, batch, u = group_in(folder, "checker"), bs.Batch.grid(8, 8), np.linspace(0, 1, 64, dtype=np.float32)
    group.shade(batch, engine="jit")
    add, same = best(lambda: np.add(u, u), lambda: group.shade(batch, engine="jit"), repeats=500)
    (new,) = best(lambda: group.shade(bs.Batch(u=u, v=u), engine="jit"), repeats=500)
    print(f"checker on 64 points: {same / add:.0f}x np.add on the same batch, {new / add:.0f}x with a new one")


def waves_by_hand(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    x, y, height = u * 2 - 1, v * 2 - 1, np.zeros_like(u)
    radius = np.hypot(x, y)
    for i in range(1, 9):
        phase = (x * np.float32(np.cos(i * 0.9)) + y * np.float32(np.sin(i * 0.9))) * (5 * i)
        height += (0.5 + 0.5 * np.sin(phase)) ** np.float32(1.5 + 0.1 * i) * np.exp(-0.2 * i * radius) / i
    green = 0.5 + 0.5 * np.cos(3 * np.arctan2(y, x) + height)
    return np.stack([0.4 * height, green, np.log(1 + radius) * np.arccos(0.9 * x) / np.float32(np.pi)], axis=1)


def interpreter(folder: Path) -> None:
    group, batch = group_in(folder, "waves"), bs.Batch.grid(256, 256)
    u, v = batch.input("u")[0], batch.input("v")[0]
    (hand,), (cold,) = best(lambda: waves_by_hand(u, v)), best(lambda: group.shade(batch, engine="interp"), turns=1)
    np.testing.assert_allclose(group.shade(batch, engine="interp")["Cout"], waves_by_hand(u, v), atol=1e-3)
    hand, warm = best(lambda: waves_by_hand(u, v), lambda: group.shade(batch, engine="interp"), turns=60)
    print(f"waves on 64k points: the interpreter takes {warm / hand:.2f}x NumPy by hand ({cold / hand:.0f}x at first)")


def rivals(folder: Path, library: Path) -> None:
    batch = bs.Batch.grid(GRID, GRID)
    u, v, out = batch.input("u")[0], batch.input("v")[0], np.empty((len(batch), 3), np.float32)
    args = [*(ctypes.c_void_p(array.ctypes.data) for array in (u, v, out)), len(batch)]
    for name in ("granite", "mandelbrot"):
        group, rival = group_in(folder, name), getattr(ctypes.CDLL(str(library.resolve())), name)
        theirs, ours = best(lambda rival=rival: rival(*args), shading(group, batch, engine="jit"), turns=25)
        assert np.isclose(out, group.shade(batch)["Cout"], atol=0.01).mean() > 0.99, "the images differ"
        print(f"{name}: {theirs / ours:.2f}x {library.name}")


if __name__ == "__main__":
    line = parser(__doc__)
    line.add_argument("--rival", type=Path, help="a library with granite and mandelbrot as f(u, v, rgb, count)")
    args = line.parse_args()
    for measure in (widths, sparse, small_calls, interpreter):
        measure(args.shaders)
    if args.rival:
        rivals(args.shaders, args.rival)
