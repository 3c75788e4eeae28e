"""What the interpreter keeps uniform, seen through its statistics. `time` is uniform here, and `u` varying."""

import numpy as np
import pytest
from shading import shader

import batchshade as bs

U = np.linspace(0, 1, 10, dtype=np.float32)
SPARSE = np.array([1, 4, 8])


def shade(body, flags=None, policy="diverged"):
    result = shader(body).shade(bs.Batch(u=U, time=3), flags, engine="interp", stats=True, policy=policy)
    return result["out"], result.stats.to_dict()


def outcomes(stats, symbol):
    (row,) = (row for row in stats["symbols"] if row["symbol"] == symbol)
    return {name: count for name, count in row.items() if name in stats["outcomes"] and count}


def test_a_uniform_value_at_top_level_stays_uniform_however_sparse_the_batch():
    out, stats = shade("float k = time * 2; out = k * u;", SPARSE)
    assert outcomes(stats, "k") == {"stayed_uniform": 1}
    np.testing.assert_array_equal(out[SPARSE], 6 * U[SPARSE])
    assert stats["density"] == 0.3


@pytest.mark.parametrize(("flags", "outcome"), [(SPARSE, "promoted_by_divergence"), (None, "stayed_uniform")])
def test_the_old_policy_promotes_it_unless_all_points_are_on(flags, outcome):
    body = "float k = time * 2; out = k * u;"
    out, stats = shade(body, flags, "all-points-on")
    assert outcomes(stats, "k") == {outcome: 1}
    np.testing.assert_array_equal(out, shade(body, flags)[0])


def test_promotion_keeps_the_old_value_on_the_points_that_are_off():
    out, stats = shade("float k = time * 2;\nif (u > 0.5)\nk = 1;\nout = k;")
    np.testing.assert_array_equal(out, np.where(U > 0.5, 1, 6))
    assert outcomes(stats, "k")["promoted_by_divergence"] == 1
    assert [row["line"] for row in stats["lines"] if row["promoted_by_divergence"]] == [5]
    assert stats["branches"] == {"uniform": 0, "coherent": 0, "divergent": 1}


def test_a_value_that_no_point_that_is_off_can_read_stays_uniform():
    _, stats = shade("if (u > 0.5) { float k = time * 2; out = k * u; }")
    assert outcomes(stats, "k") == {"stayed_uniform": 1}
    assert stats["occupancy"] < 1


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("if (u > 0.05) k = time * 2;", 6),
        ("while (k < 2 + u) k += time;", 3),
        ("do { k += time; } while (k < 4 + u);", 6),
    ],
)
def test_a_varying_condition_that_is_equal_on_all_active_points_does_not_diverge(statement, expected):
    out, stats = shade(f"float k = 0; {statement} out = k;", SPARSE)
    assert set(outcomes(stats, "k")) == {"stayed_uniform"}
    assert stats["branches"]["coherent"] and not stats["branches"]["divergent"]
    assert out[SPARSE].tolist() == [expected] * 3


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < time; ++i) { if (u > 0.5) break; k = 7; }",
        "for (int i = 0; i < time; ++i) { if (u > 0.5) continue; k = 7; }",
        "void set() { if (u > 0.5) return; k = 7; } set();",
    ],
)
def test_divergence_outlives_the_if_that_leaves_and_ends_with_its_scope(body):
    out, stats = shade(f"float k = 1; {body} float after = time * 2; out = k + after;")
    np.testing.assert_array_equal(out, np.where(U > 0.5, 7, 13))
    assert "promoted_by_divergence" in outcomes(stats, "k")
    assert outcomes(stats, "after") == {"stayed_uniform": 1}


def test_exit_keeps_the_batch_diverged_to_the_end():
    out, stats = shade("out = 1; if (u > 0.5) exit(); out = 2;")
    np.testing.assert_array_equal(out, np.where(U > 0.5, 1, 2))
    assert "promoted_by_divergence" in outcomes(stats, "out")


def test_a_counter_stays_uniform_in_a_divergent_loop():
    out, stats = shade("for (int i = 0; i < time * 9; ++i) { if (i > u * 9) break; out += u; }")
    assert set(outcomes(stats, "i")) == {"stayed_uniform"}
    np.testing.assert_allclose(out, U * (np.floor(U * 9) + 1), 1e-6)


@pytest.mark.parametrize("uniform", ["time * 2", "time", "6"])
def test_overwriting_with_a_uniform_value_demotes(uniform):
    _, stats = shade(f"float k = u * 2; out = k * k; k = {uniform}; out += k;")
    assert outcomes(stats, "k") == {"promoted_by_value": 1, "demoted": 1}


def test_the_callers_runflags_are_never_changed(engine):
    for flags in (U > 0.2, np.array([8, 1, 4, 4])):
        flags.flags.writeable = False
        before = flags.copy()
        shader("if (u > 0.5) exit(); out = u;").shade(bs.Batch(u=U), flags, engine=engine)
        np.testing.assert_array_equal(flags, before)


def test_statistics_are_absent_unless_asked_for():
    assert shader("out = u;").shade(bs.Batch(u=U)).stats is None


def test_explain_names_the_line_that_made_a_symbol_varying():
    text = shader("float k = time * 2, j = time * 3;\nif (u > 0.5)\nk = 1;\nout = k * j;").explain(bs.Batch(u=U))
    rows = {line.split()[0]: line for line in text.splitlines()}
    assert "varying from test.osl:5: assigned under the varying condition at test.osl:4" in rows["k"]
    assert rows["j"].endswith("uniform")
    assert "depends on k" in rows["out"]


def test_the_profile_charges_a_library_function_to_the_line_that_calls_it():
    _, stats = shade("float a = u + 1;\nout = mod(a, 0.3);")
    assert [(row["file"], row["line"]) for row in stats["lines"] if row["seconds"]] == [
        ("test.osl", 3),
        ("test.osl", 4),
    ]
