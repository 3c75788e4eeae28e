"""An integer that does not fit in 32 bits is refused wherever it comes in."""

import linecache

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.ir import oso

READS_ALL = shader(
    """int a, m; getattribute("a", a); getattribute(u > 0 ? "b" : "c", a); trace(P, I); getmessage("trace", "m", m);
    out = given + a + m + backfacing() + raytype("camera") + int(distance(transform("object", P), P));""",
    "int given = 7 [[ int lockgeom = 0 ]], output int out = 0",
)


class Messenger(bs.Renderer):
    def trace(self, batch, rays):
        return bs.Hits(True, {"m": batch.attributes.get("message")})


@pytest.mark.parametrize("value", [2**31, -(2**31) - 1, np.array([1, 2**32 + 5]), np.uint64([2**63, 0])], ids=str)
@pytest.mark.parametrize(
    ("what", "inputs"),
    [
        ("userdata 'given'", lambda x: {"userdata": {"given": x}}),
        ("attribute 'a'", lambda x: {"attributes": {"a": bs.Typed("int", x)}}),
        ("attribute 'b'", lambda x: {"attributes": {"b": x}}),
        ("message 'm'", lambda x: {"attributes": {"message": x}}),
        ("raytype", lambda x: {"raytype": x}),
        ("backfacing", lambda x: {"backfacing": x}),
        ("index of the transform", lambda x: {"transforms": {"object": bs.Instances([np.eye(4)], x)}}),
    ],
)
def test_in_a_batch(engine, what, inputs, value):
    with pytest.raises(bs.InputError, match=f"{what}.* holds -?[0-9]{{10,}}, which does not fit"):
        READS_ALL.shade(bs.Batch(u=[0, 1], **inputs(value)), engine=engine, renderer=Messenger())


def test_what_fits_or_is_masked_passes_and_a_later_change_does_not(engine):
    source = shader("out = given + backfacing();", "int given = 7 [[ int lockgeom = 0 ]], output int out = 0")
    given, facing = np.ma.array([2**31 - 1, -(2**31), 2**40], mask=[0, 0, 1]), np.zeros(3, np.uint32)
    batch = bs.Batch(backfacing=facing, userdata={"given": given})
    assert source.shade(batch, engine=engine)["out"].tolist() == [2**31 - 1, -(2**31), 7]
    assert source.shade(bs.Batch(1, userdata={"given": given[2:]}), engine=engine)["out"].tolist() == [7]
    facing[1] = 2**31
    with pytest.raises(bs.InputError, match="backfacing holds 2147483648"):
        source.shade(batch, engine=engine)


@pytest.mark.parametrize("index", [np.uint32([0, 2**32 - 1]), np.ma.array([0, 0], mask=[0, 1])])
def test_a_point_with_no_instance(engine, index):
    batch = bs.Batch(2, transforms={"leaf": bs.Instances([np.eye(4)], index)})
    assert shader('matrix m; out = getmatrix("leaf", m);').shade(batch, engine=engine)["out"].tolist() == [1, 0]


def python(expression):
    text = f"@bs.shader\ndef s() -> int:\n    return {expression}\n"
    linecache.cache["<wide>"] = (len(text), None, text.splitlines(True), "<wide>")
    exec(compile(text, "<wide>", "exec"), names := {"bs": bs, "BIG": 2**31, "BITS": np.uint32(2**32 - 1)})
    return names["s"]


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: bs.PointCloud([(0, 0, 0)], id=[2**32]),
        lambda: READS_ALL.layer(given=2**31),
        lambda: shader("out = 2147483648;"),
        lambda: shader("out = u - 2147483648;"),
        lambda: oso.read(oso.write(READS_ALL.program).replace("given\t7", "given\t4294967303"), "a.oso"),
        *(lambda text=text: python(text) for text in ("3000000000", "BIG", "int(u / 2**32)", "1 << 31", "9**9**9")),
    ],
)
def test_in_sources_and_objects(attempt):
    with pytest.raises(bs.Error, match=r"32 bits|cannot take 2147483648"):
        attempt()


@pytest.mark.parametrize(
    ("expression", "value"), [("-2147483648", -(2**31)), ("2**31 - 1", 2**31 - 1), ("0xFFFFFFFF", -1), ("BITS", -1)]
)
def test_python_constants_at_the_limits(expression, value):
    assert python(expression).shade(bs.Batch(1))["result"].tolist() == [value]
