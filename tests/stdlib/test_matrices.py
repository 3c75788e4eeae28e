import numpy as np
import pytest
from numpy.testing import assert_allclose

import batchshade as bs
from batchshade.lanes import Float, Vec
from batchshade.lanes.builder import Builder
from batchshade.lanes.values import building
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.transforms import Instances, Motion
from batchshade.stdlib.matrix import transform_point
from batchshade.stdlib.values import Matrix

COUNT = 19
RANDOM = np.random.default_rng(4)
POINTS, STEPS = RANDOM.uniform(-1, 1, (2, COUNT, 3))
PROJECTIVE = np.eye(4) + RANDOM.uniform(-0.2, 0.2, (COUNT, 4, 4))
AFFINE = np.concatenate([PROJECTIVE[::-1, :, :3], np.tile([[0], [0], [0], [1]], (COUNT, 1, 1))], axis=2)


def evaluate(engine, type_, expression, matrices=PROJECTIVE, renderer=None, **inputs):
    """`m` is each point's matrix, which is also its space "own"."""
    shader = bs.compile(
        f"shader t(output matrix m = 1 [[ int interpolated = 1 ]], output {type_} r = 0) {{ r = {expression}; }}"
    )
    transforms = {"own": matrices, "fixed": AFFINE[0]} | inputs.pop("transforms", {})
    batch = bs.Batch(P=bs.Dual(POINTS, STEPS), userdata={"m": matrices}, transforms=transforms, **inputs)
    return shader.shade(batch, engine=engine, renderer=renderer)


def moved(points, matrices):
    homogeneous = (np.append(points, np.ones((COUNT, 1)), axis=1)[:, None] @ matrices)[:, 0]
    return homogeneous[:, :3] / homogeneous[:, 3:]


def turned(vectors, matrices):
    return (vectors[:, None] @ matrices[..., :3, :3])[:, 0]


def for_normals(matrices):
    return np.linalg.inv(matrices).swapaxes(-1, -2)


@pytest.mark.parametrize("m", [PROJECTIVE, AFFINE], ids=["projective", "affine"])
@pytest.mark.parametrize(
    ("type_", "expression", "expected"),
    [
        ("float", "determinant(m)", np.linalg.det),
        ("matrix", "1 / m", np.linalg.inv),
        ("matrix", "m * transpose(m)", lambda m: m @ m.swapaxes(1, 2)),
        ("point", "transform(m, P)", lambda m: moved(POINTS, m)),
        ("vector", "transform(m, vector(P))", lambda m: turned(POINTS, m)),
        ("normal", "transform(m, normal(P))", lambda m: turned(POINTS, for_normals(m))),
        ("vector", "Dx(transform(m, P))", lambda m: (moved(POINTS + 1e-6 * STEPS, m) - moved(POINTS, m)) / 1e-6),
        ("point", 'point("own", P.x, P.y, P.z)', lambda m: moved(POINTS, m)),
        ("vector", 'vector("own", P.x, P.y, P.z)', lambda m: turned(POINTS, m)),
        ("normal", 'normal("own", P.x, P.y, P.z)', lambda m: turned(POINTS, for_normals(m))),
        ("point", 'transform("own", P)', lambda m: moved(POINTS, np.linalg.inv(m))),
        ("vector", 'Dx(transform("own", "world", vector(P)))', lambda m: turned(STEPS, m)),
        ("matrix", 'matrix("own", "fixed")', lambda m: m @ np.linalg.inv(AFFINE[0])),
        ("matrix", 'matrix("own", 2)', lambda m: 2 * m),
        (
            "normal",
            'transform("fixed", "own", normal(P))',
            lambda m: turned(POINTS, for_normals(AFFINE[0] @ np.linalg.inv(m))),
        ),
        (
            "point",
            'transform(P.x > 0 ? "own" : "fixed", "common", P)',
            lambda m: np.where(POINTS[:, :1] > 0, moved(POINTS, m), moved(POINTS, AFFINE[0])),
        ),
    ],
)
def test_agrees_with_linear_algebra(engine, m, type_, expression, expected):
    assert_allclose(evaluate(engine, type_, expression, m)["r"], expected(m), atol=2e-5)


def test_inversion_pivots_and_survives_a_determinant_too_small_for_a_float(engine):
    shuffled = 1e-15 * np.array([np.roll(m * (m > 0), shift, 0) for shift, m in enumerate(PROJECTIVE)])
    assert_allclose(evaluate(engine, "matrix", "1 / m", shuffled)["r"], np.linalg.inv(shuffled), atol=1e9)


@pytest.mark.parametrize("m", [PROJECTIVE, AFFINE], ids=["projective", "affine"])
def test_a_singular_matrix_inverts_to_the_identity(engine, m):
    flat = m * [1, 1, 0, 1]
    assert (evaluate(engine, "matrix", "1 / m", flat)["r"] == np.eye(4)).all()
    assert (evaluate(engine, "matrix", 'matrix("common", "own")', flat)["r"] == np.eye(4)).all()


