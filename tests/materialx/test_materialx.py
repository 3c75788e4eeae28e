import os
from pathlib import Path

import numpy as np
import pytest
from pictures import in_scratch_folder, read_image, run_examples, srgb, write_image  # noqa: F401

import batchshade as bs
from batchshade.cli import main

IMAGE = '<image name="map" type="color3"><input name="file" type="filename" value="{}" {} /></image>'
FROM_MAP = '<input name="base_color" type="color3" nodename="map" />'
GREY = '<input name="base_color" type="color3" value="0.5, 0.5, 0.5" {} />'


def material(inputs="", name="m", model="standard_surface"):
    return f"""<{model} name="{name}_surface" type="surfaceshader">{inputs}</{model}>
<surfacematerial name="{name}" type="material">
<input name="surfaceshader" type="surfaceshader" nodename="{name}_surface" /></surfacematerial>"""


def document(body, attributes="", file="a.mtlx"):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(f'<?xml version="1.0"?>\n<materialx version="1.39" {attributes}>\n{body}\n</materialx>\n')
    return file


def base_color(file, u=(0.5,), v=(0.5,), **options):
    return bs.load(file).shade(bs.Batch(u=u, v=v), outputs="out_base_color", **options)["out_base_color"]


def test_a_material_sets_ci_and_gives_its_inputs(engine):
    inputs = '<input name="diffuseColor" type="color3" value="0.1, 0.2, 0.3" />'
    shader = bs.load(document(material(inputs, model="UsdPreviewSurface")))
    batch = bs.Batch(1, N=(0, 0, 1), dPdu=(1, 0, 0))
    out = bs.Group(shader.layer(m_surface_roughness=0.25)).shade(batch, engine=engine)
    np.testing.assert_allclose(out["out_diffuseColor"], [[0.1, 0.2, 0.3]])
    assert out["out_roughness"].tolist() == [0.25] and len(out["Ci"]) and not out.log


CONSTANT = '<constant name="{}" type="color3"><input name="value" type="color3" value="0.25, 0.5, 1" /></constant>'
DOUBLED = """<multiply name="{}" type="color3"><input name="in1" type="color3" value="0.125, 0.25, 0.5" />
<input name="in2" type="float" value="2" /></multiply>"""


@pytest.mark.parametrize("name", ["plain", "out", "color", "MATERIAL", "textureresource", "Ci", "2nd", "studio:wood"])
def test_names_that_osl_would_refuse_or_mistake_change_no_value(name):
    def output(name, node):
        return f'<output name="{name}" type="color3" nodename="{node}" />'

    def surface(name, surface, node):
        connected = f'<input name="diffuseColor" type="color3" nodename="{node}" />'
        return DOUBLED.format(node) + material(connected, name, "UsdPreviewSurface").replace(f"{name}_surface", surface)

    for body, result, shader_name in (
        (CONSTANT.format(name), "out", name),
        (CONSTANT.format("c") + output(name, "c"), "out", name),
        (f'<nodegraph name="g">{DOUBLED.format(name)}{output("o", name)}</nodegraph>', "out", "o"),
        (surface(name, "s", "c"), "out_diffuseColor", name),
        (surface("m", name, "c"), "out_diffuseColor", "m"),
        (surface("m", "s", name), "out_diffuseColor", "m"),
    ):
        shader = bs.load(document(body))
        assert shader.name == shader_name.replace(":", "_")
        assert shader.shade(bs.Batch(1), outputs=result)[result].tolist() == [[0.25, 0.5, 1]], body


def test_images_are_found_from_the_document_with_v_running_up():
    file = document(
        IMAGE.format("[kind].exr", "") + '<token name="kind" type="string" value="wood" />' + material(FROM_MAP),
        'fileprefix="maps/"',
        "déco dir/a.MTLX",
    )
    os.mkdir("déco dir/maps")
    write_image("déco dir/maps/wood.exr", np.repeat([[[1, 0, 0]], [[0, 1, 0]]], 4, axis=0))
    assert base_color(file, (0.5, 0.5), (0.75, 0.25)).tolist() == [[1, 0, 0], [0, 1, 0]]


