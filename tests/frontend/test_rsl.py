"""RSL's syntax, declarations and library. Expected values come from RISpec 3.2's definitions."""

import math
import os

import numpy as np
import OpenImageIO as oiio
import pytest

import batchshade as bs
from batchshade.cli import main
from batchshade.ir import oso


def surface(body, params="", before=""):
    return bs.compile(f"{before}surface test({params})\n{{\n{body}\n}}", "test.sl")


def moved(x):
    matrix = np.eye(4)
    matrix[3, 0] = x
    return matrix


# Each is assigned to a colour, at P = (1, 2, 3) and (u, v) = (0.25, 0.5), with "object" space 10 along x.
VALUES = {
    "1 / 2": 0.5,
    "2 * P . P + 1": 29,
    "(1, 0, 0) ^ (0, 1, 0) * 2 + 1": (1, 1, 3),
    "-P . P < 0 && !(u > v) ? 3 : 4": 3,
    "color(s, t, ncomps)": (0.25, 0.5, 3),
    'color "hsv" (0.5, 1, 2)': (0, 2, 2),
    'ctransform("hsv", color(0, 2, 2))': (0.5, 1, 2),
    'point "object" (1, 0, 0)': (11, 0, 0),
    'vector "object" (1, 0, 0)': (1, 0, 0),
    'transform("object", P)': (-9, 2, 3),
    'transform("object", "current", vector P)': (11, 2, 3),
    'vtransform("object", P)': (1, 2, 3),
    'transform(matrix "object" 1, P)': (-9, 2, 3),
    "transform(scale(translate(matrix 1, (1, 0, 0)), point 2), P)": (4, 4, 6),
    "transform(rotate(matrix 1, PI / 2, (0, 0, 1)), P)": (-2, 1, 3),
    "ntransform(scale(matrix 1, (2, 1, 1)), normal(1, 1, 0))": (0.5, 1, 0),
    "comp(1 / translate(matrix 1, P), 3, 1)": -2,
    "rotate(P, PI, point 0, point(0, 0, 1))": (-1, -2, 3),
    "color(atan(1, -1), mod(-1, 3), log(8, 2))": (0.75 * math.pi, 2, 3),
    "color(min(3, 1, 2), max(3, 4, 5), ptlined(point 0, point(9, 0, 0), P))": (1, 5, math.sqrt(13)),
    "spline(0.5, 0, 1, 3, 4)": 2,
    'spline("linear", u, 9, color(4, 0, 0), color(0, 4, 0), 9)': (3, 1, 0),
    "color(Du(u * u * v), Dv(u * u * v), Deriv(6 * u, 2 * u))": (0.25, 0.0625, 3),
    "color(du, dv, filterstep(0.25, u))": (0.3, 0.2, 0.5),
    "Du(P) + 2 * Dv(P)": (1, 2, 0),
    "calculatenormal(P + vector(0, 0, u))": (-1, 0, 1),
    "color(noise(point(1, 2, 3)), pnoise(7, 3), depth(P))": (0.5, 0.5, 3),
    "faceforward(N, (0, 0, 1))": (0, 0, -1),
    'color(match("b.d", "abcde"), match("^b", "ab"), concat("a", "b", "c") == format("a%s", "bc"))': (1, 0, 1),
    'shadername() == "test"': 1,
    "E": (1, 2, 4),
}


def test_expressions(engine):
    body = "\n".join(f"out[{row}] = {expression};" for row, expression in enumerate(VALUES))
    across, down = (0.1, 0.2, 0), (0.2, 0, 0)
    batch = bs.Batch(
        1,
        P=bs.Dual((1, 2, 3), across, down),
        u=bs.Dual(0.25, across[0], down[0]),
        v=bs.Dual(0.5, across[1], down[1]),
        N=(0, 0, 1),
        I=(0, 0, -1),
        transforms={"object": moved(10)},
    )
    shader = surface(body, f"output varying color out[{len(VALUES)}] = 0")
    out = bs.Shader(oso.read(oso.write(shader.program), "test.oso")).shade(batch, engine=engine)
    assert not out.log.errors
    for (expression, expected), value in zip(VALUES.items(), out["out"][0], strict=True):
        np.testing.assert_allclose(value, np.broadcast_to(expected, 3), atol=1e-5, err_msg=expression)


