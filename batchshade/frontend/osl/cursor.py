"""A position in a list of tokens."""

from __future__ import annotations

from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.tokens import Token


class Cursor:
    def __init__(self, tokens: list[Token], last: Token) -> None:
        """`last` is the token after which the input ends."""
        end = last._replace(kind="end", text="", column=last.column + len(last.text))
        self._tokens = [*tokens, end, end, end]
        self._position = 0
        self.token = self._tokens[0]

    def peek(self, distance: int = 1) -> Token:
        return self._tokens[self._position + distance]

    def advance(self) -> Token:
        token = self.token
        if token.kind != "end":
            self._position += 1
            self.token = self._tokens[self._position]
        return token

    def accept(self, text: str) -> bool:
        if self.token.text != text:
            return False
        self.advance()
        return True

    def expect(self, text: str) -> Token:
        if self.token.text != text:
            raise self.unexpected(f"'{text}'")
        return self.advance()

    def unexpected(self, wanted: str) -> Invalid:
        token = self.token
        if token.kind == "unclosed":
            return Invalid(token, "this string has no closing quote")
        found = "the end of the input" if token.kind == "end" else repr(token.text[:60])
        return Invalid(token, f"expected {wanted}, but found {found}")
