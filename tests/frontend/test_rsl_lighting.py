"""Light loops against the formulas of RISpec 3.2's standard shaders, and RSL surfaces as closures."""

from pathlib import Path

import numpy as np
import pytest

import batchshade as bs
from batchshade.frontend.rsl.closures import for_path_tracing
from batchshade.lib import Output, color, vector

SCENES = Path(__file__).parents[2] / "scenes" / "rsl"


def rsl(text, lights=None):
    return bs.compile(text, "test.sl", lights=lights)


def lit(body, lights=None):
    return rsl(
        f"surface test() {{ normal n = faceforward(normalize(N), I); vector eye = -normalize(I); {body} }}", lights
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def dot(a, b):
    return np.sum(a * b, axis=-1, keepdims=True)


AMBIENT = "light fill(color tint = 1) { Cl = tint; }"
DISTANT = """light sun(vector towards = vector "shader" (0, 0, -1); color tint = 1; string __category = "";
                       float __nondiffuse = 0) { solar(towards, 0) Cl = tint; }"""
POINT = "light bulb(point at = 0; float power = 1) { illuminate(at) Cl = power / L . L; }"
SPOT = """light spot(point at = 0; vector aim = (0, 0, -1); float cone = 0.8, edge = 0.3, focus = 2) {
    illuminate(at, aim, cone) {
        float c = normalize(L) . aim;
        Cl = 9 * pow(c, focus) * smoothstep(cos(cone), cos(cone - edge), c) / L . L;
    }
}"""


def test_matte_metal_plastic_and_phong_under_the_four_standard_lights(engine):
    P, N, I = np.random.default_rng(1).normal(size=(3, 200, 3))  # noqa: E741
    fill, towards, bulb, spot = np.array([(0.1, 0.2, 0.3), (1, 2, -2), (3, 1, 2), (0, 0, 3)])
    lights = [
        rsl(AMBIENT).layer(tint=fill),
        rsl(DISTANT).layer(towards=towards, tint=0.5),
        rsl(POINT).layer(at=bulb, power=4),
        rsl(SPOT).layer(at=spot),
    ]
    shader = rsl(
        """surface test(output varying color matte = 0, metal = 0, plastic = 0, shiny = 0) {
            normal n = faceforward(normalize(N), I);
            color highlight = specular(n, -normalize(I), 0.2), body = diffuse(n);
            matte = Os * Cs * (ambient() + body);
            metal = Os * Cs * (ambient() + highlight);
            plastic = Os * (Cs * (ambient() + 0.5 * body) + 0.5 * highlight);
            shiny = phong(n, -I, 3);
        }""",
        lights,
    )
    Cs, Os = np.array([0.9, 0.5, 0.2]), 0.75
    out = bs.Group(shader.layer(Cs=Cs, Os=Os)).shade(bs.Batch(P=P, N=N, I=I), engine=engine)

    n, eye = unit(N) * -np.sign(dot(N, I)), -unit(I)
    cosine = unit(P - spot) @ np.array([[0], [0], [-1]])
    edge = np.clip((cosine - np.cos(0.8)) / (np.cos(0.5) - np.cos(0.8)), 0, 1)
    beam = 9 * cosine**2 * edge**2 * (3 - 2 * edge)
    arriving = [(-towards, 0.5), (bulb - P, 4 / dot(bulb - P, bulb - P)), (spot - P, beam / dot(spot - P, spot - P))]
    above = [(unit(L), Cl * (dot(L, n) > 0)) for L, Cl in arriving]
    body = sum(Cl * dot(L, n) for L, Cl in above)
    highlight = sum(Cl * np.maximum(0, dot(n, unit(L + eye))) ** 5 for L, Cl in above)
    expected = {
        "matte": Os * Cs * (fill + body),
        "metal": Os * Cs * (fill + highlight),
        "plastic": Os * (Cs * (fill + 0.5 * body) + 0.5 * highlight),
        "shiny": np.ones(3) * sum(Cl * np.maximum(0, dot(2 * n * dot(n, eye) - eye, L)) ** 3 for L, Cl in above),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(out[name], values, rtol=1e-3, atol=1e-5, err_msg=name)


def test_a_light_shades_on_its_own(engine):
    out = rsl(POINT).shade(bs.Batch(Ps=[(0, 2, 0)]), engine=engine)
    assert out["L"].tolist() == [[0, 2, 0]] and out["Cl"].tolist() == [[0.25] * 3]


@pytest.mark.parametrize("z", [-1, 1])
def test_the_default_lights_show_what_faces_the_viewer(z):
    shader = lit("Ci = color(comp(ambient(), 0), comp(diffuse(n), 0), 0);")
    np.testing.assert_allclose(shader.shade(bs.Batch(1, N=(0, 0, 1), I=(0, 0, z)))["Ci"], [(0.1, 0.9, 0)])


def three_suns():
    sun = rsl(DISTANT)
    return [sun.layer(tint=1, __category="key, warm"), sun.layer(tint=10, __nondiffuse=1), sun.layer(tint=100)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("illuminance(P) Ci += Cl;", 111),
        ("illuminance(P, -n, PI / 2) Ci += Cl;", 0),
        ('illuminance("warm", P) Ci += Cl;', 1),
        ('illuminance("-key", P, n, 1) Ci += Cl;', 110),
        ("Ci = diffuse(n);", 101),
        ("illuminance(P) { color all = diffuse(n); Ci += all * Cl; }", 101 * 111),
        ('illuminance(P) { color tint; float x; Ci += lightsource("tint", tint) * tint + lightsource("no", x); }', 111),
        ("illuminance(P) { if (comp(Cl, 0) == 10) continue; Ci += Cl; }", 101),
        ("illuminance(P) { Ci += Cl; if (comp(Cl, 0) == 10) break; }", 11),
    ],
)
def test_illuminance(body, expected, engine):
    # The lights stand in the world, however the surface's own "shader" space is turned.
    batch = bs.Batch(1, N=(0, 0, 1), I=(0, 0, -1), transforms={"shader": np.diag([1, -1, -1, 1])})
    assert lit(body, three_suns()).shade(batch, engine=engine)["Ci"].tolist() == [[expected] * 3]


def test_a_message_is_the_present_lights_and_outlasts_a_call_of_the_library(engine):
    marker = rsl("light marker(output float x = 0) { x = xcomp(Ps); solar((0, 0, -1), 0) Cl = 1; }")
    body = """float x = 0; illuminance(P + (5, 0, 0)) { color all = diffuse(n); Ci += lightsource("x", x) * x; }
        Ci += lightsource("x", x);"""
    assert lit(body, [marker, rsl(DISTANT), marker]).shade(bs.Batch(1), engine=engine)["Ci"].tolist() == [[10] * 3]


def test_code_grows_in_step_with_the_lights():
    few, many = (len(lit("Ci = diffuse(n);", [rsl(DISTANT)] * count).program.code) for count in (5, 50))
    assert many <= 10 * few


def test_a_light_may_be_in_any_language():
    @bs.shader
    def overhead(Cl: Output[color] = 2, L: Output[vector] = (0, 0, -1)):
        pass

    fill = bs.compile("shader fill(output color Cl = 0) { Cl = Ps[0]; if (Ps[0] > 0) return; Cl = 9; }")
    out = lit("Ci = ambient() + diffuse(n);", [overhead, fill]).shade(bs.Batch(P=[(5, 0, 0)], N=(0, 0, 1)))
    assert out["Ci"].tolist() == [[7] * 3]


def test_what_is_not_a_light_is_refused():
    with pytest.raises(bs.InputError, match="'test' is not a light"):
        lit("", [lit("")])
    with pytest.raises(bs.InputError, match="cannot be Interactive"):
        lit("", [rsl(POINT).layer(power=bs.Interactive(2))])


def test_nested_light_loops_are_refused_before_they_are_unrolled():
    with pytest.raises(bs.CompileError, match="over 2000000 terms"):
        lit("illuminance(P) " * 30 + "Ci += Cl;", three_suns())


def test_trace_asks_the_renderer_for_a_colour(engine):
    class Sky(bs.Renderer):
        def trace(self, batch, rays):
            return bs.Hits(rays.direction.value[:, 0] > 0, {"Ci": rays.direction.value})

    batch = bs.Batch(N=(0, 0, 1), I=[(1, 0, -2), (-1, 0, -2)])
    out = lit("Ci = trace(P, reflect(I, n));").shade(batch, engine=engine, renderer=Sky())
    assert out["Ci"].tolist() == [[1, 0, 2], [0, 0, 0]]


def closures_of(shader, engine="interp"):
    group = bs.Group.from_network(for_path_tracing(bs.Group(shader.layer()).network))
    out = group.shade(bs.Batch(u=[0.5], v=0.1, N=(0, 0, 1), I=(0.6, 0, -0.8)), outputs=["Ci"], engine=engine)
    assert not out.log.errors
    return {name: table for name, table in out["Ci"].items() if len(table.point)}


@pytest.mark.parametrize(
    ("body", "weights"),
    [
        ("Ci = u * (ambient() + diffuse(n)) / 2 + 3;", {"diffuse": 0.25, "emission": 3}),
        ("Ci = 4; Ci *= diffuse(n); Ci -= specular(n, eye, 0.125) * -u;", {"diffuse": 4, "microfacet": 0.25}),
        ("Ci = mix(phong(n, eye, 2), trace(P, reflect(I, n)), 0.75);", {"phong": 0.125, "reflection": 0.75}),
        ("float i; for (i = 0; i < 3; i += 1) if (i > u) Ci += diffuse(n);", {"diffuse": 2}),
        ("Oi = 0.25; Ci = Oi * diffuse(n);", {"diffuse": 0.25, "transparent": 0.75}),
        ("Ci = diffuse(n); Ci = 1; return; Ci = 2;", {"emission": 1}),
        ("Ci = diffuse(n) * diffuse(n);", {"emission": 0.81}),
    ],
)
def test_lighting_terms_become_closures_and_the_rest_is_emitted(body, weights, engine):
    found = {name: table.weight[:, 0].sum() for name, table in closures_of(lit(body), engine).items()}
    assert found == pytest.approx(weights)


def test_a_lighting_term_that_cannot_stay_a_closure_is_reported(engine):
    with pytest.warns(UserWarning, match="test.sl:1.*lighting that goes through 'sqrt'"):
        tables = closures_of(lit("Ci = sqrt(diffuse(n) / 0.1);"), engine)
    assert tables["emission"].weight[0, 0] == pytest.approx(3)


def test_a_parameter_named_oi_that_is_no_colour_is_not_an_opacity():
    assert list(closures_of(rsl('surface test(string Oi = "") { Ci = 1; }'))) == ["emission"]


def test_a_traced_ray_gives_the_mirror_or_the_glass_that_sends_it():
    assert closures_of(lit("Ci = trace(P, (0.8, 0, 0.6));"))["reflection"].N[0] == pytest.approx(
        unit(np.array([1, 0, 7]))
    )
    assert closures_of(lit("Ci = trace(P, refract(I, n, 1 / 1.5));"))["refraction"].eta[0] == pytest.approx(1.5)


@pytest.mark.parametrize("name", ["checker", "granite", "mirror", "parquet", "star_ball"])
def test_the_scenes_shaders_reflect_and_do_not_glow(name):
    shader = bs.load(SCENES / f"{name}.sl", lights=[bs.load(SCENES / "lamp.sl")])
    tables = closures_of(shader)
    assert not shader.warnings and "emission" not in tables
    assert 0 < sum(table.weight.sum(axis=0) for table in tables.values()).max() <= 1
