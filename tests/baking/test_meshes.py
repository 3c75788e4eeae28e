import json
import struct
from pathlib import Path

import numpy as np
import pytest
from pictures import centres, in_scratch_folder, read_image  # noqa: F401
from shading import shader

import batchshade as bs
from batchshade.baking.mesh_files import load_mesh
from batchshade.baking.raster import nearest_covered, rasterize

CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
TRIANGLES = [[0, 1, 2], [0, 2, 3]]
# A rectangle in the plane x = 5, with P = (5, 2u, 3v).
WALL = np.column_stack([np.full(4, 5), CORNERS * (2, 3)])
OBJ = "v 5 0 0\nv 5 2 0\nv 5 2 3\nv 5 0 3\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvn 1 0 0\nf 1/1/1 2/2/1 3/3/1 4/4/1\n"


def baked(value, mesh, res=8, type_="vector", **settings):
    source = shader(f"out = {value};", f"output {type_} out = 0")
    return [read_image(file) for file in bs.bake(source, "out", res, format="exr", mesh=mesh, **settings).files["out"]]


def test_points_have_the_meshs_position_and_derivatives():
    wall = bs.Mesh(WALL, CORNERS, TRIANGLES)
    u, v = np.meshgrid(centres(8), centres(8)[::-1])
    np.testing.assert_allclose(*baked("P", wall, tile_rows=3), np.dstack([0 * u + 5, 2 * u, 3 * v]), atol=1e-6)
    for value, expected in {
        "N + 2 * Ng": (3, 0, 0),
        "dPdu + dPdv": (0, 2, 3),
        "Dx(P) + Dy(P)": (0, 2 / 8, -3 / 8),
        "surfacearea()": (6, 6, 6),
    }.items():
        np.testing.assert_allclose(*baked(value, wall), np.broadcast_to(expected, (8, 8, 3)), atol=1e-6)


def test_normals_are_interpolated_and_of_unit_length():
    (normals,) = baked("N", bs.Mesh(WALL, CORNERS, TRIANGLES, [[1, 0, 0], [0, 1, 0], [0, 1, 0], [1, 0, 0]]))
    expected = np.column_stack([1 - centres(8), centres(8), np.zeros(8)])
    np.testing.assert_allclose(normals[3], expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-6)


@pytest.mark.parametrize("uvs", [CORNERS, CORNERS * (-1, 1) + (1, 0)], ids=["plain", "mirrored"])
def test_tangent_space_follows_u_and_v(uvs):
    leaning = "0.48 * normalize(dPdu) + 0.6 * normalize(dPdv) + 0.64 * N"
    (normals,) = baked(leaning, bs.Mesh(WALL, uvs, TRIANGLES), type_="normal", normals="tangent")
    np.testing.assert_allclose(normals[2, 5], (0.48, 0.6, 0.64), atol=1e-6)


def test_padding_repeats_the_nearest_texel_across_bands_and_no_further():
    island = bs.Mesh(WALL, 0.375 + CORNERS / 4, TRIANGLES)
    (image,) = baked("P", island, 16, padding=3, tile_rows=1)
    expected = np.pad(np.pad(image[6:10, 6:10], ((3, 3), (3, 3), (0, 0)), "edge"), ((3, 3), (3, 3), (0, 0)))
    assert image[6:10, 6:10].all() and np.array_equal(image, expected)


def test_a_partly_covered_texel_is_not_darkened():
    (image,) = baked("1", bs.Mesh(WALL, CORNERS, TRIANGLES[:1]), samples=3, padding=0)
    assert set(image.ravel()) == {0, 1} and image[::-1].diagonal().all()


def test_a_meshs_udim_squares_are_found():
    mesh = bs.Mesh(np.vstack([WALL, -WALL]), np.vstack([CORNERS * 1.0001, CORNERS + 1]), [[0, 1, 2], [4, 5, 6]])
    assert mesh.udims() == [1001, 1012]
    assert [image[-1, -1, 0] for image in baked("P", mesh)] == [5, -5]
    assert (
        "2 triangles reach outside"
        in bs.bake(shader(""), "o", 2, mesh=bs.Mesh(WALL, CORNERS - 0.5, TRIANGLES)).warnings[0]
    )


def test_a_mesh_that_was_never_unwrapped_is_refused():
    with pytest.raises(bs.InputError, match="cover no area"):
        baked("P", bs.Mesh(WALL, CORNERS * 0, TRIANGLES))


def test_triangles_that_share_edges_cover_each_texel_once():
    random = np.random.default_rng(0)
    # Whole and half numbers put many edges and corners exactly on texels.
    nodes = np.stack(np.meshgrid(*[np.arange(-4, 29, 4.0)] * 2), axis=2) + random.integers(-1, 2, (9, 9, 2)) / 2
    a, b, c, d = (nodes[y : y + 8, x : x + 8].reshape(-1, 2) for y, x in ((0, 0), (0, 1), (1, 1), (1, 0)))
    triangles = np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, d, c], axis=1)])
    assert (sum(rasterize(each[None], 24, range(24)) >= 0 for each in triangles) == 1).all()


