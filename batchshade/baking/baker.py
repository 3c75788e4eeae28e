"""A bake from start to finish: its settings checked, its bands run as tiles, and its files written."""

from __future__ import annotations

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batchshade.api import Group
from batchshade.api.sources import Source, as_group
from batchshade.assets.encoding import Encoding
from batchshade.assets.images import ImageWriter
from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_files import load_mesh
from batchshade.baking.bands import LOST, BandShader
from batchshade.baking.maps import Map, default_maps, is_materialx, named_map, root_of, with_data
from batchshade.baking.mesh_points import Triangles
from batchshade.baking.mesh_surface import MeshSurface
from batchshade.baking.mip_maps import TextureWriter
from batchshade.baking.settings import choice, count, sides
from batchshade.baking.surfaces import Band, Texels
from batchshade.baking.udims import UDIMS_ACROSS, UDIMS_UP, layout_warnings, seem_to_repeat, udims_of
from batchshade.errors import InputError, ShadeError
from batchshade.runtime.journal import Log, LogEntry
from batchshade.runtime.renderer import Renderer
from batchshade.support.drafts import replacing
from batchshade.support.files import FilePath
from batchshade.tiles import Tile, run_tiles
from batchshade.tiles.inputs import renderer_inputs

# The depths that each format holds, the default first.
FORMATS = {"png": ("uint8", "uint16"), "exr": ("float", "half"), "tx": ("half", "uint8", "uint16", "float")}
LONGEST_SIDE, MAX_SAMPLES, MAX_PADDING = 1 << 16, 32, 256
MAX_LOG_ENTRIES = 10_000
_POINTS_WORTH_COMPILING = 1 << 22
_TEXELS_A_BAND, _VALUES_A_BAND, _POINTS_A_BAND = 1 << 18, 1 << 22, 1 << 22


class Baked(NamedTuple):
    """`files` has each map's files, one for each UDIM square. `warnings` are the compiler's, and say what is lost."""

    files: Mapping[str, Sequence[Path]]
    log: Log
    warnings: Sequence[str]


