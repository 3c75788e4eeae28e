import numpy as np
import pytest

import batchshade as bs
from batchshade.errors import InputError
from batchshade.runtime.named_values import Typed
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.tracing import Hits
from batchshade.runtime.transforms import Motion


def shade(engine, parameters, body, batch, renderer=None, **options):
    return bs.compile(f"shader t({parameters}) {{ {body} }}").shade(batch, engine=engine, renderer=renderer, **options)


def test_partial_userdata_leaves_the_default_and_carries_derivatives(engine):
    tint = np.ma.array([[1, 2, 3], [4, 5, 6], [7, 8, 9]], mask=[[0, 0, 0], [0, 1, 0], [0, 0, 0]])
    names = np.ma.array(np.array([None, "b", "c"]), mask=[1, 0, 0])
    out = shade(
        engine,
        'color tint = 0.5 [[ int lockgeom = 0 ]], string name = "a" [[ int lockgeom = 0 ]],'
        'output color c = 0, output color slope = 0, output string s = ""',
        "c = tint; slope = Dy(tint); s = name;",
        bs.Batch(3, userdata={"tint": bs.Dual(tint, 0, (1, 0, 2)), "name": names}),
    )
    assert out["c"].tolist() == [[1, 2, 3], [0.5] * 3, [7, 8, 9]]
    assert out["slope"].tolist() == [[1, 0, 2], [0, 0, 0], [1, 0, 2]]
    assert out["s"].tolist() == ["a", "b", "c"]


def test_an_attribute_comes_from_the_batch_then_the_renderer_then_userdata(engine):
    batch = bs.Batch(u=[0, 1, 2, 3, 4], attributes={"a": [1, 2, 3, 4, 5]}, userdata={"a": 0, "b": 0, "c": 30})
    renderer = Renderer(attributes={"a": 0, "b": 20, ("other", "d"): 40})
    body = 'string names[5] = {"b", "a", "c", "d", "a"}; found = getattribute(names[int(u)], x);'
    out = shade(engine, "output float x = -1, output int found = 0", body, batch, renderer, runflags=[0, 2, 3, 4])
    assert out["x"].tolist() == [20, 0, 30, -1, 5]
    assert out["found"].tolist() == [1, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([[1, 2, 3], [4, 5, 6]], [-1, 2, 5, -1]),
        (np.arange(24).reshape(4, 2, 3), [-1, 7, 16, -1]),
        (Typed("color[2]", [[1, 2, 3], [4, 5, 6]]), [-1, 2, 5, -1]),
        (Typed("int[2]", [1, 2]), [-1] * 4),
    ],
)
def test_an_element_of_an_attribute(engine, value, expected):
    batch = bs.Batch(u=[-1, 0, 1, 2], attributes={("mesh", "corners"): value})
    out = shade(engine, "output point p = -1", 'getattribute("mesh", "corners", int(u), p);', batch)
    assert out["p"][:, 1].tolist() == expected


def test_a_typed_value_is_found_only_as_its_type(engine):
    body = 'float f; vector w; found = getattribute("a", f) + 2 * getattribute("a", w);'
    out = shade(engine, "output int found = 0", body, bs.Batch(3, attributes={"a": Typed("point", (1, 2, 3))}))
    assert out["found"].tolist() == [2, 2, 2]


