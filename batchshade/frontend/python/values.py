"""Typed nodes for Python's values and operators, apart from the syntax that asks for them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import (
    SCALARS,
    UNKNOWN,
    assignable,
    convert,
    is_null_closure,
    is_numeric,
    literal,
    wider,
)
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Aggregate, Constant, Node, Series, Variable, reference
from batchshade.frontend.osl.check import MAX_STRUCT_MEMBERS
from batchshade.frontend.osl.check_expressions import ExpressionChecker
from batchshade.frontend.python import library
from batchshade.types import CLOSURE, FLOAT, INT, MATRIX, STRING, UNSIZED, VECTOR, VOID, Type

# To expect one of these keeps a tuple of three numbers from becoming a vector.
ANY_TUPLE, ANY_LIST = Type("struct"), UNKNOWN.array(UNSIZED)


def holding(value: Node, use: Callable[[Node], Node]) -> Node:
    """What `use` makes of a value that it may mention several times, though it is computed once."""
    start: list[Node] = []
    result = use(held_by(start, value))
    return Series(value.at, result.type, [*start, result]) if start else result


def held_by(start: list[Node], value: Node) -> Node:
    """What stands for the value once the statements in `start`, to which this adds, have run."""
    if isinstance(value, Constant) or value.type.length == UNSIZED:
        return value
    variable = Variable("", value.type)
    start.append(typed.Declare(value.at, VOID, variable, value))
    return reference(value.at, variable)


def joined(a: Type, b: Type) -> Type | None:
    """The type that can hold values of both. A closure may start as the number 0."""
    if a.is_array or b.is_array:
        element = joined(a.element, b.element) if a.length == b.length else None
        return element and element.array(a.length)
    if CLOSURE in (a, b):
        return CLOSURE if {a, b} <= {CLOSURE, *SCALARS} else None
    return a if a.equivalent(b) else wider(a, b) if assignable(a, b) or assignable(b, a) else None


def fitted(value: Node, to: Type) -> Node | None:
    """The value as this type, where nothing is lost."""
    if value.type == to:
        return value
    if isinstance(value, Aggregate) and value.type.is_array and to.length in (UNSIZED, value.type.length):
        # Each item once, since a list may be one item many times over.
        items = {item: new for item in dict.fromkeys(value.items) if (new := fitted(item, to.element))}
        converted = [items[item] for item in value.items if item in items]
        return (
            Aggregate(value.at, to.array(value.type.length), converted) if len(converted) == len(value.items) else None
        )
    return convert(value, to) if assignable(to, value.type) or is_null_closure(value, to) else None


def fit(value: Node, to: Type, what: str) -> Node:
    if result := fitted(value, to):
        return result
    raise Invalid(value.at, f"{what} is a '{to}', and cannot take a '{value.type}'")


class Values:
    def __init__(self) -> None:
        # OSL's warnings are about what Python defines differently, so nothing reads this report.
        self.osl = ExpressionChecker(library.names(), Report())
        self._tuples: dict[tuple[Type, ...], Type] = {}
        # How many members each type of tuple has, at all levels.
        self._members: dict[Type, int] = {}

    def call(self, at: Token, name: str, arguments: Sequence[Node], expected: Type = FLOAT) -> Node:
        functions = self.osl.scopes.find(name)
        if not isinstance(functions, list):
            raise Invalid(at, f"'{name}' is not a function")
        return self.osl.invoke(at, functions, [*arguments], expected)

    def binary(self, at: Token, mark: str, left: Node, right: Node) -> Node:
        are_ints = left.type == right.type == INT
        if mark == "+" and left.type == right.type == STRING:
            return self.call(at, "concat", [left, right])
        if mark == "*" and isinstance(left, Aggregate) and left.type.is_array:
            return self._repeated(at, left, right)
        if mark == "+" and right.type == CLOSURE and is_null_closure(left, CLOSURE):
            return right
        if mark in ("/", "//", "%", "**") and not (is_numeric(left.type) and is_numeric(right.type)):
            raise Invalid(at, f"'{mark}' does not apply to a '{left.type}' and a '{right.type}'")
        if mark == "**":
            is_whole = are_ints and not (isinstance(right, Constant) and int(right.values[0]) < 0)
            return self.call(at, "python_pow" if is_whole else "pow", [left, right])
        if mark == "%":
            return self.call(at, "python_mod" if are_ints else "mod", [left, right])
        if mark == "//":
            if are_ints:
                return self.call(at, "python_floordiv", [left, right])
            return self.call(at, "floor", [self.binary(at, "/", left, right)])
        return self.osl.operate(at, mark, convert(left, FLOAT) if are_ints and mark == "/" else left, right)

    def _repeated(self, at: Token, items: Aggregate, count: Node) -> Node:
        times = int(count.values[0]) if isinstance(count, Constant) and count.type == INT else 0
        if times < 1:
            raise Invalid(at, "a list's length is fixed when the shader is compiled: repeat it by a positive constant")
        type = items.type.array(len(items.items) * times)
        self.osl.reserve(at, type)
        return Aggregate(at, type, items.items * times)

    def choice(self, at: Token, condition: Node, if_true: Node, if_false: Node) -> Node:
        type = joined(if_true.type, if_false.type)
        if type is None or type == VOID or type.length == UNSIZED:
            raise Invalid(at, f"cannot choose between a '{if_true.type}' and a '{if_false.type}'")
        return typed.Choice(at, type, condition, fit(if_true, type, "the choice"), fit(if_false, type, "the choice"))

    def tuple_of(self, at: Token, items: list[Node], expected: Type) -> Node:
        if expected.is_array:
            return self.list_of(at, items)
        if all(item.type in SCALARS for item in items) and expected != ANY_TUPLE:
            counts = any(item.type == INT and not isinstance(item, Constant) for item in items)
            if len(items) == 3 and (expected.is_triple or not counts):
                return self.osl.construct(at, expected if expected.is_triple else VECTOR, items)
            if len(items) == 16 and expected == MATRIX:
                return self.osl.construct(at, MATRIX, items)
        if not items or any(item.type == VOID or item.type.length == UNSIZED for item in items):
            raise Invalid(at, "a tuple needs at least one item, and each must be a value of a fixed size")
        return Aggregate(at, self._tuple_type(at, tuple(item.type for item in items)), items)

    def _tuple_type(self, at: Token, fields: tuple[Type, ...]) -> Type:
        if fields not in self._tuples:
            type = self._tuples[fields] = Type("struct", 0, f"tuple{len(self._tuples)}")
            self.osl.structs[type.struct] = {f"item{position}": each for position, each in enumerate(fields)}
            self._members[type] = sum(1 + self._members.get(each, 0) for each in fields)
        if self._members[self._tuples[fields]] > MAX_STRUCT_MEMBERS:
            raise Invalid(at, f"this tuple has over {MAX_STRUCT_MEMBERS} items, at all levels: use a list")
        return self._tuples[fields]

    def list_of(self, at: Token, items: list[Node]) -> Node:
        if not items:
            raise Invalid(at, "a list cannot be empty or grow: give it its length, as in [0.0] * 4")
        element = reduce(lambda a, b: joined(a, b) or VOID, (item.type for item in items))
        if element == VOID or element.is_array or element.struct:
            raise Invalid(at, "a list's items must be of one type, and cannot be lists or mixed tuples")
        return Aggregate(at, element.array(len(items)), [fit(item, element, "each item") for item in items])

    def length(self, at: Token, value: Node) -> Node:
        type = value.type
        if type.length == UNSIZED or type == STRING:
            return self.call(at, "arraylength" if type.is_array else "strlen", [value])
        if count := type.length or len(self.osl.structs.get(type.struct, ())) or 3 * type.is_triple:
            return literal(at, count)
        raise Invalid(at, f"a '{type}' has no length and no items")

    def item(self, at: Token, base: Node, index: Node) -> Node:
        """`index` counts from the start."""
        if base.type == STRING:
            return self.call(at, "substr", [base, index, literal(at, 1)])
        if not base.type.struct:
            return typed.Index(at, base.type.element if base.type.is_array else FLOAT, base, [index])
        if not isinstance(index, Constant):
            raise Invalid(at, "a tuple's index must be a constant: use a list")
        name = f"item{index.values[0]}"
        return typed.Field(at, self.osl.structs[base.type.struct][name], base, name)

    def from_start(self, index: Node, length: Node) -> Node:
        """Python counts a negative index from the end."""
        if index.type != INT:
            raise Invalid(index.at, f"an index must be an int, not a '{index.type}'")
        if not (isinstance(index, Constant) and isinstance(length, Constant)):
            return self.call(index.at, "python_index", [index, length])
        position, count = int(index.values[0]), int(length.values[0])
        if not -count <= position < count:
            raise Invalid(index.at, f"index {position} is out of range for {count} items")
        return literal(index.at, position % count)
