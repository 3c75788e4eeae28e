"""A group compiled for one set of outputs, and its promotion to kernels."""

from __future__ import annotations

from collections.abc import Sequence

from batchshade.ir.network import Network
from batchshade.jit.compile.promotion import Promotion
from batchshade.lanes.graph import Ask, LocalArray, Loop, Node, Statement, function_size, walk
from batchshade.lanes.host import POINT_INDEX, Depends, Role
from batchshade.lower import Options, lower
from batchshade.optimize import optimize
from batchshade.runtime.host import Questions
from batchshade.runtime.plan import plan_of
from batchshade.support.forks import cached_property
from batchshade.support.recursion import deep_recursion

INTERPRETED_PIECE = 1 << 14  # points; the values in use then stay in the processor's cache
_MIN_SECONDS_AN_OPERATION = 2e-11  # for each point, allowing for most of a program to be uniform or skipped
_MAX_ARRAY_WORDS = 1 << 24


class Variant(Promotion):
    def __init__(self, network: Network, outputs: Sequence[str], options: Options, width: int | None) -> None:
        with deep_recursion():
            function, self.outputs = lower(network, outputs, options)
            super().__init__(optimize(function), width)
        assert self.function.bindings is not None
        self.bindings = self.function.bindings
        self.questions = Questions(self.bindings)
        self.kinds = [param.kind for param in self.function.params]
        self.point_input = self.bindings.index(POINT_INDEX) if POINT_INDEX in self.bindings else None
        asks = (each for each in walk(self.function.body) if isinstance(each, Ask))
        self.asks_about_points = self.point_input is not None and any(each.service.per_point for each in asks)
        self.has_closures = any(output.type.base == "closure" for output in self.outputs)
        self.reads_batch_alone = all(b.service.role in (Role.GLOBAL, Role.PARAMETER) for b in self.bindings)
        self.least_seconds_a_point = _MIN_SECONDS_AN_OPERATION * function_size(self.function)

    @cached_property
    def interpreted_piece(self) -> int:
        with deep_recursion():
            plan_of(self.function)
        nodes = (each for each in walk(self.function.body) if isinstance(each, Node))
        words = sum(array.length for array in {node.data for node in nodes if isinstance(node.data, LocalArray)})
        return max(1, min(INTERPRETED_PIECE, _MAX_ARRAY_WORDS // (words + 1)))

    @property
    def traces(self) -> bool:
        return bool(_traces(self.function.body))

    @cached_property
    def traces_often(self) -> bool:
        """A kernel would run a point again for each of its rays, so then the interpreter is the quicker."""
        body = self.function.body
        return _traces(body) > 2 or any(_traces(each.body) for each in walk(body) if isinstance(each, Loop))


def _traces(block: Sequence[Statement]) -> int:
    return sum(isinstance(each, Ask) and each.service.depends is Depends.POINT_ON_DEMAND for each in walk(block))
