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


class Memo:
    """Immutable, so that threads can share it. Word 0 is the mask of slots; a slot is a flag, a key and an answer."""

    def __init__(self, rows: Words | None = None, key_length: int = 0) -> None:
        self.rows = np.empty((0, 0), np.int32) if rows is None else rows
        self.strings: Held = {}
        if rows is None:
            self.words = np.zeros(2, np.int32)
            return
        capacity = 1 << (2 * len(rows)).bit_length()
        self.words = np.zeros(1 + capacity * (1 + rows.shape[1]), np.int32)
        self.words[0] = capacity - 1
        slots, owner = self.words[1:].reshape(capacity, -1), np.empty(capacity, np.intp)
        pending, at = np.arange(len(rows)), _hash(np.zeros(len(rows), np.int32), rows.T[:key_length])
        while len(pending):
            at &= capacity - 1
            owner[at] = pending
            placed = (owner[at] == pending) & (slots[at, 0] == 0)
            slots[at[placed], 0], slots[at[placed], 1:] = 1, rows[pending[placed]]
            pending, at = pending[~placed], at[~placed] + 1

    def __len__(self) -> int:
        return len(self.rows)

    def extended(self, keys: Sequence[Any], answers: Sequence[Any]) -> Memo:
        rows = np.stack([column.view(np.int32) for column in np.broadcast_arrays(*keys, *answers)], axis=-1)
        return Memo(np.vstack([self.rows, rows] if len(self) else [rows]), len(keys))


def _hash(seed: Any, keys: Any) -> Any:
    """On lane values and on NumPy arrays alike."""
    for key in keys:
        seed = (seed ^ key) * 0x2C1B3C6D
        seed = seed ^ (seed >> 15)
    return seed


def memo_buffer(service: Service) -> Buffer:
    return Buffer("memo", supplied_by_the_launch, (service,))


def supplied_by_the_launch(host: Any, service: Service) -> Words:
    raise AssertionError("each launch has tables of its own")


def recalled(service: Service, args: Sequence[Node], on_miss: Callable[[], object]) -> list[Node]:
    table = memo_buffer(service)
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
