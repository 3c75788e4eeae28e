"""A flag of `compile`, `info`, `bake` or `export` does what it says, or is refused by name."""

import os
from pathlib import Path

import pytest
from pictures import in_scratch_folder  # noqa: F401

from batchshade.cli import main

FILES = {
    "k.h": "#define K 1\n",
    "a.osl": '#include "k.h"\nshader inner(float k = K, output float f = 0) { f = k; }',
    "b.osl": "shader inner() {}",
    "p.py": "",
    "s.sl": "surface s() { Ci = diffuse(N); }",
    "lamp.sl": "light lamp() { Cl = 1; }",
    "g.oslgroup": "shader a one; shader a two; connect one.f two.k;",
}


@pytest.fixture(autouse=True)
def sources(in_scratch_folder):  # noqa: F811
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compile a.osl -MF a.d", "-MF has no meaning without -M"),
        ("compile a.osl -MD -MMD", "-MMD has no meaning with -M or -MD"),
        ("compile a.osl -E -o out", "-o has no meaning with -E"),
        ("compile a.osl -E -embed-source", "--embed-source has no meaning"),
        ("compile a.osl -q -v", "-v has no meaning with -q"),
        ("compile a.osl -light lamp.sl", "'a.osl', which is not RSL"),
        ("compile p.py -DK=2", "-D and -U have no meaning for 'p.py'"),
        ("compile a.osl -o k.h", "'k.h' is the source"),
        ("compile a.osl -MD -MF a.osl", "'a.osl' is the source"),
        ("compile a.osl -MD -MF x -o x", "would both be written there"),
        ("info a --runstats --json", "--json has no meaning with --runstats"),
        ("info a --verbose", "unrecognized arguments: --verbose"),
        ("bake a -o out --padding 2", "--padding has no meaning without --mesh"),
        ("bake a -o out -t 2 --cluster local:1", "--threads has no meaning with --cluster"),
        ("bake a -o out --udims 1001,1013-1011", "is not a list of UDIM numbers"),
        ("bake g.oslgroup -o out --param two.k 2", "it is connected"),
        ("export a --target ptx --system linux", "--system has no meaning with --target ptx"),
        ("export a --options error_repeats=1", "'error_repeats' has no meaning for export"),
        ("export a -o k.o", "'k.h' is the source"),
    ],
)
def test_what_would_be_ignored_or_lose_a_file_is_refused(command, message, capsys):
    assert main(command.split()) == 1 and message in capsys.readouterr().err
    assert {name: Path(name).read_text() for name in os.listdir()} == FILES


def test_one_shader_does_not_overwrite_another_of_the_same_name(capsys):
    assert main(["compile", "a.osl", "b.osl"]) == 1 and "'inner.oso'" in capsys.readouterr().err
    assert "param" in Path("inner.oso").read_text()


@pytest.mark.parametrize(
    ("arguments", "rule"), [("a.osl", "inner.oso: a.osl k.h"), ("s.sl -light lamp.sl", "s.oso: s.sl lamp.sl")]
)
def test_a_makefile_rule_names_what_was_written_and_all_that_was_read(arguments, rule):
    assert main(["compile", "-MMD", "-MF", "rule", *arguments.split()]) == 0
    assert Path("rule").read_text().replace("\\\n", "").split() == rule.split()
