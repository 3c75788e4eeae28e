"""`out=` where it overlaps what a call reads, and where it holds an earlier result."""

import gc

import numpy as np
import pytest
from shading import shader

import batchshade as bs

SIZE = 100_000  # several pieces


def test_out_may_be_a_texture(engine):
    image, renderer = np.arange(SIZE, dtype=np.float32).reshape(100, -1), bs.Renderer()
    renderer.textures["t"], (y, x) = image, np.indices(image.shape).reshape(2, -1)
    source = shader('if (u < 0.5 || v < 0.9) out = texture("t", u, v, "interp", "closest");')
    batch = bs.Batch(u=1 - (x + 0.5) / 1000, v=1 - (y + 0.5) / 100)
    expected = np.where((x >= 500) | (y >= 10), image.ravel()[::-1], 0)
    source.shade(batch, engine=engine, renderer=renderer, out={"out": image.ravel()})
    np.testing.assert_array_equal(image.ravel(), expected)


@pytest.mark.parametrize("name", ['"a"', 'u > 0 ? "a" : "b"'], ids=["constant", "varying"])
def test_out_may_be_userdata(engine, name):
    values, flags = np.arange(SIZE, dtype=np.float32), np.arange(SIZE) % 3 > 0
    expected = np.where(flags, values[::-1] + 1, values)
    batch = bs.Batch(u=np.ones(SIZE), userdata={"a": values[::-1]})
    shader(f"getattribute({name}, out); out += 1;").shade(batch, flags, engine=engine, out={"out": values})
    np.testing.assert_array_equal(values, expected)


def test_out_may_be_the_runflags(engine):
    source = shader("out = -1;", "output int out = 0")
    for _ in range(2):  # the second call repeats the first
        memory = np.arange(1, 2 * SIZE + 1, dtype=np.int32) * 2
        source.shade(bs.Batch(2 * SIZE), memory[: SIZE - 1], engine=engine, out={"out": memory})
        assert np.flatnonzero(memory == -1).tolist() == list(range(2, 2 * SIZE, 2))


def test_outputs_may_not_share_memory():
    pair, source = np.zeros((4, 2), np.float32), shader("a = 1; b = 2;", "output float a = 0, output float b = 0")
    source.shade(bs.Batch(4), out={"a": pair[:, 0], "b": pair[:, 1]})
    assert pair.tolist() == [[1, 2]] * 4
    with pytest.raises(bs.InputError, match="overlap"):
        source.shade(bs.Batch(4), out={"a": pair[:, 0], "b": pair[::-1, 0]})


def test_rows_that_are_off_keep_their_strings_and_closures(engine):
    body = 'out = format("n%g", u + time); Ci = (u + time) * microfacet(format("d%g", time), N, 0.5, 1, 0);'
    source, result = shader(body, 'output string out = ""'), None
    for time, points in ((10, [0, 1, 3]), (20, [1, 2]), (30, [2])):
        result = source.shade(bs.Batch(u=np.arange(5.0), time=time), points, engine=engine, out=result)
        gc.collect()
    assert result["out"].tolist() == ["n10", "n21", "n32", "n13", ""]
    table = result["Ci"]["microfacet"]
    assert table.weight[:, 0].tolist() == [10, 21, 32, 13]
    assert table.distribution.tolist() == ["d10", "d20", "d30", "d10"]


def test_closures_outlast_the_array_of_runflags(engine):
    points = np.int32([0, 2])
    result = shader("Ci = u * emission();").shade(bs.Batch(u=[1.0, 2, 3]), points, engine=engine)
    points[:] = 1
    assert result["Ci"]["emission"].point.tolist() == [0, 2]


def test_a_result_that_was_taken_over_says_so(engine):
    source, batch = shader("Ci = u * emission();"), bs.Batch(u=[1.0, 2])
    earlier, unread = source.shade(batch, engine=engine), source.shade(batch, engine=engine)
    tables = unread["Ci"]
    for each in (earlier, unread):
        source.shade(batch, engine=engine, out=each)
    for read in (lambda: earlier["Ci"], lambda: tables["emission"]):
        with pytest.raises(bs.InputError, match="later call"):
            read()
