"""One interpolated read of one level of a view."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from batchshade.lanes import Bool, Float, Int, clamp, floor, fma, gather, loop, maximum, minimum, pick, select, switch
from batchshade.stdlib.texture.layout import (
    BORDER,
    DIRECTORY,
    NOT_LOADED,
    STRIDE,
    TEXELS,
    TILE,
    TILE_BITS,
    Encoding,
    Header,
    Traits,
    Wrap,
    tiles_along,
)


class Interpolation(IntEnum):
    CLOSEST = 0
    LINEAR = 1
    CUBIC = 2
    SMARTCUBIC = 3


class View(NamedTuple):
    """A view's header, for one attempt at a lookup."""

    address: Int
    # A zero that Python gives after it has loaded tiles, so that page tables are read afresh and not hoisted.
    attempt: Int

    def word(self, place: Int | int) -> Int:
        word: Int = gather(DIRECTORY, self.address + place)
        return word

    @property
    def traits(self) -> Traits:
        return Traits.unpacked(self.word(Header.TRAITS))

    def mapping(self, count: int) -> list[Float]:
        return [self.word(Header.MAPPING + place).as_float() for place in range(count)]

    def size(self, level: Int | int = 0) -> tuple[Int, Int]:
        return maximum(self.word(Header.WIDTH) >> level, 1), maximum(self.word(Header.HEIGHT) >> level, 1)


class Sum(NamedTuple):
    """Weighted texels, so far."""

    channels: tuple[Float, ...]
    # The weight that fell inside the image: a channel that it lacks is filled there only.
    coverage: Float
    # The page table entry of a tile that was needed and not there, or 0.
    absent: Int

    @classmethod
    def zero(cls, count: int, like: Sequence[Float] = ()) -> Sum:
        """With derivatives from the start if `like` has any, which spares tracing each loop twice."""
        start = Float.of(0).with_derivatives(-0.0, -0.0) if any(each.slopes for each in like) else Float.of(0)
        return cls((start,) * count, Float.of(0), Int.of(0))

    def plus(self, other: Sum) -> Sum:
        channels = tuple(a + b for a, b in zip(self.channels, other.channels, strict=True))
        return Sum(channels, self.coverage + other.coverage, maximum(self.absent, other.absent))

    def scaled(self, factor: Float) -> Sum:
        return Sum(tuple(each * factor for each in self.channels), self.coverage * factor, self.absent)


def wrapped(s: Float, wrap: Int) -> Float:
    """Brings repeats into [0, 1]. The tiles' borders do the rest."""
    return switch(
        [
            (wrap == Wrap.PERIODIC, lambda: s - floor(s)),
            (wrap == Wrap.MIRROR, lambda: abs(s - 2 * floor(fma(s.value, 0.5, 0.5)))),
        ],
        lambda: s,
    )


class Axis(NamedTuple):
    """A position along one side of a level: the texel before it, and how far it is towards the next."""

    texel: Int
    fraction: Float
    size: Int
    wrap: Int

    @classmethod
    def at(cls, s: Float, size: Int, wrap: Int, on_edges: Int) -> Axis:
        length, inset = size.to_float(), on_edges.to_float()
        x = fma(s, length - inset, fma(inset, 0.5, -0.5))
        # Two texels beyond an edge nothing changes any more.
        held = clamp(x.value, -2, length + 1)
        whole = floor(held)
        return cls(whole.to_int(), (held - whole).with_derivatives(x.dx, x.dy), size, wrap)

    def taps(self, interpolation: Interpolation) -> tuple[Int, list[Float]]:
        """The first texel that counts, and the weights from there on."""
        f = self.fraction
        if interpolation is Interpolation.CLOSEST:
            return self.texel + (f > 0.5).to_int(), [Float.of(1)]
        g = 1 - f
        if interpolation is Interpolation.LINEAR:
            return self.texel, [g, f]
        outer = [each * each * each * (1 / 6) for each in (g, f)]
        inner = [fma(each * each, fma(each, 0.5, -1), 2 / 3) for each in (f, g)]
        return self.texel - 1, [outer[0], *inner, outer[1]]  # the cubic B-spline

    def coverage(self, first: Int, weights: Sequence[Float]) -> Float:
        inside = [select((first + tap).unsigned_below(self.size), each.value, 0.0) for tap, each in enumerate(weights)]
        covered: Float = select(self.wrap == Wrap.BLACK, sum(inside[1:], inside[0]), 1.0)
        return covered


