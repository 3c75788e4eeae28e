"""Chooses where a kernel parks lanes: before a costly arm of a branch, and now and then in a loop that lanes leave.

A packet pays for an arm, or a round, however few of its lanes want it. So when they are few, they are parked: their
values go into a queue, and the packet finishes without them. Once the queue holds a packet, that goes on from there.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from batchshade.jit.codegen.sums import summations_in
from batchshade.lanes.graph import (
    NOWHERE,
    ZERO,
    Call,
    Compound,
    Function,
    If,
    Jump,
    Loop,
    Node,
    Scope,
    Statement,
    arrays_in,
    constant,
    defined_by,
    function_size,
    walk,
)
from batchshade.lanes.rewrite import back_edge
from batchshade.uniformity.analysis import Uniformity

MAX_PLACES, _MAX_TRIED, _MAX_DEPTH = 4, 12, 40
MAX_VALUES = 32  # varying ones, that a parked lane takes with it
# A loop runs in stretches of so many rounds. Each has its own queue after it, so that uniform counters stay uniform.
STRETCHES = (4, 8, 16, 32, 64, 128)
# In statements: parking some of a packet's lanes, and writing out a packet of scattered points.
_PARKING, _PARKING_A_VALUE, _WRITING, _WRITING_A_SCALAR = 200, 6, 60, 16


@dataclass(eq=False)
class Place:
    """The data of a "park" node, which is true if the active lanes have been parked. Its argument picks the queue."""

    most_lanes: list[int]  # that are parked, for each of its queues
    values: list[Node]  # those that are defined before it and used after it


class Stretch(Loop):
    """A loop that is left after so many rounds at the latest, and so need not burn fuel."""

    __slots__ = ()


class Stretches(Loop):
    """The loop around a `Stretch`, which burns the fuel for it. Its last variable numbers the stretches from -1."""

    __slots__ = ("length",)
    length: Node


class _Candidate(NamedTuple):
    around: tuple[Compound, ...]
    before: Statement
    costs: list[int]  # of the arm; or of each stretch of the loop, and those that are likely to follow it
    cost_after: int

    def most_lanes(self, width: int, values: int) -> list[int]:
        """For each queue that is worth having, up to how many of a packet's lanes parking pays."""
        parking = _PARKING + _PARKING_A_VALUE * values
        most = (width * (cost - parking) // (cost + self.cost_after) for cost in self.costs)
        return [min(each, width * 3 // 4) for each in most if each >= width // 4]


def with_parking(function: Function, varying_params: Sequence[Node], width: int) -> Function:
    """It changes the function's own statements."""
    if width == 1:
        return function
    end = Scope((), NOWHERE)
    end.body = function.body
    analysis, writing = Uniformity(function, varying_params), _WRITING + _WRITING_A_SCALAR * len(function.results)
    sums = summations_in(end.body, analysis.varying)  # whose lanes help each other instead
    found = _candidates(analysis, _costs(end.body), (end,), writing)
    hopeful = [each for each in found if each.around[-1] not in sums and each.most_lanes(width, 0)]
    places = []
    for candidate in sorted(hopeful, key=lambda each: -each.costs[-1])[:_MAX_TRIED]:
        values = _kept_values(function, candidate)
        count, has_array = sum(each in analysis.varying for each in values), any(map(arrays_in, values))
        if count <= MAX_VALUES and not has_array and (most := candidate.most_lanes(width, count)):
            places.append((candidate, Place(most, values)))
    if not places:
        return function
    computed = dict.fromkeys(each for each in function.results if each.op != "const")
    merged = dict(zip(computed, _results(computed), strict=True))
    end.body.append(Jump(end, tuple(merged), NOWHERE))
    end.results = tuple(merged.values())
    # Loops come last, since they are replaced, and another place may be just before one.
    for candidate, place in sorted(places[:MAX_PLACES], key=lambda pair: isinstance(pair[0].around[-1], Loop)):
        _insert(candidate, place, end)
    return replace(function, body=[end], results=tuple(merged.get(each, each) for each in function.results))


def _costs(block: Sequence[Statement]) -> dict[Statement, int]:
    """Library functions have arms for several cases, of which a packet takes about half."""
    costs: dict[Statement, int] = {}
    for statement in reversed(list(walk(block))):
        own = function_size(statement.function) // 2 if isinstance(statement, Call) else 1
        costs[statement] = own + sum(costs[each] for each in getattr(statement, "body", ()))
    return costs


def _candidates(
    analysis: Uniformity, costs: Mapping[Statement, int], around: tuple[Compound, ...], cost_after: int
) -> Iterator[_Candidate]:
    """Those in the body of the last statement `around`. None is inside a loop, since lanes could not meet there."""
    block = around[-1].body
    rest = sum(costs[each] for each in block)
    for index, statement in enumerate(block):
        rest -= costs[statement]
        if isinstance(statement, If) and statement.args[0] in analysis.varying:
            yield _Candidate((*around, statement), statement.body[0], [costs[statement]], cost_after)
            if statement.escapes <= {around[-1]}:
                yield _Candidate(around, block[index + 1], [rest], cost_after)
        if isinstance(statement, If | Scope) and len(around) < _MAX_DEPTH:
            following = cost_after + rest * isinstance(statement, Scope)
            yield from _candidates(analysis, costs, (*around, statement), following)
        elif isinstance(statement, Loop) and back_edge(statement) and around[-1] in analysis.divergent:
            ahead = [4 * rounds * costs[statement] for rounds in STRETCHES]
            yield _Candidate((*around, statement), statement.body[0], ahead, cost_after)


def _kept_values(function: Function, candidate: _Candidate) -> list[Node]:
    """Those that are defined before the place and used after it. An array is among them as its "clear"."""
    later = list(itertools.dropwhile(lambda each: each is not candidate.before, walk(function.body)))
    read = {*function.results, *(used for each in later for used in (*each.args, *arrays_in(each)))}
    defined = list(function.params)
    for compound, inner in itertools.pairwise((*candidate.around, candidate.before)):
        assert isinstance(compound, Compound)
        defined += (value for each in compound.body[: compound.body.index(inner)] for value in defined_by(each))
    return [each for each in defined if each in read or (each.op == "clear" and each.data in read)]


def _insert(candidate: _Candidate, place: Place, end: Scope) -> None:
    """Parked lanes leave for the end of the function with zeros. Their outputs are written again later."""
    *around, inner = candidate.around
    at, queue = inner.body.index(candidate.before), ZERO["i"]
    if isinstance(inner, Loop):
        outer = _in_stretches(inner, STRETCHES[-len(place.most_lanes)])
        around[-1].body[around[-1].body.index(inner)] = outer
        place.values = [*place.values, *outer.results]
        inner, queue = outer, outer.results[-1]
    leave = If((is_parked := Node("park", "b", (queue,), place, 0),), NOWHERE)
    leave.body = [Jump(end, tuple(ZERO[each.kind] for each in end.results), NOWHERE)]
    inner.body[at:at] = is_parked, leave
    for compound in (*around, inner, leave)[1:]:
        compound.escapes.add(end)


def _in_stretches(loop: Loop, first_length: int) -> Stretches:
    """Packets resume in the outer loop. A second way into the inner one would spoil LLVM's choice of registers."""
    outer, scope = Stretches((*loop.args, constant("i", -1)), NOWHERE), Scope((), NOWHERE)
    outer.results, scope.results = _results(outer.args), _results(loop.results)
    last = _integer("min", outer.results[-1], constant("i", len(STRETCHES)))
    number = _integer("add", last, constant("i", 1))
    outer.length = _integer("shl", constant("i", first_length), number)
    outer.body = [last, number, outer.length, scope, Jump(outer, (*scope.results, number), NOWHERE)]

    inner = Stretch((*outer.results[:-1], outer.length), NOWHERE)
    inner.results, scope.body = (*loop.results, *_results([outer.length])), [inner]
    leave = If((is_over := Node("eq", "b", (inner.results[-1], ZERO["i"]), None, 0),), NOWHERE)
    leave.body, leave.escapes = [Jump(scope, loop.results, NOWHERE)], {scope}
    left = _integer("add", inner.results[-1], constant("i", -1))
    inner.body = [is_over, leave, left, *loop.body[:-1], Jump(inner, (*loop.body[-1].args, left), NOWHERE)]
    outer.escapes, scope.escapes, inner.escapes = set(loop.escapes), set(loop.escapes), {*loop.escapes, scope}
    return outer


def _integer(op: str, *args: Node) -> Node:
    return Node(op, "i", args, None, 0)


def _results(like: Iterable[Node]) -> tuple[Node, ...]:
    return tuple(Node("result", each.kind, (), None, 0) for each in like)
