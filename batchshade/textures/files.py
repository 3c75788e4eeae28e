"""Image files, through OpenImageIO, which is imported when the first one is opened."""

from __future__ import annotations

import contextlib
import functools
import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from batchshade.assets.images import open_image
from batchshade.stdlib.color.ocio import Configuration
from batchshade.stdlib.formatting import from_bytes, to_bytes
from batchshade.stdlib.texture.layout import Encoding
from batchshade.support.forks import lock_that_forks_wait_for
from batchshade.textures.sources import DTYPES, Level, Pixels, Subimage, TextureError, Window, as_floats

_ENCODINGS = {"uint8": Encoding.UINT8, "uint16": Encoding.UINT16, "half": Encoding.HALF}
_LONGEST_SIDE = 1 << 20


class File(NamedTuple):
    """One version of a file."""

    path: str
    stamp: tuple[int, ...]
    # Its colours are not multiplied by its alpha.
    as_stored: bool = False

    @classmethod
    def at(cls, path: str) -> File:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "Not a file")
        return cls(os.path.abspath(path), (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))

    def is_replaced(self) -> bool:
        """The time of its last change of status is passed over, since a new link or permission changes no pixel."""
        try:
            stamp = File.at(self.path).stamp
        except OSError:
            return True
        return (stamp[0], *stamp[2:]) != (self.stamp[0], *self.stamp[2:])


def _oiio() -> Any:
    import OpenImageIO

    return OpenImageIO


def _text(get: Callable[[], Any]) -> Any:
    """OpenImageIO's strings may quote a file's bytes, which its bindings fail to decode."""
    try:
        return get()
    except UnicodeDecodeError as error:
        return from_bytes(error.object)


def _problem(source: Any) -> str:
    """The first line of a reader's or the library's error, which is then forgotten."""
    return _as_utf8(_text(source.geterror)).strip().split("\n")[0]


def _as_utf8(text: str) -> str:
    return to_bytes(text).decode(errors="replace")


# The file that this thread read last, with its reader and lock, inside `reading`.
_last_opened: ContextVar[dict[File, tuple[Any, threading.RLock]]] = ContextVar("last opened")


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """A file stays open from one read to the next inside this, and never longer: Windows could not replace it."""
    token = _last_opened.set(_last_opened.get({}))
    try:
        yield
    finally:
        _last_opened.reset(token)


def _opened(file: File) -> tuple[Any, threading.RLock]:
    last = _last_opened.get({})
    if file in last:
        return last[file]
    last.clear()
    with (lock := lock_that_forks_wait_for()):
        try:
            reader = open_image(file.path, as_stored=file.as_stored)
        except (TypeError, UnicodeError):
            raise TextureError("its name is not valid UTF-8") from None
        if reader is None:
            raise TextureError(_problem(_oiio()) or "it is not an image")
    return last.setdefault(file, (reader, lock))


def subimages_in(file: File) -> list[Subimage]:
    reader, lock = _opened(file)
    subimages: list[Subimage] = []
    with lock:
        while reader.seek_subimage(len(subimages), 0):
            subimages.append(_subimage(file, reader, len(subimages)))
        _problem(reader)
    if not subimages:
        raise TextureError("it holds no image")
    return subimages


class _Sizes(NamedTuple):
    """Plain numbers, since OpenImageIO complains at exit of any object of its own that is still held."""

    x: int
    y: int
    z: int
    width: int
    height: int
    tile_width: int
    tile_height: int
    nchannels: int

    @classmethod
    def of(cls, spec: Any) -> _Sizes:
        return cls(*(getattr(spec, field) for field in cls._fields))


