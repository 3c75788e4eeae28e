"""Two Dask workers against one, and the cost of a tile against its overhead. It needs two idle cores."""

import tempfile
import time
from pathlib import Path
from statistics import median

from distributed import Client
from timing import parser

import batchshade as bs
from batchshade.tiles.local_cluster import local_cluster

GRANITE = Path(__file__).parents[1] / "scenes" / "shaders" / "granite.osl"
SIDE, ROWS, TURNS = 2048, 32, 7
TILES = SIDE // ROWS


def timed(client, folder, side, samples):
    """Seconds on the clock, and of CPU in this process, which holds both the client and the scheduler."""
    started = time.perf_counter(), time.process_time()
    bs.bake(GRANITE, folder, side, samples=samples, tile_rows=ROWS, engine="jit", cluster=client)
    return time.perf_counter() - started[0], time.process_time() - started[1]


def main(samples):
    with (
        local_cluster("local:1") as small,
        local_cluster("local:2") as large,
        Client(small) as one,
        Client(large) as two,
        tempfile.TemporaryDirectory() as folder,
    ):
        for client in (one, two):
            timed(client, folder, 256, 1)  # each worker imports and compiles
        # In alternation, since a machine's speed drifts by more than the overhead that this measures.
        turns = [[timed(client, folder, SIDE, samples)[0] for client in (one, two)] for _ in range(TURNS)]
        overhead = timed(two, folder, SIDE, 1)[1] / TILES
    tile, ratios = median(alone for alone, _ in turns) / TILES, sorted(alone / shared for alone, shared in turns)
    print(f"{SIDE} x {SIDE} with {samples**2} samples a texel, in {TURNS} turns:")
    print(f"two workers are {median(ratios):.2f} times as fast as one ({ratios[0]:.2f} to {ratios[-1]:.2f}).")
    print(f"A tile of {SIDE} x {ROWS} takes a worker {tile * 1e3:.0f} ms, and the client {overhead * 1e3:.1f} ms,")
    print(f"so this job could keep {tile / overhead:.0f} workers busy.")
    print(f"100 workers need tiles of {100 * overhead:.1f} s, and 1,000 need tiles of {1000 * overhead:.0f} s.")


if __name__ == "__main__":
    line = parser(__doc__, shaders=False)
    line.add_argument("--samples", type=int, default=8, help="along each side of a texel")
    main(line.parse_args().samples)
