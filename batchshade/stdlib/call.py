"""What the body of a `call_op` sees of the instruction that it runs for, and of the point being shaded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from batchshade.errors import CompileError, Location
from batchshade.lanes import Bool, Int, Value, cond, record
from batchshade.stdlib.values import Str, scalars_of
from batchshade.types import Type

if TYPE_CHECKING:
    from batchshade.stdlib.glue import Glue


class Ref(Protocol):
    """A symbol. Never `set` one inside `cond`, `switch` or `loop`: compute the value there, and set it afterwards."""

    @property
    def type(self) -> Type:
        """With an unsized array's real length."""

    @property
    def name(self) -> str: ...

    @property
    def connection(self) -> int:
        """As `isconnected` gives it: 1 if a parameter is connected from upstream, 2 if downstream, 3 if both."""

    def get(self) -> Any: ...

    def set(self, value: Any) -> None:
        """The value is converted as by assignment."""

    def element(self, index: Int) -> Any:
        """One element of an array. The index must be in range."""

    def set_element(self, index: Int, value: Any) -> None: ...

    def copy_elements(self, source: Ref) -> None:
        """From another array, as many as both have."""


class Site(NamedTuple):
    """Another instruction in the group, and the state that its operation's `slots` gave it."""

    layer: int
    layer_name: str
    location: Location
    slots: Sequence[Ref]


class Checks(NamedTuple):
    """Which faults shaders are checked for while they run."""

    range: bool = True
    nan: bool = False
    uninitialized: bool = False


class Entry(NamedTuple):
    """A journal record's site. Its values are the previous record, the format, and the arguments of these types."""

    kind: str  # "print", "warning", "error" or "file", whose first argument names the file
    types: tuple[Type, ...]
    location: Location
    layer: str
    shader: str
    # A fault that the library found, as opposed to the shader's own words: it is reported once for its line.
    is_fault: bool


class Splice(NamedTuple):
    """A journal record's site. Its values are the previous record and this layer's own journal, which counts once."""

    layer: int


class Call:
    """`args` are the instruction's, so the result comes first where there is one."""

    def __init__(self, name: str, args: Sequence[Ref], location: Location, layer: Surroundings) -> None:
        self.name, self.args, self.location, self.layer = name, args, location, layer

    def values(self, start: int = 1, stop: int | None = None) -> list[Any]:
        return [arg.get() for arg in self.args[start:stop]]

    def options(self, start: int) -> dict[str, Ref]:
        """The name and value pairs from `args[start]` on."""
        names, values = self.args[start::2], self.args[start + 1 :: 2]
        texts = [name.get().literal if name.type == Type("string") else None for name in names]
        if len(names) != len(values) or None in texts:
            raise self.refusal(f"the options of {self.name} must be pairs of a constant name and a value")
        return dict(zip(map(str, texts), values, strict=True))

    def refusal(self, message: str) -> CompileError:
        return CompileError.at(self.location, message)

    def log(
        self, kind: str, text: Str | str, args: Sequence[tuple[Type, Any]], when: Bool, *, is_fault: bool = False
    ) -> None:
        journal = self.layer.shared("journal")
        previous = journal.get()
        types = tuple(type_ for type_, _ in args)
        entry = Entry(kind, types, self.location, self.layer.name, self.layer.shader, is_fault)
        scalars = scalars_of([value for _, value in args])
        journal.set(cond(when, lambda: record(entry, previous, Str.of(text), *scalars), lambda: previous))

    def fault(self, when: Bool, text: str, *args: Value | str, kind: str = "error") -> None:
        """Report an error, in printf's format, on the points where `when` holds. They go on being shaded."""
        if when.literal is False:  # as for every constant index
            return
        values = [Str.of(arg) if isinstance(arg, str) else arg for arg in args]
        types = [Type("string" if isinstance(v, Str) else "int" if isinstance(v, Int) else "float") for v in values]
        self.log(kind, text, list(zip(types, values, strict=True)), when, is_fault=True)


class Surroundings(Protocol):
    """The layer that an instruction is in."""

    name: str
    shader: str
    group: str
    index: int
    checks: Checks
    glue: Glue

    def shared(self, name: str) -> Ref:
        """A global, or an int of the point's that starts as 0. The operation's `reads` or `writes` must list it."""

    def own_slots(self) -> Sequence[Ref]:
        """The state that the running instruction keeps for each point."""

    def sites(self, op: str, name: str | None = None) -> Sequence[Site]:
        """The group's instructions of this operation, but for those whose last argument but one is another name."""
