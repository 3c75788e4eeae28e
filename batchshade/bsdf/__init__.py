"""The standard and MaterialX closures as BSDFs, each written once over the lane primitives."""

from batchshade.bsdf.surface import Bsdf, Samples

__all__ = ["Bsdf", "Samples"]