def test_a_point_at_infinity_becomes_the_origin(engine):
    assert not evaluate(engine, "point", "transform(m, P)", PROJECTIVE * [1, 1, 1, 0])["r"].any()


def test_a_literal_translation_costs_only_its_additions():
    translation = np.eye(4)
    translation[3, :2] = 5, 6
    with building(Builder()) as builder:
        point = Vec(*(Float(builder.param("f")) for _ in range(3)))
        result = transform_point(Matrix(map(Float.of, translation.flat)), point)
    assert [node.op for node in builder.finish("t", [each.node for each in result]).body] == ["add", "add"]


def test_a_moving_transform_follows_each_points_time(engine):
    time = np.linspace(-1, 3, COUNT)
    motion = Motion([0, 1, 2], [np.eye(4), AFFINE, AFFINE[0]])
    out = evaluate(engine, "matrix", 'matrix("object", 1)', time=time, transforms={"object": motion})
    first, second = (np.clip(time - start, 0, 1)[:, None, None] for start in (0, 1))
    assert_allclose(out["r"], np.eye(4) + first * (AFFINE - np.eye(4)) + second * (AFFINE[0] - AFFINE), atol=1e-6)


@pytest.mark.parametrize(
    ("type_", "expression"),
    [
        ("point", 'transform("object", P)'),
        ("normal", 'transform("object", "fixed", normal(P))'),
        ("matrix", 'matrix("own", "object")'),
        ("float", 'transformu("object", 1)'),
    ],
)
def test_instances_give_what_their_matrices_give_point_by_point(engine, type_, expression):
    index = np.arange(COUNT) % 5 - 1
    spelt_out = np.ma.array(AFFINE[index])
    spelt_out[(index < 0) | (index > 2)] = np.ma.masked
    forms = (Instances(AFFINE[:3], index), spelt_out)
    compact, plain = (evaluate(engine, type_, expression, transforms={"object": form}) for form in forms)
    assert_allclose(compact["r"], plain["r"], atol=1e-6)
    assert compact.log == plain.log != []


def test_a_renderer_may_give_only_the_way_into_a_space(engine):
    class Projecting(Renderer):
        def get_inverse_transform(self, batch, space):
            return PROJECTIVE if space == "screen" else None

    out = evaluate(engine, "point", 'transform("fixed", "screen", P)', renderer=Projecting())
    assert_allclose(out["r"], moved(POINTS, AFFINE[0] @ PROJECTIVE), atol=1e-5)
    assert not evaluate(engine, "int", 'getmatrix("screen", m)', renderer=Projecting())["r"].any()


def test_an_unknown_space_is_reported_and_moves_nothing(engine):
    partial = np.ma.array(AFFINE)
    partial[5:] = np.ma.masked
    out = evaluate(engine, "point", 'transform("fixed", "partial", P)', transforms={"partial": partial})
    expected = moved(POINTS, AFFINE[0] @ np.linalg.inv(AFFINE))
    assert_allclose(out["r"], [*expected[:5], *POINTS[5:]], atol=1e-5)
    assert [(entry.text, entry.point) for entry in out.log] == [('unknown coordinate system "partial"', 5)]


@pytest.mark.parametrize(("space", "found"), [("own", 1), ("shader", 1), ("camera", 0)])
def test_getmatrix_says_whether_the_space_is_known(engine, space, found):
    assert (evaluate(engine, "int", f'getmatrix("{space}", m)')["r"] == found).all()


@pytest.mark.parametrize(
    ("units", "expected"),
    [('"ft", "in"', 24), ('"mm"', 20), ('"big", "m"', 0.06), ('"s", "frames"', 48), ('"s"', 2), ('"s", "km"', None)],
)
def test_transformu_converts_lengths_and_times(engine, units, expected):
    renderer = Renderer(transforms={"big": np.diag([3, 3, 3, 1])})
    renderer.meters_per_unit = 0.01
    out = evaluate(engine, "float", f"transformu({units}, 2)", renderer=renderer)
    assert_allclose(out["r"], expected or 2, rtol=1e-6)
    assert bool(out.log) == (expected is None)


@pytest.mark.parametrize("making", ["m = u", "m[0][0] = u", "m *= u", "m = transpose(matrix(u))"])
def test_an_element_has_no_derivatives(engine, making):
    body = f"matrix m = 1; {making}; x = m[0][0]; slope = Dx(x) + length(Dx(transform(m, vector(1))));"
    shader = bs.compile(f"shader s(output float x = 0, output float slope = 0) {{ {body} }}")
    out = shader.shade(bs.Batch(u=bs.Dual([2.0], 1)), engine=engine)
    assert (out["x"][0], out["slope"][0]) == (2, 0)
