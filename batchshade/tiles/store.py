"""The folder of a job's finished tiles, with a record of what they were made from.

Each file starts with a checksum, and nothing is parsed that fails it.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import pickle
import shutil
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from batchshade.errors import InputError, Location
from batchshade.runtime.journal import Log, LogEntry
from batchshade.textures import Textures
from batchshade.tiles.image_files import Question, version_of
from batchshade.tiles.work import Tile

_RECORD, _LOCK = "inputs", "lock"
_CHECKSUM_BYTES = 4


def digest(value: Any) -> str:
    """Of plain data and arrays, and the same in every process. It must hold no sets and no cycles."""
    hashed = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=hashed.update), protocol=5)
    pickler.fast = True  # otherwise the bytes depend on which equal values are one object
    pickler.dump(value)
    return hashed.hexdigest()


class Store:
    """A context that holds the folder's lock. The folder goes when the job ends, unless it fails with good tiles."""

    def __init__(self, folder: Path, inputs: Mapping[str, Any], textures: Textures, *, resume: bool) -> None:
        self.folder, self._textures, self._resume = folder, textures, resume
        self._inputs = {label: digest(value) for label, value in inputs.items()}
        self._job = digest(self._inputs)
        self._images: dict[Question, str] = {}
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
            raise InputError(f"cannot write in '{self.folder.parent}': {error.strerror}") from None
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._lock.release)
            if self._resume and (self.folder / _RECORD).exists():
                self._check_record()
                self._find_finished()
            else:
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

    def note_images(self, questions: Iterable[Question]) -> None:
        """Before any tile that has read them is saved."""
        if new := {each: version_of(each, self._textures) for each in questions if each not in self._images}:
            self._images |= new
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
        with open(partial := self.folder / f"{name}.part", "wb") as file:
            file.writelines([_checksum(job + name, contents), contents])
        os.replace(partial, self.folder / name)

    def _read(self, name: str, job: str = "") -> bytes:
        data = path.read_bytes() if (path := self.folder / name).is_file() else b""
        checksum, contents = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        if checksum != _checksum(job + name, contents):
            raise InputError(f"cannot resume: '{path}' is damaged")
        return contents

    def _find_finished(self) -> None:
        """A damaged tile is made again. A power cut can leave a file that was renamed but never written."""
        for path in self.folder.glob("*.tile"):
            with contextlib.suppress(InputError):
                self._read(path.name, self._job)
                self.finished.add(int(path.stem))

    def _write_record(self) -> None:
        self._write(_RECORD, json.dumps([self._inputs, list(self._images.items())]).encode())

    def _check_record(self) -> None:
        inputs, images = json.loads(self._read(_RECORD))
        self._images = {Question(*question): version for question, version in images}
        changed = [label for label, value in self._inputs.items() if inputs.get(label) != value]
        for question, version in self._images.items():
            if version_of(question, self._textures) != version:
                changed.append(f"the texture '{question.name}'")
        if changed:
            raise InputError(
                f"cannot resume: {' and '.join(changed)} changed since the tiles in '{self.folder}' were made"
            )


def _checksum(label: str, contents: bytes) -> bytes:
    """The label keeps a file from passing for another, or for one of another job."""
    return zlib.crc32(contents, zlib.crc32(os.fsencode(label))).to_bytes(_CHECKSUM_BYTES)
