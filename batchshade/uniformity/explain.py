"""What is varying, and which line made it so."""

from __future__ import annotations

from collections.abc import Iterable

from batchshade.lanes.graph import Function, If, Loop, Node, defined_by, walk
from batchshade.uniformity.analysis import Uniformity


def explain(function: Function, varying_params: Iterable[Node]) -> str:
    assert function.bindings is not None
    analysis = Uniformity(function, varying_params)
    input_names = {
        param: binding.service.name for param, binding in zip(function.params, function.bindings, strict=True)
    }

    def reason(node: Node) -> str:
        """Follows causes back to the nearest other symbol, input or branch."""
        symbol, seen = node.origin.symbol, {node}
        while True:
            cause = analysis.varying[node]
            if not isinstance(cause, Node):
                return f"assigned under the varying condition at {cause.origin.location}"
            if cause in input_names:
                return f"depends on {input_names[cause]}"
            if cause in seen:
                return "is read from a long array"
            if _is_named(cause) and cause.origin.symbol != symbol:
                return f"depends on {cause.origin.symbol}"
            seen.add(node := cause)

    layers: dict[str, dict[str, str]] = {}
    for statement in walk(function.body):
        lines = layers.setdefault(statement.origin.layer, {})
        if isinstance(statement, If) and statement.origin.location.line:
            key = f"branch at {statement.origin.location}"
            if statement.args[0] in analysis.varying:
                lines[key] = f"varying: {reason(statement.args[0])}"
            lines.setdefault(key, "uniform")
        for node in statement.results if isinstance(statement, Loop) else defined_by(statement):
            if _is_named(node):
                lines = layers.setdefault(node.origin.layer, {})
                if node in analysis.varying and lines.get(node.origin.symbol, "uniform") == "uniform":
                    lines[node.origin.symbol] = f"varying from {node.origin.location}: {reason(node)}"
                lines.setdefault(node.origin.symbol, "uniform")
    rows = []
    for layer, lines in layers.items():
        width = max(map(len, lines), default=0)
        rows += [f"layer {layer}"] * bool(lines) + [f"  {name:{width}}  {what}" for name, what in lines.items()]
    return "\n".join(rows) or "everything is constant"


def _is_named(node: Node) -> bool:
    return bool(node.origin.symbol) and not node.origin.symbol.startswith("$")
