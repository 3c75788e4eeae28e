"""Idle lanes take over rounds of a loop that is a plain sum."""

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.jit.codegen.sums import summations_in
from batchshade.lanes.graph import Node, walk

RANDOM = np.random.default_rng(0)
P = RANDOM.random((150, 3), np.float32)
ROUNDS = np.where(RANDOM.random(150) < 0.1, RANDOM.integers(0, 90, 150), RANDOM.integers(-1, 3, 150))
TERM = "snoise(P + i) * (P[0] > 0.5 ? 3 : P[1])"


def is_summation(group):
    body = group.variant(None).function.body
    return bool(summations_in(body, {arg for each in walk(body) for arg in each.args if isinstance(arg, Node)}))


@pytest.mark.parametrize("width", [4, 8, 16, 32])
def test_each_points_terms_are_added_in_their_own_order(engine, width):
    body = f"out = P[2]; int n = int(u); if (P[1] < 0.8) for (int i = 0; i < n; ++i) out += {TERM};"
    group, expected = bs.Group(shader(body).layer(), width=width), P[:, 2].copy()
    term = shader(f"float i = time; out = {TERM};")
    for i in range(ROUNDS.max()):
        expected += term.shade(bs.Batch(P=P, time=i), (i < ROUNDS) & (P[:, 1] < 0.8), engine="interp")["out"]
    assert is_summation(group)
    np.testing.assert_array_equal(group.shade(bs.Batch(P=P, u=ROUNDS), engine=engine)["out"], expected)


@pytest.mark.parametrize(
    "round_",
    ["out += snoise(P + out);", "out = 2 * out + snoise(P + i);", "out += snoise(P + i); if (out > 1) break;"],
)
def test_rounds_that_depend_on_earlier_ones_stay_with_their_lane(round_):
    assert not is_summation(bs.Group(shader(f"int n = int(u); for (int i = 0; i < n; ++i) {{ {round_} }}").layer()))