def probe(
    view: View, level: Int, size: tuple[Int, Int], s: Float, t: Float, how: Int, weight: Float, total: Sum
) -> Sum:
    """`total` plus `weight` times the level at (s, t), which are wrapped already. `how` is not SMARTCUBIC."""
    traits = view.traits
    across = Axis.at(s, size[0], traits.swrap, traits.on_edges)
    down = Axis.at(t, size[1], traits.twrap, traits.on_edges)
    table = view.word(Header.TABLES + level) + view.attempt

    def interpolated(interpolation: Interpolation) -> Sum:
        (left, columns), (top, rows) = across.taps(interpolation), down.taps(interpolation)
        x, y = left + BORDER, top + BORDER
        entry = table + ((y >> TILE_BITS) * tiles_along(size[0]) + (x >> TILE_BITS)) * traits.planes
        corner = (y & (TILE - 1)) * STRIDE + (x & (TILE - 1))
        covered = fma(across.coverage(left, columns) * down.coverage(top, rows), weight.value, total.coverage)
        block = _Block(entry, traits.planes, corner, columns, rows, weight, total._replace(coverage=covered))
        *others, last = Encoding
        arms = [(traits.encoding == each, functools.partial(block.added, each)) for each in others]
        return switch(arms, lambda: block.added(last))

    return switch(
        [(how == each, functools.partial(interpolated, each)) for each in (Interpolation.CLOSEST, Interpolation.CUBIC)],
        lambda: interpolated(Interpolation.LINEAR),
    )


_FULL_SCALE = {Encoding.UINT8: 255, Encoding.UINT16: 65535}


class _Block(NamedTuple):
    """A rectangle of texels in one tile, and their weights."""

    entry: Int
    planes: Int
    corner: Int
    columns: list[Float]
    rows: list[Float]
    weight: Float
    total: Sum

    def added(self, encoding: Encoding) -> Sum:
        absent, starts = self.total.absent, []
        for plane in range(encoding.planes(len(self.total.channels))):
            # What is read for a channel that the view lacks gives way to the fill later.
            entry = self.entry + minimum(self.planes - 1, plane) if plane else self.entry
            page = gather(DIRECTORY, entry)
            absent = select(page <= NOT_LOADED, entry, absent)
            starts.append(page + self.corner)
        scale = self.weight * (1 / _FULL_SCALE.get(encoding, 1))

        def add_row(row: Int, sums: tuple[Float, ...]) -> tuple[Int, tuple[Float, ...]]:
            row_weight = pick(row, self.rows) * scale
            for column, column_weight in enumerate(self.columns):
                words = [gather(TEXELS, start + row * STRIDE + column) for start in starts]
                share = row_weight * column_weight
                sums = tuple(fma(_channel(words, c, encoding), share, each) for c, each in enumerate(sums))
            return row + 1, sums

        def is_inside(state: tuple[Int, tuple[Float, ...]]) -> Bool:
            return state[0] < len(self.rows)

        state = Int.of(0), self.total.channels
        if len(self.rows) > 2:  # unrolled, the cubic's sixteen texels would double the time to compile a lookup
            state = loop(is_inside, lambda state: add_row(*state), state)
        else:
            for _ in self.rows:
                state = add_row(*state)
        return Sum(state[1], self.total.coverage, absent)


def _channel(words: Sequence[Int], channel: int, encoding: Encoding) -> Float:
    plane, place = divmod(channel, encoding.channels_per_word)
    if encoding is Encoding.FLOAT:
        return words[plane].as_float()
    bits = words[plane].unsigned_shift(place * 32 // encoding.channels_per_word)
    return bits.as_half() if encoding is Encoding.HALF else (bits & _FULL_SCALE[encoding]).to_float()
