import numpy as np
import pytest
from shading import printed, shader

import batchshade as bs

POINTS = np.random.default_rng(1).random((1000, 3)).astype(np.float32)


def doubler():
    return shader("out = 2 * P;", "output color out = 0")


def record_field():
    records = np.zeros(len(POINTS), [("flag", "u1"), ("P", "f4", 3)])
    records["P"] = POINTS
    return records["P"]


@pytest.mark.parametrize(
    "given",
    [
        POINTS,
        POINTS.astype(np.float64),
        POINTS.astype(">f4"),
        np.asfortranarray(POINTS),
        POINTS[::-1].copy()[::-1],
        record_field(),
        tuple(POINTS.T.copy()),
        POINTS.tolist(),
    ],
)
def test_inputs_of_any_layout(engine, given):
    np.testing.assert_array_equal(doubler().shade(bs.Batch(P=given), engine=engine)["out"], 2 * POINTS)


@pytest.mark.parametrize("count", [0, 1, 3, 15, 16, 17, 64, 1000])
def test_every_length_of_batch(engine, count):
    np.testing.assert_array_equal(doubler().shade(bs.Batch(P=POINTS[:count]), engine=engine)["out"], 2 * POINTS[:count])


@pytest.mark.parametrize("flags", [np.zeros(1000, bool), [], [999, 3, 3, 0], np.arange(1000) % 7 == 0])
def test_rows_that_are_off_are_zero(engine, flags):
    expected = np.zeros_like(POINTS)
    expected[flags] = 2 * POINTS[flags]
    np.testing.assert_array_equal(doubler().shade(bs.Batch(P=POINTS), flags, engine=engine)["out"], expected)


@pytest.mark.parametrize("density", [0.001, 0.5])
def test_a_long_mask(engine, density):
    flags = np.random.default_rng(2).random(1_100_037) < density
    flags[[0, 63, 64, -1]] = True
    out = shader("out = 1;").shade(bs.Batch(len(flags)), flags, engine=engine)["out"]
    np.testing.assert_array_equal(out, flags)


def test_out_takes_the_callers_array_and_keeps_its_other_rows(engine):
    image = np.full((1000, 4), 9, np.float32)
    doubler().shade(bs.Batch(P=POINTS), [2], engine=engine, out={"out": image[:, :3]})
    assert image[2].tolist() == [*(2 * POINTS[2]), 9]
    assert (np.delete(image, 2, 0) == 9).all()


def test_out_may_be_an_input_on_a_later_call(engine):
    group, u = bs.Group(shader("out = u + 2;").layer()), np.arange(201, dtype=np.float32)
    for target in (np.zeros(200, np.float32), np.zeros(400, np.float32)[::2], np.zeros(200, np.float32), u[1:]):
        group.shade(bs.Batch(u=u[:-1]), engine=engine, out={"out": target})
        np.testing.assert_array_equal(target, np.arange(2, 202))


def test_out_may_be_an_input(engine):
    u = np.arange(40_000, dtype=np.float32)
    shader('out = u + strlen(format("%d", int(u) % 7));').shade(bs.Batch(u=u), engine=engine, out={"out": u[::-1]})
    np.testing.assert_array_equal(u[::-1], np.arange(40_000) + 1)


def test_outputs_of_every_type(engine):
    params = 'output int i = 0, output matrix m = 0, output string s = "", output color a[2] = { 0, 0 }'
    body = 'i = u > 0.5; m = u; s = i ? "yes" : "no"; a[i] = u;'
    out = shader(body, params).shade(bs.Batch(u=[0.25, 1.0]), engine=engine)
    assert out["i"].tolist() == [0, 1] and out["s"].tolist() == ["no", "yes"]
    np.testing.assert_array_equal(out["m"], [np.eye(4) / 4, np.eye(4)])
    assert out["a"].tolist() == [[[0.25] * 3, [0] * 3], [[0] * 3, [1] * 3]]


