"""A scene file: its meshes, cameras and materials."""

from __future__ import annotations

import os
from collections.abc import Iterable

from batchshade import frontend
from batchshade.api.group import Group
from batchshade.api.shader import Shader, shader_or_group
from batchshade.assets import formats
from batchshade.assets.contents import Camera, Contents, Materials, Part
from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_files import chosen_parts, joined
from batchshade.assets.mesh_parts import MAX_FILE_BYTES
from batchshade.support.files import FilePath, opened
from batchshade.support.forks import cached_property


class Asset:
    """An OBJ, glTF or USD file. Its geometry and its materials are each read when they are first asked for.

    `include_dirs` are searched for the shaders and images that its materials name.
    """

    def __init__(self, path: FilePath, *, include_dirs: Iterable[FilePath] = ()) -> None:
        self.file, self._folders = os.fspath(path), [os.fspath(each) for each in include_dirs]
        formats.format_of(self.file)
        with opened(self.file, MAX_FILE_BYTES):
            pass

    def __repr__(self) -> str:
        return f"<Asset {self.file}>"

    @property
    def parts(self) -> list[Part]:
        return self._contents.parts

    @property
    def cameras(self) -> list[Camera]:
        return self._contents.cameras

    @property
    def lights(self) -> tuple[str, ...]:
        """Only their names."""
        return self._contents.lights

    @property
    def up_axis(self) -> str:
        return self._contents.up_axis

    @property
    def meters_per_unit(self) -> float:
        return self._contents.meters_per_unit

    @property
    def materials(self) -> list[str]:
        return list(self._materials)

    def material(self, name: str = "") -> Shader | Group:
        """A group if it is a network of OSL shaders."""
        return shader_or_group(frontend.compile_material(self.file, name, self._folders, self._materials))

    def mesh(self, part: str | None = None) -> Mesh:
        """All the parts as one mesh in world space, or only those with this name or this material."""
        return joined(self.file, chosen_parts(self.file, self.parts, part))

    @cached_property
    def _contents(self) -> Contents:
        return formats.read_contents(self.file)

    @cached_property
    def _materials(self) -> Materials:
        return formats.read_materials(self.file)
