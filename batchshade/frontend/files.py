"""Reading and writing text files."""

from __future__ import annotations

import os
import stat

from batchshade.errors import InputError

MAX_FILE_BYTES = 64 << 20

FilePath = str | os.PathLike[str]


def read_text(path: FilePath) -> str:
    """The text of a regular file. A device or a pipe is refused unopened, since reading it may never end."""
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES:
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(MAX_FILE_BYTES)
        reason = f"it is over {MAX_FILE_BYTES >> 20} MB" if stat.S_ISREG(status.st_mode) else "it is not a regular file"
    except OSError as error:
        reason = error.strerror or str(error)
    except ValueError as error:
        reason = str(error)
    raise InputError(f"cannot read '{os.fspath(path)}': {reason}")


def write_text(path: FilePath, text: str) -> None:
    try:
        with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write '{os.fspath(path)}': {error.strerror}") from None
