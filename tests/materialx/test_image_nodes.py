from pathlib import Path

import numpy as np
import OpenImageIO
import pytest
from materialx_documents import FLAT, load, node, shade, write_bytes
from numpy.testing import assert_allclose
from pictures import in_scratch_folder, write_image  # noqa: F401

import batchshade as bs


def image(type_, file, **inputs):
    return node("image", "map", type_, file=f"filename {file}", **inputs)


def along_u(*u):
    return bs.Batch(u=u, v=0.5, **FLAT)


@pytest.mark.parametrize(
    ("type_", "stored", "expected"),
    [
        ("color4", [51, 102, 204, 0], [51, 102, 204, 0]),
        ("color4", [51, 102, 204], [51, 102, 204, 255]),
        ("color4", [51], [51, 51, 51, 255]),
        ("color4", [204, 102], [204, 204, 204, 102]),
        ("vector4", [51], [51, 0, 0, 255]),
        ("float", [204, 0, 0, 102], [204]),
    ],
)
def test_channels_are_the_files_own_and_missing_ones_are_filled(engine, type_, stored, expected):
    write_bytes("a.png", np.tile(stored, (2, 2, 1)))
    assert_allclose(shade(image(type_, "a.png"), engine) * 255, [expected], atol=1e-3)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("periodic", [4, 1]),
        ("repeat", [4, 1]),
        ("clamp", [1, 4]),
        ("mirror", [1, 4]),
        ("constant", [9, 9]),
        ("black", [0, 0]),
    ],
)
def test_each_way_to_wrap(mode, expected):
    write_image("a.exr", [[[1], [2], [3], [4]]])
    body = image("float", "a.exr", uaddressmode=f"string {mode}", default="float 9")
    assert_allclose(shade(body, "interp", along_u(-0.125, 1.125, 0.01, 0.375))[[0, 1, 3], 0], [*expected, 2])


def test_a_constant_border_does_not_darken_the_edge():
    write_image("a.exr", np.ones((2, 2, 1)))
    assert_allclose(shade(image("float", "a.exr", uaddressmode="string constant"), "interp", along_u(0.01)), 1)


def test_closest_gives_one_texel_however_large_the_footprint(engine):
    write_image("a.exr", np.arange(16).reshape(1, 16, 1))
    batch = bs.Batch(u=bs.Dual([5.5 / 16], 0.5, 0), v=bs.Dual(0.5, 0, 0.5))
    assert shade(image("float", "a.exr", filtertype="string closest"), engine, batch).tolist() == [[5]]


def test_a_udim_has_its_own_edges_and_a_hole_gives_the_default(engine):
    write_image("a.1001.exr", [[[0], [1]], [[2], [3]]])
    batch = bs.Batch(u=[0.999, 0.001, 1.5], v=[0.999, 0, 0.5])
    assert_allclose(shade(image("float", "a.<UDIM>.exr", default="float 9"), engine, batch), [[1], [2], [9]])


@pytest.mark.parametrize(("action", "frame"), [("constant", 9), ("clamp", 12), ("periodic", 10), ("mirror", 11)])
def test_frames_beyond_their_range(action, frame):
    for number in (10, 11, 12):
        write_image(f"a.{number:04}.exr", [[[number]]])
    inputs = {"framerange": "string 10-12", "frameoffset": "integer 5", "frameendaction": f"string {action}"}
    body, renderer = (
        image("float", "a.{04frame}.exr", default="float 9", **inputs),
        bs.Renderer(attributes={"frame": 8.0}),
    )
    assert_allclose(shade(body, "interp", renderer=renderer), frame)


def test_a_layer_is_the_channels_that_are_named_after_it():
    buffer = OpenImageIO.ImageBuf(np.float32([[[1, 2, 3, 4, 5, 6]]]))
    buffer.specmod().channelnames = ("R", "G", "B", "dirt.R", "dirt.G", "dirt.B")
    buffer.specmod().alpha_channel = -1
    assert buffer.write("a.exr")
    assert_allclose(shade(image("color4", "a.exr", layer="string dirt"), "interp"), [[4, 5, 6, 1]])
    with pytest.warns(UserWarning, match="has no layer 'rust'"):
        assert_allclose(shade(image("float", "a.exr", layer="string rust", default="float 9"), "interp"), 9)