def test_functions_take_references_and_see_outer_variables(engine):
    before = """
        void halve(output float x) { x /= 2; }
        color distance(color a) { return a * 2; }
        sum(float row[]) { float i, all = 0; for (i = 0; i < arraylength(row); i += 1) all += row[i]; return all; }
    """
    body = """
        float distance = 8, row[2 + 1] = {1, 2, u};
        float scaled(float by;) { extern float distance; return distance * by; }
        halve(distance); halve(row[1.9]);
        gain += 1; s *= 2;
        setycomp(P, 7);
        Ci = distance(color(scaled(gain), sum(row) + s, distance(P, point(0, 3, 0))));
        if (u > 1) return;
        Ci = 0;
    """
    out = surface(body, "float gain = 2", before).shade(bs.Batch(u=[3, 0]), engine=engine)
    assert out["Ci"].tolist() == [[24, 22, 8], [0, 0, 0]]


def test_a_value_that_fills_an_array_is_computed_once(engine):
    body = "float n = 0; float next() { n += 1; return n; } float row[3] = next(); Ci = (row[0], row[2], n);"
    assert surface(body).shade(bs.Batch(1), engine=engine)["Ci"].tolist() == [[1, 1, 1]]


def test_names_like_the_compilers_own_do_no_harm():
    for number in range(12):
        shader = surface("float x = 3; Ci = x;", f"float x = 0, ___{number}_x = 1")
        assert shader.shade(bs.Batch(1))["Ci"].tolist() == [[3] * 3]
    with pytest.raises(bs.CompileError, match="cannot be named '___main___'"):
        surface("", "float ___main___ = u")


def test_break_and_continue_leave_several_loops(engine):
    body = """
        float i, j, k;
        for (i = 0; i < 3; i += 1) {
            for (j = 0; j < 2; j += 1)
                for (k = 0; k < 2; k += 1) {
                    if (i == u && k == 1) continue 3;
                    if (i == v) break 3;
                    printf("%d%d%d ", i, j, k);
                }
            printf("end ");
        }
    """
    assert surface(body).shade(bs.Batch(u=[0], v=[2]), engine=engine).log.printed == "000 100 101 110 111 end "


def test_globals_and_varying_parameters_come_from_userdata():
    shader = surface("Ci = Cs * s * wear * gain;", "varying float wear = 1; float gain = 1")
    userdata = {"Cs": (1, 2, 3), "s": np.array([1.0, 2.0]), "wear": 2.0, "gain": 100.0, "Os": 0.5}
    out = shader.shade(bs.Batch(2, userdata=userdata))
    assert out["Ci"].tolist() == [[2, 4, 6], [4, 8, 12]] and out["Oi"].tolist() == [[0.5] * 3] * 2


def test_random_varies_unless_its_variable_is_uniform(engine):
    shader = surface("uniform float once = random(); Ci = color(once, random(), random());")
    once, first, second = shader.shade(bs.Batch.grid(16, 16), engine=engine)["Ci"].T
    assert len(set(once)) == 1 and len(set(first)) == 256
    assert abs(first.mean() - 0.5) < 0.06 and abs(np.corrcoef(first, second)[0, 1]) < 0.2


def test_a_displacement_moves_p_and_leaves_messages(engine):
    bump = bs.compile(
        "displacement bump(output varying float height = 0) { height = u; P += height * N; N = calculatenormal(P); }",
        language="rsl",
    )
    paint = surface('float height = -1; Ci = displacement("height", height) * height * normalize(N);')
    group = bs.Group(bump.layer(), paint.layer(), entry_layers=["bump", "test"])
    out = group.shade(bs.Batch.grid(2, 2), outputs=["P", "Ci"], engine=engine)
    np.testing.assert_allclose([out["P"][1], out["Ci"][1]], [(1, 0, 2), (-(0.5**0.5), 0, 0.5**0.5)], atol=1e-6)


