"""Which values may differ between lanes, given which inputs do. Kernels keep all others in scalars."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from batchshade.lanes.graph import Ask, Call, Compound, Function, If, Jump, Loop, Node, Statement
from batchshade.lanes.primitives import ACROSS_LANES


class Uniformity:
    def __init__(self, function: Function, varying_params: Iterable[Node]) -> None:
        # Each varying value, with the value or statement that made it so. An input is its own cause.
        self.varying: dict[Node, Statement] = {param: param for param in varying_params}
        # Each scope that lanes may reach at different times, with the varying branch that parts them.
        self.divergent: dict[Compound, If] = {}
        self._around: list[Compound] = []
        known = -1
        while known != (known := len(self.varying) + len(self.divergent)):
            self._block(function.body)

    def _block(self, block: Sequence[Statement]) -> None:
        varying = self.varying
        for statement in block:
            if isinstance(statement, Node):
                if statement not in varying and statement.op not in ACROSS_LANES:
                    cause = statement if statement.op == "load" else self._first_varying(statement.args)
                    if cause:
                        varying[statement] = cause
            elif isinstance(statement, Jump):
                self._flow(statement.args, statement.target.results)
                self._jump(statement.target)
            elif isinstance(statement, Compound):
                if isinstance(statement, Loop):
                    self._flow(statement.args, statement.results)
                self._around.append(statement)
                self._block(statement.body)
                self._around.pop()
            elif isinstance(statement, Call | Ask) and (cause := self._first_varying(statement.args)):
                for result in statement.results:
                    varying.setdefault(result, cause)

    def _first_varying(self, nodes: Sequence[Node]) -> Node | None:
        return next((node for node in nodes if node in self.varying), None)

    def _flow(self, sources: Sequence[Node], results: Sequence[Node]) -> None:
        for source, result in zip(sources, results, strict=True):
            if source in self.varying:
                self.varying.setdefault(result, source)

    def _jump(self, target: Compound) -> None:
        """Lanes part if some skip the jump, or if some are waiting at the end of a scope that it leaves.

        A loop never diverges: its one jump back is last in its body, where all lanes still looping are together.
        """
        for around in reversed(self._around):
            if around is target:
                return
            is_varying_branch = isinstance(around, If) and around.args[0] in self.varying
            if cause := around if is_varying_branch else self.divergent.get(around):
                assert isinstance(cause, If)
                self.divergent.setdefault(target, cause)
                for result in target.results:
                    self.varying.setdefault(result, cause)
                return
