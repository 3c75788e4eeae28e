"""Shading on a device, against the CPU. Each test runs on the emulator, and on a GPU where there is one."""

import gc

import numpy as np
import pytest
from programs import FLOATS, INTS, Program
from shading import shader

import batchshade as bs
from batchshade.jit.launch.cuda import job as device_api
from batchshade.jit.launch.cuda.emulator import Emulator

COUNT = 300
RANDOM = np.random.default_rng(11)
P, U = RANDOM.random((COUNT, 3), np.float32), RANDOM.random(COUNT)
FLAGS = {"all": None, "mask": RANDOM.random(COUNT) < 0.3, "indices": [299, 4, 5, 180], "none": []}


def agreed(group, batch, device, runflags=None, **options):
    found = group.shade(batch, runflags, device=device, **options)
    wanted = group.shade(batch, runflags, engine="interp", **options)
    assert list(found) == list(wanted)
    for name in wanted.keys() - {"Ci"}:
        np.testing.assert_array_equal(found[name], wanted[name])
    assert str(found.log) == str(wanted.log)
    return found, wanted


@pytest.mark.parametrize("seed", range(12))
def test_generated_programs_give_the_values_that_python_computes(device, seed):
    program, keys, u = Program(seed), np.arange(-20, 20, dtype=np.int32), U[:40].astype(np.float32)
    expected = [program.expected(key=int(key), knob=3, u=each, time=u[0]) for key, each in zip(keys, u, strict=True)]
    batch = bs.Batch(u=u, time=u[0], userdata={"key": keys, "knob": 3})
    result = bs.Group(bs.compile(program.source).layer()).shade(batch, device=device)
    for name in (*INTS, *FLOATS):
        np.testing.assert_array_equal(result[name], [point[name] for point in expected], program.source)
    assert str(result.log) == "".join(point["text"] for point in expected)


@pytest.mark.parametrize("flags", FLAGS.values(), ids=FLAGS)
def test_lazy_layers_noise_strings_and_printf_in_several_pieces(device, flags, monkeypatch):
    monkeypatch.setattr(device_api, "_MAX_COPIED_WORDS", 700)
    source = shader('printf("ran %g\\n", u); out = Dx(noise("perlin", P * 9));').layer("source")
    body = """
        if (u > 0.5) out = x * blackbody(2000 + 3000 * u);
        word = format("%s%d", u > 0.3 ? "a" : "b", int(u * 9));
        printf("%d\\n", strlen(word) + hash(word));
    """
    root = shader(body, 'float x = 0, output string word = "", output color out = 0').layer("root", x=source["out"])
    agreed(bs.Group(root), bs.Batch(P=bs.Dual(P, (1, 0, 0)), u=U), device, flags)


def test_closures_that_outgrow_the_tape(device):
    group = bs.Group(shader("for (int i = 0; i < 3000 * u * u; ++i) Ci += (i + u) * diffuse(normal(P));", "").layer())
    found, wanted = (result["Ci"]["diffuse"] for result in agreed(group, bs.Batch(P=P[:20], u=U[:20]), device))
    assert len(wanted.point) > 10_000
    for column in ("point", "weight", "N"):
        np.testing.assert_array_equal(getattr(found, column), getattr(wanted, column))


def test_textures_that_outgrow_their_budget_and_change(device):
    textures = bs.Textures(budget=1 << 20)
    renderer, batch = bs.Renderer(textures=textures), bs.Batch(P=P)
    group = bs.Group(shader('out = texture("noise", P[0], P[1], "interp", "linear");').layer())
    for seed in range(2):
        textures["noise"] = np.random.default_rng(seed).random((700, 700), np.float32)
        found, _ = agreed(group, batch, device, renderer=renderer, stats=True)
        assert found.stats.replays
    assert textures.pool.loads > 2 * textures.pool.capacity


def test_a_renderer_may_shade_on_the_device_while_it_traces(device):
    inner = bs.Group(shader("out = u * 2;").layer())

    class Tracer(bs.Renderer):
        def trace(self, batch, rays):
            return bs.Hits(inner.shade(bs.Batch(u=P[rays.points, 1]), device=device)["out"] > 1)

    group = bs.Group(shader("out = u + trace(P, vector(0, 0, 1));").layer())
    out = group.shade(bs.Batch(P=P, u=P[:, 0]), device=device, renderer=Tracer())["out"]
    np.testing.assert_array_equal(out, P[:, 0] + (P[:, 1] > 0.5))


def test_out_keeps_the_rows_that_are_off_and_may_be_an_input(device):
    group, points = bs.Group(shader("out = point(P[2], P[0], 1);", "output point out = 0").layer()), P.copy(order="F")
    group.shade(bs.Batch(P=points), FLAGS["mask"], device=device, out={"out": points})
    turned = np.column_stack([P[:, 2], P[:, 0], np.ones(COUNT)])
    np.testing.assert_array_equal(points, np.where(FLAGS["mask"][:, None], turned, P))


def test_endless_loops_end_in_an_error_and_the_device_goes_on(device):
    with pytest.raises(bs.ShadeError, match="timeout"):
        bs.Group(shader("while (u < 2) out += 1;").layer()).shade(bs.Batch(u=U), device=device, timeout=0.3)
    with pytest.raises(bs.ShadeError, match="pass the limit"):
        bs.Group(shader('while (u < 2) printf("%g", out += 1);').layer()).shade(bs.Batch(u=0), device=device)
    agreed(bs.Group(shader("out = u;").layer()), bs.Batch(u=U), device)


def test_a_batch_too_large_for_the_device_runs_in_pieces():
    group, batch = bs.Group(shader("out = P[0] + P[1] * u;").layer()), bs.Batch(P=P, u=U)
    agreed(group, batch, Emulator(size=1000))
    with pytest.raises(bs.ShadeError, match="the GPU is out of memory"):
        group.shade(batch, device=Emulator(size=50))


def test_repeated_calls_allocate_nothing_more():
    group, batch, device = bs.Group(shader('printf("%g", u);').layer()), bs.Batch(u=U), Emulator()
    counts = []
    for _ in range(3):
        group.shade(batch, device=device)
        gc.collect()
        counts.append(set(device.allocations))
    assert counts[1] == counts[2]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"device": "cude"}, "did you mean 'cuda'"),
        ({"device": "emulator", "engine": "interp"}, "only on the CPU"),
        ({"device": "emulator", "stream": "main"}, "stream must be"),
        ({"device": "emulator", "out": {"ot": U}}, "not among the outputs"),
    ],
)
def test_bad_options_are_explained(options, complaint):
    with pytest.raises(bs.InputError, match=complaint):
        bs.Group(shader("").layer()).shade(bs.Batch(u=U), **options)