def test_the_nearest_covered_texel_is_the_nearest():
    covered = np.random.default_rng(1).random((20, 30)) < 0.03
    offsets = np.argwhere(np.ones_like(covered))[:, None] - np.argwhere(covered)
    least = np.where(np.abs(offsets).max(axis=2) <= 4, (offsets**2).sum(axis=2), np.inf).min(axis=1)
    found = nearest_covered(covered, slice(None), 4).ravel()
    distances = ((np.array(np.divmod(found, 30)) - np.divmod(np.arange(600), 30)) ** 2).sum(axis=0)
    assert np.array_equal(np.where(found < 0, np.inf, distances), least) and covered.ravel()[found[found >= 0]].all()


@pytest.mark.parametrize(
    "contents",
    [
        OBJ.encode(),
        b"\xef\xbb\xbf" + OBJ.replace("\n", "\r\n").strip().encode(),
        b"# caf\xe9\n" + OBJ.replace(" ", "\t").replace("\n", " # f 1\n  ").encode(),
        OBJ.replace("1/1/1 2/2/1 3/3/1 4/4/1", "-4/-4 -3/-3 \\\n-2/-2 -1/-1\nv 9 9 9\nvt 9 9").encode(),
        OBJ.replace("1/1/1 2/2/1 3/3/1 4/4/1", "1/1/1 2/2/1 3/3/1\nusemtl other\nf 1/1 3/3 4/4").encode(),
    ],
    ids=["clean", "windows", "comments", "relative", "mixed"],
)
def test_obj_files_as_programs_write_them(contents):
    Path("mur é.OBJ").write_bytes(contents)
    assert np.array_equal(*baked("P + N", "mur é.OBJ"), *baked("P + N", bs.Mesh(WALL, CORNERS, TRIANGLES)))


def test_a_part_is_chosen_by_name():
    Path("a.obj").write_text(OBJ.replace("f ", "o front_wall\nf ") + "o roof\nf 1/1 2/2 3/3\n")
    assert [len(load_mesh("a.obj", part).uvs) for part in (None, "front_wall", "roof")] == [3, 2, 1]
    with pytest.raises(bs.InputError, match="did you mean 'roof'"):
        load_mesh("a.obj", "rooof")


@pytest.mark.parametrize("binary", [False, True])
def test_gltf_nodes_are_placed_and_v_is_turned_up(binary):
    arrays = [
        np.float32(WALL),
        np.float32(CORNERS * (1, -1) + (0, 1)),
        np.float32([[0.6, 0.8, 0]] * 4),
        np.uint32(TRIANGLES),
    ]
    data, starts = b"".join(map(bytes, arrays)), np.cumsum([0] + [each.nbytes for each in arrays]).tolist()
    kinds = [("VEC3", 5126, 4), ("VEC2", 5126, 4), ("VEC3", 5126, 4), ("SCALAR", 5125, 6)]
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": [1, 0, 0], "scale": [1, 2, 1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1, "NORMAL": 2}, "indices": 3}]}],
        "accessors": [
            {"bufferView": n, "type": t, "componentType": c, "count": k} for n, (t, c, k) in enumerate(kinds)
        ],
        "bufferViews": [{"buffer": 0, "byteOffset": starts[n], "byteLength": arrays[n].nbytes} for n in range(4)],
        "buffers": [{"byteLength": len(data)} | ({} if binary else {"uri": "a%20b.bin"})],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    Path("a b.bin").write_bytes(data)
    file = Path("a.glb" if binary else "a.gltf")
    file.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks if binary else text)
    placed = bs.Mesh(WALL * (1, 2, 1) + (1, 0, 0), CORNERS, TRIANGLES, [[0.6, 0.4, 0]] * 4)
    np.testing.assert_allclose(*baked("P + N", file), *baked("P + N", placed), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.obj", "v 0 0 0\nv 1,5 0 0\n", r"a\.obj:2: 'v' needs three numbers"),
        ("a.obj", OBJ + "f 1 2 3\n", r"a\.obj:11: 'f' needs three corners with UVs"),
        ("a.obj", OBJ + "f 1/1 2/2 3/7\n", r"a\.obj:11: the face names a vertex, UV or normal"),
        ("a.obj", OBJ.replace("v 5 0 0", "v 1e99 0 0"), "must be finite"),
        ("a.obj", "", "it has no triangles"),
        ("a.glb", "glTF", r"cannot load 'a\.glb': it is damaged"),
        ("a.stl", "", r"ends in \.obj, \.gltf or \.glb"),
    ],
)
def test_a_bad_mesh_is_refused_with_its_cause(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(bs.InputError, match=message):
        load_mesh(name)
