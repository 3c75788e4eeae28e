"""Lookups in images, volumes and point clouds."""

from batchshade.stdlib.texture import information, lookups, point_clouds

__all__ = ["information", "lookups", "point_clouds"]