def test_an_included_documents_images_are_found_from_its_own_folder():
    document(IMAGE.format("b.exr", "") + material(FROM_MAP), file="library/b.mtlx")
    write_image("library/b.exr", np.full((2, 2, 3), 0.25))
    assert base_color(document('<xi:include href="library/b.mtlx" />')).tolist() == [[0.25] * 3]


def test_colour_spaces_are_converted_to_linear_rec709():
    write_image("a.exr", np.full((2, 2, 3), srgb(0.2)))
    file = document(IMAGE.format("a.exr", 'colorspace="srgb_texture"') + material(FROM_MAP))
    np.testing.assert_allclose(base_color(file), 0.2, atol=1e-3)
    file = document(material(GREY.format("")), 'colorspace="g22_rec709"')
    np.testing.assert_allclose(base_color(file), 0.5**2.2, atol=1e-4)
    file = document(IMAGE.format("a.exr", 'colorspace="Utility - sRGB - Texture"') + material(FROM_MAP))
    np.testing.assert_allclose(base_color(file), 0.2, atol=1e-3)
    with pytest.warns(UserWarning, match="no conversion from the colour space 'mine'"):
        assert base_color(document(material(GREY.format('colorspace="mine"')))).tolist() == [[0.5] * 3]


def test_a_bare_surface_shader_sets_ci_whatever_is_wrong_elsewhere():
    file = document('<unknown name="x" type="float" /><UsdPreviewSurface name="s" type="surfaceshader" />')
    assert len(bs.load(file + "#s").shade(bs.Batch.grid(1, 1))["Ci"])


def test_a_udim_set_bakes_to_the_images_that_it_was_made_of():
    random = np.random.default_rng(0)
    images = {udim: np.float32(random.random((4, 4, 3))) for udim in (1001, 1002, 1012)}
    for udim, pixels in images.items():
        write_image(f"a.{udim}.exr", pixels)
    udims = '<geominfo name="g"><geomprop name="udimset" type="stringarray" value="1001, 1002, 1012" /></geominfo>'
    baked = bs.bake(document(IMAGE.format("a.<UDIM>.exr", "") + udims + material(FROM_MAP)), "out", 4, format="exr")
    assert [file.name for file in baked.files["base_color"]] == [f"m_base_color.{udim}.exr" for udim in images]
    for file, pixels in zip(baked.files["base_color"], images.values(), strict=True):
        np.testing.assert_allclose(read_image(file), pixels, atol=1e-5)


def test_a_normal_map_on_a_mesh_bakes_back_to_tangent_space():
    nodes = '<normalmap name="n" type="vector3"><input name="in" type="vector3" value="0.74, 0.8, 0.82" /></normalmap>'
    file = document(nodes + material('<input name="normal" type="vector3" nodename="n" />'))
    mesh = bs.Mesh([[0, 0, 0], [0, 2, 0], [0, 0, 3]], [[0, 0], [1, 0], [0, 1]])
    np.testing.assert_allclose(
        read_image(*bs.bake(file, "out", 4, mesh=mesh).files["normal"])[3, 0],
        np.array([0.74, 0.8, 0.82]) * 255,
        atol=0.51,
    )


def test_displacement_is_baked_along_the_normal():
    nodes = '<displacement name="d" type="displacementshader"><input name="displacement" type="float" value="0.25" />'
    connected = '<input name="displacementshader" type="displacementshader" nodename="d" /></surfacematerial>'
    file = document(nodes + "</displacement>" + material().replace("</surfacematerial>", connected))
    assert np.abs(read_image(*bs.bake(file, "out", 1, format="exr").files["displacement"])).max() == 0.25