def bake(
    source: Source,
    folder: FilePath,
    res: int | tuple[int, int] = 1024,
    *,
    outputs: Iterable[str] | str | None = None,
    data: Iterable[str] | str = (),
    name: str | None = None,
    format: str = "png",
    depth: str | None = None,
    mesh: Mesh | FilePath | None = None,
    part: str | None = None,
    udims: Iterable[int] | None = None,
    samples: int = 1,
    padding: int = 16,
    v_axis: str | None = None,
    normals: str | None = None,
    renderer: Renderer | None = None,
    engine: str = "auto",
    device: str = "cpu",
    threads: int = 0,
    cluster: Any = None,
    tile_rows: int | None = None,
    resume: bool = False,
    keep_going: bool = False,
    progress: bool = False,
) -> Baked:
    """Write an image `folder/NAME_MAP.FORMAT` for each output. docs/baking.md describes the settings.

    The files appear together, once all are whole. If a shader reports an error there are none, and `ShadeError` is
    raised; with `keep_going`, the errors are only in the result's log.
    """
    group, renderer = as_group(source), renderer or Renderer()
    program = root_of(group.network).program
    about = {datum.name: datum.values for datum in program.metadata}
    format = choice("format", format, FORMATS)
    depth = choice(f"the depth of {format}", depth or FORMATS[format][0], FORMATS[format])
    maps = _maps(group, outputs, data)
    encodings = {each: each.encoding(depth) for each in maps}
    choice("normals", normals or "object", ("object", "tangent"))
    in_tangent_space = [
        each for each in maps if each.is_direction and (normals == "tangent" if normals else each.is_material_input)
    ]
    mesh = _mesh(mesh, part)
    v_axis = choice("v_axis", v_axis or ("up" if mesh or is_materialx(group.network) else "down"), ("up", "down"))
    width, height = sides("res", res, LONGEST_SIDE)
    texels = Texels(width, height, count("samples", samples, 1, MAX_SAMPLES), v_axis == "up")
    padding = count("padding", padding, 0, MAX_PADDING)
    triangles = mesh and Triangles(mesh)
    repeats = bool(triangles and udims is None and seem_to_repeat(triangles.uvs))
    surface = triangles and MeshSurface(triangles, padding, repeats=repeats)
    own_udims = [1001] if repeats else udims_of(surface.uvs) if surface else about.get("mtlx_udims", [1001])
    squares = _udims(own_udims if udims is None else udims)
    rows = _rows_a_band(texels, maps) if tile_rows is None else count("tile_rows", tile_rows, 1, LONGEST_SIDE)
    bands = [Band(udim, range(top, min(top + rows, height))) for udim in squares for top in range(0, height, rows)]

    name = _file_name(name or group.network.name or program.name)
    is_set = udims is not None or squares != [1001]
    files = {
        each.name: [Path(folder, f"{name}_{each.name}{f'.{udim}' * is_set}.{format}") for udim in squares]
        for each in maps
    }
    scratch, report = Path(folder, f".{name}.tiles"), _Report(len(maps), keep_going)
    inputs = {
        "the renderer": renderer_inputs(renderer),
        "the mesh": mesh,
        "the settings": (encodings, in_tangent_space, texels, bands, padding),
    }
    if engine == "auto" and len(squares) * width * height * samples**2 >= _POINTS_WORTH_COMPILING:
        engine = "jit"  # the group sees only a band at a time, and would be slow to find that out
    work = BandShader(
        group, renderer, {"engine": engine, "device": device}, encodings, in_tangent_space, texels, bands, surface
    )
    paths = [files[each.name][square] for square in range(len(squares)) for each in maps]
    kind = TextureWriter if format == "tx" else ImageWriter
    with (
        run_tiles(
            work,
            len(bands),
            folder=scratch,
            result=paths[0],
            groups=[group],
            inputs=inputs,
            textures=renderer.textures,
            resume=resume,
            cluster=cluster,
            threads=count("threads", threads, 0, 1024),
            progress=progress,
        ) as tiles,
        replacing(*paths, scratch=scratch) as drafts,
    ):
        for start in range(0, len(drafts), len(maps)):
            with contextlib.ExitStack() as stack:
                writers = {
                    each.name: stack.enter_context(kind(draft, (width, height), each.channels, encodings[each]))
                    for each, draft in zip(maps, drafts[start:], strict=False)
                }
                for tile in islice(tiles, len(bands) // len(squares)):
                    report.add(tile)
                    for map_name, writer in writers.items():
                        writer.write(tile.arrays[map_name])
    compilers = dict.fromkeys(str(each) for layer in group.network.layers for each in layer.program.warnings)
    warnings = [
        *compilers,
        *report.losses(encodings),
        *(layout_warnings(surface.uvs, squares, repeats=repeats) if surface else ()),
    ]
    return Baked(files, report.log(), warnings)


class _Report:
    """The logs of all the tiles as one, with each fault listed once."""

    def __init__(self, maps: int, keep_going: bool) -> None:
        self._lost = np.zeros((maps, 2), np.int64)
        self._keep_going = keep_going
        self._entries: dict[object, LogEntry] = {}

    def add(self, tile: Tile) -> None:
        self._lost += tile.arrays[LOST]
        for entry in tile.log:
            key = len(self._entries) if entry.kind == "print" else (entry.location, entry.layer, entry.text)
            if earlier := self._entries.get(key):
                self._entries[key] = earlier._replace(count=earlier.count + entry.count)
            elif len(self._entries) < MAX_LOG_ENTRIES * (2 if entry.kind == "error" else 1):
                self._entries[key] = entry
        if not self._keep_going and (errors := Log(tile.log).errors):
            raise ShadeError(
                f"the shader reported errors, so nothing was baked:\n{''.join(map(str, errors[:10])).rstrip()}"
            )

    def log(self) -> Log:
        return Log(self._entries.values())

    def losses(self, encodings: Mapping[Map, Encoding]) -> Iterator[str]:
        for (each, encoding), (clipped, nans) in zip(encodings.items(), self._lost, strict=True):
            if clipped:
                yield f"{clipped} values of '{each.name}' do not fit {encoding.depth} pixels, and were clipped"
            if nans:
                written = "as they are" if encoding.dtype.kind == "f" else "as 0"
                yield f"{nans} values of '{each.name}' are NaN, and were written {written}"


def _maps(group: Group, outputs: Iterable[str] | str | None, data: Iterable[str] | str) -> list[Map]:
    network = group.network
    if outputs is None:
        maps = default_maps(network)
    else:
        maps = [named_map(network, name) for name in ([outputs] if isinstance(outputs, str) else outputs)]
    if not maps:
        raise InputError(f"'{network.layers[-1].name}' has no output that an image can hold: name what to bake")
    maps = list(dict.fromkeys(maps))
    (commonest, uses), *_ = Counter(each.name.lower() for each in maps).most_common()
    if uses > 1:
        raise InputError(f"two maps would both be named '{commonest}' where case is ignored: bake them separately")
    return with_data(maps, [data] if isinstance(data, str) else data)


def _mesh(mesh: Mesh | FilePath | None, part: str | None) -> Mesh | None:
    if isinstance(mesh, str | os.PathLike):
        return load_mesh(mesh, part)
    if part is not None:
        raise InputError(f"the part '{part}' needs a mesh file to be taken from")
    if not isinstance(mesh, Mesh | None):
        raise InputError(f"mesh must be a file's name or a Mesh, not {mesh!r:.60}")
    return mesh and mesh.checked()


def _udims(numbers: Iterable[Any]) -> list[int]:
    udims = sorted({count("a UDIM number", number, 1001, 1000 + UDIMS_ACROSS * UDIMS_UP) for number in numbers})
    if not udims:
        raise InputError("there is no UDIM square to bake: a mesh's UVs must lie where u and v are positive")
    return udims


def _rows_a_band(texels: Texels, maps: Sequence[Map]) -> int:
    channels = sum(each.channels for each in maps)
    most = min(_TEXELS_A_BAND, _VALUES_A_BAND // channels, _POINTS_A_BAND // texels.samples**2)
    return max(1, most // texels.width)


def _file_name(name: str) -> str:
    if not isinstance(name, str) or re.search(r"[/\\\0]", name):
        raise InputError(f"the name {name!r:.60} cannot be part of a file's name")
    return name
