"""Operations that Python computes, one distinct row of arguments at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.lanes import Depends, Service, ask
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.host import Column
from batchshade.lanes.trees import leaves
from batchshade.stdlib.interning import intern, text_of
from batchshade.stdlib.values import Str, assemble, kinds_of, scalars_of
from batchshade.types import Type


def distinct_rows(columns: Sequence[Column]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The position of one of each distinct row, and for every row the number of its distinct one."""
    differing = [column for column in columns if len(column) > 1 and column.strides[0]]
    if not differing:
        return np.zeros(1, np.intp), np.zeros(len(columns[0]) if columns else 1, np.intp)
    words = np.stack([column.view(np.int32) for column in differing], axis=1)
    keys = words[:, 0] if len(differing) == 1 else words.view(f"V{4 * len(differing)}")[:, 0]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first, inverse


def _answer(
    host: Any,
    function: Callable[..., Any],
    takes_host: bool,
    static: tuple[Hashable, ...],
    is_text: tuple[bool, ...],
    kinds: str,
    *columns: Column,
) -> list[Column]:
    first, inverse = distinct_rows(columns)
    arguments = [
        map(text_of, column[first].tolist()) if text else column[first].tolist()
        for column, text in zip(columns, is_text, strict=True)
    ]
    leading = (host, *static) if takes_host else static
    rows = []
    for row in zip(*arguments, strict=True) if columns else [()]:
        if host:
            host.check_deadline()
        rows.append(list(leaves(function(*leading, *row))))
    return [
        np.array(
            [intern(each, host and host.strings) if isinstance(each, str) else each for each in values], DTYPES[kind]
        )[inverse]
        for kind, values in zip(kinds, zip(*rows, strict=True), strict=True)
    ]


def in_python(
    function: Callable[..., Any],
    results: Sequence[Type],
    *args: Any,
    static: tuple[Hashable, ...] = (),
    takes_host: bool = False,
) -> list[Any]:
    """Values of the `results` types, from `function([host,] *static, *scalars of args)` on Python numbers and strings.

    The function gives a nest of as many scalars as the results hold. It must be defined at module level. Without the
    host it must be pure, and is then folded where the arguments are constant.
    """
    scalars = scalars_of(args)
    kinds = "".join(map(kinds_of, results))
    is_text = tuple(isinstance(scalar, Str) for scalar in scalars)
    depends = Depends.BATCH if takes_host else Depends.NOTHING
    service = Service(
        function.__name__.lstrip("_"), kinds, _answer, depends, (function, takes_host, static, is_text, kinds)
    )
    return unpacked(results, ask(service, *scalars))


def unpacked(types: Sequence[Type], scalars: Sequence[Any]) -> list[Any]:
    """Values of these types from all their scalars in a row."""
    remaining = iter(scalars)
    return [assemble(type_, [next(remaining) for _ in range(type_.size)]) for type_ in types]
