"""A bake from start to finish: its settings checked, its bands run as tiles, and its files written."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from batchshade.api import Group
from batchshade.api.sources import Source, as_group
from batchshade.assets.mesh import Mesh
from batchshade.baking.bands import BandShader, needs_mesh_rays
from batchshade.baking.destination import Destination, Layout
from batchshade.baking.glb_asset import GlbAsset
from batchshade.baking.image_folder import ImageFolder
from batchshade.baking.maps import Map, default_maps, is_materialx, named_map, outputs_of, root_of, with_data
from batchshade.baking.mesh_points import Triangles
from batchshade.baking.mesh_surface import MeshSurface
from batchshade.baking.models import Model, model_of, model_with, own_asset, squares_as_model
from batchshade.baking.settings import choice, count, sides
from batchshade.baking.surfaces import Band, Texels
from batchshade.baking.udims import UDIMS_ACROSS, UDIMS_UP, layout_warnings, seem_to_repeat, udims_of
from batchshade.errors import InputError, ShadeError
from batchshade.frontend import split_material
from batchshade.runtime.journal import Log, LogEntry
from batchshade.runtime.renderer import Renderer
from batchshade.support.drafts import check_writable
from batchshade.support.files import FilePath
from batchshade.tiles import Tile, run_tiles
from batchshade.tiles.inputs import renderer_inputs, renderer_state

# The depths that each format holds, the default first.
FORMATS = {"png": ("uint8", "uint16"), "exr": ("float", "half"), "tx": ("half", "uint8", "uint16", "float")}
LONGEST_SIDE, MAX_SAMPLES, MAX_PADDING = 1 << 16, 32, 256
UV_LAYOUTS, V_AXES = ("udim", "repeat"), ("up", "down")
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
    mesh: Mesh | Model | FilePath | None = None,
    part: str | None = None,
    udims: Iterable[int] | None = None,
    uv_layout: str | None = None,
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

    If `folder` is a name that ends in .glb or .mtlx, write that file, with the outputs as its material.

    The files appear together, once all are whole. If a shader reports an error there are none, and `ShadeError` is
    raised; with `keep_going`, the errors are only in the result's log.
    """
    group, renderer, path, kind = as_group(source), renderer or Renderer(), Path(folder), asset_kind(folder)
    program = root_of(group.network).program
    material_udims = next((datum.values for datum in program.metadata if datum.name == "mtlx_udims"), ())
    format = choice("format", format, ["png"] if kind == "glb" else FORMATS)
    depth = choice(f"the depth of {format}", depth or FORMATS[format][0], FORMATS[format])
    choice("normals", normals or "object", ("object", "tangent"))
    name = _file_name(name or group.network.name or program.name)
    destination: Destination
    if kind:
        wrong = {"outputs": outputs, "data": data, "normals": normals == "object", "v_axis": v_axis == "down"}
        if setting := next((setting for setting, is_given in wrong.items() if is_given), None):
            raise InputError(f"the setting {setting} does not apply to '{path}', whose material decides it")
        refuse_overwriting(path, source, mesh)
        destination = _asset(kind, path, name, group, format, depth, renderer.color_space)
    else:
        destination = ImageFolder(path, name, _maps(group, outputs, data), format, depth, normals, renderer.color_space)

    udims, own = None if udims is None else _udims(udims), own_asset(source, mesh, needs_mesh=kind == "glb")
    model = model_with(*own, part) if own else model_of(mesh, part)
    if kind == "glb" and not model:
        model = squares_as_model(udims or _udims(material_udims or [1001]))
    v_axis = choice("v_axis", v_axis or ("up" if model or kind or is_materialx(group.network) else "down"), V_AXES)
    width, height = sides("res", res, LONGEST_SIDE)
    texels = Texels(width, height, count("samples", samples, 1, MAX_SAMPLES), v_axis == "up")
    padding = count("padding", padding, 0, MAX_PADDING)
    if uv_layout is not None and choice("uv_layout", uv_layout, UV_LAYOUTS) == "repeat" and udims:
        raise InputError("UVs that repeat have one square, so no UDIM numbers can be given with them")
    surface, own_udims = None, material_udims or [1001]
    if model:
        triangles = Triangles(model.mesh)
        if uv_layout is None and not udims and not material_udims:
            uv_layout = "repeat" if seem_to_repeat(triangles.uvs, may_straddle=kind != "glb") else "udim"
        surface = MeshSurface(triangles, padding, repeats=uv_layout == "repeat")
        own_udims = udims_of(surface.uvs)
    squares = udims or _udims([1001] if uv_layout == "repeat" else own_udims)
    maps = destination.encodings
    rows = _rows_a_band(texels, maps) if tile_rows is None else count("tile_rows", tile_rows, 1, LONGEST_SIDE)
    bands = [Band(udim, range(top, min(top + rows, height))) for udim in squares for top in range(0, height, rows)]
    layout = Layout(
        (width, height), squares, bool(udims) or squares != [1001], len(bands) // len(squares), surface, model
    )

    has_mesh_rays = bool(surface) and needs_mesh_rays(group, renderer)
    if has_mesh_rays and device != "cpu":
        raise InputError(f"'{name}' calls trace, which can hit the mesh only on the device cpu, not on {device}")
    is_large = len(squares) * width * height * samples**2 >= _POINTS_WORTH_COMPILING
    # The group sees only a band at a time, and would be slow to find out that a kernel pays.
    if engine == "auto" and is_large and (has_mesh_rays or not group.variant(outputs_of(maps)).traces_often):
        engine = "jit"
    spaces = destination.in_tangent_space, destination.in_rec709
    work = BandShader(group, renderer, {"engine": engine, "device": device}, maps, *spaces, texels, bands, surface)
    inputs = {
        "the renderer": renderer_inputs(renderer),
        "the mesh": model,
        "the settings": (maps, spaces, texels, bands, padding, uv_layout),
    }
    with run_tiles(
        work,
        len(bands),
        folder=destination.scratch,
        result=destination.first_file(layout),
        groups=[group],
        inputs=inputs,
        textures=renderer.textures,
        doubtful=renderer_state(renderer),
        resume=resume,
        cluster=cluster,
        threads=count("threads", threads, 0, 1024),
        progress=progress,
    ) as tiles:
        files, losses = destination.write(logged := _Logged(tiles, keep_going), layout)
    compilers = dict.fromkeys(str(each) for layer in group.network.layers for each in layer.program.warnings)
    of_uvs = layout_warnings(surface.uvs, squares, repeats=surface.repeats) if surface else ()
    return Baked(files, logged.log(), [*compilers, *tiles.warnings, *losses, *of_uvs])


