"""Bakes to a GLB and to a MaterialX document. What is expected of glTF is from its specification."""

import json
import struct
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
from pictures import centres, in_scratch_folder, read_image  # noqa: F401
from shading import shader

import batchshade as bs
from batchshade.assets.images import open_image
from batchshade.assets.mesh_files import load_mesh
from batchshade.cli import main
from batchshade.render import Film, Tile

SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)], float)
WALL = bs.Mesh(np.column_stack([np.zeros(6), SQUARE]), SQUARE)
U, V = np.meshgrid(centres(4), centres(4)[::-1])
NODES = """<texcoord name="uv" type="vector2" />
<extract name="u" type="float"><input name="in" type="vector2" nodename="uv" /></extract>
<convert name="grey" type="color3"><input name="in" type="float" nodename="u" /></convert>
<add name="over_one" type="float"><input name="in1" type="float" nodename="u" />
  <input name="in2" type="float" value="1" /></add>
<combine3 name="tilt" type="vector3"><input name="in1" type="float" nodename="u" />
  <input name="in2" type="float" value="0.5" /><input name="in3" type="float" value="1" /></combine3>
<normalmap name="bumps" type="vector3"><input name="in" type="vector3" nodename="tilt" /></normalmap>"""
TYPES = {"u": "float", "over_one": "float", "grey": "color3", "tilt": "vector3", "bumps": "vector3"}


def material(model, name="look", **inputs):
    """An input is one of the nodes above, or numbers."""

    def port(key, value):
        if isinstance(value, str):
            return f'<input name="{key}" type="{TYPES[value]}" nodename="{value}" />'
        type_ = {tuple: "color3", float: "float", int: "integer"}[type(value)]
        return f'<input name="{key}" type="{type_}" value="{str(value).strip("()")}" />'

    ports = "".join(map(port, inputs, inputs.values()))
    return f"""<{model} name="{name}_surface" type="surfaceshader">{ports}</{model}>
    <surfacematerial name="{name}" type="material">
    <input name="surfaceshader" type="surfaceshader" nodename="{name}_surface" /></surfacematerial>"""


def document(*materials):
    Path("a.mtlx").write_text(
        f'<materialx version="1.39" colorspace="lin_rec709">{NODES}{"".join(materials)}</materialx>'
    )
    return "a.mtlx"


class Glb:
    def __init__(self, file):
        data = Path(file).read_bytes()
        magic, version, length, text = struct.unpack_from("<4sIII", data)
        assert (magic, version, length, text % 4) == (b"glTF", 2, len(data), 0)
        self.json, self.binary = json.loads(data[20 : 20 + text]), data[28 + text :]
        self.material = self.json["materials"][0]
        self.core = self.material["pbrMetallicRoughness"]

    def view(self, number):
        view = self.json["bufferViews"][number]
        return self.binary[view["byteOffset"] :][: view["byteLength"]]

    def attribute(self, name, primitive=0):
        accessor = self.json["accessors"][self.json["meshes"][0]["primitives"][primitive]["attributes"][name]]
        return np.frombuffer(self.view(accessor["bufferView"]), "<f4").reshape(accessor["count"], -1)

    def texture(self, reference):
        image = self.json["images"][self.json["textures"][reference["index"]]["source"]]
        Path("inside.png").write_bytes(self.view(image["bufferView"]))
        return open_image("inside.png", as_stored=True).read_image("float")


def glb_of(source, mesh=WALL, **settings):
    baked = bs.bake(source, "out.glb", 4, mesh=mesh, **settings)
    assert baked.files == {"glb": [Path("out.glb")]} and not list(Path().glob(".*"))
    return Glb("out.glb"), baked.warnings


def srgb(linear):
    return 1.055 * linear ** (1 / 2.4) - 0.055


