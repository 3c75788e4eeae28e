"""Lanes that are parked before costly work, and go on in full packets."""

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.jit.codegen import parking

RANDOM = np.random.default_rng(0)
COUNT = 20_003  # past two drains, and no whole number of packets
U, V = RANDOM.random((2, COUNT), np.float32)
# It counts in ones, so that every engine and NumPy get the same, but is too long to be predicated.
COSTLY = "float x = floor(9 * v);" + "x = abs(x + 1);" * 400


@pytest.fixture(autouse=True)
def it_parks(request, monkeypatch):
    insert, places = parking._insert, []
    monkeypatch.setattr(parking, "_insert", lambda *args: places.append(insert(*args)))
    monkeypatch.setenv("BATCHSHADE_CACHE", "off")
    yield
    assert places or request.config.getoption("--device") != "cpu"


@pytest.mark.parametrize("on", [slice(None), slice(5, None, 3), slice(7)])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_rare_arm_with_closures_and_printing(on, threads):
    body = f'out = -1; if (u < 0.2) {{ {COSTLY} out = x; printf("%g;", x); }} Ci = (out + v) * diffuse(N);'
    points = np.arange(COUNT)[on]
    result = shader(body).shade(bs.Batch(u=U, v=V), points, engine="jit", threads=threads)
    expected = np.where(U < 0.2, np.floor(9 * V) + 400, -1)[on]
    np.testing.assert_array_equal(result["out"][on], expected)
    assert result["out"].sum(dtype=float) == expected.sum(dtype=float)
    assert result.log.printed == "".join(f"{x:g};" for x in expected if x > 0)
    np.testing.assert_array_equal(result["Ci"]["diffuse"].weight[:, 0], expected + V[on])


def test_lanes_that_need_python_after_they_were_parked():
    body = f'if (u < 0.2) {{ {COSTLY} out = strlen(format("%g", x * x * x)) + stoi(format("%g", x)); }}'
    x = np.floor(9 * V) + 400
    lengths = {each: len(f"{each * each * each:g}") for each in np.unique(x)}
    expected = np.where(U < 0.2, x + [lengths[each] for each in x], 0)
    np.testing.assert_array_equal(shader(body).shade(bs.Batch(u=U, v=V), engine="jit")["out"], expected)


@pytest.mark.parametrize("width", [4, 16, 64])
def test_a_loop_that_lanes_leave_at_different_times(width):
    body = "int n = int(u), steps; for (steps = 0; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2; out = steps + v;"
    n, steps = np.arange(1, COUNT + 1), np.zeros(COUNT, np.float32)
    batch = bs.Batch(u=n.copy(), v=V)
    while (going := n != 1).any():
        n, steps = np.where(going, np.where(n % 2, 3 * n + 1, n // 2), 1), steps + going
    np.testing.assert_array_equal(
        bs.Group(shader(body).layer(), width=width).shade(batch, engine="jit")["out"], steps + V
    )


def test_an_endless_loop_after_the_place():
    source = shader(f"if (u < 0.2) {{ {COSTLY} out = x; }} while (out > 0) out += v;")
    assert not source.shade(bs.Batch(u=np.ones(9), v=np.ones(9)), engine="jit")["out"].any()
    with pytest.raises(bs.ShadeError, match="timeout"):
        source.shade(bs.Batch(u=U, v=V), engine="jit", timeout=0.2)
