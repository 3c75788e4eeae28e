"""Structured SSA over single lanes: the form that both engines run.

Control flow is four statements. A `Scope` yields its results from whichever `Jump` reaches it. An `If` has one arm,
which always ends in a jump, so the statements after it are its else. A `Loop` repeats through the jump that ends its
body and is left by jumping to a scope around it. A value is visible only in its own block and those nested in it.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

import numpy as np

from batchshade.errors import Location

if TYPE_CHECKING:
    from batchshade.lanes.host import Binding, Service

# The kinds of value: "f" is float32, "i" is int32 and "b" is a truth value.
DTYPES: dict[str, Any] = {"f": np.float32, "i": np.int32, "b": np.bool_}


class Origin(NamedTuple):
    """Where a statement came from. `symbol` is set on values that the source assigns to one."""

    layer: str
    location: Location
    symbol: str = ""
    component: int = 0


NOWHERE = Origin("", Location(""))


class Statement:
    __slots__ = ("args", "origin")
    args: tuple[Node, ...]
    origin: Origin


class Node(Statement):
    """A value. It is a statement too, unless its op is "const", "param" or "result"."""

    __slots__ = ("__weakref__", "data", "kind", "op", "serial")

    def __init__(
        self, op: str, kind: str, args: tuple[Node, ...], data: Any, serial: int, origin: Origin = NOWHERE
    ) -> None:
        self.op, self.kind, self.args, self.data, self.serial, self.origin = op, kind, args, data, serial, origin


_constants: weakref.WeakValueDictionary[tuple[str, bytes], Node] = weakref.WeakValueDictionary()


def constant(kind: str, value: Any) -> Node:
    """The one node for this bit pattern."""
    scalar = DTYPES[kind](value)
    key = (kind, scalar.tobytes())
    return _constants.get(key) or _constants.setdefault(key, Node("const", kind, (), scalar, 0))


ZERO = {kind: constant(kind, 0) for kind in DTYPES}
TRUE, FALSE = constant("b", True), ZERO["b"]


class Call(Statement):
    __slots__ = ("function", "results")

    def __init__(self, function: Function, args: tuple[Node, ...], results: tuple[Node, ...], origin: Origin) -> None:
        self.function, self.args, self.results, self.origin = function, args, results, origin


class Ask(Statement):
    """A question that only Python can answer."""

    __slots__ = ("results", "service")

    def __init__(self, service: Service, args: tuple[Node, ...], results: tuple[Node, ...], origin: Origin) -> None:
        self.service, self.args, self.results, self.origin = service, args, results, origin


class Compound(Statement):
    __slots__ = ("arrays", "body", "escapes", "may_not_end", "results")

    def __init__(self, args: tuple[Node, ...], origin: Origin) -> None:
        self.args, self.origin = args, origin
        self.body: list[Statement] = []
        self.results: tuple[Node, ...] = ()
        self.escapes: set[Compound] = set()  # the targets outside it that it jumps to
        self.arrays: dict[LocalArray, None] = {}  # those that it reads or writes
        self.may_not_end = False  # it has a loop with no way out, so it can be neither moved nor dropped


class Scope(Compound):
    __slots__ = ()


class If(Compound):
    __slots__ = ()


class Loop(Compound):
    """Its `results` are the loop's variables, visible in the body alone, and its `args` their first values."""

    __slots__ = ()


class Jump(Statement):
    __slots__ = ("target",)

    def __init__(self, target: Compound, args: tuple[Node, ...], origin: Origin) -> None:
        self.target, self.args, self.origin = target, args, origin


@dataclass(eq=False)
class Function:
    name: str
    params: tuple[Node, ...]
    body: list[Statement]
    results: tuple[Node, ...]
    # For a whole program, where each parameter's value comes from.
    bindings: tuple[Binding, ...] | None = None
    # In a kernel, the library function that this one stands for. That is compiled apart, so no pass may change this.
    linked: Function | None = None
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False)


Details = ParamSpec("Details")
Derived = TypeVar("Derived")


def kept_with_function(
    derive: Callable[Concatenate[Function, Details], Derived],
) -> Callable[Concatenate[Function, Details], Derived]:
    """Keeps what a later stage derives from a function for as long as that lives.

    Library functions are shared by all groups and threads, and Ctrl-C may come at any time, so it is stored only once
    it is complete.
    """

    @functools.wraps(derive)
    def derived(function: Function, /, *details: Details.args, **options: Details.kwargs) -> Derived:
        key, known = (derive, *details), function._derived
        return cast(
            Derived, known[key] if key in known else known.setdefault(key, derive(function, *details, **options))
        )

    return derived


@dataclass(eq=False, frozen=True)
class LocalArray:
    """Memory of each lane's own. It is used only after its "clear", in that block and those nested in it."""

    kind: str
    length: int


def walk(block: Sequence[Statement]) -> Iterator[Statement]:
    """Every statement, in order, nested ones included."""
    pending = list(reversed(block))
    while pending:
        statement = pending.pop()
        yield statement
        if isinstance(statement, Compound):
            pending.extend(reversed(statement.body))


def defined_by(statement: Statement) -> tuple[Node, ...]:
    """The values that the statements after this one may use."""
    if isinstance(statement, Node):
        return (statement,)
    return statement.results if isinstance(statement, Call | Ask | Scope) else ()


def arrays_in(statement: Statement) -> Collection[LocalArray]:
    if isinstance(statement, Compound):
        return statement.arrays
    return (statement.data,) if isinstance(statement, Node) and isinstance(statement.data, LocalArray) else ()


def free_values(compound: Compound) -> set[Node]:
    """The outer values that it reads."""
    read, defined = set(compound.args), set(compound.results)
    for statement in walk(compound.body):
        read.update(statement.args)
        defined.update(statement.results if isinstance(statement, Compound) else defined_by(statement))
    return read - defined


def size(block: Sequence[Statement]) -> int:
    """The number of statements that the block would have with its calls inlined."""
    return sum(function_size(each.function) if isinstance(each, Call) else 1 for each in walk(block))


@kept_with_function
def function_size(function: Function) -> int:
    return size(function.body)


def listing(function: Function) -> str:
    """The function as text, for reading and for tests."""
    names: dict[Statement, str] = {}

    def name(statement: Statement) -> str:
        if isinstance(statement, Node) and statement.op == "const":
            return str(statement.data)
        return names.setdefault(statement, f"{getattr(statement, 'kind', '@')}{len(names)}")

    def lines(block: Sequence[Statement], indent: str) -> Iterator[str]:
        for each in block:
            results = ", ".join(map(name, each.results if isinstance(each, Loop) else defined_by(each)))
            match each:
                case Node():
                    what = each.op
                case Call():
                    what = f"call {each.function.name}"
                case Ask():
                    what = f"ask {each.service.name}"
                case Jump():
                    what = f"jump {name(each.target)}"
                case _:
                    what = f"{type(each).__name__.lower()} {name(each)}"
            yield f"{indent}{results}{' = ' if results else ''}{what}({', '.join(map(name, each.args))})"
            if isinstance(each, Compound):
                yield from lines(each.body, indent + "  ")

    head = f"{function.name}({', '.join(map(name, function.params))})"
    return "\n".join([head, *lines(function.body, "  "), f"  return {', '.join(map(name, function.results))}"])