def close(got, expected):
    np.testing.assert_allclose(got, np.broadcast_to(expected, np.shape(got)), atol=0.6 / 255)


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (
            "standard_surface",
            {"base_color": "grey", "opacity": "grey", "specular_roughness": "u", "metalness": 0.25, "normal": "bumps"},
        ),
        (
            "open_pbr_surface",
            {"base_color": "grey", "geometry_opacity": "u", "specular_roughness": "u", "base_metalness": 0.25}
            | {"geometry_normal": "bumps"},
        ),
        (
            "gltf_pbr",
            {
                "base_color": "grey",
                "alpha": "u",
                "alpha_mode": 2,
                "roughness": "u",
                "metallic": 0.25,
                "normal": "bumps",
            },
        ),
    ],
)
def test_each_model_gives_the_same_maps(engine, model, inputs):
    glb, warnings = glb_of(document(material(model, **inputs)), engine=engine)
    assert not warnings and glb.material["alphaMode"] == "BLEND" and "extensions" not in glb.material
    assert (glb.core["baseColorFactor"], glb.core["roughnessFactor"], glb.core["metallicFactor"]) == ([1] * 4, 1, 0.25)
    close(glb.texture(glb.core["baseColorTexture"]), np.dstack([srgb(U)] * 3 + [U]))
    close(glb.texture(glb.core["metallicRoughnessTexture"])[..., 1:], np.dstack([U, 1 + 0 * U]))
    close(glb.texture(glb.material["normalTexture"])[..., 0], 0.5 + (U - 0.5) / np.hypot(2 * U - 1, 1))


def test_constants_are_factors_and_what_is_lost_is_named(engine):
    inputs = {"base": 0.5, "base_color": (1.0, 0.5, 0.0), "emission": 8.0, "emission_color": (0.5, 0.25, 0.0)}
    unused = {"subsurface_scale": 3.0, "coat_IOR": 2.0}
    source = document(
        material("standard_surface", **inputs, **unused, specular_anisotropy="u", specular_IOR="over_one")
    )
    glb, (lost, mean) = glb_of(source, engine=engine)
    assert "images" not in glb.json and "alphaMode" not in glb.material
    assert glb.core["baseColorFactor"] == [0.5, 0.25, 0, 1] and glb.material["emissiveFactor"] == [1, 0.5, 0]
    assert glb.material["extensions"] == {
        "KHR_materials_emissive_strength": {"emissiveStrength": 4},
        "KHR_materials_ior": {"ior": 1.5},
    }
    assert glb.json["extensionsUsed"] == sorted(glb.material["extensions"])
    assert "place for 'specular_anisotropy', so" in lost and "'ior' varies" in mean


def test_a_usd_cutout_is_a_mask(engine):
    source = document(material("UsdPreviewSurface", opacity="u", opacityThreshold=0.3, occlusion="u", normal="tilt"))
    glb, _ = glb_of(source, engine=engine)
    assert (glb.material["alphaMode"], glb.material["alphaCutoff"]) == ("MASK", 0.3)
    assert glb.core["baseColorFactor"] == [0.18, 0.18, 0.18, 1] and "metallicRoughnessTexture" not in glb.core
    close(glb.texture(glb.core["baseColorTexture"]), np.dstack([1 + 0 * U] * 3 + [U]))
    close(glb.texture(glb.material["occlusionTexture"])[..., 0], U)
    close(glb.texture(glb.material["normalTexture"])[..., 0], 0.5 + 0.5 * U / np.sqrt(U**2 + 1.25))


def test_a_shaders_outputs_are_matched_by_name(engine):
    outputs = "output color Albedo = 0, output float AO = 0, output color emissive = 0, output normal normal_out = 0"
    body = "Albedo = 0.5; AO = v; emissive = 8 * u; normal_out = N; height = u;"
    glb, (lost,) = glb_of(shader(body, f"{outputs}, output float height = 0"), engine=engine)
    assert glb.core == {"baseColorFactor": [0.5, 0.5, 0.5, 1], "metallicFactor": 0} and "'height'" in lost
    assert "normalTexture" not in glb.material
    assert glb.material["extensions"]["KHR_materials_emissive_strength"] == {"emissiveStrength": 7}
    close(glb.texture(glb.material["emissiveTexture"])[..., 0], srgb(8 * U / 7))
    close(glb.texture(glb.material["occlusionTexture"])[..., 0], V)


