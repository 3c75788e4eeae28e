"""What RSL adds to OSL's syntax tree.

It has one more form of expression, "tuple", as in (1, 0, 0). A cast's operands may start with the name of a space.
"""

from __future__ import annotations

from dataclasses import dataclass

from batchshade.frontend.osl import syntax


@dataclass(slots=True, eq=False, repr=False)
class Declaration(syntax.Declaration):
    # An array's length, where one is written.
    size: syntax.Node | None
    # Any of uniform, varying, output and extern.
    qualifiers: frozenset[str]


@dataclass(slots=True, eq=False, repr=False)
class Function(syntax.Function):
    qualifiers: frozenset[str]


@dataclass(slots=True, eq=False, repr=False)
class LightBlock(syntax.Node):
    """An illuminance, illuminate or solar statement."""

    arguments: list[syntax.Node]
    body: syntax.Node
