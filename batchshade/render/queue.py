"""Sorts a wave's live rays into a queue for each look and ray type."""

from __future__ import annotations

from batchshade.jit.codegen.routine_values import Ints, lowest_bit
from batchshade.jit.compile.machine_code import Routine
from batchshade.render.records import DEAD, NOTHING

# A look's queues. Queue n has the ray type `1 << n >> 1`, so the first has none.
QUEUES = 7
DROPPED = -1  # the look of a miss that can bring no light


@Routine
def enqueue(
    looks: Ints, missed: int, primitives: Ints, kinds: Ints, count: int, keys: Ints, order: Ints, ends: Ints, last: int
) -> int:
    """A stable counting sort. Queue n is then `order[ends[n - 1] : ends[n]]`. Gives the number of rays queued.

    The `last` queue takes the rays that go no further.
    """
    for queue in range(last + 1):
        ends[queue] = 0
    for ray in range(count):
        primitive, kind = primitives[ray], kinds[ray]
        look = missed if primitive == NOTHING else looks[max(primitive, 0)]
        key = look * QUEUES + lowest_bit(2 * kind | (kind == 0))
        keys[ray] = key = last if (kind == DEAD) | (look == DROPPED) else key
        ends[key] += 1
    total = 0
    for queue in range(last + 1):
        ends[queue], total = total, total + ends[queue]
    for ray in range(count):
        end = ends[keys[ray] :]
        place = end[0]
        order[place], end[0] = ray, place + 1
    return int(ends[last - 1])
