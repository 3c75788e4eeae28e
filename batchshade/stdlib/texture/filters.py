"""The filters of `texture`, `environment` and `texture3d`.

None of them loads anything: each names an absent tile in its result, and is run again once that is there.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from batchshade.lanes import (
    Float,
    Int,
    Vec,
    ceil,
    clamp,
    cond,
    fma,
    gather,
    loop,
    maximum,
    minimum,
    outlined,
    pick,
    select,
    sqrt,
)
from batchshade.stdlib.exponential import exp
from batchshade.stdlib.geometry import length, normalize
from batchshade.stdlib.matrix import transform_point
from batchshade.stdlib.texture.footprints import MAX_ASPECT, SHORTEST, Levels, Pair, ellipse, limited, resolved
from batchshade.stdlib.texture.layout import DIRECTORY, MAX_CHANNELS, Header, Wrap
from batchshade.stdlib.texture.probes import Axis, Interpolation, Sum, View, probe, wrapped
from batchshade.stdlib.trigonometry import asin, atan2
from batchshade.stdlib.values import Matrix

How = Int | Interpolation


@outlined
def image(view: View, channels: int, how: How, s: Float, t: Float, width: Pair, blur: Pair | None) -> Sum:
    """A row of probes along the footprint's major axis, on the levels that suit its minor axis."""
    traits = view.traits

    def in_data_window() -> Pair:
        sscale, soffset, tscale, toffset = view.mapping(4)
        return fma(s, sscale, soffset), fma(t, tscale, toffset)

    s, t = cond(traits.is_cropped != 0, in_data_window, lambda: (s, t))
    step = maximum(abs(s.dx), abs(s.dy)), maximum(abs(t.dx), abs(t.dy))
    shape = ellipse((s.dx * width[0], t.dx * width[1]), (s.dy * width[0], t.dy * width[1]), blur)
    major, minor, aspect = limited(shape.major, shape.minor)
    levels = Levels.for_width(minor, minimum(*view.size()), view.word(Header.LAST_LEVEL))
    # Probes closer together than half a texel add nothing.
    half_texels = 2 * maximum(*view.size()).to_float()
    is_thin = levels.is_magnified & (minor * half_texels < 1)
    aspect = select(is_thin, clamp(major * half_texels, 1, MAX_ASPECT), aspect)
    count = fma(aspect, 2, -1).to_int()

    zero = Sum.zero(channels, (s, t))

    def probe_at(position: Float) -> tuple[Sum, Float]:
        offset = select(count > 1, 2 * position * (major - minor), 0.0)
        reach = position * major
        weight = cond(
            count > 2, lambda: exp(-2 * reach * reach / ((major - minor) * (major - minor))), lambda: Float.of(1)
        )
        at_s = wrapped(fma(offset, shape.direction[0], s), traits.swrap)
        at_t = wrapped(fma(offset, shape.direction[1], t), traits.twrap)

        def add_level(level: Int, share: Float, so_far: Sum) -> Sum:
            size = view.size(level)
            return probe(view, level, size, at_s, at_t, resolved(how, level, size, step), share, so_far)

        return levels.blended(add_level, weight, zero), weight

    total, weights = _along_a_line(count, probe_at, zero)
    return total.scaled(1 / weights)


def _along_a_line(count: Int, probe_at: Callable[[Float], tuple[Sum, Float]], zero: Sum) -> tuple[Sum, Float]:
    """The sums of the probes and of their weights, at the middles of `count` equal parts of [-0.5, 0.5].

    No probe depends on another, so kernels can share them out among lanes.
    """
    spacing = 1 / count.to_float()

    def step(state: tuple[Int, Sum, Float]) -> tuple[Int, Sum, Float]:
        number, total, weights = state
        probed, weight = probe_at(fma(number.to_float() + 0.5, spacing, -0.5))
        return number + 1, total.plus(probed), weights + weight

    return loop(lambda state: state[0] < count, step, (Int.of(0), zero, Float.of(0)))[1:]


