"""The images, volumes and point clouds that shaders read."""

from batchshade.runtime.textures.system import Textures

__all__ = ["Textures"]
