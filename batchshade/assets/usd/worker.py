"""The process that reads one USD file. A request comes on its standard input, and the answer goes to its output."""

from __future__ import annotations

import faulthandler
import os
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from pxr import Tf

from batchshade.assets.usd.stage import Stage, causes
from batchshade.errors import Error, InputError

# What one step may take: so much, and so much more for each byte of the stage's files. Damage can ask for any amount.
_SECONDS, _SECONDS_A_BYTE = 30, 2e-6
_MEMORY, _MEMORY_A_BYTE = 4 << 30, 200


def answer(job: str, file: str, cache: str, allow: Callable[[int], object] = id) -> tuple[Any, list[str], list[str]]:
    """What was asked for, or else an error; the files that were read; and warnings."""
    stage = Stage(file, cache, allow)
    try:
        with np.errstate(all="ignore"):
            found = _work(job, stage)
    except Error as error:
        found = InputError(f"cannot load '{file}': {error}")
    except Tf.ErrorException as error:
        found = InputError(f"cannot load '{file}': it, or a file that it uses, is damaged: {causes(error)}")
    except Exception as error:  # a damaged file can put a value of any type anywhere
        place = f" at or after {stage.last_prim.GetPath()}" if stage.last_prim else ""
        found = InputError(f"cannot load '{file}': it is damaged{place} ({type(error).__name__}: {error!s:.200})")
    return found, list(stage.files), list(stage.warnings)


def _work(job: str, stage: Stage) -> Any:
    stage.open()
    if job == "contents":
        from batchshade.assets.usd.geometry import contents

        return contents(stage)
    from batchshade.assets.usd.materials import materials

    return materials(stage)


def _allow(size: int) -> None:
    faulthandler.dump_traceback_later(_SECONDS + size * _SECONDS_A_BYTE, exit=True)
    if sys.platform == "linux":
        import resource

        most, wanted = resource.getrlimit(resource.RLIMIT_DATA)[1], _MEMORY + size * _MEMORY_A_BYTE
        resource.setrlimit(
            resource.RLIMIT_DATA, (wanted if most == resource.RLIM_INFINITY else min(wanted, most), most)
        )


if __name__ == "__main__":
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the library prints must not spoil the answer
    job, file, cache = pickle.load(sys.stdin.buffer)
    result = answer(job, file, cache, _allow)
    faulthandler.cancel_dump_traceback_later()
    pickle.dump(result, output, protocol=5)
    output.close()
    os._exit(0)  # taking a large stage apart is slow
