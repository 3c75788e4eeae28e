"""Running the tiles that are still to do, and handing all of them over in order."""

from __future__ import annotations

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextvars import Context
from pathlib import Path
from typing import Any

from batchshade.api import Group
from batchshade.errors import InputError
from batchshade.support.extras import needs_extra
from batchshade.support.threads import STOP, Task
from batchshade.textures import Textures
from batchshade.tiles.inputs import common_inputs, operations_in
from batchshade.tiles.shader_files import Watched
from batchshade.tiles.store import Store
from batchshade.tiles.work import Tile, Work


class Tiles:
    """They can be gone through again, from the disk."""

    def __init__(self, start: Callable[[], Iterator[Tile]], warnings: Sequence[str]) -> None:
        self._start, self.warnings = start, warnings

    def __iter__(self) -> Iterator[Tile]:
        return self._start()


@contextlib.contextmanager
def run_tiles(
    work: Work,
    count: int,
    *,
    folder: Path,
    result: Path,
    groups: Sequence[Group],
    inputs: Mapping[str, Any],
    textures: Textures,
    doubtful: Mapping[str, Any] = {},
    resume: bool = False,
    cluster: Any = None,
    threads: int = 0,
    progress: bool = False,
) -> Iterator[Tiles]:
    """Gives tiles 0 to `count` - 1, keeping them in `folder` until the context ends without an exception.

    `inputs` is all that the tiles depend on, apart from `groups` and `textures`, under labels such as "the mesh".
    `doubtful` is what they may depend on. `result` names the job in messages. `cluster` is a Dask `Client`, a
    scheduler's address, or "local:N".
    """
    ops = operations_in(groups)
    if resume and "pointcloud_write" in ops:
        raise InputError("a job that calls pointcloud_write cannot be resumed: the earlier points would be missing")
    if cluster is not None and (op := min(ops & {"pointcloud_write", "fprintf"}, default="")):
        raise InputError(f"a job that calls {op} cannot use a cluster: what it wrote would stay on the workers")
    inputs = {**common_inputs(groups, textures), **inputs}
    store = Store(folder, inputs, textures, resume=resume, result=result, doubtful=doubtful)
    with store, contextlib.ExitStack() as stack:
        to_do = [number for number in range(count) if number not in store.finished]
        if cluster is None or not to_do:
            arriving = _on_threads(work, to_do, textures, store, threads or os.cpu_count() or 1)
        else:
            with needs_extra("cluster"):
                from batchshade.tiles.cluster import on_cluster
            uses_ocio = "transformc" in ops or textures.working_space is not None
            arriving = on_cluster(work, to_do, textures, store, cluster, uses_ocio)
        stack.callback(arriving.close)
        bar = None
        if progress:  # even a disabled bar is slow to import, starts a thread, and takes a lock that forks share
            from tqdm import tqdm

            bar = stack.enter_context(tqdm(total=count, initial=count - len(to_do), unit="tile"))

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

        yield Tiles(in_order, store.warnings)


def _on_threads(
    work: Work, numbers: Sequence[int], textures: Textures, store: Store, threads: int
) -> Generator[tuple[int, Tile], None, None]:
    """Only a few tiles are ever ahead of the reader, so memory does not grow with the image."""
    watched, stop, ahead = Watched(textures), threading.Event(), deque[Task[Tile]]()

    def stoppable(number: int) -> Tile:
        STOP.set(stop)
        return work(number, watched)

    def start(some: Sequence[int]) -> None:
        for number in some:
            ahead.append(Task(Context().run, stoppable, number))
            ahead[-1].start()

    try:
        start(numbers[:threads] if threads > 1 else ())
        for following, number in enumerate(numbers, threads):
            if threads > 1:
                tile = ahead[0].result()
                ahead.popleft()
                start(numbers[following : following + 1])
            else:
                tile = work(number, watched)
            store.note_files(watched.asked.copy())
            yield number, tile
    finally:
        stop.set()
        for task in [task for task in ahead if not task.cancel()]:
            with contextlib.suppress(Exception):  # a tile that is stopped fails, but that is not the cause
                task.result()
