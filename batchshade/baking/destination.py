"""What a bake needs of the files that it writes: a folder of images, a GLB, or a MaterialX document."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from batchshade.assets.encoding import Encoding
from batchshade.baking.maps import Map
from batchshade.baking.mesh_surface import MeshSurface
from batchshade.baking.models import Model
from batchshade.tiles import Tile


class Layout(NamedTuple):
    """`squares` are UDIM numbers, which files have in their names if it `is_set`. Each has `bands` tiles."""

    size: tuple[int, int]
    squares: Sequence[int]
    is_set: bool
    bands: int
    surface: MeshSurface | None
    model: Model | None

    def file_name(self, stem: str, udim: int | str, format: str) -> str:
        return f"{stem}{f'.{udim}' * self.is_set}.{format}"


class Written(NamedTuple):
    files: Mapping[str, Sequence[Path]]
    warnings: Sequence[str]


class Destination(Protocol):
    """`encodings` has the maps to shade, and how a tile holds each. Colours are in Rec. 709 for those `in_rec709`."""

    encodings: dict[Map, Encoding]
    in_tangent_space: list[Map]
    in_rec709: list[Map]
    scratch: Path

    def first_file(self, layout: Layout) -> Path:
        """It names the job in messages."""

    def write(self, tiles: Iterable[Tile], layout: Layout) -> Written:
        """All the files or none. It may go through the tiles more than once."""
