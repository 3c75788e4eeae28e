"""The rows of docs/caching.md that are about what a call reads."""

import os
import pickle
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
from shading import shader

import batchshade as bs

CONFIGURATION = """ocio_profile_version: 2
roles: {default: a, scene_linear: a}
displays: {d: [!<View> {name: v, colorspace: a}]}
colorspaces:
  - !<ColorSpace> {name: a}
  - !<ColorSpace> {name: b, to_scene_reference: !<MatrixTransform> {offset: [%d, 0, 0, 0]}}
"""
USERDATA = "%s given = %s [[ int lockgeom = 0 ]], output float out = 0"


@pytest.fixture
def textures():
    return bs.Textures()


@pytest.fixture
def reader(engine, textures):
    """One shader and one renderer, to shade with again and again."""

    def make(body, params="output float out = 0"):
        source, renderer = shader(body, params), bs.Renderer(textures=textures)
        return lambda batch=None: source.shade(batch or bs.Batch(1), engine=engine, renderer=renderer)["out"].tolist()

    return make


def save(path, value):
    assert oiio.ImageBuf(np.full((2, 2, 1), value, np.float32)).write(str(path))


@pytest.mark.parametrize(
    ("body", "shape", "inputs"),
    [
        ("out = N[2];", (3,), lambda a: {"N": a}),
        ("out = N[2];", (1, 3), lambda a: {"N": a}),
        ("out = Ng[2];", (), lambda a: {"N": a}),
        ("out = u;", (), lambda a: {"u": a}),
        ("out = u;", (1,), lambda a: {"u": a}),
        ("out = P[1];", (), lambda a: {"P": (0, a, 0)}),
        ("out = P[1];", (1,), lambda a: {"P": (0, a, np.zeros(2))}),
        ("out = Dx(P[1]);", (3,), lambda a: {"P": bs.Dual(0, a)}),
        ("out = backfacing();", (), lambda a: {"backfacing": a}),
        ('out = 1 + raytype("shadow");', (), lambda a: {"raytype": a}),
        ('out = 1 + raytype("shadow");', (1,), lambda a: {"raytype": a}),
        ('getattribute("a", out);', (), lambda a: {"userdata": {"a": a}}),
        ('getattribute("a", out);', (1,), lambda a: {"attributes": {"a": a}}),
        ('matrix m; getmatrix("object", m); out = m[0][1];', (4, 4), lambda a: {"transforms": {"object": a}}),
    ],
)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_reused_batch_reads_uniform_arrays_in_place(reader, body, shape, inputs, dtype):
    read, array = reader(body), np.ones(shape, dtype)
    batch = bs.Batch(2, **inputs(array))
    assert read(batch) == read(batch) == [1, 1]
    array += 1
    assert read(batch) == [2, 2]


def test_a_reused_batch_reads_strings_in_place(reader):
    read, names = reader("out = strlen(given);", USERDATA % ("string", '""')), np.array(["a", "bb"], object)
    batch = bs.Batch(userdata={"given": names})
    assert read(batch) == [1, 2]
    names[0] = "ccc"
    assert read(batch) == [3, 2]


def test_a_renderer_is_asked_again_by_each_call(engine):
    source, renderer = shader('getattribute("a", out); out *= luminance(color(0, 1, 0));'), bs.Renderer()
    for value, space, green in ((1, "Rec709", 0.7152), (2, "ACEScg", 0.6741)):
        renderer.attributes["a"], renderer.color_space = value, space
        assert source.shade(bs.Batch(1), engine=engine, renderer=renderer)["out"] == pytest.approx(value * green, 1e-3)


def test_a_closure_that_is_registered_again_has_its_new_options(engine):
    source, renderer = shader("Ci = diffuse(N);", ""), bs.Renderer()
    for edge in (1, 2):
        renderer.closures.register("diffuse(normal N)", {"edge": (bs.types.FLOAT, edge)})
        assert source.shade(bs.Batch(1), engine=engine, renderer=renderer)["Ci"]["diffuse"].edge.tolist() == [edge]


def test_a_renderer_may_reuse_the_arrays_of_its_messages(engine):
    class Reusing(bs.Renderer):
        distances = np.zeros(2)

        def trace(self, batch, rays):
            self.distances[: len(rays)] = rays.maxdist
            return bs.Hits(True, {"hitdist": bs.Typed("float", bs.Dual(self.distances[: len(rays)]))})

    source = shader(
        'trace(P, I, "maxdist", 5); if (u > 0) trace(P, I, "maxdist", 9); getmessage("trace", "hitdist", out);'
    )
    assert source.shade(bs.Batch(u=[0, 1]), engine=engine, renderer=Reusing())["out"].tolist() == [5, 9]


