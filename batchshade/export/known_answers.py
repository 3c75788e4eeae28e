"""Answers beforehand the questions that a kernel would stop to ask, where it can only ask a few different ones.

A texture chosen among constant names, say, becomes an input for each name and a select.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

from batchshade.export.inputs import unbound_error
from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import TRUE, ZERO, Ask, Function, Jump, Loop, Node, constant, walk
from batchshade.lanes.host import Depends, Service
from batchshade.lanes.rewrite import Rewriter
from batchshade.optimize import optimize
from batchshade.stdlib.interning import text_of
from batchshade.stdlib.texture.names import is_set
from batchshade.support.forks import cached_property

_MAX_COMBINATIONS = 256
_ASKED_BEFOREHAND = (Depends.NOTHING, Depends.BATCH, Depends.POINT)


def with_known_answers(function: Function) -> Function:
    """One answer may be what narrows down the next question."""
    while any(isinstance(each, Ask) for each in walk(function.body)):
        rewriter = _Settler(Builder(is_program=True), function)
        settled = rewriter.copy()
        if not rewriter.has_settled_any:
            break
        function = optimize(settled)
    return function


class _Settler(Rewriter):
    has_settled_any = False

    def ask(self, ask: Ask, args: list[Node]) -> Sequence[Node]:
        service, builder = ask.service, self.builder
        if service.name == "explain a texture error":  # it only keeps OSL's habit of explaining each error once
            self.has_settled_any = True
            return [args[1]]
        # A view's square is 0 unless the name is a set's, and then the renderer's table has it.
        unused = (1, 2) if service.name == "find_view" else (0,) * service.per_point
        choices = {at: self._constants(arg) for at, arg in enumerate(ask.args) if at not in unused}
        if (
            service.depends not in _ASKED_BEFOREHAND
            or not 0 < math.prod(map(len, choices.values())) <= _MAX_COMBINATIONS
        ):
            return super().ask(ask, args)
        self.has_settled_any, results = True, [ZERO[kind] for kind in service.results]
        for combination in itertools.product(*choices.values()):
            chosen = dict(zip(choices, combination, strict=True))
            answers = self._answers(service, [chosen.get(at, ZERO["i"]) for at in range(service.per_point, len(args))])
            tests = (builder.apply("eq", self._bits(args[at]), self._bits(value)) for at, value in chosen.items())
            is_it = functools.reduce(functools.partial(builder.apply, "and"), tests, TRUE)
            results = [builder.apply("select", is_it, *pair) for pair in zip(answers, results, strict=True)]
        return results

    def _bits(self, node: Node) -> Node:
        return self.builder.apply("bits", node) if node.kind == "f" else node

    def _answers(self, service: Service, args: list[Node]) -> Sequence[Node]:
        if service.name == "find_view" and is_set(name := text_of(int(args[0].data))):
            return ZERO["i"], constant("i", unbound_error(name))
        if service.name == "table_of_set" and not is_set(text_of(int(args[0].data))):
            return [ZERO["i"]] * len(service.results)
        return self.builder.ask(service, args)

    @cached_property
    def _sources(self) -> dict[Node, list[Node]]:
        """For each value that is always one of some others, those."""
        sources: dict[Node, list[Node]] = defaultdict(list)
        for each in walk(self.function.body):
            if isinstance(each, Jump | Loop):
                for result, arg in zip(
                    (each.target if isinstance(each, Jump) else each).results, each.args, strict=True
                ):
                    sources[result].append(arg)
            elif isinstance(each, Node) and each.op in ("select", "pick"):
                sources[each] += each.args[1:]
        return dict(sources)

    def _constants(self, node: Node) -> list[Node]:
        """All that it can be; or none, if they are not known."""
        found, seen = [node], {node}
        for each in found:
            if each.op != "const" and each not in self._sources:
                return []
            found += (new := [source for source in dict.fromkeys(self._sources.get(each, ())) if source not in seen])
            seen.update(new)
        return [each for each in found if each.op == "const"]
