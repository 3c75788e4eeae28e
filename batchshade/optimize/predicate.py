"""Turns short varying branches into selects, which need neither a mask nor a test."""

from __future__ import annotations

from collections.abc import Container, Sequence

from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import Compound, Function, If, Jump, Node, Scope, Statement, size, walk
from batchshade.lanes.host import Table
from batchshade.lanes.primitives import PRIMITIVES
from batchshade.lanes.rewrite import Rewriter

LONGEST_PREDICATED = 24  # statements, on all ways through together


def predicate(function: Function, varying: Container[Node]) -> Function:
    rewriter = _Predicator(Builder(is_program=function.bindings is not None), function)
    rewriter.varying = varying
    return Rewriter.copy_of(rewriter.copy())


class _Predicator(Rewriter):
    varying: Container[Node] = ()

    def scope(self, scope: Scope) -> None:
        if size(scope.body) > LONGEST_PREDICATED or not self._is_plain(scope):
            super().scope(scope)
            return
        for result, value in zip(scope.results, self._yielded(scope.body, scope), strict=True):
            self.values[result] = value

    def _is_plain(self, scope: Scope) -> bool:
        """Only arithmetic, and branches that are varying or do no work."""
        return not scope.escapes and all(
            isinstance(each, Jump)
            or (isinstance(each, Scope) and not each.escapes)
            or (isinstance(each, If) and (each.args[0] in self.varying or size(scope.body) <= 4))
            or (isinstance(each, Node) and (each.op in PRIMITIVES or isinstance(each.data, Table)))
            for each in walk(scope.body)
        )

    def _yielded(self, block: Sequence[Statement], scope: Compound) -> list[Node]:
        for index, statement in enumerate(block):
            if isinstance(statement, If):
                taken, others = self._yielded(statement.body, scope), self._yielded(block[index + 1 :], scope)
                (condition,) = self.mapped(statement.args)
                return [
                    self.builder.apply("select", condition, a, b) if result in self.live else result
                    for result, a, b in zip(scope.results, taken, others, strict=True)
                ]
            if not isinstance(statement, Jump):
                self.block([statement])
        return self.mapped(block[-1].args)
