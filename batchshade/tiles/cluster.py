"""Tiles on Dask workers.

The job and the files that its shaders read travel as worker plugins, which the scheduler keeps and gives to every
worker, including one that replaces another. A tile that meets a file which the workers lack asks for it, and reruns.
"""

# mypy: disable-error-code="no-untyped-call"

from __future__ import annotations

import contextlib
import functools
import logging
import socket
import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed
from distributed.comm.core import CommClosedError
from distributed.utils import silence_logging_cmgr

from batchshade.errors import InputError, ShadeError
from batchshade.textures import Textures
from batchshade.tiles.local_cluster import local_cluster
from batchshade.tiles.shader_files import Question, version_of
from batchshade.tiles.store import Store, digest
from batchshade.tiles.work import Tile, Work
from batchshade.tiles.worker import Answer, Job, Parcel, run_tile

_TILES_A_THREAD = 4  # submitted ahead, so that no worker waits for the client
_SECONDS_TO_CONNECT = 10
_TRIES_TO_SEND = 8


def on_cluster(
    work: Work, numbers: Sequence[int], textures: Textures, store: Store, cluster: Any, uses_ocio: bool
) -> Generator[tuple[int, Tile], None, None]:
    """Tiles in the order that they finish."""
    # The name is the same when the job is resumed, so what a killed client left on the cluster is replaced.
    prefix = f"batchshade-{digest((socket.gethostname(), str(store.folder.resolve())))[:16]}"
    with _connected(cluster) as client, _reporting_loss(client), contextlib.ExitStack() as cleanup:
        answered: dict[Question, str] = {}
        running: dict[Any, int] = {}
        finishing, waiting = as_completed(loop=client.loop), iter(numbers)

        job = _send(client, Job(work, textures, uses_ocio), prefix, cleanup)

        def submit(number: int) -> None:
            key = f"tile-{uuid.uuid4().hex}"
            future = client.submit(run_tile, job, number, tuple(answered.values()), key=key, priority=-number)
            running[future] = number
            finishing.add(future)

        @functools.lru_cache(1)
        def threads(second: int) -> int:
            """Asked again each second, since workers come and go."""
            return max(1, int(sum(client.nthreads().values())))

        def fill() -> None:
            room = _TILES_A_THREAD * threads(int(time.monotonic())) - len(running)
            for number in islice(waiting, max(0, room)):
                submit(number)

        cleanup.callback(_if_connected, client, lambda futures: client.cancel(list(futures)), running)
        fill()
        for future in finishing:
            number = running.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:
                raise ShadeError(f"every worker that ran tile {number} died, perhaps for lack of memory") from None
            if isinstance(outcome, Tile):
                fill()
                yield number, outcome
                continue
            store.note_files({question: version_of(question, textures) for question in outcome})
            for question in outcome:
                if question not in answered:
                    name = f"{prefix}-{digest(question)[:16]}"
                    answered[question] = _send(client, Answer(question, textures), name, cleanup)
            submit(number)


def _send(client: Client, parcel: Parcel, prefix: str, cleanup: contextlib.ExitStack) -> str:
    """Gives the name under which every worker now has the parcel.

    Dask fails the whole call if one worker dies during it. Each try has its own name, since a failed one may still be
    on its way to the others, where it would tear down its namesake under a running tile.
    """
    for attempt in range(_TRIES_TO_SEND):
        if attempt:
            time.sleep(0.025 * 2**attempt)  # for the scheduler to drop the workers that have gone
            client.submit(int, pure=False).exception()  # waits for a worker, and makes an adaptive cluster start one
        name = f"{prefix}-{attempt}"
        cleanup.callback(_if_connected, client, client.unregister_worker_plugin, name)
        try:
            if client.register_plugin(parcel, name):  # the workers' replies
                return name
        except OSError:
            if client.status != "running":
                raise
        except Exception as error:  # whatever a worker raised
            raise ShadeError(f"the workers could not take the job: {error!r}") from None
        # The parcel may be what kills workers, and the scheduler would give it to each replacement for ever.
        _if_connected(client, client.register_plugin, WorkerPlugin(), name)
    raise ShadeError(f"workers were lost each of the {_TRIES_TO_SEND} times that they were sent the job or an image")


@contextlib.contextmanager
def _reporting_loss(client: Client) -> Iterator[None]:
    """What Dask raises without its scheduler depends on which call met the loss."""
    try:
        yield
    except Exception as error:
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise ShadeError("the scheduler was lost, or cancelled the job; it can be resumed") from None
        raise


def _if_connected(client: Client, tidy: Callable[..., object], *arguments: Any) -> None:
    """A failure to tidy up must not hide the failure that led to it."""
    with contextlib.suppress(Exception):
        if client.status == "running":
            tidy(*arguments)


@contextlib.contextmanager
def _connected(cluster: Any) -> Iterator[Client]:
    if isinstance(cluster, Client):
        yield cluster
        return
    if not isinstance(cluster, str) or not cluster:
        raise InputError(f"a cluster is a Dask Client, a scheduler's address or 'local:N', not {cluster!r:.60}")
    with contextlib.ExitStack() as stack:
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # its tracebacks repeat our errors
        address = stack.enter_context(local_cluster(cluster)) if cluster.startswith("local:") else cluster
        try:
            client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler at '{cluster}': {error}") from None
        yield stack.enter_context(contextlib.closing(client))
