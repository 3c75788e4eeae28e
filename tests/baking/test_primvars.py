"""Primvars, tangent space and UVs that repeat, in a mesh bake."""

import numpy as np
import pytest
from pictures import centres, in_scratch_folder, read_image  # noqa: F401
from shading import shader

import batchshade as bs
from batchshade.assets.tangents import corner_normals, corner_tangents
from batchshade.render import Mesh

SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)], float)
FLAT = np.column_stack([SQUARE, np.zeros(6)])
U, V = np.meshgrid(centres(4), centres(4)[::-1])


def square_with(**primvars):
    given = {name: np.reshape(values, (2, 3, -1)) for name, values in primvars.items()}
    return Mesh(FLAT, np.arange(6).reshape(2, 3), None, SQUARE.reshape(2, 3, 2), given)


def baked(body, mesh, engine="interp", res=4, type_="vector", **settings):
    result = bs.bake(
        shader(body, f"output {type_} out = 0"), "o", res, format="exr", mesh=mesh, engine=engine, **settings
    )
    (file,) = result.files["out"]
    return read_image(file)


def tangents_of(mesh):
    return corner_tangents(mesh := mesh.checked(), corner_normals(mesh))


def unit(vector):
    return np.divide(vector, np.linalg.norm(vector, axis=-1, keepdims=True))


def test_a_primvar_takes_the_type_that_is_asked_for_and_has_derivatives(engine):
    body = """float one, four[4]; int id; string text; getattribute("wear", one); getattribute("wear", four);
    getattribute("id", id); out = vector(one + Dy(four[1]), four[3] + Dx(one), id + getattribute("id", text));"""
    image = baked(body, square_with(wear=SQUARE * (2, 3), id=[7.0] * 6), engine)
    np.testing.assert_allclose(image, np.dstack([2 * U - 3 / 4, 0 * U + 1 + 2 / 4, 0 * U + 7]), atol=1e-6)


def test_the_renderers_own_userdata_comes_first(engine):
    class Worn(bs.Renderer):
        def get_userdata(self, batch, name, type_):
            return 5 if name == "wear" else None

    body = 'float wear, dirt; getattribute("wear", wear); getattribute("dirt", dirt); out = vector(wear, dirt, 0);'
    assert (baked(body, square_with(wear=[1.0] * 6, dirt=[2.0] * 6), engine, renderer=Worn()) == (5, 2, 0)).all()


def test_a_meshs_own_tangents_are_used_where_it_has_them(engine):
    mesh = square_with(tangent=[(0, 1, 0)] * 3 + [(0, 0, 0)] * 3, bitangent=[(1, 0, 0)] * 3 + [(0, 0, 0)] * 3)
    image = baked("out = normal(0.6, 0, 0.8);", mesh, engine, type_="normal", normals="tangent")
    np.testing.assert_allclose(image[(3, 0), (3, 0)], [(0, 0.6, 0.8), (0.6, 0, 0.8)], atol=1e-6)


# Two triangles in the plane z = 0, with angles of 90 and 45 degrees at the origin. On the first u runs along x.
FAN = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 0), (0, 1, 0), (-1, 1, 0)], float)


@pytest.mark.parametrize(
    ("last_uvs", "tangent", "side"),
    [
        ([(0, 0), (0, 1), (-1, 0)], unit(2 * np.array([1, 0, 0]) + unit([1, -1, 0])), 1),
        ([(0, 0), (0, 1), (1, 0)], unit([-1, 1, 0]), -1),
        ([(2, 0), (2, 1), (1, 0)], unit([1, -1, 0]), 1),
        ([(0, 0), (0, 1), (0, 1)], (1, 0, 0), 1),
    ],
    ids=["weighted by angle", "mirrored", "across a seam", "no area in UV"],
)
def test_which_triangles_share_a_tangent(last_uvs, tangent, side):
    tangents, bitangents = tangents_of(bs.Mesh(FAN, [(0, 0), (1, 0), (0, 1), *last_uvs]))
    np.testing.assert_allclose(tangents[1, 0], tangent, atol=1e-6)
    np.testing.assert_allclose(bitangents[1, 0], side * np.cross((0, 0, 1), tangent), atol=1e-6)


