"""Which pixels a name stands for, and what a shader sees when there are none."""

import os
import pickle

import numpy as np
import OpenImageIO as oiio
import pytest
from pictures import write_image

import batchshade as bs
from batchshade.cli import main
from batchshade.errors import InputError
from batchshade.textures import Textures, Volume
from batchshade.textures.files import File

MIDDLE = {"u": 0.5, "v": 0.5}
READ = 'A = texture(name, u, v, "wrap", "clamp");'


def flat(value, side=4, channels=1):
    return np.full((side, side, channels), value, np.float32)


def errors(out):
    return [(entry.location.line, entry.text) for entry in out.log.errors]


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.full((2, 2), 51, np.uint8), [0.2, 0, 0]),
        (np.full((2, 2, 3), 13107, ">u2"), [0.2, 0.2, 0.2]),
        (np.full((2, 2, 2), 0.25, np.float16), [0.25, 0.25, 0]),
        (np.broadcast_to(np.arange(-1, 4), (3, 2, 5)), [-1, 0, 1]),
        ([[True]], [1, 0, 0]),
    ],
)
def test_arrays_of_any_type_are_textures(shade, textures, pixels, expected):
    textures["array"] = pixels
    np.testing.assert_allclose(
        shade('C = texture("array", u, v, "wrap", "clamp");', **MIDDLE)["C"][0], expected, atol=1e-6
    )


def test_names_vary_by_point(shade, textures, write):
    textures["array"] = flat(0.25)
    write("file.exr", flat(0.75))
    out = shade(READ, name=np.array(["array", "file.exr", "array"]), u=np.full(3, 0.5))
    np.testing.assert_allclose(out["A"], [0.25, 0.75, 0.25], atol=1e-6)


@pytest.mark.parametrize(
    ("pattern", "members"),
    [
        ("a.<UDIM>.exr", ["a.1001.exr", "a.1002.exr", "a.1011.exr"]),
        ("b_<uvtile>.exr", ["b_u0_v0.exr", "b_u1_v0.exr", "b_u0_v1.exr"]),
        ("c(<V>,<U>).exr", ["c(v1,u1).exr", "c(v1,u2).exr", "c(v2,u1).exr"]),
    ],
)
def test_udim_sets(shade, write, pattern, members):
    for number, member in enumerate(members, 1):
        write(member, np.array([[number, 10 * number]], np.float32)[..., None])
    body = 'A = texture(name, u, v, "interp", "closest", "fill", -1);'
    out = shade(body, name=pattern, u=np.array([0.2, 1.2, 1.8, 0.8, 1.5]), v=np.array([0.5, 0.5, 0.5, 1.5, 1.5]))
    assert out["A"].tolist() == [1, 2, 20, 30, -1]
    assert not errors(out)


def test_a_udim_set_in_use_needs_no_replays_and_still_sees_changes(write, textures):
    shader, renderer = (
        bs.compile('shader s(output float A = 0) { A = texture("a.<UDIM>.exr", u, v); }'),
        bs.Renderer(textures=textures),
    )

    def shade():
        out = shader.shade(bs.Batch(u=np.arange(4) + 0.5, v=0.5), engine="jit", renderer=renderer, stats=True)
        return out["A"].round(5).tolist(), out.stats.replays > 0

    write("a.1001.exr", flat(1))
    write("a.1003.exr", flat(3))
    assert [shade(), shade()] == [([1, 0, 3, 0], True), ([1, 0, 3, 0], False)]
    write("a.1001.exr", flat(5, 8))
    write("a.1002.exr", flat(2))
    assert shade()[0] == [5, 2, 3, 0]


def test_a_large_udim_set_is_checked_only_where_touched_and_still_sees_changes(shade, write, tmp_path, monkeypatch):
    def values(*numbers):
        v, u = np.divmod(np.array(numbers), 10)
        return shade(READ, name="a.<UDIM>.exr", u=u + 0.5, v=v + 0.5)["A"].round(4).tolist()

    for number in range(1, 20):
        write(f"a.{1001 + number}.exr", flat(number))
    assert values(*range(20)) == list(range(20))
    checked, at = [], File.at
    monkeypatch.setattr(File, "at", lambda path: checked.append(os.path.basename(path)) or at(path))
    assert (values(3, 12), sorted(checked)) == ([3, 12], ["a.1004.exr", "a.1013.exr"])
    write("a.1001.exr", flat(30))
    write("a.1004.exr", flat(40, 8))
    (tmp_path / "a.1013.exr").unlink()
    assert values(0, 3, 12) == [30, 40, 0]


