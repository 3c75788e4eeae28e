"""Models of each format, with their primvars and their own materials."""

import numpy as np
import pytest
from asset_samples import SQUARE, Gltf
from numpy.testing import assert_allclose

import batchshade as bs
from batchshade.render import Camera, Material, Mesh, Scene, Shape, Sphere

# It sees exactly the unit square.
CAMERA = Camera(eye=(0.5, 0.5, 1), fov=90)
ELEMENT = '<Camera eye="0.5, 0.5, 1" fov="90" />'
X, Y = np.meshgrid(np.arange(0.5, 8) / 8, np.arange(7.5, 0, -1) / 8)


def glowing(code):
    shader = f"surface s() {{ color glow = 0, matte = 0; {code}; Ci = glow * emission() + matte * diffuse(N); }}"
    return Material("glow", bs.Group(bs.compile(shader).layer()))


def shuffled_grid(left):
    """Half of the unit square, in triangles that the tree must put in another order."""
    corners = np.stack(np.meshgrid(np.arange(8), np.arange(16), [0]), axis=-1).reshape(-1, 1, 3) + SQUARE
    corners = np.random.default_rng(0).permutation(corners[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3))
    corners = (corners + np.array([left, 0, 0]) * 16) / 16
    return Mesh(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3)), corners


def test_primvars_are_interpolated_on_the_meshes_that_have_them(picture, engine):
    material = glowing("""
        float place[2], slope; int id = 0;
        glow = getattribute("place", place) && getattribute("id", id) ? color(place[0], place[1], id) : color(0.5);
        if (id && abs(Dx(place[0]) - 2 * Dx(P[0])) + abs(Dy(place[1]) - 2 * Dy(P[1])) > 1e-4) glow = 9""")
    (right, _), (left, corners) = shuffled_grid(0.5), shuffled_grid(0)
    left = left._replace(primvars={"place": 2 * corners[..., :2], "id": np.full((len(corners), 3, 1), 3.0)})
    shapes = [Shape(each, material) for each in (right, Sphere((0, 0, 9), 1, 4), left, Sphere((0, 0, 20), 1))]
    pixels = picture(Scene(shapes, CAMERA), engine=engine, jitter=False)
    assert_allclose(pixels, np.where(X[..., None] < 0.5, np.dstack([2 * X, 2 * Y, 0 * X + 3]), 0.5), atol=1e-5)


def test_a_displacement_reads_primvars(picture):
    mesh, corners = shuffled_grid(0)
    material = glowing('getattribute("lift", glow); glow *= P[2]')
    material.displacement = bs.Group(
        bs.compile("displacement d(float lift = 0 [[ int lockgeom = 0 ]]) { P[2] += lift; }").layer()
    )
    mesh = mesh._replace(primvars={"lift": np.full((len(corners), 3, 3), 0.5)})
    assert_allclose(picture(Scene([Shape(mesh, material)], CAMERA))[4, 1], 0.25, 1e-5)


def test_a_model_brings_its_materials_unless_the_scene_names_one(world, picture, tmp_path):
    Gltf(materials=[{"name": "lamp", "emissiveFactor": [1, 0.5, 0]}]).write(tmp_path / "a.gltf")
    model, group = '<Model filename="a.gltf" {} />'.format, "<ShaderGroup {}>shader blue one;</ShaderGroup>".format

    def material(elements):
        return world(elements, blue="glow = color(0, 0, 1)").shapes[0].material

    assert_allclose(picture(world(ELEMENT + model("")))[4, 4], (1, 0.5, 0), 1e-5)
    assert material(group("") + model('materials="scene"')).name.startswith("blue")
    assert material(group('name="lamp"') + model("")).surface.network.layers[0].name == "one"
    with pytest.raises(bs.CompileError, match="'materials' must be 'own' or 'scene'"):
        material(model('materials="yes"'))
