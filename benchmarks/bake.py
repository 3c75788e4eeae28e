"""Whole processes: a 4K bake of granite against testshade, and the memory of a 16K bake.

usage: python benchmarks/bake.py OSL_BIN [png|exr|tx]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GRANITE = Path(__file__).parents[1] / "scenes" / "shaders" / "granite.osl"


def measure(label, *command):
    started = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    seconds, megabytes = time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{label:32}{seconds:7.2f} s{usage.ru_utime + usage.ru_stime:7.2f} s of CPU{megabytes:7.0f} MB", flush=True)
    return seconds


def main(osl_bin, format_="png"):
    osl = Path(osl_bin).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["BATCHSHADE_CACHE"] = os.path.join(folder, "cache")
        subprocess.run([osl / "oslc", "-q", GRANITE], check=True)
        bake = [sys.executable, "-m", "batchshade", "bake", GRANITE, "-q", "-o", "maps", "--res"]
        testshade = [osl / "testshade", "-g", 4096, 4096, "--center", "-d", "uint8", "-o", "Cout", "a.png", "granite"]
        ours = measure("4K, bake, nothing cached", *bake, 4096)
        measure("4K, bake, kernel cached", *bake, 4096)
        theirs = min(measure("4K, testshade", *testshade), measure("4K, testshade --batched", *testshade, "--batched"))
        print(f"With nothing cached, bake takes {ours / theirs:.2f} of the time of the faster testshade.")
        measure(f"16K, bake to {format_}", *bake, 16384, "--format", format_)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
