"""Scenes and models as people write them, and what is said of their faults."""

import os

import pytest

import batchshade as bs
from batchshade.render import load_scene

GROUP = "<ShaderGroup>shader plain one;</ShaderGroup>"
BALL = '<Sphere center="0,0,0" radius="1" />'
SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"


@pytest.mark.parametrize(
    ("elements", "line", "cause"),
    [
        (f'{GROUP}\n<Sphere center="0,0" radius="1" />', 3, "'center' must be 3 finite numbers, not '0,0'"),
        (f'{GROUP}\n<Sphere center="0,0,0" radius="nan" />', 3, "'radius' must be a finite number"),
        (f'{GROUP}\n<Sphere center="0,0,0" radius="-1" />', 3, "radius must be more than 0"),
        (f'{GROUP}\n<Sphere center="0,0,0" />', 3, "<Sphere> needs the attribute 'radius'"),
        (f'{GROUP}<Sphere center="0,0,0" radius="1" resolution="99999" />', 2, "from 2 to 1024"),
        (f'{GROUP}<Quad corner="0,0,0" edge_x="1,0,0" edge_y="2,0,0" />', 2, "the quad has no area"),
        ('\n<Camera dir="0,1,0" />', 3, "not along its 'up'"),
        ('<Camera fov="180" />', 2, "between 1e-09 and 180"),
        ('<Option max_bounces="int -1" />', 2, "'max_bounces' must be a whole number"),
        ('<Camera fov="1e-320" />', 2, "between 1e-09 and 180"),
        (GROUP + '\n<Sphere center="0,0,0" radius="1" resolution="1024" />' * 20, 14, "more triangles than the limit"),
        ("<Background />", 2, "must follow the <ShaderGroup>"),
        ('<Model filename="gone.obj" />', 2, "cannot find the model 'gone.obj'"),
        ("<ShaderGroup>\n<!-- two\nlines -->\nshader absent one;</ShaderGroup>", 5, "cannot find 'absent.oso'"),
        ("<ShaderGroup>\nshader plain one;\nconnect one.a two.b;</ShaderGroup>", 4, "'"),
        ('<ShaderGroup is_light="maybe">shader plain one;</ShaderGroup>', 2, "is_light must be 'yes' or 'no'"),
        ("<ShaderGroup />", 2, "the group has no shader"),
        (f'{GROUP}<Attributes id="int x" />', 2, "'id'"),
        (f'{GROUP}<Attributes all="matrix[1000000] 1" />', 2, "must be written out"),
        (GROUP, 1, "the scene has no <Sphere>"),
        (BALL, 1, "the scene has no <ShaderGroup>"),
        (f"{GROUP}\n<Sphere>", 4, "not well-formed XML"),
    ],
)
def test_a_fault_has_its_file_line_and_cause(world, elements, line, cause):
    with pytest.raises(bs.CompileError) as caught:
        world(elements, plain="")
    (fault,) = caught.value.diagnostics
    assert fault.location.file.endswith("scene.xml") and fault.location.line == line and cause in fault.message


@pytest.mark.parametrize(
    ("doctype", "cause"),
    [
        ('[<!ENTITY e9 "1">]', "DOCTYPE"),
        ('[<!ENTITY e9 SYSTEM "pipe">]', "DOCTYPE"),
        ('[<!ENTITY % outer SYSTEM "pipe"> %outer;]', "DOCTYPE|not well-formed"),
        ('SYSTEM "pipe"', "DOCTYPE|not well-formed"),
        (
            '[<!ENTITY e0 "1">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 20}">' for n in range(9)) + "]",
            "DOCTYPE|entity",
        ),
    ],
    ids=["internal", "external", "parameter", "definition", "exponential"],
)
def test_no_entity_is_expanded_and_no_other_file_opened(tmp_path, monkeypatch, doctype, cause):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")  # opening it would never return
    with pytest.raises(bs.CompileError, match=cause):
        load_scene(f"<!DOCTYPE World {doctype}><World><ShaderGroup>&e9;</ShaderGroup></World>")


def test_what_testrender_passes_over_is_a_warning(world):
    scene = world(
        f'<ShaderGroup>float gone 1; shader plain one;</ShaderGroup>\n<Spere />\n<Camera fv="3" />{BALL}', plain=""
    )
    assert [(each.location.line, each.severity) for each in scene.warnings] == [(line, "warning") for line in (2, 3, 4)]
    assert "no parameter 'gone'" in str(scene.warnings[0]) and "did you mean 'Sphere'" in str(scene.warnings[1])


def test_each_of_many_unknown_parameters_is_passed_over(world):
    scene = world(GROUP.replace("shader p", "float gone 1;&#13;" * 500 + "shader p") + BALL, plain="")
    assert len(scene.warnings) == 500


def test_a_mistyped_type_is_a_warning(world):
    scene = world(GROUP.replace("p>s", 'p type="displacment">s') + BALL, plain="")
    assert "did you mean 'displacement'" in str(*scene.warnings) and scene.shapes[0].material.surface


def test_a_group_may_be_written_as_elements(world, tmp_path):
    (tmp_path / "twice.osl").write_text(
        'shader twice(color x = 0, string s = "", output color y = 0) { y = 2 * x + strlen(s); }'
    )
    scene = world(f"""<ShaderGroup>
        <Parameter x="color 1 2 3" s="word" /><Shader name="twice" layer="a" /><Shader name="twice" layer="b" />
        <ConnectShaders srclayer="a" srcparam="y" dstlayer="b" dstparam="x" />
    </ShaderGroup>{BALL}""")
    assert scene.shapes[0].material.surface.shade(bs.Batch(1))["y"].tolist() == [[12, 16, 20]]


def test_a_models_parts_take_the_groups_named_like_them(world, tmp_path):
    (tmp_path / "parts.obj").write_text(
        SQUARE + "o lid\nf 1 2 3\nusemtl brass\nf 1 3 4\no box\nusemtl other\nf 1 2 4\n"
    )
    groups = "".join(GROUP.replace("p>s", f'p name="{name}">s') for name in ("lid", "brass", "last"))
    scene = world(groups + '<Model filename="parts.obj" />', plain="")
    assert [shape.material.name for shape in scene.shapes] == ["lid", "brass", "last"]


def test_a_models_fault_has_the_lines_of_both_files(world, tmp_path):
    (tmp_path / "bad.obj").write_text(SQUARE + "f 1 2 5")
    with pytest.raises(bs.CompileError, match=r"scene.xml:2: error: .*bad.obj:5: the corner '5' names no vertex"):
        world(GROUP + '<Model filename="bad.obj" />', plain="")
