"""The images, volumes and point clouds that shaders read."""

from batchshade.textures.arrays import Volume
from batchshade.textures.clouds import PointCloud
from batchshade.textures.system import Textures

__all__ = ["PointCloud", "Textures", "Volume"]
