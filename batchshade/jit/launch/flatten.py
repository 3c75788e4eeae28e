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

from batchshade.errors import InputError, did_you_mean
from batchshade.jit.codegen.routine_values import (
    Floats,
    Ints,
    as_floats,
    lane_bits,
    lane_numbers,
    load,
    local,
    lowest_bit,
    prefetch,
    spread,
    store,
)
from batchshade.jit.compile.machine_code import Routine
from batchshade.lanes.graph import Node
from batchshade.runtime.closures import Argument, Closures
from batchshade.runtime.tape import LANE_BITS, LANES, Field, Layout
from batchshade.stdlib.closures import Combination, Component
from batchshade.stdlib.interning import intern

# The words of an entry. They are floats, but for int and string arguments, which keep their bits.
KIND, UNDER, WEIGHT, ARGUMENTS = 0, 1, 2, 5
ENTRY_WORDS = 32  # enough for any built-in closure
MAX_ENTRIES = 256

_PACKET = 16
# A branch that is put off has a row for its closures, three for their weights, and one for what it is under.
_FRAME = 5 * _PACKET
_CHANNELS = range(3)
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


def plans_of(layouts: Sequence[Layout], closures: Closures) -> NDArray[np.int32]:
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


def _field(lanes: int, scalar: Ints, record: Ints, lane: int) -> Any:
    """`scalar` is two words of a plan."""
    if scalar[0] and scalar[1]:
        return load(record[scalar[0] + lane :], lanes)
    return spread(Ints, record[scalar[0]] if scalar[0] else scalar[1], lanes)


def _walk(lanes: int, tape: Ints, plans: Ints, width: int, roots: Ints, entries: Ints, room: Any, stack: Ints) -> Any:
    """One packet's trees. Gives its number of entries, or -1 if they do not fit or its lanes are out of place."""
    most_entries, most_words, entry_step, step = room
    closures, under, count, depth = load(roots, lanes), 0, 0, 0
    red = green = blue = spread(Floats, 1, lanes)
    while True:
        kind, scalars, before_top, arguments, record, lane = _LAYER, 1, -1, plans, tape, 0
        if not lane_bits(closures != 0):
            if not depth:
                return count
            depth -= _FRAME
            closures, under, before_top = (
                load(stack[depth:], lanes),
                stack[depth + 4 * _PACKET],
                stack[depth + 4 * _PACKET + 1],
            )
            red = as_floats(load(stack[depth + _PACKET :], lanes))
            green = as_floats(load(stack[depth + 2 * _PACKET :], lanes))
            blue = as_floats(load(stack[depth + 3 * _PACKET :], lanes))
            if before_top < 0 or not lane_bits(closures != 0):
                continue
        live = closures
        if before_top < 0:
            if depth >= MAX_ENTRIES * _FRAME:
                return -1
            store(stack[depth:], closures)
            leader = lowest_bit(lane_bits(closures != 0))
            handle = stack[depth + leader]
            record, lane = tape[handle >> LANE_BITS :], (handle & LANES - 1) - leader
            plan = plans[plans[record[0]] :]
            kind, varies, scalars, arguments = plan[0], plan[1], plan[2], plan[3:]
            if varies and not 0 <= lane <= width - lanes:
                return -1
            # The lanes that share the leader's record go on. The others are put off, and so is a second operand.
            same = closures == (lane_numbers(lanes) - leader) * varies + handle
            others, live = 0 if same else closures, closures if same else 0
            for later in range(lane_bits(others != 0) == 0, 1 + ((kind == _SUM) | (kind == _LAYER))):
                store(stack[depth:], others)
                if later:
                    store(stack[depth:], _field(lanes, arguments[2:], record, lane) if same else 0)
                for channel in _CHANNELS:
                    store(stack[depth + (1 + channel) * _PACKET :], (red, green, blue)[channel])
                stack[depth + 4 * _PACKET] = under
                stack[depth + 4 * _PACKET + 1] = count if later and kind == _LAYER else -1
                depth += _FRAME
            if kind == _WEIGHTED:
                red *= as_floats(_field(lanes, arguments[2:], record, lane))
                green *= as_floats(_field(lanes, arguments[4:], record, lane))
                blue *= as_floats(_field(lanes, arguments[6:], record, lane))
            closures = 0
            if kind < 0 or kind == _LAYER:
                closures = _field(lanes, arguments, record, lane) if same else 0
            if kind <= _SKIPPED or kind == _LAYER:
                continue
        if count == most_entries or ARGUMENTS + scalars > most_words:
            return -1
        entry = entries[count * entry_step :]
        count += 1
        for word in range(ARGUMENTS + scalars if lanes > 1 else 0):
            prefetch(entry[word * step + 2 * _PACKET :])
        store(entry[KIND * step :], spread(Floats, kind, lanes) if live else 0)
        store(entry[UNDER * step :], spread(Floats, under, lanes))
        for channel in _CHANNELS:
            store(entry[(WEIGHT + channel) * step :], (red, green, blue)[channel] if live else 0)
        if before_top >= 0:
            store(entry[ARGUMENTS * step :], spread(Floats, before_top, lanes))
            under = count
        else:
            for scalar in range(scalars):
                store(entry[(ARGUMENTS + scalar) * step :], _field(lanes, arguments[2 * scalar :], record, lane))


@Routine
def flatten_tape(
    tape: Ints,
    plans: Ints,
    width: int,
    closures: Ints,
    start: int,
    stop: int,
    counts: Ints,
    entries: Ints,
    most_entries: int,
    most_words: int,
    entry_step: int,
    word_step: int,
) -> int:
    """Whether they fit. `width` is that of the kernel that wrote the tape, or else 0."""
    stack, room = local(Ints, (MAX_ENTRIES + 2) * _FRAME), (most_entries, most_words, entry_step, word_step)
    for first in range(start, stop, _PACKET):
        count = -1
        if min(width, stop - first) >= _PACKET:
            count = _walk(_PACKET, tape, plans, width, closures[first:], entries[first:], room, stack)
        for point in range(first, min(first + _PACKET, stop)):
            counts[point] = count
            if count < 0:
                counts[point] = _walk(1, tape, plans, LANES, closures[point:], entries[point:], room, stack)
                if counts[point] < 0:
                    return 0
    return 1
