"""Names, versions, other programs' habits, and the nodes that we implement ourselves."""

from pathlib import Path

import numpy as np
import pytest
from materialx_documents import FLAT, load, node, shade, text_of
from numpy.testing import assert_allclose
from pictures import in_scratch_folder  # noqa: F401

import batchshade as bs


def graph(name, value, inner="c"):
    constant = node("constant", inner, "float", value=f"float {value}")
    return f'<nodegraph name="{name}">{constant}<output name="o" type="float" nodename="{inner}" /></nodegraph>'


def custom(implementation, inputs='<input name="x" type="float" value="3" />'):
    return (
        f'<nodedef name="ND_mine" node="mine">{inputs}<output name="out" type="float" /></nodedef>\n{implementation}\n'
    )


def test_nodes_of_one_name_stay_apart_and_each_has_a_parameter(engine):
    body = graph("a", 5) + graph("NG_bump_vector3", 2)
    body += node("subtract", "mx", "float", in1='float|nodegraph="a"', in2='float|nodegraph="NG_bump_vector3"')
    assert shade(body, engine, name="mx").tolist() == [[3]]
    changed = bs.Group(load(body, "mx").layer(c_value=9, NG_bump_vector3_c_value=1))
    assert changed.shade(bs.Batch(1), engine=engine)["out"].tolist() == [8]


def test_a_parameter_hides_no_function_or_macro():
    body = custom(
        '<implementation name="i" nodedef="ND_mine" sourcecode="{{PI}} * M_PI" />',
        '<input name="PI" type="float" value="2" />',
    )
    assert_allclose(shade(body + node("mine", "M", "float"), "interp"), 2 * np.pi)


def test_a_documents_own_node_does_not_change_the_librarys_graphs():
    body = custom('<implementation name="i" nodedef="ND_mine" sourcecode="100.0" />').replace('"mine"', '"absval"')
    body += node("absval", "own", "float") + node("safepower", "p", "float", in1="float -2", in2="float 2")
    assert shade(body + node("add", "sum", "float", in1="float @own", in2="float @p"), "interp").tolist() == [[96]]


def test_included_files_keep_their_own_nodes():
    for name, value in (("b", 1), ("c", 2)):
        Path(f"{name}.mtlx").write_text(
            text_of(graph("g", value) + node("dot", name, "float", in_='float|nodegraph="g"'))
        )
    body = '<xi:include href="b.mtlx" /><xi:include href="c.mtlx" />' + graph("g", 4)
    body += node("combine3", "all", "vector3", in1="float @b", in2="float @c", in3='float|nodegraph="g"')
    assert shade(body, "interp", name="all").tolist() == [[1, 2, 4]]


TRANSLATION = "matrix44 1,0,0,0, 0,1,0,0, 0,0,1,0, 10,20,30,1"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (node("rotate2d", "n", "vector2", in_="vector2 1, 0", amount="float 90"), [0, 1]),
        (node("rotate3d", "n", "vector3", in_="vector3 1, 0, 2", amount="float 90", axis="vector3 0, 0, 1"), [0, 1, 2]),
        (
            node(
                "UsdTransform2d",
                "n",
                "vector2",
                in_="vector2 1, 0",
                rotation="float 90",
                scale="vector2 2, 3",
                translation="vector2 5, 0",
            ),
            [5, 2],
        ),
        (node("rotate2d", "n", "vector2", in_="vector2 1, 0", amount='float 3.14159265|unit="radian"'), [-1, 0]),
        (node("transformmatrix", "n", "vector3", in_="vector3 1, 2, 3", mat=TRANSLATION), [11, 22, 33]),
        (node("unpremult", "n", "color4", in_="color4 1, 2, 3, 0"), [1, 2, 3, 0]),
        (node("switch", "n", "float", in10="float 7", which="float 25"), [7]),
        (node("maxcomponent", "n", "float", in_="color4 1, 2, 3, 4"), [4]),
        (node("multiply", "n", "float", in1="float 1e-9", in2="float 2e9"), [2]),
        (node("multiply", "n", "float", in1="float 3", in2="float 2", disable="boolean true"), [3]),
        (node("constant", "n", "float", value='float 50|unittype="distance" unit="centimeter"'), [0.5]),
        (
            node(
                "chiang_hair_absorption_from_color",
                "n",
                "vector3",
                color="color3 1, 1, 0.5",
                azimuthal_roughness="float 0",
            ),
            [0, 0, (np.log(0.5) / 5.969) ** 2],
        ),
    ],
    ids=lambda each: each[1:].split()[0] if isinstance(each, str) else "",
)
def test_nodes_give_what_the_specification_says(engine, body, expected):
    assert_allclose(shade(body, engine), [expected], atol=1e-5)


RGBA = node("constant", "c", "color4", value="color4 1, 2, 3, 4")
IN_A_GRAPH = f'<nodegraph name="g">{RGBA}<output name="o" type="color4" nodename="c" /></nodegraph>'
TILTED = {"in_": "vector3 0.5, 0.8, 0.9", "normal": "vector3 0, 0, 1", "space": "string tangent"}


