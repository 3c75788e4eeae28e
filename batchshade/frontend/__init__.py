"""Front ends: each turns one kind of file into a Program."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

from batchshade.assets import formats
from batchshade.errors import Error, InputError
from batchshade.frontend import dependencies, osl
from batchshade.frontend.dependencies import Origin
from batchshade.ir import oso
from batchshade.ir.network import Instance, Network
from batchshade.ir.oso_reader import origin_in
from batchshade.ir.shader import Program
from batchshade.support.files import FilePath

if TYPE_CHECKING:
    from batchshade.assets.contents import Materials

# Those that a name may leave out. Loading a .py file runs it, so that must be asked for in full.
_IMPLIED = (".oso", ".osl", ".sl", ".mtlx")
EXTENSIONS = (*_IMPLIED, ".py", *formats.EXTENSIONS)
LANGUAGES = ("osl", "rsl")
_MATERIALX = re.compile(r"(?P<file>.*\.mtlx)#(?P<material>[\w:/]+)", re.IGNORECASE | re.DOTALL)
# The materials of a scene file may have any character in their names.
_ASSET = re.compile(
    rf"(?P<file>.*?\.(?:{'|'.join(each[1:] for each in formats.EXTENSIONS)}))#(?P<material>.+)", re.I | re.S
)


def split_material(name: str) -> tuple[str, str]:
    """The file and the material in `FILE#MATERIAL`, for a document or a scene file. Any other name is all file."""
    document = _MATERIALX.fullmatch(name) or _ASSET.fullmatch(name)
    return (document["file"], document["material"]) if document else (name, "")


def is_shader_file(file: str) -> bool:
    return split_material(file)[0].lower().endswith(EXTENSIONS)


def is_asset_file(file: str) -> bool:
    return split_material(file)[0].lower().endswith(formats.EXTENSIONS)


def language_of(file: str) -> str:
    return "rsl" if file.lower().endswith(".sl") else "osl"


def compile_source(
    text: str, file: str, language: str, lights: Sequence[Instance] | None = None, **settings: Unpack[osl.Settings]
) -> osl.Compiled:
    """`lights` are for the light loops of RSL."""
    if language not in LANGUAGES:
        raise InputError(f"language must be {' or '.join(map(repr, LANGUAGES))}, not {language!r}")
    settings["include_dirs"] = folders = [os.fspath(each) for each in settings.get("include_dirs", ())]
    with dependencies.recording() as files:
        dependencies.note(file, text)
        if language == "osl":
            compiled = osl.compile_source(text, file, **settings)
        else:
            from batchshade.frontend import rsl

            compiled = rsl.compile_source(text, file, lights, **settings)
    compiled.program.warnings = compiled.warnings
    if is_shader_file(file):
        defines = dict(settings.get("defines") or {})
        compiled.program.origin = Origin(file, files, folders, defines, "", lights is not None).text()
    return compiled


def load(path: FilePath, **options: Any) -> Program:
    return compile_file(path, **options).program


def compile_file(
    path: FilePath,
    *,
    include_dirs: Iterable[FilePath] = (),
    defines: osl.Defines | None = None,
    lights: Sequence[Instance] | None = None,
) -> osl.Compiled:
    """Compile or read the shader in a file, as its extension says."""
    if isinstance(path, _Edited):
        return path.compiled_again(include_dirs)
    file, material = split_material(os.fspath(path))
    extension, folders = os.path.splitext(file)[1].lower(), [os.fspath(each) for each in include_dirs]
    if extension in (".osl", ".sl"):
        settings = osl.Settings(include_dirs=folders, defines=defines)
        return compile_source(dependencies.read(file), file, language_of(file), lights, **settings)
    if extension == ".oso":
        return osl.Compiled(oso.read(dependencies.read(file), file), (), ())
    if extension in formats.EXTENSIONS:
        if isinstance(found := compile_material(file, material, folders), Network):
            raise InputError(f"'{path}' is a network of OSL shaders, and one shader is needed here: save it as a group")
        return osl.Compiled(found, (), ())
    with dependencies.recording() as files:
        if extension == ".mtlx":
            from batchshade.frontend import materialx

            program = materialx.load(file, material, folders)
        elif extension == ".py":
            from batchshade.frontend import python

            program = python.load(file)
        else:
            raise InputError(f"cannot load '{file}': the name of a shader file ends in {' or '.join(EXTENSIONS)}")
    program.origin = Origin(file, files, folders, {}, material, False).text()
    read = [each for each, checksum in files.items() if checksum is not None and each != os.path.abspath(file)]
    return osl.Compiled(program, (), tuple(read))


def compile_material(
    file: str, name: str, folders: Sequence[str], materials: Materials | None = None
) -> Program | Network:
    """One of a scene file's `materials`, which are read from it unless they are given."""
    from batchshade.frontend import asset_materials

    def program(shader: str, places: Sequence[str]) -> Program:
        return load(find(shader, places), include_dirs=places)

    dependencies.note(file)
    materials = formats.read_materials(file) if materials is None else materials
    return asset_materials.compiled(file, materials, name, folders, program)


