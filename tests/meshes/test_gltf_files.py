import json
from pathlib import Path

import numpy as np
import pytest
from asset_samples import QUARTER_TURN, SQUARE, Gltf, crowd, posed
from mesh_samples import GLTF, glb
from numpy.testing import assert_allclose
from pictures import in_scratch_folder  # noqa: F401

import batchshade as bs
from batchshade.assets.mesh_files import load_mesh


def mesh_of(file):
    return bs.Asset(file.write()).mesh()


def areas(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.cross(b - a, c - a) / 2


def test_a_node_scales_then_turns_then_moves():
    node = {"mesh": 0, "scale": [2, 3, 1], "rotation": QUARTER_TURN, "translation": [10, 0, 0]}
    parent = {"children": [1], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 7, 1]}
    assert_allclose(mesh_of(Gltf(nodes=[parent, node])).vertices[2], (7, 2, 7))


def test_quantised_numbers_with_padding_between_them():
    file = Gltf(extensionsRequired=["KHR_mesh_quantization"], nodes=[{"mesh": 0, "scale": [0.01] * 3}])
    padded = file.view(np.int16(np.pad(SQUARE * -300, ((0, 0), (0, 1)))).tobytes(), byteStride=8)
    file.attributes["POSITION"] = file.accessor(np.int16(SQUARE), bufferView=padded)
    file.attributes["NORMAL"] = file.accessor(np.int8([[0, 0, -128]] * 4), normalized=True)
    file.attributes["TEXCOORD_0"] = file.accessor(np.uint16([[3, 2]] * 4))
    file.attributes["TEXCOORD_1"] = file.accessor(np.uint8([[51, 255]] * 4), normalized=True)
    file.attributes["COLOR_0"] = file.accessor(np.uint16([[65535, 0, 13107, 0]] * 4), normalized=True)
    mesh = mesh_of(file)
    assert_allclose(mesh.vertices, SQUARE * -3)
    values = [mesh.normals, mesh.uvs, mesh.primvars["texcoord_1"], mesh.primvars["color_0"]]
    assert_allclose(np.concatenate(values, axis=2)[0, 0], [0, 0, -1, 3, -1, 0.2, 0, 1, 0, 0.2, 0], 1e-6)


@pytest.mark.parametrize("has_base", [True, False])
def test_a_sparse_accessor_replaces_some_elements(has_base):
    file = Gltf()
    indices = {"bufferView": file.view(bytes([1, 3])), "componentType": 5121}
    values = {"bufferView": file.view(np.float32([[5, 0, 0], [0, 6, 0]]).tobytes())}
    file.members["accessors"][0] |= {"sparse": {"count": 2, "indices": indices, "values": values}}
    if not has_base:
        del file.members["accessors"][0]["bufferView"]
    assert mesh_of(file).vertices.tolist() == [[0, 0, 0], [5, 0, 0], [has_base, has_base, 0], [0, 6, 0]]


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])], ids=["strip", "fan"])
def test_strips_and_fans_face_one_way(mode, order):
    file = Gltf()
    file.primitive |= {"mode": mode, "indices": file.accessor(np.uint8(order))}
    assert areas(mesh_of(file)).tolist() == [[0, 0, 0.5]] * 2


def test_a_mirror_image_faces_outwards_and_its_tangents_follow_its_uvs():
    file = Gltf(nodes=[{"mesh": 0, "scale": [-2, 1, 1]}])
    file.attributes["NORMAL"] = file.accessor(np.float32([[0, 0, 1]] * 4))
    file.attributes["TANGENT"] = file.accessor(np.float32([[1, 0, 0, -1]] * 4))
    mesh = mesh_of(file)
    assert areas(mesh).tolist() == [[0, 0, 1]] * 2
    assert_allclose(mesh.uvs * (-2, 1), mesh.vertices[mesh.faces][..., :2])
    frame = mesh.primvars["tangent"], mesh.primvars["bitangent"], mesh.normals
    assert [each[0, 0].tolist() for each in frame] == [[-1, 0, 0], [0, -1, 0], [0, 0, 1]]