def test_a_damaged_image_is_named_at_its_node():
    Path("a.png").write_text("no image")
    result = load("\n" + image("float", "a.png", default="float 9")).shade(along_u(0.2, 0.4))
    (error,) = result.log
    assert error.location[:2] == ("a.mtlx", 3) and "a.png" in error.text and result["out"].tolist() == [9, 9]


@pytest.mark.parametrize(("kind", "expected"), [("box", [0, 5 / 18, 1]), ("gaussian", [0, 0.17, 1])])
def test_a_blur_averages_whatever_is_upstream(engine, kind, expected):
    """The second point is 2/9 of the kernel short of a step. A Gaussian's deviation is a quarter of the kernel."""
    body = node("geompropvalue", "st", "vector2", geomprop="string st")
    body += node("extract", "x", "float", in_="vector2 @st")
    body += node("ifgreater", "step", "float", value1="float @x", value2="float 0.5", in1="float 1")
    body += node("blur", "soft", "float", in_="float @step", size="float 0.4", filtertype=f"string {kind}")
    assert_allclose(shade(body, engine, along_u(0.29, 0.5 - 0.4 * 2 / 9, 0.71))[:, 0], expected, atol=0.06)


def test_gltf_nodes_wrap_and_transform_as_gltf_says(engine):
    write_image("a.exr", np.arange(16).reshape(4, 4, 1))
    # In glTF's coordinates, (0.3, 0.1) is scaled to (0.6, 0.1), turned to (0.1, -0.6) and moved to (1.35, 0.4).
    inputs = {
        "scale": "vector2 2, 1",
        "rotate": "float 90",
        "offset": "vector2 1.25, 1",
        "uaddressmode": "string clamp",
    }
    body = node("gltf_colorimage", "map", "multioutput", file="filename a.exr", filtertype="string closest", **inputs)
    result = load(body).shade(bs.Batch(u=[0.3], v=[0.9]), engine=engine)
    assert result["outcolor"].tolist() == [[7, 7, 7]] and result["outa"].tolist() == [1]


def test_a_film_is_thickest_where_its_texture_is_one():
    write_image("a.exr", np.full((1, 1, 3), 0.75))
    assert_allclose(shade(node("gltf_iridescence_thickness", "film", "float", file="filename a.exr"), "interp"), 325)


@pytest.mark.parametrize(("space", "expected"), [("raw", 0.2), ("sRGB", 0.0331), ("auto", 0.0331)])
def test_a_usd_texture_has_a_source_colour_space_and_then_scale_and_bias(space, expected):
    write_bytes("a.png", np.full((1, 1, 3), 51))
    inputs = {"sourceColorSpace": f"string {space}", "scale": "color4 2, 2, 2, 2", "bias": "color4 1, 1, 1, 1"}
    result = load(node("UsdUVTexture", "map", "multioutput", file="filename a.png", **inputs)).shade(along_u(0.5))
    assert_allclose([result["g"], result["a"]], [[2 * expected + 1], [3]], atol=1e-4)


@pytest.mark.parametrize(
    "inputs",
    [{"file": "filename a.png", "sourceColorSpace": "string raw"}, {"file": 'filename|interfacename="map"'}],
    ids=["source", "interface"],
)
def test_the_scale_and_bias_of_a_raw_texture_are_no_colours(engine, inputs):
    write_bytes("a.png", np.full((1, 1, 3), 51))
    texture = node("UsdUVTexture", "t", "multioutput", scale="color4 2, -2, 2, 1", bias="color4 -1, 1, -1, 0", **inputs)
    body = f"""<nodegraph name="g"><input name="map" type="filename" value="a.png" colorspace="raw" />
        {texture}<output name="o" type="color3" nodename="t" output="rgb" /></nodegraph>"""
    normal = shade(body, engine, name="g/o", attributes='colorspace="acescg"')
    assert_allclose(normal, [[-0.6, 0.6, -0.6]], atol=1e-5)
