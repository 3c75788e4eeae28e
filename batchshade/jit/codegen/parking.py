"""Chooses where a kernel parks lanes: before a costly arm of a branch, and now and then in a loop that lanes leave.

A packet pays for an arm, or a round, however few of its lanes want it. So when they are few, they are parked: their
values go into a queue, and the packet finishes without them. Once the queue holds a packet, that goes on from there.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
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
    LocalArray,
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

MAX_PLACES = 4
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
    defined: list[Node]
    cost: int  # of the arm, or of one round
    cost_after: int


def with_parking(function: Function, varying_params: Sequence[Node], width: int) -> Function:
    """It changes the function's own statements."""
    if width == 1:
        return function
    analysis, end = Uniformity(function, varying_params), Scope((), NOWHERE)
    end.body, last_reads = function.body, _last_reads(function)
    order = {statement: at for at, statement in enumerate(walk(end.body))}
    sums = summations_in(end.body, analysis.varying)  # whose lanes help each other instead
    writing, choices = _WRITING + _WRITING_A_SCALAR * len(function.results), []
    for candidate in _candidates(analysis, (end,), list(function.params), writing):
        values = [each for each in candidate.defined if last_reads.get(each, -1) >= order[candidate.before]]
        if any(isinstance(each.data, LocalArray) for each in values):
            continue
        count, is_loop = sum(each in analysis.varying for each in values), isinstance(candidate.around[-1], Loop)
        # Lanes that are still in a loop are likely to stay for a few stretches more.
        costs = [4 * rounds * candidate.cost for rounds in STRETCHES] if is_loop else [candidate.cost]
        parking = _PARKING + _PARKING_A_VALUE * count
        most = [min(width * (cost - parking) // (cost + candidate.cost_after), width * 3 // 4) for cost in costs]
        most = [each for each in most if each >= width // 4]
        if most and count <= MAX_VALUES and candidate.around[-1] not in sums:
            choices.append((candidate, Place(most, values), most[0] * costs[-1]))
    if not choices:
        return function
    computed = dict.fromkeys(each for each in function.results if each.op != "const")
    merged = dict(zip(computed, _results(computed), strict=True))
    end.body.append(Jump(end, tuple(merged), NOWHERE))
    end.results = tuple(merged.values())
    for candidate, place, _ in sorted(choices, key=lambda choice: -choice[2])[:MAX_PLACES]:
        _insert(candidate, place, end)
    return replace(function, body=[end], results=tuple(merged.get(each, each) for each in function.results))


def _last_reads(function: Function) -> dict[Node, float]:
    reads: dict[Node, float] = {arg: at for at, each in enumerate(walk(function.body)) for arg in each.args}
    arrays = {
        each.data: at for at, each in enumerate(walk(function.body)) if isinstance(each, Node) and arrays_in(each)
    }
    clears = (each for each in walk(function.body) if isinstance(each, Node) and each.op == "clear")
    reads |= {clear: arrays[clear.data] for clear in clears}  # which stands for its array
    return reads | dict.fromkeys(function.results, float("inf"))


def _candidates(
    analysis: Uniformity, around: tuple[Compound, ...], defined: list[Node], cost_after: int
) -> Iterator[_Candidate]:
    """Those in the body of the last statement `around`. None is inside a loop, since lanes could not meet there."""
    block, defined = around[-1].body, list(defined)
    sizes = list(map(_cost, block))
    rest = sum(sizes)
    for index, statement in enumerate(block):
        rest -= sizes[index]
        if isinstance(statement, If) and statement.args[0] in analysis.varying:
            yield _Candidate((*around, statement), statement.body[0], list(defined), sizes[index], cost_after)
            if statement.escapes <= {around[-1]}:
                yield _Candidate(around, block[index + 1], list(defined), rest, cost_after)
        if isinstance(statement, If | Scope):
            following = cost_after + rest * isinstance(statement, Scope)
            yield from _candidates(analysis, (*around, statement), defined, following)
        elif isinstance(statement, Loop) and back_edge(statement) and around[-1] in analysis.divergent:
            inside = [*defined, *statement.results]
            yield _Candidate((*around, statement), statement.body[0], inside, sizes[index], cost_after)
        defined += defined_by(statement)


def _insert(candidate: _Candidate, place: Place, end: Scope) -> None:
    """Parked lanes leave for the end of the function with zeros. Their outputs are written again later."""
    *around, inner = candidate.around
    at, queue = inner.body.index(candidate.before), ZERO["i"]
    if isinstance(inner, Loop):
        outer = _in_stretches(inner, STRETCHES[-len(place.most_lanes)])
        around[-1].body[around[-1].body.index(inner)] = outer
        place.values = [*(each for each in place.values if each not in inner.results), *outer.results]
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


def _cost(statement: Statement) -> int:
    """Library functions have arms for several cases, of which a packet takes about half."""
    return sum(function_size(each.function) // 2 if isinstance(each, Call) else 1 for each in walk([statement]))
