"""Comparisons and logic."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from batchshade.lanes import Bool, Int, all_of, any_of
from batchshade.lanes.trees import zip_map
from batchshade.stdlib.table import op
from batchshade.stdlib.values import Matrix, convert, scalars_of
from batchshade.types import FLOAT, MATRIX


def truth(value: Any) -> Bool:
    """Not zero, empty or null."""
    return any_of(each != 0 for each in scalars_of(value))


def _enter(name: str, compare: Callable[[Any, Any], Bool], combine: Callable[[Iterable[Bool]], Bool]) -> None:
    @op(name)
    def body(a: Any, b: Any) -> Bool:
        if not (isinstance(a, Int) and isinstance(b, Int)):
            common = MATRIX if isinstance(a, Matrix) or isinstance(b, Matrix) else FLOAT
            a, b = convert(a, common), convert(b, common)
        return combine(scalars_of(zip_map(compare, a, b)))


for _name in ("eq", "lt", "le", "gt", "ge"):
    _enter(_name, getattr(operator, _name), all_of)
_enter("neq", operator.ne, any_of)

op("and")(lambda a, b: truth(a) & truth(b))
op("or")(lambda a, b: truth(a) | truth(b))
