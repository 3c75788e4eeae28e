"""Choosing where shadow rays go: to a point on a light, or a direction of the background."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.bsdf.geometry import TINY, Frame, around_pole, length, root, unit
from batchshade.jit.launch.lane_kernel import packed, row_of, word
from batchshade.lanes import Float, Int, Vec, clamp, cond, floor, loop, maximum, minimum, select
from batchshade.render.intersect import sphere_crossings
from batchshade.render.records import NOTHING, QUAD, SPHERE, Primitive, Ray
from batchshade.stdlib.trigonometry import atan2

_SHORT = 1 - 1e-4  # of the way to a light, so that its neighbouring triangles cast no shadow


class LightSample(NamedTuple):
    direction: Vec
    distance: Float
    primitive: Int
    pdf: Float
    radiance: Vec


class _Light(NamedTuple):
    primitive: Int
    radiance: Vec


class _Cell(NamedTuple):
    radiance: Vec
    pdf: Float


def _cumulative(weights: NDArray[Any]) -> NDArray[np.float32]:
    """From 0 to 1 along the last axis, and even where all the weights are zero."""
    sums = np.cumsum(np.where(weights.any(axis=-1, keepdims=True), weights, 1), axis=-1, dtype=np.float64)
    table = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1), np.float32)
    np.divide(sums, sums[..., -1:], out=table[..., 1:], casting="same_kind")
    return table


def light_tables(
    primitives: NDArray[Any], radiance: NDArray[Any], power: NDArray[Any]
) -> tuple[dict[str, Any], NDArray[Any]]:
    """The arrays that `sample_light` reads, and the chance of each light."""
    sums = _cumulative(power)
    lights = packed(_Light, len(primitives), primitive=primitives, radiance=radiance).words.T
    return {"lights": lights, "light sums": sums, "light count": np.array([len(primitives)], np.int32)}, np.diff(sums)


def sky_directions(side: int, rows: range) -> NDArray[np.float32]:
    """The centres of these rows of cells, which are even in height and in angle about z, and so of one solid angle."""
    height = 1 - (2 * np.array(rows, np.float32)[:, None] + 1) / side
    turn, radius = (np.arange(side, dtype=np.float32) + 0.5) * (math.tau / side), np.sqrt(1 - height * height)
    return np.stack(np.broadcast_arrays(radius * np.cos(turn), radius * np.sin(turn), height)).reshape(3, -1).T


def sky_tables(radiance: NDArray[np.float32], side: int) -> dict[str, Any]:
    red, green, blue = np.abs(radiance).T
    brightness = np.maximum(np.maximum(red, green), blue).reshape(side, side)
    columns, rows = _cumulative(brightness), _cumulative(brightness.sum(axis=1))
    pdf = np.diff(columns) * (np.diff(rows)[:, None] * (side * side / (4 * math.pi)))
    cells = packed(_Cell, side * side, radiance=radiance, pdf=pdf.ravel()).words.T
    return {"sky": cells, "sky columns": columns, "sky rows": rows, "sky side": np.array([side], np.int32)}


def _search(sums: str, start: Int | int, count: Int, u: Float) -> tuple[Int, Float]:
    """The interval that holds `u`, and how far through it that is."""

    def halve(state: Any) -> Any:
        size, low = state
        middle = low + (size >> 1)
        return size - (size >> 1), select(word(sums, middle) <= u, middle, low)

    at = loop(lambda state: state[0] > 1, halve, (count, Int.of(start)))[1]
    below = word(sums, at)
    return at - start, minimum((u - below) / (word(sums, at + 1) - below), 1 - 2**-24)


def _cone(sphere: Primitive, point: Vec) -> Float:
    """One less the cosine of the cone that a sphere fills, which from inside is every direction."""
    offset = sphere.corner - point
    sine_squared = sphere.edge_a.x * sphere.edge_a.x / offset.dot(offset)
    return Float.of(select(sine_squared < 1, sine_squared / (1 + root(1 - sine_squared)), 2.0))


def _flat_pdf(light: Primitive, direction: Vec, distance: Float) -> Float:
    return light.light_density * distance * distance / maximum(abs(direction.dot(light.facing)), TINY)


def light_pdf(hit: Ray) -> Any:
    """The density with which a shadow ray from the start of this ray would have taken its direction."""
    light = row_of(Primitive, "primitives", hit.primitive)

    def of_light() -> Any:
        start = hit.origin - hit.direction * hit.distance
        of_sphere = light.light_density / (math.tau * _cone(light, start))
        return select(light.form == SPHERE, of_sphere, _flat_pdf(light, hit.direction, hit.distance))

    return cond((light.light_density > 0) & (hit.primitive != hit.source), of_light, lambda: 0.0)


def sample_light(hit: Ray, u: Float, v: Float) -> LightSample:
    number, u = _search("light sums", 0, word("light count", 0, "i"), u)
    chosen = row_of(_Light, "lights", number)
    light = row_of(Primitive, "primitives", chosen.primitive)

    def on_sphere() -> Any:
        cone = _cone(light, hit.origin)
        drop = u * cone
        x, y, _ = around_pole(Float.of(0), v) * root(drop * (2 - drop))
        direction = Frame.about(unit(light.corner - hit.origin)).world(Vec(x, y, 1 - drop))
        along, square = sphere_crossings(light, hit.origin, direction)
        return direction, along + root(square) * select(cone < 2, -1.0, 1.0), light.light_density / (math.tau * cone)

    def on_flat() -> Any:
        # Heitz, "A Low-Distortion Map Between Triangle and Square".
        fold = select(light.form == QUAD, 0.0, 0.5 * minimum(u, v))
        offset = light.corner + light.edge_a * (u - fold) + light.edge_b * (v - fold) - hit.origin
        return unit(offset), length(offset), _flat_pdf(light, unit(offset), length(offset))

    direction, distance, pdf = cond(light.form == SPHERE, on_sphere, on_flat)
    pdf = select(chosen.primitive == hit.primitive, 0.0, pdf)
    return LightSample(direction, distance * _SHORT, chosen.primitive, pdf, chosen.radiance)


def sky_toward(direction: Vec) -> tuple[Vec, Float]:
    """The tabulated background, and the density with which `sample_sky` gives this direction."""
    side, turn = word("sky side", 0, "i"), atan2(direction.y, direction.x) * (1 / math.tau)
    row, column = (
        clamp((each * side.to_float()).to_int(), 0, side - 1) for each in (0.5 - 0.5 * direction.z, turn - floor(turn))
    )
    return row_of(_Cell, "sky", row * side + column)


def sample_sky(hit: Ray, u: Float, v: Float) -> LightSample:
    side = word("sky side", 0, "i")
    row, down = _search("sky rows", 0, side, v)
    column, across = _search("sky columns", row * (side + 1), side, u)
    cell, step = row_of(_Cell, "sky", row * side + column), 1 / side.to_float()
    direction = around_pole(1 - 2 * (row.to_float() + down) * step, (column.to_float() + across) * step)
    return LightSample(direction, Float.of(math.inf), Int.of(NOTHING), cell.pdf, cell.radiance)
