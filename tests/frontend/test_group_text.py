import pytest

from batchshade.errors import CompileError, InputError
from batchshade.frontend import group_text, osl
from batchshade.ir.network import Setting

SOURCES = {
    "pattern": 'shader pattern(float scale = 1, color tint = 1, string file = "", int counts[] = {0},'
    "matrix frame = 1, output color c = 0, output int pair[2] = {1, 2}) {}",
    "matte": "surface matte(color base = 0, float gloss = 0) {}",
}
PROGRAMS = {name: osl.compile_source(text, name).program for name, text in SOURCES.items()}

CANONICAL = """\
param float scale 0.100000001 [[int interpolated=1, int interactive=1]] ;
param color tint 1 0.5 0 ;
param string file "a \\"b\\"; c.tx" ;
param int[3] counts 1 -2 3 ;
shader pattern first ;
shader matte "top coat" ;
connect first.c "top coat.base" ;
connect first.c[1] "top coat.gloss" ;
"""


def read(text, **options):
    def find(name):
        if name not in PROGRAMS:
            raise InputError(f"no shader '{name}'")
        return PROGRAMS[name]

    return group_text.read(text, "look.oslgroup", find, **options)


def test_values_hints_and_connections_are_read():
    network = read(CANONICAL)
    settings = {symbol.name: setting for symbol, setting in network.layers[0].settings.items()}
    assert settings["scale"] == Setting((pytest.approx(0.1),), interactive=True, interpolated=True)
    assert settings["file"].values == ('a "b"; c.tx',)
    assert settings["counts"].values == (1, -2, 3)
    assert [layer.name for layer in network.layers] == ["first", "top coat"]
    assert [(each.source.indices, each.destination.symbol.name) for each in network.connections] == [
        ((), "base"),
        ((1,), "gloss"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        CANONICAL,
        "\ufeff" + CANONICAL.replace("\n", "\r\n"),
        CANONICAL.replace(" ;\n", '; # a comment; with "quotes\r'),
        CANONICAL.replace(" ;\n", ","),
        CANONICAL.replace("param ", "").replace("int[3]", "int []").replace("0.5 0 ;", ".5;;"),
        CANONICAL.replace("interpolated=1, ", "lockgeom = 0]] [["),
        CANONICAL.replace("first ;", '"first"').removesuffix(";\n"),
    ],
    ids=["clean", "windows", "comments", "commas", "short forms", "hints", "no semicolons"],
)
def test_every_spelling_is_written_back_the_same(text):
    assert group_text.write(read(text)) == CANONICAL


def test_an_unnamed_layer_gets_its_shaders_name_and_its_number():
    assert [layer.name for layer in read("shader pattern; shader matte;").layers] == ["pattern_0", "matte_1"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("param float scal 1; shader pattern b;", "no parameter 'scal'; did you mean 'scale'"),
        ("param string scale x; shader pattern b;", "'scale' is float"),
        ("param float scale 1 2;", "takes 1 value, not 2"),
        ("param float scale 1x;", "'1x' is not a number"),
        ("param int[] counts 4294967296;", "not a whole number of 32 bits"),
        ("param float[999999999] scale;", "past the limit"),
        ("param flaot scale 1;", "not a type; did you mean 'float'"),
        ("param float scale 1\nshader pattern b;", "';' is missing"),
        ("param float scale 1 [[int shiny=1]];", "shiny"),
        ("param float scale 1;", "no shader follows"),
        ('param string file "open;', "never ends"),
        ("shader absent b;", "no shader 'absent'"),
        ("shader matte a;", "two layers are named 'a'"),
        ("shadr matte b;", "did you mean 'shader'"),
        ("connect a.c b.base;", "no layer 'b'"),
        ("param float[1000000] x;" * 9, "the group is too large"),
        ("shader pattern b; connect a.counts[0] b.counts[0]; connect a.pair b.counts;", "would change the length"),
        ("[" + " " * 300_000, "stray"),
        ("connect a.c;", "takes a source and a destination"),
    ],
    ids=lambda text: text[:40],
)
def test_an_error_names_the_file_line_and_cause(statement, message):
    with pytest.raises(CompileError, match=rf"^look\.oslgroup:3:\d+: error: .*{message}"):
        read(f"shader pattern a;\r\n\r\n{statement}")


def test_an_unknown_parameter_may_be_a_warning_at_its_line_of_a_larger_file():
    warnings = []
    network = read("float scale 2;\n  float scal 1; shader pattern a;", first_line=10, warnings=warnings)
    assert [setting.values for setting in network.layers[0].settings.values()] == [(2,)]
    assert [(each.location, each.severity) for each in warnings] == [(("look.oslgroup", 11, 3), "warning")]
    with pytest.raises(CompileError, match="'scale' is float"):
        read("string scale x; shader pattern a;", warnings=warnings)


def test_an_empty_group_is_refused():
    with pytest.raises(CompileError, match="no shader"):
        read("# nothing\n")
