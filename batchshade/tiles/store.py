"""The folder of a job's finished tiles, with a record of what they were made from."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import pickle
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from filelock import FileLock, Timeout

from batchshade.errors import InputError, Location
from batchshade.runtime.journal import Log, LogEntry
from batchshade.runtime.textures import Textures
from batchshade.tiles.image_files import Question, version_of
from batchshade.tiles.work import Tile

_RECORD, _LOCK, _LOG = "inputs.json", "lock", "#log"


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
                self.finished = {int(path.stem) for path in self.folder.glob("[0-9]*.npz") if _is_whole(path)}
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
        arrays: dict[str, Any] = {**tile.arrays, _LOG: np.frombuffer(json.dumps(tile.log).encode(), np.uint8)}
        with self._writing(f"{number}.npz") as file:
            np.savez(file, **arrays)
        self.finished.add(number)
        if Log(tile.log).errors:
            self._faulty.add(number)

    def load(self, number: int) -> Tile:
        with np.load(self.folder / f"{number}.npz") as file:
            arrays = dict(file)
        entries = (LogEntry(*fields) for fields in json.loads(arrays.pop(_LOG).tobytes()))
        return Tile(arrays, [entry._replace(location=Location(*entry.location)) for entry in entries])

    @contextlib.contextmanager
    def _writing(self, name: str) -> Iterator[IO[bytes]]:
        with open(partial := self.folder / f"{name}.part", "wb") as file:
            yield file
        os.replace(partial, self.folder / name)

    def _write_record(self) -> None:
        with self._writing(_RECORD) as file:
            file.write(json.dumps({"inputs": self._inputs, "images": list(self._images.items())}).encode())

    def _check_record(self) -> None:
        try:
            record = json.loads((self.folder / _RECORD).read_bytes())
            self._images = {Question(*question): version for question, version in record["images"]}
            changed = [label for label, value in self._inputs.items() if record["inputs"].get(label) != value]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"cannot resume: '{self.folder / _RECORD}' is damaged") from None
        for question, version in self._images.items():
            if version_of(question, self._textures) != version:
                changed.append(f"the texture '{question.name}'")
        if changed:
            raise InputError(
                f"cannot resume: {' and '.join(changed)} changed since the tiles in '{self.folder}' were made"
            )


def _is_whole(path: Path) -> bool:
    """A power cut can leave a file that was renamed but never written."""
    try:
        with zipfile.ZipFile(path) as file:
            return path.stem.isdecimal() and file.testzip() is None
    except (zipfile.BadZipFile, EOFError):
        return False
