"""Calls to compiled functions of the user's, such as numba's `cfunc`, one lane at a time and with no Python between."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError
from batchshade.lanes.control import outlined
from batchshade.lanes.functions import ask
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.host import Buffer, Column, Depends, Service
from batchshade.lanes.values import Value

_C_TYPES = {"f": ctypes.c_float, "i": ctypes.c_int32}
_NAMES = {"f": "float32", "i": "int32"}


class Foreign:
    """`int32 f(scalars..., float32 *out)`: a numba cfunc, or a ctypes function with its types set."""

    def __init__(self, function: Any) -> None:
        self._owner, self.pointer = function, getattr(function, "ctypes", function)
        self._address = np.array([ctypes.cast(self.pointer, ctypes.c_void_p).value], np.int64).view(np.int32)
        # Kernels read the address from here, so that their code can be cached.
        self.buffer = Buffer("function", _address_words, (self,))
        self._call = outlined(self._asked)

    @staticmethod
    def is_one(function: Any) -> bool:
        return hasattr(getattr(function, "ctypes", function), "argtypes")

    def __call__(self, what: str, args: Sequence[Value], outputs: int) -> list[Any]:
        """What it returns, then the floats that it wrote."""
        expected = [*(_C_TYPES[arg.kind] for arg in args), ctypes.POINTER(ctypes.c_float)]
        if list(self.pointer.argtypes or ()) != expected or self.pointer.restype is not ctypes.c_int32:
            names = ", ".join(_NAMES[arg.kind] for arg in args)
            raise InputError(f"{what} must have the signature int32({names}, CPointer(float32))")
        return self._call([type(arg)(arg.node) for arg in args], outputs)

    def _asked(self, args: Sequence[Value], outputs: int) -> list[Any]:
        return ask(Service("foreign", "i" + "f" * outputs, _answer, Depends.FOREIGN, (self, outputs)), *args)


def _address_words(host: Any, foreign: Foreign) -> NDArray[np.int32]:
    return foreign._address


def _answer(host: Any, foreign: Foreign, outputs: int, *columns: Column) -> list[Column]:
    rows = []
    for row in zip(*(column.tolist() for column in columns), strict=True):
        written = (ctypes.c_float * max(1, outputs))()
        rows.append((foreign.pointer(*row, written), *written[:outputs]))
    kinds = "i" + "f" * outputs
    return [np.array(values, DTYPES[kind]) for kind, values in zip(kinds, zip(*rows, strict=True), strict=True)]
