"""Front ends: each turns one kind of file into a Program."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from batchshade.errors import InputError
from batchshade.frontend import osl
from batchshade.frontend.files import FilePath, read_text
from batchshade.ir import oso
from batchshade.ir.shader import Program

EXTENSIONS = (".oso", ".osl", ".mtlx")
_MATERIALX = re.compile(r"(?P<file>.*\.mtlx)(?:#(?P<material>[\w:/]+))?", re.IGNORECASE | re.DOTALL)


def load(path: FilePath, *, include_dirs: Iterable[FilePath] = (), defines: osl.Defines | None = None) -> Program:
    """Compile or read the shader in a file, as its extension says."""
    file = os.fspath(path)
    extension = os.path.splitext(file)[1].lower()
    if document := _MATERIALX.fullmatch(file):
        from batchshade.frontend import materialx

        return materialx.load(document["file"], document["material"] or "", include_dirs)
    if extension == ".osl":
        return osl.compile_source(read_text(file), file, include_dirs=include_dirs, defines=defines).program
    if extension == ".oso":
        return oso.read(read_text(file), file)
    raise InputError(f"cannot load '{file}': the name of a shader file ends in {' or '.join(EXTENSIONS)}")


def find(name: str, folders: Iterable[str] = ()) -> str:
    """The file that a shader's name stands for, with or without its extension, in `folders` or the current one."""
    if (document := _MATERIALX.fullmatch(name)) and document["material"]:
        return f"{find(document['file'], folders)}#{document['material']}"
    endings = ("",) if name.lower().endswith(EXTENSIONS) else EXTENSIONS
    folders = [*filter(None, folders), ""]
    for folder in folders:
        for ending in endings:
            if os.path.exists(path := os.path.join(folder, name + ending)):
                return path
    wanted = " or ".join(f"'{name}{ending}'" for ending in endings)
    raise InputError(f"cannot find {wanted} in {', '.join(folder or 'the current folder' for folder in folders)}")