def test_a_volume_changes_the_colour_that_it_is_given(engine):
    haze = bs.compile("volume haze(color air = 1) { Ci = mix(air, Ci, exp(-length(I))); }", "haze.sl")
    group = bs.Group(haze.layer(Ci=surface("Ci = (0, 2, 4);").layer()["Ci"]))
    out = group.shade(bs.Batch(I=[(0, 0, math.log(2))]), engine=engine)
    np.testing.assert_allclose(out["Ci"], [(0.5, 1.5, 2.5)], rtol=1e-6)


def test_attributes_and_options_come_from_the_renderer():
    shader = surface('float rate = 0, size[2]; Ci = color(attribute("no", rate), option("Format", size), size[1]);')
    assert shader.shade(bs.Batch(1, attributes={"Format": [4.0, 3.0]}))["Ci"].tolist() == [[0, 1, 3]]


def image(path, pixels, **matrices):
    buffer = oiio.ImageBuf(np.array(pixels, np.float32))
    for name, matrix in matrices.items():
        buffer.specmod().attribute(name, oiio.TypeMatrix, tuple(matrix.ravel().tolist()))
    assert buffer.write(str(path))
    return f'string map = "{path.as_posix()}"'


def test_textures_have_channels_and_default_coordinates(tmp_path):
    params = image(tmp_path / "a.exr", [[(1, 2, 3)] * 4 + [(4, 5, 6)] * 4] * 4)
    body = """
        float size[2];
        textureinfo(map, "resolution", size);
        Ci = texture(map, "filter", "gaussian");
        Oi = color(texture(map[2], 0.75, t), texture(map[1], .2, .4, .3, .4, .2, .5, .3, .5, "width", 0.1), size[0]);
    """
    out = surface(body, params).shade(bs.Batch(u=[0.25], v=0.5), engine="interp")
    np.testing.assert_allclose([out["Ci"][0], out["Oi"][0]], [(1, 2, 3), (6, 2, 8)], atol=1e-3)


@pytest.mark.parametrize("call", ['texture("a", ', 'environment("a", N, ', 'shadow("a", P, ', "filterstep(0.5, u, "])
def test_an_option_that_has_no_effect_is_reported(call):
    (warning,) = surface(f'Ci = {call}"width", 2, "filter", "box");').warnings
    assert 'the option "filter"' in warning.message


def test_shadow_compares_depths(tmp_path):
    depths = [[[1]] * 4 + [[9]] * 4] * 8
    params = image(tmp_path / "z.exr", depths, worldtocamera=np.eye(4), worldtoscreen=np.eye(4))
    points = [(-0.5, 0, 5), (-0.5, 0, 0.5), (0.5, 0, 5), (0, 0, 5), (-2, 0, 5)]
    out = surface('Ci = shadow(map, P, "samples", 4);', params).shade(bs.Batch(P=points), engine="interp")
    assert out["Ci"][:, 0].tolist() == [1, 0, 0, 0.5, 0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("uniform float x = s;", "'x' is uniform, and cannot take a varying value"),
        ("uniform float x; float y = 1 + u; x += y;", "'x' is uniform"),
        ("varying float y = 1; uniform color x[2]; x[0] = y;", "'x' is uniform"),
        ("uniform color c = diffuse(normal 1);", "'c' is uniform"),
        ("uniform point p; setxcomp(p, u);", "'p' is uniform"),
        ("float f(uniform float x) { return x; } Ci = f(u);", "parameter 'x' of 'f' is uniform"),
        ("uniform float f() { return u; }", "'f' is uniform, and cannot return"),
        ("float x = Cs;", "cannot assign a value of type 'color'"),
        ("int x = 1;", "expected a type"),
        ("Ci = (1, 2);", "a triple has 3 values"),
        ("PI = 3;", "'PI' cannot be assigned"),
        ("Ci = difuse(N);", "did you mean 'diffuse'"),
        ("Ci = osl_noise(P);", "not declared"),
        ("Ci = occlusion(P, N, 8);", "'occlusion' is not in RISpec 3.2"),
        ("while (u > 0) break 2;", "here there are 1"),
        ("solar() Cl = 1;", "solar belongs in a light shader"),
        ("illuminance(P, N, 1, 2, 3) Ci += Cl;", "illuminance takes"),
        ("extern float nothing;", "'nothing' is not declared"),
        ("float row[u];", "length must be a constant"),
        ("float row[100000000] = 1;", "too large"),
        ("float f(float x) { return f(x); }", "no recursion"),
        ("{ float row[1000000] = 1; }" * 3000, "too large"),
        ("float row[1000000] = u;", "too large"),
        ("uniform float row[2] = u;", "'row' is uniform"),
        ("matrix m = 1; m[0] = m[1];", "a matrix takes two indices"),
        ('string name = ""; if (name[1]) Ci = 1;', "takes no index"),
        ("Ci = spline();", "four knots"),
    ],
    ids=lambda text: text[:60],
)
def test_errors_name_the_line_and_the_cause(body, message):
    with pytest.raises(bs.CompileError, match=message) as caught:
        surface(body)
    assert caught.value.diagnostics[0].location[:2] == ("test.sl", 3)


