"""MaterialX's types and values, in OSL."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from batchshade.frontend.materialx.document import Element

SIZES = {"boolean": 1, "integer": 1, "float": 1, "vector2": 2, "color3": 3, "vector3": 3, "color4": 4, "vector4": 4}
CLOSURES = ("BSDF", "EDF", "VDF", "volumeshader", "lightshader", "material")
_OSL_TYPES = {
    **{same: same for same in ("float", "string", "vector2", "vector4", "color4", "surfaceshader")},
    **dict.fromkeys(("boolean", "integer"), "int"),
    **dict.fromkeys(("vector3", "displacementshader"), "vector"),
    **dict.fromkeys(("matrix33", "matrix44"), "matrix"),
    **dict.fromkeys(("filename", "geomname"), "string"),
    **dict.fromkeys(CLOSURES, "closure color"),
    "color3": "color",
}
_COUNTS = SIZES | {"matrix33": 9, "matrix44": 16, "displacementshader": 3}
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf)", re.IGNORECASE | re.ASCII)
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Value:
    """`code` is a variable or a literal. It stands for the value in a format string."""

    code: str
    type: str
    # What the document says, if it is a constant.
    text: str | None = None
    # For a file's name, an `images.ImageFile`. For a shader, the `graph.Node` that made it.
    about: Any = None

    def __str__(self) -> str:
        return self.code


def osl_type(type_: str) -> str:
    """Of one element, for an array. Any type but MaterialX's own is a struct."""
    element = type_.removesuffix("array")
    return _OSL_TYPES.get(element) or identifier(element)


def is_built_in(type_: str) -> bool:
    return type_.removesuffix("array") in _OSL_TYPES


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r") + '"'


def number(value: float) -> str:
    text = repr(min(max(float(value), -_LARGEST), _LARGEST))
    return f"({text})" if text.startswith("-") else text


def literal(type_: str, text: str, root: Element) -> str:
    """No text stands for the type's default. Raises ValueError. `root` is the document, which may define the type."""
    if osl_type(type_) == "string" and not type_.endswith("array"):
        return quoted(text)
    if type_.endswith("array"):
        element, words = type_.removesuffix("array"), [word.strip() for word in text.split(",")]
        step = _COUNTS.get(element, 1)
        parts = (",".join(words[start : start + step]) for start in range(0, len(words), step))
        return f"{{{', '.join(literal(element, part, root) for part in parts)}}}"
    if type_ in CLOSURES:
        return "0"
    if type_ == "surfaceshader":
        return "{0, 0, 1}"
    if type_ not in _COUNTS:
        return _struct(type_, text, root)
    words = text.strip("()[] \t\n").replace(",", " ").split()
    if type_ == "boolean":
        words = [{"true": "1", "false": "0"}.get(word.lower(), word) for word in words]
    if len(words) not in (0, _COUNTS[type_]) or not all(map(_NUMBER.fullmatch, words)):
        raise ValueError
    if type_.startswith("matrix"):
        matrix, side = np.eye(4), int(type_[-1])
        if words:
            matrix[:side, :side] = np.reshape([*map(float, words)], (side, side))
        return f"matrix({', '.join(map(number, matrix.flat))})"
    numbers = [*map(float, words)] or [0.0] * _COUNTS[type_]
    if osl_type(type_) != "int":
        return assembled(type_, [*map(number, numbers)])
    if not (numbers[0].is_integer() and abs(numbers[0]) < 2**31):
        raise ValueError
    return f"({numbers[0]:.0f})" if numbers[0] < 0 else f"{abs(numbers[0]):.0f}"


def without_debris(text: str) -> str:
    """MaterialX reads each number as far as it can, so that "1.5f" and "0.5.0" have found their way into documents."""
    return re.sub(rf"(?i)(?<![^\s,])((?>{_NUMBER.pattern}))[.\df]+(?![^\s,])", r"\1", text)


def _struct(type_: str, text: str, root: Element) -> str:
    members, parts, depth = root.getTypeDef(type_).getChildren(), [""], 0
    for character in text.strip().removeprefix("{").removesuffix("}"):
        depth += (character == "{") - (character == "}")
        parts[-1:] = [parts[-1], ""] if character == ";" and not depth else [parts[-1] + character]
    texts = parts if text.strip() else [member.getAttribute("value") for member in members]
    fields = (literal(each.getAttribute("type"), part.strip(), root) for each, part in zip(members, texts, strict=True))
    return f"{{{', '.join(fields)}}}"


def components(value: Value) -> list[str]:
    """Each as a float."""
    match osl_type(value.type):
        case "int":
            return [f"float({value})"]
        case "float":
            return [value.code]
        case "color4":
            return [*(f"{value}.rgb[{index}]" for index in range(3)), f"{value}.a"]
        case "vector2" | "vector4":
            return [f"{value}.{axis}" for axis in "xyzw"[: SIZES[value.type]]]
    return [f"{value}[{index}]" for index in range(3)]


def assembled(type_: str, floats: list[str]) -> str:
    """By the rules of `convert`: one number fills every channel; otherwise missing ones are 0, and a fourth is 1."""
    size = _COUNTS[type_]
    parts = floats * size if len(floats) == 1 else [*floats, *["0.0", "0.0", "0.0", "1.0"][len(floats) :]][:size]
    match type_:
        case "float":
            return parts[0]
        case "integer":
            return f"int({parts[0]})"
        case "boolean":
            return f"({parts[0]} != 0)"
        case "color4":
            return f"color4(color({', '.join(parts[:3])}), {parts[3]})"
    return f"{osl_type(type_)}({', '.join(parts)})"
