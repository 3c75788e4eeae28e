"""Which values may differ between lanes, given which inputs do. Kernels keep all others in scalars."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from batchshade.lanes.graph import Ask, Call, Compound, Function, If, Jump, LocalArray, Loop, Node, Statement
from batchshade.lanes.primitives import ACROSS_LANES


class Uniformity:
    def __init__(self, function: Function, varying_params: Iterable[Node], arrays: Iterable[LocalArray] = ()) -> None:
        """What is loaded from an array is varying, unless it is one of `arrays` and all lanes write it alike."""
        self.uniform_arrays = set(arrays)
        # Each varying value, with the value or statement that made it so. An input is its own cause.
        self.varying: dict[Node, Statement] = {param: param for param in varying_params}
        # Each scope that lanes may reach at different times, with the varying branch that parts them.
        self.divergent: dict[Compound, If] = {}
        self._around: list[Compound] = []
        known = None
        while known != (known := len(self.varying) + len(self.divergent) - len(self.uniform_arrays)):
            self._block(function.body)

    def _block(self, block: Sequence[Statement]) -> None:
        varying = self.varying
        for statement in block:
            if isinstance(statement, Node):
                if statement.op == "store" and (self._first_varying(statement.args) or self._parting(None)):
                    self.uniform_arrays.discard(statement.data)
                if statement not in varying and statement.op not in ACROSS_LANES:
                    is_in_memory = statement.op == "load" and statement.data not in self.uniform_arrays
                    if cause := statement if is_in_memory else self._first_varying(statement.args):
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
        if cause := self._parting(target):
            self.divergent.setdefault(target, cause)
            for result in target.results:
                self.varying.setdefault(result, cause)

    def _parting(self, target: Compound | None) -> If | None:
        """The branch within the target by which some lanes skip this place, or are waiting at the end of a scope.

        A loop never diverges: its one jump back is last in its body, where all lanes still looping are together.
        """
        for around in reversed(self._around):
            if around is target:
                break
            if isinstance(around, If) and around.args[0] in self.varying:
                return around
            if around in self.divergent:
                return self.divergent[around]
        return None
