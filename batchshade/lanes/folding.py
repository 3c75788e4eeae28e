"""Rewrites of single primitives. Each is exact, so that how far an engine optimises never changes a value."""

from __future__ import annotations

import math
from collections.abc import Callable

from batchshade.lanes.bounds import bounds
from batchshade.lanes.graph import FALSE, TRUE, ZERO, Node, constant

Apply = Callable[..., Node]
Rule = Callable[..., Node | None]

_ONE = {kind: constant(kind, 1) for kind in "fi"}
_ALL_BITS = {"i": constant("i", -1), "b": TRUE}
_NEGATIVE_ZERO = constant("f", -0.0)

# A commuting primitive's constant argument comes last.


def _add(apply: Apply, a: Node, b: Node) -> Node | None:
    if b is ZERO["i"] or b is _NEGATIVE_ZERO:
        return a
    if a.kind == "i" and b.op == "const" and a.op == "add" and a.args[1].op == "const":
        return apply("add", a.args[0], apply("add", a.args[1], b))
    return apply("sub", a, b.args[0]) if b.op == "neg" else None


def _sub(apply: Apply, a: Node, b: Node) -> Node | None:
    return apply("add", a, apply("neg", b)) if b.op in ("const", "neg") else None


def _mul(apply: Apply, a: Node, b: Node) -> Node | None:
    return a if b is _ONE[a.kind] else b if b is ZERO["i"] else None


def _div(apply: Apply, a: Node, b: Node) -> Node | None:
    if b is _ONE[a.kind]:
        return a
    if b.op == "const" and b.kind == "f":
        mantissa, exponent = math.frexp(b.data)
        if abs(mantissa) == 0.5 and abs(exponent) < 100:
            return apply("mul", a, constant("f", 1 / b.data))
    return None


def _fma(apply: Apply, a: Node, b: Node, c: Node) -> Node | None:
    return apply("add", a, c) if b is _ONE["f"] else apply("add", b, c) if a is _ONE["f"] else None


def _and(apply: Apply, a: Node, b: Node) -> Node | None:
    return a if a is b or b is _ALL_BITS[a.kind] else b if b is ZERO[a.kind] else None


def _or(apply: Apply, a: Node, b: Node) -> Node | None:
    return a if a is b or b is ZERO[a.kind] else b if b is _ALL_BITS[a.kind] else None


def _unless_zero(apply: Apply, a: Node, b: Node) -> Node | None:
    return a if b is ZERO[b.kind] else None


def _undoing(inverse: str) -> Rule:
    return lambda apply, x: x.args[0] if x.op == inverse else None


def _rounding(apply: Apply, x: Node) -> Node | None:
    return x if x.op in ("floor", "ceil", "trunc", "rint", "to_float") else None


def _select(apply: Apply, condition: Node, a: Node, b: Node) -> Node | None:
    if a is b or condition is TRUE:
        return a
    if condition is FALSE:
        return b
    if condition.op == "not":
        return apply("select", condition.args[0], b, a)
    if a.kind == "b" and a.op == "const":
        return apply("or", condition, b) if a is TRUE else apply("and", apply("not", condition), b)
    if a.kind == "b" and b.op == "const":
        return apply("or", apply("not", condition), a) if b is TRUE else apply("and", condition, a)
    return None


def _is_decidable(x: Node, against: Node, depth: int = 6) -> bool:
    """Whether it is a choice among values that each compare with this constant in a known way."""
    if x.op == "select":
        return depth > 0 and all(_is_decidable(arm, against, depth - 1) for arm in x.args[1:])
    return x.op == "const" or (x.op == "record" and against is ZERO["i"])


def _comparison(op: str) -> Rule:
    """Gets truth values back out of the integers that OSL keeps them in."""

    def rule(apply: Apply, a: Node, b: Node) -> Node | None:
        if a is b and a.kind != "f":
            return TRUE if op == "eq" else FALSE
        if b.op == "const" and _is_decidable(a, b):
            if a.op == "record":  # a handle is never 0
                return FALSE if op == "eq" else TRUE
            condition, chosen, other = a.args
            return apply("select", condition, apply(op, chosen, b), apply(op, other, b))
        return None

    return rule


def _unsigned_below(apply: Apply, a: Node, b: Node) -> Node | None:
    low, high = bounds(a)
    return TRUE if low >= 0 and high < bounds(b)[0] else None


def _extreme(op: str) -> Rule:
    def rule(apply: Apply, a: Node, b: Node) -> Node | None:
        for less, more in ((a, b), (b, a)) if a.kind == "i" else ():
            if bounds(less)[1] <= bounds(more)[0]:
                return less if op == "min" else more
        return None

    return rule


def _pick(apply: Apply, index: Node, *choices: Node) -> Node | None:
    if index.op == "const":
        return choices[min(int(index.data) % 2**32, len(choices) - 1)]
    return choices[0] if all(choice is choices[0] for choice in choices) else None


RULES: dict[str, Rule] = {
    "add": _add,
    "sub": _sub,
    "mul": _mul,
    "div": _div,
    "fma": _fma,
    "and": _and,
    "or": _or,
    **dict.fromkeys(("xor", "shl", "shr", "ushr"), _unless_zero),
    **dict.fromkeys(("floor", "ceil", "trunc", "rint"), _rounding),
    "neg": _undoing("neg"),
    "not": _undoing("not"),
    "bits": _undoing("from_bits"),
    "from_bits": _undoing("bits"),
    "select": _select,
    "eq": _comparison("eq"),
    "ne": _comparison("ne"),
    "ult": _unsigned_below,
    "min": _extreme("min"),
    "max": _extreme("max"),
    "pick": _pick,
}
