"""How traced code reaches what lies outside it: services that Python answers, and buffers that Python fills."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError

# One value for every lane (a NumPy scalar: uniform), or one for each (a one-dimensional array: varying).
Column = Any

_MIN_INT, _MAX_INT = np.int64(-(2**31)), np.int64(2**31 - 1)


def check_integers(what: str, column: Column, present: Column = np.True_) -> None:
    """Lanes would keep only the low 32 bits. Rows that are not `present` may hold anything."""
    if not isinstance(column, np.ndarray | np.generic) or column.dtype == np.int32 or column.itemsize < 4:
        return
    if column.size and (column.min() < _MIN_INT or column.max() > _MAX_INT):
        column, present = np.broadcast_arrays(column, present)
        if len(misfits := column[present & ((column < _MIN_INT) | (column > _MAX_INT))]):
            raise InputError(f"{what} holds {misfits[0]}, which does not fit in an int of 32 bits")


class Depends(Enum):
    """What a service's answer depends on besides its arguments, and so when it can be asked."""

    # Nothing. Constant questions are answered while compiling, and kernels remember the other answers.
    NOTHING = auto()
    # The batch or the renderer. Constant questions are answered before each launch.
    BATCH = auto()
    # The point. The first column holds the indices of the points that ask. Constant questions are answered before
    # each launch for the whole batch, and that column is then None.
    POINT = auto()
    # As POINT, but too costly to answer for points that may never ask.
    POINT_ON_DEMAND = auto()
    # The answer changes a buffer so that the question is not asked again, as when a texture tile is loaded.
    MISS = auto()
    # It is a compiled function, the first of `static`, which kernels call themselves.
    FOREIGN = auto()


class Role(Enum):
    """What an input stands for. Its name does not tell, since a parameter may be named like a global."""

    GLOBAL = auto()
    PARAMETER = auto()
    USERDATA = auto()
    SERVICE = auto()


@dataclass(frozen=True)
class Service:
    """`answer(host, *static, *columns)` gives one column for each letter of `results`.

    The columns passed in are arrays of one length. `host` is None while compiling.
    """

    name: str
    results: str
    answer: Callable[..., Sequence[Column]]
    depends: Depends
    static: tuple[Hashable, ...] = ()
    role: Role = Role.SERVICE

    @property
    def per_point(self) -> bool:
        return self.depends in (Depends.POINT, Depends.POINT_ON_DEMAND)


class Binding(NamedTuple):
    """One result of a constant question, which is an input of the program."""

    service: Service
    args: tuple[Any, ...]
    result: int


# Each engine puts the indices of the points that it is running in place of this zero.
POINT_INDEX = Binding(Service("point index", "i", lambda host, points: (0,), Depends.POINT), (), 0)


@dataclass(frozen=True)
class Buffer:
    """Words that traced code gathers from. `words(host, *static)` is read again after every answered question."""

    name: str
    words: Callable[..., NDArray[np.int32]]
    static: tuple[Hashable, ...] = ()


class Table:
    """Constant float32 or int32 values that become part of the code."""

    def __init__(self, values: NDArray[np.float32] | NDArray[np.int32]) -> None:
        self.values = np.ascontiguousarray(values).ravel()
        self.kind = {"float32": "f", "int32": "i"}[self.values.dtype.name]
