"""Damaged documents get a clear error."""

import re
import tempfile
import warnings
from pathlib import Path

import fuzzing
import mutation

import batchshade as bs
from batchshade.frontend.materialx.definitions import standard_definitions

BODIES = [
    """<image name="map" type="color3" colorspace="srgb_texture">
    <input name="file" type="filename" value="[kind].png" />
    <input name="uaddressmode" type="string" value="clamp" />
    </image>
    <token name="kind" type="string" value="wood" />
    <geominfo name="g"><geomprop name="udimset" type="stringarray" value="1001, 1002" /></geominfo>
    <surface_unlit name="s" type="surfaceshader">
    <input name="emission_color" type="color3" nodename="map" />
    <input name="opacity" type="float" value="0.5" />
    </surface_unlit>
    <surfacematerial name="m" type="material">
    <input name="surfaceshader" type="surfaceshader" nodename="s" />
    </surfacematerial>""",
    """<nodegraph name="g">
    <input name="gain" type="float" value="2" unittype="distance" unit="inch" />
    <texcoord name="uv" type="vector2" />
    <separate2 name="parts" type="multioutput"><input name="in" type="vector2" nodename="uv" /></separate2>
    <multiply name="a" type="float">
    <input name="in1" type="float" nodename="parts" output="outx" />
    <input name="in2" type="float" interfacename="gain" />
    </multiply>
    <output name="o" type="float" nodename="a" />
    </nodegraph>
    <add name="b" type="float"><input name="in1" type="float" nodegraph="g" output="o" /></add>
    <output name="out" type="float" nodename="b" />""",
    """<nodedef name="ND_mine" node="mine">
    <input name="x" type="float" value="1" />
    <input name="n" type="vector3" defaultgeomprop="Nworld" />
    <output name="out" type="float" />
    </nodedef>
    <nodegraph name="NG_mine" nodedef="ND_mine">
    <sin name="inner" type="float"><input name="in" type="float" interfacename="x" /></sin>
    <output name="out" type="float" nodename="inner" />
    </nodegraph>
    <xi:include href="other.mtlx" />
    <mine name="a" type="float"><input name="x" type="float" nodename="shared" /></mine>""",
    """<typedef name="pair"><member name="a" type="float" value="1" /><member name="b" type="color3" /></typedef>
    <nodedef name="ND_first" node="first"><input name="p" type="pair" value="{2; 1, 0, 0}" />
    <output name="out" type="integer" default="1" /></nodedef>
    <implementation name="IM_first" nodedef="ND_first" sourcecode="int({{p}}.a)" />
    <first name="n" type="integer"><input name="disable" type="boolean" value="false" /></first>
    <geompropdef name="uv1" type="vector2" geomprop="texcoord" index="1" />
    <geompropvalue name="st" type="vector2"><input name="geomprop" type="string" value="uv1" /></geompropvalue>
    <extract name="x" type="float">
    <input name="in" type="vector2" nodename="st" channels="yx" /><input name="index" type="integer" value="1" />
    </extract>
    <blur name="b" type="float">
    <input name="in" type="float" nodename="x" /><input name="size" type="float" nodename="n" />
    </blur>""",
]
_ATTRIBUTE = r' \w+=".*?"'
_ODD_VALUES = ["", "é", "a b", "&quot;", "&#10;", "g/a", "1, 2", "true", "shader", "BSDF", "matrix44", "floatarray"]


def document(body):
    return f'<materialx version="1.39" colorspace="lin_rec709" fileprefix="maps/">\n{body}\n</materialx>\n'


def mutate(random, texts):
    """Most changes keep it XML, and give an attribute another value, remove it, or add one from elsewhere."""
    if random.random() < 0.25:
        return mutation.mutate(random, texts)
    text = random.choice(texts)

    def changed(old):
        name = old.partition("=")[0]
        values = re.findall(rf'{random.choice([name, "name"])}="(.*?)"', random.choice([text, "".join(texts)]))
        odd = random.choice([*_ODD_VALUES, random.choice(mutation.EDGE_NUMBERS)])
        added = random.choice(re.findall(_ATTRIBUTE, "".join(texts)))
        return random.choice([*[f'{name}="{random.choice(values or [""])}"'] * 3, f'{name}="{odd}"', "", old + added])

    for _ in range(random.choice([1, 1, 2, 3])):
        text = mutation.replace_match(random, _ATTRIBUTE, text, changed)
    return text


def load(text):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        Path(folder, "other.mtlx").write_text(document('<constant name="shared" type="float" />'))
        Path(folder, "a.mtlx").write_text(text, encoding="utf-8")
        bs.load(Path(folder, "a.mtlx"))


standard_definitions()  # once, and not in each process that follows a crash
MTLX = fuzzing.Target([*map(document, BODIES)], load, mutate, cpu_seconds=10)


def test_damaged_documents():
    for sample in MTLX.samples:
        load(sample)
    fuzzing.check(MTLX, 60)