def test_subimages_by_number_and_by_name(shade, tmp_path):
    specs = [oiio.ImageSpec(4, 4, 1, "float") for _ in range(2)]
    output, path = oiio.ImageOutput.create("exr"), str(tmp_path / "parts.exr")
    for spec, name in zip(specs, ("first", "second"), strict=True):
        spec.attribute("oiio:subimagename", name)
    output.open(path, specs)
    output.write_image(flat(1))
    output.open(path, specs[1], "AppendSubimage")
    output.write_image(flat(2))
    output.close()
    body = 'A = texture("parts.exr", u, v, "subimage", k);\nC[0] = texture("parts.exr", u, v, "subimage", "second");'
    out = shade(body, k=np.arange(3), **MIDDLE)
    np.testing.assert_allclose([out["A"], out["C"][:, 0]], [[1, 2, 0], [2, 2, 2]], atol=1e-6)
    assert errors(out) == [(5, 'Could not read texture: parts.exr: it has no subimage "2"')]


def test_colorspace_converts_once_there_is_a_working_space(shade, textures):
    managed = Textures(working_space="lin_rec709")
    textures["grey"] = managed["grey"] = np.full((4, 4, 3), 128, np.uint8)
    body = 'A = texture("grey", u, v, "colorspace", word);'
    assert shade(body, word="srgb_texture", **MIDDLE)["A"] == pytest.approx(128 / 255)
    linear = ((128 / 255 + 0.055) / 1.055) ** 2.4
    assert shade(body, managed, word="srgb_texture", **MIDDLE)["A"] == pytest.approx(linear, abs=2e-4)
    for unknown in ("sRBG", "half a character \udcc3"):
        assert unknown in errors(shade(body, managed, word=unknown, **MIDDLE))[0][1]


def test_colorspace_converts_to_the_renderers_space_and_on_the_command_line(engine, tmp_path, capsys):
    file = (tmp_path / "red.exr").as_posix()
    write_image(file, [[[1, 0, 0]]])
    lookup = f'result = texture("{file}", u, v, "wrap", "clamp", "colorspace", "lin_rec709");'
    shader = bs.compile(f"shader s(output color result = 0) {{ {lookup} }}")
    out = shader.shade(bs.Batch(1), renderer=bs.Renderer(color_space="ACEScg"), engine=engine)
    np.testing.assert_allclose(out["result"], [[0.6131, 0.0702, 0.0206]], atol=1e-4)
    command = ["shade", "--engine", engine, "--print", "--expr", lookup.replace("lin_rec709", "acescg")]
    for flags, printed in ([], "1 0 0"), (["--color-space", "Rec709"], "1.705"):
        assert main([*command, *flags]) == 0
        assert f"result : {printed}" in capsys.readouterr().out


def test_options_that_the_glue_cannot_be_given_are_named(engine):
    glue = bs.Glue()
    glue.texture("ramp")(lambda point, s, t: (s, t, 0, 1))
    shader = bs.compile('shader s(output color c = 0) { c = texture("ramp", u, v, "sblur", 1, "width", 1); }')
    (warning,) = bs.Group(shader.layer(), glue=glue).shade(bs.Batch.grid(2, 2), engine=engine).log
    assert warning.kind == "warning" and '"sblur" is ignored' in warning.text


@pytest.mark.parametrize("damage", ["absent", "empty", "garbage", "folder", "cut short"])
def test_a_bad_file_is_reported_once_and_other_points_are_shaded(shade, textures, write, speckle, tmp_path, damage):
    textures["good"], path = flat(0.5), tmp_path / "bad.png"
    if damage == "folder":
        path.mkdir()
    elif damage == "cut short":
        os.truncate(write(path.name, speckle(200, 200, 3)), 50_000)
    elif damage != "absent":
        path.write_text("" if damage == "empty" else "not an image")
    out = shade(
        'A = texture(name, u, v, "fill", 9);', name=np.array(["bad.png", "good"] * 40), u=np.full(80, 0.5), v=0.5
    )
    np.testing.assert_allclose(out["A"], [9, 0.5] * 40, atol=1e-6)
    [(line, text)] = errors(out)
    assert line == 5
    assert "bad.png" in text


def test_an_error_that_quotes_bytes_which_are_not_utf8_is_reported(shade, write, tmp_path):
    path = tmp_path / write("bad.exr", flat(1))
    path.write_bytes(path.read_bytes().replace(b"chlist", b"chlis\xff"))
    [(_, text)] = errors(shade(READ, name="bad.exr"))
    assert "chlis\ufffd" in text


def test_metadata_of_an_unknown_type_is_passed_over(shade, write, tmp_path):
    path = tmp_path / write("odd.exr", flat(1), oiio.MakeTxTexture)
    path.write_bytes(path.read_bytes().replace(b"textureformat\0string", b"textureformat\0strong"))
    assert shade(READ, name="odd.exr")["A"] == pytest.approx(1)


def test_a_number_too_long_for_a_square_is_no_member_of_a_set(shade, textures):
    textures["u0v0"], textures[f"u{'9' * 5000}v0"] = flat(1), flat(2)
    assert shade(READ, name="<u><v>")["A"] == pytest.approx(1)


def test_decoding_a_large_image_yields_to_the_timeout(engine, textures):
    textures["vast"] = np.broadcast_to(np.uint8(1), (1 << 20, 1 << 14))
    shader = bs.compile('shader s(output float A = 0) { A = texture("vast", u, v, 1, 0, 0, 1); }')
    with pytest.raises(bs.ShadeError, match="timeout"):
        shader.shade(bs.Batch(u=[0.5]), engine=engine, renderer=bs.Renderer(textures=textures), timeout=0.3)