def test_derivatives_come_from_duals(engine):
    batch = bs.Batch(u=bs.Dual([1.0, 2.0], [0.5, 0.25], 2))
    assert printed('printf("%g %g;", Dx(u * u), Dy(u * u));', engine, batch) == "1 4;1 8;"


def test_a_repeated_call_sees_new_values_and_gives_new_arrays():
    group, u = (
        bs.Group(shader("out = u * k;", "float k = 1, output float out = 0").layer(k=bs.Interactive())),
        np.ones(9),
    )
    batch = bs.Batch(u=u)
    first = group.shade(batch, engine="jit")
    u[:] = 2
    second = group.shade(batch, engine="jit")
    group["k"] = 3
    assert [result["out"][8] for result in (first, second, group.shade(batch, engine="jit"))] == [1, 2, 6]


def test_small_calls_follow_each_batch_whatever_the_one_before_was_like(engine):
    group = bs.Group(shader("out = P * u + Dx(u) + backfacing();", "output color out = 0").layer())
    p, u = POINTS[:40], POINTS[40:80, 0].copy()
    calls = [
        (p, u, 0, 0, None),
        (p + 1, u * 2, 0.5, 1, None),
        (p[:7], u[:7], 3, 0, [1, 5]),
        (p, u, 0, 0, u > 0.5),
        (p, u, 0, 0, u > 2),
        (p, u, u, 0, None),
        (p, u, 0, 0, None),
        (np.asfortranarray(p), u, 0, 0, None),
        (p, u.astype(np.float64), 0, 0, None),
        (p, u[::-1], 0, 0, None),
        (p, 0.25, 0, 0, None),
        (p, 0.25, 0, True, None),
        (p[:0], 0.25, 0, 0, None),
    ]
    for position, x, dx, back, flags in calls:
        out = group.shade(bs.Batch(P=position, u=bs.Dual(x, dx), backfacing=back), flags, engine=engine)["out"]
        expected, on = np.zeros_like(out), slice(None) if flags is None else flags
        expected[on] = (position.T * np.float32(x) + np.float32(dx) + np.float32(back)).T[on]
        np.testing.assert_array_equal(out, expected)


def test_setting_a_parameter_replaces_its_default_expression_even_with_zero(engine):
    group = bs.Group(shader("out = k;", "float k = u + 1, output float out = 0").layer(k=bs.Interactive()))
    assert group.shade(bs.Batch(u=[1.0, 2.0]), engine=engine)["out"].tolist() == [2, 3]
    group["k"] = 0
    assert group.shade(bs.Batch(u=[1.0, 2.0]), engine=engine)["out"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: bs.Batch(P=np.zeros((5, 2))), r"P is point, so it needs shape \(3,\) or \(n, 3\), not \(5, 2\)"),
        (lambda: bs.Batch(u=np.zeros(4), v=np.zeros(5)), "v has 5 points, but u has 4"),
        (lambda: bs.Batch(u=["a"]), "u must hold numbers"),
        (lambda: bs.Batch(u=np.zeros(3, complex)), "u must hold numbers"),
        (lambda: bs.Batch(u=None), "u must hold numbers"),
        (lambda: bs.Batch(P=[[1, 2, 3], [1]]), "rows differ"),
        (lambda: bs.Batch(u=bs.Dual(np.zeros(3), np.zeros((3, 3)))), "u's dx"),
        (lambda: bs.Batch(dpdu=0), "did you mean 'dPdu'"),
        (lambda: bs.Batch(raytype="difuse"), "did you mean 'diffuse'"),
        (lambda: bs.Batch.grid(-1, 2), "whole numbers"),
        (lambda: doubler().layer(outt=1), "no parameter 'outt'; did you mean 'out'"),
        (lambda: doubler().layer(out="red"), "is color, and cannot take 'red'"),
        (lambda: doubler().params["uot"], "no parameter 'uot'"),
        (lambda: doubler().shade(POINTS), "needs a Batch"),
        (lambda: doubler().shade(bs.Batch(5), [5]), "index 5 is out of range for a batch of 5"),
        (lambda: doubler().shade(bs.Batch(5), [-1]), "index -1 is out of range"),
        (lambda: doubler().shade(bs.Batch(5), [True]), r"shape \(1,\), but the batch has 5"),
        (lambda: doubler().shade(bs.Batch(5), [0.5]), "booleans or integer indices"),
        (lambda: doubler().shade(bs.Batch(5), [0, 1, 1, 0, 1]), "pass a boolean mask"),
        (lambda: doubler().shade(bs.Batch(5), outputs=["ou"]), "did you mean 'out'"),
        (lambda: doubler().shade(bs.Batch(5))["Out"], "did you mean 'out'"),
        (lambda: doubler().shade(bs.Batch(5), engine="llvm"), "engine must be"),
        (lambda: doubler().shade(bs.Batch(5), threads=-2), "threads must be"),
        (lambda: doubler().shade(bs.Batch(5), timeout="soon"), "timeout must be"),
        (lambda: doubler().shade(bs.Batch(5), renderer={}), "renderer must be"),
        (lambda: doubler().shade(bs.Batch(5), out=np.zeros((5, 3), "f4")), "out must map"),
        (lambda: doubler().shade(bs.Batch(5), out={"out": np.zeros((5, 3))}), "must be an array of float32"),
        (lambda: bs.Group(shader("printf(s);", 'string s = ""').layer(s="\ud800")).shade(bs.Batch(1)), "surrogate"),
        (lambda: bs.Group(doubler()), "made of layers"),
        (lambda: bs.Group(doubler().layer()).__setitem__("out", 1), "Interactive"),
    ],
)
def test_a_mistake_raises_an_error_that_names_its_cause(mistake, message):
    with pytest.raises(bs.InputError, match=message):
        mistake()


