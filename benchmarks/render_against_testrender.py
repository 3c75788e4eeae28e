"""`batchshade render` against OSL's `testrender`: whole processes, from start to exit, at equal samples and threads.

Five scenes come from OSL's test suite, at the suite's own sizes. Both programs read .oso files that oslc made. From
production.xml the <Attributes> are removed, since testrender would not see them.

Caches start empty. "Cold" is each scene's first run, which compiles its kernels; the very first also compiles the numba
functions. It has another seed, and so measures noise: "variance" is ours over testrender's. The ratio is testrender's
wall time over our warm one, divided by that variance where we are the noisier.
"""

import argparse
import os
import re
import resource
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
    """Wall and processor seconds."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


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
    parser.add_argument("--engine", default="jit")
    given = parser.parse_args()
    ours, ratios = [sys.executable, "-m", "batchshade", "render", "--engine", given.engine], []
    print(f"{'scene':12}{'testrender':>11}{'warm':>8}{'cold':>8}{'variance':>10}{'ratio':>8}{'by processor time':>19}")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "common").symlink_to(given.osl.resolve() / "testsuite" / "common")
        caches = {"BATCHSHADE_CACHE": str(work / "kernels"), "NUMBA_CACHE_DIR": str(work / "numba")}
        for name in given.scenes:
            folder, flags = (
                prepared(name, given.osl, given.bin.resolve() / "oslc", work),
                ["-t", given.threads, *CASES[name].split()],
            )
            theirs = timed([given.bin.resolve() / "testrender", *flags, "theirs.exr"], folder)
            cold = timed([*ours, "--seed", "1", *flags, "cold.exr"], folder, **caches)
            warm = timed([*ours, *flags, "warm.exr"], folder, **caches)
            variance = variance_ratio(folder)
            ratios.append(np.divide(theirs, warm) / max(variance, 1))
            times = f"{theirs[0]:10.2f}s{warm[0]:7.2f}s{cold[0]:7.2f}s"
            print(f"{name:12}{times}{variance:10.2f}{ratios[-1][0]:7.2f}x{ratios[-1][1]:18.2f}x", flush=True)
    wall, processor = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"{'geometric mean':49}{wall:7.2f}x{processor:18.2f}x")


if __name__ == "__main__":
    main()
