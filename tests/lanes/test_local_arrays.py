"""Short arrays that loops index: in memory, as values, and on the way from the one to the other."""

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.lanes.graph import If, LocalArray, walk

RANDOM = np.random.default_rng(0)
U, V = RANDOM.random((2, 70), np.float32)
SORT = """
    for (int last = 5; last > 0; --last)
        for (int i = 0; i < last; ++i)
            if (a[i] > a[i + 1]) { float held = a[i]; a[i] = a[i + 1]; a[i + 1] = held; }
"""


def accesses(block):
    return [each for each in walk(block) if isinstance(getattr(each, "data", None), LocalArray)]


@pytest.mark.parametrize("wrapper", ["{}", "if (v > 0.3) {{ {} }}"])
@pytest.mark.parametrize("first", ["floor(8 * u)", "0"])
@pytest.mark.parametrize("count", ["6", "int(7 * v)"])
def test_filling_and_sorting(engine, wrapper, first, count):
    fill = f"float a[6]; int n = 0; for (float x = {first}; x < {first} + {count}; x += 1) a[n++] = mod(5 * x, 7) - u;"
    source = shader(wrapper.format(fill + SORT + "out = a[1] + 8 * a[4];"))
    expected = np.zeros(len(U))
    for at, (u, v) in enumerate(zip(U, V, strict=True)):
        xs = eval(first, {"floor": np.floor, "u": u}) + np.arange(eval(count, {"v": v}))
        a = sorted([*(5 * xs % 7 - u), *[0] * 6][:6])
        expected[at] = (a[1] + 8 * a[4]) * (wrapper == "{}" or v > 0.3)
    np.testing.assert_allclose(source.shade(bs.Batch(u=U, v=V), engine=engine)["out"], expected, atol=1e-5)


def test_lanes_that_write_to_different_elements(engine):
    source = shader("""
        color a[5]; int n = 0;
        for (int i = 0; i < 9 * v; ++i)
            if ((int(512 * u) >> i) & 1 && n < 5) a[n++] = color(0, i + 1, 0);
        for (int i = 0; i < n; ++i) out = 10 * out + a[i][1];
    """)
    digits = [[i + 1 for i in range(9) if i < 9 * v and int(512 * u) >> i & 1][:5] for u, v in zip(U, V, strict=True)]
    expected = [int("".join(map(str, [0, *each]))) for each in digits]
    assert source.shade(bs.Batch(u=U, v=V), engine=engine)["out"].tolist() == expected


def test_an_array_that_is_the_same_for_all_points_stays_uniform(engine):
    body = "float a[6]; for (int i = 0; i < count; ++i) a[i] = count - i;" + SORT + "out = a[5];"
    group = bs.Group(shader(body, "int count = 0, output float out = 0").layer(count=bs.Interactive(4)))
    assert group.shade(bs.Batch(u=U), engine=engine)["out"].tolist() == [4] * len(U)
    assert "varying" not in group.explain()


def test_an_array_that_no_output_needs_is_dropped():
    body = "float a[30]; for (int i = 0; i < 30 * u; ++i) a[i] = v; other = a[7]; out = u;"
    group = bs.Group(
        shader(body, "output float out = 0, output float other = 0").layer(), checks=bs.Checks(range=False)
    )
    assert accesses(group.variant("other").function.body) and not group.variant("out").function.body


def test_a_layer_with_an_array_runs_only_where_it_is_pulled(engine):
    upstream = shader("float a[30]; for (int i = 0; i < 30 * u; ++i) a[i] = i + v; out = a[7];").layer("upstream")
    root = shader("if (v > 0.5) out = given;", "float given = 0, output float out = 0")
    group = bs.Group(root.layer("root", given=upstream["out"]))
    np.testing.assert_array_equal(
        group.shade(bs.Batch(u=U, v=V), engine=engine)["out"], np.where((V > 0.5) & (30 * U > 7), 7 + V, 0)
    )
    body = group.variant(None).function.body
    pulled = next(each for each in walk(body) if isinstance(each, If))
    assert accesses(pulled.body) == accesses(body) != []


@pytest.mark.parametrize("length", [4, 9, 20, 40, 300])
@pytest.mark.parametrize("copy", ["", "for (int i = 0; i < arraylength(a); ++i) a[i] = 2 * a[i] - a[i];"])
def test_reading_an_interactive_array_at_any_index(engine, length, copy):
    body = f"color a[{length}]; a = given; {copy} out = a[int(u * {length})][2] + a[int(time)][0];"
    source = shader(body, f"color given[{length}] = {{0}}, output float out = 0")
    group = bs.Group(source.layer("ramp", given=bs.Interactive(np.zeros((length, 3)))))
    group["ramp.given"] = values = RANDOM.random((length, 3), np.float32)
    expected = values[(U * np.float32(length)).astype(int), 2] + values[3, 0]
    np.testing.assert_array_equal(group.shade(bs.Batch(u=U, time=3), engine=engine)["out"], expected)
