"""Evaluate the expression of an `#if`."""

from __future__ import annotations

import re
from collections.abc import Callable

from batchshade.frontend.core.operators import BINARY, UNARY
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.osl.cursor import Cursor
from batchshade.frontend.osl.macros import Macros

_INTEGER = re.compile(r"(?:0[xX]([0-9a-fA-F]{1,16})|(0[0-7]{0,22})|([1-9][0-9]{0,19}))[uUlL]*")
_BASES = (16, 8, 10)
# Here an integer has 64 bits, where OSL's has 32.
_OPERATORS = BINARY | {
    "<<": BINARY["<<"]._replace(apply=lambda a, b: a << (b & 63)),
    ">>": BINARY[">>"]._replace(apply=lambda a, b: a >> (b & 63)),
}


def holds(directive: Token, tokens: list[Token], macros: Macros, has_file: Callable[[list[Token]], bool]) -> bool:
    last = tokens[-1] if tokens else directive
    cursor, resolved = Cursor(tokens, last), []
    while cursor.token.kind != "end":
        token = cursor.advance()
        if token.text == "defined":
            token = token._replace(kind="number", text=str(_defined(cursor, macros)))
        elif token.text == "__has_include":
            token = token._replace(kind="number", text=str(int(has_file(_in_parentheses(cursor)))))
        resolved.append(token)
    cursor = Cursor(macros.expand(resolved), last)
    value = _expression(cursor, macros)
    if cursor.token.kind != "end":
        raise cursor.unexpected("an operator")
    return bool(value)


def _in_parentheses(cursor: Cursor) -> list[Token]:
    cursor.expect("(")
    inside = []
    while cursor.token.text not in (")", ""):
        inside.append(cursor.advance())
    cursor.expect(")")
    return inside


def _defined(cursor: Cursor, macros: Macros) -> int:
    in_parentheses = cursor.accept("(")
    if cursor.token.kind != "name":
        raise cursor.unexpected("a macro's name")
    name = cursor.advance().text
    if in_parentheses:
        cursor.expect(")")
    return int(name in macros)


def _expression(cursor: Cursor, macros: Macros, precedence: int = 0) -> int:
    value = _operand(cursor, macros)
    while (operator := _OPERATORS.get(cursor.token.text)) and operator.precedence > precedence:
        cursor.advance()
        value = operator.apply(value, _expression(cursor, macros, operator.precedence))
        value = (value + 2**63) % 2**64 - 2**63
    if not precedence and cursor.accept("?"):
        if_true = _expression(cursor, macros)
        cursor.expect(":")
        if_false = _expression(cursor, macros)
        return if_true if value else if_false
    return value


def _operand(cursor: Cursor, macros: Macros) -> int:
    if cursor.token.text in UNARY:
        word = UNARY[cursor.advance().text]
        value = _operand(cursor, macros)
        return {"neg": -value, "add": value, "compl": ~value, "not": int(not value)}[word]
    if cursor.accept("("):
        value = _expression(cursor, macros)
        cursor.expect(")")
        return value
    if cursor.token.kind == "name":
        return _defined(cursor, macros) if cursor.advance().text == "defined" else 0
    if cursor.token.kind != "number":
        raise cursor.unexpected("an integer")
    token = cursor.advance()
    match = _INTEGER.fullmatch(token.text)
    if not match or not match.lastindex:
        raise Invalid(token, f"'{token.text}' is not an integer, and #if takes no other numbers")
    return int(match[match.lastindex], _BASES[match.lastindex - 1])
