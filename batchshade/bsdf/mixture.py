"""A whole closure as one BSDF: its lobes weighed, layered, chosen among and summed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from batchshade.api.compiled import ARGUMENTS, KIND, LENGTH, UNDER, WEIGHT, kind_of
from batchshade.api.lane_kernel import word
from batchshade.bsdf.geometry import TINY, mean, only
from batchshade.bsdf.lobe import BLACK, WHITE, Lobe, Scattering, View
from batchshade.bsdf.palette import Palette
from batchshade.lanes import Bool, Float, Int, Scratch, Vec, clamp, cond, loop, maximum, minimum, select

_BELOW_ONE = 1 - 2**-24
# Albedos are interpolated, so a lobe whose albedo reads as nothing must still be chosen now and then.
_LEAST_ALBEDO = 1e-3
_NOTHING = Scattering(BLACK, BLACK.x)


class Sample(NamedTuple):
    """`weight` is the BSDF times the cosine over `pdf`, which is infinite for a mirror's or clear glass's direction."""

    incoming: Vec
    weight: Vec
    pdf: Float
    roughness: Float
    raytype: Int


class _Colors:
    def __init__(self, length: int) -> None:
        self.channels = [Scratch("f", length) for _ in range(3)]

    def __getitem__(self, index: Int | int) -> Vec:
        return Vec(*(channel[index] for channel in self.channels))

    def __setitem__(self, index: Int | int, color: Vec) -> None:
        for channel, value in zip(self.channels, color, strict=True):
            channel[index] = value


def _scatters(maker: Any) -> bool:
    return bool(getattr(maker, "scatters", True))


class Mixture:
    """The entries from `start` up to `stop` of the array "entries". Lobes are chosen by albedo times `importance`."""

    def __init__(self, palette: Palette, start: Int, stop: Int, view: View, importance: Vec = WHITE) -> None:
        self.palette, self.start, self.stop, self.view, self.importance = palette, start, stop, view, importance
        length = palette.capacity + 1
        self._chances = Scratch("f", length)
        if palette.is_layered:
            # For each entry, the light that reaches it, or passes a layer's top; and all that is stopped up to it.
            self._light, self._stopped = _Colors(length), _Colors(length)
            self._light[0] = WHITE
        self.emission, self.albedo, total, _ = self._fold(self._weigh, (BLACK, BLACK, 0.0, BLACK))
        self._total = maximum(total, TINY)

    def _fold(self, step: Callable[[Any, Int, Int], Any], initial: Any) -> Any:
        """`step(state, number, word)` over the entries."""

        def onward(state: Any) -> Any:
            number, at, carried = state
            return number + 1, at + word("entries", at + LENGTH).to_int(), step(carried, number, at)

        return loop(lambda state: state[1] < self.stop, onward, (1, self.start, initial))[2]

    def _own_weight(self, at: Int) -> Vec:
        return Vec(*(word("entries", at + (WEIGHT + channel)) for channel in range(3)))

    def _weight(self, number: Int, at: Int) -> Vec:
        return self._own_weight(at) * self._light[number] if self.palette.is_layered else self._own_weight(at)

    def _weigh(self, state: Any, number: Int, at: Int) -> Any:
        emission, albedo, total, stopped = state
        weight = self._own_weight(at)
        if self.palette.is_layered:
            light = self._light[word("entries", at + UNDER).to_int()]

            def past_top() -> Vec:
                taken = stopped - self._stopped[word("entries", at + ARGUMENTS).to_int()]
                share = taken.map(lambda part, whole: select(whole != 0, part / whole, 0.0), weight)
                return (light - share).map(lambda left, most: clamp(left, 0, most), light)

            self._light[number] = cond(word("entries", at + KIND) == kind_of("layer"), past_top, lambda: light)
            weight *= light

        def facts(lobe: Lobe) -> Any:
            return (
                lobe.emission,
                lobe.albedo(),
                lobe.opacity(),
                Float.of(_LEAST_ALBEDO * lobe.scatters * (not lobe.is_sharp)),
            )

        glow, own, opacity, least = self.palette.with_lobe(at, self.view, facts, lambda: (BLACK, BLACK, BLACK, BLACK.x))
        self._chances[number] = chance = mean((weight * self.importance).map(abs) * own.map(maximum, least))
        if self.palette.is_layered:
            self._stopped[number] = stopped = stopped + weight * opacity
        return emission + weight * glow, albedo + weight * own, total + chance, stopped

    def evaluate(self, directions: Sequence[Vec]) -> list[Scattering]:
        """Several at once, which reads and prepares each lobe only once."""

        def add(sums: Any, number: Int, at: Int) -> Any:
            def each_way(lobe: Lobe) -> list[Scattering]:
                return [lobe.evaluate(direction) for direction in directions]

            own = self.palette.with_lobe(at, self.view, each_way, lambda: [_NOTHING] * len(directions), _scatters)
            weight, chance = self._weight(number, at), self._chances[number]
            return [
                Scattering(a.value + weight * b.value, a.pdf + chance * b.pdf) for a, b in zip(sums, own, strict=True)
            ]

        return [Scattering(value, pdf / self._total) for value, pdf in self._fold(add, [_NOTHING] * len(directions))]

    def sample(self, u: Float, v: Float, w: Float, others: Sequence[Vec] = ()) -> tuple[Sample, list[Scattering]]:
        """A direction from three numbers in [0, 1), and the evaluations of `others`."""
        target = u * self._total

        def choose(state: Any, number: Int, at: Int) -> Any:
            before, chosen = state
            chance = self._chances[number]
            own = at, chance, (target - before) / chance, self._weight(number, at)
            return before + chance, select((chance > 0) & (before <= target), own, chosen)

        _, (at, chance, within, weight) = self._fold(choose, (0.0, (self.start, 0.0, 0.0, BLACK)))

        def draw(lobe: Lobe) -> Any:
            incoming = lobe.sample(minimum(within, _BELOW_ONE), v, w)
            sharp = lobe.albedo() if lobe.is_sharp else BLACK
            return incoming, sharp, Bool.of(lobe.is_sharp), lobe.roughness, Int.of(lobe.raytype)

        def nothing() -> Any:
            return BLACK, BLACK, Bool.of(False), BLACK.x, Int.of(0)

        incoming, sharp, is_sharp, roughness, raytype = self.palette.with_lobe(at, self.view, draw, nothing, _scatters)
        (value, pdf), *evaluated = self.evaluate([incoming, *others])
        is_found = (chance > 0) & (incoming.dot(incoming) > 0.5) & (is_sharp | (pdf > 0))
        weight = only(is_found, select(is_sharp, weight * sharp * (self._total / chance), value * (1 / pdf)))
        pdf = select(is_found, select(is_sharp, math.inf, pdf), 0.0)
        return Sample(only(is_found, incoming), weight, pdf, minimum(roughness, 1), raytype), evaluated
