"""Collect the errors and warnings of one compilation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from batchshade.errors import CompileError, Diagnostic
from batchshade.frontend.core.tokens import Token

MAX_ERRORS = 50
# Macros and inlining can meet one fault very many times.
_MAX_REPEATED_ERRORS = 500
_MAX_NOTES = 40
_MAX_LINE_SHOWN = 500


class Invalid(Exception):
    """Abandons one statement or directive. With no message, its cause has been reported already."""

    def __init__(self, at: Token, message: str = "", notes: Sequence[str] = ()) -> None:
        self.at = at
        self.message = message
        self.notes = notes


class Report:
    def __init__(self, warnings_are_errors: bool = False) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.errors = 0
        self._seen: set[Diagnostic] = set()
        self._repeats = 0
        self._warning = "error" if warnings_are_errors else "warning"
        self._silenced: set[tuple[str, int]] = set()

    def error(self, at: Token, message: str, notes: Sequence[str] = ()) -> None:
        self._add(_diagnostic(at, message, "error", notes))

    def warning(self, at: Token, message: str, notes: Sequence[str] = ()) -> None:
        if (at.source.name, at.line) not in self._silenced and not at.source.is_bundled:
            self._add(_diagnostic(at, message, self._warning, notes))

    def invalid(self, fault: Invalid) -> None:
        if fault.message:
            self.error(fault.at, fault.message, fault.notes)

    def fatal(self, at: Token, message: str) -> CompileError:
        """The exception that ends the compilation here."""
        self.error(at, message)
        return CompileError(self.diagnostics)

    def silence_next_line(self, at: Token) -> None:
        self._silenced.add((at.source.name, at.line + 1))

    def stop_if_failed(self) -> None:
        if self.errors:
            raise CompileError(self.diagnostics)

    def _add(self, diagnostic: Diagnostic) -> None:
        # A function's body is generated at each call, and an initialiser list is tried for each overload.
        if diagnostic in self._seen:
            self._repeats += diagnostic.severity == "error"
        else:
            self._seen.add(diagnostic)
            self.diagnostics.append(diagnostic)
            self.errors += diagnostic.severity == "error"
        if self.errors >= MAX_ERRORS or self._repeats >= _MAX_REPEATED_ERRORS:
            raise CompileError(self.diagnostics)


def _diagnostic(at: Token, message: str, severity: str, notes: Sequence[str]) -> Diagnostic:
    index = at.line - at.source.shift - 1
    text = at.source.lines[index] if 0 <= index < len(at.source.lines) else ""
    shown = [*notes, *_origins(at)]
    if len(shown) > _MAX_NOTES:
        shown[_MAX_NOTES:] = [f"and {len(shown) - _MAX_NOTES} more"]
    return Diagnostic(at.location, message, severity, text if len(text) <= _MAX_LINE_SHOWN else "", tuple(shown))


def _origins(at: Token) -> Iterator[str]:
    expansion = at.expansion
    while expansion:
        yield f"in macro '{expansion.definition.text}', defined at {line_of(expansion.definition)}"
        expansion = expansion.outer
    directive = at.source.included_at
    while directive:
        yield f"in a file included from {line_of(directive)}"
        directive = directive.source.included_at


def line_of(token: Token) -> str:
    return f"{token.source.name}:{token.line}"
