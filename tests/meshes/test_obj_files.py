import os
import tempfile
from pathlib import Path

import fuzzing
import numpy as np
import pytest
from mesh_samples import HOUSE, OBJ
from pictures import in_scratch_folder  # noqa: F401

import batchshade as bs
from batchshade.assets import mesh_parts as parts
from batchshade.assets import obj_file

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"


def read(text, encoding="utf-8"):
    Path("a.obj").write_bytes(text.encode(encoding))
    return obj_file.read_obj("a.obj").parts


@pytest.fixture(params=[1, 40, 1 << 20], ids="blocks of {}".format)
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(obj_file, "_BLOCK", request.param)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_polygons_relative_numbers_and_values_for_each_corner(any_block_size, newline):
    text = "\ufeff" + SQUARE + "vt 0.5 0.25\nvt 1\nvn 0 0 1 # up\nf -4/1/1 -3/2/1 \\\n -2//1 -1/1/-1\nv 9 9 9"
    (part,) = read(text.replace("\n", newline))
    assert part.mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3]] and part.mesh.vertices[2:].tolist() == [
        [1, 1, 0],
        [0, 1, 0],
    ]
    assert part.mesh.uvs[0].tolist() == [[0.5, 0.25], [1, 0], [0, 0]] and (part.mesh.normals == (0, 0, 1)).all()
    assert str(part.first_without_uvs) == "a.obj:8"


def test_faces_are_gathered_by_object_group_and_material(any_block_size):
    found = read(HOUSE + "o walls\nusemtl stone\nf 1 2 3")
    assert [(each.names, each.material, len(each.mesh.faces), len(each.mesh.vertices)) for each in found] == [
        (("walls",), "stone", 5, 6),
        (("back", "walls"), "stone", 4, 6),
        (("roof",), "lamp", 4, 5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SQUARE + "f 1 2 5\nv 0 0 0", ":5: the corner '5' names no vertex: there are 4 so far"),
        (SQUARE + "f 1 2 0", ":5: the corner '0' names no vertex"),
        (SQUARE + "f 1 \\\n2 3\nf 1 2 -5", ":7: the corner '-5' names no vertex"),
        (SQUARE + "f 1/1 2 3", ":5: the corner '1/1' names no texture coordinate"),
        (SQUARE + "f 1 2 3\nf 1 2 3.0", ":6: '3.0' is not a corner"),
        (SQUARE + "f 1 2 " + "9" * 5000, ":5: '9+ is not a corner"),
        (SQUARE + "f 1 2", ":5: a face needs three"),
        ("\nv 0,5 1 2", ":2: a vertex needs 3 finite numbers"),
        ("v 1 2", ":1: a vertex needs 3 finite numbers"),
        ("v 1 2 3 v 4 5 6", ":1: a vertex needs 3 finite numbers"),
        ("vn inf 1 2", ":1: a normal needs 3 finite numbers"),
        ("vt 1e20 0", ":1: a texture coordinate needs 2 finite numbers, of at most 1e.15"),
        (SQUARE + "v1 1 1", ":5: 'v1' starts no statement"),
        (SQUARE + "v\xa01 1 1", ":5: .* starts no statement"),
        (SQUARE + "V 1 1 1", ":5: 'V' starts no statement"),
        (SQUARE, "' has no faces"),
        ("", "' has no faces"),
    ],
    ids=lambda each: each[-20:],
)
def test_a_fault_has_its_line(any_block_size, text, message):
    with pytest.raises(bs.InputError, match=rf"a\.obj{message}"):
        read(text)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("axis", range(3))
def test_a_concave_face_keeps_its_area_whichever_corner_comes_first(axis, order):
    """A U of five unit squares."""
    outline = np.array([[0, 0], [3, 0], [3, 2], [2, 2], [2, 1], [1, 1], [1, 2], [0, 2]])[::order]
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in np.insert(outline, axis, 7, axis=1))
    faces = (" ".join(str((first + step) % 8 + 1) for step in range(8)) for first in range(8))
    (part,) = read(text + "".join(f"f {face}\n" for face in faces))
    a, b, c = part.mesh.vertices[part.mesh.faces.T]
    assert abs(np.cross(b - a, c - a)).reshape(8, -1).sum(axis=1).tolist() == [2 * 5] * 8


def test_names_with_a_hash_and_several_groups_on_a_line(any_block_size):
    (part,) = read(SQUARE + "o Box#2 # a comment\ng left  arm #another\nusemtl Material #25\nf 1 2 3#4")
    assert (part.names, part.material) == (("left arm", "left", "arm", "Box#2"), "Material #25")


def test_a_colour_may_follow_a_position(any_block_size):
    (part,) = read("v 0 0 0 1\nv 1 0 0 0.5 0.25 0\nv 0 1 0\nf 1 2 3")
    assert part.mesh.primvars["color_0"].tolist() == [[[1, 1, 1], [0.5, 0.25, 0], [1, 1, 1]]]


def test_another_encoding_and_a_pipe_are_refused():
    with pytest.raises(bs.InputError, match="it is UTF-16"):
        read(OBJ, "utf-16")
    os.mkfifo("pipe.obj")
    with pytest.raises(bs.InputError, match="not a regular file"):
        obj_file.read_obj("pipe.obj")


@pytest.mark.parametrize("blank", [" ", " \\\n"])
def test_a_statement_may_not_be_of_any_length(monkeypatch, blank):
    monkeypatch.setattr(obj_file, "_BLOCK", 100)
    monkeypatch.setattr(obj_file, "_LONGEST_STATEMENT", 1000)
    with pytest.raises(bs.InputError, match=r"a\.obj:5: the statement is over the limit"):
        read(SQUARE + "f" + f"{blank}1 2 3" * 300)


def test_a_file_may_not_have_any_number_of_triangles(monkeypatch):
    monkeypatch.setattr(parts, "MAX_TRIANGLES", 12)
    assert len(read(HOUSE)) == 3
    with pytest.raises(bs.InputError, match="more triangles than the limit of 12"):
        read(HOUSE + "f 1 2 3")


def read_soundly(data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        for part in obj_file.read_obj(file.name).parts:
            assert part.mesh.faces.min() == 0 and part.mesh.faces.max() == len(part.mesh.vertices) - 1
            assert (part.mesh.normals.shape, part.mesh.uvs.shape) == (
                (*part.mesh.faces.shape, 3),
                (*part.mesh.faces.shape, 2),
            )
            assert all(np.isfinite(each).all() for each in (part.mesh.vertices, part.mesh.normals, part.mesh.uvs))


OBJ_FILES = fuzzing.Target(
    [each.encode() for each in (OBJ, HOUSE, SQUARE + "vn 0 0 1\nf 1//1 2//1 -1//-1\r\n")], read_soundly
)


def test_fuzzed_files():
    fuzzing.check(OBJ_FILES, 1000)
