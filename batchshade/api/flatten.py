"""Closures from the tape to arrays, in compiled code, a packet of points at a time.

A point's closure becomes a list of entries: `entries[n, word, point]` for each n below `counts[point]`. Where the
points of a packet differ, each has entries of kind 0 to pass over. A `layer` becomes its top's entries, its own, and
its base's. Counting entries from 1, its argument is the last before its top, and its base's have it as `UNDER`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.api.intrinsics import (
    bits_of,
    compiled,
    equal,
    inlined,
    load,
    lowest_bit,
    masked,
    prefetch,
    product,
    ramp,
    store,
    words_at,
)
from batchshade.errors import InputError, did_you_mean
from batchshade.lanes.graph import Node
from batchshade.runtime.closures import Argument, Closures
from batchshade.runtime.tape import LANE_BITS, LANES, Field, Layout
from batchshade.stdlib.closures import Combination, Component
from batchshade.stdlib.interning import intern

Words = NDArray[np.int32]
Floats = NDArray[np.float32]

# The words of an entry. They are floats, but for int and string arguments, which keep their bits.
KIND, UNDER, WEIGHT, ARGUMENTS = 0, 1, 2, 5
ENTRY_WORDS = 32  # enough for any built-in closure
MAX_ENTRIES = 256

_PACKET, _ONE = (0,) * 16, (0,)
# A branch that is put off has a row for its closures, three for their weights, and one for what it is under.
_ROW = 4 * len(_PACKET)
_FRAME = 5 * _ROW
_SKIPPED, _SUM, _WEIGHTED = 0, -1, -2


def kind_of(name: str, closures: Closures | None = None) -> int:
    """The number that entries have for this closure. Those that a renderer adds follow the built-in ones."""
    names = list(closures or Closures())
    if name not in names:
        raise InputError(f"there is no closure '{name}'{did_you_mean(name, names)}")
    return 1 + names.index(name)


_LAYER = kind_of("layer")


def _scalars(layout: Layout) -> list[Any]:
    return [each.data.view(np.int32) if isinstance(each, Node) else each for each in layout.fields]


def arguments_of(layout: Layout, closures: Closures) -> list[tuple[Argument, list[Any]]]:
    """The declared arguments of a component, each with its scalars: a field of the record, or a constant's bits."""
    assert isinstance(layout.site, Component)
    declaration = closures.declaration(layout.site)
    assert declaration, "an unknown closure is null"
    declared, fields, found = len(declaration.signature.parameters) + len(declaration.options), _scalars(layout), []
    for argument in list(declaration.arguments(layout.site).values())[:declared]:
        dtype = np.float32 if argument.type.is_float_based else np.int32
        default = [dtype(intern(each) if isinstance(each, str) else each).view(np.int32) for each in argument.default]
        found.append((argument, default if argument.start is None else fields[argument.start :][: argument.type.size]))
    return found


def plans_of(layouts: Sequence[Layout], closures: Closures) -> Words:
    """Where each layout's plan starts, and the plans: a kind, whether it varies, a count, and two words a scalar.

    These are its offset in the record and whether it varies, or 0 and its value.
    """
    words = [0] * (len(layouts) + 1)
    for number, layout in enumerate(layouts):
        kind, scalars = _SKIPPED, []
        if isinstance(layout.site, Combination):
            kind, scalars = _SUM if layout.site is Combination.SUM else _WEIGHTED, _scalars(layout)
        elif isinstance(layout.site, Component) and closures.declaration(layout.site):
            kind = kind_of(layout.site.name, closures)
            scalars = [scalar for _, each in arguments_of(layout, closures) for scalar in each]
        words[number] = len(words)
        words += (kind, any(isinstance(each, Field) and each.is_varying for each in layout.fields), len(scalars))
        for each in scalars:
            words += (each.offset, each.is_varying) if isinstance(each, Field) else (0, each)
    return np.array(words, np.int32)


@inlined
def _field(lanes: Any, plans: Any, at: int, record: int, lane: int) -> Any:
    offset, other = plans[at], plans[at + 1]
    if offset and other:
        return load(lanes, record + 4 * (offset + lane))
    return ramp(lanes, words_at(record)[offset] if offset else other, 0)


@inlined
def _store_weight(address: int, step: int, live: int, red: Any, green: Any, blue: Any) -> None:
    store(address, masked(live, red))
    store(address + step, masked(live, green))
    store(address + 2 * step, masked(live, blue))


