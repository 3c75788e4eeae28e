"""Two Dask workers against one, and the cost of a tile against its overhead. It needs two idle cores."""

import logging
import tempfile
import time
from pathlib import Path

from distributed import Client, LocalCluster
from timing import parser

import batchshade as bs

GRANITE = Path(__file__).parents[1] / "scenes" / "shaders" / "granite.osl"
SIDE, ROWS, TURNS = 2048, 32, 3
TILES = SIDE // ROWS


def timed(client, folder, side, samples):
    """Seconds on the clock, and of CPU in this process, which holds both the client and the scheduler."""
    started = time.perf_counter(), time.process_time()
    bs.bake(GRANITE, folder, side, samples=samples, tile_rows=ROWS, engine="jit", cluster=client)
    return time.perf_counter() - started[0], time.process_time() - started[1]


def main(samples):
    seconds = {}
    for workers in (1, 2):
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
        with (
            LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster,
            Client(cluster) as client,
            tempfile.TemporaryDirectory() as folder,
        ):
            timed(client, folder, 256, 1)  # each worker imports and compiles
            seconds[workers], _ = min(timed(client, folder, SIDE, samples) for _ in range(TURNS))
            _, overhead = timed(client, folder, SIDE, 1)
        print(f"{workers} worker(s): {seconds[workers]:.2f} s for {SIDE} x {SIDE} with {samples**2} samples a texel")
    tile, overhead = seconds[1] / TILES, overhead / TILES
    print(f"Two workers are {seconds[1] / seconds[2]:.2f} times as fast as one.")
    print(f"A tile of {SIDE} x {ROWS} takes a worker {tile * 1e3:.0f} ms, and the client {overhead * 1e3:.1f} ms,")
    print(f"so this job could keep {tile / overhead:.0f} workers busy.")
    print(f"100 workers need tiles of {100 * overhead:.1f} s, and 1,000 need tiles of {1000 * overhead:.0f} s.")


if __name__ == "__main__":
    line = parser(__doc__, shaders=False)
    line.add_argument("--samples", type=int, default=8, help="along each side of a texel")
    main(line.parse_args().samples)
