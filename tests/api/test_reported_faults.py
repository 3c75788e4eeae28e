"""Kinds of fault that OSL's users have reported. The values follow from the specification."""

import numpy as np
import pytest
from shading import printed

import batchshade as bs

BATCH = bs.Batch(u=bs.Dual([0.25, 0.75], 1), userdata={"id": np.ma.array([70_001, 0], mask=[0, 1])})
ROWS = "struct Row { color tint; int n; };"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('int t = u > 0.5; t += 2; t <<= t; printf("%d %d;", t, -(u < 0.5) & 6);', "8 6;24 0;"),
        ('int t[2] = { u > 0.5, !(u > 0.5) }; printf("%d %g;", t[t[0]] + 4, (u > 0.5) * 0.5);', "4 0;4 0.5;"),
        ('closure color c = 0; if (u > 0.5) c = c + c * u; printf("%d[%s];", !c, 2 * c);', "1[];1[];"),
        ('closure color c = 0; if (u > 0.5) c = emission(); printf("[%s]", -c);', "[][(-1, -1, -1) * emission ()]"),
        ('printf("%s;", -(holdout() * color(1, 2, 3)));', "(-1, -2, -3) * holdout ();" * 2),
        ('printf("%d;", id);', "70001;-3;"),
        (
            "Row outer = { 1, 2 }; Row bumped(Row r) { outer.n += r.n; Row s = r; s.tint *= u; return s; }"
            'Row got = bumped(outer); printf("%d %g;", outer.n, got.tint[0]);',
            "4 0.25;4 0.75;",
        ),
        (
            "Row r[2]; r[0].tint = 1; r[1].tint = 2; r[u > 0.5].tint[1] = 9; r[1].tint[2] += 1;"
            'printf("%g|%g;", r[0].tint, r[1].tint);',
            "1 9 1|2 2 3;1 1 1|2 9 3;",
        ),
        (
            'string s = u > 0.5 ? "xab" : "ab", p = "a(b)"; int at[4]; int found = regex_search(s, at, p);'
            'printf("%d %s %s %d;", found, s, p, at);',
            "1 ab a(b) 0 2 1 2;1 xab a(b) 1 3 2 3;",
        ),
        ('float k[4] = { 0, 0, 8, 8 }; printf("%g;", Dx(spline("linear", u, k)));', "8;8;"),
        ('float k[6] = { 0, u, 3 * u, 0, 99, 99 }; printf("%g;", Dx(spline("linear", 0.5, 4, k)));', "2;2;"),
    ],
)
def test_the_right_value(engine, body, expected):
    assert printed(body, engine, BATCH, "int id = -3 [[ int interpolated = 1 ]]", ROWS) == expected
