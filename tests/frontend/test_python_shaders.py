"""Python itself is the oracle: a helper that uses only numbers must give the same when compiled and when called."""

import linecache
import math
import typing
from typing import Annotated

import numpy as np
import pytest

import batchshade as bs
from batchshade import lib
from batchshade.cli import main
from batchshade.lib import Dx, N, Output, P, closure, color, diffuse, emission, matrix, noise, point, u, v, vector

# ruff: noqa: F841


def whole_arithmetic(a, b):
    return a // b * 10_000 + a % b * 1000 + (a ** (b % 3) ^ ~b) + (a << 2 & b | a >> 1)


def real_arithmetic(a, b):
    x, y = a / 2, b / 4
    return x // y + x % y + round(x) * 3 + math.floor(x) + int(x) + y**2 + 2**-1 + max(a, b, 1) + np.sqrt(abs(x))


def truth(a, b):
    return (
        (a or b) + 10 * (a and b) + 100 * (-2 < a <= b) + 1000 * (a in (1, -3)) - (not a) + (5 if b not in [2] else 7)
    )


def loops(a, b):
    total = 0
    for i in range(a, 9, b):
        if i == 2:
            continue
        total += i / 2
        i = 100
    while True:
        a += 3
        if a > b:
            break
    return total + a


def lists(a, b):
    row = [0] * 4
    for i, weight in enumerate((1, 2, 3.5)):
        row[i] = a * weight
    for x, y in zip(reversed(row), range(3)):  # noqa: B905
        b += x * y
    return b + row[-2] + row[a % 2 - 4] + len(row)


def ordered(a, b, *, gap=1):
    if a > b:
        a, b = b, a
    return a, b + gap


def helpers(a, b):
    low, high = ordered(a, b)
    both = ordered(b=low, a=0.5, gap=2)
    low = str_length = len("ab" + "c") * low
    return low * 100 + high + both[0] * both[-1] + a + str_length


def advanced(counter):
    counter[0] += 1
    return counter[0]


TABLE = np.arange(100, 130)


def updates(a, b):
    row, counter = [a, b, 0], [0]
    row[advanced(counter)] += 7
    at = 1
    first = row[at] + TABLE[a] * TABLE[b]
    at = 2
    if a > b:
        at = 2.5
    return first + 1000 * counter[0] + at


@pytest.mark.parametrize("function", [whole_arithmetic, real_arithmetic, truth, loops, lists, helpers, updates])
def test_a_helper_means_what_it_does_in_python(function, engine):
    @bs.shader
    def test() -> float:
        return function(int(u), int(v))

    pairs = [(a, b) for a in range(-7, 8) for b in (-3, -1, 1, 2, 5)]
    result = test.shade(bs.Batch(u=[a for a, _ in pairs], v=[b for _, b in pairs]), engine=engine)
    np.testing.assert_allclose(result["result"], [function(*pair) for pair in pairs], rtol=1e-6, atol=1e-5)
    assert not result.log.errors


def test_parameters_have_types_defaults_and_metadata():
    red = color(1, 0, 0)

    @bs.shader(kind="surface", author="us")
    def test(
        gain: Annotated[float, {"min": 0.0, "help": "How much"}] = 2,
        tint: color = red,
        knots: list[float] = (0, 0.5),
        name="oak",
        s: float = u * 2,
        out: Output[color] = 0.5,
    ):
        """A test."""
        out = tint * gain * s * knots[-1]

    assert (test.kind, test.metadata) == ("surface", {"help": "A test.", "author": "us"})
    assert [tuple(each[1:4]) for each in test.params.values()] == [
        ("float", 2, False),
        ("color", (1, 0, 0), False),
        ("float[]", (0, 0.5), False),
        ("string", "oak", False),
        ("float", None, False),
        ("color", (0.5, 0.5, 0.5), True),
    ]
    assert test.params["gain"].metadata == {"min": 0, "help": "How much"}
    assert bs.Group(test.layer(knots=[1, 2, 3])).shade(bs.Batch(u=[0.25]))["out"].tolist() == [[3, 0, 0]]


def flattened(p):
    p.z = 0
    return p


