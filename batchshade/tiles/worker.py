"""What runs on a Dask worker: the job and its image files, which arrive as plugins, and one tile of that job."""

from __future__ import annotations

import contextlib
import contextvars
import os
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import WorkerPlugin, get_worker

from batchshade.errors import InputError, ShadeError
from batchshade.support.threads import STOP
from batchshade.textures import Textures
from batchshade.textures.files import File
from batchshade.tiles.inputs import color_config
from batchshade.tiles.shader_files import Question, Received, answer_to
from batchshade.tiles.work import Tile, Work


class Parcel(WorkerPlugin):
    """A failure to unpack is kept for a tile to report: Dask only logs one on a worker that joins later."""

    failure = ""

    def setup(self, worker: Any) -> None:
        try:
            self._unpack(worker.local_directory)
        except Exception as error:  # unpickling runs the user's code
            self.failure = f"the worker {worker.address} could not take the job: {type(error).__name__}: {error}"

    def _unpack(self, folder: str) -> None:
        raise NotImplementedError


class Job(Parcel):
    def __init__(self, work: Work, textures: Textures, uses_ocio: bool) -> None:
        self._colors = color_config() if uses_ocio else None
        try:
            self._pickled = cloudpickle.dumps((work, textures))
        except Exception as error:
            raise InputError(f"the job cannot be sent to workers: {error}") from None

    def _unpack(self, folder: str) -> None:
        self._stop = threading.Event()  # first, since teardown follows a failure too
        if self._colors not in (None, color_config()):
            raise InputError("its $OCIO does not name the same OpenColorIO configuration as the client's")
        self._work, textures = cloudpickle.loads(self._pickled)
        self.textures = Received(textures)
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


class Answer(Parcel):
    """One file, or the members of one UDIM set. Only what opens as an image, or is named .xml, is ever sent."""

    def __init__(self, question: Question, textures: Textures) -> None:
        self.question, self._contents, self._copy = question, b"", ""
        self.answer = answer_to(question, textures)
        if isinstance(self.answer, File):
            self._contents = Path(self.answer.path).read_bytes()

    def _unpack(self, folder: str) -> None:
        if isinstance(self.answer, File):
            handle, self._copy = tempfile.mkstemp(Path(self.answer.path).suffix, dir=folder)
            with open(handle, "wb") as file:
                file.write(self._contents)
            self.answer, self._contents = File.at(self._copy), b""

    def teardown(self, worker: Any) -> None:
        with contextlib.suppress(OSError):
            os.remove(self._copy)  # never the answer's path, which is the user's own file until it has been copied


def run_tile(name: str, number: int, answered: Sequence[str]) -> Tile | list[Question]:
    plugins: dict[str, Any] = get_worker().plugins
    for each in (name, *answered):
        if plugins[each].failure:
            raise ShadeError(plugins[each].failure)
    job: Job = plugins[name]
    job.textures.answers.update((plugins[each].question, plugins[each].answer) for each in answered)
    return contextvars.copy_context().run(job.run, number)
