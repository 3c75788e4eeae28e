"""Images and documents that are packed inside an asset, as files of their own, since shaders name textures by path."""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from batchshade.support.drafts import write_files, writing_to


def folder() -> str:
    """In the user's cache, so that a saved shader finds its images again. With no cache, it lasts for this process."""
    if (setting := os.environ.get("BATCHSHADE_CACHE")) != "off":
        path = Path(setting or platformdirs.user_cache_dir("batchshade"), "unpacked").absolute()
        with contextlib.suppress(OSError):
            path.mkdir(0o700, parents=True, exist_ok=True)
        if os.access(path, os.W_OK):
            return str(path)
    return _temporary_folder()


@functools.cache
def _temporary_folder() -> str:
    path = tempfile.mkdtemp(prefix="batchshade-")
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def unpack(files: Mapping[str, bytes], parent: str) -> Path:
    """Gives a folder in `parent` that holds these files. It is named for their contents, so it is never stale."""
    digest = hashlib.sha256()
    for name, data in files.items():
        digest.update(os.fsencode(name) + hashlib.sha256(data).digest())
    place = Path(parent, digest.hexdigest()[:32])
    for name, data in files.items():
        with writing_to(path := place / name):
            if not path.is_file() or path.stat().st_size != len(data):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_files({str(path): data})
    return place