@pytest.mark.parametrize(
    ("version", "body", "expected"),
    [
        (
            "1.38",
            IN_A_GRAPH + node("dot", "n", "vector2", in_='vector2|nodegraph="g" output="o" channels="ab"'),
            [4, 3],
        ),
        ("1.38", RGBA + node("swizzle", "n", "vector3", in_="color4 @c", channels="string wx1"), [4, 1, 1]),
        ("1.38", node("atan2", "n", "float", in1="float 1", in2="float 0"), [np.pi / 2]),
        ("1.38", node("normalmap", "n", "vector3", 'nodedef="ND_normalmap"', **TILTED), [0, 0.6, 0.8]),
        ("1.39", RGBA + node("dot", "n", "color4", in_='color4 @c|output="result" value="0, 0, 0, 0"'), [1, 2, 3, 4]),
        ("1.39", node("multiply", "n", "color3", in1="vector3 1, 2, 3", in2="integer 2"), [2, 4, 6]),
        ("1.39", node("not", "n", "boolean", in_="boolean False"), [1]),
    ],
    ids=["channels", "swizzle", "atan2", "normalmap", "value and connection", "loose types", "capitals"],
)
def test_older_and_looser_documents_mean_what_their_authors_meant(version, body, expected):
    assert_allclose(shade(body, "interp", name="n", version=version), [expected], atol=1e-6)


def test_a_node_inherits_the_inputs_that_it_lacks_in_their_own_colour_space(engine):
    body = node("mix", "a", "color3", 'colorspace="g22_rec709"', fg="color3 0.5, 0.5, 0.5", mix="float 1")
    body += node("mix", "b", "color3", 'inherit="a"', mix="float 0.5")
    body += node("mix", "c", "color3", 'inherit="b"', bg="color3 1, 2, 3")
    assert_allclose(shade(body, engine, name="c"), [(0.5**2.2 + np.array([1, 2, 3])) / 2], atol=1e-4)


@pytest.mark.parametrize(("base", "message"), [("a", "'a' inherits from itself"), ("z", "from 'z', which is no add")])
def test_a_node_must_inherit_from_another_of_its_kind(base, message):
    with pytest.raises(bs.CompileError, match=f"a.mtlx:3.*{message}"):
        load(node("add", "a", "float", 'inherit="b"') + node("add", "b", "float", f'inherit="{base}"'), "a")


def test_a_geometric_property_of_1_38_may_be_a_string(engine):
    body = node("geompropvalue", "s", "string", geomprop="string which")
    body += node("geompropvalue", "n", "float", geomprop="string @s")
    batch = bs.Batch(1, userdata={"which": "age", "age": 7.0})
    assert shade(body, engine, batch, name="n", version="1.38").tolist() == [[7]]


def test_a_token_reaches_a_file_inside_a_custom_node():
    image = node("image", "i", "float", file="filename [kind].png")
    body = custom(
        f'<nodegraph name="NG" nodedef="ND_mine">{image}<output name="out" type="float" nodename="i" /></nodegraph>',
        '<token name="kind" type="string" value="wood" />',
    )
    with pytest.warns(UserWarning, match="cannot find the image 'iron.png'"):
        load(body + '<mine name="m" type="float"><token name="kind" type="string" value="iron" /></mine>')


def closures(body, engine, **inputs):
    return load(body).shade(bs.Batch(1, **FLAT | inputs), outputs="Ci", engine=engine)["Ci"]


@pytest.mark.parametrize(("type_", "ends"), [("float", "float"), ("color3", "float"), ("vector2", "vector2")])
def test_a_range_that_inverts_is_clamped_between_its_ends(engine, type_, ends):
    low, high = (f"{ends} {', '.join([each] * (2 if ends == 'vector2' else 1))}" for each in "10")
    body = node("geompropvalue", "x", "float", geomprop="string x")
    body += node("convert", "c", type_, in_="float @x") if type_ != "float" else node("dot", "c", type_, in_="float @x")
    body += node("range", "n", type_, in_=f"{type_} @c", outlow=low, outhigh=high, doclamp="boolean true")
    batch = bs.Batch(userdata={"x": np.array([-1, 0.25, 2])})
    assert_allclose(shade(body, engine, batch, name="n")[:, 0], [1, 0.75, 0])


def test_a_thin_leaf_passes_on_half_of_its_subsurface_colour(engine):
    inputs = {"subsurface_weight": "float 1", "subsurface_color": "color3 0.2, 0.4, 0.6", "specular_weight": "float 0"}
    body = node("open_pbr_surface", "leaf", "surfaceshader", geometry_thin_walled="boolean true", **inputs)
    made = closures(body, engine)
    while "layer" in made:
        made = made["layer"].base
    lobe = made["translucent_bsdf"]
    assert_allclose(lobe.weight * lobe.albedo, [[0.1, 0.2, 0.3]], atol=1e-6)


