"""Reading USD files, with Pixar's library.

That runs in a process of its own: on a damaged binary file it can crash, or never return.
"""

from __future__ import annotations

import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.spawn import get_executable
from typing import Any

from batchshade.assets import unpacked
from batchshade.assets.contents import Contents, Materials
from batchshade.assets.mesh_parts import MAX_FILE_BYTES, warn
from batchshade.errors import InputError
from batchshade.support.extras import needs_extra
from batchshade.support.files import check_not_utf_16, note_read, opened

# Each thread's memory counts towards the worker's limit.
_FEW_THREADS = {"OPENBLAS_NUM_THREADS": "1", "PXR_WORK_THREAD_LIMIT": "8"}


def read_usd(file: str) -> Contents:
    contents: Contents = _ask("contents", file)
    return contents


def usd_materials(file: str) -> Materials:
    def deferred(found: Any) -> Callable[[], Any]:
        def material() -> Any:
            if isinstance(found, InputError):
                raise found
            return found

        return material

    return {name: deferred(found) for name, found in _ask("materials", file).items()}


def _ask(job: str, file: str) -> Any:
    with needs_extra("usd"):
        importlib.import_module("pxr")  # which by itself loads none of the library
    with opened(file, MAX_FILE_BYTES) as stream:
        check_not_utf_16(stream.read(4), file)
    answer, files, warnings = _in_worker(job, file, unpacked.folder())
    for each in files:
        note_read(each)
    if isinstance(answer, InputError):
        raise answer
    for message in warnings:
        warn(file, message)
    return answer


def _in_worker(job: str, file: str, cache: str) -> Any:
    try:
        done = subprocess.run(
            [get_executable(), "-P", "-m", f"{__name__}.worker"],
            input=pickle.dumps((job, file, cache)),
            capture_output=True,
            env=os.environ | _FEW_THREADS | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, TypeError) as error:
        raise InputError(f"cannot load '{file}': a Python process for USD could not be started: {error}") from None
    if done.returncode:
        fate = "made no progress" if b"Timeout (" in done.stderr else f"ended with status {done.returncode}"
        raise InputError(f"cannot load '{file}': it, or a file that it uses, is damaged: USD's library {fate}")
    return pickle.loads(done.stdout)
