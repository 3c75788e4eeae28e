"""No oracle computes these programs, so each is shaded in ways that must all give the same answers."""

import numpy as np
import pytest
from programs import seeds
from programs.networks import Network, Points, renderer

import batchshade as bs

POINTS = 37
WIDTHS = (*4 * [None], *4 * [1], 4, 4, 8, 8, 32)  # wide kernels take longest to compile


def comparable(values):
    """Floats as their bits, which tell the two zeros apart. Every NaN is the same."""
    if values.dtype == np.float32:
        values = np.where(np.isnan(values), np.float32("nan"), values).view(np.int32)
    return values.tolist()


def uses(tables, column, number):
    """The closures of one point, or of one row's argument. Their order within a table is not specified."""
    found = []
    for name, table in tables.items():
        for row in np.flatnonzero(getattr(table, column) == number):
            arguments = [
                (key, uses(each, "parent", row) if hasattr(each, "items") else comparable(each[row : row + 1]))
                for key, each in sorted(table.parameters.items())
                if key != "label" or each[row]
            ]
            found.append((name, comparable(table.weight[row]), arguments))
    return sorted(found, key=repr)


def answers(result, row):
    """All that one point gave. Faults are left out, since each is listed at one point only."""
    values = {
        name: uses(value, "point", row) if hasattr(value, "items") else comparable(value[row : row + 1])
        for name, value in result.items()
    }
    return values, [entry.text for entry in result.log if entry.point == row and entry.kind == "print"]


def check(network, seed):
    random, points, services = np.random.default_rng([seed, 1]), Points(seed, POINTS, network.is_tame), renderer()
    flags = random.random(POINTS) < random.choice([0.15, 0.5, 0.9, 2])
    flags[one := int(random.integers(POINTS))] = True
    checks = bs.Checks(range=seed % 7 != 0, nan=seed % 47 == 0)
    group = bs.Group(*network.layers(), checks=checks, lazy=seed % 11 != 0, width=WIDTHS[seed % len(WIDTHS)])

    def shade(batch, flags=None, **options):
        return group.shade(batch, flags, renderer=services, **options)

    interpreted, compiled = (shade(points.batch(), flags, engine=engine) for engine in ("interp", "jit"))
    all_on = shade(points.batch(), engine="interp", policy="all-points-on")
    for row in np.flatnonzero(flags):
        assert answers(compiled, row) == answers(interpreted, row)
        assert answers(all_on, row) == answers(interpreted, row)
    assert compiled.log == interpreted.log
    assert not any(array[~flags].any() for array in compiled.arrays.values())
    assert answers(shade(points.batch(only=one), engine="interp"), 0) == answers(interpreted, one)
    if network.is_tame and any(network.values) and seed % 2:
        # With small numbers, what is folded where values are compiled in can change only the sign of a zero.
        unfolded = bs.Group(*network.layers(all_interactive=True), lazy=seed % 11 != 0)
        for name, array in unfolded.shade(points.batch(), flags, engine="interp").items():
            if isinstance(array, np.ndarray):
                np.testing.assert_array_equal(array, interpreted[name], name)


@pytest.mark.parametrize("seed", seeds(30))
def test_engines_widths_and_runflags_change_no_answer(seed):
    network = Network(seed)
    print(*(shader.source for shader in network.shaders), network.values, network.connections, sep="\n")
    try:
        check(network, seed)
    except bs.ShadeError as error:
        if "more parts than the limit" not in str(error):
            raise
        pytest.skip("a closure doubles in a loop")
