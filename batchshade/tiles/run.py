"""Running the tiles that are still to do, and handing all of them over in order."""

from __future__ import annotations

import contextlib
import os
import threading
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from batchshade.runtime.host import STOP
from batchshade.support.extras import needs_extra
from batchshade.textures import Textures
from batchshade.tiles.image_files import Watched
from batchshade.tiles.store import Store
from batchshade.tiles.work import Tile, Work


@contextlib.contextmanager
def run_tiles(
    work: Work,
    count: int,
    *,
    folder: Path,
    inputs: Mapping[str, Any],
    textures: Textures,
    resume: bool = False,
    cluster: Any = None,
    threads: int = 0,
    progress: bool = False,
) -> Iterator[Iterator[Tile]]:
    """Gives tiles 0 to `count` - 1, keeping them in `folder` until the context ends without an exception.

    `inputs` is all that the tiles depend on, apart from image files, under labels such as "the mesh". `cluster` is a
    Dask `Client`, a scheduler's address, or "local:N".
    """
    with Store(folder, inputs, textures, resume=resume) as store, contextlib.ExitStack() as stack:
        to_do = [number for number in range(count) if number not in store.finished]
        if cluster is None or not to_do:
            arriving = _on_threads(work, to_do, textures, store, threads or os.cpu_count() or 1)
        else:
            with needs_extra("cluster"):
                from batchshade.tiles.cluster import on_cluster
            arriving = on_cluster(work, to_do, textures, store, cluster)
        stack.callback(arriving.close)
        # Even a disabled bar starts a thread, and takes a lock that all forked processes share.
        bar = stack.enter_context(tqdm(total=count, initial=count - len(to_do), unit="tile")) if progress else None

        def in_order() -> Iterator[Tile]:
            for wanted in range(count):
                while wanted not in store.finished:
                    number, tile = next(arriving)
                    store.save(number, tile)
                    if bar is not None:
                        bar.update()
                    if number == wanted:
                        yield tile
                        break
                else:
                    yield store.load(wanted)

        yield in_order()


def _on_threads(
    work: Work, numbers: Sequence[int], textures: Textures, store: Store, threads: int
) -> Generator[tuple[int, Tile], None, None]:
    """Only a few tiles are ever ahead of the reader, so memory does not grow with the image."""
    watched, stop = Watched(textures), threading.Event()
    if threads == 1:
        for number in numbers:
            tile = work(number, watched)
            store.note_images(watched.asked.copy())
            yield number, tile
        return
    pool = ThreadPoolExecutor(threads, "batchshade tiles", STOP.set, (stop,))
    ahead: deque[Future[Tile]] = deque(pool.submit(work, number, watched) for number in numbers[: threads + 1])
    following = iter(numbers[threads + 1 :])
    try:
        for number in numbers:
            tile = ahead.popleft().result()
            ahead.extend(pool.submit(work, each, watched) for each in islice(following, 1))
            store.note_images(watched.asked.copy())
            yield number, tile
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
