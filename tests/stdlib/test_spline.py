import numpy as np
import pytest

import batchshade as bs

X = np.linspace(-0.25, 1.25, 61).astype(np.float32)
KNOTS = np.array([0.0, 0.1, 0.25, 0.3, 0.5, 0.7, 0.75, 0.9, 1.2, 1.3])


def hermite(t, start, start_slope, end, end_slope):
    return (1 - t) ** 2 * ((1 + 2 * t) * start + t * start_slope) + t**2 * ((3 - 2 * t) * end + (t - 1) * end_slope)


def bezier(t, a, b, c, d):
    return (1 - t) ** 3 * a + 3 * t * (1 - t) ** 2 * b + 3 * t**2 * (1 - t) * c + t**3 * d


def bspline(t, a, b, c, d):
    return bezier(t, (a + 4 * b + c) / 6, (2 * b + c) / 3, (b + 2 * c) / 3, (b + 4 * c + d) / 6)


# The knots from one segment to the next, and the segment.
BASES = {
    "catmull-rom": (1, lambda t, a, b, c, d: hermite(t, b, (c - a) / 2, c, (d - b) / 2)),
    "bezier": (3, bezier),
    "bspline": (1, bspline),
    "hermite": (2, hermite),
    "linear": (1, lambda t, a, b, c, d: b + t * (c - b)),
    "constant": (1, lambda t, a, b, c, d: b),
}


def exact(basis, x, knots=KNOTS):
    step, curve = BASES[basis]
    segments = (len(knots) - 4) // step + 1
    along = np.clip(x, 0, 1) * np.float32(segments)
    segment = np.minimum(along.astype(int), segments - 1)
    return curve(along - segment, *(knots[segment * step + offset] for offset in range(4)))


def shade(expression, engine, knots=KNOTS, scale="1", **inputs):
    listed = ", ".join(f"{knot} * {scale}" for knot in knots)
    names = ", ".join(f'"{name}"' for name in BASES)
    return bs.compile(f"""shader s(output float f = 0) {{
        float knots[{len(knots)}] = {{ {listed} }};
        string bases[6] = {{ {names} }};
        f = {expression};
    }}""").shade(bs.Batch(**{"u": X} | inputs), engine=engine)


@pytest.mark.parametrize("basis", BASES)
def test_constant_and_varying_knots_give_the_same_curve(engine, basis):
    call = f'spline("{basis}", u, knots)'
    constant = shade(call, engine)["f"]
    np.testing.assert_allclose(constant, exact(basis, X), atol=2e-6)
    np.testing.assert_array_equal(shade(call, engine, scale="v", v=np.ones_like(X))["f"], constant)


def test_basis_and_count_may_vary(engine):
    which, counts = np.arange(len(X)) % 6, 4 + np.arange(len(X)) % 7
    expected = [exact(list(BASES)[basis], x, KNOTS[:count]) for basis, x, count in zip(which, X, counts, strict=True)]
    result = shade("spline(bases[int(v)], u, int(time), knots)", engine, v=which, time=counts)
    np.testing.assert_allclose(result["f"], expected, atol=2e-6)


def test_knots_may_be_listed_in_the_call(engine):
    result = shade('spline("catmull-rom", u, 0, 0.1, 0.25, 0.3, 0.5)', engine)
    np.testing.assert_allclose(result["f"], exact("catmull-rom", X, KNOTS[:5]), atol=2e-6)


def test_a_count_beyond_the_array_is_reported_and_cut_short(engine):
    result = shade('spline("linear", u, 99, knots)', engine)
    np.testing.assert_allclose(result["f"], exact("linear", X), atol=2e-6)
    assert "99" in str(result.log)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("basis", list(BASES)[:-1])
def test_the_inverse_finds_the_value_or_the_nearer_end(engine, basis, sign):
    found = shade(f'splineinverse("{basis}", {sign} * u, knots)', engine, sign * KNOTS)["f"]
    np.testing.assert_allclose(exact(basis, found), np.clip(X, *exact(basis, np.array([0, 1]))), atol=1e-5)


def test_hundreds_of_knots(engine):
    knots = np.cumsum(np.random.default_rng(1).uniform(0.5, 1, 300)).round(3)
    found = shade('splineinverse("bspline", spline("bspline", u, knots), knots)', engine, knots)["f"]
    np.testing.assert_allclose(found, np.clip(X, 0, 1), atol=1e-5)


def test_the_inverse_of_a_staircase_is_the_step_that_passes_the_value(engine):
    found = shade('splineinverse("constant", u, 0, 1, 2, 3, 4, 5, 6)', engine, u=np.arange(6) + 0.5)["f"]
    np.testing.assert_allclose(found, [0, 0.25, 0.5, 0.75, 0.75, 1], atol=1e-5)  # as OSL gives
