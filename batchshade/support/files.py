"""Reading and writing text files."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from batchshade.errors import InputError

MAX_FILE_BYTES = 64 << 20

FilePath = str | os.PathLike[str]


@contextmanager
def opened(path: FilePath, most_bytes: int = MAX_FILE_BYTES) -> Iterator[BinaryIO]:
    """A regular file, to read. A device or a pipe is refused unopened, since reading it may never end."""

    def refusal(reason: object) -> InputError:
        return InputError(f"cannot read '{os.fspath(path)}': {reason}")

    if "\0" in os.fspath(path):
        raise refusal("its name has a null character")
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise refusal("it is not a regular file")
        if status.st_size > most_bytes:
            raise refusal(f"it is over {most_bytes >> 20} MB")
        with open(path, "rb") as file:
            yield file
    except (OSError, UnicodeEncodeError) as error:
        raise refusal(getattr(error, "strerror", None) or error) from None


def read_text(path: FilePath) -> str:
    with opened(path) as file, io.TextIOWrapper(file, "utf-8-sig", errors="replace") as text:
        return text.read(MAX_FILE_BYTES)


def write_text(path: FilePath, text: str) -> None:
    try:
        with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write '{os.fspath(path)}': {error.strerror}") from None
    except ValueError as error:  # a null in the name, or half of a surrogate pair in the text
        raise InputError(f"cannot write '{os.fspath(path)}': {error}") from None
