"""The op table: each operation's signatures, effects, demand for derivatives and body."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from batchshade.stdlib import signature
from batchshade.stdlib.signature import Signature
from batchshade.support.forks import cached_property
from batchshade.types import Type

Body = TypeVar("Body", bound=Callable[..., Any])


class Operand(NamedTuple):
    """What is known of an instruction's argument before it runs."""

    type: Type
    literal: int | float | str | None = None


@dataclass
class Op:
    name: str
    body: Callable[..., Any]
    # Empty for an operation that only an operator or a statement compiles to, such as `add`.
    declarations: tuple[str, ...] = ()
    # "scalars": the body takes and returns one component. "values": whole values. "call": a `Call`.
    takes: str = "values"
    # The arguments whose derivatives the operation reads, counted as in the instruction: a result is number 0.
    derivatives_of: Callable[[Sequence[Operand]], Iterable[int]] | None = None
    # Options whose value is written rather than read; "*" for all of them.
    output_options: tuple[str, ...] = ()
    # Its last fixed argument is a printf format.
    formats: bool = False
    # False where only the arguments' types or connections matter, so that no upstream layer need run.
    reads_values: bool = True
    # The globals and other state of a point that it reads or writes without naming them.
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    # The types of the state that each instruction keeps for a point, given its operands and whether it is in a loop.
    slots: Callable[[Sequence[Operand], bool], Sequence[Type]] | None = None

    @cached_property
    def signatures(self) -> tuple[Signature, ...]:
        return tuple(each for text in self.declarations for each in signature.parse(text))


OPS: dict[str, Op] = {}


def op(*declarations: str, **traits: Any) -> Callable[[Body], Body]:
    """Enter a body under each name that the declarations give. A bare name declares no signature."""

    def enter(body: Body) -> Body:
        by_name: dict[str, list[str]] = {}
        for text in declarations:
            if "(" in text:
                by_name.setdefault(signature.name_in(text), []).append(text)
            else:
                by_name.setdefault(text, [])
        for name, texts in by_name.items():
            assert name not in OPS, name
            OPS[name] = Op(name, body, tuple(texts), **traits)
        return body

    return enter


def componentwise(*declarations: str, **traits: Any) -> Callable[[Body], Body]:
    """Enter a body over single components. Arguments arrive converted to the result's kind of number."""
    return op(*declarations, takes="scalars", **traits)


def call_op(*declarations: str, **traits: Any) -> Callable[[Body], Body]:
    """Enter a body that takes a `Call`, for optional or output arguments, globals and error reports."""
    return op(*declarations, takes="call", **traits)
