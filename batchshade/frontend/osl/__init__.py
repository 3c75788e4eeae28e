"""The front end for Open Shading Language: preprocess, parse, check and generate."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple, TypedDict, Unpack

from batchshade.errors import Diagnostic
from batchshade.frontend.core.generate import generate
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.scopes import Names
from batchshade.frontend.core.tokens import Source, Token, split_lines
from batchshade.frontend.core.typed import Shader
from batchshade.frontend.osl.check import check, declare_library
from batchshade.frontend.osl.macros import Macro
from batchshade.frontend.osl.parse import parse
from batchshade.frontend.osl.preprocessor import STDOSL, Defines, Preprocessor, as_text
from batchshade.ir.shader import Program
from batchshade.support.files import FilePath, read_text
from batchshade.support.recursion import deep_recursion

__all__ = ["STDOSL", "Compiled", "Defines", "Preprocessed", "Settings", "compile_source", "preprocess_source"]

_VERSION = {"OSL_VERSION_MAJOR": 1, "OSL_VERSION_MINOR": 15, "OSL_VERSION_PATCH": 6, "OSL_VERSION": 11506}


class Compiled(NamedTuple):
    program: Program
    warnings: tuple[Diagnostic, ...]
    # The paths of stdosl.h and of the files included.
    dependencies: tuple[str, ...]


class Preprocessed(NamedTuple):
    text: str
    warnings: tuple[Diagnostic, ...]
    dependencies: tuple[str, ...]


class Settings(TypedDict, total=False):
    include_dirs: Iterable[FilePath]
    defines: Defines | None
    warnings_are_errors: bool


def compile_source(text: str, file: str = "<source>", **settings: Unpack[Settings]) -> Compiled:
    """Compile one shader, or raise CompileError. `file` names it, and its folder is searched for includes."""
    with compilation(text, file, settings) as (source, report):
        tokens, dependencies = _preprocess(source, report, settings)
        shader = the_shader(check(parse(tokens, report), standard_library()[1], report), source, report)
        return Compiled(generate(shader, report), tuple(report.diagnostics), dependencies)


def preprocess_source(text: str, file: str = "<source>", **settings: Unpack[Settings]) -> Preprocessed:
    with compilation(text, file, settings) as (source, report):
        tokens, dependencies = _preprocess(source, report, settings)
        return Preprocessed(as_text(tokens), tuple(report.diagnostics), dependencies)


@contextmanager
def compilation(text: str, file: str, settings: Settings) -> Iterator[tuple[Source, Report]]:
    source, report = Source(file, split_lines(text)), Report(settings.get("warnings_are_errors", False))
    with guarded(source.start, report):
        yield source, report


@contextmanager
def guarded(start: Token, report: Report) -> Iterator[None]:
    """For the whole of a compilation, which fails at the end if an error was reported."""
    with deep_recursion():
        try:
            yield
        except Invalid as fault:
            report.invalid(fault)
        except RecursionError:
            # The parser bounds nesting, but not a chain of operators, nor the macros within a macro's arguments.
            raise report.fatal(start, "an expression in this file is too long or nests too deeply") from None
    report.stop_if_failed()


def preprocess(
    source: Source, report: Report, settings: Settings, macros: dict[str, Macro]
) -> tuple[list[Token], tuple[str, ...]]:
    """The tokens, and the paths of the files included."""
    preprocessor = Preprocessor(report, macros, settings.get("include_dirs", ()))
    preprocessor.define(settings.get("defines") or {})
    return preprocessor.run(source), tuple(preprocessor.included)


def _preprocess(source: Source, report: Report, settings: Settings) -> tuple[list[Token], tuple[str, ...]]:
    tokens, included = preprocess(source, report, settings, standard_library()[0])
    return tokens, (STDOSL, *included)


def the_shader(checked: Shader | None, source: Source, report: Report) -> Shader:
    report.stop_if_failed()
    if checked is None:
        raise report.fatal(source.start, "the file has no shader in it")
    return checked


def bundled_source(path: str) -> Source:
    return Source(os.path.basename(path), split_lines(read_text(path)), is_bundled=True)


@cache
def standard_library() -> tuple[dict[str, Macro], Names]:
    """The macros and names that stdosl.h leaves, which are the same for every compilation."""
    report = Report()
    preprocessor = Preprocessor(report, {})
    preprocessor.define(_VERSION)
    tokens = preprocessor.run(bundled_source(STDOSL))
    names = declare_library(parse(tokens, report))
    report.stop_if_failed()
    return preprocessor.macros.defined, names
