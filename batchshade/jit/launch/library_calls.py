"""Runs the interpreter's heavy library calls as small kernels, once they have been slow for long enough."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from batchshade.jit.codegen.abi import Signature, Storage, address_of
from batchshade.jit.compile.promotion import Promotion
from batchshade.jit.launch.bound import BoundKernel
from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import DTYPES, Function, kept_with_function
from batchshade.lanes.host import Column
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Piece
from batchshade.runtime.host import Host

_STORAGE = {"f": Storage("f4", 1), "i": Storage("i4", 1), "b": Storage("b1", 1)}


@kept_with_function
def _promotion(function: Function, *varies: bool) -> tuple[Promotion, Signature]:
    """The kernel calls the function, so that it shares its code with the kernels of groups."""
    builder = Builder()
    caller = builder.finish("call", builder.call(function, args := [builder.param(p.kind) for p in function.params]))
    inputs = tuple(_STORAGE[arg.kind] if flag else None for arg, flag in zip(args, varies, strict=True))
    return Promotion(caller), Signature(inputs, tuple(_STORAGE[each.kind] for each in caller.results), False)


def accelerated(
    function: Function, args: Sequence[Column], host: Host, interpret: Callable[[], Sequence[Column]]
) -> Sequence[Column]:
    promotion, signature = _promotion(function, *map(is_varying, args))
    if promotion.ready:
        return run_compiled(function, args, host)
    started = time.perf_counter()
    results = interpret()
    promotion.seconds_interpreted += time.perf_counter() - started
    promotion.consider(signature)
    return results


def run_compiled(function: Function, args: Sequence[Column], host: Host) -> list[Column]:
    """The results are uniform if all the arguments are."""
    count, fields, arrays = 0, list[Any](), []
    for arg, param in zip(args, function.params, strict=True):
        if is_varying(arg):
            arrays.append(array := np.ascontiguousarray(arg, DTYPES[param.kind]))
            count = len(array)
            fields += address_of(array), array.itemsize
        else:
            fields.append(arg)
    outputs: list[Any] = [np.empty(count or 1, DTYPES[result.kind]) for result in function.results]
    for array in outputs:
        fields += address_of(array), array.itemsize
    promotion, signature = _promotion(function, *map(is_varying, args))
    BoundKernel(promotion.kernel(signature), fields, (arrays, outputs), host).run(Piece(0, count or 1))
    return outputs if count else [array[0] for array in outputs]
