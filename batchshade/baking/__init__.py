"""Baking a group's outputs to image files, over the unit square or a mesh's UVs."""

from batchshade.baking.baker import Baked, bake
from batchshade.baking.mesh import Mesh

__all__ = ["Baked", "Mesh", "bake"]
