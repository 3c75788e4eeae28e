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


def answer(job: str, file: str, cache: str, allow: Callable[[float], None] = id) -> tuple[Any, list[str], list[str]]:  # type: ignore[assignment]
    """What was asked for, or else an error; the files that were read; and warnings."""
    stage = Stage(file, cache, allow)
    try:
        with np.errstate(all="ignore"):
            found = _work(job, stage)
    except Error as error:
        found = InputError(f"cannot load '{file}': {error}")
    except Tf.ErrorException as error:
        found = InputError(f"cannot load '{file}': {causes(error)}")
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


if __name__ == "__main__":
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the library prints must not spoil the answer
    job, file, cache = pickle.load(sys.stdin.buffer)
    result = answer(job, file, cache, lambda seconds: faulthandler.dump_traceback_later(seconds, exit=True))
    faulthandler.cancel_dump_traceback_later()
    pickle.dump(result, output, protocol=5)
    output.close()
    os._exit(0)  # taking a large stage apart is slow
