"""Check `uniform` and `varying` declarations. A variable declared as neither is varying once it gets such a value."""

from __future__ import annotations

from batchshade.frontend.core import typed
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Node, Variable


def variable_of(target: Node) -> Variable | None:
    while isinstance(target, typed.Index):
        target = target.base
    return target.variable if isinstance(target, typed.Reference) else None


class Details:
    def __init__(self, report: Report) -> None:
        self.varying: set[Variable] = set()
        # With the number of varying conditionals around each one's declaration.
        self.uniform: dict[Variable, int] = {}
        self.varying_conditionals = 0
        # The identities of the bodies whose results vary whatever their arguments.
        self.varying_bodies: set[int] = set()
        self._report = report

    def declare(self, variable: Variable, qualifiers: frozenset[str]) -> None:
        if "varying" in qualifiers:
            self.varying.add(variable)
        elif "uniform" in qualifiers:
            self.uniform[variable] = self.varying_conditionals

    def varies(self, value: Node) -> bool:
        pending = [value]
        while pending:
            match node := pending.pop():
                case typed.Reference() if node.variable in self.varying:
                    return True
                case typed.Call() if id(node.body) in self.varying_bodies:
                    return True
                case typed.Call(arguments=parts) | typed.Operation(operands=parts) | typed.Aggregate(items=parts):
                    pending += parts
                case typed.Series():
                    pending += node.items[-1:]
                case typed.Index():
                    pending += (node.base, *node.indices)
                case typed.Logic():
                    pending += (node.left, node.right)
                case typed.Choice():
                    pending += (node.condition, node.if_true, node.if_false)
                case typed.Assign():
                    pending += (node.target, node.value)
        return False

    def assign(self, at: Token, variable: Variable | None, value: Node) -> None:
        if variable in self.uniform:
            self.need_uniform(at, f"'{variable.name}'", value)
            if self.varying_conditionals > self.uniform[variable]:
                self._report.warning(at, f"uniform '{variable.name}' is assigned under a varying condition")
        elif variable and self.varies(value):
            self.varying.add(variable)

    def need_uniform(self, at: Token, what: str, value: Node) -> None:
        if self.varies(value):
            raise Invalid(at, f"{what} is uniform, and cannot take a varying value")
