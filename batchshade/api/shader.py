"""Shaders, from files and from text."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, overload

import numpy as np

from batchshade import frontend
from batchshade.api.group import Group
from batchshade.api.layer import Layer
from batchshade.errors import CompileError, Diagnostic, InputError, Location
from batchshade.frontend import dependencies, group_text, osl, saved_group
from batchshade.frontend.saved_group import field
from batchshade.ir import oso
from batchshade.ir.network import Instance, Network
from batchshade.ir.shader import Kind, Metadatum, Program, Scalar, Symbol
from batchshade.runtime.batch import Batch
from batchshade.runtime.columns import shape_of
from batchshade.runtime.result import Named, Result
from batchshade.stdlib.call import Checks
from batchshade.support.displayed import Displayed
from batchshade.support.files import FilePath, read_text, write_text
from batchshade.support.forks import cached_property
from batchshade.types import Type


class Parameter(NamedTuple):
    """`default` is a number, a string or nested tuples; None for an expression, a closure or a struct."""

    name: str
    type: str
    default: Any
    is_output: bool
    metadata: Mapping[str, Any]


class Shader(Displayed):
    def __init__(self, program: Program, warnings: Iterable[Diagnostic] = ()) -> None:
        self.program, self.warnings = program, tuple(warnings) or program.warnings
        self.name, self.kind, self.metadata = program.name, program.kind, _metadata(program.metadata)
        self.params: Mapping[str, Parameter] = Named(
            {name: _parameter(symbol) for name, symbol in program.parameters.items()},
            f"shader '{self.name}' has no parameter",
        )

    def layer(self, name: str = "", /, **values: Any) -> Layer:
        """Each value is a constant, another layer's `["output"]`, an `Interactive` or an `Interpolated`."""
        return Layer(self.program, name, values)

    def shade(self, batch: Batch, *args: Any, **options: Any) -> Result:
        """With default parameters; otherwise as `Group.shade`."""
        return self._group.shade(batch, *args, **options)

    def explain(self, batch: Batch | None = None) -> str:
        return self._group.explain(batch)

    def __repr__(self) -> str:
        return f"<Shader {self.name}({', '.join(self.params)})>"

    def save(self, path: FilePath) -> None:
        """As a `.oso` file, which OSL's own runtime reads too."""
        write_text(path, oso.write(self.program))

    def __reduce__(self) -> tuple[Any, ...]:
        return Shader, (self.program, self.warnings)

    @cached_property
    def _group(self) -> Group:
        return Group(self.layer())


def load(
    path: FilePath,
    *,
    material: str = "",
    include_dirs: Iterable[FilePath] = (),
    defines: osl.Defines | None = None,
    lights: Iterable[Shader | Layer] | None = None,
) -> Any:
    """A `Shader` from a file of any kind that a front end reads, or a `Group` from one that `Group.save` wrote.

    `material` names one in a MaterialX, glTF, USD or OBJ file, as `FILE#MATERIAL` does. One that is a network of OSL
    shaders gives a `Group`. `lights` are compiled into the light loops of an RSL shader.
    """
    file = os.fspath(path)
    if material:
        if frontend.split_material(named := f"{file}#{material}") != (file, material):
            raise InputError(f"'{file}' cannot have a material {material!r:.80}")
        file = named
    if not frontend.is_shader_file(file):
        if saved_group.is_saved_group(text := read_text(file)):
            return _saved_group(text, file, {})
        endings = " or ".join(frontend.EXTENSIONS)
        raise InputError(f"cannot load '{file}': it is not a saved group, and a shader's name ends in {endings}")
    if lights is not None and frontend.language_of(file) != "rsl":
        raise InputError(f"lights are compiled into an RSL shader, and '{file}' is not a .sl file")
    if frontend.is_asset_file(file):
        folders = [os.fspath(each) for each in include_dirs]
        return shader_or_group(frontend.compile_material(*frontend.split_material(file), folders))
    compiled = frontend.compile_file(file, include_dirs=include_dirs, defines=defines, lights=_lights(lights))
    return Shader(compiled.program, compiled.warnings)


