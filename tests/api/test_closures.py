import numpy as np
import pytest
from shading import printed, shader

import batchshade as bs
from batchshade.types import FLOAT, STRING

U = np.float32([0.25, 0.5, 0.75])


def closures(body, engine, flags=None, before="", renderer=None, u=U):
    return shader(body, "", before).shade(bs.Batch(u=u, N=(0, 0, 1)), flags, engine=engine, renderer=renderer)["Ci"]


def test_sums_and_weights_flatten_into_a_table_for_each_closure(engine):
    ci = closures("Ci = u * (diffuse(N) + color(1, 2, 4) * phong(N, u * 8)); if (u > 0.6) Ci += emission();", engine)
    assert list(ci) == ["diffuse", "emission", "phong"]
    assert ci["emission"].point.tolist() == [2]
    np.testing.assert_array_equal(ci["phong"].weight, np.outer(U, [1, 2, 4]))
    assert ci["phong"].exponent.tolist() == [2, 4, 6]
    assert ci["diffuse"].N.tolist() == [[0, 0, 1]] * 3


def test_points_that_are_off_and_zero_weights_have_no_rows(engine):
    ci = closures("Ci = (u - 0.5) * diffuse(N);", engine, [1, 2])
    assert ci["diffuse"].point.tolist() == [2]
    assert len(ci["phong"]) == 0 and ci["phong"].N.shape == (0, 3)
    with pytest.raises(bs.InputError, match="did you mean 'diffuse'"):
        ci["difuse"]


def test_closures_built_in_a_varying_loop_and_kept_in_arrays_and_structs(engine):
    body = "Lobes l; for (int i = 0; i < u * 4; ++i) l.of[i % 2] += phong(N, i); Ci = l.of[0] + -l.of[1];"
    table = closures(body, engine, before="struct Lobes { closure color of[2]; };")["phong"]
    rows = sorted(zip(table.point, table.exponent, table.weight[:, 0], strict=True))
    assert rows == [(0, 0, 1), (1, 0, 1), (1, 1, -1), (2, 0, 1), (2, 1, -1), (2, 2, 1)]


def test_layer_keeps_its_structure(engine):
    body = "if (u > 0.3) Ci = 0.5 * layer(u * sheen_bsdf(N, 1, 0.5), diffuse(N) + layer(emission(), holdout()));"
    layer = closures(body, engine)["layer"]
    assert (layer.point.tolist(), layer.weight[:, 0].tolist()) == ([1, 2], [0.5, 0.5])
    sheen = layer.top["sheen_bsdf"]
    assert (sheen.point.tolist(), sheen.parent.tolist(), sheen.weight[:, 0].tolist()) == ([1, 2], [0, 1], [0.5, 0.75])
    assert list(layer.base) == ["diffuse", "layer"] and list(layer.base["layer"].base) == ["holdout"]


def test_a_renderer_registers_its_own_with_keyword_arguments(engine):
    renderer, declared = bs.Renderer(), "closure color toon(normal N, float size) [[ int builtin = 1 ]];"
    renderer.closures.register("toon(normal N, float size)", {"label": STRING, "edge": (FLOAT, 2)})
    body = 'Ci = u > 0.3 ? toon(N, u, "label", "ink") : toon(N, 0, "edge", u);'
    table = closures(body, engine, before=declared, renderer=renderer)["toon"]
    assert (table.size.tolist(), table.label.tolist()) == ([0, 0.5, 0.75], ["", "ink", "ink"])
    assert table.edge.tolist() == [0.25, 2, 2]
    result = shader(body, "", declared).shade(bs.Batch(u=U), engine=engine)
    assert not result["Ci"] and 'closures.register("toon(normal arg1, float arg2)")' in result.log.errors[0].text


def test_many_points_over_several_pieces(engine):
    u = np.arange(1, 150_001, dtype=np.float32)
    table = closures("Ci = u * phong(N, u) + transparent();", engine, u=u)["phong"]
    np.testing.assert_array_equal(table.point, u - 1)
    np.testing.assert_array_equal(table.weight[:, 1], table.exponent)


def test_a_closure_prints_as_in_osl(engine):
    text = printed('printf("%s", 0.5 * (phong(N, u) + debug("a")));', engine)
    assert text == '(0.5, 0.5, 0.5) * phong ((0, 0, 0), 0.5)\n\t+ (0.5, 0.5, 0.5) * debug ("a")'


def test_a_closure_that_doubles_forever_is_refused(engine):
    ci = closures("Ci = diffuse(N); for (int i = 0; i < 200 * u; ++i) Ci += Ci;", engine)
    with pytest.raises(bs.ShadeError, match="limit"):
        ci["diffuse"]


def test_the_parts_within_layers_count_towards_the_limit(engine):
    def layers_down(depth):
        step = "layer(Ci + Ci, diffuse(N))"
        tables = closures(f"Ci = emission(); for (int i = 0; i < {2 * depth} * u; ++i) Ci = {step};", engine)
        for _ in range(depth):
            tables = tables["layer"].top
        return len(tables["emission"])

    assert layers_down(10) == 2**10
    with pytest.raises(bs.ShadeError, match="more parts"):
        layers_down(15)


@pytest.mark.parametrize(
    ("step", "rounds", "message"),
    [("Ci + Ci", 99, "more parts"), ("layer(Ci, Ci)", 99, "more parts"), ("layer(Ci, emission())", 2000, "levels")],
)
def test_printing_a_closure_that_is_too_large_is_refused(engine, step, rounds, message):
    with pytest.raises(bs.ShadeError, match=message):
        printed(f'Ci = emission(); for (int i = 0; i < {2 * rounds} * u; ++i) Ci = {step}; printf("%s", Ci);', engine)
