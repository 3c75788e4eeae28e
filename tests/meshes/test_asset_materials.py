import math
import re
from pathlib import Path

import pytest
from asset_samples import MTL, OSL_NETWORK, PREVIEW, SQUARE, Gltf, from_srgb, inputs_at, write_png, write_usd
from numpy.testing import assert_allclose
from pictures import in_scratch_folder  # noqa: F401

import batchshade as bs
from batchshade.cli import main

# The top row, and then the bottom one.
QUADRANTS = [[[200, 100, 50], [50, 200, 100]], [[100, 50, 200], [255, 51, 102]]]
NEAREST = {"magFilter": 9728}
DOCUMENT = """<materialx version="1.39">
  <constant name="tint" type="color3"><input name="value" type="color3" value="0.5, 0.5, 0.5" /></constant>
  <UsdPreviewSurface name="surface" type="surfaceshader">
    <input name="diffuseColor" type="color3" nodename="tint" />
    <input name="roughness" type="float" value="0.75" />
  </UsdPreviewSurface>
  <surfacematerial name="clay" type="material">
    <input name="surfaceshader" type="surfaceshader" nodename="surface" />
  </surfacematerial>
</materialx>"""


def check(found, **expected):
    for name, value in expected.items():
        assert_allclose(found[name], value, atol=2e-3, err_msg=name)


def test_gltf_multiplies_factors_embedded_images_and_vertex_colours(engine):
    file = Gltf(materials=[{"name": "other"}, look := {"name": 'a "look" #1', "alphaMode": "BLEND"}])
    file.primitive["material"], file.attributes["COLOR_0"] = 1, file.accessor(SQUARE)
    image = file.texture(QUADRANTS, **NEAREST)
    look["pbrMetallicRoughness"] = {
        "baseColorFactor": [1, 0.5, 1, 0.5],
        "baseColorTexture": image,
        "metallicRoughnessTexture": image,
        "roughnessFactor": 0.5,
    }
    look["occlusionTexture"] = image | {"strength": 0.5}
    look["normalTexture"] = file.texture([[[204, 128, 204]]]) | {"scale": 0.75}
    look["extensions"] = {"KHR_materials_clearcoat": {"clearcoatFactor": 0.5, "clearcoatTexture": image}}
    material = bs.load(file.write(), material='a "look" #1')
    check(
        inputs_at(material, engine, 0.25, 0.75, color_0=bs.Typed("float[4]", [1, 1, 0.5, 0.5])),
        base_color=from_srgb([200, 100, 50]) * (1, 0.5, 0.5),
        alpha=0.25,
        alpha_mode=2,
        metallic=50 / 255,
        roughness=50 / 255,
        occlusion=(1 + 200 / 255) / 2,
        clearcoat=100 / 255,
        normal=(0.6, 0.005, 0.8),
    )


def test_a_gltf_texture_is_scaled_then_turned_then_moved(engine):
    """glTF's (u, v) = (0.125, 0.75) is scaled to (0.25, 0.75), turned to (0.75, -0.25), and moved to (0.75, 0.75)."""
    file = Gltf(materials=[look := {"emissiveFactor": [1, 1, 1]}])
    change = {"scale": [2, 1], "rotation": math.pi / 2, "offset": [0, 1]}
    image = file.texture(QUADRANTS, wrapS=33071, wrapT=33071, **NEAREST)
    look["emissiveTexture"] = image | {"extensions": {"KHR_texture_transform": change}}
    material = bs.load(file.write())
    check(inputs_at(material, engine, 0.125, 0.25), emissive=from_srgb(QUADRANTS[1][1]))
    check(inputs_at(material, engine, 0.375, 0.75), emissive=from_srgb(QUADRANTS[0][0]))


def test_what_a_gltf_material_lacks_is_named():
    file = Gltf(materials=[{"name": "wax", "extensions": {"KHR_materials_diffuse_transmission": {}}}]).write()
    with pytest.warns(UserWarning, match=r"the material 'wax': the extension KHR_materials_diffuse_trans"):
        assert bs.load(file).name == "wax"
    with pytest.raises(bs.InputError, match=r"'a\.gltf' has no material 'wux'; did you mean 'wax'"):
        bs.load("a.gltf#wux")
    with pytest.raises(bs.InputError, match="it requires KHR_texture_basisu"):
        bs.load(Gltf(materials=[{}], extensionsRequired=["KHR_texture_basisu"]).write())


@pytest.mark.parametrize(("space", "color"), [("auto", from_srgb([50, 200, 100])), ("raw", [0.196, 0.784, 0.392])])
def test_a_usd_preview_surface_from_a_package(usd_in_process, engine, space, color):
    from pxr import UsdUtils

    Path("maps").mkdir()
    write_png("maps/a.png", QUADRANTS)
    write_usd(PREVIEW.replace('"repeat"', f'"repeat"\ntoken inputs:sourceColorSpace = "{space}"'))
    package = f"{space} {engine}.usdz"
    assert UsdUtils.CreateNewUsdzPackage("a.usda", package)
    Path("maps/a.png").unlink()
    material = bs.load(package, material="/look")
    check(inputs_at(material, engine, 0.25, 0.75), diffuseColor=color, roughness=0.25, opacity=1)
    check(inputs_at(material, engine, 0.25, 1.75), diffuseColor=0)  # wrapT is black unless it is given


