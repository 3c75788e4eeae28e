"""Every error that batchshade raises on purpose."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Location(NamedTuple):
    """A place in a source file. Zero stands for an unknown line or column."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


class Diagnostic(NamedTuple):
    """An error or warning about a source, with the text of its line where that is known."""

    location: Location
    message: str
    severity: str = "error"
    text: str = ""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.location}: {self.severity}: {self.message}"]
        if self.text:
            lines.append(self.text)
            if self.location.column:
                lines.append("".join(c if c == "\t" else " " for c in self.text[: self.location.column - 1]) + "^")
        return "\n    ".join([*lines, *self.notes])


class Error(Exception):
    """The base of batchshade's errors."""


class CompileError(Error):
    """A source, `.oso` or group file that cannot be used."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(tuple(diagnostics))
        self.diagnostics = tuple(diagnostics)

    @classmethod
    def at(cls, location: Location, message: str) -> CompileError:
        return cls([Diagnostic(location, message)])

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class InputError(Error, ValueError):
    """A bad array, name, option or file given by the caller."""


class UnknownNameError(InputError, KeyError):
    """A name that a mapping of ours lacks."""

    __str__ = InputError.__str__


class ShadeError(Error):
    """Shading could not finish: it ran out of time, or past a limit."""


class CompilerCrashError(ShadeError):
    """The process in which LLVM was compiling a kernel died."""


class PieceTooLargeError(ShadeError):
    """The points being shaded together need more memory than a limit allows. The engine tries again with fewer."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A suffix for a message about an unknown name; empty when nothing is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f"; did you mean '{by_lower_case[close[0]]}'?" if close else ""
