"""Runs the interpreter's heavy library calls as small kernels, once they have been slow for long enough."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from batchshade.jit.codegen.abi import Signature, Storage, address_of
from batchshade.jit.compile.costs import compiling_seconds
from batchshade.jit.compile.kernel import Kernel
from batchshade.lanes.graph import DTYPES, Function, function_size
from batchshade.lanes.host import Column
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Piece
from batchshade.runtime.host import Host

_STORAGE = {"f": Storage("f4", 1), "i": Storage("i4", 1), "b": Storage("b1", 1)}


def accelerated(
    function: Function, args: Sequence[Column], host: Host, interpret: Callable[[], Sequence[Column]]
) -> Sequence[Column]:
    key = ("seconds until it pays", *map(is_varying, args))
    if key not in function.derived:
        function.derived[key] = compiling_seconds(function_size(function))
    if function.derived[key] < 0:
        return run_compiled(function, args, host)
    started = time.perf_counter()
    results = interpret()
    function.derived[key] -= time.perf_counter() - started
    return results


def run_compiled(function: Function, args: Sequence[Column], host: Host) -> list[Column]:
    """The results are uniform if all the arguments are."""
    count, fields, arrays, key = 0, list[Any](), [], ["kernel"]
    for arg, param in zip(args, function.params, strict=True):
        if is_varying(arg):
            arrays.append(array := np.ascontiguousarray(arg, DTYPES[param.kind]))
            count = len(array)
            fields += address_of(array), array.itemsize
            key.append(param.kind)
        else:
            fields.append(arg)
            key.append("")
    outputs: list[Any] = [np.empty(count or 1, DTYPES[result.kind]) for result in function.results]
    for array in outputs:
        fields += address_of(array), array.itemsize
    kernel: Kernel | None = function.derived.get(tuple(key))
    if kernel is None:
        stored = tuple(_STORAGE[result.kind] for result in function.results)
        signature = Signature(tuple(map(_STORAGE.get, key[1:])), stored, has_journal=False)
        kernel = function.derived[tuple(key)] = Kernel(function, signature).load()
    kernel.run(fields, Piece(0, count or 1), host)
    return outputs if count else [array[0] for array in outputs]
