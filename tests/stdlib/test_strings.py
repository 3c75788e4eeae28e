import numpy as np
import pytest

import batchshade as bs
from batchshade.errors import ShadeError
from batchshade.stdlib import formatting, regular_expressions


def shade_texts(engine, outputs, body, texts):
    """Runs the body with `s` taking each of the texts."""
    shader = bs.compile(f'shader t(string s = "" [[ int interpolated = 1 ]], {outputs}) {{\n{body}\n}}')
    return shader.shade(bs.Batch(len(texts), userdata={"s": np.array(texts)}), engine=engine)


@pytest.mark.parametrize(
    ("type_", "expression", "cases"),
    [
        ("int", "strlen(s)", {"": 0, "abc": 3, "é!": 3}),
        ("int", "getchar(s, 1)", {"ab": 98, "a": 0, "é": -87}),
        ("int", "getchar(s, -1)", {"ab": 0}),
        ("int", 'startswith(s, "ab") + 2 * endswith(s, "ab")', {"abc": 1, "cab": 2, "ab": 3, "a": 0}),
        ("string", "substr(s, 1, 2)", {"hello": "el", "h": "", "éa!": "\udca9a"}),
        ("string", "substr(s, -3)", {"hello": "llo", "hi": "hi"}),
        ("string", "substr(s, 1, -1)", {"hello": ""}),
        ("string", "concat(substr(s, 0, 1), substr(s, 1), s)", {"é": "éé", "": ""}),
        ("int", "stoi(s)", {" 12x": 12, "-010": -10, "x": 0, "- 3": 0, "9" * 5000: 2**31 - 1, "-9999999999": -(2**31)}),
        ("float", "stof(s)", {"1e3": 1000, ".5e": 0.5, "0x1.8p1": 3, "": 0, "-1e99": -np.inf, "Infinity": np.inf}),
        ("string", 'format("%s:%03d:%g", s, strlen(s), color(1, 2, 3))', {"ab": "ab:002:1 2 3", "": ":000:1 2 3"}),
        ("int", r'regex_match(s, "\\A\\u0062{e}\\cI")', {"Ab{e}\t": 1, "b\t": 0}),
        ("int", 'regex_search(s, "b.$")', {"abc": 1, "abc\n": 0, "ab\r": 0}),
        ("int", 'regex_match(s, "([[:alpha:]])\\\\1(?=-)-[$.]")', {"aa-$": 1, "ab-$": 0, "aa-.x": 0}),
    ],
)
def test_an_operation_on_varying_strings(engine, type_, expression, cases):
    default = '""' if type_ == "string" else "0"
    out = shade_texts(engine, f"output {type_} r = {default}", f"r = {expression};", list(cases))
    assert out["r"].tolist() == list(cases.values())


@pytest.mark.parametrize(
    ("arguments", "cases"),
    [
        ("", {" a  b ": "2 a b ?", "a b c d ": "3 a b c d ", "": "0 ? ? ?"}),
        (', ","', {"a,": "2 a  ?", "a": "1 a ? ?", "": "0 ? ? ?"}),
        (', "::", 2', {"a::b::c": "2 a b::c ?"}),
        (', "", 0', {"a b": "0 ? ? ?"}),
    ],
)
def test_split_fills_only_as_many_elements_as_it_counts(engine, arguments, cases):
    body = f'string p[3] = {{"?", "?", "?"}}; int n = split(s, p{arguments}); r = format("%d %s", n, p);'
    assert shade_texts(engine, 'output string r = ""', body, list(cases))["r"].tolist() == list(cases.values())


def test_a_search_gives_the_positions_of_its_groups_in_bytes(engine):
    body = 'regex_search(s, at, "a(b)?(c)");'
    out = shade_texts(engine, "output int at[6] = {0, 0, 0, 0, 0, 0}", body, ["éabc", "ac-"])
    assert out["at"].tolist() == [[2, 5, 3, 4, 4, 5], [0, 2, 3, 3, 1, 2]]


@pytest.mark.parametrize(
    "pattern",
    ["(a", "[b-a]", "((a{999}){999}){999}", "(" * 5000 + ")" * 5000, f"[{'a' * 200_000}]", "(?x)a{ 9 }", "a(?R)"],
    ids=range(7),
)
def test_a_bad_expression_is_reported_once_and_other_points_are_shaded(engine, pattern):
    out = shade_texts(engine, "output int r = 7", 'r = regex_search("cat", s);', ["a", pattern, pattern])
    assert out["r"].tolist() == [1, 0, 0]
    (entry,) = out.log
    assert (entry.kind, entry.point, entry.location.line) == ("error", 1, 2)
    assert "bad regular expression" in entry.text


def test_endless_backtracking_is_stopped(engine, monkeypatch):
    monkeypatch.setattr(regular_expressions, "MAX_SECONDS", 0.01)
    with pytest.raises(ShadeError, match=r":2\b.*regular expression.*limit"):
        shade_texts(engine, "output int r = 0", 'r = regex_match(s, "(a|aa|a)+\\\\1b");', ["a" * 200 + "cb"])


def test_a_string_that_keeps_doubling_is_stopped(engine, monkeypatch):
    monkeypatch.setattr(formatting, "MAX_STRING_BYTES", 1000)
    with pytest.raises(ShadeError, match="longer than the limit"):
        shade_texts(engine, 'output string r = ""', "r = s; for (int i = 0; i < 64; ++i) r = concat(r, r);", ["x"])
