"""A forked child can shade, whatever the parent's other threads were doing."""

import gc
import multiprocessing
import os
import subprocess
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from llvmlite.binding import ffi
from processes import passes_in_a_child
from shading import shader

import batchshade as bs
from batchshade.jit.compile import helpers, kernel, machine_code, promotion, variant
from batchshade.textures.pool import Pool
from batchshade.textures.pyramids import Shelf

pytestmark = [pytest.mark.cpu_only, pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")]
U = (np.arange(20_000, dtype=np.float32) + 0.5) / 20_000


class Pause:
    """Holds up one other thread of this process, for long enough to fork."""

    def __init__(self):
        self.reached, self.over, self.process = threading.Event(), threading.Event(), os.getpid()

    def __call__(self):
        is_other = os.getpid() == self.process and threading.current_thread() is not threading.main_thread()
        if is_other and not self.reached.is_set():
            self.reached.set()
            self.over.wait(0.5)  # the fork may be waiting for this thread

    def before(self, function):
        def paused(*args, **options):
            self()
            return function(*args, **options)

        return paused

    @contextmanager
    def during(self, work):
        thread = threading.Thread(target=work)
        thread.start()
        try:
            assert self.reached.wait(60)
            yield
        finally:
            self.over.set()
            thread.join()


def doubles(source, **options):
    np.testing.assert_array_equal(source.shade(bs.Batch(u=U), **options)["out"], 2 * U)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_shades_on_threads_after_its_parent_has(engine):
    source = shader("out = 2 * u;")

    def shade():
        doubles(source, engine=engine, threads=2)
        doubles(shader("out = u + u;"), engine=engine, threads=2)  # compiled anew, and dropped just before the fork

    shade()
    child = multiprocessing.get_context("fork").Process(target=shade, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_fork_while_a_dropped_kernel_is_unloaded():
    sources, pause = [shader("out = 2 * u;")], Pause()
    doubles(sources[0], engine="jit")

    def drop():
        sources.clear()
        gc.collect()
        doubles(shader("out = u / 0.5;"), engine="jit")  # which is when the other is unloaded

    ffi.register_lock_callback(pause, int)
    try:
        with pause.during(drop):
            assert passes_in_a_child(lambda: doubles(shader("out = u + u;"), engine="jit"))
    finally:
        ffi.unregister_lock_callback(pause, int)


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (variant, "optimize"),
        (variant, "plan_of"),
        (promotion.Promotion, "_load_if_cached"),
        (kernel, "prepare"),
        (machine_code, "machine_for"),
        (helpers, "_read"),
        (subprocess, "Popen"),
        (Shelf, "keep"),
        (Pool, "_publish"),
    ],
)
def test_a_fork_at_each_step_of_another_threads_first_call(monkeypatch, owner, step):
    pause, renderer = Pause(), bs.Renderer()
    renderer.textures["twos"] = np.full((64, 64), 2, np.float32)
    source = shader('out = u * texture("twos", u, 0.5, 0.1, 0, 0, 0.1, "wrap", "clamp", "interp", "closest");')

    def shade():
        for engine in ("interp", "auto", "jit"):
            doubles(source, engine=engine, renderer=renderer)

    monkeypatch.setenv("BATCHSHADE_CACHE", "off")
    monkeypatch.setattr(promotion.Promotion, "_loading_seconds", lambda self: 0)
    helpers._end_all()
    monkeypatch.setattr(owner, step, pause.before(getattr(owner, step)))
    with pause.during(shade):
        assert passes_in_a_child(shade)


def test_a_fork_in_the_middle_of_a_promotion(monkeypatch):
    pause, group = Pause(), bs.Group(shader("out = 2 * u;").layer())
    monkeypatch.setenv("BATCHSHADE_CACHE", "off")
    monkeypatch.setattr(kernel, "prepare", pause.before(kernel.prepare))
    group.variant(None).seconds_interpreted = 60
    with pause.during(lambda: doubles(group)):
        assert passes_in_a_child(lambda: doubles(group, engine="jit"))


def test_a_child_evicts_the_tiles_that_another_thread_was_reading(engine):
    pause, renderer = Pause(), bs.Renderer(textures=bs.Textures(budget=1 << 20))
    renderer.textures["twos"] = np.full((8, 1 << 14), 2, np.float32)
    source = shader('out = u * texture("twos", u, 0.5, 0, 0, 0, 0, "interp", "closest");')

    def read():
        with renderer.textures.lease():
            pause()

    with pause.during(read):
        assert passes_in_a_child(lambda: doubles(source, engine=engine, renderer=renderer))
