import os
import threading
from pathlib import Path

import numpy as np
import OpenImageIO
import pytest
from pictures import centres, in_scratch_folder, read_image, run_examples, srgb, write_image  # noqa: F401
from processes import passes_in_a_child
from shading import shader

import batchshade as bs
from batchshade.cli import main

RAMPS = "output color tint = 0, output float amount = 0, output normal facing = 0"


def ramps():
    return shader("tint = color(u, v, 0.002); amount = u; facing = normal(0.6, 0, -0.8);", RAMPS)


def test_floats_are_stored_as_they_are_at_texel_centres(engine):
    files = bs.bake(ramps(), "out", (8, 5), format="exr", engine=engine, tile_rows=2).files
    assert sorted(os.listdir("out")) == ["test_amount.exr", "test_facing.exr", "test_tint.exr"]
    tint = read_image(*files["tint"])
    np.testing.assert_allclose(tint[..., :2], np.stack(np.meshgrid(centres(8), centres(5)), axis=2), atol=1e-7)
    np.testing.assert_allclose(read_image(*files["facing"])[0, 0], (0.6, 0, -0.8))


@pytest.mark.parametrize(("depth", "largest"), [("uint8", 255), ("uint16", 65535)])
def test_whole_numbers_hold_colour_as_srgb_and_data_as_it_is(depth, largest):
    files = bs.bake(ramps(), "out", 64, depth=depth).files
    tint, amount, facing = (read_image(*files[name])[0].astype(float) for name in ("tint", "amount", "facing"))
    np.testing.assert_allclose(tint[:, 0], srgb(centres(64)) * largest, atol=0.52)
    np.testing.assert_allclose(tint[:, 2], 12.92 * 0.002 * largest, atol=0.52)
    np.testing.assert_allclose(amount[:, 0], centres(64) * largest, atol=0.52)
    np.testing.assert_allclose(facing[0], np.array([0.8, 0.5, 0.1]) * largest, atol=0.52)
    assert b"sRGB" in files["tint"][0].read_bytes() and b"sRGB" not in files["facing"][0].read_bytes()


def test_a_colour_marked_as_data_is_not_converted():
    (file,) = bs.bake(ramps(), "out", 64, outputs="tint", data="tint").files["tint"]
    np.testing.assert_allclose(read_image(file)[0, :, 0], centres(64) * 255, atol=0.5)


def test_values_that_the_format_cannot_hold_are_counted():
    baked = bs.bake(shader("out = 2 * u;"), "out", 4)
    assert baked.warnings == ["8 values of 'out' do not fit uint8 pixels, and were clipped"]
    assert not bs.bake(shader("out = 2 * u;"), "out", 4, format="exr").warnings


@pytest.mark.parametrize(("format_", "written", "value"), [("png", "as 0", 0), ("exr", "as they are", np.nan)])
def test_nans_are_reported_as_they_were_written(format_, written, value):
    source = shader("out = u < 0.5 ? color(bad, -bad, bad) : 1;", "float bad = 0, output color out = 0")
    baked = bs.bake(source.layer(bad=bs.Interactive(np.nan)), "out", (2, 1), format=format_)
    assert baked.warnings == [f"3 values of 'out' are NaN, and were written {written}"]
    np.testing.assert_array_equal(read_image(*baked.files["out"])[0, 0], [value] * 3)


def test_the_compilers_warnings_are_among_the_bakes():
    Path("a.osl").write_text('#warning "mind"\nshader a(output float f = 0) {}')
    for source in "a.osl", bs.load("a.osl").layer():
        (warning,) = bs.bake(source, "out", 1).warnings
        assert warning.startswith("a.osl:1:") and "mind" in warning


def test_a_normal_marked_as_data_is_not_moved():
    assert read_image(*bs.bake(ramps(), "out", 1, data="facing").files["facing"]).tolist() == [[[153, 0, 0]]]


def test_supersampling_averages_and_narrows_the_derivatives():
    source = shader("out = color(u < 1.0 / 16, Dx(u), Dy(P[1]));", "output color out = 0")
    (file,) = bs.bake(source, "out", 4, format="exr", samples=4).files["out"]
    assert read_image(file)[0, :2].tolist() == [[0.25, 1 / 16, 1 / 16], [0, 1 / 16, 1 / 16]]


def test_each_udim_square_has_its_own_file_and_coordinates():
    files = bs.bake(ramps(), "out", 2, format="exr", udims=[1002, 1011], v_axis="up").files["tint"]
    assert [file.name for file in files] == ["test_tint.1002.exr", "test_tint.1011.exr"]
    assert [read_image(file)[0, 0, :2].tolist() for file in files] == [[1.25, 0.75], [0.25, 1.75]]


@pytest.mark.parametrize("size", [(128, 128), (75, 131)])
def test_every_level_of_a_tx_keeps_the_mean_in_linear_light(size):
    source = shader("out = (float) cellnoise(u * 1000, v * 1000) < u;", "output color out = 0")
    (file,) = bs.bake(source, "out", size, format="tx", depth="uint16").files["out"]
    image = OpenImageIO.ImageBuf(str(file))
    assert (image.nmiplevels, image.spec().tile_width) == (8, 64) and os.listdir("out") == [file.name]
    mean = (read_image(file) / 65535).mean()
    np.testing.assert_allclose(read_image(file, 7) / 65535, srgb(mean), atol=1e-4)


