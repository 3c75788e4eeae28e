import base64
import functools
import os
import re
from pathlib import Path

import numpy as np
import pytest
from pictures import centres, in_scratch_folder, read_image, run_examples, srgb, write_image  # noqa: F401
from shading import shader

import batchshade as bs
from batchshade.cli import main
from batchshade.cli.shade import preview as command
from batchshade.display.ball import Ball
from batchshade.ir import oso
from batchshade.jit.compile import promotion, variant


def test_outputs_are_found_and_shown_side_by_side():
    source = shader("tint = u; amount = v;", 'output color tint = 0, output string s = "", output float amount = 0')
    picture = bs.preview(source, size=8)
    assert picture.outputs == ["tint", "amount"] and picture.pixels.shape == (8, 16, 3)
    np.testing.assert_allclose(picture.pixels[0, :8, 1], srgb(centres(8)) * 255, atol=0.51)
    np.testing.assert_allclose(picture.pixels[:, 8, 1], centres(8) * 255, atol=0.51)


def test_a_shader_that_only_displaces_shows_its_normal():
    assert bs.preview(shader("N = normal(0, -1, 0);", ""), size=1).pixels.tolist() == [[[128, 0, 128]]]
    with pytest.raises(bs.InputError, match="nothing to show"):
        bs.preview(shader("", ""))


def ball(closure, size=33):
    return bs.preview(shader(f"out = {closure};", "output closure color out = 0"), size=size, samples=4).pixels.astype(
        int
    )


def test_closures_are_lit_on_a_ball():
    glowing, clear, matte = ball("0.2 * emission()"), ball("transparent()"), ball("color(0.5, 0, 0) * diffuse(N)")
    assert (glowing[8:25, 8:25] == round(255 * float(srgb(0.2)))).all()
    assert np.abs(clear[16, 16] - ball("0 * emission()", (99, 1))[0, 48]).max() < 60 < clear[16, 16].min()
    assert not matte[8:25, 8:25, 1:].any() and matte[10, 10, 0] > matte[23, 20, 0] + 30
    assert (matte[0, 0] == glowing[0, 0]).all()


def test_the_balls_derivatives_are_the_steps_between_its_pixels():
    batch = Ball(64, 64, v_up=True).batch
    x, y, z = batch.input("P")[:3]
    np.testing.assert_allclose(x * x + y * y + z * z, 1, atol=1e-4)
    here = np.argmin((x - 0.4) ** 2 + (y - 0.3) ** 2)
    steps = np.array(batch.input("P"))[:, here].reshape(3, 3)
    below = np.argmin(((np.array([x, y, z]).T - steps[0] - steps[2]) ** 2).sum(axis=1))
    for name in "uv":
        value, dx, dy = batch.input(name)
        np.testing.assert_allclose(
            (value[here + 1] - value[here], value[below] - value[here]), (dx[here], dy[here]), atol=2e-4
        )


def test_an_interactive_change_compiles_nothing(engine, monkeypatch):
    group = bs.Group(shader("out = gain;", "float gain = 0, output float out = 0").layer(gain=bs.Interactive(0.2)))
    live = bs.Preview(group, size=4, engine=engine)
    assert (live.draw().pixels == 51).all()
    monkeypatch.delattr(variant, "lower")
    monkeypatch.delattr(promotion, "Kernel")
    group["gain"] = 0.8
    assert (live.draw().pixels == 204).all()


@pytest.mark.parametrize("output", ["result = color(u, v, Dx(u))", "Ci = color(u, v, 0) * emission()"])
def test_the_commands_picture_follows_the_flags_for_u_v_and_the_ray(output, engine):
    code = f'if (raytype("shadow")) {output}'
    flags = f"--preview a.png -g 9 9 --scaleuv 0.5 0.25 --offsetuv 0.25 0 --raytype shadow --engine {engine}"
    assert main(["shade", "--expr", code, "--show", output.split()[0], *flags.split()]) == 0
    expected = 255 * srgb([0.5, 0.125, 0.5 / 9 * output.startswith("result")])
    np.testing.assert_allclose(read_image("a.png")[4, 4], expected, atol=0.6)


