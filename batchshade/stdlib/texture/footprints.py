"""The part of a texture that a lookup covers, and the mip levels that suit it. The rules are OpenImageIO's."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from batchshade.lanes import Bool, Float, Int, clamp, fma, loop, maximum, minimum, outlined, select, sqrt
from batchshade.stdlib.texture.probes import Interpolation, Sum

MAX_ASPECT = 32
SHORTEST = 1e-8
_LONGEST = 1000

Pair = tuple[Float, Float]


class Ellipse(NamedTuple):
    major: Float
    minor: Float
    direction: Pair  # of the major axis; a unit vector


@outlined
def ellipse(dx: Pair, dy: Pair, blur: Pair | None) -> Ellipse:
    """The image of the unit circle, from the eigenvalues of the Jacobian times its transpose."""
    ss, tt = fma(dx[0], dx[0], dy[0] * dy[0]), fma(dx[1], dx[1], dy[1] * dy[1])
    skew, excess = 2 * fma(dx[0], dx[1], dy[0] * dy[1]), ss - tt
    spread = sqrt(fma(excess, excess, skew * skew))
    major = maximum(sqrt(0.5 * (ss + tt + spread)), SHORTEST)
    # From the area: as a difference, the smaller eigenvalue would lose all its digits.
    minor = clamp(abs(dx[0] * dy[1] - dx[1] * dy[0]) / major, SHORTEST, _LONGEST)
    major = minimum(major, _LONGEST)
    slope = clamp(skew / maximum(spread + abs(excess), 1e-36), -1, 1)
    along = 1 / sqrt(fma(slope, slope, 1))
    s, t = select(excess > 0, (along, along * slope), (along * slope, along))
    if blur is None:
        return Ellipse(major, minor, (s, t))
    major += sqrt((blur[0] * s) * (blur[0] * s) + (blur[1] * t) * (blur[1] * t))
    minor += sqrt((blur[0] * t) * (blur[0] * t) + (blur[1] * s) * (blur[1] * s))
    blurred: Ellipse = select(minor > major, Ellipse(minor, major, (-t, s)), Ellipse(major, minor, (s, t)))
    return blurred


def limited(major: Float, minor: Float) -> tuple[Float, Float, Float]:
    """The axes and their ratio. Too thin an ellipse gets a little shorter and a little wider."""
    aspect = major / minor
    halfway = 0.5 * fma(minor, MAX_ASPECT, major)
    major, minor = select(aspect > MAX_ASPECT, (halfway, halfway / MAX_ASPECT), (major, minor))
    return major, minor, clamp(aspect, 1, MAX_ASPECT)


class Levels(NamedTuple):
    """A level and the next coarser one, which may weigh nothing."""

    first: Int
    weight: Float
    next_weight: Float
    is_magnified: Bool

    @classmethod
    def for_width(cls, width: Float, side: Int, last: Int) -> Levels:
        """The finest level on which `width` is a texel at most, and the one before. `side` is level 0's."""

        def in_texels(level: Int) -> Float:
            return width * maximum(side >> level, 1).to_float()

        # The logarithm, rounded up. Halving an odd side rounds down, so the level before may do.
        bound = clamp((abs(width * side.to_float()).bits + (2**23 - 1) >> 23) - 127, 1, 31)
        level = bound - (in_texels(bound - 1) <= 1).to_int()
        share = clamp(fma(in_texels(level), 2, -1), 0, 1)
        alone = (level == 0) | (level > last) | (share == 1)
        first = select(alone, minimum(level, last), level - 1)
        return cls(first, select(alone, 1.0, 1 - share), select(alone, 0.0, share), level == 0)

    def blended(self, add: Callable[[Int, Float, Sum], Sum], weight: Float, total: Sum) -> Sum:
        """`add(level, weight, total)` for each level that weighs anything."""

        def step(state: tuple[Int, Float, Float, Sum]) -> tuple[Int, Float, Float, Sum]:
            level, share, next_share, so_far = state
            return level + 1, next_share, Float.of(0), add(level, share * weight, so_far)

        return loop(lambda state: state[1] > 0, step, (self.first, self.weight, self.next_weight, total))[3]


def resolved(how: Int | Interpolation, level: Int, size: tuple[Int, Int], step: Pair) -> Int:
    """SMARTCUBIC is cubic where texels are large on the screen, and else linear. `step` is a pixel in s and in t."""
    is_coarse = level == 0
    for side, length in zip(size, step, strict=True):
        is_coarse |= side < (1 / maximum(length, SHORTEST)).to_int() >> 1
    smart = select(is_coarse, int(Interpolation.CUBIC), int(Interpolation.LINEAR))
    chosen: Int = select(Int.of(how) == Interpolation.SMARTCUBIC, smart, Int.of(how))
    return chosen