def test_a_shader_can_ask_about_itself(engine):
    shader = bs.compile("""shader asker(output string s = "", output int version = 0) {
        if (u > 0) getattribute("shader:layername", s); else getattribute("shader:shadername", s);
        getattribute(u > 0 ? "absent" : "osl:version", version);
    }""")
    out = bs.Group(shader.layer("top")).shade(bs.Batch(u=[0, 1]), engine=engine)
    assert out["s"].tolist() == ["asker", "top"]
    assert (out["version"] // 100).tolist() == [115, 0]


def test_each_question_is_put_once_for_the_whole_batch(engine):
    class Counting(Renderer):
        def get_attribute(self, batch, owner, name, type_):
            asked.append(name)
            return np.arange(len(batch)) * len(name)

    asked, count = [], 70_000
    batch = bs.Batch(u=np.arange(count) % 2)
    out = shade(engine, "output int x = 0", 'getattribute(u ? "ab" : "a", x);', batch, Counting(), threads=2)
    assert sorted(asked) == ["a", "ab"]
    assert (out["x"] == np.arange(count) * (1 + np.arange(count) % 2)).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"userdata": {"a": np.zeros((4, 2))}}, r"userdata 'a' is color.*not \(4, 2\)"),
        ({"userdata": {"a": np.zeros((5, 3))}}, "userdata 'a' has 5 points, but the batch has 4"),
        ({"attributes": {"a": "red"}}, "attribute 'a' must hold numbers"),
        ({"attributes": {"a": Typed("colour", 1)}}, "'colour', which is not a type"),
        ({"transforms": {"object": np.eye(3)}}, r"transform 'object' is matrix.*not \(3, 3\)"),
        ({"transforms": {"object": Motion([1, 0], [np.eye(4)] * 2)}}, "increasing times"),
        ({"transforms": {"object": Motion([0], 3)}}, "a list of matrices"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(engine, given, message):
    with pytest.raises(InputError, match=message):
        shade(
            engine, "output color c = 0", 'getattribute("a", c); c += point("object", 1, 2, 3);', bs.Batch(4, **given)
        )


class Echo(Renderer):
    """A ray hits if it starts above the ground, and its message is its origin."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def trace(self, batch, rays):
        self.calls.append(rays)
        return Hits(rays.origin.value[:, 2] > 0, {"P": rays.origin})


def test_rays_arrive_together_with_their_derivatives_and_options(engine):
    renderer = Echo()
    batch = bs.Batch(P=bs.Dual([(0, 0, 1), (0, 0, 2), (0, 0, -3)], (1, 0, 0)), u=[1, 0, 2])
    body = 'if (u) hit = trace(P, 2 * vector(P), "maxdist", u, "traceset", "glass", "shade", 1);'
    assert shade(engine, "output int hit = -1", body, batch, renderer)["hit"].tolist() == [1, -1, 0]
    (rays,) = renderer.calls
    order = np.argsort(rays.points)
    assert rays.points[order].tolist() == [0, 2]
    assert rays.maxdist[order].tolist() == [1, 2]
    assert rays.direction.dx.tolist() == [[2, 0, 0]] * 2
    assert (rays.mindist[0], rays.shade[0], rays.traceset[0]) == (0, True, "glass")


def test_messages_are_those_of_the_points_latest_ray(engine):
    body = """
        for (int i = 1; i <= u; ++i) trace(P * i, N);
        found = getmessage("trace", "P", at) + getmessage("trace", "absent", at);
        getmessage("trace", "hit", hit);
        slope = Dx(at);"""
    parameters = "output point at = -1, output int found = 0, output int hit = -1, output vector slope = 0"
    out = shade(engine, parameters, body, bs.Batch(P=bs.Dual((0, 0, 1), (1, 0, 0)), u=[3, 0, 1]), Echo())
    assert out["at"][:, 2].tolist() == [3, -1, 1]
    assert out["slope"][:, 0].tolist() == [3, 0, 1]
    assert (out["found"].tolist(), out["hit"].tolist()) == ([1, 0, 1], [1, -1, 1])


def test_an_unknown_trace_option_is_reported_and_rays_miss_by_default(engine):
    out = shade(engine, "output int hit = -1", 'hit = trace(P, N, "maxdst", 2.0);', bs.Batch(2))
    assert out["hit"].tolist() == [0, 0]
    assert ["did you mean 'maxdist'" in entry.text for entry in out.log] == [True]


@pytest.mark.parametrize(("answer", "message"), [(None, "must return Hits"), (Hits([1, 0]), "has 2 points")])
def test_a_wrong_answer_to_rays_is_refused(engine, answer, message):
    class Wrong(Renderer):
        def trace(self, batch, rays):
            return answer

    with pytest.raises(InputError, match=message):
        shade(engine, "output int hit = 0", "hit = trace(P, N);", bs.Batch(u=[1, 2, 3]), Wrong())
