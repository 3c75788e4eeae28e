"""Directions, frames and the sampling of simple shapes."""

from __future__ import annotations

import math
from typing import NamedTuple

from batchshade.lanes import Bool, Float, Vec, maximum, select, sqrt
from batchshade.stdlib.trigonometry import sine_cosine

TINY = 1e-30


def root(x: Float) -> Float:
    return sqrt(maximum(x, 0))


def length(v: Vec) -> Float:
    return sqrt(v.dot(v))


def unit(v: Vec) -> Vec:
    return v * (1 / sqrt(maximum(v.dot(v), TINY)))


def mean(color: Vec) -> Float:
    return (color.x + color.y + color.z) * (1 / 3)


def largest(color: Vec) -> Float:
    return maximum(maximum(color.x, color.y), color.z)


def only(condition: Bool, v: Vec) -> Vec:
    return Vec(*select(condition, v, 0.0))


def mirrored(direction: Vec, normal: Vec) -> Vec:
    return normal * (2 * direction.dot(normal)) - direction


def refracted(direction: Vec, normal: Vec, eta: Float) -> Vec:
    """Both directions point away from the surface. Zero where the reflection is total."""
    cosine, ratio = direction.dot(normal), 1 / eta
    square = 1 - ratio * ratio * (1 - cosine * cosine)
    return only(square > 0, normal * (ratio * cosine - root(square)) - direction * ratio)


def around_pole(height: Float, turn: Float) -> Vec:
    """The direction with this z, at this fraction of a turn about it."""
    sine, cosine = sine_cosine(turn * math.tau)
    radius = root(1 - height * height)
    return Vec(radius * cosine, radius * sine, height)


def cosine_weighted(u: Float, v: Float) -> Vec:
    """Lifted from Shirley and Chiu's concentric map of the square onto the disc."""
    a, b = 2 * u - 1, 2 * v - 1
    is_wide = abs(a) > abs(b)
    radius, other = select(is_wide, (a, b), (b, a))
    sine, cosine = sine_cosine(select(radius != 0, other / radius, 0.0) * (math.pi / 4))
    x, y = select(is_wide, (cosine, sine), (sine, cosine))
    return Vec(radius * x, radius * y, root(1 - radius * radius))


class Frame(NamedTuple):
    tangent: Vec
    bitangent: Vec
    normal: Vec

    @classmethod
    def about(cls, normal: Vec) -> Frame:
        """By Duff and others, "Building an Orthonormal Basis, Revisited"."""
        x, y, z = normal
        sign = select(z < 0, -1.0, 1.0)
        scale = -1 / (sign + z)
        mixed = x * y * scale
        return cls(Vec(1 + sign * x * x * scale, sign * mixed, -sign * x), Vec(mixed, sign + y * y * scale, -y), normal)

    @classmethod
    def along(cls, normal: Vec, tangent: Vec) -> Frame:
        """Any frame, if the tangent has no part across the normal."""
        across = normal.cross(tangent)
        is_clear = across.dot(across) > 1e-8 * tangent.dot(tangent) + TINY
        bitangent = select(is_clear, unit(across), cls.about(normal).bitangent)
        return cls(bitangent.cross(normal), bitangent, normal)

    def local(self, v: Vec) -> Vec:
        return Vec(*(axis.dot(v) for axis in self))

    def world(self, v: Vec) -> Vec:
        return self.tangent * v.x + self.bitangent * v.y + self.normal * v.z
