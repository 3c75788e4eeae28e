"""The error bounds and edge cases that docs/library.md states."""

import math

import numpy as np
import pytest
from lane_tools import WithSlopes, run_lanes

from batchshade.stdlib import exponential as ex
from batchshade.stdlib import trigonometry as trig

LARGEST = float(np.finfo(np.float32).max)
erf = np.vectorize(math.erf)


def samples(low, high, seed=0):
    """Evenly spread, and spread over every magnitude."""
    random = np.random.default_rng(seed)
    magnitudes = np.exp(random.uniform(math.log(1e-30), math.log(max(-low, high)), 20000))
    x = np.concatenate([random.uniform(low, high, 20000), random.uniform(-4, 4, 20000), magnitudes, -magnitudes])
    return x[(low <= x) & (x <= high)].astype(np.float32)


def absolute(x, exact):
    return 1.0


def relative(x, exact):
    return abs(exact)


def growing(x, exact):
    return abs(exact) * (1 + abs(x))


BOUNDS = [
    (trig.sin, np.sin, -1e5, 1e5, absolute, 2e-7),
    (trig.cos, np.cos, -1e5, 1e5, absolute, 2e-7),
    (trig.tan, np.tan, -1e4, 1e4, relative, 3e-7),
    (trig.asin, np.arcsin, -1, 1, relative, 5e-7),
    (trig.acos, np.arccos, -1, 1, relative, 4e-7),
    (trig.rough_asin, np.arcsin, -1, 1, absolute, 4.6e-5),
    (trig.rough_acos, np.arccos, -1, 1, absolute, 4.6e-5),
    (trig.atan, np.arctan, -1e30, 1e30, relative, 3e-7),
    (ex.exp2, np.exp2, -126, 126, relative, 3e-7),
    (ex.exp, np.exp, -87, 87, growing, 3e-7),
    (ex.expm1, np.expm1, -87, 87, growing, 6e-7),
    (ex.sinh, np.sinh, -87, 87, growing, 6e-7),
    (ex.cosh, np.cosh, -87, 87, growing, 3e-7),
    (ex.tanh, np.tanh, -1e30, 1e30, relative, 7e-7),
    (ex.log2, np.log2, 1e-37, 1e38, relative, 4e-7),
    (ex.log, np.log, 1e-37, 1e38, relative, 4e-7),
    (ex.log10, np.log10, 1e-37, 1e38, relative, 4e-7),
    (ex.cbrt, np.cbrt, -1e38, 1e38, relative, 1e-7),
    (ex.erf, erf, -10, 10, relative, 1e-6),
    (ex.erfc, lambda x: 1 - erf(x), -10, 10, absolute, 7e-7),
]


@pytest.mark.parametrize(
    ("ours", "exact", "low", "high", "scale", "bound"), BOUNDS, ids=[b[0].__name__ for b in BOUNDS]
)
def test_error_is_within_its_bound(engine, ours, exact, low, high, scale, bound):
    x = samples(low, high)
    expected = exact(x.astype(np.float64))
    assert (abs(run_lanes(ours, x, engine=engine) - expected) / scale(x, expected)).max() < bound


def test_atan2_is_within_its_bound_in_every_quadrant(engine):
    y, x = samples(-1e6, 1e6, seed=1), np.random.default_rng(2).permutation(samples(-1e6, 1e6, seed=3))
    assert abs(run_lanes(trig.atan2, y, x, engine=engine) - np.arctan2(y.astype(np.float64), x)).max() < 4e-7


def test_power_is_within_its_bound(engine):
    random = np.random.default_rng(4)
    x, y = np.exp(random.uniform(-8, 8, 50000)).astype(np.float32), random.uniform(-10, 10, 50000).astype(np.float32)
    expected = x.astype(np.float64) ** y
    error = abs(run_lanes(ex.power, x, y, engine=engine) / expected - 1)
    assert (error / (1 + abs(np.log(expected)))).max() < 4e-7


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, 16, 0.5])
def test_a_literal_exponent_agrees_with_a_varying_one(exponent):
    def both(x, y):
        return [(each, each.dx) for each in (ex.power(x, exponent), ex.power(x, y))]

    x = np.linspace(-3, 3, 25)
    literal, varying = run_lanes(both, WithSlopes(x, 1, 0), np.full(25, float(exponent)))
    np.testing.assert_allclose(literal, varying, rtol=1e-5)


@pytest.mark.parametrize(
    ("function", "cases"),
    [
        (trig.sin, {0: 0}),
        (trig.cos, {0: 1}),
        (trig.rough_asin, {0: 0, 1: math.pi / 2, 7: math.pi / 2, -7: -math.pi / 2}),
        (trig.rough_acos, {1: 0, 7: 0, -1: math.pi, -7: math.pi}),
        (trig.atan, {0: 0, math.inf: math.pi / 2}),
        (trig.atan2, {(0, 0): 0, (0, -1): math.pi, (-1, 0): -math.pi / 2}),
        (ex.exp, {0: 1, 1000: 2.0**126, -1000: 2.0**-126}),
        (ex.exp2, {-3: 0.125, 10: 1024}),
        (ex.log2, {1: 0, 1024: 10, 0: -126, -5: -126, math.inf: 128}),
        (ex.logb, {0: -126, -9: 3, 0.3: -2}),
        (ex.cbrt, {0: 0, 8: 2, -27: -3, 1000: 10}),
        (ex.cosh, {0: 1}),
        (ex.tanh, {0: 0, 100: 1, -math.inf: -1}),
        (ex.erf, {0: 0, 4: 1, -100: -1}),
        (ex.power, {(0, 0): 1, (0, -1): 0, (-2, 3): -8, (-2, -2): 0.25, (-2, 1.5): 0, (-1, 1e20): 1, (0.3, 1): 0.3}),
        (ex.power, {(1e30, 2): LARGEST, (10, 100): 2.0**126, (7, 2): 49}),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_exact_values_and_safe_edges(engine, function, cases):
    arguments = np.array(list(cases), np.float32).reshape(len(cases), -1).T
    np.testing.assert_array_equal(run_lanes(function, *arguments, engine=engine), np.float32(list(cases.values())))


def test_sine_and_cosine_stay_in_range_for_huge_angles(engine):
    x = np.append(samples(-1e38, 1e38), np.float32([np.inf, np.nan]))
    assert (np.abs(run_lanes(trig.sine_cosine, x, engine=engine)) <= 1).all()