def doubled(x: Output[float]):
    x *= 2


def test_triples_are_values_and_outputs_are_references(engine):
    @bs.shader
    def test(gain: float = 3, flat: Output[point] = 0, slope: Output[float] = 0, moved: Output[point] = 0):
        flat = flattened(P) + P
        gain += 1
        doubled(gain)
        slope = Dx(u * u) * gain
        m = matrix(1)
        m[3, 0], _, m[3, -2] = P
        moved = lib.transform(m, point(0)) + (0, 1, 0)  # noqa: RUF005

    out = test.shade(bs.Batch(P=[(1, 2, 3)], u=bs.Dual(5, 1, 0)), engine=engine)
    assert [out[name].tolist() for name in out] == [[[2, 4, 3]], [80], [[1, 1, 3]]]


def test_closures_accumulate_from_zero(engine):
    @bs.shader
    def test(base: closure = None):
        total = 0
        for weight in (0.25, u):
            total += weight * diffuse(N, label="skin")
        Ci = total + base + color(1, 2, 3) * emission()

    tables = test.shade(bs.Batch(u=[0.5], N=(0, 0, 1)), engine=engine)["Ci"]
    assert tables["diffuse"].weight.sum(axis=0).tolist() == [0.75] * 3
    assert tables["emission"].weight.tolist() == [[1, 2, 3]]


def test_the_context_chooses_the_kind_of_noise():
    @bs.shader
    def test(grey: Output[color] = 0, tinted: Output[color] = 0, cast: Output[color] = 0):
        grey = 1 * noise(P)
        tinted = noise(P)
        cast = 1 * vector(noise(P))

    out = test.shade(bs.Batch(P=[(0.3, 0.4, 0.5)]))
    assert len(set(out["grey"][0])) == 1 and len(set(out["tinted"][0])) == 3
    assert out["cast"].tolist() == out["tinted"].tolist()


def test_print_and_assert(engine):
    @bs.shader
    def test(name: str = "oak"):
        print(f"{name[0]} {u:5.2f}%", 3, P, sep="|")
        assert u < 0.5, "too far"

    log = test.shade(bs.Batch(u=[0.75], P=(1, 2, 3)), engine=engine).log
    assert log.printed == "o  0.75%|3|1 2 3\n"
    assert "too far" in str(log) and f"{__file__}:" in str(log)


def cell(text, name="<cell 1>"):
    """Run code as IPython does: it has no file, and its lines are in the line cache."""
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    namespace = {"bs": bs, "lib": lib, "math": math, "typing": typing}
    exec(compile(text, name, "exec"), namespace)
    return namespace


def test_a_notebook_cell_needs_no_file_and_no_imports_for_the_body():
    made = cell("@bs.shader\ndef ramp() -> 'color':\n    größe = sin(u * math.pi)\n    return größe, v, 1\n")["ramp"]
    np.testing.assert_allclose(made.shade(bs.Batch(u=[0.5], v=2))["result"], [[1, 2, 1]], atol=1e-6)


