"""What differs between operating systems: stacks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.jit.codegen.code import Module
from batchshade.jit.codegen.target import host_target
from batchshade.jit.compile.machine_code import MachineCode


def on_another_thread(work):
    """Whose stack may be far smaller than the main thread's."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


@pytest.mark.parametrize(
    "body",
    [
        "out = " + "abs(" * 900 + "u" + ")" * 900 + ";",
        "out = u" + " + v" * 5000 + ";",
        "".join(f"if (u > {-n}) " for n in range(900)) + "out = u;",
        "".join(f"if (u < {-n}) out = {n}; else " for n in range(900)) + "out = u;",
    ],
    ids=["calls", "chain", "ifs", "else ifs"],
)
def test_deep_nesting_on_another_thread(engine, body):
    result = on_another_thread(lambda: shader(body).shade(bs.Batch(u=[1, 2], v=np.zeros(2)), engine=engine))
    assert result["out"].tolist() == [1, 2]


@pytest.mark.cpu_only
def test_an_array_larger_than_any_stack(engine):
    source = shader("float a[100000]; a[int(u)] = u; out = a[int(v)];")
    batch = bs.Batch(u=[5, 99_999, 7], v=[5, 99_999, 8])
    assert on_another_thread(lambda: source.shade(batch, engine=engine))["out"].tolist() == [5, 99_999, 0]


def test_a_frame_of_many_pages():
    """On Windows it calls `__chkstk`, which the loader must find."""
    lines = ["%frame = alloca i32, i32 50000", "store volatile i32 7, ptr %frame"]
    lines += ["%result = load volatile i32, ptr %frame", "ret i32 %result"]
    (module := Module(host_target(), 1)).define("i32 @kernel(ptr %block)", lines)
    assert on_another_thread(lambda: MachineCode(module).load().call(None)) == 7
