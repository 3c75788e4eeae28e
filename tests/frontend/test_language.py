"""What compiled code computes. Each case is a body and the numbers that it shows, at one point where u is 0.5."""

import pytest

from batchshade.cli import main
from batchshade.frontend import osl

HEAD = """
struct Pair { float a; color b; };
struct Nest { Pair inner; int n; };
struct Bag { float items[3]; Pair pairs[2]; };
void show(int x) { printf("%d ", x); }
void show(float x) { printf("%.5f ", x); }
void show(color x) { printf("%.5f ", x); }
void show(Pair x) { show(x.a); show(x.b); }
"""

LANGUAGE = {
    "precedence": (
        "show(1 + 2 * 3 << 1 | 1); show(-2 * -u); show(1 < 2 == 1 and not 0); show((int) 2.9 * 2);",
        "15 1 1 4",
    ),
    "int division truncates": ("int n = -7; show(n / 2); show(-7 / 2); show(-7 % 2); show(1 / 0);", "-3 -3 -1 0"),
    "literals wrap": (
        'show(0xffffffff); show(2147483647 + 1); show(010); show(strlen("a\\101" "c"));',
        "-1 -2147483648 10 3",
    ),
    "promotion": ("int n = 3; show(n * u); color c = n; show(c / 2); show(u ? n : 0.5);", "1.5 1.5 1.5 1.5 3"),
    "short circuit": ("int n = 0; if (u < 0 && ++n) ; if (u || ++n) ; show(n); show(u && 7);", "0 1"),
    "conditions": ('string s = ""; closure color c = 0; show(!s); show(!c); show(!color(0, u, 0));', "1 1 0"),
    "assignment is a value": (
        "float a, b[2]; a = b[1] = 2; show(a + (b[0] = 1)); int i = 1; show(i++); show(--i);",
        "3 1 1",
    ),
    "shadowing": ("float x = 1; { float x = x + 1; show(x); } for (int x = 5; x < 6; ++x) show(x); show(x);", "2 5 1"),
    "loops": (
        "int n = 0; for (int i = 0; ; ++i) { if (i == 1) continue; if (i > 3) break; n += i; } show(n);"
        "do ++n; while (n < 0); while (n < 8) n *= 2; show(n);",
        "5 12",
    ),
    "early return": (
        "int f() { for (int i = 0; i < 9; ++i) if (i > 2) return i; return -1; } show(f()); return; show(0);",
        "3",
    ),
    "arguments are references": ("void f(output int a, int b) { a = 5; show(b); } int n = 1; f(n, n);", "5"),
    "outputs to parts": (
        "void f(output float x) { x += 2; } float a[2] = {1, 1}; color c = 0; matrix m = 1;"
        "f(a[1]); f(c.g); f(m[1][1]); sincos(0, a[0], c[2]); show(a[0]); show(a[1]); show(c); show(m[1][1]);",
        "0 3 0 2 1 3",
    ),
    "nested calls of one function": ("float f(float x) { float y = 2 * x; return y + 1; } show(f(f(u)) + f(0));", "6"),
    "local function sees its scope": ("int n = 1; void bump_n() { n *= 3; } bump_n(); bump_n(); show(n);", "9"),
    "overloads by argument": (
        "int f(float x) { return 1; } int f(point x) { return 2; } int f(color x) { return 3; }"
        "show(f(1)); show(f(N)); show(f(color(1)));",
        "1 2 3",
    ),
    "overloads by result": (
        "float f() { return 1; } color f() { return color(2, 3, 4); }"
        "color c = 2 * f(); float x = f(); vector w = f(); show(c); show(x); show(w.z); show((color) f());",
        "4 6 8 1 4 2 3 4",
    ),
    "operators": (
        "Pair __operator__add__(Pair p, float x) { return {p.a + x, p.b}; } int __operator__not__(Pair p) { return 7; }"
        "Pair p = {1, 2}; p += 1; show(p + u); show(!p);",
        "2.5 2 2 2 7",
    ),
    "lists": (
        "float last(float a[]) { return a[arraylength(a) - 1]; } show(last({1, 2, u})); show({1, {2, 3, 4}});"
        "float short_[3] = {1}; show(short_[2]); color cs[2] = {u, {1, 2, 3}}; show(cs[1].b);",
        "0.5 1 2 3 4 0 3",
    ),
    "short lists of structs": ("Nest row[2] = {{{1}}, {{2, 3}}}; show(row[0].inner); show(row[1].n);", "1 0 0 0 0"),
    "array copy": ("int a[3] = {1, 2, 3}, b[2] = {7, 8}; a = b; b[0] = 0; show(a[0]); show(a[2]);", "7 3"),
    "nested structs": (
        "Nest row[2] = {{{1, 2}, 3}, {Pair(4, 5), 6}}; Nest copy = row[1]; row[0].inner = copy.inner;"
        "show(row[0].inner); show(row[0].n); show(arraylength(row));"
        "Bag bag; bag.items[2] = 9; bag.pairs[1].a = 8; Bag other = bag; show(other.items[2] + other.pairs[1].a);",
        "4 5 5 5 3 2 17",
    ),
    "matrix elements in an array": ("matrix m[2] = {1, 2}; m[1][0][3] = 5; show(m[1][0][3] + m[1][2][2]);", "7"),
    "transform follows the type": (
        "matrix m = 2; m[3][3] = 1; m[3][0] = 10; point p = 1;"
        "show(transform(m, p)); show(transform(m, (vector) p)); show(transform(m, normal(p)));",
        "12 2 2 2 2 2 0.5 0.5 0.5",
    ),
}

