"""What the names of the shading library are to Python itself, outside a shader."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from batchshade.errors import InputError

_Value = TypeVar("_Value")


class OutputMark:
    """Among an annotation's metadata, this class marks an output."""


Output = Annotated[_Value, OutputMark]


def _operator(mark: str, is_reflected: bool = False) -> Callable[[Term, object], Term]:
    return lambda own, other: Term(mark, (other, own) if is_reflected else (own, other))


@dataclass(frozen=True, eq=False)
class Term:
    """A name of the library, or a call or operator over such, as in a parameter's default or a module's constant."""

    name: str
    arguments: tuple[Any, ...] | None = None

    def __call__(self, *arguments: Any) -> Term:
        return Term(self.name, arguments)

    def __neg__(self) -> Term:
        return self * -1

    def __bool__(self) -> bool:
        raise InputError(f"{self!r} has a value only in a function that @batchshade.shader compiles")

    def __repr__(self) -> str:
        return self.name if self.arguments is None else f"{self.name}({', '.join(map(repr, self.arguments))})"

    __add__, __radd__ = _operator("+"), _operator("+", is_reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", is_reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", is_reflected=True)