def asset_kind(output: FilePath) -> str:
    """ "glb" or "mtlx" if it names such a file, and "" if it names a folder."""
    name = os.fspath(output)
    match = re.search(r"\.(glb|mtlx)\Z", name, re.IGNORECASE)
    return match[1].lower() if match and not os.path.isdir(name) else ""


def refuse_overwriting(output: FilePath, *sources: Any) -> None:
    if os.path.exists(output):
        files = (os.fspath(each) for each in sources if isinstance(each, str | os.PathLike))
        check_writable([output], [split_material(file)[0] for file in files])


def _asset(kind: str, path: Path, name: str, group: Group, format: str, depth: str, color_space: str) -> Destination:
    maps = default_maps(group.network, every_input=True)
    if kind == "glb":
        return GlbAsset(path, name, group, maps, depth, color_space)
    from batchshade.baking.materialx_asset import MaterialxAsset

    return MaterialxAsset(path, name, group, maps, format, depth, color_space)


class _Logged:
    """The tiles, whose logs are gathered as one the first time through, with each fault listed once."""

    def __init__(self, tiles: Iterable[Tile], keep_going: bool) -> None:
        self._tiles, self._keep_going, self._seen = tiles, keep_going, 0
        self._entries: dict[object, LogEntry] = {}

    def __iter__(self) -> Iterator[Tile]:
        for number, tile in enumerate(self._tiles):
            if number == self._seen:
                self._seen += 1
                self._add(tile)
            yield tile

    def _add(self, tile: Tile) -> None:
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


def _udims(numbers: Iterable[Any]) -> list[int]:
    udims = sorted({count("a UDIM number", number, 1001, 1000 + UDIMS_ACROSS * UDIMS_UP) for number in numbers})
    if not udims:
        raise InputError("there is no UDIM square to bake: a mesh's UVs must lie where u and v are positive")
    return udims


def _rows_a_band(texels: Texels, maps: Iterable[Map]) -> int:
    channels = sum(each.channels for each in maps) or 1
    most = min(_TEXELS_A_BAND, _VALUES_A_BAND // channels, _POINTS_A_BAND // texels.samples**2)
    return max(1, most // texels.width)


def _file_name(name: str) -> str:
    if not isinstance(name, str) or re.search(r"[/\\\0]", name):
        raise InputError(f"the name {name!r:.60} cannot be part of a file's name")
    return name
