"""The values that library code computes with. Each operator traces one primitive into the current builder.

A `Float` may carry its derivatives in x and y, and every operation on it carries them forward.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, NoReturn, Self

from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import ZERO, Node, constant

_builder: ContextVar[Builder] = ContextVar("builder")
current_builder = _builder.get


@contextmanager
def building(builder: Builder) -> Iterator[Builder]:
    token = _builder.set(builder)
    try:
        yield builder
    finally:
        _builder.reset(token)


def apply(op: str, *args: Node) -> Node:
    return current_builder().apply(op, *args)


class Value:
    __slots__ = ("node",)
    kind: ClassVar[str]
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, node: Node) -> None:
        self.node = node

    @classmethod
    def of(cls, value: Any) -> Self:
        """The value itself, or a constant made from a Python or NumPy number."""
        if isinstance(value, cls):
            return value
        if isinstance(value, Value):
            assert value.kind == cls.kind, f"{type(value).__name__} where {cls.__name__} is needed"
            return cls(value.node)
        return cls(constant(cls.kind, (int(value) + 2**31) % 2**32 - 2**31 if cls.kind == "i" else value))

    @property
    def literal(self) -> Any:
        """Its Python value if it is known while tracing, else None."""
        return self.node.data.item() if self.node.op == "const" else None

    def __bool__(self) -> NoReturn:
        raise TypeError("a lane value has no truth while tracing: use select or cond")

    def _with(self, op: str, other: Any) -> Node:
        return apply(op, self.node, self.of(other).node)

    def __eq__(self, other: object) -> Bool:  # type: ignore[override]
        return Bool(self._with("eq", other))

    def __ne__(self, other: object) -> Bool:  # type: ignore[override]
        return Bool(self._with("ne", other))


class _Bits(Value):
    __slots__ = ()

    def __and__(self, other: Self | int) -> Self:
        return type(self)(self._with("and", other))

    def __or__(self, other: Self | int) -> Self:
        return type(self)(self._with("or", other))

    def __xor__(self, other: Self | int) -> Self:
        return type(self)(self._with("xor", other))

    def __invert__(self) -> Self:
        return type(self)(apply("not", self.node))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


class Bool(_Bits):
    __slots__ = ()
    kind = "b"

    def __eq__(self, other: Any) -> Bool:  # type: ignore[override]
        return ~(self ^ Bool.of(other))

    def __ne__(self, other: Any) -> Bool:  # type: ignore[override]
        return self ^ Bool.of(other)

    def to_int(self) -> Int:
        return Int(apply("select", self.node, constant("i", 1), ZERO["i"]))


class _Ordered(Value):
    __slots__ = ()

    def __lt__(self, other: Self | float) -> Bool:
        return Bool(self._with("lt", other))

    def __le__(self, other: Self | float) -> Bool:
        return Bool(self._with("le", other))

    def __gt__(self, other: Self | float) -> Bool:
        return self.of(other) < self

    def __ge__(self, other: Self | float) -> Bool:
        return self.of(other) <= self


class Int(_Bits, _Ordered):
    """An int32 that wraps. `//` and `%` round towards zero, as in C."""

    __slots__ = ()
    kind = "i"

    def __add__(self, other: Int | int) -> Int:
        return Int(self._with("add", other))

    def __sub__(self, other: Int | int) -> Int:
        return Int(self._with("sub", other))

    def __rsub__(self, other: int) -> Int:
        return Int.of(other) - self

    def __mul__(self, other: Int | int) -> Int:
        return Int(self._with("mul", other))

    __radd__, __rmul__ = __add__, __mul__

    def __floordiv__(self, other: Int | int) -> Int:
        return Int(self._with("div", other))

    def __mod__(self, other: Int | int) -> Int:
        return Int(self._with("rem", other))

    def __lshift__(self, count: Int | int) -> Int:
        return Int(self._with("shl", count))

    def __rshift__(self, count: Int | int) -> Int:
        return Int(self._with("shr", count))

    def __neg__(self) -> Int:
        return Int(apply("neg", self.node))

    def __abs__(self) -> Int:
        return Int(apply("abs", self.node))

    def unsigned_shift(self, count: Int | int) -> Int:
        """Shift right, bringing in zeros."""
        return Int(self._with("ushr", count))

    def unsigned_below(self, limit: Int | int) -> Bool:
        return Bool(self._with("ult", limit))

    def to_float(self) -> Float:
        return Float(apply("to_float", self.node))

    def as_float(self) -> Float:
        """The float with these bits."""
        return Float(apply("from_bits", self.node))

    def as_half(self) -> Float:
        """The float16 in the low sixteen bits."""
        return Float(apply("from_half", self.node))


class Float(_Ordered):
    """A float32. `/` is IEEE's division; OSL's, which gives 0 for a zero divisor, is a library function."""

    __slots__ = ("slopes",)
    kind = "f"

    def __init__(self, node: Node, slopes: Sequence[Float] | None = None) -> None:
        self.node = node
        flat = slopes is None or (slopes[0].node is ZERO["f"] and slopes[1].node is ZERO["f"])
        self.slopes = None if flat else slopes

    @property
    def value(self) -> Float:
        """Without derivatives."""
        return Float(self.node) if self.slopes else self

    @property
    def dx(self) -> Float:
        return self.slopes[0] if self.slopes else FLAT

    @property
    def dy(self) -> Float:
        return self.slopes[1] if self.slopes else FLAT

    def with_derivatives(self, dx: Float | float, dy: Float | float) -> Float:
        return Float(self.node, (Float.of(dx).value, Float.of(dy).value))

    def __add__(self, other: Float | float) -> Float:
        if isinstance(other, tuple):
            return NotImplemented
        b = Float.of(other)
        return _linear(apply("add", self.node, b.node), _sum, self, b)

    def __sub__(self, other: Float | float) -> Float:
        if isinstance(other, tuple):
            return NotImplemented
        b = Float.of(other)
        return _linear(apply("sub", self.node, b.node), lambda da, db: _sum(da, -db), self, b)

    def __rsub__(self, other: float) -> Float:
        return Float.of(other) - self

    def __mul__(self, other: Float | float) -> Float:
        if isinstance(other, tuple):
            return NotImplemented
        b = Float.of(other)
        product = Float(apply("mul", self.node, b.node))
        return chain(product, (self, b), lambda: (b, self)) if self.slopes or b.slopes else product

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Float | float) -> Float:
        if isinstance(other, tuple):
            return NotImplemented
        b = Float.of(other)
        quotient = Float(apply("div", self.node, b.node))
        if not (self.slopes or b.slopes):
            return quotient
        inverse = 1.0 / b.value
        return _linear(quotient.node, lambda da, db: _scaled(_sum(da, -_scaled(db, quotient)), inverse), self, b)

    def __rtruediv__(self, other: float) -> Float:
        return Float.of(other) / self

    def __neg__(self) -> Float:
        if self is FLAT:
            return self
        return _linear(apply("neg", self.node), lambda slope: FLAT if slope.node is FLAT.node else -slope, self)

    def __abs__(self) -> Float:
        def slope(d: Float) -> Float:
            return d if d.node is FLAT.node else Float(apply("select", (self >= 0).node, d.node, (-d).node))

        return _linear(apply("abs", self.node), slope, self)

    def to_int(self) -> Int:
        """Towards zero; INT_MIN for NaN and out of range."""
        return Int(apply("to_int", self.node))

    @property
    def bits(self) -> Int:
        return Int(apply("bits", self.node))


FLAT = Float(ZERO["f"])


def _sum(a: Float, b: Float) -> Float:
    return a if b.literal == 0 else b if a.literal == 0 else a + b


def _scaled(slope: Float, factor: Float) -> Float:
    return FLAT if slope.literal == 0 or factor.literal == 0 else slope * factor.value


def _linear(node: Node, combine: Callable[..., Float], *inputs: Float) -> Float:
    """The value `node`, with each derivative made by `combine` from the same derivative of the inputs."""
    for each in inputs:
        if each.slopes:
            return Float(node, (combine(*[x.dx for x in inputs]), combine(*[x.dy for x in inputs])))
    return Float(node)


def chain(result: Float, inputs: Sequence[Float], partials: Callable[[], Sequence[Float | float]]) -> Float:
    """Give `result` the derivatives that the chain rule implies. `partials` runs only if an input has any."""
    if not any(each.slopes for each in inputs):
        return result.value
    factors = [Float.of(partial) for partial in partials()]

    def combine(*slopes: Float) -> Float:
        total = FLAT
        for slope, factor in zip(slopes, factors, strict=True):
            total = _sum(total, _scaled(slope, factor))
        return total

    return _linear(result.node, combine, *inputs)