def _subimage(file: File, reader: Any, number: int) -> Subimage:
    spec = reader.spec(number, 0)
    if spec.deep or spec.depth > 1:
        raise TextureError("deep images and volume files cannot be read")
    if not (0 < spec.width <= _LONGEST_SIDE and 0 < spec.height <= _LONGEST_SIDE and spec.nchannels > 0):
        raise TextureError(f"it claims to be {spec.width} x {spec.height} pixels")
    encoding = _ENCODINGS.get(str(spec.format), Encoding.FLOAT)
    levels: list[Level] = []
    while reader.seek_subimage(number, len(levels)):
        sizes = reader.spec_dimensions(number, len(levels))
        if (sizes.width, sizes.height) != (max(1, spec.width >> len(levels)), max(1, spec.height >> len(levels))):
            break  # sizes that round up; the rest of the levels are made anew
        read = functools.partial(_read, file, number, len(levels), _Sizes.of(sizes), DTYPES[encoding])
        levels.append(Level(sizes.width, sizes.height, read, is_sequential=not sizes.tile_width))
    metadata = dict(map(_entry, spec.extra_attribs))
    metadata |= {"fileformat": reader.format_name(), "format": int(spec.format.basetype.value)}
    data = Window(spec.x, spec.y, spec.width, spec.height)
    display = Window(spec.full_x, spec.full_y, spec.full_width, spec.full_height)
    if metadata.get("textureformat") == "Plain Texture":
        display = display._replace(width=min(display.width, data.width), height=min(display.height, data.height))
    name = str(metadata.get("oiio:subimagename", ""))
    subimage = Subimage(levels, spec.nchannels, encoding, data, display, name, spec.alpha_channel, metadata=metadata)
    subimage.channel_names = _text(lambda: spec.channelnames)
    return subimage


def _entry(attribute: Any) -> tuple[str, Any]:
    value = _text(lambda: attribute.value)
    return _text(lambda: attribute.name).lower(), value.tolist() if isinstance(value, np.ndarray) else value


def _read(file: File, subimage: int, level: int, sizes: _Sizes, dtype: Any, rows: slice, columns: slice) -> Pixels:
    def whole_tiles(part: slice, tile: int, size: int) -> tuple[int, int]:
        return part.start // tile * tile, min(-(-part.stop // tile) * tile, size)

    top, bottom = whole_tiles(rows, sizes.tile_height or 1, sizes.height)
    left, right = whole_tiles(columns, sizes.tile_width or sizes.width, sizes.width)
    x, y, z = sizes.x, sizes.y, sizes.z
    format_ = {np.float16: "half", np.float32: "float"}.get(dtype) or np.dtype(dtype).name
    reader, lock = _opened(file)
    with lock:
        if sizes.tile_width:
            region = x + left, x + right, y + top, y + bottom, z, z + 1
            pixels = reader.read_tiles(subimage, level, *region, 0, sizes.nchannels, format_)
        else:
            pixels = reader.read_scanlines(subimage, level, y + top, y + bottom, z, 0, sizes.nchannels, format_)
        problem = _problem(reader)
    if file.is_replaced():
        pixels, problem = None, "it was changed while shaders were reading it"
    if pixels is None or pixels.size != (bottom - top) * (right - left) * sizes.nchannels:
        _last_opened.get({}).clear()  # some readers cannot go on after an error
        raise TextureError(problem or "its pixels cannot be read")
    if not sizes.tile_width and bottom == sizes.height:
        _last_opened.get({}).clear()  # it is not read again, and some readers hold the whole image
    pixels = pixels.reshape(bottom - top, right - left, -1)
    wanted: Pixels = pixels[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
    return wanted


def converted(pixels: Pixels, source: str, target: str, configuration: Configuration) -> Pixels:
    """Floats in another of OpenColorIO's spaces. One or two channels are grey, and a fourth is alpha."""
    floats = as_floats(pixels)
    is_grey = floats.shape[2] < 3
    colors = np.concatenate([floats[..., :1]] * 2 + [floats], axis=2) if is_grey else floats[..., :4]
    changed = 1 if is_grey else 3
    result = configuration.to_working_space(np.ascontiguousarray(colors), source, target)
    if result is None:
        raise TextureError(f'there is no conversion from the colour space "{source}" to "{target}"')
    floats[..., :changed] = result[..., :changed]
    return floats
