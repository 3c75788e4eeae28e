"""The fuzzer notices each way of failing."""

import os

import fuzzing
import mutation
import pytest

import batchshade as bs


def refuse():
    raise bs.InputError("no")


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("behaviour", "outcome"),
    [
        (lambda: None, "accepted"),
        (refuse, "refused"),
        (lambda: {}[0], "KeyError"),
        (spin, "OutOfTime"),
        (lambda: bytearray(1 << 40), "MemoryError"),
        (lambda: os._exit(9), "crash with status 9"),
    ],
)
def test_each_seed_gets_its_outcome(behaviour, outcome):
    target = fuzzing.Target(["text"], lambda _: behaviour(), cpu_seconds=0.2)
    results = list(fuzzing.results(target, range(5, 7)))
    assert [(seed, found.partition(" at ")[0]) for seed, found, _ in results] == [(5, outcome), (6, outcome)]


@pytest.mark.parametrize("sample", ['float a = f(1.5, "b");\nint c[2];\n', b"\x89PNG\r\n\0\0\0\x10 12 abc"])
def test_inputs_differ_and_repeat(sample):
    target = fuzzing.Target([sample, sample[:1]], print, mutation.mutate)
    inputs = [target.input(seed) for seed in range(3000)]
    assert len(set(inputs)) > 1000
    assert inputs[:50] == [target.input(seed) for seed in range(50)]
