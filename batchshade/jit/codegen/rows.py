"""Gathers of neighbouring words, as of a table's row. One load for each lane and a transpose are quicker."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from batchshade.jit.codegen.code import Module, Operand, i32, vector
from batchshade.jit.codegen.instructions import Instructions
from batchshade.jit.codegen.target import Target
from batchshade.lanes.graph import Compound, Node, Statement, walk

ROW_WORDS = 4
_MIN_WORDS = 3  # near one index; two gathers are as quick


class Row(NamedTuple):
    """Each member reads the word at `base`, plus `start`, plus its own place."""

    base: Node
    start: int
    places: dict[Node, int]


def rows_in(body: Sequence[Statement]) -> dict[Node, Row]:
    """The row of each gather that has one. Its members are all in one block, so the first can read for the rest."""
    rows: dict[Node, Row] = {}
    for block in [body, *(each.body for each in walk(body) if isinstance(each, Compound))]:
        offsets: dict[tuple[Hashable, Node], list[tuple[int, Node]]] = defaultdict(list)
        for node in block:
            if isinstance(node, Node) and node.op == "gather":
                index = node.args[0]
                is_shifted = index.op == "add" and index.args[1].op == "const"
                base, offset = (index.args[0], int(index.args[1].data)) if is_shifted else (index, 0)
                offsets[node.data, base].append((offset, node))
        for (_, base), members in offsets.items():
            if len(members) < _MIN_WORDS:
                continue
            row = None
            for offset, node in sorted(members, key=lambda member: member[0]):
                if row is None or offset >= row.start + ROW_WORDS:
                    row = Row(base, offset, {})
                row.places[node], rows[node] = offset - row.start, row
    return {node: row for node, row in rows.items() if len(row.places) > 1}


def read_rows(code: Instructions, words: Operand, length: Operand, index: Operand, mask: Operand) -> list[Operand]:
    """For each place in a row, what a gather of that word would give. It is a call, as LLVM is slow to compile it."""
    args = words, length, index, mask, (columns := code.slot(index.type, ROW_WORDS))
    code.call_library(_row_reader(code.module.target, code.module.width, *(arg.type for arg in args)), "i32", *args)
    return [code.load(index.type, code.at(columns, index.type, place)) for place in range(ROW_WORDS)]


@functools.cache
def _row_reader(target: Target, width: int, *types: str) -> Module:
    code, params = Instructions(Module(target, width)), [Operand(type_, f"%a{at}") for at, type_ in enumerate(types)]
    _read_into(code, *params)
    code.do("ret i32 0")
    code.finish(f"fastcc i32 @library({', '.join(map(str, params))})", code.lines)
    return code.module.as_library()


def _read_into(
    code: Instructions, words: Operand, length: Operand, index: Operand, mask: Operand, columns: Operand
) -> None:
    last = code.binary("sub", length, ROW_WORDS)
    inside = code.intrinsic("umin", index, code.widened(last))

    def by_words(place: Operand) -> None:
        at = code.binary("add", index, code.widened(place))
        at = code.intrinsic("umin", at, code.widened(code.binary("sub", length, 1)))
        code.store(code.gather("i32", words, at), code.at(columns, index.type, place))

    def by_rows() -> None:
        starts = code.slot(index.type)
        code.store(inside, starts, "volatile")  # reading lanes back from memory is cheaper than extracting them
        offsets = [code.load("i32", code.at(starts, "i32", lane), "volatile") for lane in range(code.module.width)]
        rows = [code.load(vector("i32", ROW_WORDS), code.at(words, "i32", offset)) for offset in offsets]
        for place, column in enumerate(_transposed(code, rows)):
            code.store(column, code.at(columns, index.type, place))

    is_outside = code.any(code.binary("and", code.truth(code.compare("ne", index, inside)), mask))
    is_outside = code.binary("or", is_outside, code.compare("slt", last, 0))
    code.either(is_outside, lambda: code.repeat(i32(ROW_WORDS), by_words), by_rows)


def _transposed(code: Instructions, rows: Sequence[Operand]) -> list[Operand]:
    def mixed(a: Operand, b: Operand, picks: Sequence[int]) -> Operand:
        """Within each four lanes, as processors do it. A pick of 4 or more is from `b`."""
        lanes = len(rows)
        return code.shuffle(a, b, [at + pick % 4 + pick // 4 * lanes for at in range(0, lanes, 4) for pick in picks])

    a, b, c, d = (code.joined(rows[first::4]) for first in range(4))
    halves = [(mixed(a, b, picks), mixed(c, d, picks)) for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [mixed(*half, picks) for half in halves for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]