def test_a_usd_texture_with_no_coordinates_reads_its_corner(usd_in_process, engine):
    Path("maps").mkdir()
    write_png("maps/a.png", QUADRANTS)
    with pytest.warns(UserWarning, match="nothing is connected to the 'st' of image"):
        material = bs.load(write_usd(re.sub(r".*inputs:(st\.|wrapS).*", "", PREVIEW)))
    check(inputs_at(material, engine, 0.75, 0.75), diffuseColor=from_srgb(QUADRANTS[1][0]))


def test_a_stage_refers_to_a_materialx_document_and_overrides_it(usd_in_process, engine):
    Path("clay.mtlx").write_text(DOCUMENT)
    asset = bs.Asset(
        write_usd("""def "plain" (references = @clay.mtlx@</MaterialX/Materials/clay>) {}
        def "edited" (references = @clay.mtlx@</MaterialX/Materials/clay>) {
            float inputs:metallic = 1
            over "tint" {
                color3f inputs:value = (1, 0, 0)
            }
        }""")
    )
    check(inputs_at(asset.material("plain"), engine), diffuseColor=0.5, roughness=0.75, metallic=0)
    check(inputs_at(asset.material("edited"), engine), diffuseColor=(1, 0, 0), roughness=0.75, metallic=1)


def test_a_materialx_network_comes_before_a_preview_one(usd_in_process, engine):
    network = """token outputs:mtlx:surface.connect = </look/look.outputs:out>
    def Shader "look" {
        uniform token info:id = "ND_UsdPreviewSurface_surfaceshader"
        color3f inputs:diffuseColor.connect = </look/sum.outputs:out>
        float inputs:wobble = 1
    }
    def Shader "sum" {
        uniform token info:id = "ND_add_float"
        float inputs:in1.connect = </look.inputs:rough>
        float inputs:in2 = 0.5
    }
    """
    with pytest.warns(UserWarning, match="/look/look has no input 'wobble'"):
        material = bs.load(write_usd(PREVIEW.replace("{", "{\n" + network, 1)))
    check(inputs_at(material, engine), diffuseColor=0.75)


def test_a_network_of_osl_shaders_is_a_group(usd_in_process, engine):
    Path("tint.osl").write_text("shader tint(color given = 0, output color result = 0) { result = given * u; }")
    group = bs.load(write_usd(OSL_NETWORK))
    assert group.shade(bs.Batch(1, u=4), engine=engine)["half"].tolist() == [[2, 4, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PREVIEW.replace('"UsdTransform2d"', '"UsdTransform"'), "/look/graph/moved is a 'UsdTransform', which is no"),
        (PREVIEW.replace("uvs.outputs:result", "image.outputs:r"), "form a cycle"),
        (PREVIEW.replace("outputs:a>", "outputs:alpha>"), "/look/graph/image has no output 'alpha'"),
        (PREVIEW.replace("token outputs:surface", "token outputs:ri:surface"), "OSL surface, only ri:surface"),
        (
            PREVIEW.replace('"UsdPrimvarReader_float2"', '"run.py"').replace('"UsdPreviewSurface"', '"run.py"'),
            "'run.py' is not an OSL shader",
        ),
    ],
    ids=lambda each: each[-16:],
)
def test_a_usd_materials_fault_is_named(usd_in_process, text, message):
    with pytest.raises(bs.InputError, match=f"the material 'look' of 'a.usda': .*{message}"):
        bs.load(write_usd(text))


def test_an_obj_files_library(engine):
    Path("maps").mkdir()
    write_png("maps/a b.png", QUADRANTS)
    Path("my looks.mtl").write_text(MTL)
    Path("a.obj").write_text("mtllib my looks.mtl\n")
    found = inputs_at(bs.load("a.obj#Material #25"), engine, 0.125, 0.75)
    check(found, base_color=from_srgb([50, 200, 100]) * (0.5, 0.25, 1), roughness=0.5, alpha=0.75, metallic=0)


def test_commands_take_an_assets_material(capsys):
    Gltf(materials=[{"name": "red", "pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}}]).write()
    assert main(["shade", "a.gltf#red", "-o", "out_base_color", "null", "--print"]) == 0
    assert "out_base_color : 1 0 0" in capsys.readouterr().out


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs/assets.md").read_text()
    for name, text in re.findall(r"```text (\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(text)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert main(re.search(r"```sh\nbatchshade (.*)", page)[1].split()) == 0 and list(Path("maps").glob("*base_color*"))