def find(name: str, folders: Iterable[str] = (), *, prefer_source: bool = False) -> str:
    """The file that a shader's name stands for, with or without its extension, in `folders` or the current one.

    A name without one stands for a `.oso` file only while that is up to date with the source beside it.
    """
    file, material = split_material(name)
    if material:
        return f"{find(file, folders)}#{material}"
    endings = ("",) if name.lower().endswith(EXTENSIONS) else _IMPLIED
    folders = [*filter(None, folders), ""]
    for folder in folders:
        stem = os.path.join(folder, name)
        if found := [stem + ending for ending in endings if dependencies.exists(stem + ending)]:
            if found[0] != stem + ".oso":
                return found[0]
            return found[1] if prefer_source and found[1:] else _up_to_date(stem, found[1:])
    wanted = " or ".join(f"'{name}{ending}'" for ending in endings)
    raise InputError(f"cannot find {wanted} in {', '.join(folder or 'the current folder' for folder in folders)}")


def _up_to_date(stem: str, sources: list[str]) -> str:
    """The compiled file, or else its source."""
    compiled = stem + ".oso"
    origin = Origin.parse(origin_in(dependencies.read(compiled)))
    name, ending = os.path.splitext(origin.source if origin else "")
    if not origin or name != os.path.basename(stem):
        return sources[0] if sources and _last_edit(sources[0]) > os.path.getmtime(compiled) else compiled
    if not dependencies.exists(source := stem + ending) or not origin.is_out_of_date(os.path.dirname(stem)):
        return compiled
    if source not in sources:  # a Python file, which is run only if it is named in full
        raise _out_of_date(source)
    return _Edited(source, origin)


class _Edited(str):
    """The path of a source whose `.oso` is out of date. Loading it compiles it with the options that made that."""

    origin: Origin

    def __new__(cls, path: str, origin: Origin) -> Self:
        self = super().__new__(cls, path)
        self.origin = origin
        return self

    def compiled_again(self, include_dirs: Iterable[FilePath]) -> osl.Compiled:
        origin = self.origin
        folders = [*(os.path.join(os.path.dirname(self), each) for each in origin.include_dirs), *include_dirs]
        name = f"{self}#{origin.material}" if origin.material else str(self)
        again = functools.partial(compile_file, name, include_dirs=folders, defines=origin.defines)
        compiled = again()
        # The lights are not recorded. They matter if leaving them out changes the code.
        if origin.has_lights and len(again(lights=()).program.code) != len(compiled.program.code):
            raise _out_of_date(self, " with its lights")
        return compiled


def _out_of_date(source: str, how: str = "") -> InputError:
    return InputError(f"'{os.path.splitext(source)[0]}.oso' is out of date: compile '{source}' again{how}")


def _last_edit(source: str) -> float:
    """Of a source and all that it includes, for a `.oso` file that does not say what it was compiled from."""
    with dependencies.recording() as files, contextlib.suppress(Error):
        text = dependencies.read(source)
        if source.endswith(".mtlx"):
            from batchshade.frontend import materialx

            materialx.files(source)
        elif language_of(source) == "osl":
            osl.preprocess_source(text, source)
        else:
            from batchshade.frontend import rsl

            rsl.preprocess_source(text, source)
    return max(map(os.path.getmtime, filter(os.path.exists, files)))
