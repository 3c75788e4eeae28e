"""The files that a shader is made from: for `--watch`, and to tell when a `.oso` file is out of date."""

from __future__ import annotations

import contextlib
import json
import os
import time
import zlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from batchshade.errors import InputError
from batchshade.support.files import note_read, read_text

# By absolute path, the checksum of each file's text, or None where a file was only looked for.
Files = dict[str, int | None]

# Any file that was last changed before this is as the program found it. A file's clock may lag by a tick.
STARTED = time.time() - 0.02

_recordings: ContextVar[tuple[Files, ...]] = ContextVar("recordings", default=())


@contextlib.contextmanager
def recording() -> Iterator[Files]:
    """Gathers each file that the front ends read or look for in vain, whether or not they then fail."""
    files: Files = {}
    token = _recordings.set((*_recordings.get(), files))
    try:
        yield files
    finally:
        _recordings.reset(token)


def note(path: str, text: str | None = None) -> None:
    note_read(path)
    path, checksum = _absolute(path), None if text is None else _checksum(text)
    for files in _recordings.get():
        if files.get(path) is None:
            files[path] = checksum


def exists(path: str) -> bool:
    """A file that appears later, earlier in a search, changes the shader too."""
    note(path)
    return os.path.exists(path) and not os.path.isdir(path)


def read(path: str) -> str:
    note(path)
    note(path, text := read_text(path))
    return text


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"))


class Origin(NamedTuple):
    """What a program was compiled from, and how. Paths start from its source's folder, so a project can be moved."""

    source: str
    files: Files
    include_dirs: list[str]
    defines: dict[str, Any]
    material: str
    has_lights: bool

    @classmethod
    def parse(cls, text: str) -> Origin | None:
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            origin = cls(**json.loads(text))
            if [*map(type, origin)] == [str, dict, list, dict, str, bool] and {*map(type, origin.include_dirs)} <= {
                str
            }:
                return origin
        return None

    def text(self) -> str:
        """Of one whose paths still start from the current folder."""
        folder, name = os.path.split(_absolute(self.source))
        files = {_relative(path, folder): checksum for path, checksum in self.files.items()}
        folders = [_relative(_absolute(each), folder) for each in self.include_dirs]
        return json.dumps(self._replace(source=name, files=files, include_dirs=folders)._asdict(), default=str)

    def is_out_of_date(self, folder: str) -> bool:
        """A file that is gone is passed over, since a `.oso` is meant to need none."""
        for name, checksum in self.files.items():
            with contextlib.suppress(InputError):
                if _checksum(read(os.path.join(folder, name))) != checksum:
                    return True
        return False


def _absolute(path: str) -> str:
    try:
        return os.path.abspath(path)
    except (OSError, ValueError):  # the current folder is gone, or no file could have the name
        return path


def _relative(path: str, folder: str) -> str:
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except (OSError, ValueError):  # it is on another drive
        return path
