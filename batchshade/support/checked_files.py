"""Files that we write for ourselves. Each starts with a checksum, so that a damaged one counts as missing."""

from __future__ import annotations

import os
import zlib
from pathlib import Path

from batchshade.support.drafts import replacing

_CHECKSUM_BYTES = 4


def write_checked(path: Path, contents: bytes, owner: str = "") -> None:
    """It does not wait for the disk, since the checksum shows what a power cut has spoilt."""
    with replacing(path, is_durable=False) as (draft,):
        draft.write(_checksum(path, contents, owner) + contents)


def read_checked(path: Path, owner: str = "") -> bytes | None:
    """None for a file that is missing, damaged, renamed, or written for another owner."""
    try:
        data = path.read_bytes() if path.is_file() else b""
    except OSError:
        return None
    contents = data[_CHECKSUM_BYTES:]
    return contents if data[:_CHECKSUM_BYTES] == _checksum(path, contents, owner) else None


def _checksum(path: Path, contents: bytes, owner: str) -> bytes:
    return zlib.crc32(contents, zlib.crc32(os.fsencode(owner + path.name))).to_bytes(_CHECKSUM_BYTES)