@outlined
def environment(view: View, channels: int, how: How, ray: Vec, width: Pair, blur: Pair | None) -> Sum:
    """A latitude and longitude map."""
    # The engines do not agree on the sign of a NaN, which would choose the hemisphere.
    traits, center = view.traits, normalize(ray.value).map(lambda each: select(each == each, each, 0.0))
    neighbours = normalize(ray.value + ray.dx), normalize(ray.value + ray.dy)
    angles = [maximum(2 * asin(0.5 * length(each - center)), SHORTEST) for each in neighbours]
    x, y = (
        fma(angle, scale, extra) for angle, scale, extra in zip(angles, width, blur or (Float.of(0),) * 2, strict=True)
    )
    _, minor, aspect = limited(maximum(x, y), minimum(x, y))
    towards = select(x >= y, *neighbours).map(lambda each: clamp(each, -1, 1))
    levels = Levels.for_width(minor * (1 / math.pi), view.size()[1], view.word(Header.LAST_LEVEL))
    step = Float.of(1), minimum(*angles) * (1 / math.pi)
    count = ceil(aspect - 0.25).to_int()

    zero, weight = Sum.zero(channels), 1 / count.to_float()

    def probe_at(position: Float) -> tuple[Sum, Float]:
        direction = center + towards * position
        east, north, up = select(traits.is_z_up != 0, direction, Vec(direction.z, -direction.x, direction.y))
        s = fma(atan2(north, east), 0.5 / math.pi, 0.5)
        t = fma(atan2(up, sqrt(fma(east, east, north * north))), -1 / math.pi, 0.5)

        def add_level(level: Int, share: Float, so_far: Sum) -> Sum:
            size = view.size(level)
            chosen = resolved(how, level, size, step)
            is_polar = (level >= view.word(Header.FIRST_POLAR_LEVEL)) & (chosen != Interpolation.CLOSEST)
            share, so_far = cond(
                is_polar, lambda: _fade_to_pole(view, level, t, share, so_far), lambda: (share, so_far)
            )
            return probe(view, level, size, s, t, chosen, share, so_far)

        return levels.blended(add_level, weight, zero), weight

    return _along_a_line(count, probe_at, zero)[0]._replace(coverage=Float.of(1))


def _fade_to_pole(view: View, level: Int, t: Float, weight: Float, total: Sum) -> tuple[Float, Sum]:
    """In the first and last rows, move weight to the row's mean, so that the pole has one colour from every side."""
    height = (view.size(level)[1] - view.traits.on_edges).to_float()
    is_south = t * height >= 1
    nearness = clamp(1 - select(is_south, 1 - t, t) * height, 0, 1)
    share = weight * nearness * nearness
    pole = view.word(Header.POLES) + (2 * level + is_south.to_int()) * MAX_CHANNELS
    sums = tuple(fma(gather(DIRECTORY, pole + c).as_float(), share, each) for c, each in enumerate(total.channels))
    return weight - share, total._replace(channels=sums)


@outlined
def volume(view: View, channels: int, how: How, point: Vec, width: Pair, blur: Pair | None) -> Sum:
    """Trilinear, or the closest voxel. As in OSL, volumes are not filtered over the footprint."""
    traits, depth = view.traits, view.word(Header.LAST_LEVEL) + 1
    local = transform_point(Matrix(view.mapping(16)), point)
    s, t, r = map(wrapped, local, (traits.swrap, traits.twrap, traits.rwrap))
    is_closest = Int.of(how) == Interpolation.CLOSEST
    chosen = select(is_closest, int(Interpolation.CLOSEST), int(Interpolation.LINEAR))
    axis = Axis.at(r, depth, traits.rwrap, Int.of(0))
    first, weights = axis.taps(Interpolation.LINEAR)
    first, weights = select(is_closest, (axis.taps(Interpolation.CLOSEST)[0], [1.0, 0.0]), (first, weights))

    def add_slice(state: tuple[Int, Sum]) -> tuple[Int, Sum]:
        tap, total = state
        z = first + tap
        weight = select((traits.rwrap == Wrap.BLACK) & ~z.unsigned_below(depth), 0.0, pick(tap, weights))
        z = select(traits.rwrap == Wrap.PERIODIC, (z + 2 * depth) % depth, clamp(z, 0, depth - 1))
        return tap + 1, probe(view, z, view.size(), s, t, chosen, weight, total)

    taps = 2 - is_closest.to_int()
    return loop(lambda state: state[0] < taps, add_slice, (Int.of(0), Sum.zero(channels, local)))[1]
