"""The images, volumes and point clouds that shaders read."""

from batchshade.runtime.textures.arrays import Volume
from batchshade.runtime.textures.clouds import PointCloud
from batchshade.runtime.textures.system import Textures

__all__ = ["PointCloud", "Textures", "Volume"]
