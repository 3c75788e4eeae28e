"""The front end for the RenderMan Shading Language of RISpec 3.2. It shares OSL's preprocessor and generator."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from typing import Unpack

from batchshade.frontend import osl
from batchshade.frontend.core.generate import generate
from batchshade.frontend.core.report import Report
from batchshade.frontend.osl import syntax
from batchshade.frontend.osl.preprocessor import as_text
from batchshade.frontend.rsl.check import Definitions, check
from batchshade.frontend.rsl.environment import Environment
from batchshade.frontend.rsl.lights import check_light
from batchshade.frontend.rsl.parse import parse
from batchshade.ir.network import Instance

_BUNDLED = os.path.join(os.path.dirname(__file__), "bundled")


def compile_source(
    text: str, file: str = "<source>", lights: Sequence[Instance] | None = None, **settings: Unpack[osl.Settings]
) -> osl.Compiled:
    """As `osl.compile_source`. The lights are compiled into the shader's light loops; None means the default two."""
    for light in lights or ():
        check_light(light)
    with osl.compilation(text, file, settings) as (source, report):
        tokens, included = osl.preprocess(source, report, settings, {})
        environment = Environment(report, _default_lights if lights is None else lambda: lights)
        program = generate(
            osl.the_shader(check(parse(tokens, report), _library(), environment), source, report), report
        )
        return osl.Compiled(program, tuple(report.diagnostics), included)


def preprocess_source(text: str, file: str = "<source>", **settings: Unpack[osl.Settings]) -> osl.Preprocessed:
    with osl.compilation(text, file, settings) as (source, report):
        tokens, included = osl.preprocess(source, report, settings, {})
        return osl.Preprocessed(as_text(tokens), tuple(report.diagnostics), included)


def _parsed(name: str) -> list[syntax.Function | syntax.Struct]:
    report = Report()
    declarations = parse(osl.preprocess(osl.bundled_source(os.path.join(_BUNDLED, name)), report, {}, {})[0], report)
    report.stop_if_failed()
    return declarations


@cache
def _library() -> Definitions:
    definitions: dict[str, list[syntax.Function]] = {}
    for node in (*_parsed("library.sl"), *_parsed("lighting.sl")):
        assert isinstance(node, syntax.Function)
        definitions.setdefault(node.at.text, []).append(node)
    return definitions


@cache
def _default_lights() -> list[Instance]:
    lights = []
    for name in ("default_ambient", "default_distant"):
        report = Report()
        shader = check(_parsed(f"{name}.sl"), _library(), Environment(report, list))
        assert shader and not report.errors
        lights.append(Instance(name, generate(shader, report)))
    return lights
