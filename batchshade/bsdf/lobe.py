"""What every closure's scattering has in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from batchshade.bsdf.geometry import Frame, cosine_weighted, only, unit
from batchshade.lanes import Bool, Float, Vec, minimum, select
from batchshade.stdlib.shading_globals import RAY_TYPES

Maker = TypeVar("Maker", bound=Callable[..., "Lobe"])
ONE, BLACK, WHITE = Float.of(1), Vec.of(0), Vec.of(1)
LOBES: dict[str, Callable[..., Lobe]] = {}


class View(NamedTuple):
    """`outgoing` points from the surface to the viewer. `blur` roughens the MaterialX closures, to tame caustics."""

    outgoing: Vec
    backfacing: Bool
    blur: Float

    def blurred(self, roughness: Float) -> Float:
        return roughness + (1 - roughness) * self.blur

    def visible(self, normal: Vec) -> Vec:
        """The nearest normal that the viewer can see: a bumped one may face away."""
        normal = unit(normal)
        return unit(normal - self.outgoing * minimum(normal.dot(self.outgoing) - 1e-4, 0))


class Scattering(NamedTuple):
    """The BSDF times the cosine at the incoming direction, and the density with which `sample` gives that direction."""

    value: Vec
    pdf: Float

    def where(self, condition: Bool) -> Scattering:
        return Scattering(only(condition, self.value), select(condition, self.pdf, 0.0))


class Lobe:
    """One closure at one point. Directions are unit vectors in common space, and point away from the surface.

    A sharp lobe scatters in one direction, with its albedo as the weight, and cannot be evaluated.
    """

    normal: Vec
    is_sharp = False
    scatters = True
    raytype = RAY_TYPES["diffuse"]
    roughness = ONE
    emission = BLACK

    def albedo(self) -> Vec:
        """The fraction of light from the viewer's direction that is scattered."""
        return BLACK

    def opacity(self) -> Vec:
        """The fraction that does not reach what it is layered over."""
        return WHITE

    def evaluate(self, incoming: Vec) -> Scattering:
        return Scattering(BLACK, Float.of(0))

    def sample(self, u: Float, v: Float, w: Float) -> Vec:
        """A direction from three numbers in [0, 1), or zero if the light is lost."""
        return Frame.about(self.normal).world(cosine_weighted(u, v))


def closure(*names: str) -> Callable[[Maker], Maker]:
    """Enter what makes these closures' lobes, from a `View` and their arguments in order."""

    def enter(maker: Maker) -> Maker:
        LOBES.update(dict.fromkeys(names, maker))
        return maker

    return enter


@closure("emission", "background", "uniform_edf")
class Emitter(Lobe):
    scatters = False

    def __init__(self, view: View, emittance: Any = WHITE) -> None:
        self.emission = emittance

    def opacity(self) -> Vec:
        return BLACK