def test_closures_keep_their_options(engine):
    body = node("oren_nayar_diffuse_bsdf", "a", "BSDF", energy_compensation="boolean true")
    body += node("sheen_bsdf", "b", "BSDF", mode="string zeltner")
    body += node("conductor_bsdf", "c", "BSDF", thinfilm_thickness='float 0.5|unit="micron"')
    body += node("add", "ab", "BSDF", in1="BSDF @a", in2="BSDF @b") + node(
        "add", "abc", "BSDF", in1="BSDF @ab", in2="BSDF @c"
    )
    made = closures(body, engine)
    assert made["oren_nayar_diffuse_bsdf"].energy_compensation == [1] and made["sheen_bsdf"].mode == [1]
    assert_allclose(made["conductor_bsdf"].thinfilm_thickness, 500)


@pytest.mark.parametrize(("is_thin", "expected"), [("true", "transparent_bsdf"), ("false", "dielectric_bsdf")])
def test_a_thin_wall_does_not_refract(engine, is_thin, expected):
    body = node("dielectric_bsdf", "glass", "BSDF", scatter_mode="string T")
    assert list(
        closures(
            body + node("surface", "s", "surfaceshader", bsdf="BSDF @glass", thin_walled=f"boolean {is_thin}"), engine
        )
    ) == [expected]


@pytest.mark.parametrize(("backfacing", "expected"), [(0, 2), (1, 3)])
def test_the_back_of_a_material_has_its_own_surface(engine, backfacing, expected):
    body = "".join(
        node("surface_unlit", name, "surfaceshader", emission=f"float {x}") for name, x in (("a", 2), ("b", 3))
    )
    body += node(
        "surfacematerial", "m", "material", surfaceshader="surfaceshader @a", backsurfaceshader="surfaceshader @b"
    )
    assert closures(body, engine, backfacing=backfacing)["emission"].weight.tolist() == [[expected] * 3]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (node("add", "n", "float", in3="float 1"), "'add' has no input 'in3'"),
        (
            node("image", "n", "float", filtertype="string best"),
            "'filtertype' takes closest, linear, cubic, not 'best'",
        ),
        (node("constant", "n", "float", value='float 1|unit="ell"'), "the unit 'ell' is not known"),
        (node("conductor_bsdf", "n", "BSDF", retroreflective="boolean true"), "'retroreflective' has no effect"),
        (
            node("gltf_pbr", "n", "surfaceshader", dispersion="float 1", attenuation_color="color3 1, 1, 1"),
            "'dispersion' changes nothing but",
        ),
        (
            node("open_pbr_surface", "n", "surfaceshader", specular_color="color3 1, 0, 0"),
            "'specular_color' sets 'color82'",
        ),
        (node("constant", "n", "vector2", value="vector2 1.5f, 25"), "is read as '1.5, 25'"),
        (node("constant", "n", "float").strip() * 2, "this 'n' is ignored"),
    ],
    ids=lambda each: each[1:12],
)
def test_what_has_no_effect_is_reported_by_name_at_its_line(body, message):
    with pytest.warns(UserWarning, match=message) as caught:
        load("\n" + body)
    assert [(each.filename, each.lineno) for each in caught] == [("a.mtlx", 3)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            custom('<implementation name="i" nodedef="ND_mine" sourcecode="nothing({{x}})" />')
            + node("mine", "n", "float"),
            r"a\.mtlx:4\b.*nothing",
        ),
        (custom("") + node("mine", "n", "float"), r"a\.mtlx:4: error: 'mine' has no implementation"),
        (
            custom('<implementation name="i" nodedef="ND_mine" file="b.osl" function="f" />')
            + node("mine", "n", "float"),
            r"a\.mtlx:3: error: cannot find the source code 'b\.osl'",
        ),
        (
            node("uniform_edf", "e", "EDF") + node("sin", "n", "float", in_="float @e"),
            r"a\.mtlx:3: error: 'in' takes a float, not",
        ),
        (
            node("extract", "n", "float", in_="color3 1, 2, 3", index="integer 3"),
            r"a\.mtlx:2: error: 'index' must be from 0 to 2",
        ),
        (
            node("separate2", "s", "multioutput") + node("sin", "n", "float", in_='float @s|output="outz"'),
            r"a\.mtlx:3: error: 's' has no output 'outz'",
        ),
    ],
    ids=lambda each: each[-12:],
)
def test_an_error_points_into_the_document(body, message):
    with pytest.raises(bs.CompileError, match=message):
        load(body)


def test_source_code_beside_the_document_implements_a_node(engine):
    Path("twice.osl").write_text("void twice(float x, output float y) { y = 2 * x; }")
    body = custom('<implementation name="i" nodedef="ND_mine" target="genosl" file="twice.osl" function="twice" />')
    assert shade(body + node("mine", "n", "float"), engine).tolist() == [[6]]