def test_each_of_several_materials_can_be_named_and_all_are_baked(capsys):
    document(material(GREY.format(""), "grey") + material('<input name="metalness" type="float" value="1" />', "steel"))
    assert bs.load("a.mtlx#steel").name == "steel"
    with pytest.warns(UserWarning, match=r"using 'grey'; write a\.mtlx#NAME for one of steel"):
        assert bs.load("a.mtlx").name == "grey"
    with pytest.raises(bs.InputError, match="did you mean 'steel'"):
        bs.load("a.mtlx#stele")
    assert main(["bake", "a.mtlx", "-o", "out", "--res", "2"]) == 0
    assert sorted(os.listdir("out")) == ["grey_base_color.png", "steel_metalness.png"]
    assert main(["shade", "a.mtlx#steel", "--print", "-o", "out_metalness", "null"]) == 0
    assert "out_metalness : 1" in capsys.readouterr().out
    assert main(["compile", "-embed-source", "a.mtlx#steel"]) == 0 and bs.load("steel.oso").name == "steel"


def test_a_document_with_no_material_gives_its_output():
    file = document("""<nodegraph name="g"><texcoord name="uv" type="vector2" /><ramplr name="r" type="float">
        <input name="valuer" type="float" value="4" /></ramplr>
        <output name="o" type="float" nodename="r" /></nodegraph>""")
    assert bs.load(file).shade(bs.Batch(u=[0.25]))["out"].tolist() == [1]


def test_a_missing_image_is_a_warning_and_its_name_stays_text():
    name = "a&quot;; error(&quot;code&quot;); //.png"
    with pytest.warns(UserWarning, match="cannot find the image") as caught:
        shader = bs.load(document(IMAGE.format(name, "") + material(FROM_MAP)))
    assert (caught[0].filename, caught[0].lineno) == ("a.mtlx", 3)
    assert shader.params["map_file"].default == name.replace("&quot;", '"')


def test_a_file_saved_on_windows_reads_the_same():
    text = Path(document(material(GREY.format("")) + "<!-- café -->")).read_text()
    Path("a.mtlx").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").strip().encode("latin-1"))
    assert base_color("a.mtlx").tolist() == [[0.5] * 3]


ADD = '<add name="{}" type="color3"><input name="in1" type="color3" nodename="{}" /></add>'
RECURSIVE = """<nodedef name="ND_again" node="again"><output name="out" type="color3" /></nodedef>
<nodegraph name="NG_again" nodedef="ND_again"><again name="inner" type="color3" />
<output name="out" type="color3" nodename="inner" /></nodegraph><again name="map" type="color3" />"""


def nested(depth):
    each = """<nodedef name="ND_{0}" node="{0}"><output name="out" type="float" /></nodedef>
    <nodegraph name="NG_{0}" nodedef="ND_{0}"><{1} name="i" type="float" />
    <output name="out" type="float" nodename="i" /></nodegraph>"""
    kinds = [f"kind{level}" for level in range(depth)]
    return '<kind0 name="top" type="float" />' + "".join(map(each.format, kinds, [*kinds[1:], "constant"]))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<a>\n</b>", r"a\.mtlx:4: error: XML parse error"),
        ("", "has no material"),
        (material(FROM_MAP), r"a\.mtlx:3: error: 'base_color' names 'map', which does not exist"),
        (material(GREY.format("").replace("0.5,", "grey,")), r"a\.mtlx:3: error: .* is not a color3"),
        ('\n<imag name="map" type="color3" />' + material(FROM_MAP), r"a\.mtlx:4: error: .*did you mean 'image'"),
        (ADD.format("map", "b") + ADD.format("b", "map") + material(FROM_MAP), "form a cycle"),
        (RECURSIVE + material(FROM_MAP), "form a cycle"),
        (nested(5000), "nest more than 100 deep"),
        ('<xi:include href="a.mtlx" />', "includes itself"),
        ('<xi:include href="b.mtlx" />', r"cannot read 'b\.mtlx'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_document_is_refused_with_its_cause(body, message):
    with pytest.raises(bs.Error, match=message):
        bs.load(document(body))


def test_the_manuals_examples_run():
    run_examples("materialx.md")
