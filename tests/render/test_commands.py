"""`render` and `stats`, and their manuals."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import lxml.html
import numpy as np
import OpenImageIO as oiio
import pytest

from batchshade.cli import main

ROOT = Path(__file__).parents[2]
SCENE = """<ShaderGroup name="{}">shader shell one;</ShaderGroup><Sphere center="0,0,0" radius="2" />
<ShaderGroup name="ball">shader shell one;</ShaderGroup><Sphere center="0,0,-1" radius="0.3" />"""
MARKUP = "<img src=x onerror=alert(1)>"
RENDER = [sys.executable, "-m", "batchshade", "render"]


@pytest.fixture
def scene(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = f"glow = 0.25; /* {MARKUP} */\nfloat gain = exp(time) / 2;\nmatte = gain"
    world(SCENE.format(MARKUP.replace("<", "&lt;")) + '<Option max_bounces="int 1" />', shell=code)
    return "scene.xml"


def read(file):
    return oiio.ImageBuf(str(file)).get_pixels()


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_exr_is_linear_and_png_is_srgb(scene, engine, capsys):
    flags = f"-r 6 4 --aa 2 -engine {engine} -O2 --llvm_opt 3 --options statistics:level=1".split()
    assert main(["render", *flags, scene, "a.exr"]) == main(["render", scene, "-v", "a.png", *flags]) == 0
    assert read("a.exr").shape == (4, 6, 3) and np.allclose(read("a.exr"), 0.375)
    assert np.allclose(read("a.png"), 0.646, atol=0.003)
    assert ("compiled from the start" if engine == "jit" else "interpreted throughout") in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("render scene.xml", "required: image"),
        ("render gone.xml a.exr", "cannot read 'gone.xml'"),
        ("render /dev/zero a.exr", "not a regular file"),
        ("render scene.xml a.unknown", "use a name that ends in .exr or .png"),
        ("render scene.xml gone/a.exr", "there is no such folder"),
        ("render -r 0 5 scene.xml a.exr", "width must be a whole number from 1"),
        ("render -aa -2 scene.xml a.exr", "--aa takes a number from 1 up"),
        ("render --optix scene.xml a.exr", "unrecognized arguments: --optix"),
        ("render -albedo 1 -normals scene.xml a.exr", "--albedo and --normals each replace the lit picture"),
        ("render -albedo -1 scene.xml a.exr", "--albedo takes no negative number"),
        ("render --iters 0 scene.xml a.exr", "--iters takes a number from 1 up"),
        ("render -v --tile-paths 9 scene.xml a.exr", "--tile-paths has no meaning with --runstats"),
        ("render -t 2 --cluster local:1 scene.xml a.exr", "-t has no meaning with --cluster"),
        ("render --options lazylayers=0 scene.xml a.exr", "'lazylayers' has no meaning for render"),
        ("stats shell.osl --bounces 2", "--bounces has no meaning for a shader"),
        ("stats shell.osl --json a --html a", "would both be written there"),
        ("stats scene.xml --json scene.xml", "would overwrite it"),
        ("stats scene.xml --density 0.5", "--density is for a shader"),
        ("stats shell.osl --density 0", "the density must be more than 0"),
        ("stats shell.osl --json gone/a.json", "there is no such folder"),
    ],
)
def test_a_bad_command_is_explained(scene, capsys, command, message):
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="it sends SIGINT")
def test_ctrl_c_saves_the_picture_so_far_even_from_an_endless_loop(world, tmp_path):
    # A wave is 64 rows. The second one prints, and the third never ends.
    code = 'glow = 1; while (P[1] < -0.1) glow += u; if (abs(P[1] - 0.1) < 0.003) printf("second\\n")'
    world(SCENE.format("shell").replace('radius="2"', 'radius="1"').replace('"0.3"', '"1e-9"'), shell=code)
    command = [*RENDER, "-t", "1", "-r", "256", "256", "--engine", "jit", "scene.xml", "a.exr"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": "1"}
    ) as child:
        try:
            assert child.stdout.readline() == b"second\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(60) == 130
        finally:
            child.kill()
    assert (read(tmp_path / "a.exr")[:64] == 1).all() and not read(tmp_path / "a.exr")[-1].any()


@pytest.mark.parametrize(("rows", "is_replaced"), [(0, False), (3, False), (4, True)])
def test_ctrl_c_replaces_a_picture_only_once_every_pixel_has_a_sample(scene, monkeypatch, rows, is_replaced):
    def interrupted(tracer, film, *_):
        film.sums[:rows], film.counts[:rows] = 7, 1
        raise KeyboardInterrupt

    Path("a.exr").write_text("a finished picture")
    monkeypatch.setattr("batchshade.render.Tracer.render_as_prepared", interrupted)
    monkeypatch.setattr(os, "_exit", sys.exit)
    assert main(["render", "-r", "4", "4", "-aa", "2", scene, "a.exr"]) == 130
    assert (read("a.exr") == 7).all() if is_replaced else Path("a.exr").read_text() == "a finished picture"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's measure of memory")
def test_full_hd_takes_under_a_gigabyte(scene):
    child = subprocess.Popen([*RENDER, "-r", "1920", "1080", "-t", "16", scene, "a.png"])
    _, status, usage = os.wait4(child.pid, 0)
    child.wait()
    assert status == 0 and usage.ru_maxrss < 1e9 / 1024


def test_stats_gives_the_same_figures_as_a_table_and_as_json(scene, capsys):
    assert main(["stats", scene, "-r", "16", "16", "-aa", "1", "--json", "a.json"]) == 0
    report, table = json.loads(Path("a.json").read_text()), capsys.readouterr().out
    new, old = report["policies"]["diverged"], report["policies"]["all-points-on"]
    assert (
        new["uniform_assignments"] > old["uniform_assignments"] == 0
        and new["render_seconds"] > 0 < old["render_seconds"]
    )
    assert new["uniform_assignments"] + new["varying_assignments"] == old["varying_assignments"]
    assert re.search(rf"diverged +{new['uniform_assignments']} +{new['varying_assignments']} ", table)
    assert [(row["bounce"], row["active_points"], row["density"]) for row in report["by_bounce"]] == [
        (0, 256, 0.5),
        (1, 256, 0.5),
    ]
    (line,) = (each["policies"] for each in report["lines"] if each["line"] == 2)
    assert line["diverged"]["promoted_by_divergence"] == 0 < line["all-points-on"]["promoted_by_divergence"]


@pytest.mark.parametrize(("density", "differ"), [("1", False), ("0.1", True)])
def test_the_policies_differ_only_on_a_sparse_grid(scene, density, differ):
    assert main(["stats", "shell.osl", "-r", "10", "10", "--density", density, "--json", "a.json"]) == 0
    report = json.loads(Path("a.json").read_text())
    assert report["density"] == float(density)
    assert len({each["uniform_assignments"] for each in report["policies"].values()}) == 1 + differ


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_browser_shows_the_page_with_its_plots_and_users_text_as_text(scene, tmp_path):
    assert main(["stats", scene, "-r", "16", "16", "--html", "a.html", "--json", "a.json"]) == 0
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = [
        "--headless",
        "--no-first-run",
        *(f"--disable-{each}" for each in quiet),
        f"--user-data-dir={tmp_path}/profile",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags,
        "--window-size=1200,900",
        "--screenshot=a.png",
        "--dump-dom",
        (tmp_path / "a.html").as_uri(),
    ]
    page = lxml.html.fromstring(subprocess.run(command, capture_output=True, check=True, timeout=100).stdout)
    assert not page.xpath("//img | //script | //*[@src or @href]")
    assert MARKUP in page.xpath("//td/text()") and any(f"/* {MARKUP} */" in each for each in page.xpath("//td/text()"))
    varying = json.loads(Path("a.json").read_text())["policies"]["all-points-on"]["varying_assignments"]
    assert page.xpath("//tr[td='interp, all-points-on']/td[3]/text()") == [f"{varying:,}"]
    shown = (read("a.png")[..., :3] * 255).round()
    for bar in ((0x1F, 0x77, 0xB4), (0xE0, 0x7B, 0x00)):
        assert (shown == bar).all(axis=-1).sum() > 400


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "scenes", "scenes")
    exec("\n".join(examples("rendering.md", "python")), {})
    for line in examples("uniformity-report.md", "sh")[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0
    assert main([*shlex.split(examples("rendering.md", "sh")[0])[1:], "-r", "8", "6"]) == 0


def test_the_manuals_tracer_is_short_and_draws_a_red_ball_under_a_blue_sky():
    (code,), scope = examples("embedding.md", "python"), {}
    assert len(code.splitlines()) < 100
    exec(code, scope)
    (red, _, blue), sky = scope["image"][20:28, 20:28].mean(axis=(0, 1)), scope["image"][0].mean(axis=0)
    assert 0.9 > red > 2 * blue > 0.1 and sky[2] == pytest.approx(1) and sky[0] < 0.9


def test_a_render_has_a_working_colour_space(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sky.osl").write_text("shader sky() { Ci = luminance(color(1, 0, 0)) * background(); }")
    Path("sky.xml").write_text("<World><Camera /><ShaderGroup>shader sky a;</ShaderGroup><Background /></World>")
    assert main(["render", "sky.xml", "sky.exr", "-r", "1", "1", "--color-space", "ACEScg"]) == 0
    image = oiio.ImageBuf("sky.exr")
    assert image.spec().getattribute("oiio:ColorSpace") == "lin_ap1_scene"
    assert image.get_pixels()[0, 0, 0] == pytest.approx(0.2722, abs=1e-3)  # the Y of AP1's red