def test_all_the_triangles_around_a_vertex_share_its_tangent():
    random, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 38)[:-1]
    points = np.vstack([(0, 0, 0), np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])])
    faces = random.permutation([(0, 1 + at, 1 + (at + 1) % 37) for at in range(37)])
    tangents, _ = tangents_of(bs.Mesh(points, points[:, :2] * random.uniform(1, 2, (38, 1)), faces))
    assert np.ptp(tangents[:, 0], axis=0).max() == 0 and np.ptp(tangents[:, 1], axis=0).max() > 0.1


def test_every_corner_of_a_degenerate_mesh_has_a_square_frame():
    random = np.random.default_rng(1)
    mesh = bs.Mesh(random.integers(0, 2, (9, 3)), random.integers(0, 2, (9, 2)), random.integers(0, 9, (300, 3)))
    frames = np.stack([*tangents_of(mesh), corner_normals(mesh)], axis=2)
    np.testing.assert_allclose(frames @ frames.swapaxes(2, 3), np.broadcast_to(np.eye(3), frames.shape), atol=1e-5)


def test_an_engine_gets_the_normal_back_from_the_map(engine):
    normals = unit([(-1, -1, 1), (1, 0, 1), (0.5, 2, 1), (-1, -1, 1), (0.5, 2, 1), (0, 0, 1)])
    mesh = bs.Mesh(FLAT, SQUARE, None, normals)
    stored = baked("out = normal(0.6, 0, 0.8);", mesh, engine, type_="normal", normals="tangent")
    normal, tangent = (unit(baked(body, mesh, engine)) for body in ("out = N;", 'getattribute("tangent", out);'))
    rebuilt = stored[..., :1] * tangent + stored[..., 1:2] * unit(np.cross(normal, tangent)) + stored[..., 2:] * normal
    np.testing.assert_allclose(unit(rebuilt), np.broadcast_to((0.6, 0, 0.8), rebuilt.shape), atol=1e-5)


@pytest.mark.parametrize("shift", [(0, -1), (-0.5, -0.25), (-70, 300)])
def test_uvs_with_no_udim_number_repeat_and_shaders_see_their_own(engine, shift):
    image = baked("out = vector(u - P[0], P[0], P[1]);", bs.Mesh(FLAT, SQUARE + shift), engine)
    expected = np.dstack([0 * U + shift[0], (U - shift[0]) % 1, (V - shift[1]) % 1])
    np.testing.assert_allclose(image, expected, atol=1e-4)


def test_a_half_that_was_moved_aside_is_not_baked_over_the_other():
    mesh = bs.Mesh(np.vstack([FLAT, FLAT + 5]), np.vstack([SQUARE, SQUARE - (1, 0)]))
    assert not baked("out = P[2];", mesh).any()


def test_the_layout_can_be_chosen():
    np.testing.assert_allclose(baked("out = u;", bs.Mesh(FLAT, SQUARE + 1), uv_layout="repeat")[..., 0], U + 1)
    with pytest.raises(bs.InputError, match="no UDIM square"):
        baked("", bs.Mesh(FLAT, SQUARE - 1), uv_layout="udim")


def test_padding_goes_round_the_edges_of_a_map_that_repeats():
    image = baked("out = 1;", bs.Mesh(FLAT, SQUARE / 4 - 1), res=8, padding=1, tile_rows=1)[::-1, :, 0]
    reached = np.isin(range(8), (7, 0, 1, 2))
    assert np.array_equal(image, np.outer(reached, reached))


def test_uvs_that_repeat_without_end_are_baked_and_reported():
    (warning,) = bs.bake(shader(""), "o", 2, mesh=bs.Mesh(FLAT, (SQUARE - 0.5) * 1e9)).warnings
    assert "overlap in 100.0%" in warning
