"""Closures as `printf` shows them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from batchshade.errors import ShadeError
from batchshade.runtime.closure_tables import MAX_COMPONENTS, too_many_parts
from batchshade.runtime.closures import Closures
from batchshade.runtime.tape import Tape
from batchshade.stdlib.closures import Combination, Component
from batchshade.stdlib.interning import text_of
from batchshade.support.recursion import deep_recursion
from batchshade.types import COLOR, Type

MAX_LEVELS = 1000  # of closures that are arguments of closures


def closure_text(tape: Tape, handle: int, closures: Closures) -> str:
    with deep_recursion():
        return _Printer(tape, closures).closure(handle, 0)


class _Printer:
    def __init__(self, tape: Tape, closures: Closures) -> None:
        self._tape, self._closures, self._parts = tape, closures, 0

    def closure(self, handle: int, depth: int) -> str:
        if depth > MAX_LEVELS:
            raise ShadeError(f"a printed closure has more levels of layers than the limit of {MAX_LEVELS}")
        terms: list[str] = []
        pending = [(handle, (1.0, 1.0, 1.0))]
        while pending:
            handle, weight = pending.pop()
            if not handle:
                continue
            self._parts += 1
            if self._parts > MAX_COMPONENTS:
                raise too_many_parts()
            site, values = self._tape.read_one(handle)
            if site is Combination.SUM:
                pending += [(operand, weight) for operand in reversed(values)]
            elif site is Combination.WEIGHTED:
                pending.append((values[0], tuple(a * b for a, b in zip(weight, values[1:], strict=True))))
            else:
                terms.append(f"{self._value(COLOR, weight, depth)} * {self._component(site, values, depth)}")
        return "\n\t+ ".join(terms)

    def _component(self, site: Component, values: Sequence[Any], depth: int) -> str:
        declaration = self._closures.declaration(site)
        assert declaration, "an unknown closure is null"
        shown = []
        for each in declaration.arguments(site).values():
            scalars = each.default if each.start is None else values[each.start : each.start + each.type.size]
            shown += [f'"{each.name}"'] * each.is_option + [self._value(each.type, scalars, depth)]
        return f"{site.name} ({', '.join(shown)})"

    def _value(self, type_: Type, scalars: Sequence[Any], depth: int) -> str:
        if type_.is_array:
            step = type_.components
            items = (scalars[start : start + step] for start in range(0, len(scalars), step))
            return f"[{', '.join([self._value(type_.element, item, depth) for item in items])}]"
        if type_.base == "closure":
            return self.closure(scalars[0], depth + 1)
        if type_.base == "string":
            return f'"{scalars[0] if isinstance(scalars[0], str) else text_of(scalars[0])}"'
        text = ", ".join(f"{each:g}" if type_.is_float_based else str(each) for each in scalars)
        return f"({text})" if len(scalars) > 1 else text
