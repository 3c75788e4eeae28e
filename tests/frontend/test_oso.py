import pytest

from batchshade import frontend
from batchshade.errors import CompileError, InputError
from batchshade.frontend import osl
from batchshade.ir import oso
from batchshade.types import FLOAT, STRING

# Laid out as oslc does it.
OSO = r"""OpenShadingLanguage 1.00
# a comment
surface demo	%meta{string,help,"a, {b} \"c\" # d"}
param	float[3]	short	0.1 -2		%meta{float[2],range,0,1}  %read{2147483647,-1} %write{2147483647,-1}
param	color[]	open	1 2 3 4 5 6		%read{2147483647,-1} %write{2147483647,-1}
param	struct Span	span			%struct{"Span"} %structfields{low} %structfieldtypes{"f"} %structnfields{1}
param	float	span.low	0		%mystruct{span} %mystructfield{0} %initexpr
oparam	closure color	out			%read{2147483647,-1} %write{2147483647,-1}
global	float	u	%read{0,2} %write{2147483647,-1}
temp	int	$tmp1	%read{1,3} %write{2,2}
const	float	$const1	1		%read{2,2} %write{2147483647,-1}
code span.low
# demo.osl:3
	assign		span.low u 	%filename{"demo.osl"} %line{3} %argrw{"wr"}
code ___main___
	while		$tmp1 2 3 4 4 	%filename{"demo.osl"} %line{7} %argrw{"r"}
	lt		$tmp1 u $const1 	%argrw{"wrr"}
	break	%line{8}
	end
"""


def test_reading():
    program = oso.read(OSO, "demo.oso")
    short, open_ended, span, low, out = program.parameters.values()
    assert (program.kind, program.name, program.main) == ("surface", "demo", range(1, 4))
    assert program.metadata == (("help", STRING, ('a, {b} "c" # d',)),)
    assert short.values == (0.10000000149011612, -2.0, 0.0)
    assert short.metadata == (("range", FLOAT.array(2), (0.0, 1.0)),)
    assert (len(open_ended.values), span.fields, low.init, out.values) == (6, ("low",), range(1), ())
    assert [(each.op, each.access, each.location.line, each.jumps) for each in program.code] == [
        ("assign", "wr", 3, ()),
        ("while", "r", 7, (2, 3, 4, 4)),
        ("lt", "wrr", 7, ()),
        ("break", "", 8, ()),
    ]


def contents(program):
    symbols = [(s.name, s.kind, s.type, s.values, s.init, s.metadata, s.fields) for s in program.symbols]
    code = [(i.op, [s.name for s in i.args], i.access, i.location[:2], i.jumps) for i in program.code]
    return program.name, program.kind, program.metadata, program.main, symbols, code


def test_writing_loses_nothing():
    source = r'shader t(string s = "é\t\\\"", float big = 1e60, float third = 1.0 / 3.0, int least = -2147483648) {}'
    for program in (oso.read(OSO, "demo.oso"), osl.compile_source(source).program):
        assert contents(oso.read(oso.write(program), "again.oso")) == contents(program)


def test_writing_gives_the_hints_that_osl_needs():
    source = "struct S { float f; }; shader t(S s = {u}, output float x = 0) { while (x < 1) x = Dx(s.f); }"
    lines = oso.write(osl.compile_source(source).program).split("\n")

    def line(start):
        return next(each for each in lines if each.lstrip().startswith(start))

    assert '%struct{"S"} %structfields{f}' in line("param\tstruct S")
    assert "%read{1,3} %write{0,0} %mystruct{s} %mystructfield{0} %initexpr" in line("param\tfloat")
    assert '%argrw{"wr"} %argderivs{1}' in line("Dx")


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("OpenShadingLanguage", "Hello", 1, "not a .oso file"),
        ("0.1 -2", "1 2 3 4", 4, "has 4 values"),
        ("0.1 -2", '"a"', 4, "not a value of type float"),
        ("float[3]", "float[2000000000]", 4, "too large"),
        ("4 5 6", "4", 5, "has 4 values"),
        ("{low}", "{high}", 6, "no symbol for its field"),
        ("{low}", "{low,low}", 6, "distinct fields"),
        ("%structfields{low}", "", 6, "distinct fields"),
        ("{low}", "{low,high}\nlocal float span.high", 6, "'high' among the parameters"),
        ("range,0,1", "range,0,1,2", 4, "range' has 3 values"),
        ("%initexpr", "%a{" * 100_000, 7, "no closing"),
        ("code span.low", "code ___main___", 15, "two code sections"),
        ("float	u", "color	u", 9, "no global"),
        ("code span.low", "code u", 12, "belongs to no parameter"),
        ("2 3 4 4", "2 3 4 9", 16, "do not nest"),
        ("2 3 4 4", "3 2 4 4", 16, "do not nest"),
        ("2 3 4 4", "2 3", 16, "cannot have 2 jumps"),
        ("lt		$tmp1", "lt		$const1", 17, "writes to a constant"),
        ("lt		$tmp1 u", "lt		$tmp1 open", 17, "cannot take"),
        ("lt		", "sin		", 17, "cannot take"),
        ("lt		", "clamp		", 17, "cannot take"),
        ("lt		", "lesser		", 17, "unknown instruction"),
        ("$tmp1 u", "$tmp1 w", 17, "unknown symbol 'w'"),
        ('"wrr"', '"wr"', 17, "has 3 arguments"),
        ("2 3 4 4", "2 3 3 3", 18, "outside any loop"),
        ("\tend", "", 18, "cut short"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_malformed_file(old, new, line, message):
    with pytest.raises(CompileError, match=f"^demo.oso:{line}: error: .*{message}"):
        oso.read(OSO.replace(old, new), "demo.oso")


@pytest.mark.parametrize(
    ("name", "text"), [("a é.OSO", OSO), ("a é.OSL", "// a comment\n#define N1 \\\n 1\nshader t(int i = N1) {}\n")]
)
def test_file_saved_on_windows(tmp_path, name, text):
    path = tmp_path / name
    path.write_text(text)
    clean = contents(frontend.load(path))
    path.write_bytes(b"\xef\xbb\xbf" + text.rstrip().replace("\n", "\r\n").replace("comment", "café").encode("latin-1"))
    assert contents(frontend.load(path)) == clean


@pytest.mark.parametrize(("name", "message"), [("absent.osl", "cannot read"), ("shader.txt", "ends in")])
def test_unusable_path(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        frontend.load(tmp_path / name)
