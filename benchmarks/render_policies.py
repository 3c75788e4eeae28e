"""The interpreter on production.xml under each policy, on one thread, in processor time with the counters off."""

import argparse
import time
from pathlib import Path

import numpy as np

from batchshade.render import Tracer, load_scene

SCENE = Path(__file__).parents[1] / "scenes" / "production.xml"
POLICIES = ("all-points-on", "diverged")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", nargs=2, type=int, default=(512, 384))
    parser.add_argument("--samples", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    scene, times, pictures = load_scene(SCENE), {policy: [] for policy in POLICIES}, []
    settings = {
        "width": given.size[0],
        "height": given.size[1],
        "samples": given.samples,
        "engine": "interp",
        "threads": 1,
    }
    # The first round lowers the groups and compiles the stages, and so is never the fastest.
    for _ in range(given.repeats + 1):
        for policy in POLICIES:
            started = time.process_time()
            tracer = Tracer(scene, policy=policy, **settings)
            pictures.append(tracer.render().pixels)
            times[policy].append((time.process_time() - started, tracer.ledger.stage_seconds["shade"]))
    assert all(np.array_equal(pictures[0], each) for each in pictures)
    old, new = (min(times[policy]) for policy in POLICIES)
    print(f"{'':14}{POLICIES[0]:>14}{POLICIES[1]:>10}{'ratio':>8}")
    for label, before, after in zip(("whole render", "shading"), old, new, strict=True):
        print(f"{label:14}{before:13.2f}s{after:9.2f}s{before / after:7.2f}x")


if __name__ == "__main__":
    main()
