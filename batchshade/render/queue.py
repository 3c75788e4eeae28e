"""Sorts a wave's live rays into a queue for each look and ray type."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.api.intrinsics import compiled
from batchshade.render.records import DEAD, NOTHING

Ints = NDArray[np.int32]

# A look's queues. Queue n has the ray type `1 << n >> 1`, so the first has none.
QUEUES = 7
_QUEUE_OF_KIND = np.array([kind.bit_length() for kind in range(1 << QUEUES - 1)], np.int32)
DROPPED = -1  # the look of a miss that can bring no light


@compiled
def enqueue(
    looks: Ints, missed: int, primitives: Ints, kinds: Ints, count: int, keys: Ints, order: Ints, ends: Ints
) -> Any:
    """A stable counting sort. Queue n is then `order[ends[n - 1] : ends[n]]`. Gives the number of rays queued."""
    last = len(ends) - 1  # takes the rays that go no further
    for queue in range(len(ends)):
        ends[queue] = 0
    for ray in range(count):
        primitive, kind = primitives[ray], kinds[ray]
        look = looks[np.uint32(max(primitive, 0))]
        look = missed if primitive == NOTHING else look
        key = look * QUEUES + _QUEUE_OF_KIND[np.uint32(max(kind, 0))]
        keys[ray] = key = last if (kind == DEAD) | (look == DROPPED) else key
        ends[np.uint32(key)] += 1
    total = 0
    for queue in range(len(ends)):
        ends[queue], total = total, total + ends[queue]
    for ray in range(count):
        key = np.uint32(keys[ray])
        order[np.uint32(ends[key])] = ray
        ends[key] += 1
    return ends[last - 1]
