"""Values for one call."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from shading import shader

import batchshade as bs
from batchshade.jit.compile import variant

PARAMS = 'float k = 2, color tint = 1, float shift = u, string word = "a", output color out = 0'
BATCH = bs.Batch(u=[1.0, 2.0])


def group_of(**values):
    return bs.Group(shader("out = tint * k * strlen(word) + shift;", PARAMS).layer("top", **values))


@pytest.mark.parametrize("k", [2, bs.Interactive(2.0)])
def test_they_hold_for_one_call(engine, k):
    group = group_of(k=k)
    for params, expected in [
        ({"top.k": 10.0}, [11, 12]),
        ({"k": 20}, [21, 22]),
        (None, [3, 4]),
        ({"tint": (0.5, 0.0, 0.0), "word": "four"}, [5, 6]),
        ({"tint": 3, "word": "to"}, [13, 14]),
        ({"shift": 0.5}, [2.5, 2.5]),
        ({}, [3, 4]),
    ]:
        assert group.shade(BATCH, engine=engine, params=params)["out"][:, 0].tolist() == expected
    assert group.to_text() == group_of(k=k).to_text()


def test_a_compiled_in_parameter_is_compiled_once_more(engine, monkeypatch):
    group = group_of()
    group.shade(BATCH, engine=engine, params={"k": 0.0})
    monkeypatch.delattr(variant, "lower")

    def shade(k):
        return group.shade(BATCH, engine=engine, params={"k": k})["out"][0, 0]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(shade, range(200))) == list(range(1, 201))


def test_a_struct_takes_a_dict(engine):
    source = shader("out = s.a + s.b;", "Pair s = { 1, 2 }, output float out = 0", "struct Pair { float a, b; };")
    assert source.shade(BATCH, engine=engine, params={"s": {"b": 7}})["out"].tolist() == [8, 8]


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"tnit": 1}, "did you mean 'tint'"),
        ({"tint": (1.0, 2.0)}, "is color"),
        ({"k": 1}, "connected"),
        ([1], "must map"),
    ],
)
def test_what_cannot_take_effect_is_refused(params, complaint):
    with pytest.raises(bs.InputError, match=complaint):
        group_of(k=shader("out = u;").layer()["out"]).shade(BATCH, params=params)