@pytest.fixture
def watch(monkeypatch):
    """Watches a shader, makes each save in turn, and gives the picture's value before each and after the last."""

    def run(*saves, file="a.osl"):
        left, seen, looks, wait = list(saves), [], iter(range(100)), command._wait_for_a_change

        def save_and_wait(stamps):
            seen.append(int(read_image("a.png")[0, 0, 0]))
            if not left:
                raise KeyboardInterrupt
            left.pop(0)()
            wait(stamps)

        monkeypatch.setattr(command, "_wait_for_a_change", save_and_wait)
        monkeypatch.setattr(command.time, "sleep", lambda seconds: next(looks))
        assert main(["shade", file, "--preview", "a.png", "--watch", "-g", "1", "1"]) == 130
        return seen

    return run


def saving(file, text):
    return lambda: Path(file).write_text(text)


def test_watching_follows_includes_and_keeps_the_last_good_picture(watch, capsys):
    os.mkdir("headers")
    Path("a.osl").write_text('#include "headers/level.h"\nshader a(output float f = 0) { f = LEVEL; }')
    first, *saves = (saving("headers/level.h", f"#define LEVEL {each}\n") for each in ("0.2", "oops", "0.800"))
    first()
    assert watch(*saves) == [51, 51, 204] and "'oops'" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["a.osl", "a.png", "headers"]


def test_watching_follows_a_python_shaders_helper(watch):
    saving("level.py", "LEVEL = 0.2")()
    saving("a.py", "import batchshade as bs, level\n@bs.shader\ndef a() -> float:\n    return level.LEVEL")()
    assert watch(saving("level.py", "LEVEL = 0.80"), file="a.py") == [51, 204]


def test_watching_follows_xml_and_the_members_of_a_udim_set(watch):
    code = (
        'dict_value(dict_find("k.xml", "//k"), "f", f); f += texture("t.<UDIM>.exr", u, v, "missingcolor", color(0));'
    )
    Path("a.osl").write_text(f"shader a(output float f = 0) {{ {code} }}")
    saving("k.xml", '<k f="0.2"/>')()
    textures = (functools.partial(write_image, "t.1001.exr", np.full((side, 8, 1), side / 40)) for side in (8, 16))
    assert watch(saving("k.xml", '<k f="0.40"/>'), *textures) == [51, 102, 153, 204]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--watch", "--watch needs --preview"),
        ("--preview a.png --vary_udxdy", "--vary_udxdy has no meaning with --preview"),
        ("--preview a.png --device abacus", "abacus"),
        ("--preview a.doc", "ends in .png"),
        ("--preview none/a.png", "no such folder"),
        ("--preview a.png --show reslt", "did you mean 'result'"),
        ("--preview a.png -g 9999 1", "from 1 to 2048"),
        ('--preview a.png -g 1 1 --expr error("wrong")', "error: wrong"),
    ],
)
def test_a_failed_preview_says_why(arguments, message, capsys):
    assert main(["shade", "--expr", "result = u", *arguments.split()]) == 1
    assert message in capsys.readouterr().err


def pictures_in(page):
    for number, text in enumerate(re.findall(r'base64,([^"]*)', page)):
        Path(f"{number}.png").write_bytes(base64.b64decode(text))
        yield read_image(f"{number}.png")


def test_notebooks_get_pictures_and_tables_in_which_text_stays_text():
    parameters = 'string s = "<b>" [[ string help = "<script>" ]], output float f = 0.2, output string t = "<i>"'
    source = shader('if (u < 0.1 && v < 0.1) warning("<u>");', parameters)
    group = bs.Group(source.layer("<em>", s=bs.Interactive("<q>")))
    pages = [each._repr_html_() for each in (source, group, source.shade(bs.Batch.grid(5, 3)))]
    assert [[(each.shape, each.max()) for each in pictures_in(page)] for page in pages] == [
        [((256, 256, 3), 51)],
        [((256, 256, 3), 51)],
        [((3, 5, 3), 51)],
    ]
    for tag in ("b", "script", "i", "u", "em", "q"):
        assert f"&lt;{tag}&gt;" in "".join(pages) and f"<{tag}>" not in "".join(pages)


def test_names_from_a_oso_file_and_errors_stay_text_in_notebooks():
    text = 'shader MARK(output float MARK_out = 0) { MARK_out = texture("MARK", u, v); }'
    Path("<tag>.oso").write_text(oso.write(bs.compile(text, "MARK.osl").program).replace("MARK", "<tag>"))
    source = bs.load("<tag>.oso")
    for each in source, bs.Group(source.layer(), name="<tag>"), source.shade(bs.Batch.grid(2, 2)):
        page = each._repr_html_()
        assert "<tag" not in page and re.search("<figcaption>.*tag.*<pre>&lt;tag&gt;", page, re.DOTALL)


def test_the_manuals_examples_run():
    run_examples("preview.md")
