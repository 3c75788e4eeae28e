"""A whole closure as one BSDF: its lobes weighed, layered, chosen among and summed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from batchshade.bsdf.entries import Span
from batchshade.bsdf.geometry import TINY, mean
from batchshade.bsdf.lobe import BLACK, WHITE, Lobe, Scattering, View
from batchshade.bsdf.palette import Palette
from batchshade.jit.launch.flatten import ARGUMENTS, KIND, UNDER, WEIGHT, kind_of
from batchshade.lanes import Float, Int, Scratch, Vec, clamp, cond, loop, maximum, minimum, select

_BELOW_ONE = 1 - 2**-24
# Albedos are interpolated, so a lobe whose albedo reads as nothing must still be chosen now and then.
_MIN_ALBEDO = 1e-3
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
    """A point's flattened closure. Lobes are chosen by their albedo times `importance`.

    With None for that, it gives only `emission` and `albedo`, and its kernel is much the smaller.
    """

    def __init__(self, palette: Palette, span: Span, view: View, importance: Vec | None = WHITE) -> None:
        self.palette, self.span, self.view, self.importance = palette, span, view, importance
        length = palette.capacity + 1
        self._chances = Scratch("f", length)
        if palette.is_layered:
            # For each entry, the light that reaches it, or passes a layer's top; and all that is stopped up to it.
            self._light, self._stopped = _Colors(length), _Colors(length)
            self._light[0] = WHITE
        self.emission, self.albedo, total, *_ = self._fold(self._weigh, (BLACK, BLACK, 0.0, BLACK, 0))
        self._total = maximum(total, TINY)

    def _fold(self, step: Callable[[Any, Int], Any], initial: Any) -> Any:
        """`step(state, number)` over the entries."""
        return loop(
            lambda state: state[0] <= self.span.length,
            lambda state: (state[0] + 1, step(state[1], state[0])),
            (Int.of(1), initial),
        )[1]

    def _own_weight(self, number: Int) -> Vec:
        return Vec(*(self.span.read(number, WEIGHT + channel) for channel in range(3)))

    def _weight(self, number: Int) -> Vec:
        return self._own_weight(number) * self._light[number] if self.palette.is_layered else self._own_weight(number)

    def _weigh(self, state: Any, number: Int) -> Any:
        emission, albedo, total, stopped, cover = state
        weight = self._own_weight(number)
        if self.palette.is_layered:
            # Most entries are under what the one before was, or are under that one, and so need no gather.
            under, is_layer = self.span.read(number, UNDER).to_int(), self.span.read(number, KIND) == kind_of("layer")
            light = cond(under == cover, lambda: self._light[number - 1], lambda: self._light[under])

            def past_top() -> Vec:
                before = self.span.read(number, ARGUMENTS).to_int()
                taken = stopped - cond(before == 0, lambda: BLACK, lambda: self._stopped[before])
                share = taken.map(lambda part, whole: select(whole != 0, part / whole, 0.0), weight)
                return light.map(lambda most, part: clamp(most - part, 0, most), share)

            self._light[number] = cond(is_layer, past_top, lambda: light)
            weight, cover = weight * light, select(is_layer, number, under)

        def facts(lobe: Lobe) -> Any:
            least = _MIN_ALBEDO if lobe.scatters and not lobe.is_sharp else 0.0
            return lobe.emission, lobe.albedo(), lobe.opacity(), Float.of(least)

        glow, own, opacity, least = self.palette.with_lobe(
            self.span, number, self.view, facts, lambda: (BLACK, BLACK, BLACK, BLACK.x)
        )
        if self.importance is not None:
            self._chances[number] = chance = mean((weight * self.importance).map(abs) * own.map(maximum, least))
            total += chance
        if self.palette.is_layered:
            self._stopped[number] = stopped = stopped + weight * opacity
        return emission + weight * glow, albedo + weight * own, total, stopped, cover

    def evaluate(self, directions: Sequence[Vec]) -> list[Scattering]:
        """Several at once, which reads and prepares each lobe only once."""

        def add(sums: Any, number: Int) -> Any:
            def each_way(lobe: Lobe) -> list[Scattering]:
                weight, chance = self._weight(number), self._chances[number]
                own = zip(sums, map(lobe.evaluate, directions), strict=True)
                return (
                    sums
                    if lobe.is_sharp
                    else [Scattering(a.value + weight * b.value, a.pdf + chance * b.pdf) for a, b in own]
                )

            return self.palette.with_lobe(self.span, number, self.view, each_way, lambda: sums, _scatters)

        return [Scattering(value, pdf / self._total) for value, pdf in self._fold(add, [_NOTHING] * len(directions))]

    def sample(self, u: Float, v: Float, w: Float, others: Sequence[Vec] = ()) -> tuple[Sample, list[Scattering]]:
        """A direction from three numbers in [0, 1), and the evaluations of `others`."""
        target = minimum(u, _BELOW_ONE) * self._total

        def choose(state: Any, number: Int) -> Any:
            (before, drawn), chance = state, self._chances[number]

            def draw(lobe: Lobe) -> Sample:
                incoming = lobe.sample(minimum((target - before) / chance, _BELOW_ONE), v, w)
                weight = self._weight(number) * lobe.albedo() * (self._total / chance) if lobe.is_sharp else BLACK
                return Sample(
                    incoming, weight, Float.of(math.inf if lobe.is_sharp else 0), lobe.roughness, Int.of(lobe.raytype)
                )

            def of_lobe() -> Any:
                return self.palette.with_lobe(self.span, number, self.view, draw, lambda: drawn, _scatters)

            return before + chance, cond((before <= target) & (target < before + chance), of_lobe, lambda: drawn)

        _, drawn = self._fold(choose, (0.0, Sample(BLACK, BLACK, BLACK.x, BLACK.x, Int.of(0))))
        (value, pdf), *evaluated = self.evaluate([drawn.incoming, *others])
        weight, pdf = select(drawn.pdf > 0, (drawn.weight, drawn.pdf), (value * (1 / pdf), pdf))
        found = select((drawn.incoming.dot(drawn.incoming) > 0.5) & (pdf > 0), (drawn.incoming, weight, pdf), 0.0)
        return Sample(*found, roughness=minimum(drawn.roughness, 1), raytype=drawn.raytype), evaluated  # type: ignore[misc]
