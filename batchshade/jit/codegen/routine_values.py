"""The arrays, numbers and vectors that routines compute with, and the functions that they may call on them."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

import numpy as np

from batchshade.jit.codegen.code import Code, Operand, element_of, lanes_of, number, numbers, vector

Bytes = Annotated[Any, "i8"]
Ints = Annotated[Any, "i32"]
Longs = Annotated[Any, "i64"]
Floats = Annotated[Any, "float"]
Doubles = Annotated[Any, "double"]

_BY_RANK = ("i1", "i8", "i32", "i64", "float", "double")


class Pointer(NamedTuple):
    address: Operand
    element: str

    def at(self, code: Code, index: Any) -> Pointer:
        return Pointer(code.at(self.address, self.element, converted(code, index, "i64")), self.element)

    def read(self, code: Code) -> Operand:
        value = code.load(self.element, self.address)
        return value if is_float(value.type) else code.cast("sext", value, "i64")


def is_float(type_: str) -> bool:
    return element_of(type_) in ("float", "double")


def converted(code: Code, value: Any, type_: str) -> Operand:
    """A float never becomes an int by itself."""
    if not isinstance(value, Operand):
        assert is_float(type_) or isinstance(value, int), value
        return number(type_, np.float32(value) if element_of(type_) == "float" else value)
    have, want = element_of(value.type), element_of(type_)
    assert is_float(want) or not is_float(have), value
    is_wider = _BY_RANK.index(want) > _BY_RANK.index(have)
    if is_float(want):
        cast = ("fpext" if is_wider else "fptrunc") if is_float(have) else "uitofp" if have == "i1" else "sitofp"
    else:
        cast = "trunc" if not is_wider else "zext" if have == "i1" else "sext"
    value = code.cast(cast, value, want)
    return value if value.type == type_ else code.splat(value, lanes_of(type_))


def alike(code: Code, *values: Any) -> list[Operand]:
    """In the type of the vector among them, or else the widest."""
    plain: dict[type, str] = {bool: "i1", float: "float"}
    types = [each.type if isinstance(each, Operand) else plain.get(type(each), "i64") for each in values]
    type_ = max(types, key=lambda each: (lanes_of(each), _BY_RANK.index(element_of(each))))
    return [converted(code, each, type_) for each in values]


def truth(code: Code, value: Any) -> Operand:
    (value,) = alike(code, value)
    return value if element_of(value.type) == "i1" else code.compare("ne", value, 0)


def _primitive(emit: Callable[..., Any]) -> Any:
    """Routines call it without its first argument."""
    return SimpleNamespace(emit=emit)


def _extreme(for_ints: str, for_floats: str) -> Any:
    def emit(code: Code, *values: Any) -> Operand:
        """As in Python, the first stays unless the second beats it."""
        a, b = alike(code, *values)
        return code.select(code.compare(for_floats if is_float(a.type) else for_ints, b, a), b, a)

    return _primitive(emit)


BUILT_IN = {
    "min": _extreme("slt", "olt"),
    "max": _extreme("sgt", "ogt"),
    "abs": _primitive(lambda code, x: code.intrinsic("fabs", x)),
    "int": _primitive(lambda code, x: code.cast("fptosi", x, "i64")),
}
double = _primitive(lambda code, x: converted(code, x, "double"))
lowest_bit = _primitive(lambda code, bits: code.intrinsic("cttz", bits, number("i1", 0)))
bit_count = _primitive(lambda code, bits: code.intrinsic("ctpop", bits))
prefetch = _primitive(lambda code, array: code.prefetch(array.address))
address = _primitive(lambda code, array: code.cast("ptrtoint", array.address, "i64"))


@_primitive
def local(code: Code, kind: Any, length: int) -> Pointer:
    """An array on the stack, such as `local(Ints, 8)`."""
    return Pointer(code.slot(kind.__metadata__[0], length), kind.__metadata__[0])


@_primitive
def view(code: Code, kind: Any, source: Any) -> Pointer:
    """An array of this kind, at an address or where another is."""
    place = source.address if isinstance(source, Pointer) else code.cast("inttoptr", alike(code, source)[0], "ptr")
    return Pointer(place, kind.__metadata__[0])


@_primitive
def call(code: Code, function: Operand, array: Pointer) -> None:
    """The function at this address, such as a kernel."""
    code.do(f"call void {code.cast('inttoptr', function, 'ptr').text}({array.address})")


@_primitive
def atomic_add(code: Code, array: Pointer, amount: Any) -> Operand:
    """To the first of these `Longs`. Gives what it was."""
    return code.value("i64", f"atomicrmw add {array.address}, {converted(code, amount, 'i64')} seq_cst")


@_primitive
def atomic_read(code: Code, array: Pointer) -> Operand:
    return code.value("i64", f"load atomic i64, {array.address} acquire, align 8")


@_primitive
def load(code: Code, array: Pointer, lanes: int) -> Operand:
    """A vector of the first elements. Operators work on each lane."""
    return code.load(vector(array.element, lanes), array.address)


@_primitive
def store(code: Code, array: Pointer, lanes: Operand) -> None:
    """The vector's own bits, whatever the kind of array."""
    code.store(lanes, array.address)


@_primitive
def spread(code: Code, kind: Any, value: Any, lanes: int) -> Operand:
    return converted(code, value, vector(kind.__metadata__[0], lanes))


lane_numbers = _primitive(lambda code, lanes: numbers("i32", range(lanes)))
as_floats = _primitive(lambda code, lanes: code.cast("bitcast", lanes, "float"))


@_primitive
def lane_bits(code: Code, truths: Operand) -> Operand:
    """An int with a bit for each lane."""
    packed = f"i{lanes_of(truths.type)}"
    return code.cast("zext", code.value(packed, f"bitcast {truths} to {packed}"), "i64")
