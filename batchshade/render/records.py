"""What the stages hand to one another."""

from __future__ import annotations

from typing import NamedTuple

from batchshade.lanes import Float, Int, Vec
from batchshade.stdlib.shading_globals import RAY_TYPES

# A ray's `kind` is its ray type's bit, or one of these.
DEAD, UNTYPED = -1, 0
CAMERA, SHADOW = RAY_TYPES["camera"], RAY_TYPES["shadow"]
NOTHING = -1  # in place of a primitive's number
SPHERE, QUAD, TRIANGLE = range(3)


class Ray(NamedTuple):
    """A cone, whose `radius` grows by `spread` along it. A hit is a ray whose origin has been moved to its end."""

    origin: Vec
    direction: Vec
    distance: Float
    primitive: Int  # at its end
    source: Int  # the primitive that it left
    kind: Int
    radius: Float
    spread: Float
    throughput: Vec
    pdf: Float
    roughness: Float  # of the lobe that scattered it
    path: Int  # its number in the wave


class Primitive(NamedTuple):
    """A sphere's centre is its `corner`, and its radius `edge_a.x`. The other two are spanned by their edges."""

    form: Int
    corner: Vec
    edge_a: Vec
    edge_b: Vec
    facing: Vec
    # Their dot products with an offset from the corner give its parts along each edge.
    dual_a: Vec
    dual_b: Vec
    # These three each have a value for the corner and the end of each edge.
    u: Vec
    v: Vec
    normal: Vec
    normal_a: Vec
    normal_b: Vec
    surfacearea: Float  # of its whole shape
    light_density: Float  # the chance that a shadow ray is sent to it; if it is flat, for a unit of area


class Box(NamedTuple):
    low: Vec
    high: Vec


class Index(NamedTuple):
    number: Int


class Gain(NamedTuple):
    """Light to add to a hit's path."""

    color: Vec
