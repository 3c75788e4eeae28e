"""Split source text into the C preprocessor's tokens, each of which knows where it came from."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import NamedTuple

from batchshade.errors import CompileError, Location
from batchshade.support.files import NOT_UTF_8, UNDECODED

_TOKEN = re.compile(
    r"""(?:[ \t\f\v\xa0]+|//[^\n]*|/\*.*?\*/)*+
    (?: (?P<name>[A-Za-z_]\w*)
      | (?P<newline>\n|\Z)
      | (?P<number>0[xX]\w+|\.?[0-9](?:[eE][-+]|[\w.])*+)
      | (?P<string>"(?:[^"\\\n]|\\.)*+")
      | (?P<unclosed>/\*.*|"[^\n]*)
      | (?P<mark><<=|>>=|\.\.\.|[-+*/%&|^<>=!]=|<<|>>|&&|\|\||\+\+|--|\#\#|.)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


class Source:
    """One reading of a file. After `#line`, a token's line is `shift` more than its place in `lines`."""

    __slots__ = ("included_at", "is_bundled", "lines", "name", "shift")

    def __init__(
        self, name: str, lines: list[str], included_at: Token | None = None, is_bundled: bool = False, shift: int = 0
    ) -> None:
        self.name = name
        self.lines = lines
        self.included_at = included_at
        self.is_bundled = is_bundled
        self.shift = shift

    @property
    def start(self) -> Token:
        """A place for errors about the whole file."""
        return Token("end", "", False, self, 1, 0)


class Expansion:
    """A use of a macro, within the expansion of `outer`."""

    __slots__ = ("definition", "outer")

    def __init__(self, definition: Token, outer: Expansion | None) -> None:
        self.definition = definition
        self.outer = outer


class Token(NamedTuple):
    """A token from a macro's body stands at the place where the macro was used."""

    kind: str  # name, number, string, mark, unclosed (a comment or string) or end
    text: str
    follows_space: bool
    source: Source
    line: int
    column: int
    expansion: Expansion | None = None
    # It names a macro, but was met inside that macro's own expansion.
    is_final: bool = False

    @property
    def location(self) -> Location:
        return Location(self.source.name, self.line, self.column)


def split_lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def tokenise(source: Source) -> list[list[Token]]:
    """The tokens of each line that has any. A backslash at the end of a line joins it to the next."""
    pieces = [line.rstrip()[:-1] if line.rstrip().endswith("\\") else line + "\n" for line in source.lines]
    starts = [0, *accumulate(map(len, pieces))]
    lines: list[list[Token]] = []
    tokens: list[Token] = []
    line = 1
    for match in _TOKEN.finditer("".join(pieces)):
        kind = match.lastgroup or ""
        if kind == "newline":
            if tokens:
                lines.append(tokens)
                tokens = []
            continue
        start = match.start(kind)
        while start >= starts[line]:
            line += 1
        follows_space = start > match.start() or not tokens
        tokens.append(Token(kind, match[kind], follows_space, source, line, start - starts[line - 1] + 1))
    return lines


def check_tokens_decoded(tokens: list[Token]) -> None:
    """Only a comment, or code that `#if` leaves out, may be in another encoding."""
    for token in tokens:
        if UNDECODED in token.text:
            raise CompileError.at(token.location, f"this {'string' if token.kind == 'string' else 'line'} {NOT_UTF_8}")


def kind_of(text: str) -> str | None:
    """What kind of token the text is, if it is exactly one."""
    match = _TOKEN.match(text)
    return match.lastgroup if match and match[match.lastgroup or 0] == text else None


def spell(tokens: list[Token]) -> str:
    return "".join(" " * token.follows_space + token.text for token in tokens).lstrip()
