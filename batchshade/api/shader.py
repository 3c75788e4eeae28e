"""Shaders, from files and from text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from batchshade import frontend
from batchshade.api.group import Group
from batchshade.api.layer import Layer
from batchshade.api.result import Named, Result
from batchshade.errors import Diagnostic
from batchshade.frontend import group_text, osl
from batchshade.frontend.files import FilePath, read_text
from batchshade.ir.shader import Kind, Metadatum, Program, Scalar, Symbol
from batchshade.runtime.batch import Batch
from batchshade.runtime.columns import shape_of
from batchshade.types import Type


class Parameter(NamedTuple):
    """`default` is a number, a string or nested tuples; None for an expression, a closure or a struct."""

    name: str
    type: str
    default: Any
    is_output: bool
    metadata: Mapping[str, Any]


class Shader:
    def __init__(self, program: Program, warnings: Iterable[Diagnostic] = ()) -> None:
        self.program, self.warnings = program, tuple(warnings)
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

    @cached_property
    def _group(self) -> Group:
        return Group(self.layer())


def load(path: FilePath, *, include_dirs: Iterable[FilePath] = (), defines: osl.Defines | None = None) -> Shader:
    """A shader from a file of any kind that a front end reads."""
    return Shader(frontend.load(path, include_dirs=include_dirs, defines=defines))


def compile(
    text: str, file: str = "<source>", *, include_dirs: Iterable[FilePath] = (), defines: osl.Defines | None = None
) -> Shader:
    """A shader from OSL source. `file` names it in messages."""
    compiled = osl.compile_source(text, file, include_dirs=include_dirs, defines=defines)
    return Shader(compiled.program, compiled.warnings)


def load_group(path: FilePath, *, search_paths: Iterable[FilePath] = (), **options: Any) -> Group:
    """A group from OSL's group text. Its shaders are looked for in `search_paths`, then beside the file."""
    file, programs = os.fspath(path), dict[str, Program]()
    folders = [*map(os.fspath, search_paths), os.path.dirname(file)]

    def find(name: str) -> Program:
        if name not in programs:
            programs[name] = frontend.load(frontend.find(name, folders))
        return programs[name]

    return Group.from_network(group_text.read(read_text(file), file, find), **options)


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