def test_a_skinned_mesh_is_morphed_and_then_placed_by_its_joints_alone():
    assert_allclose(mesh_of(posed()).vertices, [[0, 0, 4], [0, 1, 4], [0, 1, 4], [-0.5, 0.5, 4]], atol=1e-7)


def test_instances_share_a_mesh_under_a_camera():
    asset = bs.Asset(crowd().write())
    (first, second), (camera,) = asset.parts, asset.cameras
    assert first.mesh is second.mesh and (first.names, first.material) == (("many",), "red")
    assert [each.transform[3].tolist() for each in (first, second, camera)] == [
        [0, 0, 3, 1],
        [5, 0, 3, 1],
        [0, 0, 3, 1],
    ]
    assert (camera.name, camera.is_perspective, camera.height, camera.aspect) == ("eye", True, pytest.approx(2), 2)


def test_a_part_is_chosen_by_its_material_and_missing_colours_are_white():
    file = Gltf(materials=[{"name": "paint"}, {"name": "paint"}, {}])
    colored = file.attributes | {"COLOR_0": file.accessor(np.float32([[0.5, 0, 0]] * 4))}
    file.members["meshes"][0]["primitives"].append(file.primitive | {"attributes": colored, "material": 1})
    assert bs.Asset(file.write()).materials == ["paint", "paint_1", "material_2"]
    assert load_mesh("a.gltf").primvars["color_0"][:, 0, 0].tolist() == [1, 1, 0.5, 0.5]
    assert len(load_mesh("a.gltf", "paint_1").faces) == 2


def test_lines_are_reported():
    file = Gltf()
    file.members["meshes"][0]["primitives"].append(file.primitive | {"mode": 1})
    with pytest.warns(UserWarning, match="its points and lines are left out"):
        assert len(mesh_of(file).faces) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"asset"', '"extensionsRequired": ["KHR_draco_mesh_compression"], "asset"', "compressed with KHR_draco"),
        ('"asset"', '"extensionsRequired": ["ACME_wobble"], "asset"', "it requires ACME_wobble, which is not"),
        ('"2.0"', '"1.0"', "it is glTF 1.0"),
        ('"mesh": 0', '"mesh": 0, "children": [0]', r"nodes\[0\] is its own ancestor"),
        ('"mesh": 0', '"mesh": -1', r"nodes\[0\].mesh names meshes\[-1\], but the file has 1"),
        ('"mesh": 0', '"mesh": 0, "scale": [1, NaN, 1]', r"nodes\[0\].scale must be 3 finite numbers"),
        ('"mesh": 0', '"mesh": 0,\n', "its JSON is damaged at line 2"),
        ('"VEC2"', '"SCALAR"', r"accessors\[1\].type must be one of VEC2"),
        ('"count": 6', '"count": 9', r"accessors\[2\] ends at byte 18, but bufferViews\[2\] has only 12"),
        ('"count": 6', '"count": 4', "has 4 corners, which is not three for each triangle"),
        ('"count": 4', '"count": 3', r"primitives\[0\].indices holds 3, but there are only 3"),
        ('"byteLength": 48', '"byteLength": 4800', r"bufferViews\[0\] ends at byte 4800, but buffers\[0\] has only"),
        ('"data:', '"gone.bin", "x": "', "cannot read 'gone.bin'"),
        ('"data:', '".", "x": "', "it is not a regular file"),
    ],
)
def test_a_fault_is_named_with_its_file(old, new, message):
    Path("a.gltf").write_text(Gltf().text().replace(old, new, 1))
    with pytest.raises(bs.InputError, match=f"cannot load 'a.gltf': .*{message}"):
        load_mesh("a.gltf")


def test_a_glb_that_was_cut_short_says_so():
    Path("a.glb").write_bytes(glb(json.dumps(GLTF))[:-9])
    with pytest.raises(bs.InputError, match=r"'a\.glb': it is cut short"):
        load_mesh("a.glb")
