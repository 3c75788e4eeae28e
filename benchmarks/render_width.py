"""Vector kernels against kernels of one lane, on the two procedural scenes, on one thread.

Both sides run the same code on the same rays; only the width of the shaders' and the stages' kernels differs. The
times are processor time for a whole render once the kernels are loaded. "Shading" is the groups' kernels together
with the flattening of their closures, which is scalar on both sides.
"""

import argparse
import time
from pathlib import Path

from batchshade.render import Tracer, load_scene

SCENES = Path(__file__).parents[1] / "scenes"


def timed(scene, lanes, size, samples):
    """The whole render's seconds, and each stage's."""
    started = time.process_time()
    tracer = Tracer(scene, width=size[0], height=size[1], samples=samples, engine="jit", threads=1, lanes=lanes)
    tracer.render()
    return time.process_time() - started, tracer.ledger.stage_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", nargs=2, type=int, default=(320, 240))
    parser.add_argument("--samples", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--stages", action="store_true", help="print each stage's seconds")
    given = parser.parse_args()
    print(f"{'scene':10}{'depth':12}{'width 1':>10}{'vector':>10}{'whole':>9}{'shading':>9}")
    for name in ("starball", "objects"):
        scenes = {lanes: load_scene(SCENES / f"{name}.xml", width=lanes) for lanes in (1, None)}
        for label, depth in (("one bounce", 1), ("full", scenes[1].max_bounces)):
            runs = {lanes: [] for lanes in scenes}
            for lanes, scene in scenes.items():
                scene.max_bounces = depth
                timed(scene, lanes, (64, 64), 1)
            for _ in range(given.repeats):
                for lanes, scene in scenes.items():
                    runs[lanes].append(timed(scene, lanes, given.size, given.samples))
            (scalar, narrow), (vector, wide) = (min(each, key=lambda run: run[0]) for each in runs.values())
            ratios = f"{scalar / vector:8.2f}x{narrow['shade'] / wide['shade']:8.2f}x"
            print(f"{name:10}{label:12}{scalar:9.3f}s{vector:9.3f}s{ratios}")
            for stage in sorted(wide) if given.stages else ():
                print(f"{'':10}{stage:12}{narrow[stage]:9.3f}s{wide[stage]:9.3f}s")


if __name__ == "__main__":
    main()
