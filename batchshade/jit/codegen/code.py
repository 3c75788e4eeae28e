"""LLVM IR as text, which is ten times quicker to make than through llvmlite's classes."""

from __future__ import annotations

import hashlib
import itertools
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from batchshade.jit.codegen.target import Target


class Operand(NamedTuple):
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def vector(element: str, lanes: int) -> str:
    """A scalar type for no lanes."""
    return f"<{lanes} x {element}>" if lanes else element


def element_of(type_: str) -> str:
    return type_.rstrip(">").rsplit(" ", 1)[-1]


def lanes_of(type_: str) -> int:
    return int(type_[1 : type_.index(" ")]) if type_[0] == "<" else 0


def number(type_: str, value: Any) -> Operand:
    """The same number in every lane."""
    element = element_of(type_)
    text = f"0x{struct.pack('>d', value).hex()}" if element in ("float", "double") else str(int(value))
    return Operand(type_, f"splat ({element} {text})" if lanes_of(type_) else text)


def numbers(element: str, values: Iterable[Any]) -> Operand:
    items = [str(number(element, value)) for value in values]
    return Operand(vector(element, len(items)), f"<{', '.join(items)}>")


def i32(value: int) -> Operand:
    return number("i32", value)


def i64(value: int) -> Operand:
    return number("i64", value)


