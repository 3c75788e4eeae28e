import numpy as np
import pytest
from materialx_documents import FLAT, load, node, shade
from numpy.testing import assert_allclose

import batchshade as bs


def point(**others):
    return bs.Batch(u=[0.25], v=[0.75], **FLAT | others)


def primvar(name, type_="vector2", **inputs):
    return node("geompropvalue", "p", type_, geomprop=f"string {name}", **inputs)


@pytest.mark.parametrize("name", ["st", "uv", "UVMap"])
def test_the_usual_names_are_the_uvs_unless_the_mesh_says_otherwise(engine, name):
    assert shade(primvar(name), engine, point()).tolist() == [[0.25, 0.75]]
    assert shade(primvar(name), engine, point(userdata={name: bs.Typed("float[2]", [3, 4])})).tolist() == [[3, 4]]


def test_further_uvs_and_colours_are_read_by_their_index(engine):
    batch = point(userdata={"texcoord_2": bs.Typed("float[2]", [3, 4]), "color_1": bs.Typed("color", (1, 2, 3))})
    assert shade(node("texcoord", "t", "vector2", index="integer 2"), engine, batch).tolist() == [[3, 4]]
    assert shade(node("geomcolor", "c", "color4", index="integer 1"), engine, batch).tolist() == [[1, 2, 3, 1]]
    declared = '<geompropdef name="lightmap" type="vector2" geomprop="texcoord" index="2" />'
    assert shade(declared + primvar("lightmap"), engine, batch).tolist() == [[3, 4]]


def test_a_property_that_nothing_supplies_is_reported_once_at_its_line(engine):
    result = load("\n" + primvar("wear", "float", default="float 7")).shade(bs.Batch.grid(8, 8), engine=engine)
    (warning,) = result.log
    assert (warning.kind, warning.location[:2]) == ("warning", ("a.mtlx", 3)) and '"wear"' in warning.text
    assert (result["out"] == 7).all()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"dPdu": (2, 0, 1), "dPdv": (1, -3, 0)}, (0.48, -0.36, 0.8)),
        (
            {"userdata": {"tangent": bs.Typed("vector", (0, 1, 0)), "bitangent": bs.Typed("vector", (-1, 0, 0))}},
            (-0.36, 0.48, 0.8),
        ),
    ],
)
def test_tangent_space_is_the_meshs_own_or_else_follows_the_uvs(engine, given, expected):
    body = node("normalmap", "n", "vector3", in_="vector3 0.74, 0.68, 0.9")
    assert_allclose(shade(body, engine, point(**given)), [expected], atol=1e-6)


def test_the_normal_of_a_preview_surface_comes_out_in_world_space(engine):
    surface = load(node("UsdPreviewSurface", "s", "surfaceshader", normal="vector3 0.6, 0, 0.8"))
    result = surface.shade(point(N=(1, 0, 0), dPdu=(0, 1, 0), dPdv=(0, 0, 1)), outputs="out_normal", engine=engine)
    assert_allclose(result["out_normal"], [[0.8, 0.6, 0]], atol=1e-6)


def test_normals_stay_of_unit_length_in_a_scaled_space(engine):
    batch = point(transforms={"object": np.diag([2.0, 2, 2, 1])})
    assert shade(node("normal", "n", "vector3", space="string model"), engine, batch).tolist() == [[0, 0, 1]]


def test_a_height_gives_the_same_normal_at_any_resolution(engine):
    body = node("ramplr", "h", "float", valuer="float 16") + node("heighttonormal", "n", "vector3", in_="float @h")
    batch = bs.Batch(u=bs.Dual([0.5, 0.5], [1e-2, 1e-5], 0), v=bs.Dual(0.5, 0, [1e-2, -1e-5]))
    assert_allclose(shade(body, engine, batch) * 2 - 1, [[-(0.5**0.5), 0, 0.5**0.5]] * 2, atol=1e-5)