def test_code_with_no_source_is_refused():
    with pytest.raises(bs.InputError, match="cannot find the source of 'lost'"):
        exec("@bs.shader\ndef lost(): pass", {"bs": bs})


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("x = [i for i in range(3)]", "a list comprehension"),
        ("x = lambda: 1", "'lambda'"),
        ("x = {}", "a dict"),
        ("x = P[1:]", "a slice"),
        ("x = u is v", "'is'"),
        ("with open(''): pass", "'with'"),
        ("raise ValueError", "'raise'"),
        ("import os", "'import'"),
        ("x = sorted(P)", "cannot call 'sorted'"),
        ("x = [1.0]; x.append(2)", "cannot call 'x.append'"),
        ("x = smothstep(0, 1, u)", "did you mean 'smoothstep'"),
        ("x = y; y = 1", "'y' is used before it is assigned"),
        ("x = P[3]", "index 3 is out of range"),
        ("x, y = P", "cannot unpack 3 values into 2"),
        ("x: int = 0.5", "'x' is a 'int', and cannot take a 'float'"),
        ("x: dict = 1", "dict is not a shader type"),
        ("for i in range(u): pass", "argument of range"),
        ("return 1", "must say its type"),
        ("x = 1 + 'a'", "does not apply"),
        ("x = [0.0] * 100_000_000", "too large"),
        ("x = [u] * 1_000_000", "too large"),
        ("x: typing.List = [1]", "not a shader type"),
        ("x = 1, 2" + "; x = x, x" * 40, "tuple has over 10000 items"),
        ("x = endless(1)", "no recursion"),
        ("x = sometimes(u)", "without returning a value"),
    ],
    ids=lambda text: text[:40],
)
def test_what_cannot_be_compiled_is_refused_by_name_at_its_line(statement, message):
    helpers = "def endless(n):\n    return endless(n)\ndef sometimes(x):\n    if x: return 1\n"
    with pytest.raises(bs.CompileError, match=message) as caught:
        cell(f"{helpers}@bs.shader\ndef bad():\n    {statement}\n")
    assert "<cell 1>:7" in str(caught.value)


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ("X = []\nX.append(X)", "nests too deeply"),
        ("X = 1, 2" + "\nX = X, X" * 40, "tuple has over 10000 items"),
        ("X = lib.u" + "\nX = X + X" * 40, "over 2000000 terms"),
    ],
    ids=["endless list", "doubled tuple", "doubled term"],
)
def test_a_constant_that_is_too_large_to_write_out_is_refused(before, message):
    with pytest.raises(bs.CompileError, match=message):
        cell(f"{before}\n@bs.shader\ndef bad():\n    x = X\n")


def test_a_fault_deep_in_helpers_that_widen_their_variables_is_found():
    each = "def f{0}():\n    x = 0\n    if u: x = 0.5\n    return x + f{1}()\n"
    helpers = "def f0(): return nothing\n" + "".join(each.format(n + 1, n) for n in range(40))
    with pytest.raises(bs.CompileError, match=":1:18: error: 'nothing' is not defined"):
        cell(f"{helpers}@bs.shader\ndef bad():\n    f40()\n")


def test_a_column_counts_characters():
    with pytest.raises(bs.CompileError, match=":3:13: error: 'nothing'"):
        cell("@bs.shader\ndef bad():\n    größe = nothing\n")


def test_a_variable_keeps_one_kind_of_value_across_a_branch():
    with pytest.raises(bs.CompileError, match=r":5:13: error: 'x' is a 'int', and cannot take a 'string'"):
        cell("@bs.shader\ndef bad():\n    x = 1\n    if u:\n        x = 'a'\n")


RAMP = "import batchshade as bs\n@bs.shader\ndef ramp(gain: float = 2) -> float:\n    return gain * u\n"


def test_a_file_is_a_shader_for_every_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(RAMP + "if __name__ == '__main__':\n    raise SystemExit\n")
    assert main(["info", "mine.py"]) == main(["compile", "mine.py"]) == main(["shade", "mine.py"]) == 0
    assert "float gain" in capsys.readouterr().out
    assert bs.load("ramp.oso").shade(bs.Batch(u=[4]))["result"].tolist() == [8]


def test_a_file_runs_only_when_it_is_named_in_full(tmp_path):
    (tmp_path / "ramp.py").write_text(RAMP + f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    group = tmp_path / "a.oslgroup"
    group.write_text("shader ramp a;")
    with pytest.raises(bs.CompileError, match="cannot find"):
        bs.load_group(group)
    assert not (tmp_path / "ran").exists()
    group.write_text('param float gain 3; shader "ramp.py" a;')
    assert bs.load_group(group).shade(bs.Batch(u=[4]))["result"].tolist() == [12]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\n1 / 0", r"bad.py:2: error: ZeroDivisionError"),
        ("x = 1\ndef (", r"bad.py:2: error: SyntaxError"),
        ("x = 1", "has no @bs.shader"),
        (RAMP + RAMP.replace("ramp", "other"), "has the shaders ramp, other"),
    ],
)
def test_a_faulty_file_is_an_error_of_ours(tmp_path, text, message):
    (tmp_path / "bad.py").write_text(text)
    with pytest.raises(bs.CompileError, match=message):
        bs.load(tmp_path / "bad.py")
