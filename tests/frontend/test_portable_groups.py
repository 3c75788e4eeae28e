"""Groups that mix the languages, are saved, or are pickled."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import batchshade as bs
from batchshade.cli import main
from batchshade.lib import Output, color, u

HERE = Path(__file__).parent
SCENES = HERE.parents[1] / "scenes"
BATCH = bs.Batch(u=[0, 0.5, 1], N=(0, 0, 1), userdata={"bias": np.array([1.0, 2.0, 3.0])})
SHORT_OF_VALUES = ["OpenShadingLanguage 1.00", "shader a", "param float[1000000] x", "code ___main___", "end"]


def mixed(**options):
    @bs.shader
    def ramp(knots: list[float] = (0,), limit: float = 0, out: Output[color] = 0):
        out = min(u * knots[-1], limit), 1, 2  # noqa: F841

    gain = bs.compile(
        "shader gain(color c = 0, float by = 1, float bias = 0, output color d = 0) { d = c * by + bias; }"
    )
    paint = bs.compile('surface paint(float x = 0; string name = "") { Ci = name == "é" ? Cs + x : 0; }', "paint.sl")
    first = ramp.layer("first", knots=[1, 2, 4], limit=np.inf)
    second = gain.layer("second", c=first["out"], by=bs.Interactive(2), bias=bs.Interpolated())
    return bs.Group(paint.layer("third", Cs=second["d"], x=first["out"][2], name="é"), name="mixed", **options)


def expected(by):
    return [[4 * u * by + bias + 2, by + bias + 2, 2 * by + bias + 2] for u, bias in ((0, 1), (0.5, 2), (1, 3))]


def test_one_group_mixes_the_three_languages(engine):
    assert mixed().shade(BATCH, engine=engine)["Ci"].tolist() == expected(2)


def test_a_constant_folds_through_all_three_languages():
    @bs.shader
    def switch(on: float = 0) -> float:
        return on * 2

    relay = bs.compile("surface relay(float x = 0; output float y = 0) { y = x + 1; }", "relay.sl")
    last = bs.compile("shader last(float y = 0, output float out = 0) { out = y == 1 ? 7.0 : noise(P); }")

    def inputs(on):
        group = bs.Group(last.layer(y=relay.layer(x=switch.layer(on=on)["result"])["y"]))
        return [binding.service.name for binding in group.variant(None).bindings]

    assert "P" in inputs(1) and "P" not in inputs(0)


def test_an_rsl_colour_can_feed_an_osl_closure():
    glow = bs.compile("surface glow(color c = 0) { Ci = c * emission(); }")
    paint = bs.compile("surface paint() { Ci = 3; }", "paint.sl")
    assert bs.Group(glow.layer(c=paint.layer()["Ci"])).shade(bs.Batch(1))["Ci"]["emission"].weight.tolist() == [[3] * 3]


def test_granite_is_the_same_image_in_each_language(engine):
    files = ("shaders/granite.osl", "shaders/granite.py", "rsl/granite.sl")
    batch = bs.Batch.grid(48, 48, center=True)
    osl, python, rsl = (bs.load(SCENES / file).shade(batch, outputs="Cout", engine=engine)["Cout"] for file in files)
    assert osl.std() > 0.1 and np.array_equal(python, osl)
    np.testing.assert_allclose(rsl, osl, atol=1e-5)  # RSL's noise is from 0 to 1, which rounds differently


def test_a_saved_group_keeps_its_values_and_options(tmp_path, engine):
    group = mixed(lazy=False, width=4, checks=bs.Checks(nan=True))
    group["second.by"] = 3
    group.save(tmp_path / "a.bsgroup")
    loaded = bs.load(tmp_path / "a.bsgroup")
    assert loaded.shade(BATCH, engine=engine)["Ci"].tolist() == expected(3)
    loaded.save(tmp_path / "b.bsgroup")
    first, second = (json.loads((tmp_path / f"{name}.bsgroup").read_text(), parse_constant=int) for name in "ab")
    assert first | {"shaders": 0} == second | {"shaders": 0} and first["options"]["width"] == 4
    loaded["second.by"] = 5
    assert loaded.shade(BATCH, engine=engine)["Ci"].tolist() == expected(5)


def test_a_file_of_version_1_always_opens(engine):
    """Never write this file again: it stands for those that users have."""
    assert bs.load(HERE / "version_1.bsgroup").shade(BATCH, engine=engine)["Ci"].tolist() == expected(2)


def test_a_saved_group_stands_for_group_text(capsys):
    assert main(["shade", "--group", str(HERE / "version_1.bsgroup"), "-o", "Ci", "null", "--print"]) == 0
    assert "Ci : 6 4 6" in capsys.readouterr().out


def test_a_group_and_a_shader_pickle_after_they_have_run(engine):
    group, shader = mixed(), bs.compile("shader a(output float out = 3) {}")
    group["second.by"] = 3
    group.shade(BATCH, engine=engine), shader.shade(BATCH, engine=engine)
    group, shader = pickle.loads(pickle.dumps((group, shader)))
    assert group.shade(BATCH, engine=engine)["Ci"].tolist() == expected(3)
    assert shader.shade(BATCH, engine=engine)["out"].tolist() == [3] * 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "format version 2, and this batchshade reads version 1"),
        ("batchshade group", "other", "not a group that batchshade saved"),
        ('"name": "mixed",', '"name": "mixed"', r"bad.bsgroup:5:2: error: this saved group is damaged"),
        ('"shader": 2', '"shader": -1', "it has no shader -1"),
        ('"lazy": true', '"lazy": []', "'lazy' must be true or false"),
        ('"diverged"', '"sometimes"', "policy must be"),
        ('"limit": {', '"limits": {', "has no parameter 'limits'"),
        ('"inf"', "{}", "cannot take"),
        ('"inf"', "[" * 100_000, "nests too deeply"),
        ('"shaders": [', '"shaders": [' + f"{json.dumps(SHORT_OF_VALUES)}," * 3000, "lack the values"),
        (r"\tmul\t", r"\tsystem\t", r"\(shader 0\):\d+: error: unknown instruction 'system'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_damaged_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "bad.bsgroup").write_text((HERE / "version_1.bsgroup").read_text().replace(old, new))
    with pytest.raises(bs.CompileError, match=message):
        bs.load(tmp_path / "bad.bsgroup")


def test_a_group_is_not_saved_under_a_name_that_would_be_run(tmp_path):
    with pytest.raises(bs.InputError, match="would be loaded as a shader"):
        mixed().save(tmp_path / "group.py")
