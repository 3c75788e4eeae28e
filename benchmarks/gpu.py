"""Every shader in a folder on a GPU, with its points resident there: the time a point, and agreement with the CPU.

With --tests, the tests that the engines share run on the GPU first.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import numpy as np
from timing import best, group_in, parser, shading

import batchshade as bs
from batchshade.jit.launch.cuda.arrays import DeviceArray
from batchshade.jit.launch.cuda.names import device_of

CHECKED = 4096  # points, spread over the grid


def batch_of(u: object, v: object, position: object, step: float) -> bs.Batch:
    return bs.Batch(
        u=bs.Dual(u, step, 0),
        v=bs.Dual(v, 0, step),
        P=bs.Dual(position, (step, 0, 0), (0, step, 0)),
        N=(0, 0, 1),
        dPdu=(1, 0, 0),
        dPdv=(0, 1, 0),
    )


def measure(folder: Path, device: str, side: int) -> bool:
    """Whether every shader gave the CPU's values."""
    u, v = (np.float32(axis.ravel()) for axis in np.meshgrid(*[np.linspace(0, 1, side)] * 2))
    arrays, some = (u, v, np.stack([u, v, np.ones_like(u)], axis=1)), slice(None, None, len(u) // CHECKED | 1)
    resident = batch_of(*(DeviceArray.from_numpy(device_of(device), each) for each in arrays), 1 / side)
    sample, renderer = batch_of(*(each[some] for each in arrays), 1 / side), bs.Renderer()
    renderer.textures["pattern.tx"] = np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8)
    all_agree = True
    for name in sorted({path.stem for path in folder.iterdir() if path.suffix in (".osl", ".oslgroup")}):
        group = group_in(folder, name)
        found = group.shade(resident, device=device, renderer=renderer)
        wanted = group.shade(sample, engine="jit", renderer=renderer)
        numbers = [output for output in found if isinstance(found[output], DeviceArray)]
        agrees = all(np.array_equal(found[o].to_numpy()[some], wanted[o], equal_nan=True) for o in numbers)
        (seconds,) = best(shading(group, resident, device=device, renderer=renderer), turns=5)
        print(f"{name:12}{1e9 * seconds / len(u):10.3f} ns a point   {'as on the CPU' if agrees else 'DIFFERS'}")
        all_agree &= agrees
    return all_agree


def main() -> int:
    options = parser(__doc__)
    options.add_argument("--device", default="cuda")
    options.add_argument("--side", type=int, default=4096, help="of the grid")
    options.add_argument("--tests", action="store_true")
    given = options.parse_args()
    try:
        device_of(given.device)
    except bs.Error as error:
        options.exit(1, f"{error}\n")
    tests = [sys.executable, "-m", "pytest", "-q", "--device", given.device]
    failed = given.tests and subprocess.run(tests, cwd=Path(__file__).parents[1]).returncode
    return int(not measure(given.shaders, given.device, given.side) or failed)


if __name__ == "__main__":
    sys.exit(main())
