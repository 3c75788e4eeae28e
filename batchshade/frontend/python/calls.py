"""Calls of the library and of Python's own functions, f-strings, and what `for` can run over."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

from batchshade.frontend.core.conversions import UNKNOWN, compare_with_zero, literal, zero
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Constant, Node
from batchshade.frontend.python.expressions import NOT_STATIC, Expressions
from batchshade.frontend.python.library import EQUIVALENTS, TYPES
from batchshade.frontend.python.terms import Term
from batchshade.frontend.python.values import ANY_LIST, ANY_TUPLE, fit, held_by
from batchshade.types import CLOSURE, FLOAT, INT, STRING, Type

_ITERATORS = ("range", "enumerate", "zip", "reversed")
_FORMAT_SPEC = re.compile(r"([+ ]?0?\d{0,3}(?:\.\d{1,3})?)([defgosxX]?)")


class Items(NamedTuple):
    length: Node
    at_index: Callable[[Node], Node]


class Calls(Expressions):
    def expression(self, node: ast.expr, expected: Type = UNKNOWN) -> Node:
        if isinstance(node, ast.JoinedStr):
            return self._formatted("format", self.at(node), [node])
        return self._call(node, expected) if isinstance(node, ast.Call) else super().expression(node, expected)

    def call_helper(self, node: ast.Call, function: Any) -> Node:
        raise Invalid(self.at(node), f"a shader cannot call '{ast.unparse(node.func)}'")

    def _name_called(self, node: ast.Call) -> str:
        function = self.static(node.func)
        return function.name if isinstance(function, Term) else EQUIVALENTS.get(id(function), "")

    def _call(self, node: ast.Call, expected: Type) -> Node:
        at, name = self.at(node), self._name_called(node)
        if any(keyword.arg is None for keyword in node.keywords):
            raise Invalid(at, "a shader cannot use unpacking with '**'")
        if not name:
            function = self.static(node.func)
            return (
                Calls.call_helper(self, node, function) if function is NOT_STATIC else self.call_helper(node, function)
            )
        if name in _ITERATORS:
            raise Invalid(at, f"{name}() can stand only in the heading of a 'for'")
        if name == "print":
            return self._print(node)
        if name in TYPES and len(node.args) == 1:
            arguments = [self.expression(node.args[0], TYPES[name])]
        else:
            arguments = [self.operand(each) for each in node.args]
        for keyword in node.keywords:
            arguments += [literal(self.at(keyword), keyword.arg or ""), self.operand(keyword.value)]
        return self.named_call(at, name, arguments, expected)

    def named_call(self, at: Token, name: str, arguments: list[Node], expected: Type) -> Node:
        if name in TYPES:
            return self.osl.construct(at, TYPES[name], arguments) if arguments else zero(at, TYPES[name])
        if name in ("min", "max") and len(arguments) > 2:
            return reduce(lambda a, b: self.call(at, name, [a, b]), arguments)
        if name in ("len", "bool", "python_round", "python_floor", "python_ceil", "python_trunc"):
            word = name.removeprefix("python_")
            if len(arguments) != 1:
                raise Invalid(at, f"in a shader, {word}() takes one argument")
            if word in ("len", "bool"):
                return self.length(at, arguments[0]) if word == "len" else compare_with_zero(arguments[0])
            number = fit(arguments[0], FLOAT, f"the argument of Python's {word}()")
            return self.osl.construct(at, INT, [self.call(at, name if word == "round" else word, [number])])
        return super().named_call(at, name, arguments, expected)

    def _print(self, node: ast.Call) -> Node:
        settings: dict[str | None, ast.expr] = {"sep": ast.Constant(" "), "end": ast.Constant("\n")}
        for keyword in node.keywords:
            if keyword.arg not in settings:
                raise Invalid(self.at(keyword), f"in a shader, print() has no '{keyword.arg}'")
            settings[keyword.arg] = keyword.value
        pieces = [piece for each in node.args for piece in (settings["sep"], each)]
        return self._formatted("printf", self.at(node), [*pieces[1:], settings["end"]])

    def _formatted(self, function: str, at: Token, pieces: list[ast.expr]) -> Node:
        format, arguments = "", []
        for piece in (part for each in pieces for part in (each.values if isinstance(each, ast.JoinedStr) else [each])):
            if isinstance(piece, ast.Constant) and isinstance(piece.value, str):
                format += piece.value.replace("%", "%%")
                continue
            field = piece if isinstance(piece, ast.FormattedValue) else ast.FormattedValue(piece, -1, None)
            value = self.operand(field.value)
            spec = _FORMAT_SPEC.fullmatch(ast.unparse(field.format_spec)[2:-1] if field.format_spec else "")
            if not spec:
                raise Invalid(at, "in a shader, a format is a sign, width, precision and letter, as in {x:8.3f}")
            letter = spec[2] or {INT: "d", STRING: "s", CLOSURE: "s"}.get(value.type.element, "g")
            format += f"%{spec[1]}{letter}"
            arguments.append(fit(value, FLOAT, "it") if value.type == INT and letter in "efg" else value)
        return self.call(at, function, [literal(at, format), *arguments])

    def items(self, node: ast.expr, start: list[Node]) -> Items:
        """Adds to `start` what must be computed once, before the loop."""
        at, held = self.at(node), partial(held_by, start)
        if not (isinstance(node, ast.Call) and (name := self._name_called(node)) in _ITERATORS):
            whole = held(self.expression(node, ANY_LIST))
            return Items(held(self.length(at, whole)), lambda index: self.item(at, whole, index))
        if node.keywords or not 1 <= len(node.args) <= {"range": 3, "zip": len(node.args)}.get(name, 1):
            raise Invalid(at, f"in a shader, {name}() does not take these arguments")
        if name == "range":
            bounds = [held(fit(self.expression(each), INT, "an argument of range()")) for each in node.args]
            length, at_index = self._range(at, bounds)
            return Items(held(length), at_index)
        parts = [self.items(each, start) for each in node.args]
        length = held(reduce(lambda a, b: self.call(at, "min", [a, b]), (part.length for part in parts)))
        if name == "reversed":
            last = held(self.binary(at, "-", length, literal(at, 1)))
            return Items(length, lambda index: parts[0].at_index(self.binary(at, "-", last, index)))
        parts = [Items(length, lambda index: index)] * (name == "enumerate") + parts
        return Items(length, lambda index: self.tuple_of(at, [part.at_index(index) for part in parts], ANY_TUPLE))

    def _range(self, at: Token, bounds: list[Node]) -> Items:
        if len(bounds) == 1:
            return Items(bounds[0], lambda index: index)
        first, stop, stride, *_ = *bounds, literal(at, 1)
        if isinstance(stride, Constant) and stride.values == (0,):
            raise Invalid(at, "the step of range() cannot be zero")
        length = self.call(at, "python_range_length", [first, stop, stride])
        return Items(length, lambda index: self.binary(at, "+", first, self.binary(at, "*", index, stride)))
