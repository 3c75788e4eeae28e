import numba
import numpy as np
import pytest
from shading import printed, shader

import batchshade as bs
from batchshade import lanes

BATCH = bs.Batch(u=bs.Dual([0.25, 0.75], 0.5), P=(1, 2, 3), time=2, attributes={"wet": 9.0})


def glued(body, glue, engine, batch=BATCH, flags=None, **options):
    log = bs.Group(shader(body, "").layer(), glue=glue).shade(batch, flags, engine=engine, **options).log
    assert not log.errors, str(log)
    return log.printed


def test_an_attribute_has_derivatives_and_leaves_the_rest_to_the_renderer(engine):
    glue = bs.Glue()
    glue.attribute("wet")(lambda point: (point.u < 0.5, 2 * point.u))
    assert glued('float w; getattribute("wet", w); printf("%g %g;", w, Dx(w));', glue, engine) == "0.5 1;9 0;"
    body = 'float w = 0; getattribute(u < 0.5 ? "wet" : "dry", w); printf("%g;", w);'
    assert glued(body, glue, engine) == "0.5;0;"


def test_glue_over_lanes_compiles_to_the_same_kernel_as_the_shaders_own_code():
    glue = bs.Glue()
    glue.attribute("wet")(lambda point: lanes.floor(point.u * 7) * point.v)

    def text(body):
        group = bs.Group(shader(body).layer(), glue=glue)
        group.shade(bs.Batch.grid(4, 4), engine="jit")
        return next(iter(group.variant(None).ready.values())).module.text()

    assert text('getattribute("wet", out);') == text("out = floor(u * 7) * v;")


def test_a_transform_works_in_both_directions_and_with_the_renderers_spaces(engine):
    glue = bs.Glue()
    glue.transform("object")(lambda point: [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, point.time, 0, 0, 1])
    body = 'printf("%g|%g|%g|%g", point("object", 1, 0, 0), transform("object", P),'
    body += ' transform("object", "camera", P), normal("object", 1, 0, 0));'
    renderer = bs.Renderer(transforms={"camera": np.diag([1, 1, 3, 1])})
    assert glued(body, glue, engine, flags=[0], renderer=renderer) == "4 0 0|-0.5 2 3|4 2 1|0.5 0 0"


def test_a_texture_and_a_trace(engine):
    glue = bs.Glue()
    glue.texture("ramp")(lambda point, s, t: (s, t, s.dx, 0.125))
    glue.trace(lambda point, origin, direction, near, far: (origin.z < far, origin.z))
    body = 'float a; color c = texture("ramp", u, 3, "alpha", a); printf("%g %g;", c, a);'
    assert glued(body, glue, engine) == "0.25 3 0.5 0.125;0.75 3 0.5 0.125;"
    body = 'float d = -1; int h = trace(P, I, "maxdist", 8 * u);'
    body += 'getmessage("trace", "hitdist", d); printf("%d %g;", h, d);'
    assert glued(body, glue, engine) == "0 -1;1 3;"


@pytest.mark.cpu_only
def test_a_cfunc_is_called_for_active_points_alone_and_with_no_replay(engine):
    @numba.cfunc("int32(int32, CPointer(float32))")
    def tint(point, value):
        value[0], value[2] = point, 1 / (point % 2)  # an even point would raise, and so find nothing
        return 1

    glue = bs.Glue()
    glue.attribute("tint", "color")(tint)
    group = bs.Group(shader('if (int(u) % 2) getattribute("tint", out);', "output color out = 0").layer(), glue=glue)
    result = group.shade(bs.Batch(u=np.arange(40.0)), engine=engine, stats=True)
    assert result["out"].tolist() == [[n, 0, 1] if n % 2 else [0, 0, 0] for n in range(40)]
    assert result.stats.replays == 0


@pytest.mark.cpu_only
def test_new_operations(engine):
    bs.operation("color stripes(point p, int count)")(lambda p, count: lanes.Vec(p.x * count.to_float(), p.y, p.z))

    @bs.operation("float halved(float x)")
    @numba.cfunc("int32(float32, CPointer(float32))")
    def halved(x, result):
        result[0] = x / 2
        return 1

    assert (
        printed('printf("%g %g %g;", stripes(P, 3), halved(u), halved(time));', engine, BATCH)
        == "3 2 3 0.125 1;3 2 3 0.375 1;"
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda point: 1.0 if point.u > 0 else 0.0, "cannot be traced.*use select or cond"),
        (lambda point: point.p, "did you mean 'P'"),
        (lambda point: (1.0, 2.0), "is float, but 2 numbers"),
        (numba.cfunc("float32(float32)")(lambda x: x), r"must have the signature int32\(int32, CPointer\(float32\)\)"),
    ],
)
def test_bad_glue_is_refused_by_name(function, message):
    glue = bs.Glue()
    glue.attribute("wet")(function)
    with pytest.raises(bs.InputError, match=message):
        glued('float w; getattribute("wet", w);', glue, "interp")


def test_the_standard_library_cannot_be_replaced():
    with pytest.raises(bs.InputError, match="standard library"):
        bs.operation("float sin(float x)")
