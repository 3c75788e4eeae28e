import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.lanes.graph import function_size

U = bs.Batch(u=[0.25, 0.75])
SOURCE = shader('printf("%s ", label); out = value + u;', 'string label = "", float value = 0, output float out = 0')
EITHER = shader('printf("pick "); out = u < 0.5 ? a : b;', "float a = 0, float b = 0, output float out = 0")


def test_a_layer_runs_only_on_the_points_that_need_it_and_once(engine):
    shared = SOURCE.layer(label="shared", value=10)
    a, b = (SOURCE.layer(label=label, value=shared["out"]) for label in "ab")
    result = bs.Group(EITHER.layer(a=a["out"], b=b["out"])).shade(U, engine=engine)
    assert result["out"].tolist() == [10.5, 11.5]
    assert str(result.log) == "pick a shared pick b shared "


def test_a_layer_pulled_twice_or_in_a_loop_prints_once(engine):
    root = shader(
        "for (int i = 0; i < u * 4; ++i) if (i) out += a; out += b;", "float a = 0, float b = 0, output float out = 0"
    )
    for body in ('printf("ran "); out = 1;', 'printf("ran "); out = 1; setmessage("m", 1);'):
        source = shader(body).layer()
        result = bs.Group(root.layer(a=source["out"], b=source["out"])).shade(U, engine=engine)
        assert (result["out"].tolist(), str(result.log)) == ([1, 3], "ran ran ")


def test_a_layer_sees_the_globals_as_they_are_when_it_is_pulled(engine):
    reader = shader("out = N[0];").layer()
    root = shader("if (u > 0.5) N = 7; out = a;", "float a = 0, output float out = 0").layer(a=reader["out"])
    assert bs.Group(root).shade(U, engine=engine)["out"].tolist() == [0, 7]


def test_an_output_of_any_layer_can_be_asked_for(engine):
    first = SOURCE.layer("first", label="first", value=1)
    result = bs.Group(first, SOURCE.layer(label="root")).shade(U, outputs=["first.out", "out"], engine=engine)
    assert (result["first.out"].tolist(), result["out"].tolist()) == ([1.25, 1.75], [0.25, 0.75])
    assert str(result.log) == "first root first root "


def test_entry_layers_run_in_place_of_the_root(engine):
    layers = [SOURCE.layer(name, label=name) for name in "abc"]
    assert str(bs.Group(*layers, entry_layers=["b", "a"]).shade(bs.Batch(), engine=engine).log) == "b a "


def test_connections_by_component_of_structs_and_of_arrays(engine):
    struct = "struct Pair { float a; color b; };"
    source = shader(
        "p.a = u; p.b = 2; c = color(3, u, 5); list[1] = u;",
        "output Pair p = { 0, 0 }, output color c = 0, output float list[2] = { 8, 0 }",
        struct,
    ).layer()
    root = shader(
        'printf("%g %g; %g; %g (%d)|", p.a, p.b, c, list, arraylength(list));',
        "Pair p = { 0, 0 }, color c = 9, float list[] = { 0 }",
        struct,
    )
    layer = root.layer(p=source["p"], list=source["list"], **{"c[2]": source["c"][1]})
    assert str(bs.Group(layer).shade(bs.Batch(u=0.5), engine=engine).log) == "0.5 2 2 2; 9 9 0.5; 8 0.5 (2)|"


def test_derivatives_cross_connections(engine):
    root = shader("out = Dx(a);", "float a = 0, output float out = 0").layer(a=shader("out = u * u;").layer()["out"])
    assert bs.Group(root).shade(bs.Batch(u=bs.Dual([3.0, 4.0], 1)), engine=engine)["out"].tolist() == [6, 8]


def test_a_connection_of_the_wrong_type_is_refused():
    with pytest.raises(bs.InputError, match="float does not fit string"):
        bs.Group(SOURCE.layer(label=SOURCE.layer()["out"]))


def test_an_interactive_parameter_changes_without_compiling(engine):
    group = bs.Group(SOURCE.layer("one", value=bs.Interactive(1), label=bs.Interactive("a")))
    assert group.shade(U, engine=engine)["out"].tolist() == [1.25, 1.75]
    compiled = group.variant(None), dict(group.variant(None).ready)
    group["one.value"], group["label"] = 2, "b"
    result = group.shade(U, engine=engine)
    assert (result["out"].tolist(), str(result.log)) == ([2.25, 2.75], "b b ")
    assert (group.variant(None), group.variant(None).ready) == compiled


def test_messages_pass_downstream_on_the_points_that_set_them(engine):
    sender = shader('if (u > 0.5) for (int i = 0; i < u * 4; ++i) setmessage(format("m%d", i), 10.0 * i);').layer()
    root = shader('float m = -1; out = a; out += getmessage("m2", m); out += m;', "float a = 0, output float out = 0")
    result = bs.Group(root.layer(a=sender["out"])).shade(U, engine=engine)
    assert (result["out"].tolist(), result.log) == ([-1, 21], [])


@pytest.mark.parametrize("state", ["", "N *= 1;"])
def test_a_chain_of_diamonds_grows_linearly(state):
    node = shader(f"{state} out = u < 0.5 ? a * 2 : b + u;", "float a = 1, float b = 0, output float out = 0")

    def chain(length):
        layer = node.layer()
        for _ in range(length):
            layer = node.layer(a=layer["out"], b=layer["out"])
        return bs.Group(layer)

    assert function_size(chain(60).variant(None).function) < 3 * function_size(chain(30).variant(None).function)
    np.testing.assert_array_equal(chain(30).shade(U, engine="interp")["out"], [2**31, 31 * 0.75])
