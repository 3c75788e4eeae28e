"""Damaged scene files. One that is accepted must render."""

import functools
import html
import re
import tempfile
import warnings
from pathlib import Path

import fuzzing
import mutation
import numpy as np
from mesh_samples import HOUSE, OBJ, with_extreme_numbers

import batchshade as bs
from batchshade.ir import oso
from batchshade.render import Tracer, load_scene

SHADERS = {
    "paint": """surface paint(color tint = 0.5, float glow = 0, string label = "", output color out = 0) {
        int id = 0;
        getattribute("id", id);
        out = tint;
        Ci = glow * emission() + color(tint + 1e-9 * (id + u + Dx(v) + dPdu + P)) * diffuse(N);
    }""",
    "swell": "displacement swell(float by = 0) { P += by * by * by * N; }",
}
SCENES = [
    """<?xml version="1.0" encoding="UTF-8"?>
<World>
  <!-- as group text -->
  <Camera eye="0.0, 1.0, 4.0" look_at="0.0, 1.0, 0.0" up="0.0 1.0 0.0" fov="60.0" />
  <Option max_bounces="int 3" rr_depth="2" />
  <ShaderGroup name="stone" is_light="yes">
    float gone 1; param color tint 0.5 0.5 0.5; <!-- a
    note --> float glow 1.0 [[int interactive=1]]; string label "a;&amp;b";
    shader paint one;&#10;shader paint two; connect one.out two.tint;
  </ShaderGroup>
  <Background resolution="32" />
  <Sphere center="1.0, 1.0, 0.0" radius="0.5" />
  <Quad corner="-2.0, 0.0, -2.0" edge_x="4.0, 0.0, 0.0" edge_y="0.0, 0.0, 4.0" />
  <Model filename="a.obj" />
</World>""",
    """<World>
  <Camera eye="0.0 0.0 3.0" dir="0.0 0.0 -1.0" />
  <ShaderGroup name="lamp" is_light="1">
    <Parameter tint="color 0.5 0.5 0.5" glow="float 2.0" label="word" />
    <Shader name="paint" layer="a" type="surface" /><Shader name="paint" layer="b" />
    <ConnectShaders srclayer="a" srcparam="out" dstlayer="b" dstparam="tint" />
  </ShaderGroup>
  <Background resolution="32" />
  <Sphere center="0.0,2.0,0.0" radius="1.0" />
  <Quad corner="0.0,0.0,-1.0" edge_x="1.0,0.0,0.0" edge_y="0.0,1.0,0.0" />
  <Attributes id="int 3" weights="float[2] 1 2" />
  <ShaderGroup name="ball"><![CDATA[shader paint one;]]></ShaderGroup>
  <ShaderGroup name="ball" type="displacement" commands="float by 0.5; shader swell one" />
  <Sphere center="0.0,0.0,0.0" radius="1.0" resolution="3" />
  <Quad corner="0.0,0.0,1.0" edge_x="1.0,0.0,0.0" edge_y="0.0,1.0,0.0" resolution="2" />
</World>""",
]


@functools.cache
def compiled_shaders():
    return {f"{name}.oso": oso.write(bs.compile(code).program) for name, code in SHADERS.items()}


def load(data, model=OBJ):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        for name, text in (compiled_shaders() | {"a.obj": model}).items():
            Path(folder, name).write_text(text)
        Path(folder, "scene.xml").write_bytes(data)
        return load_scene(Path(folder, "scene.xml"))


def render(data, model=OBJ):
    scene = load(data, model)
    with warnings.catch_warnings(action="error"):
        assert np.isfinite(Tracer(scene, width=6, height=4, engine="interp", threads=1).render().pixels).all()


def render_with_model(text):
    scene, _, model = text.partition("\0")
    render(scene.encode(), model)


def damaged(random, samples):
    """Most often inside a value or a group's text, so that the XML stays well-formed."""
    if random.random() < 0.4:
        return mutation.mutate(random, samples)
    text = random.choice(samples).decode()
    for _ in range(random.choice([1, 1, 2, 3])):
        values = list(VALUE.finditer(text))
        old = random.choices(values, [len(each[0]) ** 0.5 for each in values])[0]
        new = mutation.mutate(random, [html.unescape(each[0]) for each in [old] * 5 + [random.choice(values)]])
        text = text[: old.start()] + html.escape(new).replace("\r", "&#13;") + text[old.end() :]
    return text.encode()


VALUE = re.compile(r'(?<==")[^"]+|(?<=>)[^<>]*;[^<>]*')
SAMPLES = [each.encode() for each in SCENES]
LOADED = fuzzing.Target(SAMPLES, load, damaged)
# The first of each kind of scene compiles its stages.
RENDERED = fuzzing.Target(SAMPLES, render, damaged, 60)
EXTREME = fuzzing.Target([f"{each}\0{HOUSE}" for each in SCENES], render_with_model, with_extreme_numbers, 60)


def test_fuzzed_scene_files():
    fuzzing.check(LOADED, 400)


def test_scenes_with_extreme_numbers_render():
    fuzzing.check(EXTREME, 25)


def test_the_samples_are_sound():
    assert [len(load(each).shapes) for each in SAMPLES] == [3, 4]
