"""Ctrl-C at any point of a call leaves everything working, for this thread and for others."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from processes import interruptions, passes_in_a_child
from shading import shader

import batchshade as bs
from batchshade.jit.codegen.code import Module
from batchshade.jit.codegen.target import host_target
from batchshade.jit.compile.machine_code import MachineCode
from batchshade.lanes.rewrite import live_statements

pytestmark = pytest.mark.cpu_only
U = (np.arange(20_000, dtype=np.float32) + 0.5) / 20_000


def on_another_thread(work):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


def survives(work, afterwards):
    def check():
        work()
        count = 0
        for _ in interruptions(work):
            afterwards()
            count += 1
        assert count > 5

    return passes_in_a_child(check)


@pytest.mark.parametrize("body", ["out = 2 * u;", "out = 2 * u; Ci = u * emission();"], ids=["numbers", "closures"])
def test_a_call_on_several_threads(engine, body):
    source = shader(body)

    def shade():
        assert np.array_equal(source.shade(bs.Batch(u=U), engine=engine, threads=2)["out"], 2 * U)

    assert survives(shade, shade)


def test_a_call_leaves_no_lease_on_the_textures(engine):
    renderer, source = bs.Renderer(textures=bs.Textures(budget=1 << 20)), shader("out = u;")
    renderer.textures["twos"] = np.full((8, 1 << 14), 2, np.float32)
    evicting = shader('out = texture("twos", u, 0.5, 0, 0, 0, 0, "interp", "closest");')

    def check():
        source.shade(batch := bs.Batch(u=U[:9]), engine=engine)
        assert len(list(interruptions(lambda: source.shade(batch, engine=engine, renderer=renderer, timeout=99)))) > 5
        on_another_thread(evict)

    def evict():
        assert (evicting.shade(bs.Batch(u=U), engine=engine, renderer=renderer)["out"] == 2).all()

    assert passes_in_a_child(check)


def test_compiling_loading_and_unloading_machine_code(monkeypatch):
    def run():
        (module := Module(host_target(), 1)).define("i32 @kernel(ptr %block)", ["ret i32 7"])
        assert MachineCode(module).load().call(None) == 7

    monkeypatch.setenv("BATCHSHADE_CACHE", "off")
    assert survives(run, lambda: on_another_thread(run))


def test_finding_the_live_code_of_a_function_that_groups_share():
    function = bs.Group(shader("out = u > 1 ? u * v : u - v;").layer()).variant(None).function
    whole = set(live_statements(function))

    def find_anew():
        function._derived.clear()
        live_statements(function)

    found = [set(live_statements(function)) for _ in interruptions(find_anew)]
    assert len(found) > 5
    assert all(each == whole for each in found)
