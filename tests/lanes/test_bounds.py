import random

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.lanes.bounds import bounds
from batchshade.lanes.graph import Node, constant, walk
from batchshade.lanes.primitives import PRIMITIVES

EDGES = [0, 1, -1, 3, 7, -8, 31, 32, 1000, 2**31 - 1, -(2**31)]


def test_every_value_lies_within_its_bounds():
    chance, inputs = random.Random(0), np.array(EDGES * 20, np.int32)

    def expression(depth):
        if not depth or chance.random() < 0.2:
            if chance.random() < 0.6:
                return (node := constant("i", chance.choice(EDGES))), node.data
            return Node("param", "i", (), None, 0), np.array(chance.sample(list(inputs), len(inputs)))
        op = chance.choice(["select", "min", "max", "add", "sub", "and", "rem", "ushr"])
        args = [(None, inputs & 2 == 0)] * (op == "select") + [expression(depth - 1), expression(depth - 1)]
        nodes, values = zip(*args, strict=True)
        return Node(op, "i", nodes, None, 1), PRIMITIVES[op].evaluate(*values)

    with np.errstate(all="ignore"):
        for node, values in (expression(3) for _ in range(1500)):
            low, high = bounds(node)
            assert low <= np.min(values) and np.max(values) <= high


@pytest.mark.parametrize(
    ("index", "is_checked"),
    [
        ("clamp(i, 0, 3)", False),
        ("i & 3", False),
        ("min(max(i, 0), 2) + 1", False),
        ("(i & 255) % 4", False),
        ("(u > 0.5) + 2", False),
        ("i % 4", True),
        ("clamp(i, 0, 3) + 1", True),
    ],
)
def test_an_index_that_must_be_in_range_is_not_checked(index, is_checked):
    group = bs.Group(shader(f"float a[4] = {{ 4, 5, 6, 7 }}; int i = int(u); out = a[{index}];").layer())
    assert any(getattr(each, "op", "") == "record" for each in walk(group.variant(None).function.body)) == is_checked
