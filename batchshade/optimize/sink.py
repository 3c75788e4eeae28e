"""Moves work down to the branch that needs it. This is what keeps a layer lazy, and it speeds up plain code too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from batchshade.lanes.graph import (
    Compound,
    Function,
    If,
    Jump,
    LocalArray,
    Node,
    Scope,
    Statement,
    arrays_in,
    defined_by,
    size,
)

# Moving work down can keep its inputs alive instead of its result, as with the sums of an unrolled loop.
_WORK_FOR_EACH_VALUE_KEPT = 4
# A place in a block: before, at or inside the statement with an index.
_BEFORE, _AT, _INSIDE = range(3)
_Place = tuple[int, int]
_Value = Node | LocalArray


def sink(function: Function) -> Function:
    """Reorders the function's own statements."""
    function.body = _Sinker().block(function.body, function.results)
    return function


class _Sinker:
    def __init__(self) -> None:
        self._read_inside: dict[Compound, set[_Value]] = {}

    def block(self, block: list[Statement], results: Sequence[Node] = ()) -> list[Statement]:
        if not any(isinstance(statement, Compound) for statement in block):
            return block
        banned: set[_Place] = set()
        while True:
            moves, needed_at = self._moves(block, results, banned)
            poor = {place for place, moved in moves.items() if not self._pays(place, moved, needed_at)}
            if not poor:
                break
            banned |= poor
        gone = {statement for moved in moves.values() for statement in moved}
        reordered: list[Statement] = []
        for index, statement in enumerate(block):
            reordered += moves.get((index, _BEFORE), ())
            if isinstance(statement, Compound):
                statement.body[:0] = moves.get((index, _INSIDE), ())
            if statement not in gone:
                reordered.append(statement)
        for statement in reordered:
            if isinstance(statement, Compound):
                self._read_inside.pop(statement, None)
                statement.body = self.block(statement.body)
        return reordered

    def _moves(
        self, block: list[Statement], results: Sequence[Node], banned: set[_Place]
    ) -> tuple[dict[_Place, list[Statement]], dict[_Value, _Place]]:
        """The statements that go to each place, in order, and the last place where each value is needed."""
        first_use: dict[_Value, _Place] = dict.fromkeys(results, (len(block), _AT))
        last_use = dict(first_use)
        own_arrays = {each.data for each in block if isinstance(each, Node) and each.op == "clear"}
        after_exit = [0]  # for each index, where the code starts that follows the last chance to leave before it
        for index, statement in enumerate(block):
            leaves = isinstance(statement, Compound) and statement.escapes
            after_exit.append(index + 1 if leaves else after_exit[-1])

        def use(nodes: Iterable[_Value], place: _Place) -> None:
            for node in nodes:
                other = first_use.setdefault(node, place)
                if other != place:
                    index, where = min(other, place)
                    first_use[node] = index, min(where, _AT)
                last_use[node] = max(last_use.get(node, place), place)

        placed: dict[_Value, _Place] = {}
        destinations: dict[Statement, _Place] = {}
        for index in reversed(range(len(block))):
            statement = block[index]
            if _is_note(statement):
                continue
            uses = [first_use[node] for node in _written(statement) if node in first_use]
            if uses and _is_movable(statement, own_arrays):
                first, where = min(uses)
                inside = where == _INSIDE and len(set(uses)) == 1 and block[first] not in destinations
                options = [(first, _INSIDE)] * inside + [(after_exit[first], _BEFORE)] * (after_exit[first] > index)
                if place := next((option for option in options if option not in banned), None):
                    destinations[statement] = place
                    placed.update(dict.fromkeys(defined_by(statement), place))
                    use(self._reads(statement), place)
                    continue
            use(statement.args, (index, _AT))
            if isinstance(statement, Compound):
                use(self._inside(statement), (index, _INSIDE))
                use(self._always_read(statement), (index, _AT))
            else:
                use(arrays_in(statement), (index, _AT))
        moves: dict[_Place, list[Statement]] = defaultdict(list)
        for statement in block:
            if place := placed.get(statement.args[0]) if _is_note(statement) else destinations.get(statement):
                moves[place].append(statement)
        return moves, last_use

    def _pays(self, place: _Place, moved: list[Statement], last_use: dict[_Value, _Place]) -> bool:
        defined = {node for statement in moved for node in defined_by(statement)}
        read = {node for statement in moved for node in self._reads(statement) if isinstance(node, Node)}
        kept = sum(node.serial > 0 and last_use.get(node, place) <= place for node in read - defined)
        return size(moved) >= _WORK_FOR_EACH_VALUE_KEPT * (kept - max(1, len(defined - read)))

    def _reads(self, statement: Statement) -> set[_Value]:
        return {
            *statement.args,
            *(self._inside(statement) if isinstance(statement, Compound) else arrays_in(statement)),
        }

    def _always_read(self, statement: Statement) -> set[_Value]:
        """Values that would gain nothing from moving into the statement."""
        if not isinstance(statement, Scope):
            return set(statement.args) if isinstance(statement, If) else self._reads(statement)
        first, *rest = statement.body
        return self._always_read(first) | (self._reads(first) & set().union(*map(self._reads, rest)))

    def _inside(self, compound: Compound) -> set[_Value]:
        """The outer values that its body reads."""
        if compound not in self._read_inside:
            read = set().union(*map(self._reads, compound.body))
            read.difference_update(compound.results, *map(defined_by, compound.body))
            self._read_inside[compound] = read
        return self._read_inside[compound]


def _is_note(statement: Statement) -> bool:
    return isinstance(statement, Node) and statement.op == "note"


def _is_movable(statement: Statement, own_arrays: set[LocalArray]) -> bool:
    """An array of an outer block may be read after a jump out of this one, so its accesses stay where they are."""
    if isinstance(statement, Compound) and (statement.escapes or statement.may_not_end):
        return False
    return not isinstance(statement, If | Jump) and own_arrays.issuperset(arrays_in(statement))


def _written(statement: Statement) -> tuple[_Value, ...]:
    """Each access counts as reading and writing the whole array, which keeps them in order."""
    return (*defined_by(statement), *arrays_in(statement))