@compiled
def _walk(
    lanes: Any, tape: int, plans_at: int, width: int, roots: int, entries: int, room: Any, steps: Any, stack: int
) -> Any:
    """One packet's trees. Gives its number of entries, or -1 if they do not fit or its lanes are out of place."""
    plans, every, step = words_at(plans_at), (1 << len(lanes)) - 1, steps[1]
    closures, null, under, count, frame = load(lanes, roots), ramp(lanes, 0, 0), 0, 0, stack
    red = green = blue = ramp(lanes, bits_of(1), 0)
    while True:
        live, kind, scalars, before_top = every & ~equal(closures, null), _LAYER, 1, -1
        if not live:
            if frame == stack:
                return count
            frame -= _FRAME
            closures, under, before_top = (
                load(lanes, frame),
                words_at(frame + 4 * _ROW)[0],
                words_at(frame + 4 * _ROW)[1],
            )
            red, green, blue = load(lanes, frame + _ROW), load(lanes, frame + 2 * _ROW), load(lanes, frame + 3 * _ROW)
            live = every & ~equal(closures, null)
            if before_top < 0 or not live:
                continue
        at = record = lane = 0
        if before_top < 0:
            if frame >= stack + MAX_ENTRIES * _FRAME:
                return -1
            leader = lowest_bit(live)
            handle = words_at(store(frame, closures))[leader]
            record, lane = tape + 4 * (handle >> LANE_BITS), (handle & LANES - 1) - leader
            plan = plans[words_at(record)[0]]
            kind, varies, scalars, at = plans[plan], plans[plan + 1], plans[plan + 2], plan + 3
            if varies and not 0 <= lane <= width - len(lanes):
                return -1
            # The lanes that share the leader's record go on. The others are put off, and so is a second operand.
            same = equal(closures, ramp(lanes, handle - leader * varies, varies))
            for later in range(same == live, 1 + (kind in (_SUM, _LAYER))):
                store(
                    frame,
                    masked(same, _field(lanes, plans, at + 2, record, lane)) if later else masked(~same, closures),
                )
                _store_weight(frame + _ROW, _ROW, every, red, green, blue)
                notes, frame = words_at(frame + 4 * _ROW), frame + _FRAME
                notes[0], notes[1] = under, count if later and kind == _LAYER else -1
            if kind == _WEIGHTED:
                red = product(red, _field(lanes, plans, at + 2, record, lane))
                green = product(green, _field(lanes, plans, at + 4, record, lane))
                blue = product(blue, _field(lanes, plans, at + 6, record, lane))
            is_inner = kind < 0 or kind == _LAYER
            closures, live = masked(same, _field(lanes, plans, at, record, lane)) if is_inner else null, same
            if is_inner or kind == _SKIPPED:
                continue
        if count == room[0] or ARGUMENTS + scalars > room[1]:
            return -1
        entry, count = entries + count * steps[0], count + 1
        for word in range(ARGUMENTS + scalars if len(lanes) > 1 else 0):
            prefetch(entry + word * step + 2 * _ROW)
        store(entry + KIND * step, masked(live, ramp(lanes, bits_of(kind), 0)))
        store(entry + UNDER * step, ramp(lanes, bits_of(under), 0))
        _store_weight(entry + WEIGHT * step, step, live, red, green, blue)
        if before_top >= 0:
            store(entry + ARGUMENTS * step, ramp(lanes, bits_of(before_top), 0))
            under = count
        else:
            for scalar in range(scalars):
                store(entry + (ARGUMENTS + scalar) * step, _field(lanes, plans, at + 2 * scalar, record, lane))


@compiled
def flatten_tape(
    tape: int, plans: int, width: int, closures: Words, start: int, stop: int, entries: Floats, counts: Words
) -> Any:
    """From the addresses of a tape and its plans. `width` is that of the kernel that wrote it, or else 0."""
    if not (0 <= start <= stop <= min(len(closures), len(counts), entries.shape[2]) and entries.strides[2] == 4):
        raise ValueError("the closures, the float32 entries and the counts must each reach to `stop`")
    memory, packet = np.empty((MAX_ENTRIES + 2) * _FRAME, np.uint8), len(_PACKET)
    stack, room, steps = np.int64(memory.ctypes.data), entries.shape, entries.strides
    is_plain = closures.strides[0] == 4
    while start < stop:
        roots, first = (
            np.int64(closures.ctypes.data) + start * closures.strides[0],
            np.int64(entries.ctypes.data) + 4 * start,
        )
        count = -1
        if is_plain and min(width, stop - start) >= packet:
            count = _walk(_PACKET, tape, plans, width, roots, first, room, steps, stack)
        for lane in range(min(packet, stop - start)):
            own = count
            if count < 0:
                own = _walk(
                    _ONE, tape, plans, LANES, roots + lane * closures.strides[0], first + 4 * lane, room, steps, stack
                )
                if own < 0:
                    return False
            counts[start + lane] = own
        start += packet
    return len(memory) > 0  # which keeps it alive while its address is in use
