"""The folder of a job's finished tiles, with a record of what they were made from."""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import pickle
import shutil
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from batchshade.errors import InputError, Location
from batchshade.runtime.journal import Log, LogEntry
from batchshade.support.checked_files import read_checked, write_checked
from batchshade.textures import Textures
from batchshade.tiles.shader_files import Question, version_of
from batchshade.tiles.work import Tile

_RECORD, _LOCK = "inputs", "lock"


def digest(value: Any) -> str:
    """Of plain data and arrays, and the same in every process. It must hold no sets and no cycles."""
    hashed = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=hashed.update), protocol=5)
    pickler.fast = True  # otherwise the bytes depend on which equal values are one object
    pickler.dump(value)
    return hashed.hexdigest()


class Store:
    """A context that holds the folder's lock. The folder goes when the job ends, unless it fails with good tiles.

    A change to the `doubtful` inputs does not prevent resuming, but is noted in `warnings`.
    """

    def __init__(
        self,
        folder: Path,
        inputs: Mapping[str, Any],
        textures: Textures,
        *,
        resume: bool,
        result: Path | None = None,
        doubtful: Mapping[str, Any] = {},
    ) -> None:
        self.folder, self._textures, self._resume, self._result = folder, textures, resume, result or folder
        self._inputs = {label: digest(value) for label, value in inputs.items()}
        self._doubtful, self.warnings = {label: digest(value) for label, value in doubtful.items()}, list[str]()
        self._job = digest(self._inputs)
        self._files: dict[Question, str] = {}
        self._lock = FileLock(folder / _LOCK, timeout=0)
        self.finished: set[int] = set()
        self._faulty: set[int] = set()

    def __enter__(self) -> Store:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another process is making the same files: it holds '{self.folder}'") from None
        except OSError as error:
            raise InputError(f"cannot write '{self._result}': {error.strerror}") from None
        with contextlib.ExitStack() as on_failure:
            if self._resume and (self.folder / _RECORD).exists():
                on_failure.callback(self._lock.release)
                self._check_record()
                self._find_finished()
            else:
                on_failure.push(self)
                self._discard()
                self._write_record()
            on_failure.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._lock.release()
        if failure is None or self.finished <= self._faulty:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _discard(self) -> None:
        for path in self.folder.iterdir():
            if path.name != _LOCK:
                path.unlink()

    def note_files(self, versions: Mapping[Question, str]) -> None:
        """Before any tile that has read them is saved."""
        if new := {question: version for question, version in versions.items() if question not in self._files}:
            self._files |= new
            self._write_record()

    def save(self, number: int, tile: Tile) -> None:
        contents = io.BytesIO()
        contents.write(f"{json.dumps([list(tile.arrays), tile.log])}\n".encode())
        for array in tile.arrays.values():
            np.save(contents, array)
        self._write(f"{number}.tile", contents.getvalue(), self._job)
        self.finished.add(number)
        if Log(tile.log).errors:
            self._faulty.add(number)

    def load(self, number: int) -> Tile:
        contents = io.BytesIO(self._read(f"{number}.tile", self._job))
        names, log = json.loads(contents.readline())
        entries = (LogEntry(*fields) for fields in log)
        arrays = {name: np.load(contents) for name in names}
        return Tile(arrays, [entry._replace(location=Location(*entry.location)) for entry in entries])

    def _write(self, name: str, contents: bytes, job: str = "") -> None:
        try:
            write_checked(self.folder / name, contents, job)
        except InputError as error:
            raise InputError(f"cannot keep the tiles of '{self._result}': {error}") from None

    def _read(self, name: str, job: str = "") -> bytes:
        if (contents := read_checked(self.folder / name, job)) is None:
            raise InputError(f"cannot resume: '{self.folder / name}' is damaged")
        return contents

    def _find_finished(self) -> None:
        """A damaged tile is made again. A power cut can leave a file that was renamed but never written."""
        self.finished = {int(path.stem) for path in self.folder.glob("*.tile") if read_checked(path, self._job)}

    def _write_record(self) -> None:
        self._write(_RECORD, json.dumps([self._inputs | self._doubtful, list(self._files.items())]).encode())

    def _check_record(self) -> None:
        inputs, files = json.loads(self._read(_RECORD))
        self._files = {Question(*question): version for question, version in files}
        changed, doubts = (
            [label for label, value in own.items() if inputs.get(label) != value]
            for own in (self._inputs, self._doubtful)
        )
        self.warnings = [f"{label} changed since the tiles that were resumed were made" for label in doubts]
        for question, version in self._files.items():
            if version_of(question, self._textures) != version:
                changed.append(f"the {question.kind} '{question.name}'")
        if changed:
            raise InputError(
                f"cannot resume: {' and '.join(changed)} changed since the tiles in '{self.folder}' were made"
            )
