"""Files are UTF-8. Another encoding is named, unless it is only in comments."""

from pathlib import Path

import pytest
from pictures import in_scratch_folder  # noqa: F401

import batchshade as bs
from batchshade.api.sources import as_group
from batchshade.assets.mesh_files import load_mesh

# In each, the first word goes in a comment and the second in a string, on line 2.
TEXTS = {
    "a.osl": '/* {0} */\nshader a(string s = "{1}") {{}}\n#if 0\n{0}\n#endif',
    "a.sl": '// {}\nsurface a(string s = "{}";) {{}}',
    "a.oso": 'OpenShadingLanguage 1.00 # {}\nshader a %meta{{string,s,"{}"}}\ncode ___main___\nend',
    "a.mtlx": '<materialx version="1.39"><!-- {} -->\n<constant name="c" type="float" doc="{}" /></materialx>',
    "a.oslgroup": '# {}\nparam string s "{}"; shader plain one;',
}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("ending", ["osl", "sl", "oso", "oslgroup", "bsgroup", "py", "mtlx", "obj", "gltf"])
def test_utf_16_is_named(ending, encoding):
    Path(file := f"a.{ending}").write_text("{ any text }", encoding)
    with pytest.raises(bs.InputError, match=f"'{file}': it is UTF-16"):
        (load_mesh if ending in ("obj", "gltf") else as_group)(file)


@pytest.mark.parametrize("file", TEXTS)
def test_another_encoding_matters_only_in_a_string(file):
    Path("plain.osl").write_text('shader plain(string s = "") {}')
    Path(file).write_text(TEXTS[file].format("", "Größe \ufffd"), "utf-8")
    as_group(file)
    Path(file).write_text(TEXTS[file].format('"Größe"', "size"), "latin-1")
    as_group(file)
    Path(file).write_text(TEXTS[file].format("", "Größe"), "latin-1")
    with pytest.raises(bs.CompileError, match=f"{file}:2:.*not UTF-8"):
        as_group(file)


def test_a_saved_group_in_another_encoding_is_refused():
    bs.Group(bs.compile('shader a(string s = "") {}').layer(s="WORD")).save("a.bsgroup")
    Path("a.bsgroup").write_text(Path("a.bsgroup").read_text().replace("WORD", "Größe"), "latin-1")
    with pytest.raises(bs.CompileError, match=r"a\.bsgroup:\d+:.*not UTF-8"):
        bs.load("a.bsgroup")


def test_the_encoding_of_a_meshs_names_is_named_where_they_matter():
    Path("a.obj").write_text("v 0 0 0\nvt 0 0\no Tür\nf 1/1 1/1 1/1\n", "latin-1")
    Path("a.gltf").write_text('{\n"name": "Tür"}', "latin-1")
    assert len(load_mesh("a.obj").faces) == 1
    for file in "a.obj", "a.gltf":
        with pytest.raises(bs.InputError, match="not UTF-8"):
            load_mesh(file, "Tür")


def test_a_part_is_found_however_its_accents_are_written():
    Path("a.obj").write_text("v 0 0 0\nvt 0 0\no Tu\u0308r\nf 1/1 1/1 1/1\n", "utf-8")
    assert len(load_mesh("a.obj", "T\u00fcr").faces) == 1
