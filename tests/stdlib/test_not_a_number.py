"""The engines do not agree on the sign of a NaN, so no result but another NaN may depend on it."""

import itertools

import numpy as np
import pytest
from programs.library import WORDS
from programs.networks import renderer

import batchshade as bs
from batchshade.stdlib import OPS
from batchshade.types import BASIC_TYPES, INT, STRING


def calls(op):
    """One for each number of parameters, and for each word that its strings may be."""
    plain = {
        len(each.parameters): each
        for each in reversed(op.signatures)
        if {each.result, *(parameter.type for parameter in each.parameters)} <= {*BASIC_TYPES.values()}
        and each.result != STRING
        and not any(parameter.is_output for parameter in each.parameters)
    }
    for signature, word in itertools.product(plain.values(), sorted({*WORDS.get(op.name, ["a"])})):
        floats, triples = itertools.cycle(["P[0]", "P[1]", "P[2]", "I[0]", "I[1]"]), itertools.cycle("PI")
        arguments = [
            {STRING: f'"{word}"', INT: "1"}.get(type_) or f"{type_}({next(triples if type_.is_triple else floats)})"
            for type_, *_ in signature.parameters
        ]
        yield signature.result, f"{op.name}({', '.join(arguments)})"


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if any(calls(op))])
def test_the_sign_of_a_nan_changes_nothing(name):
    given = np.random.default_rng(0).choice(np.float32([np.nan, np.nan, 0.3, -0.7, 2, 0, np.inf]), (4, 200, 3))
    for result, call in calls(OPS[name]):
        shader = bs.compile(f"shader s(output {result} out = 0) {{ out = {call}; }}")
        first, second = (
            shader.shade(bs.Batch(P=bs.Dual(*each[:3]), I=each[3]), engine="interp", renderer=renderer())["out"]
            for each in (given, np.where(np.isnan(given), -given, given))
        )
        np.testing.assert_array_equal(first, second, call)


@pytest.mark.parametrize("type_", ["float", "color"])
@pytest.mark.parametrize(
    ("call", "value", "slope"),
    [
        ("max(T(0), x)", 0, 0),
        ("min(T(1), x)", 1, 0),
        ("max(y, x)", 2, 5),
        ("min(y, x)", 2, 5),
        ("max(x, y)", np.nan, 3),
        ("min(x, y)", np.nan, 3),
        ("clamp(x, T(0), T(1))", np.nan, 3),
        ("clamp(y, x, x)", 2, 5),
        ("max(y, T(2))", 2, 0),
        ("min(y, T(2))", 2, 5),
    ],
)
def test_min_and_max_give_their_first_argument_beside_a_nan(engine, type_, call, value, slope):
    """The values are those that OSL 1.15.6's runtime prints."""
    body = f"T x = u, y = v; out = {call}; slope = Dx(out);"
    shader = bs.compile(f"#define T {type_}\nshader s(output T out = 0, output T slope = 0) {{ {body} }}")
    out = shader.shade(bs.Batch(u=bs.Dual([np.nan] * 2, 3), v=bs.Dual(2, 5)), engine=engine)
    np.testing.assert_array_equal(out["out"], value)
    np.testing.assert_array_equal(out["slope"], slope)


def test_only_inequality_is_true_of_a_nan(engine):
    shader = bs.compile(
        "shader s(output int a[6] = {}) { int b[6] = {u < v, u <= v, u == v, u >= v, u > v, u != v}; a = b; }"
    )
    assert shader.shade(bs.Batch(u=[np.nan]), engine=engine)["a"].tolist() == [[0, 0, 0, 0, 0, 1]]
