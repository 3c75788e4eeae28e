"""Compiled kernels on disk, private to the user and safe to delete at any time."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

MAX_BYTES = 256 << 20
_TRIMS_A_TURNOVER = 256  # so it passes its limit by about a megabyte
_DIGEST = hashlib.sha256().digest_size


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


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _seal(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    """None for a file that is missing or damaged."""
    if not (place := folder()):
        return None
    try:
        data = (place / key).read_bytes()
        os.utime(place / key)
    except OSError:
        return None
    return data[_DIGEST:] if data[:_DIGEST] == _seal(key, data[_DIGEST:]) else None


def write(key: str, code: bytes) -> None:
    if not (place := folder()):
        return
    with contextlib.suppress(OSError):
        with tempfile.NamedTemporaryFile(dir=place, delete=False) as file:
            file.write((seal := _seal(key, code)) + code)
        os.replace(file.name, place / key)
        # Listing a full cache takes longer than compiling. The seal is as good as a random number.
        if int.from_bytes(seal[:8]) / 2**64 < _TRIMS_A_TURNOVER * len(code) / MAX_BYTES:
            _trim(place)


def _trim(place: Path) -> None:
    """Drop the files that were used longest ago."""
    files = sorted(((entry.stat(), entry.path) for entry in os.scandir(place)), key=lambda file: -file[0].st_mtime)
    total = 0
    for status, path in files:
        total += status.st_size
        if total > MAX_BYTES:
            os.unlink(path)