def test_a_shader_becomes_a_gltf_pbr_in_a_document(engine):
    source = shader(
        "roughness = u; normal_map = color(0.8, 0.5, 0.9);", "output float roughness = 0, output color normal_map = 0"
    )
    (file,) = bs.bake(source, "out.mtlx", 4, engine=engine, name="3 walls").files["mtlx"]
    maps = bs.bake(f"{file}#_3_walls", "maps", 4, format="exr").files
    assert set(maps) == {"metallic", "roughness", "normal"}
    close(read_image(maps["normal"][0]), (0.6, 0, 0.8))


def test_a_usd_meshs_units_and_up_axis_become_gltfs():
    pytest.importorskip("pxr")
    Path("a.usda").write_text("""#usda 1.0
    (upAxis = "Z"; metersPerUnit = 0.01)
    def Mesh "spike" {
        point3f[] points = [(0, 0, 0), (100, 0, 0), (0, 0, 300)]
        int[] faceVertexCounts = [3]
        int[] faceVertexIndices = [0, 1, 2]
        uniform token subdivisionScheme = "none"
        texCoord2f[] primvars:st = [(0, 0), (1, 0), (0, 1)] (interpolation = "vertex")
    }""")
    glb_of(shader("Cout = u;", "output color Cout = 0"), "a.usda")
    close(load_mesh("out.glb").vertices, [(0, 0, 0), (1, 0, 0), (0, 3, 0)])


@pytest.mark.parametrize("side", [1, -1])
def test_the_mesh_is_welded_and_has_its_frame_with_v_down(side):
    mesh = bs.Mesh(WALL.vertices, SQUARE * (side, 1) + (side < 0, 0))
    glb, _ = glb_of(shader("Cout = u;", "output color Cout = 0"), mesh)
    positions = glb.attribute("POSITION")
    assert len(positions) == 4 and glb.json["accessors"][0]["max"] == [0, 1, 1]
    assert (glb.attribute("NORMAL") == (1, 0, 0)).all() and (glb.attribute("TANGENT") == (0, side, 0, side)).all()
    assert np.array_equal(glb.attribute("TEXCOORD_0")[:, 1], 1 - positions[:, 2])


def test_each_udim_square_has_a_material_and_uvs_that_straddle_repeat():
    ramp = shader("Cout = u / 2;", "output color Cout = 0")
    glb, _ = glb_of(ramp, bs.Mesh(np.vstack([WALL.vertices] * 2), np.vstack([SQUARE, SQUARE + np.array([1, 1])])))
    second = glb.json["materials"][1]
    assert second["name"] == "test_1012" and set(glb.attribute("TEXCOORD_0", 1).ravel()) == {0, 1}
    close(glb.texture(second["pbrMetallicRoughness"]["baseColorTexture"])[..., 0], srgb((U + 1) / 2))
    glb, _ = glb_of(ramp, bs.Mesh(WALL.vertices, SQUARE + 0.5))
    assert len(glb.json["materials"]) == 1 and glb.json["samplers"][0]["wrapS"] == 10497
    _, (crossing,) = glb_of(ramp, bs.Mesh(WALL.vertices, SQUARE * 1.2), uv_layout="udim")
    assert "2 triangles cross the edge of a square" in crossing


def test_texels_that_nothing_covers_do_not_make_a_surface_transparent():
    source = shader("alpha = u < 2; roughness = u;", "output float alpha = 0, output float roughness = 0")
    glb, _ = glb_of(source, bs.Mesh(WALL.vertices, SQUARE / 2), padding=0)
    assert "alphaMode" not in glb.material
    close(glb.texture(glb.core["metallicRoughnessTexture"])[0, :, 1], 0.25)


def test_colours_are_written_in_rec709_from_any_working_space(engine):
    wide = np.array([0.3, 0.2, 0.1], np.float32)
    processor = oiio.ImageBufAlgo.colorconvert(oiio.ImageBuf(wide[None, None]), "ACEScg", "lin_rec709")
    expected, renderer = processor.get_pixels()[0, 0], bs.Renderer(color_space="ACEScg")
    source = shader("Cout = color(0.3, 0.2, 0.1);", "output color Cout = 0")
    close(glb_of(source, renderer=renderer, engine=engine)[0].core["baseColorFactor"][:3], expected)
    png, exr = (bs.bake(source, "o", 1, format=each, renderer=renderer).files["Cout"][0] for each in ("png", "exr"))
    close(read_image(png)[0, 0] / 255, srgb(expected))
    close(read_image(exr)[0, 0], wide)
    assert oiio.ImageBuf(str(exr)).spec().getattribute("oiio:ColorSpace") == "lin_ap1_scene"


