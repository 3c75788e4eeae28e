"""Loops whose rounds depend on nothing but their number, and are added up, as the probes of a texture lookup are.

Where one lane has many rounds and its neighbours few, the idle lanes take rounds over from it. Each lane's terms are
still added in their own order, so no value changes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from batchshade.jit.codegen.code import Operand, element_of, i32, number, numbers
from batchshade.jit.codegen.instructions import Instructions
from batchshade.lanes.graph import ZERO, Ask, Compound, If, Jump, Loop, Node, Statement, free_values, size, walk
from batchshade.lanes.rewrite import back_edge

_MIN_STATEMENTS = 150  # in a round; sharing it out costs about as much as these
_MIN_BUSY_SHARE = 0.7  # of the lanes; with fewer, the rounds are shared out


class Summation(NamedTuple):
    """`for (counter = 0; counter < rounds; ++counter) total = op(total, term);` for each of the totals."""

    counter: Node
    rounds: Node
    exit: Jump
    terms: dict[Node, tuple[str, Node]]  # the op and the term of each total
    round: list[Statement]  # what computes the terms
    reads: list[Node]  # the varying values from outside that it reads


def summations_in(body: Sequence[Statement], varying: Container[Node]) -> dict[Loop, Summation]:
    loops = (each for each in walk(body) if isinstance(each, Loop) and size(each.body) >= _MIN_STATEMENTS)
    return {loop: found for loop in loops if (found := _summation(loop, varying))}


def _summation(loop: Loop, varying: Container[Node]) -> Summation | None:
    following, exits = back_edge(loop), [each for each in loop.body if isinstance(each, Compound) and each.escapes]
    if following is None or loop.arrays or len(exits) != 1 or not isinstance(test := exits[0], If):
        return None
    (leaving,), exit_ = test.args, test.body[0]
    if not isinstance(exit_, Jump) or leaving.op != "not" or leaving.args[0].op != "lt":
        return None
    (counter, count), steps = leaving.args[0].args, dict(zip(loop.results, following, strict=True))
    outside, step = free_values(loop), steps.pop(counter, counter)
    counts_up = step.op == "add" and step.args[0] is counter and step.args[1].op == "const" and step.args[1].data == 1
    if not counts_up or loop.args[loop.results.index(counter)] is not ZERO["i"] or count not in outside:
        return None
    uses = Counter(arg for each in walk(loop.body) if each is not exit_ for arg in each.args)
    terms = {
        total: (step.op, step.args[step.args[0] is total])
        for total, step in steps.items()
        if step.op == ("add" if total.kind == "f" else "max") and total in step.args and uses[total] == uses[step] == 1
    }
    is_sum = len(terms) == len(steps) and all(arg in steps or arg in outside for arg in exit_.args)
    if not is_sum or count not in varying or any(isinstance(each, Ask) for each in walk(loop.body)):
        return None
    round_ = [each for each in loop.body[:-1] if each is not test and each not in steps.values()]
    read = dict.fromkeys([*(arg for each in walk(round_) for arg in each.args), *(term for _, term in terms.values())])
    return Summation(
        counter, count, exit_, terms, round_, [each for each in read if each in outside and each in varying]
    )


def is_worth_sharing(code: Instructions, left: Operand) -> Operand:
    """`left` is the number of rounds that each lane has yet to do."""
    busy = code.call(
        f"llvm.vector.reduce.add.v{code.module.width}i32", "i32", code.intrinsic("smin", left, _all(left, 1))
    )
    has_idle_lanes = code.compare("slt", busy, round(_MIN_BUSY_SHARE * code.module.width))
    return code.binary("and", has_idle_lanes, code.any(code.truth(code.compare("sgt", left, 1))))


class Shares(NamedTuple):
    owner: Operand  # the lane whose round each lane does
    ahead: Operand  # how many of the owner's rounds other lanes do before that one
    is_busy: Operand
    taken: Operand  # how many of each lane's own rounds are being done


def share_out(code: Instructions, left: Operand) -> Shares:
    """The first rounds of the list in which those of each lane follow those of the lane before it."""
    width, zero = code.module.width, _all(left, 0)
    lanes, left = numbers("i32", range(width)), code.intrinsic("smin", left, _all(left, width))
    ends, shift = left, 1
    while shift < width:
        ends, shift = (
            code.binary("add", ends, code.shuffle(zero, ends, range(width - shift, 2 * width - shift))),
            2 * shift,
        )
    starts, staged, owner = code.binary("sub", ends, left), code.staged(ends), zero
    for lane in range(width - 1):
        end = code.widened(code.load("i32", code.at(staged, "i32", lane), "volatile"))
        owner = code.binary("sub", owner, code.cast("sext", code.compare("sle", end, lanes), "i32"))
    room = code.intrinsic("smax", code.binary("sub", _all(left, width), starts), zero)
    return Shares(
        owner,
        code.binary("sub", lanes, code.from_lanes(starts, owner)),
        code.truth(code.compare("slt", lanes, code.widened(code.lane(ends, i32(width - 1))))),
        code.intrinsic("smin", left, room),
    )


def add_to_owners(code: Instructions, terms: Sequence[tuple[str, Operand, Operand]], owner: Operand) -> None:
    """Each term comes with its op and the slot of its total. Idle lanes' owner is past the slots' ends."""
    width, owners = code.module.width, code.staged(owner)
    totals = [code.slot(term.type, 2) for _, term, _ in terms]
    staged = [code.staged(term) for _, term, _ in terms]
    for (_, term, slot), total in zip(terms, totals, strict=True):
        code.store(code.load(term.type, slot), total)
        code.store(_all(term, 0), code.at(total, term.type, 1))

    def add(lane: Operand) -> None:
        whose = code.load("i32", code.at(owners, "i32", lane))
        for (op, term, _), total, values in zip(terms, totals, staged, strict=True):
            element = element_of(term.type)
            place, value = code.at(total, element, whose), code.load(element, code.at(values, element, lane))
            code.store(code.primitive(op, [code.load(element, place), value], [None, None]), place)

    code.repeat(i32(width), add)
    for (_, term, slot), total in zip(terms, totals, strict=True):
        code.store(code.load(term.type, total), slot)


def _all(like: Operand, value: int) -> Operand:
    return number(like.type, value)
