"""Reading and writing text files."""

from __future__ import annotations

import codecs
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import BinaryIO, TextIO

from batchshade.errors import CompileError, InputError, Location
from batchshade.support.drafts import FilePath as FilePath
from batchshade.support.drafts import write_files

MAX_FILE_BYTES = 64 << 20
# Stands for bytes that are not UTF-8, which are harmless in a comment. Unicode keeps it for a program's own use.
UNDECODED = "\ufdd0"
NOT_UTF_8 = "has bytes that are not UTF-8: save the file as UTF-8"
codecs.register_error("batchshade", lambda error: (UNDECODED, getattr(error, "end", 0)))
# A byte order mark, or two characters with a zero beside each.
_UTF_16 = re.compile(rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){2}|(?:\0[\t-~]){2}")

Stamps = dict[str, object]
_noted: ContextVar[Stamps | None] = ContextVar("files read", default=None)


def stamp_of(path: FilePath) -> object:
    """A value that changes whenever the file does. None if it is missing."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


@contextmanager
def noting_reads() -> Iterator[Stamps]:
    """Gathers the files that this thread opens or looks for, each with its stamp from just before."""
    stamps: Stamps = {}
    token = _noted.set(stamps)
    try:
        yield stamps
    finally:
        _noted.reset(token)


def note_read(path: FilePath) -> None:
    if (stamps := _noted.get()) is not None:
        stamps.setdefault(os.fspath(path), stamp_of(path))


@contextmanager
def opened(path: FilePath, most_bytes: int = MAX_FILE_BYTES) -> Iterator[BinaryIO]:
    """A regular file, to read. A device or a pipe is refused unopened, since reading it may never end."""
    note_read(path)
    try:
        if "\0" in os.fspath(path):
            raise OSError("its name has a null character")
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError("it is not a regular file")
        if status.st_size > most_bytes:
            raise OSError(f"it is over {most_bytes >> 20} MB")
        with open(path, "rb") as file:
            yield file
    except (OSError, UnicodeEncodeError) as error:
        raise InputError(f"cannot read '{os.fspath(path)}': {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def opened_as_text(path: FilePath, most_bytes: int = MAX_FILE_BYTES) -> Iterator[TextIO]:
    with opened(path, most_bytes) as file:
        check_not_utf_16(file.read(4), path)
        file.seek(0)
        with io.TextIOWrapper(file, "utf-8-sig", errors="batchshade") as text:
            yield text


def check_not_utf_16(start: bytes, path: FilePath) -> None:
    if _UTF_16.match(start):
        raise InputError(f"cannot read '{os.fspath(path)}': it is UTF-16 or UTF-32: save it as UTF-8")


def read_text(path: FilePath) -> str:
    with opened_as_text(path) as text:
        return text.read(MAX_FILE_BYTES)


def check_decoded(text: str, file: str, ignored: str = "(?!)") -> None:
    """Refuses bytes that were not UTF-8, except in what matches the pattern `ignored` outside of quotes."""
    if UNDECODED in text:
        for match in re.finditer(rf'(?P<ignored>{ignored})|"(?:[^"\\\n]|\\.)*+"?|{UNDECODED}', text):
            if not match["ignored"] and UNDECODED in match[0]:
                raise CompileError.at(Location(file, text.count("\n", 0, match.start()) + 1), f"this line {NOT_UTF_8}")


def write_text(path: FilePath, text: str) -> None:
    write_files({os.fspath(path): text})
