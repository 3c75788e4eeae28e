"""An edit is seen by the next load, whatever was compiled or imported before."""

import importlib
import os
import re
import sys
from pathlib import Path

import pytest

import batchshade as bs
from batchshade import frontend
from batchshade.cli import main
from batchshade.frontend import dependencies

SOURCES = {
    "s.osl": '#include "outer.h"\nshader s(output float x = 0) { x = K; }',
    "s.sl": '#include "outer.h"\nsurface s(output float x = 0) { x = K; }',
}
SHADER = "import batchshade as bs\nfrom {} import f\n@bs.shader\ndef s() -> float:\n    return f(1)\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)


def write(name, text):
    """Every version has the same time, so only its text tells it from the last."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    os.utime(name, (1e9, 1e9))


def value(source, output="x"):
    return source.shade(bs.Batch(1), engine="interp")[output][0]


def by_name(name="s", output="x"):
    Path("g.oslgroup").write_text(f"shader {name} layer;")
    return value(bs.load_group("g.oslgroup"), output)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("has_origin", [True, False], ids=["ours", "from oslc"])
def test_an_edited_include_wins_over_an_older_oso(source, has_origin):
    write(source, SOURCES[source])
    write("outer.h", '#include "deep/inner.h"')
    write("deep/inner.h", "#define K 1")
    assert main(["compile", source]) == 0
    if not has_origin:
        write("s.oso", re.sub("# Compiled from.*\n", "", Path("s.oso").read_text()))
    assert frontend.find("s") == "s.oso" and frontend.find("s", prefer_source=True) == source
    write("deep/inner.h", "#define K 2")
    if not has_origin:
        os.utime("deep/inner.h")
    assert (by_name(), value(bs.load("s.oso")), by_name('"s.oso"')) == (2, 1, 1)


def test_an_edited_source_is_compiled_with_the_options_of_its_oso(tmp_path):
    write("project/s.osl", SOURCES["s.osl"])
    write("project/lib/outer.h", "#define K (GAIN * 1)")
    assert main(["compile", "-Iproject/lib", "-DGAIN=10", "project/s.osl", "-o", "project/s.oso"]) == 0
    os.rename("project", "moved")
    assert frontend.find("moved/s") == "moved/s.oso"
    write("moved/lib/outer.h", "#define K (GAIN * 2)")
    assert by_name('"moved/s"') == 20


def test_a_new_header_that_hides_another_is_an_edit_and_a_missing_one_is_not():
    write("s.osl", SOURCES["s.osl"])
    write("lib/outer.h", "#define K 1")
    bs.load("s.osl", include_dirs=["lib"]).save("s.oso")
    os.remove("lib/outer.h")
    assert by_name() == 1
    write("outer.h", "#define K 2")
    assert by_name() == 2


def test_what_cannot_be_compiled_as_it_was_is_refused():
    write("glow.sl", "light glow() { Cl = 1; }")
    write("lit.sl", "surface lit() { Ci = ambient(); }")
    write("s.py", SHADER.format("helper"))
    write("helper.py", "def f(x): return 1")
    assert main(["compile", "-light", "glow.sl", "lit.sl"]) == main(["compile", "s.py"]) == 0
    assert by_name("s", "result") == 1
    write("lit.sl", "surface lit() { Ci = 2 * ambient(); }")
    write("helper.py", "def f(x): return 2")
    for name, source in (("lit", "lit.sl"), ("s", "s.py")):
        with pytest.raises(bs.Error, match=f"'{name}.oso' is out of date: compile '{source}' again"):
            by_name(name)


def test_an_edited_materialx_include_is_seen():
    pytest.importorskip("MaterialX")
    document = '<materialx version="1.39">{}</materialx>'.format
    node = '<constant name="k" type="float"><input name="value" type="float" value="{}" /></constant>'.format
    write("s.mtlx", document('<xi:include href="k.mtlx" /><output name="o" type="float" nodename="k" />'))
    write("k.mtlx", document(node(1)))
    (shader := bs.load("s.mtlx")).save("s.oso")
    (output,) = (each.name for each in shader.params.values() if each.is_output)
    assert frontend.find("s") == "s.oso"
    write("k.mtlx", document(node(2)))
    assert by_name("s", output) == value(bs.load("s.mtlx"), output) == 2


@pytest.mark.parametrize("package", [True, False], ids=["package", "plain folder"])
def test_a_python_shader_reads_its_helpers_anew(package):
    write("s.py", SHADER.format("helper"))
    if package:
        write("parts/__init__.py", "")
    for k in (2, 3):
        write("parts/deep.py", f"K = {k}00\ndef g(x): return x * {k}0 + K")
        write("helper.py", f"from parts import deep\nK = {k}\ndef f(x): return deep.g(x) + K")
        with dependencies.recording() as files:
            assert value(bs.load("s.py"), "result") == 111 * k
        assert {os.path.abspath(each) for each in ("s.py", "helper.py", "parts/deep.py")} <= set(files)
    assert not {"helper", "parts"} & set(sys.modules)


def test_shaders_in_two_folders_have_their_own_helpers():
    for k in (1, 2):
        write(f"{k}/s.py", SHADER.format("helper"))
        write(f"{k}/helper.py", f"def f(x): return {k}")
        assert value(bs.load(f"{k}/s.py"), "result") == k


@pytest.mark.parametrize("text", [None, "def f(:"], ids=["missing", "faulty"])
def test_a_helper_that_fails_is_still_a_dependency(text):
    write("s.py", SHADER.format("helper"))
    if text:
        write("helper.py", text)
    with dependencies.recording() as files, pytest.raises(bs.CompileError):
        bs.load("s.py")
    assert os.path.abspath("helper.py") in files


@pytest.fixture
def imported(tmp_path, monkeypatch):
    write("s.py", SHADER.format("own_helper"))
    write("own_helper.py", "K = 200\ndef f(x): return x * 2 + K")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("own_helper")
    del sys.modules["own_helper"]


def test_a_module_that_the_program_imported_keeps_its_values_until_it_is_edited(imported, monkeypatch):
    imported.K = 500
    with monkeypatch.context() as patch:
        patch.setattr(dependencies, "STARTED", float("inf"))
        assert value(bs.load("s.py"), "result") == 502
    write("own_helper.py", "K = 300\ndef f(x): return x * 3 + K")
    assert value(bs.load("s.py"), "result") == 303 and sys.modules["own_helper"] is imported


def test_the_decorator_refuses_a_helper_that_was_edited_after_its_import(imported):
    def s() -> float:
        return imported.f(1)

    assert value(bs.shader(s), "result") == 202
    write("own_helper.py", "K = 300\ndef f(x): return x * 3 + K")
    with pytest.raises(bs.Error, match=r"own_helper\.py:2: 'f' has been edited"):
        bs.shader(s)


def test_load_keeps_the_warnings_and_a_saved_group_no_paths():
    write("s.osl", '#warning take care\n#include "secret.h"\nshader s() {}')
    write("secret.h", "")
    shader = bs.load("s.osl")
    bs.Group(shader.layer()).save("s.bsgroup")
    assert [each.message for each in shader.warnings] == ["take care"]
    assert "secret" not in Path("s.bsgroup").read_text()
