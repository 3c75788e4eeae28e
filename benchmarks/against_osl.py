"""Against OSL's own programs: `group.shade` on a renderer's arrays, the first result, and the whole process.

OSL's figure for a point is that of its fastest mode, less its time on a shader that does nothing. With --scatter, each
shader first hashes its point to a random place in the unit cube, as if it were the hit of a secondary ray.
"""

from __future__ import annotations

import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from timing import GRID, best, group_in, own_arrays, parser, run, seconds, shading

import batchshade as bs

MODES = (["--llvm_opt", "3"], ["--llvm_opt", "1", "--batched"], ["--llvm_opt", "3", "--batched"])
NOTHING = "shader nothing(output color Cout = 0) { Cout = color(u, v, 0); }"
SECONDS_A_TURN, TURNS = 0.25, 5
NOISE = 0.1  # of the time on the shader that does nothing
# The new u and v keep the grid's derivatives, so that textures are filtered as before.
SCATTERING = f"""
vector anywhere = cellnoise(point(u, v, 0) * {GRID - 1} + 0.5);
float scattered_u = mod(anywhere.x + u, 1), scattered_v = mod(anywhere.y + v, 1);
point scattered_P = point(scattered_u, scattered_v, anywhere.z);
""" + "".join(f"#define {name} scattered_{name}\n" for name in "uvP")


def scatter(source: Path) -> None:
    head, keyword, shader = source.read_text().rpartition("\nshader ")
    source.write_text(head + keyword + shader.replace("\n{\n", "\n{" + SCATTERING, 1))


class Rival:
    def __init__(self, osl_bin: Path, shaders: Path, folder: Path, includes: list[Path], is_scattered: bool) -> None:
        self.bin, self.folder, self.includes = osl_bin.resolve(), folder, [each.resolve() for each in includes]
        shutil.copytree(shaders, folder, dirs_exist_ok=True)
        for source in folder.glob("*.osl") if is_scattered else ():
            scatter(source)
        (folder / "nothing.osl").write_text(NOTHING)
        pixels = np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8)
        oiio.ImageBufAlgo.make_texture(oiio.MakeTxTexture, oiio.ImageBuf(pixels), str(folder / "pattern.tx"))
        for source in folder.glob("*.osl"):
            self.oslc(source.stem)

    def oslc(self, name: str) -> None:
        run(
            [self.bin / "oslc", *(f"-I{each}" for each in self.includes), "-o", f"{name}.oso", f"{name}.osl"],
            self.folder,
        )

    def testshade(self, name: str, side: int, output: str, *flags: object, file: str = "null") -> str:
        what = ["--group", f"{name}.oslgroup"] if (self.folder / f"{name}.oslgroup").exists() else [name]
        return run([self.bin / "testshade", "-O2", "-g", side, side, "-o", output, file, *flags, *what], self.folder)

    def timer(self, name: str, output: str, mode: list[object]) -> Callable[[], float]:
        """Seconds a point by testshade's own clock: many iterations less one, as the first includes its compilation."""

        def running(count: int) -> float:
            report = self.testshade(name, GRID, output, "--runstats", "--iters", count, *mode)
            return float(re.search(r"^Run *: ([\d.]+)s", report, re.MULTILINE)[1])

        once = min(running(1), running(1))
        extra = max(1, min(100, round(2 * SECONDS_A_TURN / max(running(3) - once, 1e-3))))
        return lambda: (running(1 + extra) - once) / extra / GRID**2


def throughput(rival: Rival, names: list[str], threads: int) -> None:
    batch, ratios, modes = own_arrays(), [], [["-t", threads, *mode] for mode in MODES]
    harnesses = [rival.timer("nothing", "Cout", mode) for mode in modes]
    for name in names:
        is_group = (rival.folder / f"{name}.oslgroup").exists()
        shader = None if is_group else bs.load(f"{name}.osl", include_dirs=rival.includes)
        group = bs.Group(shader.layer()) if shader else group_in(rival.folder, name)
        output = next(p.name for p in shader.params.values() if p.is_output) if shader else "Cout"
        pairs = [(rival.timer(name, output, mode), harness) for mode, harness in zip(modes, harnesses, strict=True)]
        whole, harness = min(pairs, key=lambda pair: pair[0]())
        shade = shading(group, batch, outputs=[output, "Ci"], engine="jit", threads=threads)
        # In alternation, since a machine's speed drifts.
        turns = [(whole(), harness(), seconds(shade, 8) / len(batch)) for _ in range(TURNS)]
        theirs, nothing, ours = np.median([(total - less, less, own) for total, less, own in turns], axis=0)
        row, is_clear = f"{name:24}{1e9 * theirs:9.1f} ns{1e9 * ours:9.1f} ns", theirs > NOISE * nothing
        ratios += [theirs / ours] if is_clear else []
        print(f"{row}{ratios[-1]:7.2f}x" if is_clear else f"{row}  too little to tell", flush=True)
    print(f"group.shade: geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")


def first_results(rival: Rival, names: list[str]) -> None:
    ratios = {}
    for name in (name for name in names if (rival.folder / f"{name}.osl").exists()):
        text = (rival.folder / f"{name}.osl").read_text()
        theirs, ours = best(
            lambda name=name: (rival.oslc(name), rival.testshade(name, 64, "Cout")),
            lambda text=text: bs.compile(text).shade(bs.Batch.grid(64, 64)),
            turns=2,
        )
        ratios[name] = ours / theirs
    print("source to a first 64 x 64 result, over oslc plus testshade:")
    print("  " + ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))


def processes(rival: Rival) -> None:
    def ours(side: int) -> None:
        run(
            [sys.executable, "-m", "batchshade", "shade", "-g", side, side, "-o", "Cout", "a.exr", "granite.osl"],
            rival.folder,
        )

    imports = [sys.executable, "-c", "import numpy, llvmlite.binding, OpenImageIO"]
    floor, small = best(lambda: run(imports), lambda: ours(64))
    (with_numba,) = best(lambda: run([*imports[:2], imports[2] + ", numba"]), turns=3)
    print(f"a process at 64 x 64: {small / with_numba:.2f}x importing the dependencies, {small / floor:.2f}x bar numba")
    scalar, batched, large = best(
        lambda: rival.testshade("granite", 2048, "Cout", file="b.exr"),
        lambda: rival.testshade("granite", 2048, "Cout", "--batched", file="b.exr"),
        lambda: ours(2048),
        turns=4,
    )
    print(f"a process at 2048 x 2048: {min(scalar, batched) / large:.2f}x as fast as testshade")


if __name__ == "__main__":
    line = parser(__doc__, osl=True)
    line.add_argument("names", nargs="*")
    line.add_argument("-I", dest="includes", type=Path, action="append", default=[])
    line.add_argument("--scatter", action="store_true")
    line.add_argument("--threads", type=int, default=1)
    line.add_argument("--only", choices=["throughput", "start"])
    args = line.parse_intermixed_args()
    stems = {file.stem for file in args.shaders.glob("*.osl*") if not file.stem.startswith("node_")}
    with tempfile.TemporaryDirectory() as scratch:
        osl = Rival(args.osl_bin, args.shaders, Path(scratch), args.includes, args.scatter)
        os.chdir(scratch)
        if args.only != "start":
            throughput(osl, args.names or sorted(stems), args.threads)
        if args.only != "throughput":
            first_results(osl, args.names or sorted(stems))
            processes(osl)
