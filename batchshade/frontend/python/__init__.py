"""The front end for Python functions. It reads their syntax into the typed tree of OSL's, and never calls them."""

from __future__ import annotations

import os
import runpy
import traceback
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from batchshade.errors import CompileError, InputError, Location
from batchshade.frontend import dependencies, osl
from batchshade.frontend.core.generate import generate
from batchshade.frontend.core.report import Report
from batchshade.frontend.osl.parse import SHADER_KINDS
from batchshade.frontend.python.definition import Definition
from batchshade.frontend.python.functions import Functions
from batchshade.frontend.python.helpers import importing_anew
from batchshade.ir.shader import Program


def compile_function(function: object, kind: str, metadata: Mapping[str, Any]) -> Program:
    if not isinstance(function, FunctionType):
        raise InputError(f"a shader is made from a function, not from {function!r:.80}")
    if kind not in SHADER_KINDS:
        raise InputError(f"kind must be one of {', '.join(SHADER_KINDS)}, not {kind!r}")
    definition, report = Definition(function), Report()
    with osl.guarded(definition.token(definition.tree), report):
        return generate(Functions().shader(definition, kind, metadata), report)


def load(file: str) -> Program:
    """Run a file as a module, for its only shader or the one that has the file's name."""
    dependencies.read(file)  # refuses what is not a regular file
    programs = {
        program.name: program
        for value in _run(file).values()
        if isinstance(program := getattr(value, "__dict__", {}).get("program"), Program)
    }
    stem = os.path.splitext(os.path.basename(file))[0]
    if stem in programs or len(programs) == 1:
        return programs.get(stem) or programs.popitem()[1]
    fault = f"has the shaders {', '.join(programs)}, and none is named '{stem}'" if programs else "has no @bs.shader"
    raise CompileError.at(Location(file, 1), f"the file {fault}")


def _run(file: str) -> dict[str, Any]:
    try:
        with importing_anew(os.path.dirname(os.path.abspath(file))):
            return runpy.run_path(file)
    except CompileError:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        line, cause = (error.lineno, error.msg) if isinstance(error, SyntaxError) else (None, str(error))
        location = Location(file, (lines[-1] if lines else line) or 1)
        raise CompileError.at(location, f"{type(error).__name__}: {cause}") from None
