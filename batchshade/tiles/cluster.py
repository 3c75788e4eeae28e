"""Tiles on Dask workers.

The job and its image files travel as worker plugins, which the scheduler keeps and gives to every worker, including
one that replaces another. A tile that meets an image which the workers lack asks for it, and is then run again.
"""

# mypy: disable-error-code="no-untyped-call"

from __future__ import annotations

import contextlib
import contextvars
import functools
import logging
import os
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker
from distributed.comm.core import CommClosedError
from distributed.utils import silence_logging_cmgr

from batchshade.errors import InputError, ShadeError
from batchshade.runtime.host import STOP
from batchshade.runtime.textures import Textures
from batchshade.runtime.textures.files import File
from batchshade.runtime.textures.sources import TextureError
from batchshade.tiles.image_files import Question, Received
from batchshade.tiles.store import Store, digest
from batchshade.tiles.work import Tile, Work

MOST_LOCAL_WORKERS = 256
_TILES_A_THREAD = 4  # submitted ahead, so that no worker waits for the client
_SECONDS_TO_CONNECT = 10


class _Job(WorkerPlugin):
    def __init__(self, work: Work, textures: Textures) -> None:
        try:
            self._pickled = cloudpickle.dumps((work, textures))
        except Exception as error:
            raise InputError(f"the job cannot be sent to workers: {error}") from None

    def setup(self, worker: Any) -> None:
        self._work, textures = cloudpickle.loads(self._pickled)
        self.textures, self._stop = Received(textures), threading.Event()
        # Until the work has made one good tile: how many questions were unanswered before it was loaded.
        self._on_trial_since: int | None = 0
        self._lock = threading.Lock()

    def run(self, number: int) -> Tile | list[Question]:
        """What another thread asks meanwhile counts against this tile too, which costs only a second run."""
        unanswered = self.textures.unanswered
        with self._lock:
            work, before = self._work, len(unanswered) if self._on_trial_since is None else self._on_trial_since
        STOP.set(self._stop)
        tile: Tile = work(number, self.textures)
        with self._lock:
            questions = unanswered[before:]
            if work is self._work and not questions:
                self._on_trial_since = None
            elif work is self._work and self._on_trial_since is not None:
                # What it prepared for all its tiles, such as a table of the sky, may lack an image.
                self._work, self._on_trial_since = cloudpickle.loads(self._pickled)[0], len(unanswered)
        return questions or tile

    def teardown(self, worker: Any) -> None:
        self._stop.set()  # Dask cannot cancel a task that is running


class _Answer(WorkerPlugin):
    """One image file, or the members of one UDIM set. Only what opens as an image is ever sent."""

    def __init__(self, question: Question, textures: Textures) -> None:
        self.question, self._contents = question, b""
        self.answer: Any
        try:
            self.answer = textures.members(question.name) if question.is_set else textures.image(question.name).file
        except TextureError as error:
            self.answer = str(error)
        if isinstance(self.answer, File):
            self._contents = Path(self.answer.path).read_bytes()

    def setup(self, worker: Any) -> None:
        if isinstance(self.answer, File):
            handle, path = tempfile.mkstemp(Path(self.answer.path).suffix, dir=worker.local_directory)
            with open(handle, "wb") as file:
                file.write(self._contents)
            self.answer, self._contents = File.at(path), b""

    def teardown(self, worker: Any) -> None:
        if isinstance(self.answer, File):
            with contextlib.suppress(OSError):
                os.remove(self.answer.path)


def _run_tile(name: str, number: int, answered: Sequence[str]) -> Tile | list[Question]:
    plugins: dict[str, Any] = get_worker().plugins
    job: _Job = plugins[name]
    job.textures.answers.update((plugins[each].question, plugins[each].answer) for each in answered)
    return contextvars.copy_context().run(job.run, number)


def on_cluster(
    work: Work, numbers: Sequence[int], textures: Textures, store: Store, cluster: Any
) -> Generator[tuple[int, Tile], None, None]:
    """Tiles in the order that they finish."""
    # The name is the same when the job is resumed, so what a killed client left on the cluster is replaced.
    name = f"batchshade-{digest((socket.gethostname(), str(store.folder.resolve())))[:16]}"
    with _connected(cluster) as client, contextlib.ExitStack() as cleanup:
        answered: dict[Question, str] = {}
        running: dict[Any, int] = {}
        finishing, waiting = as_completed(loop=client.loop), iter(numbers)

        def send(plugin: WorkerPlugin, plugin_name: str) -> None:
            cleanup.callback(_if_connected, client, client.unregister_worker_plugin, plugin_name)
            try:
                client.register_plugin(plugin, plugin_name)
            except Exception as error:  # whatever a worker raised
                raise ShadeError(f"the workers could not take the job: {error!r}") from None

        def submit(number: int) -> None:
            key = f"tile-{uuid.uuid4().hex}"
            future = client.submit(_run_tile, name, number, tuple(answered.values()), key=key, priority=-number)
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

        send(_Job(work, textures), name)
        cleanup.callback(_if_connected, client, lambda futures: client.cancel(list(futures)), running)
        fill()
        for future in finishing:
            number = running.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:
                raise ShadeError(f"every worker that ran tile {number} died, perhaps for lack of memory") from None
            except (CancelledError, CommClosedError):
                raise ShadeError("the scheduler was lost, or cancelled the job; it can be resumed") from None
            if isinstance(outcome, Tile):
                fill()
                yield number, outcome
                continue
            store.note_images(outcome)
            for question in outcome:
                if question not in answered:
                    answered[question] = f"{name}-{digest(question)[:16]}"
                    send(_Answer(question, textures), answered[question])
            submit(number)


def _if_connected(client: Client, tidy: Callable[[Any], object], argument: Any) -> None:
    """A failure to tidy up must not hide the failure that led to it."""
    with contextlib.suppress(Exception):
        if client.status == "running":
            tidy(argument)


@contextlib.contextmanager
def _connected(cluster: Any) -> Iterator[Client]:
    if isinstance(cluster, Client):
        yield cluster
        return
    if not isinstance(cluster, str) or not cluster:
        raise InputError(f"a cluster is a Dask Client, a scheduler's address or 'local:N', not {cluster!r:.60}")
    with contextlib.ExitStack() as stack:
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # its tracebacks repeat our errors
        address = stack.enter_context(_local_cluster(cluster)) if cluster.startswith("local:") else cluster
        try:
            client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler at '{cluster}': {error}") from None
        yield stack.enter_context(contextlib.closing(client))


def _local_cluster(text: str) -> LocalCluster:
    count = text.removeprefix("local:")
    if not (count.isdecimal() and len(count) < 9 and 0 < int(count) <= MOST_LOCAL_WORKERS):
        raise InputError(f"'{text}' must give a number of workers from 1 to {MOST_LOCAL_WORKERS}, as in 'local:4'")
    return LocalCluster(
        n_workers=int(count),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=None,
        # A terminal sends Ctrl-C to the workers too. It is for the client, which then closes them.
        preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
        silence_logs=logging.CRITICAL,
    )