def test_missingcolor_stands_in_silently(shade):
    body = 'C = texture("nowhere.tx", u, v, "missingcolor", color(1, 2, 3), "missingalpha", x, "alpha", A);'
    out = shade(body, x=0.75)
    assert (out["C"].tolist(), out["A"].tolist(), errors(out)) == ([[1, 2, 3]], [0.75], [])


def test_errormessage_explains_a_failure_once(shade, textures):
    textures["good"] = flat(1)
    out = shade('A = texture(name, u, v, "errormessage", text);', name=np.array(["good", "bad", "bad"]), u=np.zeros(3))
    assert out["text"].tolist() == ["", "Could not open file: bad: No such file or directory", "unknown"]
    assert not errors(out)


def test_an_unknown_option_is_reported_and_passed_over(shade, textures):
    textures["good"] = flat(1)
    out = shade('A = texture("good", u, v, "blurr", 0.5);', **MIDDLE)
    assert out["A"] == pytest.approx(1)
    assert "did you mean 'blur'" in errors(out)[0][1]


def test_a_later_call_sees_a_changed_file_or_array(shade, textures, write):
    assert errors(shade(READ, name="image.exr"))
    for side in (4, 5):
        write("image.exr", flat(side, side))
        assert shade(READ, name="image.exr")["A"] == pytest.approx(side)
    textures["image.exr"] = pixels = flat(1)
    assert shade(READ, name="image.exr")["A"] == pytest.approx(1)
    pixels *= 2
    textures.invalidate()
    assert shade(READ, name="image.exr")["A"] == pytest.approx(2)
    del textures["image.exr"]
    assert shade(READ, name="image.exr")["A"] == pytest.approx(5)


def test_textures_in_use_can_be_pickled(shade, textures):
    textures["array"] = flat(3)
    shade(READ, name="array")
    assert shade(READ, pickle.loads(pickle.dumps(textures)), name="array")["A"] == pytest.approx(3)


@pytest.mark.parametrize(
    "value", ["a.png", np.zeros(3), np.zeros((0, 4)), np.zeros((2, 2, 2, 2)), [[1, 2], [3]], [[1j]]]
)
def test_what_is_no_image_is_refused(value):
    with pytest.raises(InputError, match="a texture must be"):
        Textures()["name"] = value


@pytest.mark.parametrize("settings", [{"budget": 1000}, {"budget": "1G"}, {"search_paths": [3]}, {"working_space": 1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Textures(**settings)


def test_texture_does_not_read_a_volume(shade, textures):
    textures["smoke"] = Volume(np.ones((2, 2, 2)))
    assert "texture3d" in errors(shade(READ, name="smoke"))[0][1]


def test_information_of_each_type(shade, write):
    pixels = np.dstack([np.tile([0, 1], (6, 4)), np.ones((6, 8)), np.zeros((6, 8))]).astype(np.float32)
    write("image.exr", pixels, Artist="me", frame=12)
    body = """int size[2];
        ok = gettextureinfo("image.exr", "resolution", size) + gettextureinfo("image.exr", "averagecolor", C);
        ok += gettextureinfo("image.exr", "artist", text) + gettextureinfo("image.exr", "frame", A);
        ok += 10 * gettextureinfo("image.exr", "artist", A) + 100 * size[0] + 1000 * size[1];"""
    out = shade(body)
    assert [out[key].tolist() for key in ("ok", "C", "text", "A")] == [[6804], [[0.5, 1, 0]], ["me"], [12]]


def test_information_about_a_udim_set_needs_agreement_or_a_place(shade, textures):
    textures["t.1001"], textures["t.1002"] = flat(0, 4, 3), flat(0, 8, 3)
    body = """int size[2] = {0, 0};
        C[0] = gettextureinfo("t.<UDIM>", "resolution", size);
        gettextureinfo("t.<UDIM>", "channels", ok);
        gettextureinfo("t.<UDIM>", u, v, "resolution", size);
        A = size[0];"""
    out = shade(body, u=np.array([0.5, 1.5, 2.5]))
    assert (out["C"][:, 0].tolist(), out["ok"].tolist(), out["A"].tolist()) == ([0] * 3, [3] * 3, [4, 8, 0])


def test_only_exists_may_be_asked_of_a_missing_file(shade):
    body = "ok = 5; A = gettextureinfo(name, word, ok);"
    out = shade(body, name="nowhere", word=np.array(["exists", "channels"]), u=np.zeros(2))
    assert (out["A"].tolist(), out["ok"].tolist(), len(errors(out))) == ([1, 0], [0, 5], 1)


def test_environment_does_not_read_the_faces_of_a_cube(shade, write):
    write("cube.tif", flat(1), textureformat="CubeFace Environment")
    assert "a cube's faces" in errors(shade('A = environment("cube.tif", vector(1));'))[0][1]
