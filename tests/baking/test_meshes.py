import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from mesh_samples import CORNERS, GLTF, OBJ, TRIANGLES, WALL, write_gltf
from pictures import centres, in_scratch_folder, read_image  # noqa: F401
from shading import shader

import batchshade as bs
from batchshade.assets.mesh_files import load_mesh
from batchshade.baking.raster import nearest_covered, rasterize
from batchshade.baking.udims import udims_of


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
    assert udims_of(mesh.uvs) == [1001, 1012]
    assert [image[-1, -1, 0] for image in baked("P", mesh)] == [5, -5]
    assert (
        "2 triangles reach outside"
        in bs.bake(shader(""), "o", 2, mesh=bs.Mesh(WALL, CORNERS - 0.5, TRIANGLES), udims=[1001]).warnings[0]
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


def test_of_overlapping_triangles_the_last_wins():
    triangles = np.random.default_rng(2).uniform(-10, 50, (30, 3, 2))
    texels = np.stack(np.meshgrid(np.arange(37), np.arange(5, 30)), axis=2)[:, :, None, None]
    edges, offsets = np.roll(triangles, 1, axis=1) - triangles, texels - triangles
    sides = edges[..., 0] * offsets[..., 1] > edges[..., 1] * offsets[..., 0]
    expected = np.where(sides.all(axis=3) | ~sides.any(axis=3), np.arange(30), -1).max(axis=2)
    assert np.array_equal(rasterize(triangles, 37, range(5, 30)), expected)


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
    text = OBJ.replace("f ", "o front_wall\nf ") + "o roof\nf 1/1 2/2 3/3\ng slates\nf 1/1 3/3 4/4\n"
    Path("a.obj").write_text(text)
    assert [len(load_mesh("a.obj", part).uvs) for part in (None, "front_wall", "roof", "slates")] == [4, 2, 2, 1]
    Path("a.obj").write_text(text + "o never_unwrapped\nf 1 2 3")
    assert len(load_mesh("a.obj", "roof").uvs) == 2
    with pytest.raises(bs.InputError, match="did you mean 'roof'"):
        load_mesh("a.obj", "rooof")


@pytest.mark.parametrize("binary", [False, True])
def test_gltf_nodes_are_placed_and_v_is_turned_up(binary):
    file = write_gltf(Path(), json.dumps(GLTF), binary)
    placed = bs.Mesh(WALL * (1, 2, 1) + (1, 0, 0), CORNERS, TRIANGLES, [[0.6, 0.4, 0]] * 4)
    np.testing.assert_allclose(*baked("P + N", file), *baked("P + N", placed), atol=1e-6)


def test_a_gltf_node_is_moved_by_all_its_ancestors_and_names_its_primitives():
    nodes = [{"translation": [1, 0, 0], "children": [number + 1]} for number in range(1000)]
    meshes = [{"primitives": GLTF["meshes"][0]["primitives"] * 2}]
    document = GLTF | {"nodes": [*nodes, {"name": "leaf", "mesh": 0, "scale": [2, 1, 1]}], "meshes": meshes}
    mesh = load_mesh(write_gltf(Path(), json.dumps(document), binary=True), "leaf")
    assert mesh.vertices[mesh.faces][..., 0].tolist() == [[1010] * 3] * 4


def test_a_gltf_camera_still_moves_its_children():
    nodes = [{"camera": 0, "translation": [2, 0, 0], "children": [1]}, {"mesh": 0}]
    cameras = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 1, "aspectRatio": 1}}]
    mesh = load_mesh(write_gltf(Path(), json.dumps(GLTF | {"nodes": nodes, "cameras": cameras}), binary=False))
    assert (mesh.vertices[:, 0] == 7).all()


def test_the_baker_and_the_tracer_take_the_same_mesh():
    from batchshade.render import Mesh

    by_vertex = bs.Mesh(positions=WALL, uvs=CORNERS, triangles=TRIANGLES)
    assert isinstance(by_vertex, Mesh) and (pickle.loads(pickle.dumps(by_vertex)).uvs == CORNERS[TRIANGLES]).all()
    assert np.array_equal(*baked("P", by_vertex), *baked("P", Mesh(WALL, TRIANGLES, None, CORNERS[TRIANGLES])))
    with pytest.raises(bs.InputError, match="at least one triangle with UVs"):
        baked("P", Mesh(WALL, TRIANGLES))
    with pytest.raises(bs.InputError, match="three positions for each, not 4"):
        bs.Mesh(WALL, CORNERS)


def test_triangles_that_overlap_in_uv_space_are_reported():
    def warnings(triangles):
        return bs.bake(shader(""), "o", 2, mesh=bs.Mesh(WALL, CORNERS / 2, triangles)).warnings

    assert not warnings(TRIANGLES) and "overlap in 25.0% of the square 1001" in warnings(TRIANGLES * 2)[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.obj", "v 0 0 0\nv 1,5 0 0\n", r"a\.obj:2: a vertex needs 3 finite numbers"),
        ("a.obj", OBJ + "f 1 2 3\n", r"a\.obj:11: a face of 'a' has no UVs"),
        ("a.glb", "glTF", r"cannot load 'a\.glb': it is damaged"),
        ("a.stl", "", r"ends in \.obj, \.gltf or \.glb"),
    ],
)
def test_a_bad_mesh_is_refused_with_its_cause(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(bs.InputError, match=message):
        load_mesh(name)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"asset"', '"extensionsRequired": ["KHR_draco_mesh_compression"], "asset"', "compressed with KHR_draco"),
        ('"mesh": 0', '"mesh": 0, "children": [0]', "its own ancestor"),
        ('"TEXCOORD_0"', '"TEXCOORD_1"', r"a\.gltf: a face of '0' has no UVs"),
        ("a%20b.bin", ".", "it is not a regular file"),
    ],
)
def test_a_gltf_that_would_be_misread_is_refused(old, new, message):
    with pytest.raises(bs.InputError, match=message):
        load_mesh(write_gltf(Path(), json.dumps(GLTF).replace(old, new), binary=False))
