"""Front ends: each turns one kind of file into a Program."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import Unpack

from batchshade.errors import InputError
from batchshade.frontend import osl
from batchshade.ir import oso
from batchshade.ir.network import Instance
from batchshade.ir.shader import Program
from batchshade.support.files import FilePath, read_text

# Those that a name may leave out. Loading a .py file runs it, so that must be asked for in full.
_IMPLIED = (".oso", ".osl", ".sl", ".mtlx")
EXTENSIONS = (*_IMPLIED, ".py")
LANGUAGES = ("osl", "rsl")
_MATERIALX = re.compile(r"(?P<file>.*\.mtlx)#(?P<material>[\w:/]+)", re.IGNORECASE | re.DOTALL)


def split_material(name: str) -> tuple[str, str]:
    """The file and the material in `FILE.mtlx#MATERIAL`. Any other name is all file."""
    document = _MATERIALX.fullmatch(name)
    return (document["file"], document["material"]) if document else (name, "")


def is_shader_file(file: str) -> bool:
    return split_material(file)[0].lower().endswith(EXTENSIONS)


def language_of(file: str) -> str:
    return "rsl" if file.lower().endswith(".sl") else "osl"


def compile_source(
    text: str, file: str, language: str, lights: Sequence[Instance] | None = None, **settings: Unpack[osl.Settings]
) -> osl.Compiled:
    """`lights` are for the light loops of RSL."""
    if language not in LANGUAGES:
        raise InputError(f"language must be {' or '.join(map(repr, LANGUAGES))}, not {language!r}")
    if language == "osl":
        return osl.compile_source(text, file, **settings)
    from batchshade.frontend import rsl

    return rsl.compile_source(text, file, lights, **settings)


def load(
    path: FilePath,
    *,
    include_dirs: Iterable[FilePath] = (),
    defines: osl.Defines | None = None,
    lights: Sequence[Instance] | None = None,
) -> Program:
    """Compile or read the shader in a file, as its extension says."""
    file, material = split_material(os.fspath(path))
    extension = os.path.splitext(file)[1].lower()
    if extension == ".mtlx":
        from batchshade.frontend import materialx

        return materialx.load(file, material, include_dirs)
    if extension in (".osl", ".sl"):
        settings = osl.Settings(include_dirs=include_dirs, defines=defines)
        return compile_source(read_text(file), file, language_of(file), lights, **settings).program
    if extension == ".py":
        from batchshade.frontend import python

        return python.load(file)
    if extension == ".oso":
        return oso.read(read_text(file), file)
    raise InputError(f"cannot load '{file}': the name of a shader file ends in {' or '.join(EXTENSIONS)}")


def find(name: str, folders: Iterable[str] = ()) -> str:
    """The file that a shader's name stands for, with or without its extension, in `folders` or the current one."""
    file, material = split_material(name)
    if material:
        return f"{find(file, folders)}#{material}"
    endings = ("",) if name.lower().endswith(EXTENSIONS) else _IMPLIED
    folders = [*filter(None, folders), ""]
    for folder in folders:
        for ending in endings:
            if os.path.exists(path := os.path.join(folder, name + ending)):
                return path
    wanted = " or ".join(f"'{name}{ending}'" for ending in endings)
    raise InputError(f"cannot find {wanted} in {', '.join(folder or 'the current folder' for folder in folders)}")