def test_a_uniform_variable_under_a_varying_condition_is_a_warning():
    body = "uniform float x, i;\nif (u > 0) { for (i = 0; i < 2; i += 1) Ci += 1; }\nif (u > 0) x = 1;"
    assert [each.location.line for each in surface(body).warnings] == [5]


def test_a_parameter_cannot_hide_a_global_that_the_library_needs():
    assert surface("Ci = time;", "float time = 2").shade(bs.Batch(1, time=5))["Ci"].tolist() == [[2] * 3]
    with pytest.raises(bs.CompileError, match=r"test.sl:3:\d+: error: this needs the global 'u'"):
        surface("Ci = Du(P);", 'string u = ""')


def test_a_faulty_length_in_a_parameter_is_reported():
    with pytest.raises(bs.CompileError, match="'COUNT' is not declared"):
        surface("", "float row[COUNT] = 0")


def test_an_imager_is_refused_by_name():
    with pytest.raises(bs.CompileError, match="imager shaders are not supported"):
        bs.compile("imager tint() { Ci *= 2; }", "tint.sl")


def test_a_file_is_a_shader_for_every_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dim.sl").write_text('surface dim(float gain = GAIN) { printf("%c\\n", gain * ambient()); }')
    (tmp_path / "glow.sl").write_text("light glow() { Cl = (1, 2, 3); }")
    assert main(["compile", "-DGAIN=2", "-light", "glow.sl", "dim.sl"]) == 0
    assert main(["info", "glow"]) == main(["shade", "glow"]) == main(["shade", "dim.oso"]) == 0
    printed = capsys.readouterr().out
    assert 'light "glow"' in printed and "2.000000 4.000000 6.000000" in printed
    (tmp_path / "dim.sl").write_text('surface dim() { printf("edited"); }')
    os.utime("dim.oso", (0, 0))
    assert main(["shade", "dim"]) == 0 and "edited" in capsys.readouterr().out


@pytest.mark.parametrize("where", ["I", "I, I, I, I"])
def test_a_latitude_longitude_map_has_its_pole_along_z(engine, where):
    """As in Aqsis, s is 1/2 + atan2(y, x) / 2 pi, and t is acos(z) / pi."""
    renderer, steps = bs.Renderer(), (np.arange(128) + 0.5) / 128
    renderer.textures["map"] = np.dstack(np.broadcast_arrays(steps, steps[:, None], 0))
    x, y, z = rays = np.array([(0.6, 0, 0.8), (0, 0.6, -0.8), (-0.48, -0.64, 0.6)]).T
    out = surface(f'Ci = environment("map", {where});').shade(bs.Batch(I=rays.T), engine=engine, renderer=renderer)
    np.testing.assert_allclose(out["Ci"].T[:2], [0.5 + np.arctan2(y, x) / math.tau, np.arccos(z) / math.pi], atol=2e-3)
