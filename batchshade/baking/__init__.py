"""Baking a group's outputs to image files, over the unit square or a mesh's UVs."""

from batchshade.assets.mesh import VertexMesh
from batchshade.baking.baker import Baked, bake

Mesh = VertexMesh

__all__ = ["Baked", "Mesh", "bake"]
