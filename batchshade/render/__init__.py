"""A wavefront path tracer, with a file for each stage. `wave` has the loop that joins them."""

from batchshade.render.film import Film, Tile
from batchshade.render.scene import Camera, Material, Mesh, Quad, Scene, Shape, Sphere
from batchshade.render.scene_file import load_scene
from batchshade.render.settings import Settings
from batchshade.render.tiled import render_to_file
from batchshade.render.tracer import Tracer

__all__ = [
    "Camera",
    "Film",
    "Material",
    "Mesh",
    "Quad",
    "Scene",
    "Settings",
    "Shape",
    "Sphere",
    "Tile",
    "Tracer",
    "load_scene",
    "render_to_file",
]
