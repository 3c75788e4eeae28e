import numpy as np
import pytest
from programs import FLOATS, INTS, Program, seeds

import batchshade as bs

POINTS = 41


@pytest.mark.parametrize("seed", seeds(60))
def test_every_way_of_shading_gives_the_values_that_python_computes(seed):
    program, random = Program(seed), np.random.default_rng(seed)
    keys, u = random.integers(-20, 20, POINTS, np.int32), random.random(POINTS, np.float32)
    knob, time = int(random.integers(0, 9)), np.float32(random.random())
    flags = random.random(POINTS) < random.choice([0.1, 0.5, 0.9, 2])
    on = np.flatnonzero(flags)
    expected = [program.expected(key=int(keys[at]), knob=knob, u=u[at], time=time) for at in on]
    layer = bs.compile(program.source).layer()
    group, batch = bs.Group(layer), bs.Batch(u=u, time=time, userdata={"key": keys, "knob": knob})

    def check(result, rows, wanted):
        for name in (*INTS, *FLOATS):
            np.testing.assert_array_equal(result[name][rows], [point[name] for point in wanted], program.source)
        assert str(result.log) == "".join(point["text"] for point in wanted), program.source

    for result in (
        group.shade(batch, flags, engine="interp"),
        group.shade(batch, flags, engine="interp", policy="all-points-on", stats=True),
        bs.Group(layer, width=[None, None, 1, 4][seed % 4]).shade(batch, flags, engine="jit"),
    ):
        check(result, on, expected)
        assert not any(result[name][~flags].any() for name in result)
    for at, wanted in zip(on[:8], expected, strict=False):
        alone = bs.Batch(u=u[at], time=time, userdata={"key": keys[at], "knob": knob})
        check(group.shade(alone, engine="interp"), [0], [wanted])