def shader_or_group(code: Program | Network) -> Shader | Group:
    return Shader(code) if isinstance(code, Program) else Group.from_network(code)


def compile(
    text: str,
    file: str = "<source>",
    *,
    language: str | None = None,
    include_dirs: Iterable[FilePath] = (),
    defines: osl.Defines | None = None,
    lights: Iterable[Shader | Layer] | None = None,
) -> Shader:
    """A shader from source. `file` names it in messages. `language` is "osl", or "rsl" if that name ends in .sl."""
    language, settings = (
        language or frontend.language_of(file),
        osl.Settings(include_dirs=include_dirs, defines=defines),
    )
    compiled = frontend.compile_source(text, file, language, _lights(lights), **settings)
    return Shader(compiled.program, compiled.warnings)


@overload
def shader(function: Callable[..., Any], /) -> Shader: ...
@overload
def shader(*, kind: str = "shader", **metadata: Any) -> Callable[[Callable[..., Any]], Shader]: ...
def shader(function: Any = None, /, *, kind: str = "shader", **metadata: Any) -> Any:
    """A decorator that compiles an annotated function. `batchshade.lib` has the names that it may use."""
    from batchshade.frontend import python

    def compiled(function: Callable[..., Any]) -> Shader:
        return Shader(python.compile_function(function, kind, metadata))

    return compiled if function is None else compiled(function)


def load_group(path: FilePath, *, search_paths: Iterable[FilePath] = (), **options: Any) -> Group:
    """A saved group, or one in OSL's group text, whose shaders are looked for in `search_paths`, then beside it."""
    file, text, programs = os.fspath(path), dependencies.read(os.fspath(path)), dict[str, Program]()
    if saved_group.is_saved_group(text):
        return _saved_group(text, file, options)
    folders = [*(os.fspath(folder) for folder in search_paths), os.path.dirname(file)]

    def find(name: str) -> Program:
        if name not in programs:
            programs[name] = frontend.load(frontend.find(name, folders), include_dirs=folders)
        return programs[name]

    return Group.from_network(group_text.read(text, file, find), **options)


def _saved_group(text: str, file: str, options: Mapping[str, Any]) -> Group:
    network, saved = saved_group.read(text, file, options.get("glue"))
    try:
        checks = field(saved, "checks", dict)
        own = {
            "checks": Checks(**{name: field(checks, name, bool) for name in Checks._fields if name in checks}),
            "lazy": field(saved, "lazy", bool),
            "policy": field(saved, "policy", str),
            "width": field(saved, "width", int) or None,
        }
        return Group.from_network(network, **{**own, **options})
    except InputError as error:
        raise CompileError.at(Location(file), str(error)) from None


def _lights(lights: Iterable[Shader | Layer] | None) -> list[Instance] | None:
    if lights is None:
        return None
    instances = []
    for light in lights if isinstance(lights, Iterable) else [lights]:
        layer = light.layer() if isinstance(light, Shader) else light
        if not isinstance(layer, Layer) or layer.sources:
            raise InputError(f"a light is a shader, or a layer of one with no connections, not {light!r:.80}")
        instances.append(layer.instance)
    return instances


def _parameter(symbol: Symbol) -> Parameter:
    default = None if symbol.init or not symbol.values else _value(symbol.type, symbol.values)
    return Parameter(symbol.name, str(symbol.type), default, symbol.kind is Kind.OUTPUT, _metadata(symbol.metadata))


def _metadata(data: Iterable[Metadatum]) -> dict[str, Any]:
    return {datum.name: _value(datum.type, datum.values) for datum in data}


def _value(type_: Type, scalars: tuple[Scalar, ...]) -> Any:
    def nested(item: Any) -> Any:
        # The shortest decimal that gives the same float32, so that 0.1 reads as it was written.
        number = float(str(np.float32(item))) if type_.is_float_based and not isinstance(item, list) else item
        return tuple(map(nested, item)) if isinstance(item, list) else number

    return nested(np.array(scalars, object).reshape(shape_of(type_.array(-1) if type_.is_array else type_)).tolist())
