"""`batchshade render` against OSL's `testrender`: whole processes, from start to exit, at equal samples and threads.

Five scenes come from OSL's test suite, at the suite's own sizes. Both programs read .oso files that oslc made. From
production.xml the <Attributes> are removed, since testrender would not see them.

"Cold" is a first run, with caches that are empty for each scene. It has another seed, and so measures noise too:
"variance" is ours over testrender's. A ratio is testrender's wall time over ours, divided by that variance where we are
the noisier. Each time is the least of `--turns`, taken in alternation.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

SCENES = Path(__file__).parents[1] / "scenes"
CASES = {
    "cornell": "-r 256 256 -aa 4 cornell.xml",
    "bunny": "-r 256 256 -aa 8 bunny.xml",
    "microfacet": "-r 320 240 -aa 8 scene.xml",
    "veachmis": "-r 320 240 -aa 16 veach.xml",
    "mx-layer": "-r 320 240 -aa 6 scene.xml",
    "production": "-r 320 240 -aa 6 production.xml",
}


def timed(command, folder, **environment):
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def prepared(name, osl, oslc, work):
    folder = work / name
    if name == "production":
        shutil.copytree(SCENES / "shaders", folder)
        shutil.copytree(SCENES / "textures", folder / "textures")
        (folder / "production.xml").write_text(re.sub("<Attributes .*/>", "", (SCENES / "production.xml").read_text()))
    else:
        shutil.copytree(osl / "testsuite" / f"render-{name}", folder)
        (folder / "data").symlink_to(".")
    for shader in folder.glob("*.osl"):
        subprocess.run([oslc, "-q", shader.name], cwd=folder, check=True)
    return folder


def variance_ratio(folder):
    """Values are clipped as a display would clip them."""
    theirs, cold, warm = (
        oiio.ImageBuf(str(folder / f"{each}.exr")).get_pixels().clip(0, 1) for each in ("theirs", "cold", "warm")
    )
    ours = np.mean((warm - cold) ** 2) / 2
    return float(ours / (np.mean((theirs - cold) ** 2) - ours))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("osl", type=Path, help="a checkout of OSL")
    parser.add_argument("bin", type=Path, help="the folder that has oslc and testrender")
    parser.add_argument("--scenes", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--threads", default=str(os.cpu_count()))
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--turns", type=int, default=1)
    given = parser.parse_args()
    ours, ratios = [sys.executable, "-m", "batchshade", "render", "--engine", given.engine], []
    print(f"{'scene':12}{'testrender':>11}{'cold':>8}{'warm':>8}{'variance':>10}{'cold':>8}{'warm':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "common").symlink_to(given.osl.resolve() / "testsuite" / "common")
        for name in given.scenes:
            folder = prepared(name, given.osl, given.bin.resolve() / "oslc", work)
            flags, turns = ["-t", given.threads, *CASES[name].split()], []
            commands = (
                [given.bin.resolve() / "testrender", *flags, "theirs.exr"],
                [*ours, "--seed", "1", *flags, "cold.exr"],
                [*ours, *flags, "warm.exr"],
            )
            for _ in range(given.turns):
                caches = dict.fromkeys(("BATCHSHADE_CACHE", "NUMBA_CACHE_DIR"), tempfile.mkdtemp(dir=work))
                turns.append([timed(command, folder, **caches) for command in commands])
            (theirs, cold, warm), variance = np.min(turns, axis=0), variance_ratio(folder)
            ratios.append(theirs / np.array([cold, warm]) / max(variance, 1))
            times = f"{theirs:10.2f}s{cold:7.2f}s{warm:7.2f}s"
            print(f"{name:12}{times}{variance:10.2f}{ratios[-1][0]:7.2f}x{ratios[-1][1]:7.2f}x", flush=True)
    cold, warm = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"{'geometric mean':49}{cold:7.2f}x{warm:7.2f}x")


if __name__ == "__main__":
    main()
