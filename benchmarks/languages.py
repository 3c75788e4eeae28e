"""Granite in OSL, Python and RSL: the time of each against OSL's, and how far the images differ.

python benchmarks/languages.py [--size 256] [--rounds 15] [--engine jit]
"""

import argparse
import time
from pathlib import Path

import numpy as np

import batchshade as bs

SCENES = Path(__file__).parents[1] / "scenes"
FILES = {"OSL": "shaders/granite.osl", "Python": "shaders/granite.py", "RSL": "rsl/granite.sl"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="the side of the grid")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--engine", choices=("interp", "jit"), default="jit")
    options = parser.parse_args()
    batch = bs.Batch.grid(options.size, options.size, center=True)
    shaders = {language: bs.load(SCENES / file) for language, file in FILES.items()}
    images, seconds = {}, dict.fromkeys(FILES, float("inf"))
    # The languages take turns, so that a busy machine slows them alike. The first round compiles.
    for _ in range(1 + options.rounds):
        for language, shader in shaders.items():
            start = time.process_time()
            images[language] = shader.shade(batch, outputs="Cout", engine=options.engine)["Cout"]
            seconds[language] = min(seconds[language], time.process_time() - start)
    print("| Language | ns a point | Time against OSL | Largest difference |\n|---|---|---|---|")
    for language, time_taken in seconds.items():
        difference = np.abs(images[language] - images["OSL"]).max()
        ratio = time_taken / seconds["OSL"]
        print(f"| {language} | {1e9 * time_taken / batch.size:.1f} | {ratio:.2f} | {difference:.2g} |")


if __name__ == "__main__":
    main()
