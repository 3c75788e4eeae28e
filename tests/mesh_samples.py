"""Small meshes as arrays and as files, and a way to damage them that most often leaves them valid."""

import re
import struct

import numpy as np

CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
TRIANGLES = [[0, 1, 2], [0, 2, 3]]
# A rectangle in the plane x = 5, with P = (5, 2u, 3v).
WALL = np.column_stack([np.full(4, 5), CORNERS * (2, 3)])
OBJ = "v 5 0 0\nv 5 2 0\nv 5 2 3\nv 5 0 3\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvn 1 0 0\nf 1/1/1 2/2/1 3/3/1 4/4/1\n"
HOUSE = """# a house
mtllib house.mtl
o walls
v -1.0 0.0 1.0
v 1.0 0.0 1.0 0.5 0.5 0.5
v 1.0 0.0 -1.0
v -1.0 0.0 -1.0
v -1.0 1.0 1.0
v 1.0 1.0 1.0
v 1.0 1.0 -1.0
v -1.0 1.0 -1.0
vt 0.0 0.0
vt 0.5 0.0 0
vt 0.5 0.5
vt 0.0 0.5
vn 0.0 0.0 1.0
vn 0.6 0.8 0.0
usemtl stone
s off
f 1/1/1 2/2/1 6/3/1 5/4/1
f 2/1/2 3/2/2 7/3/2 6/4/2
g back
f 3/1 4/2 \\
  8/3 7/4
f 4/1/ 1/2/ 5/3/ 8/4/
o roof
v 0.0 2.0e0 0.0 # its tip
vt 1.25 1.0
usemtl lamp
f -1/-1/-1 5/4/1 6/3/2
f -1/-1 6/4 7/3 8/2 5/1
l 1 2
"""

_ARRAYS = [
    np.float32(WALL),
    np.float32(CORNERS * (1, -1) + (0, 1)),
    np.float32([[0.6, 0.8, 0]] * 4),
    np.uint32(TRIANGLES),
]
_BUFFER, _STARTS = b"".join(map(bytes, _ARRAYS)), np.cumsum([0] + [each.nbytes for each in _ARRAYS]).tolist()
_KINDS = [("VEC3", 5126, 4), ("VEC2", 5126, 4), ("VEC3", 5126, 4), ("SCALAR", 5125, 6)]
GLTF = {
    "asset": {"version": "2.0"},
    "scenes": [{"nodes": [0]}],
    "nodes": [{"mesh": 0, "translation": [1, 0, 0], "scale": [1, 2, 1]}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1, "NORMAL": 2}, "indices": 3}]}],
    "accessors": [{"bufferView": n, "type": t, "componentType": c, "count": k} for n, (t, c, k) in enumerate(_KINDS)],
    "bufferViews": [{"buffer": 0, "byteOffset": _STARTS[n], "byteLength": _ARRAYS[n].nbytes} for n in range(4)],
    "buffers": [{"byteLength": len(_BUFFER), "uri": "a%20b.bin"}],
}
_EXTREMES = [
    "0",
    "0",
    "1",
    "-1",
    "1e-45",
    "1e-300",
    "-1e-30",
    "1e-15",
    "1e-7",
    "1.0000001",
    "9.9",
    "1e7",
    "-9e14",
    "9e14",
]


def glb(text):
    data = text.replace(', "uri": "a%20b.bin"', "").encode()
    data += b" " * (-len(data) % 4)
    chunks = struct.pack("<I4s", len(data), b"JSON") + data + struct.pack("<I4s", len(_BUFFER), b"BIN") + _BUFFER
    return b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks


def write_gltf(folder, text, binary):
    (folder / "a b.bin").write_bytes(_BUFFER)
    file = folder / ("a.glb" if binary else "a.gltf")
    file.write_bytes(glb(text) if binary else text.encode())
    return file


def with_extreme_numbers(random, samples):
    """Some or all of those that are written with a point become zero, tiny or huge."""
    share, extremes = random.choice([0.03, 0.1, 0.3, 1]), random.sample(_EXTREMES, random.choice([2, 4, 12]))
    return re.sub(
        r"-?\d+\.\d+(?:e0)?",
        lambda match: random.choice(extremes) if random.random() < share else match[0],
        random.choice(samples),
    )
