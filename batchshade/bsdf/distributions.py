"""Distributions of microfacet normals, for a roughness of 1. Other roughnesses stretch them (Heitz, 2014)."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from batchshade.bsdf.geometry import TINY, around_pole, mirrored, root, unit
from batchshade.lanes import Bool, Float, Int, Vec, clamp, cond, loop, maximum, minimum, select, sqrt
from batchshade.stdlib.approximation import polynomial
from batchshade.stdlib.exponential import erf, exp, log

# Giles, "Approximating the erfinv function".
_CENTRE = [1.50140941, 0.246640727, -4.17768164e-3, -1.25372503e-3, 2.1858087e-4, -4.39150654e-6, -3.5233877e-6]
_CENTRE += [3.43273939e-7, 2.81022636e-8]
_TAILS = [2.83297682, 1.00167406, 9.43887047e-3, -7.6224613e-3, 5.73950773e-3, -3.67342844e-3, 1.34934322e-3]
_TAILS += [1.00950558e-4, -2.00214257e-4]
_NEWTON_STEPS = 3


class Facets(NamedTuple):
    """GGX or Beckmann, in a frame whose z is the surface's normal.

    If it `is_bounded`, GGX leaves out facets that are sure to reflect into the surface (Eto and Tokuyoshi, 2023).
    """

    is_ggx: Bool
    along: Float
    across: Float
    is_bounded: bool = False

    def _bound(self, outgoing: Vec) -> Float:
        """The fraction that is kept of the spherical cap's depth below the horizon."""
        if not self.is_bounded:
            return Float.of(1)
        alpha, reach = minimum(minimum(self.along, self.across), 1), 1 + root(1 - outgoing.z * outgoing.z)
        return (1 - alpha * alpha) * reach * reach / (reach * reach + alpha * alpha * outgoing.z * outgoing.z)

    def share_kept(self, outgoing: Vec) -> Float:
        """Of the visible facets."""
        height = unit(self._stretched(outgoing)).z
        return (1 + self._bound(outgoing) * height) / (1 + height) if self.is_bounded else Float.of(1)

    def keeps(self, outgoing: Vec, normal: Vec) -> Bool:
        view, facet = (
            unit(self._stretched(outgoing)),
            unit(Vec(normal.x / self.along, normal.y / self.across, normal.z)),
        )
        return mirrored(view, facet).z > -self._bound(outgoing) * view.z - 1e-4 if self.is_bounded else Bool.of(True)

    def density(self, normal: Vec) -> Float:
        x, y, height = normal.x / self.along, normal.y / self.across, normal.z * normal.z
        spread = x * x + y * y

        def ggx() -> Float:
            return 1 / ((spread + height) * (spread + height))

        def beckmann() -> Float:
            return exp(-spread / height) / maximum(height * height, TINY)

        return cond(self.is_ggx, ggx, beckmann) / (math.pi * self.along * self.across)

    def hidden(self, direction: Vec) -> Float:
        """Smith's lambda: the hidden area of the facets over the visible."""
        x, y = direction.x * self.along, direction.y * self.across
        tangent_squared = (x * x + y * y) / maximum(direction.z * direction.z, 1e-14)

        def beckmann() -> Float:
            a = 1 / sqrt(tangent_squared)
            return cond(a < 3, lambda: 0.5 * (erf(a) - 1 + exp(-a * a) / (a * math.sqrt(math.pi))), lambda: Float.of(0))

        return cond(self.is_ggx, lambda: 0.5 * sqrt(1 + tangent_squared) - 0.5, beckmann)

    def visible(self, outgoing: Vec, u: Float, v: Float) -> Vec:
        """A normal, in proportion to the area that it shows to the viewer."""
        view = unit(self._stretched(outgoing))

        def ggx() -> Vec:
            """Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps"."""
            depth = self._bound(outgoing) * view.z
            return view + around_pole((1 - v) * (1 + depth) - depth, u)

        return unit(self._stretched(cond(self.is_ggx, ggx, lambda: _visible_beckmann(view, u, v))))

    def _stretched(self, v: Vec) -> Vec:
        return Vec(v.x * self.along, v.y * self.across, v.z)


def _inverse_erf(x: Float) -> Float:
    x = clamp(x, -0.999999, 0.999999)
    depth = -log((1 - x) * (1 + x))
    return x * Float.of(select(depth < 5, polynomial(depth - 2.5, _CENTRE), polynomial(root(depth) - 3, _TAILS)))


def _visible_beckmann(view: Vec, u: Float, v: Float) -> Vec:
    """Inverts the distribution of the slope towards the viewer, as a function of its erf (Jakob, 2014)."""
    sine = sqrt(view.x * view.x + view.y * view.y)
    tangent = maximum(sine / maximum(view.z, 1e-6), 1e-6)
    bump, limit = tangent * (1 / math.sqrt(math.pi)), erf(1 / tangent)
    target = u * (1 + limit + bump * exp(-1 / (tangent * tangent)))
    # The first guess takes a parabola for the Gaussian.
    short = u * (1 + limit + bump * (1 - limit * limit)) - 1 - bump
    guess = 2 * short / (1 + root(1 - 4 * bump * short))

    def step(state: Any) -> Any:
        count, x = state
        slope = _inverse_erf(x)
        excess = 1 + x + bump * exp(-slope * slope) - target
        return count + 1, clamp(x - excess / maximum(1 - slope * tangent, 1e-3), -1, limit)

    toward = _inverse_erf(loop(lambda state: state[0] < _NEWTON_STEPS, step, (Int.of(0), guess))[1])
    aside = _inverse_erf(2 * v - 1)
    x, y = select(sine > 1e-9, (view.x / sine, view.y / sine), (1.0, 0.0))
    return Vec(y * aside - x * toward, -y * toward - x * aside, Float.of(1))
