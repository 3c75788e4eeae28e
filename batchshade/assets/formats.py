"""The one reader of scene files. It picks a format by the file's name, and imports only what that needs."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from batchshade.errors import InputError

if TYPE_CHECKING:
    from batchshade.assets.contents import Contents, Materials

_FORMATS = {".obj": "obj", ".gltf": "gltf", ".glb": "gltf", **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), "usd")}
EXTENSIONS = tuple(_FORMATS)


def format_of(file: str) -> str:
    if not (found := _FORMATS.get(os.path.splitext(file)[1].lower())):
        raise InputError(f"cannot load '{file}': the name of a mesh ends in .obj, .gltf or .glb, or in .usd[acz]")
    return found


def read_contents(file: str) -> Contents:
    match format_of(file):
        case "obj":
            from batchshade.assets.obj_file import read_obj as read
        case "gltf":
            from batchshade.assets.gltf.geometry import read_gltf as read
        case _:
            from batchshade.assets.usd import read_usd as read
    return read(file)


def read_materials(file: str) -> Materials:
    match format_of(file):
        case "obj":
            from batchshade.assets.mtl_file import obj_materials as read
        case "gltf":
            from batchshade.assets.gltf.materials import gltf_materials as read
        case _:
            from batchshade.assets.usd import usd_materials as read
    return read(file)
