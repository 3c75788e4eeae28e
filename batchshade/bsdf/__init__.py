"""The standard and MaterialX closures as BSDFs, each written once over the lane primitives. It imports numba."""

from batchshade.bsdf.surface import Bsdf, Samples

__all__ = ["Bsdf", "Samples"]
