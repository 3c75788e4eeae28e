import sys

import pytest

from batchshade.errors import CompileError
from batchshade.frontend import osl

HEAD = "struct Pair { float a; int b; }; void set(output float x) { x = 1; }\n"


def errors(source, file="t.osl", **settings):
    with pytest.raises(CompileError) as caught:
        osl.compile_source(source, str(file), **settings)
    return [each for each in caught.value.diagnostics if each.severity == "error"]


# The column of each error is marked with @.
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("float x = 1 @float y;", "expected ';'"),
        ("float x = @1.0f;", "no suffix"),
        ("int x = @2147483649;", "32 bits"),
        ("@const float x = 1;", "reserved word"),
        ('string s = @"open;\n;', "no closing quote"),
        ("float x = normalize(P)@[0];", "only to a variable"),
        ("float a[@0];", "at least 1"),
        ("float @a[];", "needs a length"),
        ("float x = @gian;", "did you mean 'gain'?"),
        ("float x = @smothstep(0, 1, u);", "did you mean 'smoothstep'?"),
        ("@colour c; c = 1;", "did you mean 'color'?"),
        ("float x = @sin;", "is a function"),
        ("@gain(1);", "not a function"),
        ("float x; int @x;", "already declared"),
        ("float @u;", "already declared"),
        ("float @x = P;", "cannot assign"),
        ("closure color @c = 1;", "cannot assign"),
        ("float a[2], b[3]; a @= b;", "cannot assign"),
        ("float a[2] = @{1, 2, 3};", "takes 2 values, not 3"),
        ("Pair p = @Pair(1);", "takes 2 values, not 1"),
        ("Pair p = {1, @2.5};", "needs an int"),
        ("Pair p; p.@c = 1;", "no member 'c'"),
        ("color c; c.@x = 1;", "it has r, g, b"),
        ("matrix m; float x = m@[0];", "two indices"),
        ("float x = P[@u];", "must be an int"),
        ("float x = u @% 2;", "fmod()"),
        ("matrix m; m = m @+ m;", "does not apply"),
        ("Ci = Ci @* Ci;", "does not apply"),
        ("Pair p; if (@p) ;", "cannot be a condition"),
        ("color c = @color(1, 2);", "cannot make"),
        ("int i; @set(i);", "is an output"),
        ("@break;", "outside any loop"),
        ("for (;;) { void f() { @continue; } }", "outside any loop"),
        ("@return 1;", "cannot return a value"),
        ("float f() { @return P; }", "must return a 'float'"),
        ("float f() {} float x = @f();", "no return statement"),
        ("int f(int n) { return @f(n - 1); }", "no recursion"),
        ("gain @= 2;", "not an output parameter"),
        ('printf(@"%d", u);', "use %g"),
        ('printf(@"%g %g", u);', "takes 2 arguments"),
        ('color c = texture("a.tx", u, v, "blur", 1, @"wrap");', "no value"),
        ("float mine(float x) [[ int builtin = 1 ]]; float y = @mine(u);", "only a closure"),
    ],
)
def test_one_fault_gives_one_error_at_its_place(statement, message):
    (error,) = errors(HEAD + "shader t(float gain = 1) {\n" + statement.replace("@", "") + "\n}")
    assert message in error.message
    assert error.location == ("t.osl", 3, statement.index("@") + 1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no shader"),
        ("shader a() {} shader b() {}", "one shader"),
        ("float x = 1; shader t() {}", "only inside a shader"),
        ("shader t(float x) {}", "needs a default"),
        ("shader t(output float x[] = {1}) {}", "needs a length"),
        ("shader t(float x = 1 [[ float max = u ]]) {}", "needs a literal"),
        ("struct A { float x[2]; }; shader t() { A a[2]; }", "has an array in it"),
        ("shader t() { if (u) {", "no closing '}'"),
    ],
)
def test_faulty_declaration(source, message):
    (error,) = errors(source)
    assert message in error.message


def test_an_error_shows_its_line_and_a_caret():
    (error,) = errors("shader t() {\n\tfloat x = 1 + nope;\n}")
    assert str(error).split("\n")[1:] == ["    \tfloat x = 1 + nope;", "    \t              ^"]
    assert str(error).startswith("t.osl:2:16: error: 'nope' is not declared")


@pytest.mark.parametrize("fault", ["x = ;", "x = nope;"])
def test_several_errors_in_one_run(fault):
    found = errors(f"void f(output float x) {{\n{fault}\n}}\nshader t() {{ float x;\n{fault}\nif (u)\n{fault}\n}}")
    assert [error.location.line for error in found] == [2, 5, 7]


