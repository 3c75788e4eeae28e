import threading

import numpy as np
import pytest

import batchshade as bs

SCENE = """<?xml version="1.0"?>
<scene xmlns="urn:scene" xmlns:x="urn:extra">
  <light name="key" tint="1, 0.5 0" x:samples="4">warm</light>
  <light name="fill" tint="dim"/>
  <camera name="main"/>
</scene>"""

LISTER = """
shader lister(string xml = "", string query = "" [[ int interpolated = 1 ]],
              output string names = "", output int first = 0) {
    first = dict_find(xml, query);
    for (int node = first; node; node = dict_next(node)) {
        string name = "-";
        dict_value(node, "name", name);
        names = concat(names, name, " ");
    }
}"""


def listed(engine, xml, *queries, **options):
    group = bs.Group(bs.compile(LISTER).layer("lister", xml=xml))
    return group.shade(bs.Batch(len(queries), userdata={"query": np.array(queries)}), engine=engine, **options)


def test_queries_start_at_the_document_and_list_their_matches_in_order(engine):
    cases = {
        "//light": "key fill ",
        "scene/camera": "main ",
        "camera": "",
        "(scene/light)[2] | scene/camera": "fill main ",
        "//*[@name = 'a|b' or @x:samples]": "key ",
        "/": "- ",
        "//camera/preceding-sibling::light[1]": "fill ",
        "//light[../camera/@name = 'main'][last()]": "fill ",
    }
    out = listed(engine, SCENE, *cases)
    assert out["names"].tolist() == list(cases.values())
    assert not out.log


@pytest.mark.parametrize(
    ("file_name", "encoding"), [("scene.xml", "utf-8"), ("a.XML", "utf-8-sig"), ("a.xml", "utf-16")]
)
def test_a_name_that_ends_in_xml_is_a_file_and_is_read_afresh(engine, tmp_path, file_name, encoding):
    file = tmp_path / file_name
    for name in ("old", "new"):
        file.write_text(f"<a name='{name}'/>", encoding)
        assert listed(engine, str(file), "a")["names"].tolist() == [f"{name} "]


def test_values_convert_or_leave_the_destination_alone(engine):
    shader = bs.compile("""
    shader t(string xml = "", output color tint = 9, output int found = 0,
             output int samples = 0, output string text = "") {
        int light = dict_find(dict_find(xml, "/scene"), format("light[%d]", int(u)));
        found = dict_value(light, "tint", tint);
        dict_value(light, "x:samples", samples);
        dict_value(dict_find(light, "text()"), "", text);
    }""")
    out = bs.Group(shader.layer("t", xml=SCENE)).shade(bs.Batch(u=[1, 2, 3]), engine=engine)
    assert out["tint"].tolist() == [[1, 0.5, 0], [9, 9, 9], [9, 9, 9]]
    assert out["found"].tolist() == [1, 0, 0]
    assert out["samples"].tolist() == [4, 0, 0]
    assert out["text"].tolist() == ["warm", "", ""]


@pytest.mark.parametrize(
    ("count", "query"),
    [
        (200_000, "//b[count(//c) + count(../c)]"),
        (200_000, "//b[following::c]"),
        (100, "//b" + "[(..)[b" * 6 + "[c]" + "]]" * 6),
        (2000, "//b" + "/following::*/preceding::*" * 99),
    ],
    ids=range(4),
)
def test_a_costly_query_yields_to_the_timeout_and_stops(engine, count, query):
    before = set(threading.enumerate())
    with pytest.raises(bs.ShadeError, match="timeout"):
        listed(engine, f"<a>{'<b/>' * count}</a>", query, timeout=0.3)
    for thread in set(threading.enumerate()) - before:
        if thread.name == "dict_find":
            thread.join(30)
            assert not thread.is_alive()
    assert listed(engine, SCENE, "//camera")["names"].tolist() == ["main "]


@pytest.mark.parametrize(
    ("xml", "query", "first", "message"),
    [
        ("<a>", "a", -1, "bad XML"),
        ("absent.xml", "a", -1, "no file 'absent.xml'"),
        ('<!DOCTYPE a [<!ENTITY e "text">]><a name="&e;"/>', "a", -1, "declares entities"),
        ("<a/>", "//[", 0, "bad query"),
        ("<a/>", "/a = 1", 0, "rather than nodes"),
        ("<a/>", "a\1", 0, "bad query"),
        ("<a xmlns:s='http://exslt.org/strings'/>", "a[s:padding(99)]", 0, "bad query"),
    ],
)
def test_a_problem_is_logged(engine, xml, query, first, message):
    out = listed(engine, xml, query)
    assert out["first"].tolist() == [first]
    assert [message in entry.text for entry in out.log] == [True]
