"""The materials of an OBJ file's `.mtl` libraries, as MaterialX documents around the node `gltf_pbr`."""

from __future__ import annotations

import functools
import math
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from batchshade.assets.contents import Materials, MaterialXText
from batchshade.assets.material_graph import RAW, SRGB, Graph, Link, Value
from batchshade.assets.mesh_parts import LARGEST, MAX_FILE_BYTES, warn
from batchshade.assets.obj_file import name_in
from batchshade.errors import InputError, Location
from batchshade.support.files import note_read, opened_as_text, read_text

# A statement, and the input that it sets. `map_` before it names an image.
_COLORS = {"kd": "base_color", "ks": "specular_color", "ke": "emissive"}
_NUMBERS = {"pm": "metallic", "pr": "roughness", "d": "alpha", "pc": "clearcoat", "pcr": "clearcoat_roughness"}
# These belong to lighting models that have no place in a physical one, or are read with another statement.
_PASSED_OVER = ("ka", "map_ka", "illum", "tf", "sharpness", "ns", "ni", "tr", "norm")
_OPTION = re.compile(r"-(\w+)((?:\s+(?:on|off|[-+]?[\d.]+(?:[eE][-+]?\d+)?|(?<=imfchan )\w)(?=\s))*)\s+")
_LONGEST_LINE = 1 << 16


class _Statement(NamedTuple):
    text: str
    location: Location

    def numbers(self, text: str | None = None) -> list[float]:
        try:
            numbers = [float(each) for each in (self.text.partition("#")[0] if text is None else text).split()]
        except ValueError:
            numbers = []
        if not 0 < len(numbers) <= 3 or not all(abs(each) <= LARGEST for each in numbers):
            raise InputError(f"{self.location}: up to three finite numbers are needed, not {self.text!r:.60}")
        return numbers


def obj_materials(file: str) -> Materials:
    found: dict[str, dict[str, _Statement]] = {}
    for library in dict.fromkeys(_libraries(file)):
        own: dict[str, _Statement] = {}
        for number, line in enumerate(read_text(library).split("\n"), 1):
            keyword, text, *_ = *line.strip().split(maxsplit=1), "", ""
            if keyword == "newmtl":
                found.setdefault(name_in(text), own := {})
            elif keyword and not keyword.startswith("#"):
                own[keyword.lower()] = _Statement(text, Location(library, number))
    return {name: functools.partial(_text, name, statements) for name, statements in found.items()}


def _libraries(file: str) -> Iterator[str]:
    """A line lists several, but some programs write one name with blanks in it."""
    with opened_as_text(file, MAX_FILE_BYTES) as stream:
        lines = [each for each in iter(lambda: stream.readline(_LONGEST_LINE), "") if "mtllib" in each]
    for match in filter(None, (re.fullmatch(r"\s*mtllib\s+(.*)\n?", each) for each in dict.fromkeys(lines))):
        whole = name_in(match[1])
        for name in [whole] if os.path.isfile(_beside(file, whole)) else whole.split():
            note_read(path := _beside(file, name))
            if os.path.isfile(path):
                yield path
            else:
                warn(file, f"cannot find its library of materials '{name}'")


def _beside(file: str, name: str) -> str:
    return os.path.join(os.path.dirname(file), name.replace("\\", "/"))


def _text(name: str, given: dict[str, _Statement]) -> MaterialXText:
    graph, warnings = Graph(), list[str]()

    def image(keyword: str, type_: str, space: str) -> Link | None:
        return _image(graph, keyword, given[keyword], type_, space, warnings) if keyword in given else None

    inputs: dict[str, Any] = {"base_color": Value("color3", 0.8), "metallic": 0.0, "roughness": 0.5}
    if "ns" in given:  # the GGX lobe that is as wide as Phong's of this exponent
        inputs["roughness"] = math.pow(2 / (max(given["ns"].numbers()[0], 0) + 2), 0.25)
    if "ni" in given and (ior := given["ni"].numbers()[0]) > 1:
        inputs["ior"] = ior
    if "tr" in given:
        inputs["alpha"] = Value("float", [1 - given["tr"].numbers()[0]])
    for keyword, port in (_COLORS | _NUMBERS).items():
        type_, space = ("color3", SRGB) if keyword in _COLORS else ("float", RAW)
        if (texture := image(f"map_{keyword}", type_, space)) or keyword in given:
            factor = given[keyword].numbers() if keyword in given else [1.0]
            inputs[port] = graph.product(port, Value(type_, factor), texture)
    if isinstance(alpha := inputs.pop("alpha", None), Link) or (alpha and alpha.value[0] < 1):
        inputs |= {"alpha": alpha, "alpha_mode": 2}
    if texture := image("norm", "vector3", RAW):
        inputs["normal"] = graph.node("normalmap", "vector3", "normal", **{"in": texture})
    known = {*_PASSED_OVER, *(prefix + each for each in _COLORS | _NUMBERS for prefix in ("", "map_"))}
    warnings += (f"{each.location}: {key!r:.40} is left out" for key, each in given.items() if key not in known)
    surface = graph.node("gltf_pbr", "surfaceshader", "surface", **inputs)
    return MaterialXText(graph.text(name, surface), tuple(warnings))


def _image(graph: Graph, keyword: str, statement: _Statement, type_: str, space: str, warnings: list[str]) -> Link:
    rest, options = name_in(statement.text), dict[str, str]()
    while match := _OPTION.match(rest):
        options[match[1]], rest = match[2].strip(), rest[match.end() :]
    uvs = graph.node("texcoord", "vector2")
    for option, operation, neutral in ("s", "multiply", 1), ("o", "add", 0):
        if option in options:
            amount = Value("vector2", [*statement.numbers(options.pop(option)), neutral][:2])
            uvs = graph.node(operation, "vector2", in1=uvs, in2=amount)
    wrap = "clamp" if options.pop("clamp", "") == "on" else "periodic"
    warnings += (f"{statement.location}: the option -{option:.40} is left out" for option in options)
    file = Value("filename", os.path.abspath(_beside(statement.location.file, rest)), space)
    missing = Value(type_, (0.5, 0.5, 1) if keyword == "norm" else 1)
    return graph.node(
        "image", type_, keyword, file=file, default=missing, texcoord=uvs, uaddressmode=wrap, vaddressmode=wrap
    )
