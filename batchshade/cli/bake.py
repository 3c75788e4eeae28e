"""`batchshade bake`: a shader's outputs, or a material's inputs, as image files, a GLB or a MaterialX document."""

from __future__ import annotations

import argparse
import copy
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from batchshade.api import Group, Shader
from batchshade.api.asset import Asset
from batchshade.api.group import ENGINES
from batchshade.api.sources import as_group
from batchshade.assets.encoding import DEPTHS
from batchshade.assets.formats import EXTENSIONS as ASSET_EXTENSIONS
from batchshade.baking import bake
from batchshade.baking.baker import FORMATS, UV_LAYOUTS, V_AXES, asset_kind, refuse_overwriting
from batchshade.baking.models import model_with, own_asset, parts_with
from batchshade.cli.parser import Parser, flags_in, refuse, textures_for
from batchshade.cli.shade.flags import Given
from batchshade.cli.shade.printing import Printer
from batchshade.cli.shade.values import parameter_value
from batchshade.cli.sources import group_in
from batchshade.errors import InputError
from batchshade.frontend import split_material
from batchshade.runtime.renderer import Renderer


def run(argv: list[str]) -> int:
    given = _parser().parse_args(argv)
    kind, output = asset_kind(given.folder), Path(given.folder)
    if given.mesh is None and kind != "glb":
        refuse(["padding", "uv-layout"], flags_in(given), "without --mesh")
    if given.cluster is not None:
        refuse(["threads"], flags_in(given), "with --cluster, whose workers have their own")
    settings = {name: value for name, value in vars(given).items() if value is not None}
    source, folders, parameters = settings.pop("input"), settings.pop("I"), settings.pop("param")
    renderer = Renderer(
        textures=textures_for(given.color_space, settings.pop("texture_path")),
        writable_folder=".",
        color_space=settings.pop("color_space"),
    )
    own = own_asset(source, given.mesh, needs_mesh=kind == "glb")
    groups, has_errors = dict(_groups(source, folders, own and own[0], given.part)), False
    for group in groups.values():
        for name, text in parameters:
            layer, symbol, _ = group.network.find(name)
            if any(each.destination == (layer, symbol, ()) for each in group.network.connections):
                raise InputError(f"--param cannot set '{name}', since it is connected to another layer")
            value = parameter_value(Given("param", (name, text), {}), symbol.type)
            group.network.layers[layer].set(symbol.name, value)
    for material, group in groups.items():
        own_name = f"{given.name}_{group.network.name}" if given.name else None
        named: dict[str, Any] = {"name": own_name} if len(groups) > 1 else {}
        if kind and len(groups) > 1:
            named["folder"] = output.with_stem(f"{output.stem}_{group.network.name}")
        if own:
            named |= {"mesh": model_with(own[0], material, given.part), "part": None}
        if kind:
            refuse_overwriting(named.get("folder", output), source, given.mesh)
        # A group reads its interactive values when it is made, as the copy now is.
        baked = bake(copy.copy(group), renderer=renderer, **settings | named)
        Printer(repeats=False).log(baked.log)
        for warning in baked.warnings:
            print(warning if ": warning: " in warning else f"batchshade: warning: {warning}", file=sys.stderr)
        print(*(f"Wrote {path}" for paths in baked.files.values() for path in paths), sep="\n")
        has_errors |= bool(baked.log.errors)
    return int(has_errors)


def _groups(source: str, folders: list[str], own: Asset | None, part: str | None) -> Iterator[tuple[str, Group]]:
    """One for each material, if the source is a whole document or asset. On its `own` mesh, only those in use."""
    materials: Iterable[tuple[str, Shader | Group]]
    if source.lower().endswith(".mtlx"):
        from batchshade.frontend import materialx

        materials = (
            (name, Shader(materialx.load(source, name, folders))) for name in materialx.materials(source, folders)
        )
    elif source.lower().endswith(ASSET_EXTENSIONS) and os.path.isfile(source):
        asset = Asset(source, include_dirs=folders)
        names = [name for name in asset.materials if not own or parts_with(own, name, part)]
        # With none, asking for the first gives the error.
        materials = ((name, asset.material(name)) for name in names or [""])
    else:
        yield split_material(source)[1], group_in(source, folders)
        return
    for name, material in materials:
        group = as_group(material)
        group.network.name = re.sub(r"[/\\\0]", "_", name)
        yield name, group


def _parser() -> Parser:
    parser = Parser("bake", __doc__)
    add = parser.add_argument
    many: dict[str, Any] = {"type": _names, "action": "extend", "metavar": "NAME,..."}
    add("input", metavar="INPUT", help="a shader, a .oslgroup file, or a MaterialX, glTF or USD FILE[#MATERIAL]")
    add("-o", dest="folder", required=True, metavar="DIR|OUT.glb|OUT.mtlx", help="a folder for the maps, or an asset")
    add("--res", type=_size, default=1024, metavar="N|WxH", help="the size in texels (default 1024)")
    add("--outputs", **many, help="outputs, material inputs or globals (default: the shader's outputs)")
    add("--data", **many, default=[], help="colour outputs that hold data, and are never stored as sRGB")
    add("--param", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="set a parameter")
    add("--name", help="the start of each file's name (default: the shader's)")
    add("--format", choices=FORMATS, default="png", help="the kind of file (default png)")
    add("--depth", choices=DEPTHS, help="default: uint8 for png, float for exr, half for tx")
    add("--mesh", metavar="FILE", help="bake over the UVs of this OBJ, glTF or USD file")
    add("--part", metavar="NAME", help="use only this object of the mesh")
    add("--udims", type=_udims, metavar="LIST", help="such as 1001,1011-1013 (default: the mesh's or the material's)")
    add("--uv-layout", choices=UV_LAYOUTS, help="what UVs outside the unit square mean (default: as they look)")
    add("--samples", type=int, default=1, metavar="N", help="average N x N points in each texel (default 1)")
    add("--padding", type=int, metavar="N", help="extend a mesh's islands by N texels (default 16)")
    add("--v-axis", choices=V_AXES, help="default: up for meshes and MaterialX, otherwise down")
    add("--normals", choices=("object", "tangent"), help="default: tangent for a material's inputs, otherwise object")
    add("-I", action="append", default=[], metavar="DIR", help="look here for shaders and includes")
    add("--texture-path", action="append", default=[], metavar="DIR", help="look here for textures")
    parser.color_space_flag()
    add("--engine", choices=ENGINES, default="auto")
    add("--device", default="cpu", metavar="NAME", help="cpu (default), cuda or cuda:N")
    add("-t", "--threads", type=int, metavar="N", help="default 0: one for each core")
    add("--cluster", metavar="ADDRESS|local:N", help="shade on Dask workers")
    add("--tile-rows", type=int, metavar="N", help="the rows in each unit of work")
    add("--resume", action="store_true", help="go on from the tiles that an interrupted bake finished")
    add("--keep-going", action="store_true", help="write the files even if the shader reports errors")
    add("-q", "--quiet", dest="progress", action="store_false", help="show no progress bar")
    return parser


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})(?:x(\d{1,9}))?", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 2048 or 2048x1024")
    return int(match[1]), int(match[2] or match[1])


def _udims(text: str) -> list[int]:
    spans = [re.fullmatch(r"(\d{4})(?:-(\d{4}))?", each) for each in _names(text)]
    if not all(span and span[1] <= (span[2] or span[1]) for span in spans):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of UDIM numbers such as 1001,1011-1013")
    return [number for span in spans if span for number in range(int(span[1]), int(span[2] or span[1]) + 1)]