WHERE_OSLC_IS_WRONG = {
    "step of an element": (
        "int a[2] = {1, 1}; a[1]++; ++a[0]; color c = 0; c.r--; show(a[0] + a[1]); show(c.r);",
        "4 -1",
    ),
    "an index is computed once": ("int a[3] = {0, 0, 0}, i = 0; a[i++] += 5; show(i); show(a[0]);", "1 5"),
    "a result does not alias": ("Pair p = {1, 2}; p = Pair(p.b.r, p.a); show(p);", "2 1 1 1"),
    "part of a struct in an array": (
        "void f(output Pair p) { p.a = 3; } Pair row[2] = {{0, 0}, {0, 0}}; row[1].b[2] = 4; f(row[1]); show(row[1]);",
        "3 0 0 4",
    ),
    "choice of structs": ("Pair p = {1, 1}, q = {2}; show(u > 1 ? p : q);", "2 0 0 0"),
}

LIBRARY = {
    "angles": ("show(degrees(M_PI_2)); show(radians(color(180, 0, 90)) / M_PI);", "90 1 0 0.5"),
    "mod": ("show(mod(-u, 2.0)); show(mod(-7, 2)); show(mod(color(3, 4, -1), 2.0));", "1.5 -1 1 0 1"),
    "clamp, hypot, log": ("show(clamp(9, 0, 2)); show(hypot(3, 4)); show(hypot(1, 2, 2)); show(log(8, 2));", "2 5 3 3"),
    "distance to a segment": (
        "point a = 0, b = {2, 0, 0}, q = {1, 3, 4}; show(distance(a, b, q)); show(distance(a, b, 3 * b));"
        "show(distance(a, a, b));",
        "5 4 2",
    ),
    "reflect and refract": (
        "vector i = {0.6, 0, -0.8}, n = {0, 0, 1}; show(reflect(i, n)); show(refract(i, n, 4.0 / 3.0));"
        "show(refract(i, n, 2)); show(faceforward(n, n, n));",
        "0.6 0 0.8 0.8 0 -0.6 0 0 0 0 0 -1",
    ),
    "fresnel": (
        "float r, t; fresnel(vector(0, 0, -1), normal(0, 0, 1), 1 / 1.5, r, t); show(r); show(t);"
        "fresnel(vector(0.8, 0, -0.6), normal(0, 0, 1), 2, r, t); show(r); show(t);",
        "0.04 0.42667 1 0",
    ),
    "rotate": ("show(rotate(point(2, 0, 3), M_PI_2, point(1, 0, 0), point(1, 0, 5)));", "1 1 3"),
    "steps": (
        "show(linearstep(0, 2, u)); show(linearstep(u, u, u)); show(aastep(0, 0.25, 0, 1));"
        "show(smooth_linearstep(color(0), color(1), color(0, u, 1), color(0.2)));"
        "show(smoothstep(color(0), color(1), color(-1, u, 2)));",
        "0.25 1 0.75 0.05 0.5 0.95 0 0.5 1",
    ),
    "strings": ('show(stoi(concat("1", "2", "3", "4", "5", substr("06", 1)))); show(isshadowray());', "123456 0"),
    "artistic_ior": ("color n, k; artistic_ior(0.25, color(0, 1, 0), n, k); show(n); show(k.g);", "3 0.6 3 0.8"),
    "vector2": (
        "vector2 a = {3, 4}; show(length(a)); a = 1 - normalize(a) * 5 / 2; show(a.x); show(a.y); show(a != -a);"
        "a = clamp(abs(a), 0.75, 2); show(a == vector2(0.75, 1));",
        "5 -0.5 -1 1 1",
    ),
    "vector4": (
        "vector4 a = transform(matrix(2), vector4(1, 2, 3, 4)); show(vec4ToVec3(a)); show(dot(a, a));",
        "0.25 0.5 0.75 120",
    ),
    "color2 and color4": (
        "color4 c = pow(color4(color(1, 2, 3), 4), 2) + 1; show(c.rgb); show(c.a);"
        "color2 d = mix(color2(0, 2), color2(4, 4), u); show(d.r); show(d.a);",
        "2 5 10 17 2 3",
    ),
    "matrix33": (
        "matrix33 m = matrix44To33(matrix(2)); show(determinant(m * m)); show(isValidAs33(m.m));"
        "show(isValidAs33(matrix(2))); show(transform(1 / m, vector(1)));",
        "64 1 0 0.5 0.5 0.5",
    ),
    "wireframe with no mesh": ("show(wireframe());", "0"),
}

