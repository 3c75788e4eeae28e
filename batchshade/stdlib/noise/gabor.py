"""Solid random-phase Gabor noise (Lagae and Drettakis, 2011), filtered over the footprint of a point."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from batchshade.lanes import Float, Int, Vec, clamp, cond, floor, loop, maximum, outlined, select, sqrt, switch
from batchshade.stdlib.exponential import exp, exp2
from batchshade.stdlib.noise.hashing import hash_of, unit_fraction, wrapped
from batchshade.stdlib.trigonometry import cos, sine_cosine

_FREQUENCY = 2.0
# An impulse is cut off where its envelope falls to 2%. This is that radius times the envelope's sharpness.
_REACH = math.sqrt(-math.log(0.02) / math.pi)
_BALL_VOLUME = 1.33333 * math.pi
_PIXEL_VARIANCE = 0.25
_MULTIPLIER = 3039177861  # of Borosh and Niederreiter's congruential generator
_ISOTROPIC, _ANISOTROPIC = 0, 1  # any other mode is the hybrid: isotropic in the xy plane


class GaborOptions(NamedTuple):
    anisotropic: Int
    direction: Vec
    bandwidth: Float
    impulses: Float
    do_filter: Int


class _Filter(NamedTuple):
    """A Gaussian blur in the tangent plane. It widens an impulse, weakens it, and lowers its frequency."""

    normal: Vec
    gain: Float
    # The symmetric matrix that gives the frequency that an impulse loses from the one that it has.
    loss: tuple[Vec, Vec, Vec]


def _unit(v: Vec) -> Vec:
    return v / sqrt(v.dot(v))


def _filter(position: Vec, sharpness: Float, wanted: Int) -> _Filter:
    dx, dy = position.dx, position.dy
    area = dx.cross(dy)
    normal = _unit(area)
    zero = Float.of(0)
    tangent = _unit(select(abs(normal.x) < 0.9, Vec(zero, normal.z, -normal.y), Vec(-normal.z, zero, normal.x)))
    bitangent = normal.cross(tangent)
    # The footprint as OSL takes it, from x and y alone.
    (a, b), (c, d) = ([dx[row] * axis.x + dy[row] * axis.y for axis in (tangent, bitangent)] for row in (0, 1))
    skew = _PIXEL_VARIANCE * (a * d - b * c)
    applies = (wanted != 0) & (area.dot(area) >= 1e-6) & (skew * skew >= 1e-18)
    # Blurring multiplies the envelope's covariance by the matrix [[1 + tt, tb], [tb, 1 + bb]].
    spread = math.tau * _PIXEL_VARIANCE * sharpness * sharpness
    tt, tb, bb = spread * (a * a + c * c), spread * (a * b + c * d), spread * (b * b + d * d)
    cross_term = (spread * (a * d - b * c)) * (spread * (a * d - b * c))
    determinant = 1 + tt + bb + cross_term
    along_tangent = (tangent * (tt + cross_term) + bitangent * tb) / determinant
    along_bitangent = (tangent * tb + bitangent * (bb + cross_term)) / determinant
    x, y, z = (along_tangent * t + along_bitangent * s for t, s in zip(tangent, bitangent, strict=True))
    nothing = Vec.of(0)
    blur: _Filter = select(
        applies, _Filter(normal, 1 / sqrt(determinant), (x, y, z)), _Filter(nothing, Float.of(1), (nothing,) * 3)
    )
    return blur


def _advanced(state: Int, draws: int) -> Int:
    return state * pow(_MULTIPLIER, draws, 2**32)


def _random(state: Int, draw: int) -> Float:
    """A fraction from later in the stream; the next is number 1."""
    return unit_fraction(_advanced(state, draw))


def _poisson(state: Int, mean: Float) -> tuple[Int, Int]:
    """A count, and the state after drawing it."""
    threshold = exp(-mean)
    count, state, _ = loop(
        lambda now: now[2] > threshold,
        lambda now: (now[0] + 1, _advanced(now[1], 1), now[2] * _random(now[1], 1)),
        (Int.of(0), _advanced(state, 1), _random(state, 1)),
    )
    return count, state


def _frequency(state: Int, options: GaborOptions) -> Vec:
    """From the two draws after `state`, at most."""

    def around_z(radius: Float, z: Float) -> Vec:
        sine, cosine = sine_cosine(math.tau * _random(state, 1))
        return Vec(radius * cosine, radius * sine, z)

    def isotropic() -> Vec:
        z = 2 * _random(state, 2) - 1
        return around_z(sqrt(maximum(1 - z * z, 0)), z)

    mode, direction = options.anisotropic, options.direction
    return switch(
        [(mode == _ISOTROPIC, isotropic), (mode == _ANISOTROPIC, lambda: direction)],
        lambda: around_z(sqrt(direction.dot(direction)), Float.of(0)),
    )


def _kernel(offset: Vec, frequency: Vec, phase: Float, sharpness: Float, blur: _Filter) -> Float:
    lost = Vec(*(row.dot(frequency) for row in blur.loss))
    height, squared = blur.normal.dot(offset), sharpness * sharpness
    distance = blur.gain * offset.dot(offset) + (1 - blur.gain) * height * height
    envelope = exp(-math.pi * squared * distance - math.pi / squared * lost.dot(frequency))
    return envelope * cos(math.tau * (frequency - lost).dot(offset) + phase)


@outlined
def _gabor(position: Vec, periods: Sequence[Float], seed: Int, options: GaborOptions) -> Float:
    ratio = exp2(clamp(options.bandwidth, 0.01, 100))
    sharpness = (ratio - 1) / (ratio + 1) * (_FREQUENCY * math.sqrt(math.pi / math.log(2)))
    radius = _REACH / sharpness
    mean_count = clamp(options.impulses, 1, 32) / _BALL_VOLUME
    blur = _filter(position, sharpness, options.do_filter)
    # Cells are one radius wide, so only the 27 around a point can reach it.
    in_cells = position * (1 / radius)
    home = in_cells.map(floor)
    mode = options.anisotropic
    # Each impulse draws its place, then its frequency, and last its phase.
    stride = select(mode == _ISOTROPIC, _advanced(Int.of(1), 6), _advanced(Int.of(1), 5))
    stride = select(mode == _ANISOTROPIC, _advanced(Int.of(1), 4), stride)

    def add_cell(progress: tuple[Int, Float]) -> tuple[Int, Float]:
        number, total = progress
        step = Vec(*((number // place % 3 - 1).to_float() for place in (1, 3, 9)))
        from_corner = in_cells - home - step

        def add_impulse(now: tuple[Int, Int, Float]) -> tuple[Int, Int, Float]:
            left, state, before = now
            offset, last = from_corner - Vec(*(_random(state, draw) for draw in (3, 2, 1))), state * stride

            def reached() -> Float:
                frequency, phase = _frequency(_advanced(state, 3), options), math.tau * unit_fraction(last)
                return before + _kernel(offset * radius, frequency, phase, sharpness, blur)

            return left - 1, last, cond(offset.dot(offset) < 1, reached, lambda: before)

        hashed = hash_of([*(index.to_int() for index in wrapped(home + step, periods)), seed])
        count, first = _poisson(select(hashed == 0, 1, hashed), mean_count)
        return number + 1, loop(lambda now: now[0] > 0, add_impulse, (count, first, total))[2]

    _, total = loop(lambda progress: progress[0] < 27, add_cell, (Int.of(0), Float.of(0)))
    # Six standard deviations make 1.
    return total * blur.gain * sqrt(4 * math.sqrt(2) * _REACH**3 / 36 / mean_count)


def gabor_noise(
    position: Sequence[Float], periods: Sequence[Float], channels: int, options: GaborOptions
) -> list[Float]:
    """Fewer than three dimensions are a slice of the solid noise. As in OSL, a fourth is ignored."""

    def solid(coordinates: Sequence[Float]) -> Vec:
        return Vec.of([*coordinates, 0, 0][:3])

    return [_gabor(solid(position), periods and solid(periods), Int.of(seed), options) for seed in range(channels)]
