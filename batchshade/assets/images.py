"""Image files, through OpenImageIO, which is slow to import and so is imported only when needed."""

from __future__ import annotations

import zlib
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.encoding import Encoding
from batchshade.errors import InputError
from batchshade.support.drafts import Draft, FilePath, drafting, replacing, writing_to

# Viewers take these formats to hold sRGB.
FOR_DISPLAY = (".png", ".jpg", ".jpeg", ".gif")
# zlib's default effort takes longer than shading does, for files a little smaller.
_COMPRESSIONS = {"png": "pngfast", "openexr": "zip:1", "tiff": "zip:1"}
_WRITTEN_IN_ORDER = ("png", "jpeg")
_BUFFER = 1 << 18  # bytes; more than a library holds back
# A PNG's second or fourth channel is always alpha, by which a reader multiplies the others. This text says not to.
_ALPHA_IS_DATA = "AlphaIsData"
# The Color Interop Forum's names for working spaces, which OpenColorIO and OpenEXR use.
_LABELS = {
    **dict.fromkeys(("Rec709", "sRGB"), "lin_rec709_scene"),
    "ACEScg": "lin_ap1_scene",
    "ACES2065-1": "lin_ap0_scene",
    "AdobeRGB": "lin_adobergb_scene",
}
_MIN_SAVING, _SAMPLED_ROWS, _MIN_SAMPLED_HEIGHT = 0.15, 16, 512


def _oiio() -> Any:
    import OpenImageIO

    return OpenImageIO


def open_image(path: str, *, as_stored: bool = False) -> Any:
    """OpenImageIO's reader, or None. It multiplies colours by alpha, as in OSL, unless told or we wrote the file."""
    reader = _oiio().ImageInput.open(path)
    if reader and (as_stored or reader.spec().getattribute(_ALPHA_IS_DATA)):
        (config := _oiio().ImageSpec()).attribute("oiio:UnassociatedAlpha", 1)
        return _oiio().ImageInput.open(path, config)
    return reader


def layers_of(reader: Any) -> set[str]:
    """The names of a file's parts, and what comes before the dot in channels such as "diffuse.R"."""
    names, part = set[str](), 0
    while reader.seek_subimage(part, 0):
        names.add(reader.spec().get_string_attribute("oiio:subimagename"))
        names.update(channel.rpartition(".")[0] for channel in reader.spec().channelnames)
        part += 1
    reader.geterror()  # or it is printed at exit
    return names