@pytest.mark.parametrize(
    ("shape", "kind", "lookup"),
    [
        ((2048, 2048), np.asarray, 'texture("t", u, u, "interp", "closest")'),
        ((2048, 2048), np.asarray, 'texture("t", 0.5, 0.5, u / 8 - 0.0125, 0, 0, u / 8 - 0.0125, "interp", "linear")'),
        ((600, 4, 4), bs.Volume, 'texture3d("t", point(u), "interp", "closest")'),
    ],
    ids=["tiles", "levels", "slices"],
)
def test_an_array_has_one_version_until_it_is_given_again(reader, textures, shape, kind, lookup):
    read, array, both = reader(f"out = {lookup};"), np.zeros(shape, np.float32), bs.Batch(u=[0.1, 0.9])
    textures["t"] = kind(array)
    assert any(np.shares_memory(each, array) for each in textures.arrays_in_use())
    array += 1
    assert read(bs.Batch(u=[0.1])) == pytest.approx([1])
    array += 1
    assert read(both) == pytest.approx([1, 1])
    textures.invalidate()
    assert read(both) == pytest.approx([2, 2])


def test_a_read_only_map_of_a_file_is_not_copied(reader, textures, tmp_path):
    np.save(tmp_path / "t.npy", np.ones((2048, 2048), np.float32))
    textures["t"], read = np.load(tmp_path / "t.npy", "r"), reader('out = texture("t", u, u, "interp", "closest");')
    assert read(bs.Batch(u=[0.1])) == [1]
    np.load(tmp_path / "t.npy", "r+")[:] = 2
    assert read(bs.Batch(u=[0.9])) == [2]


def test_invalidate_reads_a_volumes_matrix_again(reader, textures):
    read, matrix = reader('out = texture3d("t", point(0.4), "interp", "closest");'), np.eye(4)
    textures["t"] = bs.Volume(np.array([[[1.0, 2.0]]]), matrix)
    assert read() == [1]
    matrix[0, 0] = 2
    textures.invalidate()
    assert read() == [2]


@pytest.mark.parametrize("through_the_cloud", [False, True])
def test_invalidate_reads_a_point_cloud_again(reader, textures, through_the_cloud):
    read = reader('float age[1]; pointcloud_search("c", P, 1, 1, "age", age); out = age[0];')
    given = {"position": np.repeat(np.arange(100.0), 3).reshape(-1, 3), "age": np.arange(1.0, 101)}
    textures["c"] = cloud = bs.PointCloud(given["position"], age=given["age"])
    saved = pickle.dumps(textures)
    assert read() == [1] and pickle.dumps(textures) == saved
    arrays = cloud if through_the_cloud else given
    arrays["position"][:] -= 99
    arrays["age"][:] *= 2
    assert read() == [1]
    textures.invalidate()
    assert read() == [200]


def test_a_file_is_found_anew_by_each_call(reader, textures, tmp_path, monkeypatch):
    read = reader('out = texture("t.tif", 0.5, 0.5, "interp", "closest", "fill", -1);')
    for number in (1, 2, 3):
        (tmp_path / str(number)).mkdir()
        save(tmp_path / f"{number}/t.tif", number)
    monkeypatch.chdir(tmp_path)
    assert read() == [-1]
    for number in (1, 2):
        textures.search_paths = [str(number)]
        assert read() == [number]
    os.chdir("3")
    assert read() == [3]
    before = os.stat("t.tif")
    save("new.tif", 4)
    os.utime("new.tif", ns=(before.st_atime_ns, before.st_mtime_ns))
    os.replace("new.tif", "t.tif")
    assert read() == [4]


def test_an_xml_file_is_read_anew_by_each_call(reader, tmp_path):
    read = reader(f'dict_value(dict_find("{tmp_path.as_posix()}/d.xml", "/a"), "k", out);')
    for k in (1, 2):
        (tmp_path / "d.xml").write_text(f'<a k="{k}" />')
        assert read() == [k]


def test_colours_follow_the_working_space_and_the_configuration(reader, textures, tmp_path, monkeypatch):
    textures["t"] = np.zeros((1, 1, 3), np.float32)
    looked_up = reader('out = texture("t", 0.5, 0.5, "interp", "closest", "colorspace", "b");')
    converted = reader('color c = transformc("b", "a", color(u)); out = c[0];')
    assert looked_up() == converted() == [0]
    textures.working_space = "a"
    monkeypatch.setenv("OCIO", str(tmp_path / "c.ocio"))
    for offset in (1, 20):
        (tmp_path / "c.ocio").write_text(CONFIGURATION % offset)
        assert looked_up() == converted() == [offset]


def test_the_example_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/caching.md").read_text()
    exec(page.split("```python")[1].split("```")[0], {})
