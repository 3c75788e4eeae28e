"""The answers of `gettextureinfo`."""

from __future__ import annotations

from typing import Any

from batchshade.textures.images import Image
from batchshade.textures.pyramids import Pyramid
from batchshade.textures.sources import CheckDeadline, Window, as_floats
from batchshade.types import Type

_TYPES_OF_FORMATS = {
    "Plain Texture": "Plain Texture",
    "Volume Texture": "Volume Texture",
    "Shadow": "Shadow",
    "CubeFace Shadow": "Shadow",
    "Volume Shadow": "Shadow",
    "LatLong Environment": "Environment",
    "CubeFace Environment": "Environment",
}


def fact(image: Image, query: str, type_: Type, check_deadline: CheckDeadline) -> list[Any] | None:
    """Its scalars, if the first subimage has it in this type. Ints may be read as floats."""
    value = _fact(image, query, type_.size, check_deadline)
    scalars = list(value) if isinstance(value, tuple | list) else [value]
    kinds = (int, float) if type_.is_float_based else {"int": int, "string": str}.get(type_.base, ())
    return scalars if len(scalars) == type_.size and all(isinstance(each, kinds) for each in scalars) else None


def _fact(image: Image, query: str, size: int, check_deadline: CheckDeadline) -> Any:
    pyramid = image.pyramids[0]
    source, depth = pyramid.source, pyramid.count if pyramid.is_volume else 1
    default = "Volume Texture" if pyramid.is_volume else "Plain Texture"
    format_ = next(
        (each for each in _TYPES_OF_FORMATS if each.lower() == source.text("textureformat").lower()), default
    )
    match query:
        case "resolution":
            return [*pyramid.size(0), depth][: max(size, 2)]
        case "channels":
            return source.channels
        case "subimages":
            return len(image.pyramids)
        case "miplevels":
            return 1 if pyramid.is_volume else pyramid.count
        case "textureformat":
            return format_
        case "texturetype" | "type":
            return _TYPES_OF_FORMATS[format_]
        case "datawindow" | "displaywindow":
            return _corners(source.data_window if query == "datawindow" else source.display_window, depth, size)
        case "averagecolor" | "constantcolor" | "averagealpha" | "constantalpha":
            color = _noted_color(pyramid, "oiio:constantcolor")
            if not color and query.startswith("average"):
                color = _average(pyramid, check_deadline)
            if color and query.endswith("alpha"):
                return color[source.alpha_channel] if 0 <= source.alpha_channel < len(color) else None
            return color and (color + [0.0] * size)[:size]
    return source.metadata.get(query.lower())


def _corners(window: Window, depth: int, size: int) -> list[int]:
    x, y, right, bottom = window.x, window.y, window.x + window.width - 1, window.y + window.height - 1
    return [x, y, right, bottom] if size == 4 else [x, y, 0, right, bottom, depth - 1]


def _noted_color(pyramid: Pyramid, name: str) -> list[float] | None:
    """What `maketx` noted. Another program may have changed the pixels and kept the note."""
    if not pyramid.source.text("software").lower().startswith(("openimageio", "maketx")):
        return None
    try:
        color = [float(part) for part in pyramid.source.text(name).split(",")]
    except ValueError:
        return None
    return color if len(color) == pyramid.source.channels else None


def _average(pyramid: Pyramid, check_deadline: CheckDeadline) -> list[float] | None:
    noted = _noted_color(pyramid, "oiio:averagecolor")
    if noted or pyramid.is_volume or pyramid.size(pyramid.count - 1) != (1, 1):
        return noted
    return [float(each) for each in as_floats(pyramid.whole(pyramid.count - 1, check_deadline)).ravel()]
