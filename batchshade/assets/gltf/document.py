"""A glTF or GLB file's JSON and the binary data that it points into.

It is read here because the libraries either stop at the JSON, or drop nodes and leave numbers quantised.
"""

from __future__ import annotations

import base64
import json
import os
import struct
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.gltf.items import Item
from batchshade.assets.mesh_parts import LARGEST, MAX_FILE_BYTES
from batchshade.errors import InputError
from batchshade.support.files import NOT_UTF_8, check_not_utf_16, opened

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_INDICES = {code: name for code, name in _COMPONENTS.items() if "u" in name}
_SIZES = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_GLB_HEADER, _CHUNK_HEADER = struct.Struct("<4sII"), struct.Struct("<I4s")
# An accessor with no data is all zeros, so a few bytes could otherwise ask for gigabytes.
_MAX_ZERO_ROWS = 1 << 24

# The extensions that are read. Those of metadata ask nothing of a reader.
EXTENSIONS = {
    *("KHR_mesh_quantization", "EXT_mesh_gpu_instancing", "KHR_node_visibility", "KHR_xmp", "KHR_xmp_json_ld"),
    *("KHR_texture_transform", "EXT_texture_webp", "KHR_materials_variants", "KHR_materials_pbrSpecularGlossiness"),
    *(f"KHR_materials_{name}" for name in ("anisotropy", "clearcoat", "dispersion", "emissive_strength", "ior")),
    *(f"KHR_materials_{name}" for name in ("iridescence", "sheen", "specular", "transmission", "unlit", "volume")),
}