def test_candidates_are_listed_when_none_fits():
    (error,) = errors('void f(int i) {}\nvoid f(output color c) {}\nshader t() { f("x"); }')
    assert error.notes == ("candidate: void f(output color), at t.osl:2", "candidate: void f(int), at t.osl:1")


def test_chain_of_macros_and_includes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.h").write_text('\n#include "b.h"')
    (tmp_path / "b.h").write_text("#define INNER nope\n#define OUTER INNER\nfloat f() { return OUTER; }")
    (error,) = errors('#include "a.h"\nshader t() {}')
    assert error.location == ("b.h", 3, 20)
    assert error.notes == (
        "in macro 'INNER', defined at b.h:1",
        "in macro 'OUTER', defined at b.h:2",
        "in a file included from a.h:2",
        "in a file included from t.osl:1",
    )


def test_a_write_through_a_function_names_the_call():
    (error,) = errors(HEAD + "shader t() {\nset(2.0);\n}")
    assert (error.location.line, error.notes) == (1, ("called from t.osl:3",))


def test_standard_functions_are_attributed_to_their_caller():
    program = osl.compile_source("shader t(output float x = 0) {\nx = hypot(u, v);\n}", "t.osl").program
    assert {instruction.location[:2] for instruction in program.code} == {("t.osl", 2)}


def test_warnings_can_be_silenced_or_made_errors():
    source = "shader t() {\nint a = u;\n#pragma osl nowarn\nint b = u;\nv = 1;\n}"
    assert [warning.location.line for warning in osl.compile_source(source).warnings] == [2, 5]
    assert [error.location.line for error in errors(source, warnings_are_errors=True)] == [2, 5]


def in_shader(code):
    return f"shader t(output float x = 0) {{ {code} }}"


def doubling(first, each, last):
    return "\n".join([first, *(each.format(n=n, previous=n - 1) for n in range(1, 60)), last])


LARGE = {
    "sum": in_shader("x = u" + " + u" * 5000 + ";"),
    "else-if": in_shader(" else ".join(f"if (u < {n}) x = {n};" for n in range(900))),
    "ternaries": in_shader("x = " + "u < v ? u : " * 900 + "v;"),
    "parentheses": in_shader("x = " + "sin((" * 450 + "u" + "))" * 450 + ";"),
    "table": in_shader("float a[20000] = {" + "1.5, " * 19999 + "2}; x = a[int(u)];"),
}
TOO_LARGE = {
    "sum": (in_shader("x = u" + " + u" * 30_000 + ";"), "too long"),
    "else-if": (in_shader(" else ".join(["if (u) x = 1;"] * 1100)), "nest more than"),
    "parentheses": (in_shader("x = " + "(" * 50_000), "nest more than"),
    "lists": (in_shader("color c = " + "{" * 50_000), "nest more than"),
    "array": (in_shader("float a[2000000000];"), "too large"),
    "arrays": (in_shader("".join(f"float a{n}[1000000];" for n in range(20))), "too large"),
    "macros": (doubling("#define m0", "#define m{n} m{previous} m{previous}", "m59"), "macros expand"),
    "pasting": ("#define c(a) a ## a\n#define d(a) c(a)\n" + "d(" * 60 + "x" + ")" * 60, "macros expand"),
    "inlining": (doubling("void f0() {}", "void f{n}() {{ f{previous}(); f{previous}(); }}", ""), "calls inlined"),
    "metadata": ("shader t [[" + "float m[1000000] = {1}," * 3000 + "]] () {}", "too large"),
    "overloads": ("".join(f"void f(float a[{n + 1}]) {{}}" for n in range(5000)), "functions are named 'f'"),
    "one error many times": (
        "#define a no;no;no;no;\n#define b a a a a a\n#define c b b b b b b\n#define d c c c c c c c c\n"
        + in_shader("d " * 50),
        "'no'",
    ),
    "structs": (doubling("struct S0 { int a; };", "struct S{n} {{ S{previous} a, b; }};", ""), "members"),
}


@pytest.mark.parametrize("source", LARGE.values(), ids=LARGE)
def test_large_source_compiles(source):
    limit = sys.getrecursionlimit()
    assert osl.compile_source(source).program.code[-1].args[0].name.startswith(("x", "$tmp"))
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize(("source", "message"), TOO_LARGE.values(), ids=TOO_LARGE)
def test_source_past_a_limit_is_refused(source, message):
    assert message in errors(source)[-1].message


def test_a_file_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "loop.h").write_text('#include "loop.h"')
    assert "includes nest" in errors('#include "loop.h"', tmp_path / "t.osl")[0].message
