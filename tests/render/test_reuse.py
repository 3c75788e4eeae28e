"""A tracer that is used again sees whatever has changed."""

import numpy as np
import pytest

import batchshade as bs
from batchshade.render import Camera, Material, Mesh, Scene, Shape, Tracer, world

GLOW = """surface glow(float k = 1) {
    float extra = 0;
    getattribute("extra", extra);
    Ci = (k + extra) * texture("level", 0.5, 0.5, "interp", "closest") * emission();
}"""


@pytest.mark.parametrize("engine", ["interp", "jit"])
def test_parameters_textures_attributes_shapes_and_the_camera(engine, monkeypatch):
    group, textures = bs.Group(bs.compile(GLOW).layer(k=bs.Interactive(1.0))), bs.Textures()
    textures["level"], attributes = np.ones((2, 2)), {"extra": 0.0}
    vertices = np.array([(-9.0, -9, -1), (9, -9, -1), (0, 9, -1)])
    scene = Scene([Shape(Mesh(vertices, np.array([[0, 1, 2]])), Material("glow", group), attributes)])
    tracer = Tracer(scene, textures=textures, width=2, height=2, engine=engine)

    def brightness():
        return tracer.render().pixels.mean()

    assert brightness() == 1
    with monkeypatch.context() as patch:
        patch.delattr(world, "Primitives")  # the trees are kept
        group["k"] = 2.0
        assert brightness() == 2
        textures["level"] = np.full((2, 2), 3.0)
        assert brightness() == 6
        attributes["extra"] = 1.0
        assert brightness() == 9
    vertices[:, 2] = 1
    assert brightness() == 0
    scene.camera = Camera(direction=(0, 0, 1))
    assert brightness() == 9
