"""Values that the renderer or the batch holds under a name, for some points or all."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.lanes import Bool, Depends, Int, Service, ask
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.host import Column, Role
from batchshade.stdlib.interning import text_of
from batchshade.stdlib.rowwise import distinct_rows
from batchshade.stdlib.values import Str


def answers_of(host: Any) -> Any:
    """The `runtime.answers.Answers` of this call to `shade`."""

    def made() -> Any:
        answers = host.renderer.answers(host.batch)
        if answers.strings is not None:
            answers.strings = host.strings  # which the result takes over
        return answers

    return host.keep("answers", made)


def look_up(method: str, kinds: str, static: tuple[Hashable, ...], *keys: Int) -> tuple[Bool, list[Any]]:
    """Whether the point has a value, and its scalars: the columns of the scene's `method(*static, *keys)`."""
    is_text = tuple(isinstance(key, Str) for key in keys)
    role = Role.USERDATA if method == "userdata" else Role.SERVICE
    service = Service(method, "i" + kinds, _answer, Depends.POINT, (method, "i" + kinds, static, is_text), role)
    found, *scalars = ask(service, *keys)
    return found != 0, scalars


def _answer(
    host: Any,
    method: str,
    kinds: str,
    static: tuple[Hashable, ...],
    is_text: tuple[bool, ...],
    points: NDArray[np.int32] | None,
    *keys: Column,
) -> Sequence[Column]:
    def whole_batch(row: int) -> Sequence[Column]:
        key = [text_of(each.item(row)) if text else each.item(row) for each, text in zip(keys, is_text, strict=True)]
        columns: Sequence[Column] = getattr(answers_of(host), method)(*static, *key)
        return columns

    if points is None:
        return whole_batch(0)
    first, inverse = distinct_rows(keys)
    answers = [np.empty(len(points), DTYPES[kind]) for kind in kinds]
    for row, asking in zip(first, positions_by_number(inverse), strict=True):
        host.check_deadline()
        fill_rows(answers, asking, whole_batch(row), points[asking])
    return answers


def fill_rows(answers: Sequence[Column], positions: Column, columns: Sequence[Column], rows: Column) -> None:
    """Put these rows of the columns at these positions of the answers."""
    for answer, column in zip(answers, columns, strict=True):
        answer[positions] = column[rows] if np.ndim(column) else column


def positions_by_number(numbers: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Where 0 occurs, where 1 occurs, and so on."""
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
