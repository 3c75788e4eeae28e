from pathlib import Path

import numpy as np
import OpenImageIO
import pytest
from materialx_documents import load, node, shade, text_of
from numpy.testing import assert_allclose
from pictures import in_scratch_folder, read_image, srgb, write_image  # noqa: F401

import batchshade as bs
from batchshade.cli import main

COLOR = (0.6, 0.3, 0.1)
VALUE = "color3 0.6, 0.3, 0.1"
SRGB = 'colorspace="srgb_texture"'


def by_opencolorio(source, target):
    return OpenImageIO.ImageBufAlgo.colorconvert(
        OpenImageIO.ImageBuf(np.float32([[COLOR]])), source, target
    ).get_pixels()[0]


@pytest.mark.parametrize(
    ("space", "working"),
    [
        ("srgb_tx", "Rec709"),
        ("lin_rec709", "ACEScg"),
        ("Linear Rec.2020", "ACEScg"),
        ("g22_ap1", "Rec709"),
        ("ACEScct", "ACEScg"),
    ],
)
def test_values_and_images_reach_the_working_space(engine, space, working):
    write_image("a.exr", [[COLOR]])
    body = node("image", "map", "color3", file=f'filename a.exr|colorspace="{space}"')
    body += node("add", "both", "color3", in1="color3 @map", in2=f'{VALUE}|colorspace="{space}"')
    expected = by_opencolorio(space, working.replace("Rec709", "lin_rec709"))
    assert_allclose(shade(body, engine, renderer=bs.Renderer(color_space=working)) / 2, expected, rtol=2e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("space", "working"), [("acescg", "ACEScg"), ("lin_rec709", "Rec709"), ("Raw", "ACEScg"), ("none", "ACEScg")]
)
def test_data_and_colours_that_are_in_the_working_space_keep_every_bit(engine, space, working):
    body, renderer = node("constant", "c", "color3", value=VALUE), bs.Renderer(color_space=working)
    assert (shade(body, engine, renderer=renderer, attributes=f'colorspace="{space}"') == np.float32(COLOR)).all()


@pytest.mark.parametrize("type_", ["color3", "filename"])
@pytest.mark.parametrize("places", ["root", "graph", "interface", "node", "input", "root graph interface node input"])
def test_a_space_applies_once_wherever_it_is_declared(type_, places):
    write_image("a.exr", [[COLOR]])
    at = {place: SRGB * (place in places) for place in ("root", "graph", "interface", "node", "input")}
    category, port, value = (
        ("image", "file", "a.exr") if type_ == "filename" else ("constant", "value", "0.6, 0.3, 0.1")
    )
    inner = node(category, "inner", "color3", at["node"], **{port: f'{type_}|interfacename="x" {at["input"]}'})
    body = f"""<nodegraph name="g" {at["graph"]}><input name="x" type="{type_}" value="{value}" {at["interface"]} />
        {inner}<output name="o" type="color3" nodename="inner" /></nodegraph>"""
    assert_allclose(srgb(shade(body, "interp", attributes=at["root"])), [COLOR], atol=1e-5)


def test_an_images_default_is_not_in_the_space_of_its_file():
    with pytest.warns(UserWarning, match="cannot find"):
        assert_allclose(
            shade(node("image", "i", "color3", file=f"filename a.png|{SRGB}", default=VALUE), "interp"), [COLOR]
        )


def test_an_empty_file_name_keeps_its_space_for_a_parameter():
    write_image("a.exr", [[COLOR]])
    group = bs.Group(load(node("image", "i", "color3", file=f"filename|{SRGB}")).layer(i_file="a.exr"))
    assert_allclose(srgb(group.shade(bs.Batch(1))["out"]), [COLOR], atol=1e-5)


@pytest.mark.parametrize("has_interchange", [False, True])
def test_a_studios_configuration_adds_to_materialxs_names(monkeypatch, has_interchange):
    by_opencolorio("srgb_tx", "lin_rec709")  # OpenImageIO keeps the first configuration that it reads
    shade(node("constant", "c", "color3", SRGB, value=VALUE), "interp")
    text = """ocio_profile_version: 2
roles: {default: ours, scene_linear: ours}
displays: {screen: [!<View> {name: plain, colorspace: ours}]}
colorspaces:
  - !<ColorSpace> {name: ours}
  - !<ColorSpace> {name: cubed, to_scene_reference: !<ExponentTransform> {value: [3, 3, 3, 1]}}
"""
    Path("studio.ocio").write_text(text.replace("roles: {", "roles: {" + "aces_interchange: ours, " * has_interchange))
    monkeypatch.setenv("OCIO", "studio.ocio")
    renderer = bs.Renderer(color_space="ACES2065-1" if has_interchange else "Rec709")
    assert_allclose(
        shade(node("constant", "c", "color3", 'colorspace="cubed"', value=VALUE), "interp", renderer=renderer),
        [np.power(COLOR, 3)],
        atol=1e-4,
    )
    assert_allclose(srgb(shade(node("constant", "c", "color3", SRGB, value=VALUE), "interp")), [COLOR], atol=1e-5)


def test_the_command_line_shades_in_acescg_and_draws_in_srgb():
    Path("a.mtlx").write_text(text_of(node("constant", "c", "color3", SRGB, value=VALUE)))
    common = ["shade", "a.mtlx", "--color-space", "ACEScg"]
    assert (
        main([*common, "-o", "out", "a.exr", "-o", "out", "a.png"])
        == main([*common, "--preview", "b.png", "-g", "1", "1"])
        == 0
    )
    assert_allclose(read_image("a.exr")[0], by_opencolorio("srgb_tx", "ACEScg"), atol=1e-4)
    assert_allclose([read_image(file)[0, 0] / 255 for file in ("a.png", "b.png")], [COLOR] * 2, atol=3e-3)