class ImageWriter:
    """A context that takes encoded rows from the top, for the format that the draft's name ends in."""

    def __init__(self, draft: Draft, size: tuple[int, int], channels: int, encoding: Encoding) -> None:
        self.draft, self.size, self.channels, self.encoding, self.row = draft, size, channels, encoding, 0
        with writing_to(draft.name):
            draft.path.encode()  # OpenImageIO takes only names in UTF-8
        self.output: Any = _oiio().ImageOutput.create(draft.path)
        if self.output is None or self.output.format_name() in ("null", "term"):
            _oiio().geterror()  # or it is printed at exit
            cause = "its extension names no image format: use a name that ends in .exr or .png"
            raise InputError(f"cannot write '{draft.name}': {cause}")
        self.format, self._levels = self.output.format_name(), 0
        self.compression = _COMPRESSIONS.get(self.format)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.finish()
        finally:
            self._abandon()

    def write(self, rows: NDArray[Any]) -> None:
        if not self.row:
            self.open("Create")
        rows = np.ascontiguousarray(rows)
        if len(rows) == self.size[1]:
            self.check(self.output.write_image(rows))  # which some formats cut into tiles
        else:
            self.check(self.output.write_scanlines(self.row, self.row + len(rows), 0, rows))
        self.row += len(rows)

    def finish(self) -> None:
        """OpenImageIO does not notice a failure of its last writes.

        If those left the file at its limit, one more byte fails too. If they came after a seek, pixels are missing.
        """
        self.check(self.output.close())
        self.draft.check_room()
        if self.format not in _WRITTEN_IN_ORDER and _readable_levels(self.draft.path) != self._levels:
            self.draft.check_room(_BUFFER)
            raise InputError(f"cannot write '{self.draft.name}': it does not read back whole, as on a full disk")

    def open(self, mode: str) -> None:
        if self.format == "jpeg":  # libjpeg ends the process if a write fails
            self.draft.check_room(2 * 3 * (self.size[0] + 8) * (self.size[1] + 8) + 4096)
        self._levels += 1
        self.check(self.output.open(self.draft.path, self.spec(), mode))

    def spec(self) -> Any:
        encoding = self.encoding
        spec = _oiio().ImageSpec(*self.size, self.channels, encoding.depth.replace("int32", "int"))
        color_space = "srgb_rec709_scene" if encoding.is_srgb else _LABELS.get(encoding.color_space, "unknown")
        spec.attribute("oiio:ColorSpace", color_space if encoding.is_color else "data")
        if self.format == "png" and self.channels in (2, 4):
            spec.attribute("oiio:UnassociatedAlpha", 1)
            spec.attribute(_ALPHA_IS_DATA, "yes")
        if self.format == "jpeg":
            spec.attribute("jpeg:subsampling", "4:4:4")
        if self.compression:
            spec.attribute("compression", self.compression)
        spec.attribute("tiff:half", 1)
        if self.size[0] * self.size[1] * self.channels * encoding.dtype.itemsize > 2 << 30:
            spec.attribute("tiff:bigtiff", 1)
        spec.attribute("DateTime", "")
        return spec

    def check(self, succeeded: bool) -> None:
        if not succeeded:
            cause = self.output.geterror().replace(self.draft.path, self.draft.name)
            self.draft.check_room(_BUFFER)  # a full disk is better named by the system
            raise InputError(f"cannot write '{self.draft.name}': {cause}")

    def _abandon(self) -> None:
        if self.format == "png" and 0 < self.row < self.size[1]:
            # libpng prints a complaint if it is closed before its buffer has once filled, which noise brings about.
            rows = min(self.size[1] - self.row, _BUFFER // self.size[0] + 1)
            noise = np.random.default_rng(0).integers(0, 256, (rows, self.size[0], self.channels), np.uint8)
            self.output.write_scanlines(self.row, self.row + rows, 0, noise)
        self.output.close()
        self.output.geterror()


def write_image(draft: Draft, pixels: NDArray[Any], encoding: Encoding) -> None:
    """`pixels` have the shape (height, width, channels), and are already encoded."""
    height, width, channels = pixels.shape
    with ImageWriter(draft, (width, height), channels, encoding) as writer:
        if writer.format == "openexr" and encoding.depth == "float" and _hardly_compresses(pixels):
            writer.compression = "none"
        writer.write(pixels)


def save_image(path: FilePath, pixels: NDArray[Any], encoding: Encoding) -> None:
    with replacing(path) as (draft,):
        write_image(draft, pixels, encoding)


def check_image(path: FilePath, channels: int = 3, depth: str = "float") -> str:
    """Tries a small image, to refuse a bad name before any long work. Gives the depth that the format makes of it."""
    # Formats drop or alter what they cannot hold without a word, so it is read back.
    values = np.linspace(0.8, 0.2, channels, dtype=np.float32)
    with drafting([path]) as (draft,):
        write_image(draft, np.tile(values, (32, 32, 1)), Encoding(depth))
        reader = open_image(draft.path)
        if reader is None:
            raise InputError(f"cannot write '{draft.name}': {_oiio().geterror()}")
        stored, pixels = str(reader.spec().format), reader.read_image("float")
        reader.close()
    if pixels is None or pixels.shape[2] < channels or not np.allclose(pixels[..., :channels], values, atol=0.05):
        raise InputError(f"cannot write '{draft.name}': its format cannot hold {channels} channels: use .exr or .tif")
    return stored


def _readable_levels(path: str) -> int:
    """How many of a file's mip levels have their first and last rows."""
    reader, level = _oiio().ImageInput.open(path), 0
    while reader and reader.seek_subimage(0, level):
        spec = reader.spec_dimensions(0, level)
        step = spec.tile_height or 1
        for top in 0, (spec.height - 1) // step * step:
            rows = top, min(top + step, spec.height)
            if spec.tile_height:
                reader.read_tiles(0, level, 0, spec.width, *rows, 0, 1, 0, spec.nchannels)
            else:
                reader.read_scanlines(0, level, *rows, 0, 0, spec.nchannels)
        if reader.has_error:
            break
        level += 1
    (reader or _oiio()).geterror()  # or it is printed at exit
    return level


def _hardly_compresses(pixels: NDArray[Any]) -> bool:
    """Noise in 32-bit floats does not, and trying takes longer than shading it. This follows the steps of EXR's zip."""
    if len(pixels) < _MIN_SAMPLED_HEIGHT:
        return False
    planar = np.ascontiguousarray(pixels[:: len(pixels) // _SAMPLED_ROWS].transpose(0, 2, 1), np.float32)
    differences = np.diff(planar.view(np.uint8).reshape(-1, 2).T.ravel())
    return len(zlib.compress(differences.tobytes(), 1)) > (1 - _MIN_SAVING) * len(differences)