class Document:
    """`harmless` are extensions that we lack, but that have no bearing on what the caller will read."""

    def __init__(self, file: str, harmless: tuple[str, ...]) -> None:
        self.file, self._buffers = file, dict[int, memoryview]()
        self._zero_rows = 0
        data, self._chunk = _contents(file), None
        if data.startswith(b"glTF"):
            data, self._chunk = self._chunks(memoryview(data))
        self.root = root = Item(self._parsed(data), file)
        if not (version := root.child("asset").get("version", str)).startswith("2."):
            raise self._fault(f"it is glTF {version:.20}, and only version 2 is read")
        if lacking := [each for each in root.strings("extensionsRequired") if each not in (*EXTENSIONS, *harmless)]:
            verb = "is compressed with" if lacking[0].endswith("_compression") else "requires"
            raise self._fault(f"it {verb} {' and '.join(lacking):.200}, which is not supported")

    def _fault(self, cause: str) -> InputError:
        return InputError(f"cannot load '{self.file}': {cause}")

    def _chunks(self, data: memoryview) -> tuple[bytes, memoryview | None]:
        if len(data) < _GLB_HEADER.size + _CHUNK_HEADER.size:
            raise self._fault("it is damaged: it ends within its header")
        _, version, length = _GLB_HEADER.unpack_from(data)
        if version != 2:
            raise self._fault(f"it is a GLB of version {version}, and only version 2 is read")
        if length > len(data):
            raise self._fault(f"it is cut short: it has {len(data)} of its {length} bytes")
        chunks, start = dict[bytes, memoryview](), _GLB_HEADER.size
        while start + _CHUNK_HEADER.size <= length and len(chunks) < 2:
            size, kind = _CHUNK_HEADER.unpack_from(data, start)
            if (start := start + _CHUNK_HEADER.size) + size > length or kind in chunks:
                raise self._fault("it is damaged: a chunk runs past its end, or comes twice")
            chunks[kind.rstrip(b"\0")], start = data[start : start + size], start + size
        if b"JSON" not in chunks:
            raise self._fault("it is damaged: it has no JSON chunk")
        return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN")

    def _parsed(self, text: bytes) -> Any:
        check_not_utf_16(text, self.file)
        try:
            return json.loads(text.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise self._fault(f"line {len(text[: error.start + 1].splitlines())} {NOT_UTF_8}") from None
        except json.JSONDecodeError as error:
            raise self._fault(f"its JSON is damaged at line {error.lineno}: {error.msg.removesuffix(' at')}") from None
        except (ValueError, RecursionError):
            raise self._fault("its JSON nests too deeply, or has a number that is too long") from None

    def path_of(self, owner: Item) -> str | None:
        """The file that a buffer or an image names, unless its data is in this one."""
        if (uri := owner.get("uri", str, "data:")).startswith("data:"):
            return None
        if "://" in uri:
            raise owner.fault(f"is {uri!r:.80}, and only files are read", "uri")
        return os.path.join(os.path.dirname(self.file), unquote(uri).replace("\\", "/"))

    def embedded(self, owner: Item) -> memoryview:
        """The data of a buffer or an image that names no file."""
        if "uri" not in owner:
            return self._view(owner.follow("bufferView", "bufferViews"))
        header, _, text = owner.get("uri", str).partition(",")
        try:
            data = unquote_to_bytes(text)
            return memoryview(base64.b64decode(data + b"==") if header.endswith(";base64") else data)
        except ValueError:
            raise owner.fault("is not valid base64", "uri") from None

    def _buffer(self, buffer: Item) -> memoryview:
        if buffer.index not in self._buffers:
            if path := self.path_of(buffer):
                try:
                    data = memoryview(_contents(path))
                except InputError as error:
                    raise self._fault(str(error)) from None
            elif "uri" in buffer:
                data = self.embedded(buffer)
            elif self._chunk is None or buffer.index:
                raise buffer.fault("has no data: it has no uri, and is not a GLB's binary chunk")
            else:
                data = self._chunk
            self._buffers[buffer.index] = data
        return self._buffers[buffer.index]

    def _view(self, view: Item) -> memoryview:
        buffer, start = view.follow("buffer", "buffers"), view.whole("byteOffset", 0)
        data, end = self._buffer(buffer), start + view.whole("byteLength")
        if end > len(data):
            raise view.fault(f"ends at byte {end}, but {buffer.path} has only {len(data)}")
        return data[start:end]

    def _rows(self, owner: Item, dtype: str, count: int, size: int) -> NDArray[Any]:
        view, start = owner.follow("bufferView", "bufferViews"), owner.whole("byteOffset", 0)
        data, width = self._view(view), np.dtype(dtype).itemsize
        if (stride := view.whole("byteStride", 0) or size * width) < size * width:
            raise view.fault(f"is {stride}, but each element of {owner.path} takes {size * width}", "byteStride")
        if (end := start + stride * (count - 1) + size * width) > len(data):
            raise owner.fault(f"ends at byte {end}, but {view.path} has only {len(data)}")
        return np.ndarray((count, size), dtype, data, start, (stride, width))

    def _stored(self, accessor: Item, sizes: tuple[int, ...], components: dict[int, str]) -> NDArray[Any]:
        size = accessor.choice("type", {name: size for name, size in _SIZES.items() if size in sizes})
        dtype, count = accessor.choice("componentType", components), accessor.whole("count", least=1)
        if "bufferView" in accessor:
            rows = self._rows(accessor, dtype, count, size)
        else:
            self._zero_rows += count
            if self._zero_rows > _MAX_ZERO_ROWS:
                raise accessor.fault(f"has no bufferView: those together may have up to {_MAX_ZERO_ROWS:,} elements")
            rows = np.zeros((count, size), dtype)
        if "sparse" in accessor:
            sparse, rows = accessor.child("sparse"), rows.copy()
            indices, changed = sparse.child("indices"), sparse.whole("count", least=1)
            places = self._rows(indices, indices.choice("componentType", _INDICES), changed, 1)[:, 0]
            if places.max() >= count:
                raise indices.fault(f"names element {places.max()}, but there are {count}")
            rows[places] = self._rows(sparse.child("values"), dtype, changed, size)
        return rows

    def indices(self, owner: Item, name: str, size: int, limit: int) -> NDArray[np.intp]:
        """The whole numbers, all below `limit`, of the accessor that this member names."""
        rows = self._stored(owner.follow(name, "accessors"), (size,), _INDICES)
        if rows.max() >= limit:
            raise owner.fault(f"holds {rows.max()}, but there are only {limit} to choose from", name)
        return rows.astype(np.intp)

    def floats(self, owner: Item, name: str, *sizes: int, count: int | None = None) -> NDArray[np.float32]:
        """The rows of the accessor that this member names, which have one of these sizes."""
        accessor = owner.follow(name, "accessors")
        if count is not None and accessor.whole("count") != count:
            raise owner.fault(f"has {accessor.whole('count')} elements, where {count} are needed", name)
        stored = self._stored(accessor, sizes, _COMPONENTS)
        rows = stored.astype(np.float32)
        if stored.dtype.kind != "f" and accessor.get("normalized", bool, False):
            rows = np.maximum(rows / np.iinfo(stored.dtype).max, -1)
        if not (abs(rows) <= LARGEST).all():
            raise owner.fault(f"must hold finite numbers, of at most {LARGEST:g}", name)
        return rows


def _contents(file: str) -> bytes:
    with opened(file, MAX_FILE_BYTES) as stream:
        return stream.read()


def material_names(root: Item) -> list[str]:
    """A material need have no name, and two may share one. Those get their number too."""
    names: dict[str, None] = {}
    for material in root.children("materials"):
        name = material.get("name", str, "") or f"material_{material.index}"
        while name in names:
            name += f"_{material.index}"
        names[name] = None
    return list(names)
