"""Lookups in images, volumes and point clouds."""

from batchshade.stdlib.texture import lookups

__all__ = ["lookups"]
