"""Compiled kernels on disk, private to the user and safe to delete at any time."""

from __future__ import annotations

import contextlib
import hashlib
import os
import zlib
from pathlib import Path

import platformdirs

from batchshade.errors import InputError
from batchshade.support.checked_files import read_checked, write_checked

MAX_BYTES = 256 << 20
_TRIMS_A_TURNOVER = 256  # so it passes its limit by about a megabyte


def folder() -> Path | None:
    """None if there is no cache: it is switched off, cannot be made, or others could plant code in it."""
    setting = os.environ.get("BATCHSHADE_CACHE")
    if setting == "off":
        return None
    path = Path(setting or platformdirs.user_cache_dir("batchshade")) / "kernels"
    try:
        path.mkdir(0o700, parents=True, exist_ok=True)
        status = path.stat()
    except OSError:
        return None
    is_shared = hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022)
    return None if is_shared else path


def is_empty() -> bool:
    if not (place := folder()):
        return True
    with os.scandir(place) as entries:
        return not any(entries)


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def read(key: str) -> bytes | None:
    """None for a file that is missing or damaged."""
    if not (place := folder()):
        return None
    with contextlib.suppress(OSError):  # the folder may be read-only
        os.utime(place / key)
    return read_checked(place / key)


def write(key: str, code: bytes) -> None:
    if not (place := folder()):
        return
    with contextlib.suppress(OSError, InputError):
        write_checked(place / key, code)
        # Listing a full cache takes longer than compiling. The key's checksum is as good as a random number.
        if zlib.crc32(key.encode()) / 2**32 < _TRIMS_A_TURNOVER * len(code) / MAX_BYTES:
            _trim(place)


def _trim(place: Path) -> None:
    """Drop the files that were used longest ago."""
    files = sorted(((entry.stat(), entry.path) for entry in os.scandir(place)), key=lambda file: -file[0].st_mtime)
    total = 0
    for status, path in files:
        total += status.st_size
        if total > MAX_BYTES:
            os.unlink(path)