def test_shade_and_a_film_label_floats_with_the_working_space():
    Path("s.osl").write_text("shader s(output color C = 0, output float x = 0) { C = u; x = v; }")
    assert main(["shade", "s.osl", "--color-space", "ACEScg", "-o", "C", "C.exr", "-o", "x", "x.exr"]) == 0
    wide, film = np.array([[[0.3, 0.2, 0.1]]], np.float32), Film(Tile(0, 0, 1, 1), "ACEScg")
    film.sums[:] = wide
    film.save("film.exr")
    film.save("film.png")
    labels = [oiio.ImageBuf(f"{name}.exr").spec().getattribute("oiio:ColorSpace") for name in ("C", "film", "x")]
    assert labels == ["lin_ap1_scene", "lin_ap1_scene", "data"]
    expected = oiio.ImageBufAlgo.colorconvert(oiio.ImageBuf(wide), "ACEScg", "lin_rec709").get_pixels()
    close(read_image("film.png") / 255, srgb(expected))


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        ("standard_surface", {"base_color": "grey", "opacity": "grey", "coat_IOR": "over_one", "normal": "bumps"}),
        ("UsdPreviewSurface", {"diffuseColor": (0.1, 0.2, 0.3), "normal": "tilt", "useSpecularWorkflow": 1}),
    ],
)
def test_a_baked_document_gives_the_same_inputs(engine, model, inputs):
    source = document(material(model, **inputs))
    written = bs.bake(source, "baked/b&c.mtlx", 4, mesh=WALL, engine=engine, depth="uint16")
    assert set(written.files) == {"mtlx", *(name for name, value in inputs.items() if isinstance(value, str))}
    before, after = (
        bs.bake(each, folder, 4, format="exr", mesh=WALL).files
        for each, folder in ((source, "before"), (written.files["mtlx"][0], "after"))
    )
    assert set(before) == set(after) == set(inputs)
    for name in inputs:  # a lookup is filtered, which leaves a ramp as it is only away from its ends
        np.testing.assert_allclose(*(read_image(each[name][0])[:, 1:3] for each in (after, before)), atol=0.03)


def test_the_command_writes_a_file_for_each_material_and_bakes_an_asset_on_itself(capsys):
    document(material("gltf_pbr", "red", base_color=(1.0, 0.0, 0.0)), material("gltf_pbr", "ramp", roughness="u"))
    assert main(["bake", "a.mtlx", "-o", "out.glb", "--res", "4", "-q"]) == 0
    assert capsys.readouterr().out == "Wrote out_red.glb\nWrote out_ramp.glb\n"
    bs.bake("a.mtlx#red", "wall.glb", 4, mesh=WALL)
    assert main(["bake", "wall.glb", "-o", "again.glb", "--res", "4", "-q"]) == 0
    assert Path("again.glb").read_bytes() == Path("wall.glb").read_bytes()


@pytest.mark.parametrize(
    ("output", "settings", "message"),
    [
        ("a.mtlx", {}, "is the source"),
        ("b<UDIM>.mtlx", {}, "cannot name images"),
        ("b.glb", {"format": "exr"}, "format must be png"),
        ("b.glb", {"outputs": ["roughness"]}, "outputs does not apply to 'b.glb'"),
        ("b.mtlx", {"v_axis": "down"}, "v_axis does not apply"),
        ("b.glb", {"mesh": bs.Mesh(WALL.vertices, SQUARE / 100)}, "cover no texel"),
        ("b.glb", {"source": shader("", "output float wear = 0")}, "no output that is named like an input"),
    ],
)
def test_what_cannot_be_written_is_refused(output, settings, message):
    with pytest.raises(bs.InputError, match=message):
        bs.bake(**{"source": document(material("gltf_pbr")), "folder": output, "res": 4} | settings)
    assert [path.name for path in Path().glob("[!.]*") if path.suffix in (".glb", ".mtlx")] == ["a.mtlx"]
