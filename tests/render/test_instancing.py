"""Like materials share a kernel, and each still has its own values."""

import numpy as np
import pytest

import batchshade as bs
from batchshade.render import Material, Quad, Scene, Shape, Tracer
from batchshade.render.instancing import sharing_kernels

LAMP = bs.compile("""surface lamp(float gain = 1, float extra = gain, int twice = 0, string map = "one.tx") {
    Ci = (gain + extra) * (1 + twice) * texture(map, 0.5, 0.5, "interp", "closest") * emission();
}""")
NAMED = bs.compile('shader named(output string name = "") { getattribute("shader:groupname", name); }')


def kernels_among(groups):
    return len({each.variant(None) for each in sharing_kernels(groups).values()})


@pytest.mark.parametrize(
    ("other", "kernels"),
    [({"gain": 3}, 1), ({"map": "two.tx"}, 1), ({"gain": 0}, 2), ({"twice": 1}, 2), ({"extra": 1}, 2)],
)
def test_what_may_differ(other, kernels):
    assert kernels_among([bs.Group(LAMP.layer()), bs.Group(LAMP.layer(**other))]) == kernels


def test_a_group_that_reads_its_name_keeps_it(engine):
    shared = sharing_kernels(bs.Group(NAMED.layer(), name=name) for name in "ab")
    assert [each.shade(bs.Batch(1), engine=engine)["name"][0] for each in shared.values()] == ["a", "b"]


def test_each_material_shines_with_its_own_values(engine):
    textures, shapes = bs.Textures(), []
    textures["one.tx"], textures["ten.tx"] = np.ones((2, 2)), np.full((2, 2), 10.0)
    settings = [{}, {"gain": 2}, {"map": "ten.tx", "gain": 3}, {"gain": 2, "extra": 5}]
    for values, corner in zip(settings, [(-9, 0, -1), (0, 0, -1), (-9, -9, -1), (0, -9, -1)], strict=True):
        shapes.append(Shape(Quad(corner, (9, 0, 0), (0, 9, 0)), Material(str(values), bs.Group(LAMP.layer(**values)))))
    film = Tracer(Scene(shapes), textures=textures, width=2, height=2, engine=engine).render()
    assert film.pixels[..., 0].tolist() == [[2, 4], [60, 7]]
