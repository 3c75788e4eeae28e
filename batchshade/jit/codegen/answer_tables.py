"""Answers that a kernel has been given, in hash tables that it looks up without calling Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.lanes import Buffer, Int, Service, any_of, gather, loop
from batchshade.lanes.graph import Node
from batchshade.lanes.values import Float, current_builder
from batchshade.stdlib.interning import Held

Words = NDArray[np.int32]


class AnswerTable:
    """Word 0 is the mask of slots; a slot is a flag, a key and an answer. One that threads share must not change."""

    def __init__(self, words: Words | None = None, count: int = 0) -> None:
        self.words, self.count = np.zeros(2, np.int32) if words is None else words, count
        self.strings: Held = {}
        self.is_shared = words is None

    def extended(self, rows: Words, key_length: int) -> AnswerTable:
        """With these rows too: the same table, if it is not shared and has room."""
        count, table = self.count + len(rows), self
        if self.is_shared or 2 * count > self.words[0]:
            capacity = 1 << (2 * count).bit_length()
            table = AnswerTable(np.zeros(1 + capacity * (1 + rows.shape[1]), np.int32))
            table.words[0], table.strings = capacity - 1, dict(self.strings)
            if self.count:
                rows = np.vstack([self._slots[self._slots[:, 0] != 0, 1:], rows])
        slots, owner = table._slots, np.empty(len(table._slots), np.intp)
        pending, at = np.arange(len(rows)), _hash(np.zeros(len(rows), np.int32), rows.T[:key_length])
        while len(pending):
            at &= len(slots) - 1
            owner[at] = pending
            placed = (owner[at] == pending) & (slots[at, 0] == 0)
            slots[at[placed], 0], slots[at[placed], 1:] = 1, rows[pending[placed]]
            pending, at = pending[~placed], at[~placed] + 1
        table.count = count
        return table

    @property
    def _slots(self) -> Words:
        return self.words[1:].reshape(self.words[0] + 1, -1)


def _hash(seed: Any, keys: Any) -> Any:
    """On lane values and on NumPy arrays alike."""
    for key in keys:
        seed = (seed ^ key) * 0x2C1B3C6D
        seed = seed ^ (seed >> 15)
    return seed


def _buffer_of(service: Service) -> Buffer:
    return Buffer("table", supplied_by_the_launch, (service,))


def supplied_by_the_launch(host: Any, service: Service) -> Words:
    raise AssertionError("each launch has tables of its own")


def looked_up(service: Service, args: Sequence[Node], on_miss: Callable[[], object]) -> list[Node]:
    table = _buffer_of(service)
    keys = [Float(arg).bits if arg.kind == "f" else Int(arg) for arg in args]
    mask, length = gather(table, Int.of(0)), 1 + len(keys) + len(service.results)

    def word(slot: Int, index: int) -> Any:
        return gather(table, (slot & mask) * length + (1 + index))

    def holds_another(slot: Int) -> Any:
        return (word(slot, 0) != 0) & any_of(word(slot, 1 + index) != key for index, key in enumerate(keys))

    slot = loop(holds_another, lambda slot: slot + 1, _hash(Int.of(0), keys))
    current_builder().when((word(slot, 0) == 0).node, on_miss)
    answers = [word(slot, 1 + len(keys) + index) for index in range(len(service.results))]
    return [
        (each.as_float() if kind == "f" else each).node for each, kind in zip(answers, service.results, strict=True)
    ]
