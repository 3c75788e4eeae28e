"""Point clouds, against a search of every point."""

import numpy as np
import pytest

import batchshade as bs
from batchshade.errors import InputError
from batchshade.textures import PointCloud, neighbours


def by_distance(positions, centers):
    distances = np.linalg.norm(centers[:, None] - positions, axis=2)
    return np.argsort(distances, axis=1, kind="stable"), np.sort(distances, axis=1)


@pytest.mark.parametrize("count", [0, 1, 17, 1025])
@pytest.mark.parametrize("most", [1, 5, 2000])
def test_the_tree_finds_the_nearest_within_the_radius(rng, monkeypatch, count, most):
    monkeypatch.setattr(neighbours, "_MAX_CANDIDATES", 5000)
    # On a lattice distances are exact, and there are ties.
    positions, centers = (rng.integers(-20, 20, (n, 3)).astype(np.float32) for n in (count, 90))
    radii = rng.choice([-1, 0, 6.5, 15.5, np.inf], 90).astype(np.float32)
    order, distances = by_distance(positions, centers)
    asking, ranks = np.nonzero(distances[:, :most] <= radii[:, None])
    found = np.hstack([np.empty((3, 0)), *neighbours.Tree(positions).nearest(centers, radii, most)])
    np.testing.assert_array_equal(found, [asking, ranks, order[asking, ranks]])


def test_search_fills_arrays_as_far_as_it_finds_points(shade, textures, rng):
    positions, colors, centers = rng.random((3, 60, 3)).astype(np.float32)
    textures["cloud"] = PointCloud(positions, color=colors)
    body = """int index[3]; float far[3] = {-1, -1, -1}; color tint[4] = {0, 0, 0, 0};
        ok = pointcloud_search("cloud", P, 0.2, 10, 1, "index", index, "distance", far, "color", tint);
        C = tint[0] + tint[3]; A = far[2];"""
    out = shade(body, P=centers)
    order, distances = by_distance(positions, centers)
    counts = (distances[:, :3] <= 0.2).sum(axis=1)
    assert set(counts) == {0, 1, 2, 3}
    np.testing.assert_array_equal(out["ok"], counts)
    np.testing.assert_array_equal(out["C"], np.where(counts[:, None], colors[order[:, 0]], 0))
    np.testing.assert_allclose(out["A"], np.where(counts == 3, distances[:, 2], -1), atol=1e-6)


def test_searches_that_find_everything_yield_to_the_timeout(engine, textures, rng):
    textures["cloud"] = PointCloud(rng.random((200_000, 3)))
    shader = bs.compile('shader s(output int n = 0) { n = pointcloud_search("cloud", P, 9, 2000000000); }')
    batch = bs.Batch(P=rng.random((50_000, 3)))
    with pytest.raises(bs.ShadeError, match="timeout"):
        shader.shade(batch, engine=engine, renderer=bs.Renderer(textures=textures), timeout=0.3)


def test_distances_have_derivatives(shade, textures):
    textures["cloud"] = PointCloud([[0, 0, 0]])
    body = (
        'float far[1]; pointcloud_search("cloud", P, 9, 1, "distance", far); C = color(far[0], Dx(far[0]), Dy(far[0]));'
    )
    np.testing.assert_allclose(shade(body, P=bs.Dual((3, 4, 0), (1, 0, 0), (0, 1, 0)))["C"], [[5, 0.6, 0.8]], atol=1e-6)


def test_get_joins_rows_and_checks_indices(shade, textures):
    textures["cloud"] = PointCloud(np.zeros((3, 3)), pair=[[0.0, 1], [2, 3], [4, 5]], label=["a", "b", "c"])
    body = """int index[2] = {2, k}; float pairs[4] = {0, 0, 0, 0}; string labels[2] = {"", ""};
        ok = pointcloud_get("cloud", index, 2, "pair", pairs);
        if (ok) pointcloud_get("cloud", index, 2, "label", labels);
        C = color(pairs[0], pairs[1], pairs[3]); text = labels[1];"""
    out = shade(body, k=np.array([1, 3]))
    assert [out[key].tolist() for key in ("ok", "C", "text")] == [[1, 0], [[4, 5, 3], [0, 0, 0]], ["b", ""]]
    assert [entry.kind for entry in out.log] == ["error"]


@pytest.mark.parametrize(
    ("cloud", "attribute", "words"),
    [("clod", "id", "did you mean 'cloud'"), ("cloud", "age", "no attribute"), ("cloud", "id", "cannot be read as")],
)
def test_what_a_cloud_lacks_is_reported(shade, textures, cloud, attribute, words):
    textures["cloud"] = PointCloud([[0, 0, 0]], id=[7])
    body = "int index[1] = {0}; float got[1]; ok = pointcloud_get(name, index, 1, word, got);"
    out = shade(body, name=cloud, word=attribute)
    [entry] = out.log
    assert not out["ok"].any()
    assert words in entry.text


def test_writes_are_kept_once_each_in_point_order(shade, textures):
    body = 'for (int i = 0; i < k; ++i) pointcloud_write("baked", P, "step", i, "tag", word);'
    positions = np.arange(9.0).reshape(3, 3)
    shade(body, P=positions, k=np.array([2, 0, 3]), word="a")
    cloud = textures.take_written("baked")
    np.testing.assert_array_equal(cloud["position"], positions[[0, 0, 2, 2, 2]])
    assert (cloud["step"].tolist(), cloud["tag"].tolist()) == ([0, 1, 0, 1, 2], ["a"] * 5)
    assert not len(textures.take_written("baked"))


def test_a_write_with_other_attributes_fails(shade):
    out = shade('ok = pointcloud_write("baked", P, "a", 1.0) + 2 * pointcloud_write("baked", P, "b", 1.0);')
    assert out["ok"].tolist() == [1]


@pytest.mark.parametrize(
    ("positions", "attributes"),
    [([1, 2, 3], {}), ([[0, 0, np.nan]], {}), ([[0, 0, 0]], {"a": [1, 2]}), ([[0, 0, 0]], {"a": [None]})],
)
def test_a_malformed_cloud_is_refused(positions, attributes):
    with pytest.raises(InputError):
        PointCloud(positions, **attributes)