@pytest.mark.parametrize("length", [4, 30, 3000])
def test_arrays_of_any_length_are_copied_and_indexed(engine, length):
    constants = ", ".join(map(str, range(length)))
    body = f"""float a[{length}] = {{ {constants} }}, b[{length + 1}]; b[{length}] = 7;
        a[int(u)] = 10 * u;
        if (u > 1) b = a;
        out = b[2] + 100 * b[int(u)] + b[{length}] + Dx(b[2]);"""
    out = shader(body).shade(bs.Batch(u=bs.Dual([1.0, 2.0, 3.0], 0.5)), engine=engine)["out"]
    assert out.tolist() == [7, 20 + 2000 + 7 + 5, 2 + 3000 + 7]


def test_long_arrays_of_constants_of_every_type(engine):
    colors, names = ", ".join(f"color({n}, 1, {-n})" for n in range(70)), ", ".join(f'"n{n}"' for n in range(70))
    params = f'color a[70] = {{ {colors} }}, string b[70] = {{ {names} }}, output color c = 0, output string s = ""'
    u = np.tile([0.0, 69, 31, 70], 20)
    out = shader("c = a[int(u)] + Dx(a[int(u)]); s = b[int(u)];", params).shade(bs.Batch(u=u), engine=engine)
    assert out["c"].tolist() == [[n, 1, -n] for n in (0, 69, 31, 69)] * 20
    assert out["s"].tolist() == ["n0", "n69", "n31", "n69"] * 20


@pytest.mark.parametrize("flags", [None, np.arange(50) % 3 > 0])
def test_a_long_array_as_an_output_between_others(engine, flags):
    params = "output color before = 0, output float a[70] = { 0 }, output color after = 0, output int last = 0"
    body = "for (int i = 0; i < 70; ++i) a[i] = 100 * u + i; before = u; after = color(u, 1, 2); last = int(u);"
    u, on = np.arange(50.0), np.ones(50) if flags is None else flags
    out = shader(body, params).shade(bs.Batch(u=u), flags, engine=engine)
    np.testing.assert_array_equal(out["a"], np.add.outer(100 * u, np.arange(70)) * on[:, None])
    np.testing.assert_array_equal(out["after"].T, np.stack([u, u * 0 + 1, u * 0 + 2]) * on)
    np.testing.assert_array_equal([out["before"][:, 2], out["last"]], [u * on] * 2)
