import math
import sys
from pathlib import Path

import numpy as np
import pytest
from asset_samples import CROWD, TWO_FACES, binary, write_usd
from numpy.testing import assert_allclose
from pictures import in_scratch_folder  # noqa: F401

import batchshade as bs
from batchshade.assets import usd


def areas(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.cross(b - a, c - a) / 2


def test_concave_faces_subsets_and_each_interpolation(usd_in_process):
    asset = bs.Asset(write_usd(TWO_FACES))
    assert [(each.names[0], each.material) for each in asset.parts] == [("tip", "iron"), ("two", "wood")]
    for part, area, face in ("wood", 3, 10), ("tip", 1, 20):
        mesh = asset.mesh(part)
        assert abs(areas(mesh)).sum() == areas(mesh)[:, 2].sum() == area and (mesh.primvars["face"] == face).all()
        corners = mesh.vertices[mesh.faces]
        assert (mesh.primvars["x"][..., 0] == corners[..., 0]).all() and (mesh.uvs[..., 0] == corners[..., 1]).all()
        assert (mesh.primvars["texcoord_1"] == (5, 6)).all() and (mesh.primvars["color_0"] == (0.25, 0.5, 1)).all()


@pytest.mark.parametrize(
    ("line", "area"), [('uniform token orientation = "leftHanded"', -4), ("int[] holeIndices = [0]", 1)]
)
def test_orientation_and_holes(usd_in_process, line, area):
    assert areas(bs.Asset(write_usd(TWO_FACES.replace("{", "{\n" + line, 1))).mesh())[:, 2].sum() == area


def test_instances_cameras_and_what_is_hidden(usd_in_process):
    asset = bs.Asset(write_usd(CROWD, header='upAxis = "Z"; startTimeCode = 5; endTimeCode = 9'))
    near, far, first, third = asset.parts
    corners = [each.placed().vertices[2].tolist() for each in asset.parts]
    assert corners == [[1, 1, 5], [1, 1, 0], [3, 12, 0], [5, 12, 0]] and first.mesh is third.mesh
    assert [each.mesh.primvars["age"].max() for each in (near, far)] == [1, 2]
    assert len(asset.mesh("/scatter").faces) == 4 and len(asset.mesh("far").faces) == 2
    assert [(each.name, each.height, each.aspect) for each in asset.cameras] == [("eye", 0.5, 2)]
    assert (asset.up_axis, asset.meters_per_unit, asset.lights) == ("z", 0.01, ("sky",))


@pytest.mark.parametrize(
    ("kind", "volume", "extent"),
    [
        ("Cube", 8, (1, 1, 1)),
        ("Sphere", 4 / 3 * math.pi, (1, 1, 1)),
        ("Cylinder", 2 * math.pi, (1, 1, 1)),
        ("Cone", 2 / 3 * math.pi, (1, 1, 1)),
        ("Capsule", math.pi / 4 + math.pi / 6, (1, 0.5, 0.5)),
    ],
)
def test_a_shape_is_closed_and_faces_outwards(usd_in_process, kind, volume, extent):
    axis = 'uniform token axis = "X"' * (kind not in ("Cube", "Sphere"))
    mesh = bs.Asset(write_usd(f'def {kind} "shape" {{\n{axis}\n}}')).mesh()
    assert (areas(mesh) * mesh.vertices[mesh.faces[:, 0]]).sum() / 3 == pytest.approx(volume, 0.01)
    assert_allclose(mesh.vertices.max(axis=0), extent, 1e-6)
    assert ((mesh.normals * areas(mesh)[:, None]).sum(axis=2) >= 0).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[10, 20]", "[10]", "/two: 'face' has 1 values, where uniform interpolation needs 2"),
        ("[1, 1, 2, 2,", "[1, 1, 2, 3,", "/two: its indices of 'UVMap' hold 3"),
        ('"]) {', '"]) {\nstring primvars:kind = "oak"', "its primvar 'kind' is left out"),
        ('"]) {', '"]) {\nmatrix3d primvars:grain = ((1, 0, 0), (0, 1, 0), (0, 0, 1))', "'grain' is left out"),
        ('"none"', '"catmullClark"', "subdivision surfaces are not refined"),
        ('Material "iron"', 'BasisCurves "iron"', "the type BasisCurves are left out|binds the material /iron"),
        ('"iron" {', '"iron" (references = @gone.usda@) {', "Could not open asset @gone.usda@"),
    ],
)
def test_what_is_left_out_is_named(usd_in_process, old, new, message):
    with pytest.warns(UserWarning, match=message) as caught:
        assert bs.Asset(write_usd(TWO_FACES.replace(old, new))).parts
    assert caught[0].filename == "a.usda"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[6, 3]", "[6, 4]", "/two: its faceVertexCounts add up to 10, but it has 9"),
        ("5, 6, 0]", "5, 7, 0]", "/two: its faceVertexIndices hold 7"),
        ("(4, 0, 0)", "(4, nan, 0)", "/two.points must be finite"),
        ("[6, 3]", "[6, 3", r"a\.usda:[56]"),
        ("</scatter/leaf>", "</scatter>", "point instancers nest more than 16 deep, or hold themselves"),
    ],
)
def test_a_fault_is_named_with_its_file(usd_in_process, old, new, message):
    with pytest.raises(bs.InputError, match=f"cannot load 'a.usda': .*{message}"):
        bs.Asset(write_usd((TWO_FACES + CROWD).replace(old, new))).mesh()


def test_a_binary_file_is_read_in_a_process_of_its_own():
    Path("é.USDC").write_bytes(binary(TWO_FACES))
    assert areas(bs.Asset("é.USDC").mesh())[:, 2].sum() == 4


def test_the_end_of_that_process_is_an_error(monkeypatch):
    Path("dies").write_text(f"#!{sys.executable}\nimport os; os._exit(11)")
    Path("dies").chmod(0o700)
    monkeypatch.setattr(usd, "get_executable", lambda: "./dies")
    with pytest.raises(bs.InputError, match=r"'a\.usda': it, or a file that it uses, is damaged: .* status 11"):
        bs.Asset(write_usd("")).mesh()
