import json
import subprocess
import sys
from pathlib import Path

import pytest

from batchshade import frontend
from batchshade.cli import main

SOURCE = """
#include "scale.h"
struct Span { float low; int steps[2]; };
surface demo [[ string help = "Two\\nlines" ]] (
    float gain = SCALE [[ float range[2] = {0, 0.5} ]], color tints[] = {1, {0.1, 0, 2}}, string name = "a",
    Span span = {u, {3}}, output closure color out = 0)
{
    int lossy = gain;
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inc").mkdir()
    Path("inc/scale.h").write_text("#ifndef SCALE\n#define SCALE 2\n#endif")
    Path("source.osl").write_text(SOURCE)


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def test_compile_names_the_file_after_the_shader_and_warns(run):
    out, err = run("compile -Iinc source.osl")
    assert out == "Compiled source.osl -> demo.oso\n"
    assert err.startswith("source.osl:8:9: warning: ")
    assert frontend.load("demo.oso").parameters["gain"].values == (2.0,)


@pytest.mark.parametrize(("flags", "gain"), [("-DSCALE=3*2", 6), ("--D SCALE", 1), ("-DSCALE=5 -USCALE", 2)])
def test_defines(run, flags, gain):
    assert run(f"compile --q -I inc -O2 --embed-source {flags} --o out.oso source.osl") == ("", "")
    assert frontend.load("out.oso").parameters["gain"].values == (gain,)


def test_preprocessed_text_compiles_to_the_same_lines(run):
    Path("flat.osl").write_text(run("compile -Iinc -E source.osl").out)
    assert run("compile flat.osl").err.startswith("source.osl:8:")


def test_makefile_rules(run):
    assert run("compile -Iinc -MM source.osl").out == "source.oso: source.osl \\\n  inc/scale.h\n"
    assert not Path("demo.oso").exists()
    run("compile -Iinc -MD -MFrule.d -MT all source.osl")
    assert Path("rule.d").read_text().startswith("all: source.osl")
    assert "stdosl.h" in Path("rule.d").read_text()


def test_a_files_name_stays_a_name_in_a_rule(capsys):
    Path("a b#$(c).osl").write_text("shader a() {}")
    assert main(["compile", "-MM", "a b#$(c).osl"]) == 0
    assert capsys.readouterr().out == "a\\ b\\#$$(c).oso: a\\ b\\#$$(c).osl\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compile -Iinc -Werror source.osl", "source.osl:8:9: error"),
        ("compile -Weror source.osl", "'-Weror'; did you mean '-Werror'?"),
        ("compile -d source.osl", "does not support the option '-d'"),
        ("compile source.osl -o", "needs a value"),
        ("compile -Iinc source.osl -o source.osl", "would overwrite"),
        ("compile -Iinc source.osl -o absent/demo.oso", "cannot write"),
        ("compile inc", "not a regular file"),
        ("info absent", "cannot find 'absent.oso' or 'absent.osl'"),
        ("info -Iinc --param gian source", "did you mean 'gain'?"),
        ("complie", "did you mean 'compile'?"),
    ],
)
def test_failure(run, command, message):
    assert message in run(command, status=1).err
    assert not Path("demo.oso").exists()


def test_listing(run):
    run("compile -Iinc -o inc/demo.oso source.osl")
    assert run("info -p absent:inc demo").out.split("\n") == [
        'surface "demo"',
        "float gain  2",
        "color[] tints  [ 1 1 1 0.1 0 2 ]",
        'string name "a" ',
        "struct Span span fields: {float low, int[2] steps}",
        "float span.low nodefault",
        "int[2] span.steps  [ 3 0 ]",
        "output color out  [ 0 0 0 ]",
        "",
    ]
    assert run("info -v -param gain inc/demo.oso").out == (
        '    "gain" "float"\n\t\tDefault value: 2\n\t\tmetadata: float[2] range = 0 0.5\n'
    )


def test_json(run):
    shader = json.loads(run("info --json -I inc source.osl").out)
    gain, tints, _, span, low, _, out = shader["parameters"]
    assert shader["metadata"] == {"help": "Two\nlines"}
    assert gain == {"name": "gain", "type": "float", "output": False, "default": 2, "metadata": {"range": [0, 0.5]}}
    assert tints["default"] == [[1, 1, 1], [0.1, 0, 2]]
    assert (span["fields"], low["default"], out["type"], out["output"]) == (
        ["low", "steps"],
        None,
        "closure color",
        True,
    )


def test_a_closed_pipe_ends_the_command_quietly():
    command = [sys.executable, "-m", "batchshade", "info", "-Iinc", "source.osl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