def test_a_baked_map_reads_back_as_a_texture():
    bs.bake(ramps(), "out", 16, format="tx", depth="float")
    lookup = shader('out = texture("out/test_tint.tx", u, v);', "output color out = 0")
    np.testing.assert_allclose(lookup.shade(bs.Batch(u=[0.3], v=[0.8]))["out"], [[0.3, 0.8, 0.002]], atol=1e-5)


def test_shader_errors_fail_the_command_and_leave_the_earlier_file(capfd):
    Path("a.osl").write_text('shader a(float at = 2, output float f = 0) {\nf = u; if (v > at) error("too far"); }')
    command = ["bake", "a.osl", "-o", "out", "--res", "8", "--tile-rows", "1", "-q"]
    assert main(command) == 0
    before = Path("out/a_f.png").stat()
    assert main([*command, "--param", "at", "0.5"]) == 1
    assert "a.osl:2: error: too far" in (errors := capfd.readouterr().err) and "libpng" not in errors
    assert Path("out/a_f.png").stat() == before
    assert main([*command, "--param", "at", "0.5", "--keep-going"]) == 1
    assert "32 times in all" in capfd.readouterr().err
    assert Path("out/a_f.png").stat().st_ino != before.st_ino and os.listdir("out") == ["a_f.png"]


class Interrupting(bs.Renderer):
    """Notes the rows that are shaded, and acts as Ctrl-C at one."""

    def __init__(self, at_row=None):
        super().__init__()
        self.at_row, self.rows = at_row, []

    def get_attribute(self, batch, owner, name, type_):
        row = int(batch.input("v")[0][0] * 8)
        if row == self.at_row:
            raise KeyboardInterrupt
        self.rows.append(row)
        return 1.0


def textured(gain=1.0):
    body = 'float k = 0; getattribute("k", k); out = gain * k * v * texture(format("%d.exr", (int) u), u, v);'
    return shader(body, "float gain = 1, output float out = 0").layer(gain=gain)


@pytest.fixture
def interrupted():
    write_image("0.exr", np.ones((4, 4, 1)))
    with pytest.raises(KeyboardInterrupt):
        bs.bake(textured(), "out", 8, renderer=Interrupting(5), tile_rows=1, threads=1)
    assert os.listdir("out") == [".test.tiles"]


def test_resuming_shades_only_what_is_missing_or_damaged(interrupted):
    Path("out/.test.tiles/1.tile").write_bytes(b"")
    bs.bake(textured(), "out", 8, renderer=(renderer := Interrupting()), tile_rows=1, resume=True)
    assert sorted(renderer.rows) == [1, 5, 6, 7] and os.listdir("out") == ["test_out.png"]
    bs.bake(textured(), "whole", 8, renderer=Interrupting())
    assert Path("out/test_out.png").read_bytes() == Path("whole/test_out.png").read_bytes()


def test_resuming_refuses_changed_inputs_and_keeps_the_tiles(interrupted):
    def resume(source, **settings):
        return bs.bake(source, "out", 8, renderer=Interrupting(), tile_rows=1, resume=True, **settings)

    with pytest.raises(bs.InputError, match="cannot resume: the shaders changed"):
        resume(textured(2.0))
    with pytest.raises(bs.InputError, match="cannot resume: the settings changed"):
        resume(textured(), samples=2)
    write_image("0.exr", np.zeros((9, 9, 1)))
    with pytest.raises(bs.InputError, match=r"cannot resume: the texture '0\.exr' changed"):
        resume(textured())
    assert len(list(Path("out/.test.tiles").glob("*.tile"))) == 5


def test_an_interruption_stops_an_endless_loop_on_another_thread(engine):
    looping = threading.Event()

    class Waiting(bs.Renderer):
        def get_attribute(self, batch, owner, name, type_):
            if batch.input("v")[0][0] < 0.5:
                looping.wait()
                raise KeyboardInterrupt
            looping.set()

    source = shader('getattribute("k", out); while (u > 0) out += 1;')
    with pytest.raises(KeyboardInterrupt):
        bs.bake(source, "out", 2, renderer=Waiting(), tile_rows=1, threads=2, engine=engine)
    assert not os.listdir("out")


def test_a_forked_child_writes_exr_after_its_parent_has():
    def bake():
        bs.bake(ramps(), "out", 64, format="exr")

    bake()
    assert passes_in_a_child(bake)


def test_two_bakes_cannot_write_the_same_files_at_once():
    class Nested(bs.Renderer):
        def get_attribute(self, batch, owner, name, type_):
            bs.bake(shader("out = 1;"), "out", 2)

    with pytest.raises(bs.InputError, match="another process is making the same files"):
        bs.bake(shader('getattribute("k", out);'), "out", 2, renderer=Nested())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"res": 0}, "res must be a whole number from 1 to 65536"),
        ({"res": 1 << 20}, "res must be a whole number from 1 to 65536"),
        ({"format": "png", "depth": "half"}, "the depth of png must be uint8 or uint16"),
        ({"outputs": ["tnit"]}, "did you mean 'tint'"),
        ({"outputs": ["Ci"]}, "cannot bake 'Ci', which is closure color"),
        ({"data": ["tin"]}, "did you mean 'tint'"),
        ({"udims": [1000]}, "a UDIM number must be"),
        ({"name": "../up"}, "cannot be part of a file's name"),
        ({"part": "lid"}, "needs a mesh file"),
        ({"cluster": "local:0"}, "must give a number of workers"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(bs.InputError, match=message):
        bs.bake(ramps(), "out", **settings)
    assert not list(Path().rglob("*.*"))


def test_the_manuals_examples_run():
    run_examples("baking.md")
