"""Runs the interpreter's heavy library calls as small kernels, once they have been slow for long enough."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from batchshade.jit.costs import emitting_seconds, generating_seconds
from batchshade.jit.kernel import Kernel, readable, signature_of
from batchshade.lanes.graph import DTYPES, Function, function_size
from batchshade.lanes.host import Column
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Piece
from batchshade.runtime.host import Host


def accelerated(
    function: Function, args: Sequence[Column], host: Host, interpret: Callable[[], Sequence[Column]]
) -> Sequence[Column]:
    key = ("seconds interpreted", *map(is_varying, args))
    spent, statements = function.derived.get(key, 0.0), function_size(function)
    if spent > emitting_seconds(statements) + generating_seconds(statements):
        return run_compiled(function, args, host)
    started = time.perf_counter()
    results = interpret()
    function.derived[key] = spent + time.perf_counter() - started
    return results


def run_compiled(function: Function, args: Sequence[Column], host: Host) -> list[Column]:
    """The results are uniform if all the arguments are."""
    count = max((len(arg) for arg in args if is_varying(arg)), default=0)
    inputs = readable(args, [param.kind for param in function.params])
    outputs: list[Any] = [np.empty((count or 1, 1), DTYPES[result.kind]) for result in function.results]
    signature = signature_of(inputs, outputs, has_journal=False)
    if signature not in function.derived:
        function.derived[signature] = Kernel(function, signature).load()
    kernel: Kernel = function.derived[signature]
    kernel.run(kernel.block(inputs, outputs), Piece(0, count or 1), host)
    return [array[:, 0] if count else array[0, 0] for array in outputs]
