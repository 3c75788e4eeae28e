"""A ball in a studio: two round lamps, a sky and a chequered backdrop. Light bounces once, or passes through."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.api import Result
from batchshade.bsdf import Bsdf
from batchshade.runtime.batch import Batch
from batchshade.runtime.closure_tables import ClosureTable, ClosureTables
from batchshade.runtime.columns import Dual

# Here a vector's components are the rows of its array.
Vectors = NDArray[Any]

_CAMERA_DISTANCE, _FILL = 4.0, 0.92
# Steps that spread any number of samples evenly over the unit square.
_STEPS = (0.7548777, 0.5698403)


class _Lamp(NamedTuple):
    towards: tuple[float, float, float]
    cosine: float  # of its angular radius
    radiance: tuple[float, float, float]

    @property
    def pdf(self) -> float:
        return 1 / (2 * math.pi * (1 - self.cosine))

    @property
    def axis(self) -> Vectors:
        return _unit(_column(self.towards))

    def direction(self, u: Vectors, v: Vectors) -> Vectors:
        first = _unit(np.cross(self.axis, _column((0, 1, 0)), axis=0))
        cosine, angle = 1 - u * (1 - self.cosine), 2 * math.pi * v
        around = first * np.cos(angle) + np.cross(self.axis, first, axis=0) * np.sin(angle)
        direction: Vectors = self.axis * cosine + around * np.sqrt(1 - cosine * cosine)
        return direction


_LAMPS = (_Lamp((-0.6, 0.65, 0.6), 0.97, (10.0, 9.7, 9.2)), _Lamp((0.9, 0.15, 0.15), 0.96, (2.2, 2.4, 2.7)))


class Ball:
    """A unit sphere at the origin, seen from +z. Its near half is the unit square of (u, v)."""

    def __init__(
        self, width: int, height: int, *, v_up: bool, uv: Any = ((1, 1), (0, 0)), raytype: str = "camera"
    ) -> None:
        self._shape = height, width
        edge = 1 / math.sqrt(_CAMERA_DISTANCE**2 - 1)
        step = edge / (_FILL * min(width, height) / 2)
        row, column = np.indices(self._shape, np.float32).reshape(2, -1)
        x, y = (column + 0.5 - width / 2) * step, (height / 2 - row - 0.5) * step
        self._backdrop = _surroundings(_unit(np.stack([x, y, -np.ones_like(x)])), 1)
        radius = np.hypot(x, y)
        self._pixels = np.flatnonzero(radius < edge + step / 2)
        x, y, radius, row, column = np.stack([x, y, radius, row, column]).take(self._pixels, axis=1)
        self._coverage = np.minimum((edge - radius) / step + 0.5, 1)
        # A pixel on the outline is shaded a little inside it.
        inward = np.minimum(1, (edge - step / 4) / np.maximum(radius, 1e-9))
        x, y = x * inward, y * inward
        self._view = _unit(np.stack([x, y, -np.ones_like(x)]))
        self.batch = _points(self._view, step, v_up, uv, raytype)
        self._normals = np.stack(self.batch.input("N")[:3])
        # Each pixel's samples are shifted by a pattern that leaves a fine, even grain.
        self._shifts = [
            _fraction(a * column + b * row) for a, b in (_STEPS, (0.618034, 0.2236068), (0.41421357, 0.7320508))
        ]

    def lit(self, result: Result, output: str, samples: int) -> Vectors:
        """Linear colours, as (height, width, 3). Each sample is one from the BSDF and one from a lamp."""
        bsdf = Bsdf(result, -self._view.T, output=output)
        total, absorption = np.zeros_like(self._view), np.zeros_like(self._view)
        for medium in _tables_named("anisotropic_vdf", result[output]):
            absorption[:, medium.point] = np.maximum(medium.extinction * (1 - medium.albedo), 0).T
        lamp_samples = -(-samples // len(_LAMPS))
        for sample in range(samples):
            total += self._from_bsdf(bsdf, absorption, self._numbers(sample, samples), samples, lamp_samples)
        for lamp in _LAMPS:
            for sample in range(lamp_samples):
                direction = lamp.direction(*self._numbers(sample, lamp_samples)[:2]).T
                share = _share(lamp_samples * lamp.pdf, samples * bsdf.pdf(direction)) / (lamp_samples * lamp.pdf)
                total += bsdf.evaluate(direction).T * share * _column(lamp.radiance)
        return self.painted(total.T + bsdf.emission())

    def painted(self, colors: NDArray[np.float32]) -> Vectors:
        """The ball with a colour for each point of its batch, before the backdrop."""
        image, colors = self._backdrop.copy(), np.nan_to_num(colors.T).clip(0, 1)
        image[:, self._pixels] += (colors - image[:, self._pixels]) * self._coverage
        return image.T.reshape(*self._shape, 3)

    def _numbers(self, sample: int, count: int) -> tuple[Vectors, ...]:
        first, *others = self._shifts
        return (sample + first) / count, *(
            _fraction(each + sample * step) for each, step in zip(others, _STEPS, strict=True)
        )

    def _from_bsdf(self, bsdf: Bsdf, absorption: Vectors, numbers: Any, samples: int, lamp_samples: int) -> Vectors:
        drawn = bsdf.sample(numbers)
        direction, density = drawn.incoming.T, np.minimum(drawn.pdf, 1e6) * samples
        # A ray that enters a sphere is bent as much again where it leaves.
        chord = np.maximum(-2 * _dot(direction, self._normals), 0)
        leaving = np.where(chord > 0, 2 * _dot(self._view, direction) * direction - self._view, direction)
        # The squares are blurred for a sample that stands for a wide cone.
        light = _surroundings(leaving, np.minimum(density / 300, 1))
        for lamp in _LAMPS:
            hits = np.flatnonzero(_dot(direction, lamp.axis) > lamp.cosine)
            light[:, hits] += _column(lamp.radiance) * _share(density[hits], lamp_samples * lamp.pdf)
        if absorption.any():
            light *= np.exp(-absorption * chord)
        weighted: Vectors = drawn.weight.T * light / samples
        return weighted


def _tables_named(name: str, tables: ClosureTables) -> Iterator[ClosureTable]:
    """At any depth of layering."""
    if name in tables:
        yield tables[name]
    if "layer" in tables:
        yield from _tables_named(name, tables["layer"].base)


def _points(view: Vectors, step: float, v_up: bool, uv: Any, raytype: str) -> Batch:
    """`uv` is the scale and the offset of u and v."""
    along = -_CAMERA_DISTANCE * view[2]
    distance = along - np.sqrt(np.maximum(along * along - _CAMERA_DISTANCE**2 + 1, 0))
    x, y, z = point = _column((0, 0, _CAMERA_DISTANCE)) + view * distance
    ring, turn = np.sqrt(x * x + z * z), math.pi if v_up else -math.pi
    dPdu, dPdv = math.pi * np.stack([z, 0 * x, -x]), turn * np.stack([-y * x / ring, ring, -y * z / ring])
    # A pixel's step, carried along the ray to the tangent plane.
    moves = (_column(axis) * (-step * distance * view[2]) for axis in ((1, 0, 0), (0, -1, 0)))
    dx, dy = (move - view * (_dot(move, point) / np.minimum(_dot(view, point), -0.05)) for move in moves)
    u, v = (
        Dual((0.5 + value) * scale + offset, *(scale * _dot(each, along) / _dot(along, along) for each in (dx, dy)))
        for value, along, scale, offset in zip(
            (np.arctan2(x, z) / math.pi, np.arctan2(y, ring) / turn), (dPdu, dPdv), *uv, strict=True
        )
    )
    vectors: dict[str, Any] = {"N": tuple(point), "I": tuple(view), "dPdu": tuple(dPdu), "dPdv": tuple(dPdv)}
    return Batch(
        len(x),
        P=Dual(tuple(point), tuple(dx), tuple(dy)),
        u=u,
        v=v,
        surfacearea=4 * math.pi,
        raytype=raytype,
        **vectors,
    )


def _surroundings(direction: Vectors, sharpness: Any) -> Vectors:
    x, y, z = direction
    waves = np.sin(24 * np.arctan2(x, -z)) * np.sin(24 * y)
    # The squares are behind and below the ball, where glass and the rim of a mirror show them.
    contrast = 0.3 * sharpness * (-2 * np.minimum(z, y)).clip(0, 1)
    level = (0.16 + 0.5 * np.maximum(y, 0) + 0.08 * y + 0.15 * np.maximum(z, 0)) * (
        1 + contrast * (20 * waves).clip(-1, 1)
    )
    light: Vectors = level * _column((0.97, 1, 1.05))
    return light


def _share(own: Any, other: Any) -> Any:
    """The power heuristic, between two ways of finding the same light."""
    return own * own / (own * own + other * other)


def _column(vector: Any) -> Vectors:
    return np.array(vector, np.float32)[:, None]


def _dot(a: Vectors, b: Vectors) -> Vectors:
    product: Vectors = a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    return product


def _unit(vectors: Any) -> Vectors:
    units: Vectors = vectors / np.sqrt(_dot(vectors, vectors))
    return units


def _fraction(values: Any) -> Vectors:
    fraction: Vectors = values - np.floor(values)
    return fraction
