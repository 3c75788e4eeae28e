import os
import shutil
import subprocess

import pytest

from batchshade.errors import CompileError
from batchshade.frontend import osl
from batchshade.frontend.core.tokens import Source, tokenise


def words(text):
    lines = tokenise(Source("", text.split("\n")))
    return " ".join(token.text for line in lines if line[0].text != "#" for token in line)


def preprocessed(text, file="t.osl", **settings):
    return words(osl.preprocess_source(text, str(file), **settings).text)


EXPANSIONS = {
    "not inside a number or string": ('#define e 5\n1e-3 e "e" 2.e', '1e-3 5 "e" 2.e'),
    "a macro does not expand itself": ("#define a a + b\n#define b a\na b", "a + a a + b"),
    "nor when its result is scanned again": ("#define a 1 a\n#define id(x) x\nid(id(a))", "1 a"),
    "name with no parentheses": ("#define f(x) [x]\nf + f\n(1)", "f + [ 1 ]"),
    "space before the parameters": ("#define f (x) x\nf(1)", "( x ) x ( 1 )"),
    "commas in parentheses": ("#define first(a, b) a\nfirst((1, 2), 3)", "( 1 , 2 )"),
    "result takes arguments that follow": ("#define g(x) <x>\n#define f g\nf(2)", "< 2 >"),
    "stringify": ('#define s(x) #x\ns( a  +b "c\\n" )', '"a +b \\"c\\\\n\\""'),
    "stringify after expansion": ("#define s(x) #x\n#define t(x) s(x)\n#define n 4\ns(n) t(n)", '"n" "4"'),
    "paste, then expand": ("#define cat(a, b) a ## b\n#define xy 7\ncat(x, y) cat(1, 2) cat(<, =)", "7 12 <="),
    "paste with empty sides": ("#define c(a, b, d) [a##b##d]\nc(,,) c(1,,3) c(,2,)", "[ ] [ 13 ] [ 2 ]"),
    "variadic": ("#define p(f, ...) g(f, __VA_ARGS__)\np(1, 2, 3)", "g ( 1 , 2 , 3 )"),
    "variadic with none": ("#define p(f, rest...) g(f, ## rest)\np(1) p(1, 2)", "g ( 1 ) g ( 1 , 2 )"),
    "optional part": ("#define p(f, ...) f __VA_OPT__(+ (1)) ;\np(a) p(b, 2)", "a ; b + ( 1 ) ;"),
    "joined lines": ('#define long 1 \\\n 2\nlong "a\\\nb" x\\\ny', '1 2 "ab" xy'),
    "comment in a directive": ("#define a 1 /* two\nlines */ 2 // 3\na", "1 2"),
    "undef": ("#define a 1\na\n#undef a\na", "1 a"),
    "first true arm": ("#if 0\na\n#elif 2 > 1\nb\n#elif 1\nc\n#else\nd\n#endif", "b"),
    "nested in a skipped arm": ("#if 0\n#if (\na\n#else\nb\n#endif\n#nonsense\n#else\nc\n#endif", "c"),
    "defined": ("#define a\n#if defined a && !defined(b) && unknown == 0\nyes\n#endif", "yes"),
    "arithmetic": (
        "#if -7 / 2 == -3 && -7 % 2 == -1 && (0x10 | 010) == 24 && (0 ? 0 : 1L << 2) == 4\nyes\n#endif",
        "yes",
    ),
    "64 bits": ("#if 1 << 40 == 0x10000000000 && 0x10000000000 >> 39 == 2\nyes\n#endif", "yes"),
    "conditional in arguments": ("#define f(x) [x]\nf(\n#ifdef f\n1\n#else\n2\n#endif\n)", "[ 1 ]"),
    "line": ('__LINE__\n#line 40 "other.osl"\n__LINE__ __FILE__\n__LINE__', '1 40 "other.osl" 41'),
}


@pytest.mark.parametrize(("source", "expected"), EXPANSIONS.values(), ids=EXPANSIONS)
def test_expansion(source, expected):
    assert preprocessed(source) == expected


@pytest.mark.skipif(not shutil.which("cpp"), reason="needs a C preprocessor")
@pytest.mark.parametrize(("source", "expected"), EXPANSIONS.values(), ids=EXPANSIONS)
def test_cpp_agrees(source, expected):
    done = subprocess.run(["cpp", "-P", "-undef"], input=source + "\n", capture_output=True, text=True, check=True)
    assert words(done.stdout) == expected


def test_version_and_callers_defines():
    defines = {"SCALE": 2.5, "TWICE(x)": "x x", "M_E": None}
    assert preprocessed("OSL_VERSION OSL_VERSION_MINOR TWICE(SCALE) M_E", defines=defines) == "11506 15 2.5 2.5 M_E"


def test_the_no_break_spaces_of_code_copied_from_a_page_are_spaces():
    source = '#define\xa0a\xa01\n\xa0\xa0a\xa0"\xa0"'
    assert osl.preprocess_source(source).text.split("\n")[1] == '  1 "\xa0"'


def test_has_include():
    assert preprocessed('#if __has_include(<color4.h>) && !__has_include("absent.h")\nyes\n#endif') == "yes"


def test_one_compilation_leaves_no_macro_for_the_next():
    preprocessed("#define LEFT 1\n#undef STDOSL_H")
    assert preprocessed("LEFT STDOSL_H") == "LEFT"


def test_include_looks_beside_the_includer_then_in_the_folders(tmp_path):
    library = tmp_path / "bibliothèque 2"
    library.mkdir()
    (library / "outer.h").write_text('#pragma once\n#include "inner.h"\n#include <inner.h>')
    (library / "inner.h").write_text("library")
    (tmp_path / "inner.h").write_text("main")
    source = '#define NAME "outer.h"\n#include NAME\n#include <outer.h>\n#include "stdosl.h"'
    result = osl.preprocess_source(source, str(tmp_path / "t.osl"), include_dirs=[library])
    assert words(result.text) == "library main"
    assert result.dependencies[1:] == tuple(map(str, (library / "outer.h", library / "inner.h", tmp_path / "inner.h")))


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("\n#if 1\n", 2, "no #endif"),
        ("#endif", 1, "no #if"),
        ("#if 1\n#else\n#else\n#endif", 3, "cannot follow #else"),
        ("#if 1.5\n#endif", 1, "not an integer"),
        ("#defien a", 1, "did you mean 'define'"),
        ("#define f(a, a) a", 1, "distinct names"),
        ("#define f(a) a\n\nf(1, 2)", 3, "takes 1 arguments, not 2"),
        ("#define f(a) a\nf(1", 2, "no closing"),
        ("#define f(a) a ## +\nf(x)", 2, "one token"),
        ('#include "vectr2.h"', 1, "did you mean 'vector2.h'"),
        ("a\n/* b\n\n", 2, "no closing '*/'"),
        ("#error stop here", 1, "stop here"),
        ('\n#pragma error "stop here"', 2, "stop here"),
    ],
)
def test_error(source, line, message):
    with pytest.raises(CompileError) as caught:
        preprocessed(source)
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.location.line == line
    assert message in diagnostic.message


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    with pytest.raises(CompileError, match="not a regular file"):
        preprocessed('#include "pipe.h"', tmp_path / "t.osl")
