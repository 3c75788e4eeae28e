"""A string has one id at a time, and is freed once nothing uses it."""

import gc
import zlib

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.stdlib.interning import intern, text_of

GIVEN = 'string given = "" [[ int lockgeom = 0 ]], '


def colliding(tail):
    """A common ending keeps a collision of texts of one length, and gives each test strings of its own."""
    first, second = "oxueekz" + tail, "pyqptgs" + tail
    assert zlib.crc32(first.encode()) == zlib.crc32(second.encode())
    return first, second


def test_a_string_keeps_its_id_when_the_one_that_it_collided_with_is_freed():
    (first, second), early, late = colliding("id"), {}, {}
    assert intern(first, early) != (number := intern(second, late))
    early.clear()
    assert intern(second, {}) == intern(second) == number != intern(first)


def test_equal_strings_stay_equal_in_constants_and_remembered_answers(engine):
    first, second = colliding(engine)
    echo = shader('out = concat("o", given);', GIVEN + 'output string out = ""')
    held = echo.shade(bs.Batch(1, userdata={"given": first[1:]}), engine=engine)
    test = shader(
        f'out = (given == "{second}") + 2 * (concat(given, "!") == "{second}!");', GIVEN + "output int out = 0"
    )
    assert test.shade(bs.Batch(1, userdata={"given": second}), engine=engine)["out"].tolist() == [3]
    del held
    gc.collect()
    batch = bs.Batch(userdata={"given": np.array([second, first])})
    assert test.shade(batch, engine=engine)["out"].tolist() == [3, 0]


@pytest.mark.parametrize(
    "body",
    [
        "out = given;",
        'getattribute("a", out);',
        'getattribute(u > 1 ? "b" : "a", out);',
        'trace(P, I); getmessage("trace", "m", out);',
        'string found[1]; pointcloud_search("c", P, 1, 1, "name", found); out = found[0];',
    ],
)
def test_given_strings_last_as_long_as_the_result_and_no_longer(engine, body):
    class Messenger(bs.Renderer):
        def trace(self, batch, rays):
            return bs.Hits(True, {"m": text})

    text, renderer = f"{engine} read me with {body}", Messenger()
    renderer.textures["c"] = bs.PointCloud([(0, 0, 0)], name=[text])
    source, batch = (
        shader(body, GIVEN + 'output string out = ""'),
        bs.Batch(u=[0, 1], userdata={"given": text}, attributes={"a": text}),
    )
    result = source.shade(batch, engine=engine, renderer=renderer)
    number = int(result.arrays["out"][0])
    gc.collect()
    assert result["out"].tolist() == [text, text]
    del result
    gc.collect()
    assert text_of(number) == ""
