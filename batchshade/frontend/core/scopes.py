"""What each name means. Variables, functions and structs share one space of names."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from batchshade.errors import did_you_mean
from batchshade.frontend.core.overloads import types_of
from batchshade.frontend.core.report import Report, line_of
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Function, Variable
from batchshade.ir.shader import Kind
from batchshade.stdlib.signature import Signature
from batchshade.stdlib.table import OPS
from batchshade.types import GLOBALS, Type

# A list holds the overloads of a function, the latest first.
Meaning = Variable | Type | list[Function]
Names = dict[str, Meaning]

MAX_OVERLOADS = 1000
WRITABLE_GLOBALS = ("P", "I", "N", "Ci")
GLOBAL_NAMES: Names = {
    name: Variable(name, type, Kind.GLOBAL, is_read_only=name not in WRITABLE_GLOBALS) for name, type in GLOBALS.items()
}


@cache
def _builtins(name: str, declarations: tuple[str, ...]) -> list[Function]:
    """The declarations are part of the key, since a renderer may register a closure at any time."""
    return [Function(with_closure_options(signature), is_builtin=True) for signature in OPS[name].signatures]


def with_closure_options(signature: Signature) -> Signature:
    return signature._replace(rest="options") if signature.result.base == "closure" else signature


class Scopes:
    """As in oslc, the outermost scope holds the standard library, the file's functions and the shader's own names."""

    def __init__(self, outermost: Names, report: Report) -> None:
        self.stack = [dict(outermost)]
        self._report = report

    @contextmanager
    def inner(self) -> Iterator[None]:
        self.stack.append({})
        try:
            yield
        finally:
            self.stack.pop()

    def find(self, name: str) -> Meaning | None:
        for scope in reversed(self.stack):
            if name in scope:
                return self._meaning(scope, name)
        return self._meaning(self.stack[0], name)

    def _meaning(self, scope: Names, name: str) -> Meaning | None:
        meaning = scope.get(name)
        if scope is self.stack[0] and name in OPS and (meaning is None or isinstance(meaning, list)):
            return (meaning or []) + _builtins(name, OPS[name].declarations) or None
        return meaning

    def suggest(self, name: str, kinds: tuple[type, ...], also: tuple[str, ...] = ()) -> str:
        visible = set(OPS).union(*self.stack)
        return did_you_mean(name, [*also, *sorted(each for each in visible if isinstance(self.find(each), kinds))])

    def declare(self, at: Token, meaning: Variable | Type | Function) -> None:
        name, scope = at.text, self.stack[-1]
        if name.startswith("___"):
            self._report.error(at, "a name cannot start with three underscores")
        earlier = self._meaning(scope, name)
        if isinstance(meaning, Function) and isinstance(earlier, list):
            if len(earlier) >= MAX_OVERLOADS:
                raise self._report.fatal(at, f"more than {MAX_OVERLOADS} functions are named '{name}'")
            self._warn_if_redefined(at, meaning, earlier)
        elif isinstance(earlier, list) and isinstance(meaning, Variable) and meaning.kind is not Kind.LOCAL:
            self._report.warning(at, f"parameter '{name}' hides the function of that name")
        elif earlier is not None:
            self._report.error(at, f"'{name}' is already declared in this scope", [_earlier(earlier)])
        if isinstance(meaning, Function):
            own = scope.get(name)
            scope[name] = [meaning, *own] if isinstance(own, list) else [meaning]
        else:
            scope[name] = meaning

    def _warn_if_redefined(self, at: Token, function: Function, earlier: list[Function]) -> None:
        if function.body and not at.source.is_bundled:
            types = types_of(function.signature)
            same = [each for each in earlier if (each.body or each.is_builtin) and types_of(each.signature) == types]
            if same:
                self._report.warning(at, f"function '{at.text}' is redefined with the same types", [_earlier(same)])


def _earlier(meaning: Meaning) -> str:
    if isinstance(meaning, Type):
        return "it is a struct"
    what, at = ("variable", meaning.at) if isinstance(meaning, Variable) else ("function", meaning[0].at)
    return f"it is a standard {what}" if at is None or at.source.is_bundled else f"it is the {what} at {line_of(at)}"
