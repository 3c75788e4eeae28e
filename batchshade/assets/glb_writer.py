"""Writes a binary glTF file: one mesh, with its materials and their images inside."""

from __future__ import annotations

import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.glb_material import GlbMaterial
from batchshade.assets.vectors import dot, first_equal_rows, unit
from batchshade.errors import InputError
from batchshade.support.drafts import Draft

# OpenGL's numbers, which glTF uses.
_COMPONENT_TYPES = {"float32": 5126, "uint32": 5125, "uint16": 5123}
_VERTICES, _INDICES = 34962, 34963
_LINEAR, _TRILINEAR, _REPEAT, _CLAMP = 9729, 9987, 10497, 33071
_ATTRIBUTES = {"POSITION": slice(0, 3), "NORMAL": slice(3, 6), "TANGENT": slice(6, 10), "TEXCOORD_0": slice(10, 12)}
_MAX_BYTES = 2**32 - 1


def corner_rows(
    positions: NDArray[Any], normals: NDArray[Any], tangents: NDArray[Any], bitangents: NDArray[Any], uvs: NDArray[Any]
) -> NDArray[np.float32]:
    """For each corner of each face, what a vertex holds in glTF, where v runs down."""
    handedness = np.where(dot(np.cross(normals, tangents), bitangents) < 0, -1, 1)
    parts = positions, normals, unit(tangents), handedness, uvs[..., :1], 1 - uvs[..., 1:]
    return np.concatenate(parts, axis=2, dtype=np.float32)


class GlbWriter:
    """The mesh's node turns and scales it to glTF's metres, with y up."""

    def __init__(self, name: str, up_axis: str, meters_per_unit: float, *, repeats: bool) -> None:
        turn = {"rotation": [-(0.5**0.5), 0, 0, 0.5**0.5]} if up_axis == "z" else {}
        scale = {"scale": [meters_per_unit] * 3} if meters_per_unit != 1 else {}
        wrap, self._blobs, self._length = _REPEAT if repeats else _CLAMP, list[bytes](), 0
        self._sampler = {"magFilter": _LINEAR, "minFilter": _TRILINEAR, "wrapS": wrap, "wrapT": wrap}
        self._primitives: list[dict[str, Any]] = []
        self._lists: dict[str, list[Any]] = {
            "scenes": [{"nodes": [0]}],
            "nodes": [{"name": name, "mesh": 0, **turn, **scale}],
            "meshes": [{"name": name, "primitives": self._primitives}],
        }

    def add(self, name: str, corners: NDArray[np.float32], material: GlbMaterial, pngs: Mapping[str, bytes]) -> None:
        """Faces from `corner_rows`, with a material of this name and a PNG for each of its images."""
        first_texture = len(self._lists.get("textures", ()))
        for image in material.images:
            view = self._view(pngs[image])
            source = self._append("images", name=f"{name}_{image}", mimeType="image/png", bufferView=view)
            self._append("textures", source=source, sampler=0)
            self._lists["samplers"] = [self._sampler]
        rows = corners.reshape(-1, corners.shape[2])
        is_first = (first := first_equal_rows(rows)) == np.arange(len(rows))
        vertices, indices = rows[is_first], (is_first.cumsum() - 1)[first]
        attributes = {key: self._accessor(vertices[:, columns], _VERTICES) for key, columns in _ATTRIBUTES.items()}
        positions = vertices[:, _ATTRIBUTES["POSITION"]]
        bounds = {"min": positions.min(axis=0).tolist(), "max": positions.max(axis=0).tolist()}
        self._lists["accessors"][attributes["POSITION"]] |= bounds
        indices = indices.astype(np.uint16 if len(vertices) < 0xFFFF else np.uint32)[:, None]
        number = self._append("materials", **material.as_json(name, first_texture))
        self._primitives.append(
            {"attributes": attributes, "indices": self._accessor(indices, _INDICES), "material": number}
        )

    def write(self, draft: Draft) -> None:
        document: dict[str, Any] = {"asset": {"version": "2.0", "generator": "batchshade"}, "scene": 0}
        if used := {name for material in self._lists["materials"] for name in material.get("extensions", ())}:
            document["extensionsUsed"] = sorted(used)
        document |= self._lists | {"buffers": [{"byteLength": self._length}]}
        text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        if (length := 28 + len(text) + self._length) > _MAX_BYTES:
            raise InputError(f"cannot write '{draft.name}': it would have {length >> 20} MB, and a GLB holds 4,096")
        head = struct.pack("<4sIII4s", b"glTF", 2, length, len(text), b"JSON")
        draft.write(b"".join([head, text, struct.pack("<I4s", self._length, b"BIN"), *self._blobs]))

    def _append(self, kind: str, /, **fields: Any) -> int:
        (entries := self._lists.setdefault(kind, [])).append(fields)
        return len(entries) - 1

    def _view(self, blob: bytes, **fields: Any) -> int:
        number = self._append("bufferViews", buffer=0, byteOffset=self._length, byteLength=len(blob), **fields)
        self._blobs += [blob, padding := bytes(-len(blob) % 4)]
        self._length += len(blob) + len(padding)
        return number

    def _accessor(self, rows: NDArray[Any], target: int) -> int:
        return self._append(
            "accessors",
            bufferView=self._view(rows.tobytes(), target=target),
            componentType=_COMPONENT_TYPES[rows.dtype.name],
            count=len(rows),
            type=f"VEC{rows.shape[1]}" if rows.shape[1] > 1 else "SCALAR",
        )
