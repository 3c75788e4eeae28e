import os
import shlex
from pathlib import Path

import numpy as np
import OpenImageIO
import pytest

import batchshade as bs
from batchshade.cli import main
from batchshade.cli.shade import grid
from batchshade.cli.shade.flags import FLAGS

SHADERS = {
    "ramp": """shader ramp(float gain = 1, color tint = 1, string label = "", output color Cout = 0) {
        Cout = gain * tint * color(u, v, 1);
    }""",
    "show": """shader show(color c = 0, float x = 0, string s = "", int n[] = {0}) {
        printf("%g|%g|%s|%d\\n", c, x, s, n);
    }""",
    "noisy": 'shader noisy(output float f = 0) { printf("noisy\\n"); f = trace(P, N); }',
}


@pytest.fixture
def shade(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds the shaders, and gives its lines of output and its errors."""
    monkeypatch.chdir(tmp_path)
    for name, text in SHADERS.items():
        Path(f"{name}.osl").write_text(text)

    def run(arguments, status=0):
        capsys.readouterr()
        assert main(["shade", *shlex.split(arguments)]) == status
        captured = capsys.readouterr()
        return captured.out.splitlines(), captured.err

    return run


def pixels(file):
    return OpenImageIO.ImageInput.open(file).read_image("float")


@pytest.mark.parametrize("band", [grid.BAND_POINTS, 4])
def test_an_image_holds_the_grid_row_after_row(shade, engine, band, monkeypatch):
    monkeypatch.setattr(grid, "BAND_POINTS", band)
    shade(f"--engine {engine} -g 5 3 -param gain 2 ramp -o Cout out.exr --iters 2")
    v, u = np.mgrid[0:1:3j, 0:1:5j]
    assert (pixels("out.exr") == 2 * np.dstack([u, v, np.ones_like(u)])).all()


def test_png_is_srgb_and_tiff_is_not(shade):
    shade("-d uint8 ramp -o Cout out.png -o ramp_0.Cout out.tif")
    assert (pixels("out.png") * 255).round().tolist() == [[[188, 188, 255]]]
    assert (pixels("out.tif") * 255).round().tolist() == [[[128, 128, 255]]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", ["0 1 1", "1 1 1"]),
        ("--center", ["0.25 0.5 1", "0.75 0.5 1"]),
        ("--scaleuv 4 1 --offsetuv -1 0", ["-1 4 4", "3 4 4"]),
        ("--vary_udxdy --vary_pdxdy", ["0 1 1", "1 0 0"]),
    ],
)
def test_the_grids_coordinates(shade, flags, expected):
    assert shade(f"""-g 2 1 {flags} --expr 'printf("%g %g %g\\n", u, Dx(u), Dx(P.x))'""")[0] == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--param c 0.5 --param x -2 --param s 1,2 --param n 3,4", "0.5 0.5 0.5|-2|1,2|3 4"),
        ("--param c '1, 2, 3' --param:type=int[3] n 7", "1 2 3|0||7 0 0"),
        ("--param:interpolated=1 x 1 --userdata x 2.5 --param:lockgeom=0 s a --userdata s b", "0 0 0|2.5|b|0"),
        ("--param:interpolated=1 x 1 --userdata:type=int x 2", "0 0 0|1||0"),
    ],
)
def test_parameters_and_userdata(shade, flags, expected):
    assert shade(f"{flags} show")[0] == [expected]


def test_a_group_from_flags_text_or_a_file(shade):
    text = "param float gain 4; shader ramp a; shader show b; connect a.Cout b.c;"
    Path("look.oslgroup").write_text(text)
    flags = "--layer a --param gain 4 ramp --shader show b --connect a Cout b c"
    for arguments in (flags, f"--group '{text}'", "--group look.oslgroup"):
        assert shade(arguments)[0][-1] == "2 2 4|0||0"
    assert "param float gain 4 ;" in shade(f"-v {flags}")[0]


def test_reparam_applies_after_the_first_iteration(shade, engine):
    lines, _ = shade(f"--engine {engine} --param:interactive=1 x 1 --shader show a --iters 3 --reparam a x 5")
    assert [line.split("|")[1] for line in lines] == ["1", "5", "5"]


@pytest.mark.parametrize(
    ("flags", "runs"), [("", False), ("--entry noisy_0", True), ("--options lazytrace=0,opt_peephole=0", True)]
)
def test_an_unread_layer_runs_only_if_asked_to(shade, flags, runs):
    assert ("noisy" in shade(f"noisy show {flags}")[0]) == runs


def test_print_puts_each_points_values_after_its_text(shade):
    lines, _ = shade("""-g 1 2 --print -o result null --expr 'printf("v=%g\\n", v); result = v'""")
    assert lines == ["v=0", "Pixel (0, 0):", "  result : 0 0 0", "v=1", "Pixel (0, 1):", "  result : 1 1 1"]


def test_print_shows_the_last_layers_outputs_or_a_global(shade):
    assert shade("--print --expr 'result = 2'")[0][1:] == ["  result : 2 2 2", "  alpha : 1"]
    assert shade("--print -o P null --expr 'P *= 2'")[0][1:] == ["  P : 1 1 2"]


@pytest.mark.parametrize(("arguments", "pixel"), [("a.exr", -5), ("a.tif", -5), ("a.exr -d float", -5 / 2**31)])
def test_an_int_keeps_its_value_in_an_image_unless_a_depth_scales_it_as_in_testshade(shade, arguments, pixel):
    Path("i.osl").write_text("shader i(output int n = 0) { n = -5; }")
    shade(f"i -o n {arguments}")
    assert OpenImageIO.ImageInput.open(arguments[:5]).read_image("unknown").item() == pixel


def test_a_saved_group_keeps_its_entry_layers(shade):
    bs.Group(bs.load("noisy.osl").layer("a"), bs.load("ramp.osl").layer("b"), entry_layers=["a"]).save("g.bsgroup")
    assert shade("--group g.bsgroup")[0] == ["noisy"]


@pytest.mark.parametrize(("flags", "times"), [("", 1), ("--options error_repeats=1", 4)])
def test_a_shaders_error_goes_to_standard_error_and_is_no_failure(shade, flags, times):
    lines, errors = shade(f"""-g 2 2 {flags} --expr 'error("oops")'""")
    assert (lines, errors.count("error: oops")) == ([], times)


def test_the_scene_has_a_camera_and_spaces(shade):
    code = """int size[2]; getattribute("camera:resolution", size);
        point pixel = transform("raster", P);
        if (u + v == 2) printf("%d|%.0f|%.0f\\n", size, pixel.x, point("object", 3, 1, 2))"""
    assert shade(f"-g 6 2 --expr '{code}'")[0] == ["6 2|6|-1 4 2"]


def test_an_edited_source_wins_over_a_compiled_shader_whatever_its_date(shade):
    assert main(["compile", "show.osl"]) == 0
    Path("show.osl").write_text('shader show() { printf("edited\\n"); }')
    os.utime("show.osl", (0, 0))
    assert shade("show")[0] == shade("--inbuffer show.oso")[0] == ["edited"]
    assert shade("show.oso")[0] == ["0 0 0|0||0"]


def test_a_stray_word_before_the_last_shader_is_reported_and_passed_over(shade):
    lines, errors = shade("--param x 1 absent show")
    assert lines == ["0 0 0|0||0"]
    assert "error: cannot find 'absent.oso'" in errors


@pytest.mark.parametrize(("flag", "expected"), [("", "0"), ("--userdata_isconnected", "1")])
def test_userdata_counts_as_a_connection_only_if_asked_to(shade, flag, expected):
    assert shade(f"""{flag} --expr 'printf("%d", isconnected(s))'""")[0] == [expected]


def test_runstats_counts_every_iteration(shade):
    assert "points: 12 of 12 on (100.0%)" in shade("--engine interp --runstats -g 2 2 --iters 3 ramp")[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no shader was given"),
        ("absent", "'absent.osl'"),
        ("--layer a absent ramp", "'absent.osl'"),
        ("--optix ramp", "'--optix' is not supported"),
        ("--centre ramp", "did you mean '--center'"),
        ("ramp -g 2", "-g takes WIDTH HEIGHT"),
        ("-g 0 x ramp", "whole numbers from 1 up"),
        ("-g 99999 99999 ramp", "passes the limit"),
        ("--scaleuv nan 1 ramp", "finite numbers"),
        ("--engine gpu ramp", "one of auto, interp, jit"),
        ("--options lazy=1 ramp", "option 'lazy' is not supported"),
        ("--raytype shadw ramp", "did you mean 'shadow'"),
        ("ramp --param gain 2", "must come before the shader"),
        ("--param gian 2 ramp", "did you mean 'gain'"),
        ("--param gain two ramp", "'two' is not a number"),
        ("--param tint 1,2 ramp", "takes 1 or 3 numbers"),
        ("--param:typ=int gain 2 ramp", "did you mean 'type'"),
        ("--reparam ramp_0 gain 2 ramp", "interactive=1"),
        ("--group absent.oslgroup", "cannot read 'absent.oslgroup'"),
        ("ramp -o Cuot out.exr", "did you mean 'Cout'"),
        ("ramp -o local null", "no layer has a parameter 'local'"),
        ("ramp --print -o Ci null", "which --print cannot show"),
        ("ramp --print -d half", "-d has no meaning with --print"),
        ("ramp -d float -o Cout out.png", "cannot hold the float that -d asks for"),
        ("ramp -o Cout out.exr -o gain ./out.exr", "would both be written there"),
        ("ramp --show Cout", "--show needs --preview"),
        ("--layer a --shader ramp b", "--layer a names no shader"),
        ("--param:interactive=1 gain 1 ramp --reparam ramp_0 gain 2", "--reparam has no meaning without --iters"),
        ("ramp -o label out.exr", "an image cannot hold"),
        ("ramp -o Cout out.xyz", "names no image format"),
        ("ramp -o Cout absent/out.exr", "no such folder"),
    ],
)
def test_a_bad_command_is_refused_with_its_cause(shade, arguments, message):
    assert message in shade(arguments, status=1)[1]


def test_the_manual_has_every_flag():
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    assert [name for name in FLAGS if f"-{name}" not in page] == []
