"""Materials that differ only in their numbers and their textures' names share one kernel.

Scenes have many instances of a few networks, and compiling each would be most of a render.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from batchshade.api.group import Group, Parameter
from batchshade.ir.shader import Scalar

_OWN_NAME = ("shader:groupname",)


def sharing_kernels(groups: Iterable[Group]) -> dict[Group, Group]:
    """For each group, one that shades alike."""
    families = defaultdict[Hashable, list[Group]](list)
    for group in dict.fromkeys(groups):
        families[_likeness(group)].append(group)
    shared = {}
    for members in families.values():
        values = [dict(_compiled_in(each)) for each in members]
        differing = [name for name, first in values[0].items() if any(each[name] != first for each in values)]
        for member, own in zip(members, values, strict=True):
            shared[member] = members[0].with_values({**member.interactive, **{name: own[name] for name in differing}})
    return shared


def _compiled_in(group: Group) -> Iterator[tuple[Parameter, Sequence[Scalar]]]:
    """No values stand for a default that is computed, or that nothing needs."""
    connected = {each.destination[:2] for each in group.network.connections if not each.destination.indices}
    for number, layer in enumerate(group.network.layers):
        for name, symbol in layer.program.parameters.items():
            setting = layer.setting(symbol)
            if not (setting.interactive or (number, symbol) in connected):
                yield (number, name), setting.values or (() if symbol.init else symbol.values)


def _likeness(group: Group) -> Hashable:
    network, options = group.network, group.options
    layers = tuple(
        (
            layer.name,
            layer.program,
            frozenset(layer.lengths.items()),
            tuple((each.interactive, each.interpolated, each.interactive and not each.values) for each in settings),
        )
        for layer in network.layers
        for settings in [map(layer.setting, layer.program.parameters.values())]
    )
    reads_its_name = any(each.values == _OWN_NAME for layer in network.layers for each in layer.program.symbols)
    values = tuple(_as_far_as_it_matters(each) for _, each in _compiled_in(group))
    return (
        (layers, tuple(network.connections), tuple(network.entry_layers), network.userdata_is_connected, values),
        (options.checks, options.lazy, group.policy, group.width),
        options.glue if any(vars(options.glue).values()) else None,
        network.name if reads_its_name or _OWN_NAME in values else None,
    )


def _as_far_as_it_matters(values: Sequence[Scalar]) -> Hashable:
    """Ints, words and zeros switch code on and off, so they stay compiled in."""
    if values and all(isinstance(each, float) for each in values) and any(values):
        return len(values)
    return "a file" if len(values) == 1 and isinstance(values[0], str) and "." in values[0] else tuple(values)
