"""The tree that the parser builds. Each node's `at` is the token that errors point to: its name or its operator."""

from __future__ import annotations

from dataclasses import dataclass

from batchshade.frontend.core.tokens import Token
from batchshade.ir.shader import Scalar


@dataclass(slots=True, eq=False, repr=False)
class Node:
    at: Token


@dataclass(slots=True, eq=False, repr=False)
class Literal(Node):
    value: Scalar


@dataclass(slots=True, eq=False, repr=False)
class Expression(Node):
    """Every form of expression but a literal.

    | form     | at           | operands             |
    | name     | the name     |                      |
    | member   | its name     | the struct or triple |
    | index    | the first [  | the base, indices    |
    | call     | the name     | arguments            |
    | cast     | the type     | one                  |
    | list     | {            | items                |
    | unary, binary, ternary, comma, assign, prefix and postfix: their operator, and its operands
    """

    form: str
    operands: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class Block(Node):
    statements: list[Node]
    # False for the variables of one declaration, as in `float a, b;`.
    is_scope: bool = True


@dataclass(slots=True, eq=False, repr=False)
class If(Node):
    condition: Node
    if_true: Node
    if_false: Node | None


@dataclass(slots=True, eq=False, repr=False)
class Loop(Node):
    start: Node | None
    condition: Node | None
    step: Node | None
    body: Node


@dataclass(slots=True, eq=False, repr=False)
class Jump(Node):
    """A break, continue or return."""

    value: Node | None


@dataclass(slots=True, eq=False, repr=False)
class Declaration(Node):
    """A variable, parameter, field or item of metadata."""

    type_name: Token
    length: int
    initialiser: Node | None
    is_output: bool
    metadata: list[Declaration]


@dataclass(slots=True, eq=False, repr=False)
class Function(Node):
    """A function or, where `type_name` is a kind of shader, the shader."""

    type_name: Token
    parameters: list[Declaration]
    metadata: list[Declaration]
    body: list[Node] | None


@dataclass(slots=True, eq=False, repr=False)
class Struct(Node):
    fields: list[Declaration]
