"""Emits a function's control flow, for a packet of lanes at a time.

Uniform values are scalars and uniform branches are real branches. Under a varying branch a mask says which lanes are
active. The others go on computing garbage, which is harmless, as every primitive is safe on any input; only a jump
blends, into its target's results. Running with an empty mask is safe everywhere but round a loop, so any other test
for one is there to save time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from batchshade.jit.codegen.abi import Resources, Word
from batchshade.jit.codegen.code import Module, Operand, i64, number
from batchshade.jit.codegen.emit_values import BLOCK, ValueEmitter
from batchshade.jit.codegen.libraries import library_for, struct_of
from batchshade.jit.codegen.parking import Stretch, Stretches
from batchshade.jit.codegen.queues import Queues, Slot
from batchshade.jit.codegen.sums import Summation, add_to_owners, is_worth_sharing, share_out
from batchshade.lanes.builder import LOCAL_MEMORY_OPS
from batchshade.lanes.graph import (
    Ask,
    Call,
    Compound,
    Function,
    If,
    Jump,
    Loop,
    Node,
    Scope,
    Statement,
    defined_by,
    free_values,
    walk,
)
from batchshade.lanes.graph import size as statement_count

WORTH_A_TEST = 10  # statements; a shorter stretch runs even if no lane needs it
_ROUNDS_A_CHARGE = 256
_MAX_LOOPS_COUNTED_FAST = 30
_MAX_ACCESSES_IN_A_BLOCK = 40  # LLVM's time on a basic block grows with their square


@dataclass
class _Target:
    label: str
    slots: list[Operand]
    mask: Operand  # a slot: the lanes that have arrived
    loops_around: int
    reached: bool = False


class Emitter(ValueEmitter):
    parks_lanes = True

    def __init__(
        self, module: Module, resources: Resources, function: Function, varying_params: Sequence[Node]
    ) -> None:
        super().__init__(module, resources, function, varying_params)
        self.may_give_up = False  # in a library function, which then returns nothing of use
        self.pause = self.code.label()
        self._targets: dict[Compound, _Target] = {}
        self._resume = self.pause  # where the nearest lanes are waiting, for when the active ones run out
        self._rounds: Operand | None = None
        self._counted_loops = 0
        self._may_be_empty = False
        self._depth = 0
        places = [each.data for each in walk(function.body) if isinstance(each, Node) and each.op == "park"]
        self.queues = Queues(self.code, places) if places else None
        self._kept = {value for place in places for value in place.values}
        self._waiting: list[Slot] = []  # the masks and results of lanes that are not here, and will go on later
        if places:
            self._rows = {node: row for node, row in self._rows.items() if self._kept.isdisjoint(row.places)}

    def body(self) -> bool:
        """False if the function never ends."""
        self._keep(self.function.params)
        self._block(self.function.body)
        return not (self.function.body and isinstance(self.function.body[-1], Loop))

    def _block(self, block: Sequence[Statement]) -> None:
        for index, statement in enumerate(block):
            if self._may_be_empty and (_is_costly(block, index) or _needs_a_lane([statement])):
                self._stop_if_empty()
            self._split_if_long()
            if self._is_invariant(statement):
                self._hoist(statement)
            else:
                self._statement(statement)
                self._keep(defined_by(statement))

    def _keep(self, nodes: Sequence[Node]) -> None:
        """A resumed packet has not been through the code that computed these, so they are read from slots."""
        for node in nodes:
            if node in self._kept and node not in self.invariant:
                self.homes[node] = self.code.staged(self.values[node])

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Node(op="park"):
                assert self.queues
                homes = [(self._type(each), self.homes[each]) for each in statement.data.values if each in self.homes]
                self.values[statement], self.mask = self.queues.park_or_go_on(
                    statement.data, self.operand(statement.args[0]), self.mask, homes, self._waiting
                )
            case Node():
                self.values[statement] = self._node(statement)
            case Call():
                self._call(statement)
            case Ask():
                self._foreign(statement)
            case Jump():
                self._jump(statement)
            case If():
                self._branch(statement)
            case Scope():
                self._scope(statement)
            case Loop() if statement in self.summations:
                self._summation(statement, self.summations[statement])
            case Loop():
                self._loop(statement)

    def _is_invariant(self, statement: Statement) -> bool:
        if self.code.lines is self.before or isinstance(statement, Jump | If | Loop):
            return False
        if isinstance(statement, Node) and (statement.op in LOCAL_MEMORY_OPS or statement.op == "park"):
            return False
        reads: Sequence[Node] | set[Node] = statement.args
        if isinstance(statement, Scope):
            if statement.escapes or statement.may_not_end or statement.arrays:
                return False
            reads = free_values(statement)
        if not all(node.op == "const" or node in self.invariant for node in reads):
            return False
        return not self._depth or not _needs_a_lane([statement])

    def _hoist(self, statement: Statement) -> None:
        state = self.mask, self._may_be_empty
        self.mask, self._may_be_empty = self.all_on, False
        with self.code.writing_to(self.before):
            self._split_if_long()
            self._statement(statement)
        self.invariant.update((statement,) if isinstance(statement, Node) else statement.results)  # type: ignore[attr-defined]
        self.mask, self._may_be_empty = state

    def _split_if_long(self) -> None:
        """With a test that LLVM cannot remove."""
        if self.code.accesses_in_block > _MAX_ACCESSES_IN_A_BLOCK:
            self.pause_unless_fuelled()

    def pause_unless_fuelled(self) -> None:
        fuel = self.code.load("i64", self.word(Word.FUEL), "volatile")
        self.code.continue_if(self.code.compare("sge", fuel, 0), self.pause, likely=True)

    def _stop_if_empty(self) -> None:
        self.code.continue_if(self.code.any(self.mask), self._resume)
        self._may_be_empty = False

    def _nested(self, block: Sequence[Statement], resume: str, *waiting: Slot) -> None:
        outer = self._resume, self._waiting
        self._resume, self._waiting = resume, [*self._waiting, *waiting]
        self._depth += 1
        self._block(block)
        self._agreed.clear()
        self._depth -= 1
        self._resume, self._waiting = outer

    def _branch(self, branch: If) -> None:
        code, condition, onward = self.code, self.operand(branch.args[0]), self.code.label()
        mask, may_be_empty = self.mask, self._may_be_empty
        if branch.args[0] in self.varying:
            self.mask, self._may_be_empty = code.binary("and", mask, condition), True
            staying = code.binary("and", mask, code.binary("xor", condition, -1))
            if len(branch.body) == 1 and isinstance(jump := branch.body[0], Jump):
                # Lanes that stay will write the results again, or never read them, so the blend need not wait.
                self._jump_masked(jump, mask, onward)
            else:
                self._nested(branch.body, onward, (staying.type, waiting := code.staged(staying)))
                code.place(onward)
                staying = code.load(staying.type, waiting)
                code.goto(onward := code.label())
            mask, may_be_empty = staying, True
        else:
            code.continue_if(condition, onward)
            self._nested(branch.body, self._resume)
        code.place(onward)
        self.mask, self._may_be_empty = mask, may_be_empty

    def _open(self, compound: Compound) -> _Target:
        slots = [self.code.slot(self._type(result)) for result in compound.results]
        self._targets[compound] = _Target(self.code.label(), slots, self.code.slot(self.mask.type), self._loops)
        return self._targets[compound]

    def _arrive(self, compound: Compound) -> None:
        target = self._targets[compound]
        self.code.place(target.label)
        for result, slot in zip(compound.results, target.slots, strict=True):
            self.values[result] = self.code.load(self._type(result), slot)
        if any(outer in self.divergent for outer in compound.escapes):
            self.mask, self._may_be_empty = self.code.load(self.mask.type, target.mask), True

    def _scope(self, scope: Scope) -> None:
        code, target, entry = self.code, self._open(scope), (self.mask, self._may_be_empty)
        waiting = [(self.mask.type, target.mask), *zip(map(self._type, scope.results), target.slots, strict=True)]
        if scope in self.divergent:
            for type_, slot in waiting:
                code.store(number(type_, 0), slot)
            self._nested(scope.body, target.label, *waiting)
        else:
            self._nested(scope.body, self._resume)
        self.mask, self._may_be_empty = entry
        self._arrive(scope)

    def _loop(self, loop: Loop) -> None:
        self._open(loop)
        self._go(loop, loop.args)
        self._arrive(loop)
        self._keep(loop.results)
        self._may_be_empty = False
        self._loops += 1
        self._nested(loop.body, self._resume)
        self._loops -= 1

    def _summation(self, loop: Loop, summation: Summation) -> None:
        """Each turn, the lanes do their own next rounds, or else those that `share_out` gives them."""
        code, mask, outer = self.code, self.mask, {node: self.operand(node) for node in summation.reads}
        homes, self.homes = self.homes, {node: home for node, home in self.homes.items() if node not in outer}
        slots = {
            node: code.staged(self.operand(first, True)) for node, first in zip(loop.results, loop.args, strict=True)
        }
        zero, top, end = code.constant("i", 0, True), code.label(), code.label()
        count = code.blend(mask, code.intrinsic("smax", self.operand(summation.rounds), zero), zero)
        code.goto(top)
        code.place(top)
        done = code.load(zero.type, slots[summation.counter])
        left = code.binary("sub", count, done)
        code.continue_if(code.any(has_rounds := code.truth(code.compare("sgt", left, 0))), end)
        own = [has_rounds, done, *outer.values()]
        given, owner = [code.staged(each) for each in own], code.staged(zero)

        def share() -> None:
            shares = share_out(code, left)
            number_ = code.binary("add", code.from_lanes(done, shares.owner), shares.ahead)
            values = [shares.is_busy, number_, *(code.from_lanes(each, shares.owner) for each in outer.values())]
            for value, slot in zip(values, given, strict=True):
                code.store(value, slot)
            code.store(code.blend(shares.is_busy, shares.owner, code.constant("i", self.width, True)), owner)
            code.store(code.binary("add", done, shares.taken), slots[summation.counter])

        code.store(code.blend(has_rounds, code.binary("add", done, 1), done), slots[summation.counter])
        code.either(is_shared := is_worth_sharing(code, left), share)
        self.mask, *values = (code.load(each.type, slot) for each, slot in zip(own, given, strict=True))
        self.values.update(zip((summation.counter, *outer), values, strict=True))
        self._may_be_empty, self._loops = False, self._loops + 1
        self._agreed.clear()
        self._nested(summation.round, self._resume)
        terms = [(op, self.operand(term, True), slots[total]) for total, (op, term) in summation.terms.items()]

        def add_own() -> None:
            for op, term, slot in terms:
                total = code.load(term.type, slot)
                code.store(code.blend(has_rounds, code.primitive(op, [total, term], [None, None]), total), slot)

        code.either(is_shared, lambda: add_to_owners(code, terms, code.load(zero.type, owner)), add_own)
        self._spend_fuel()
        code.goto(top)
        code.place(end)
        self.mask, self._loops, self.homes = mask, self._loops - 1, homes
        self.values.update(outer | {total: code.load(self._type(total), slots[total]) for total in summation.terms})
        self._jump(summation.exit)

    def _jump(self, jump: Jump) -> None:
        compound = jump.target
        if isinstance(compound, Loop):
            if self._may_be_empty:
                self._stop_if_empty()
            if isinstance(compound, Stretches):
                rounds = self.code.cast("zext", self.operand(compound.length), "i64")
                self.code.continue_if(self.code.compare("sge", self._charge(rounds), 0), self.pause, likely=True)
            elif not isinstance(compound, Stretch):
                self._spend_fuel()
        if compound in self.divergent:
            self._jump_masked(jump, self.mask, self._resume)
        else:
            self._go(compound, jump.args)

    def _jump_masked(self, jump: Jump, written: Operand, onward: str) -> None:
        code, target = self.code, self._targets[jump.target]
        is_first = not target.reached and self._loops == target.loops_around
        for arg, slot in zip(jump.args, target.slots, strict=True):
            value = self.operand(arg, True)
            code.store(value if is_first else code.blend(written, value, code.load(value.type, slot)), slot)
        code.store(code.binary("or", code.load(self.mask.type, target.mask), self.mask), target.mask)
        target.reached = True
        code.goto(onward)

    def _spend_fuel(self) -> None:
        """Counts rounds in a register, since a counter in memory would be the slowest chain of a short loop."""
        code = self.code
        if self._rounds is None:
            self._rounds = code.slot("i32")
            code.slots.append(f"store i32 0, {self._rounds}")
        self._counted_loops += 1
        # LLVM's time grows with the cube of the loops that share a counter in a register.
        how = "volatile" if self._counted_loops > _MAX_LOOPS_COUNTED_FAST else ""
        rounds = code.binary("add", code.load("i32", self._rounds, how), 1)
        code.store(rounds, self._rounds, how)
        onward, charge = code.label(), code.label()
        code.branch(
            code.compare("ne", code.binary("and", rounds, _ROUNDS_A_CHARGE - 1), 0), onward, charge, likely=True
        )
        code.place(charge)
        code.branch(code.compare("sge", self._charge(i64(_ROUNDS_A_CHARGE)), 0), onward, self.pause)
        code.place(onward)

    def _charge(self, rounds: Operand) -> Operand:
        """Gives the fuel left."""
        fuel = self.code.binary("sub", self.code.load("i64", self.word(Word.FUEL), "volatile"), rounds)
        self.code.store(fuel, self.word(Word.FUEL), "volatile")
        return fuel

    def _go(self, compound: Compound, args: Sequence[Node]) -> None:
        """Every lane that will get there goes now."""
        target = self._targets[compound]
        for arg, result, slot in zip(args, compound.results, target.slots, strict=True):
            self.code.store(self.operand(arg, result in self.varying), slot)
        self.code.store(self.mask, target.mask)
        self.code.goto(target.label)

    def _call(self, call: Call) -> None:
        code, varies = self.code, tuple(arg in self.varying for arg in call.args)
        assert call.function.linked
        library = library_for(call.function.linked, type(self), varies, code.module.target, self.width)
        args = BLOCK, self.mask, *map(self.operand, call.args), *self.resource_args(library.resources)
        returned, self.may_give_up = code.call_library(library.module, struct_of(library.results), *args), True
        for index, (result, type_) in enumerate(zip(call.results, library.results, strict=True)):
            value = code.value(type_, f"extractvalue {returned}, {index}")
            self.values[result] = code.widened(value) if result in self.varying else value


def _is_costly(block: Sequence[Statement], start: int) -> bool:
    """A record is short, but takes room on the tape."""
    if isinstance(first := block[start], Node) and first.op == "record":
        return True
    return statement_count(block[start : start + WORTH_A_TEST]) >= WORTH_A_TEST


def _needs_a_lane(block: Sequence[Statement]) -> bool:
    """A loop that no lane has reached may never end, and a foreign function may not expect garbage."""
    return any(
        isinstance(each, Loop | Ask) or (isinstance(each, Call) and _needs_a_lane(each.function.body))
        for each in walk(block)
    )
