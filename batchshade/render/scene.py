"""What is rendered: shapes with their materials, a camera and a background."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from batchshade.api import Group
from batchshade.assets.mesh import Mesh as Mesh
from batchshade.errors import Diagnostic
from batchshade.textures import Textures

Triple = tuple[float, float, float]
LIMITS = {"max_bounces": (0, 2**31 - 1), "rr_depth": (0, 2**31 - 1), "background_resolution": (0, 4096)}


class Camera(NamedTuple):
    """As in testrender, the picture's height at distance 1 is `tan(fov / 2)`: half of what the name suggests."""

    eye: Triple = (0, 0, 0)
    direction: Triple = (0, 0, -1)
    up: Triple = (0, 1, 0)
    fov: float = 90


class Sphere(NamedTuple):
    """Exact, unless it has a `resolution` or is displaced."""

    center: Triple
    radius: float
    resolution: int | None = None


class Quad(NamedTuple):
    """A parallelogram. `resolution` matters only if it is displaced."""

    corner: Triple
    edge_x: Triple
    edge_y: Triple
    resolution: int = 1


Geometry = Sphere | Quad | Mesh


@dataclass(eq=False)
class Material:
    """Shadow rays are sent to the shapes of one that `is_light`. Others may glow too, but more noisily."""

    name: str
    surface: Group | None
    displacement: Group | None = None
    is_light: bool = False


class Shape(NamedTuple):
    """`attributes` are what `getattribute` finds on it."""

    geometry: Geometry
    material: Material | None
    attributes: Mapping[str, Any] = {}

    @property
    def displacement(self) -> Group | None:
        return self.material.displacement if self.material else None


@dataclass
class Scene:
    """The background is sampled as a light from a square table of `background_resolution`, unless that is 0.

    Russian roulette starts at bounce `rr_depth`. `folders` are searched for textures, and `color_space` is the working
    colour space.
    """

    shapes: list[Shape] = field(default_factory=list)
    camera: Camera = field(default_factory=Camera)
    background: Material | None = None
    background_resolution: int = 1024
    max_bounces: int = 1_000_000
    rr_depth: int = 5
    folders: list[str] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    color_space: str = "Rec709"

    def textures(self) -> Textures:
        return Textures(search_paths=filter(None, self.folders))
