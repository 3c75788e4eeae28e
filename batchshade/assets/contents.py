"""What a scene file holds, in the same terms for every format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import check_numbers
from batchshade.assets.vectors import unit
from batchshade.errors import Location

IDENTITY = np.eye(4)
IDENTITY.flags.writeable = False
# The primvars that turn with their mesh.
TANGENTS = ("tangent", "bitangent")


class Part(NamedTuple):
    """One instance of a mesh with one material, whose name is empty if it has none.

    `names` are its own and then those of what holds it. `mesh` is in its own space, and instances share it.
    `transform` takes a row (x, y, z, 1) from there to the world, as OSL's matrices do.
    """

    names: tuple[str, ...]
    material: str
    mesh: Mesh
    transform: NDArray[np.float64] = IDENTITY
    first_without_uvs: Location | None = None

    def placed(self) -> Mesh:
        """The mesh in world space. A mirror image is wound again, so that it still faces outwards."""
        mesh, linear = self.mesh, self.transform[:3, :3]
        if np.array_equal(self.transform, IDENTITY):
            return mesh
        vertices = mesh.vertices @ linear + self.transform[3, :3]
        check_numbers(f"the positions of {self.names[0]!r:.60}, once placed,", vertices)
        turn, is_mirrored = linear / (abs(linear).max() or 1), np.linalg.det(linear) < 0
        order = slice(None, None, -1 if is_mirrored else 1)
        normals = None if mesh.normals is None else _turned(mesh.normals, normal_matrices(turn))[:, order]
        primvars = {
            name: (_turned(values, turn) if name in TANGENTS and values.shape[2] == 3 else values)[:, order]
            for name, values in mesh.primvars.items()
        }
        return Mesh(vertices, mesh.faces[:, order], normals, None if mesh.uvs is None else mesh.uvs[:, order], primvars)


class Camera(NamedTuple):
    """It looks along its own -z, with y up. `height` is that of its picture: at distance 1, if it has perspective.

    `aspect` is the picture's width over its height, or None if the file leaves that open.
    """

    name: str
    transform: NDArray[np.float64]
    is_perspective: bool
    height: float
    aspect: float | None


class Contents(NamedTuple):
    parts: list[Part]
    cameras: list[Camera]
    lights: tuple[str, ...] = ()
    up_axis: str = "y"
    meters_per_unit: float = 1.0


class MaterialXText(NamedTuple):
    """A document with one material. `warnings` say what it leaves out."""

    text: str
    warnings: tuple[str, ...] = ()


class MaterialXFile(NamedTuple):
    """A material that is in a document of its own."""

    file: str
    name: str


class OslLayer(NamedTuple):
    """`shader` is a file or a name to look for, unless the layer brings its `source`."""

    name: str
    shader: str
    source: str
    values: dict[str, Any]


class OslNetwork(NamedTuple):
    """Layers come upstream first. A connection is a layer and its output, and then a layer and its input."""

    layers: list[OslLayer]
    connections: list[tuple[str, str, str, str]]
    warnings: tuple[str, ...] = ()


Material = MaterialXText | MaterialXFile | OslNetwork
# By name. Each is worked out on demand, so that a fault in one does not spoil the others.
Materials = Mapping[str, Callable[[], Material]]


def normal_matrices(linear: NDArray[Any]) -> NDArray[Any]:
    """Inverse transposes, but for their scale. Cofactors also serve a matrix that flattens its mesh."""
    x, y, z = np.moveaxis(linear, -2, 0)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=-2)
    cofactors = cofactors / np.maximum(abs(cofactors).max(axis=(-2, -1), keepdims=True), 1e-300)
    return np.asarray(np.where(np.linalg.det(linear)[..., None, None] < 0, -cofactors, cofactors))


def _turned(directions: NDArray[Any], linear: NDArray[Any]) -> NDArray[Any]:
    return unit((directions.reshape(-1, 3) @ linear.astype(np.float32)).reshape(directions.shape))