HEADERS = "".join(
    f'#include "{name}.h"\n' for name in ("vector2", "vector4", "color2", "color4", "matrix33", "oslutil")
)


@pytest.fixture
def printed(tmp_path, capsys):
    def printed(source, *flags):
        (tmp_path / "t.osl").write_text(source)
        assert main(["shade", "--engine", "interp", *flags, str(tmp_path / "t.osl")]) == 0
        return capsys.readouterr().out

    return printed


def numbers(text):
    return pytest.approx([float(word) for word in text.split()], abs=2e-5)


@pytest.mark.parametrize("name", LANGUAGE | WHERE_OSLC_IS_WRONG | LIBRARY)
def test_value(printed, name):
    body, expected = (LANGUAGE | WHERE_OSLC_IS_WRONG | LIBRARY)[name]
    shown = printed(HEADERS * (name in LIBRARY) + HEAD + f"shader t() {{ {{ {body} }} }}")
    assert [float(word) for word in shown.split()] == numbers(expected)


def test_each_field_of_a_struct_parameter_has_its_own_default(printed):
    source = (
        HEAD
        + """
        Pair make(float x) { return {x, 2 * x}; }
        shader t(float k = 4 * u, Nest nest = {make(k), 7}, float list[] = {k, 1}) {
            show(nest.inner); show(nest.n); show(list[0]); show(arraylength(list));
        }"""
    )
    shown = printed(source, "--param", "nest.inner.a", "9.0")
    assert [float(word) for word in shown.split()] == numbers("9 4 4 4 7 2 2")


def test_draw_string(printed):
    source = """#include "oslutil.h"
        shader t() {
            for (int y = 0; y < 6; y += 2)
                for (int x = 0; x < 16; ++x)
                    printf("%s", draw_string("T/", x - 30, y, 1, 0, 0) ? "#" : ".");
        }"""
    assert printed(source).strip() == ".#####.......#.." + "...#........#..." * 2


def test_a_declared_closure_compiles_to_the_closure_instruction():
    source = 'closure color fur(normal n, float r) [[ int builtin = 1 ]]; shader t() { Ci = fur(N, 1, "tint", u); }'
    (instruction,) = osl.compile_source(source).program.code
    assert instruction.op == "closure"
    assert [each.values or each.name for each in instruction.args] == ["Ci", ("fur",), "N", (1.0,), ("tint",), "u"]


def test_options_that_a_lookup_writes_are_marked():
    source = 'shader t(string f = "") { float alpha; color c = texture(f, u, v, "blur", u, "alpha", alpha); }'
    assert osl.compile_source(source).program.code[0].access == "wrrrrrrw"