class Module:
    """What is compiled as one object. `name` is its entry point, and `libraries` are the modules that it calls."""

    def __init__(self, target: Target, width: int) -> None:
        self.target, self.width, self.name = target, width, "kernel"
        self.definitions: list[str] = []
        self.libraries: dict[str, Module] = {}
        self._symbols: dict[str, str] = {}  # tables and declarations

    def declare(self, name: str, result: str, args: Iterable[Operand]) -> None:
        self._symbols[name] = f"declare {result} @{name}({', '.join(arg.type for arg in args)})"

    def define(self, head: str, lines: Iterable[str]) -> None:
        self.definitions.append("\n".join([f"define {head} #0 {{", *lines, "}"]))

    def table(self, element: str, values: Iterable[Any]) -> Operand:
        items = [str(number(element, value)) for value in values]
        contents = f"[{len(items)} x {element}] [{', '.join(items)}]"
        name = f"table_{_digest(contents)}"
        self._symbols[name] = f"@{name} = private unnamed_addr constant {contents}"
        return Operand("ptr", f"@{name}")

    def as_library(self) -> Module:
        """Its function "library" is named after its contents, so that equal functions are one."""
        self.name = f"library_{_digest(repr(self.target) + self.text())}"
        self.definitions = [each.replace("@library(", f"@{self.name}(", 1) for each in self.definitions]
        return self

    def text(self) -> str:
        heads = (each.definitions[-1].partition(" #0 {")[0] for each in self.libraries.values())
        return self._text(
            self._symbols.values(), [head.replace("define", "declare", 1) for head in heads], self.definitions
        )

    def whole_text(self) -> str:
        """With its libraries inside it, for a GPU or an export."""
        libraries = self._all_libraries().values()
        symbols = {name: line for each in (self, *libraries) for name, line in each._symbols.items()}
        inside = [text.replace("define", "define internal", 1) for each in libraries for text in each.definitions]
        return self._text(symbols.values(), inside, self.definitions)

    def _all_libraries(self) -> dict[str, Module]:
        return {
            name: deep for each in self.libraries.values() for name, deep in each._all_libraries().items()
        } | self.libraries

    def _text(self, *parts: Iterable[str]) -> str:
        attributes = f'attributes #0 = {{ nounwind "min-legal-vector-width"="{32 * self.width}" }}'
        return "\n".join([f'target triple = "{self.target.triple}"', *itertools.chain(*parts), attributes, ""])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Code:
    """One function's instructions. Each method adds one, and gives its result."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []
        self._accesses = Counter[int]()  # in the last basic block of each list of lines
        self.slots: list[str] = []
        self.types: dict[str, str] = {}  # of each value, by its name
        self._names = itertools.count()

    def finish(self, head: str, *parts: list[str]) -> None:
        self.module.define(head, itertools.chain(self.slots, *parts))

    @contextmanager
    def writing_to(self, lines: list[str]) -> Iterator[None]:
        before, self.lines = self.lines, lines
        yield
        self.lines = before

    @property
    def accesses_in_block(self) -> int:
        return self._accesses[id(self.lines)]

    def count_access(self) -> None:
        """Stores count themselves. Most loads are of slots, and so will vanish."""
        self._accesses[id(self.lines)] += 1

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def value(self, type_: str, instruction: str) -> Operand:
        name = f"%v{next(self._names)}"
        self.lines.append(f"{name} = {instruction}")
        self.types[name] = type_
        return Operand(type_, name)

    def binary(self, op: str, a: Operand, b: Operand | int) -> Operand:
        return self.value(a.type, f"{op} {a}, {(b if isinstance(b, Operand) else number(a.type, b)).text}")

    def compare(self, test: str, a: Operand, b: Operand | float) -> Operand:
        other = b if isinstance(b, Operand) else number(a.type, b)
        op = "fcmp" if element_of(a.type) in ("float", "double") else "icmp"
        return self.value(vector("i1", lanes_of(a.type)), f"{op} {test} {a}, {other.text}")

    def select(self, condition: Operand, a: Operand, b: Operand) -> Operand:
        return self.value(a.type, f"select {condition}, {a}, {b}")

    def cast(self, op: str, x: Operand, element: str) -> Operand:
        type_ = vector(element, lanes_of(x.type))
        return x if type_ == x.type else self.value(type_, f"{op} {x} to {type_}")

    def call(self, name: str, result: str, *args: Operand) -> Operand:
        self.module.declare(name, result, args)
        text = f"call {result} @{name}({', '.join(map(str, args))})"
        if result != "void":
            return self.value(result, text)
        self.do(text)
        return Operand(result, "")

    def call_library(self, library: Module, result: str, *args: Operand) -> Operand:
        self.module.libraries[library.name] = library
        return self.value(result, f"call fastcc {result} @{library.name}({', '.join(map(str, args))})")

    def intrinsic(self, name: str, *args: Operand) -> Operand:
        """One that is overloaded on its first argument, and gives that type."""
        return self.call(f"llvm.{name}.{mangled(args[0].type)}", args[0].type, *args)

    def shuffle(self, a: Operand, b: Operand | None, picks: Iterable[int]) -> Operand:
        order = numbers("i32", picks)
        type_ = vector(element_of(a.type), lanes_of(order.type))
        return self.value(type_, f"shufflevector {a}, {b or Operand(a.type, 'poison')}, {order}")

    def joined(self, parts: Sequence[Operand]) -> Operand:
        """One vector from equal ones, whose number is a power of two."""
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [self.shuffle(a, b, range(2 * lanes_of(a.type))) for a, b in pairs]
        return parts[0]

    def lane(self, x: Operand, index: Operand) -> Operand:
        return self.value(element_of(x.type), f"extractelement {x}, {index}")

    def splat(self, x: Operand, lanes: int) -> Operand:
        type_ = vector(x.type, lanes)
        first = self.value(type_, f"insertelement {type_} poison, {x}, i32 0")
        return self.value(type_, f"shufflevector {first}, {type_} poison, <{lanes} x i32> zeroinitializer")

    def slot(self, type_: str, count: int = 1) -> Operand:
        """Stack memory, which LLVM keeps in registers where it can."""
        name = f"%v{next(self._names)}"
        self.slots.append(f"{name} = alloca {type_}, i32 {count}")
        return Operand("ptr", name)

    def staged(self, value: Operand) -> Operand:
        """A slot that holds it, from which single lanes can be read."""
        self.store(value, slot := self.slot(value.type))
        return slot

    def at(self, pointer: Operand, element: str, index: Operand | int) -> Operand:
        offset = index if isinstance(index, Operand) else i64(index)
        return self.value(vector("ptr", lanes_of(offset.type)), f"getelementptr {element}, {pointer}, {offset}")

    def load(self, type_: str, pointer: Operand, how: str = "") -> Operand:
        return self.value(type_, f"load {how} {type_}, {pointer}, align 1")

    def store(self, value: Operand, pointer: Operand, how: str = "") -> None:
        self.count_access()
        self.do(f"store {how} {value}, {pointer}, align 1")

    def prefetch(self, pointer: Operand) -> None:
        self.call("llvm.prefetch.p0", "void", pointer, i32(0), i32(3), i32(1))

    def label(self) -> str:
        return f"b{next(self._names)}"

    def place(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self._accesses[id(self.lines)] = 0

    def goto(self, label: str) -> None:
        self.lines.append(f"br label %{label}")

    def branch(self, condition: Operand, then: str, otherwise: str, *, likely: bool | None = None) -> None:
        if likely is not None:
            condition = self.intrinsic("expect", condition, number("i1", likely))
        self.lines.append(f"br {condition}, label %{then}, label %{otherwise}")

    def continue_if(self, condition: Operand, otherwise: str, *, likely: bool | None = None) -> None:
        onward = self.label()
        self.branch(condition, onward, otherwise, likely=likely)
        self.place(onward)

    def either(self, condition: Operand, then: Callable[[], object], otherwise: Callable[[], object] = tuple) -> None:
        other, end = self.label(), self.label()
        self.continue_if(condition, other)
        then()
        self.goto(end)
        self.place(other)
        otherwise()
        self.goto(end)
        self.place(end)

    def repeat(self, count: Operand, body: Callable[[Operand], object]) -> None:
        """At least once."""
        counter, top, end = self.slot(count.type), self.label(), self.label()
        self.store(number(count.type, 0), counter)
        self.goto(top)
        self.place(top)
        index = self.load(count.type, counter)
        body(index)
        following = self.binary("add", index, 1)
        self.store(following, counter)
        self.branch(self.compare("slt", following, count), top, end)
        self.place(end)


def mangled(type_: str) -> str:
    element = {"float": "f32", "double": "f64", "ptr": "p0"}.get(element_of(type_), element_of(type_))
    return f"v{lanes_of(type_)}{element}" if lanes_of(type_) else element
