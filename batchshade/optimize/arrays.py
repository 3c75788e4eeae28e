"""Takes short arrays out of memory, so that their elements fold, are shared and stay uniform like any other values.

That pays from where unrolling has settled all further indices, and for an array that is the same for all points.
Elsewhere it stays in memory, as a write at an unknown index would be a select for each element.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import (
    ZERO,
    Compound,
    Function,
    If,
    LocalArray,
    Node,
    Scope,
    Statement,
    arrays_in,
    constant,
    walk,
)
from batchshade.lanes.host import Depends
from batchshade.lanes.rewrite import Rewriter
from batchshade.lower.layer import LONGEST_INDEXED_IN_REGISTERS
from batchshade.optimize.simplify import simplify
from batchshade.uniformity.analysis import Uniformity


def arrays_to_values(function: Function) -> Function:
    arrays = dict.fromkeys(array for statement in function.body for array in arrays_in(statement))
    short = [array for array in arrays if array.length <= LONGEST_INDEXED_IN_REGISTERS]
    if not short or function.bindings is None:
        return function
    inputs = zip(function.params, function.bindings, strict=True)
    of_points = [param for param, binding in inputs if binding.service.depends is Depends.POINT]
    uniform, promoter = Uniformity(function, of_points, short).uniform_arrays, _Promoter(function)
    for array in short:
        if last := None if array in uniform else _last_to_index(function.body, array):
            promoter.taken_out_after[last].append(array)
        else:
            promoter.elements[array] = [ZERO[array.kind]] * array.length
    return simplify(promoter.copy())


def _last_to_index(block: Sequence[Statement], array: LocalArray) -> Statement | None:
    """The statement after which all indices are constants. All later uses are in its block, and it is in no loop."""
    uses = [statement for statement in block if array in arrays_in(statement)]
    for statement in reversed(uses):
        accesses = (each for each in walk([statement]) if isinstance(each, Node) and each.data is array)
        if any(each.args and each.args[0].op != "const" for each in accesses):
            is_open = statement is uses[-1] and isinstance(statement, Scope | If)
            return _last_to_index(cast(Compound, statement).body, array) if is_open else statement
    return None


class _Promoter(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__(Builder(is_program=True), function)
        self.elements: dict[LocalArray, Sequence[Node]] = {}  # of the arrays that are out of memory
        self.taken_out_after = defaultdict[Statement, list[LocalArray]](list)
        self._merged: dict[Compound, list[LocalArray]] = {}

    def inlined(self, function: Function, args: list[Node]) -> list[Node]:
        return Rewriter(self.builder, function, keep_origins=False).inline(args)

    def block(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            if isinstance(statement, Compound):
                self._merged[statement] = [array for array in statement.arrays if array in self.elements]
            super().block([statement])
            for array in self.taken_out_after[statement] if self.builder.reachable else ():
                indices = (constant("i", at) for at in range(array.length))
                self.elements[array] = [self.builder.access("load", array, index) for index in indices]

    def node(self, node: Node, args: list[Node]) -> Node:
        if not isinstance(array := node.data, LocalArray) or array not in self.elements:
            return super().node(node, args)
        apply, old = self.builder.apply, self.elements[array]
        if node.op == "load":
            return apply("pick", args[0], *old)
        if node.op == "clear":
            self.elements[array] = (ZERO[array.kind],) * array.length
            return node
        is_at = [apply("eq", args[0], constant("i", at)) for at in range(array.length - 1)]
        is_at.append(apply("not", apply("ult", args[0], constant("i", array.length - 1))))
        self.elements[array] = [apply("select", here, args[1], each) for here, each in zip(is_at, old, strict=True)]
        return node

    def branch(self, branch: If) -> None:
        before = dict(self.elements)
        super().branch(branch)
        self.elements = before

    def carried(self, target: Compound) -> list[Node]:
        return [element for array in self._merged[target] for element in self.elements[array]]

    def arrive(self, target: Compound, results: Sequence[Node], values: Sequence[Node]) -> None:
        super().arrive(target, results, values)
        rest = iter(values[len(results) :])
        for array in self._merged[target]:
            self.elements[array] = [next(rest) for _ in range(array.length)]
