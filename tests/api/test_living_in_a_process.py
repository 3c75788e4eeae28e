"""Threads, timeouts and memory."""

import _thread
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.jit.compile import helpers
from batchshade.stdlib.interning import text_of
from batchshade.support.llvm import in_llvm

POINTS = np.random.default_rng(1).random((1000, 3)).astype(np.float32)
ENDLESS = "while (u > 0.5 || out < 3) out += 1;"


def doubler():
    return shader("out = 2 * P;", "output color out = 0")


def test_threads_give_the_same_values_and_the_log_in_point_order(engine):
    source = shader('out = sin(u); if (int(u) % 9000 == 0) printf("%g ", u);')
    batch = bs.Batch(u=np.arange(50_000.0))
    one, several = (source.shade(batch, engine=engine, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one["out"], several["out"])
    assert str(several.log) == "0 9000 18000 27000 36000 45000 "


@pytest.mark.parametrize("threads", [2, 7])
@pytest.mark.parametrize("density", [0.3, 1])
def test_threads_share_out_every_point_once(engine, threads, density):
    u = np.arange(100_003, dtype=np.float32)
    flags = np.random.default_rng(3).random(len(u)) < density
    result = shader("out = u + 1;").shade(bs.Batch(u=u), flags, engine=engine, threads=threads)
    np.testing.assert_array_equal(result["out"], (u + 1) * flags)


def test_auto_starts_in_the_interpreter_and_promotes_with_no_change_in_values():
    group = bs.Group(shader('out = noise("perlin", P * 9) + pow(u, v);').layer())
    batch = bs.Batch.grid(20, 20)
    first = group.shade(batch)
    assert first.engine == "interp"
    with ThreadPoolExecutor(3) as pool:
        for _ in range(5000):
            results = list(pool.map(group.shade, [batch] * 3))
            assert all(np.array_equal(result["out"], first["out"]) for result in results)
            if results[-1].engine == "jit":
                return
    pytest.fail("the group was never promoted")


@pytest.mark.parametrize("threads", [1, 2])
def test_an_endless_loop_yields_to_the_timeout_and_the_group_works_afterwards(engine, threads):
    endless, u = shader(ENDLESS), np.zeros(10_000)
    u[-1] = 1
    with pytest.raises(bs.ShadeError, match="timeout"):
        endless.shade(bs.Batch(u=u), engine=engine, timeout=0.2, threads=threads)
    assert endless.shade(bs.Batch(u=[0.0, 0.25]), engine=engine)["out"].tolist() == [3, 3]


@pytest.mark.parametrize("threads", [1, 2])
def test_an_endless_loop_yields_to_ctrl_c(engine, threads):
    endless = shader(ENDLESS)
    endless.shade(bs.Batch(u=np.zeros(9)), engine=engine)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        endless.shade(bs.Batch(u=np.ones(10_000)), engine=engine, threads=threads, timeout=60)


@pytest.mark.cpu_only
def test_a_long_compilation_yields_to_the_timeout_and_goes_on_for_the_next_call(monkeypatch):
    released, generate, generated = threading.Event(), helpers._Helper.generate, []

    def held(*args):
        generated.append(args[1])
        released.wait(60)
        return generate(*args)

    monkeypatch.setenv("BATCHSHADE_CACHE", "off")
    monkeypatch.setattr(helpers._Helper, "generate", held)
    long = shader("for (int i = 0; i < 20; ++i) out += noise(P + i);")
    with pytest.raises(bs.ShadeError, match="timeout"):
        long.shade(bs.Batch(P=np.zeros((2, 3))), engine="jit", timeout=0.5)
    released.set()
    assert long.shade(bs.Batch(P=np.zeros((2, 3))), engine="jit")["out"].tolist() == [10, 10]
    assert len(generated) == len(set(generated))


def test_a_loop_with_no_way_out_at_all_yields_too(engine):
    with pytest.raises(bs.ShadeError, match="timeout"):
        shader("for (;;) {}").shade(bs.Batch(u=[0.0]), engine=engine, timeout=0.1)


@pytest.mark.parametrize("threads", [1, 3])
def test_long_loops_finish(threads):
    rounds = np.full(20_000, 9.0)
    rounds[[0, 5, 4000, 12_345, -1]] = 3e6, 1.5e6, 2e6, 4e6, 2e6
    counter = shader("for (int i = 0; i < u; ++i) out += 1;")
    for batch in (bs.Batch(u=rounds), bs.Batch(u=rounds)):
        np.testing.assert_array_equal(counter.shade(batch, engine="jit", threads=threads)["out"], rounds)


def test_dropping_a_group_frees_its_kernel(monkeypatch):
    group, engines, create = bs.Group(doubler().layer()), [], llvm.create_mcjit_compiler

    def noted(*args, **options):
        engines.append(engine := create(*args, **options))
        return engine

    monkeypatch.setattr(llvm, "create_mcjit_compiler", noted)
    group.shade(bs.Batch(P=POINTS), engine="jit")
    code = weakref.ref(next(iter(group.variant(None).ready.values())).code)
    (own,) = in_llvm(
        lambda: [e for e in engines if not e.closed and e.get_function_address("kernel") == code().address]
    )
    del group
    gc.collect()
    assert code() is None
    doubler().shade(bs.Batch(P=POINTS), engine="jit")
    assert in_llvm(lambda: own.closed)


def test_strings_that_shaders_make_last_as_long_as_the_result_and_no_longer(engine):
    source = shader('out = format("made %g", u);', 'output string out = ""')
    result = source.shade(bs.Batch(u=np.arange(5000.0)), engine=engine)
    number = int(result.arrays["out"][4321])
    gc.collect()
    assert result["out"][4321] == "made 4321"
    del result
    gc.collect()
    assert text_of(number) == ""
