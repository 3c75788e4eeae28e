"""The processes in which LLVM runs."""

import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
from shading import shader

import batchshade as bs
from batchshade.jit.compile import helpers
from batchshade.jit.compile.machine_code import Routine

pytestmark = pytest.mark.cpu_only
SHADE = """
import batchshade as bs
def shade():
    doubler = bs.compile("shader s(output float x = 0) { x = 2 * u; }")
    return doubler.shade(bs.Batch(u=[1, 2]), engine="jit")["x"].tolist()
"""


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setenv("BATCHSHADE_CACHE", "off")


@pytest.fixture
def kill_next_helper(monkeypatch):
    """It has been sent its work by then, so LLVM is busy. Gives an event that is set once that has happened."""
    read, killed, once = helpers._read, threading.Event(), threading.Lock()

    def killing(pipe, size):
        if size == 8 and once.acquire(blocking=False):
            helpers._own.helper.process.kill()
            killed.set()
        return read(pipe, size)

    def arm():
        monkeypatch.setattr(helpers, "_read", killing)
        return killed

    return arm


def long_sum():
    return shader("out = u;" + "".join(f"out = abs(out + {n});" for n in range(1, 301)))


def test_jit_raises_when_its_helper_dies_and_compiles_at_the_next_call(kill_next_helper):
    source, batch = long_sum(), bs.Batch(u=[1, 2])
    kill_next_helper()
    with pytest.raises(bs.ShadeError, match="LLVM's process ended"):
        source.shade(batch, engine="jit")
    assert source.shade(batch, engine="jit")["out"].tolist() == [45151, 45152]


def test_auto_goes_on_in_the_interpreter_when_its_helper_dies(kill_next_helper):
    source, batch, killed = long_sum(), bs.Batch(u=np.ones(100_000)), kill_next_helper()
    with pytest.warns(RuntimeWarning, match="goes on in the interpreter") as warned:
        while not warned:
            assert (source.shade(batch)["out"] == 45151).all()
    result = source.shade(batch)
    assert (killed.is_set(), result.engine, len(warned)) == (True, "interp", 1)
    assert (result["out"] == 45151).all()


def successor(number: int) -> int:
    return number + 1


def test_our_own_code_is_compiled_again_when_its_helper_dies(kill_next_helper):
    killed = kill_next_helper()
    assert Routine(successor)(6) == 7
    assert killed.is_set()


def test_a_changed_constant_compiles_no_library_function_again(monkeypatch):
    def shade(scale):
        source = shader(f'out = noise("gabor", P * {scale});')
        source.shade(bs.Batch(P=np.ones((2, 3))), engine="jit")

    shade(2)
    submit, texts = helpers.submit, []
    monkeypatch.setattr(helpers, "submit", lambda text, *a, **k: texts.append(text) or submit(text, *a, **k))
    shade(3)
    assert [len(text.splitlines()) < 500 for text in texts] == [True]


@pytest.mark.parametrize(
    "program",
    [
        "print(shade())",  # with no guard for `__main__`
        "import sys; sys.executable = None; print(shade())",
        "import sys; sys.executable = 'an-application'; print(shade())",
        "import sys; sys.executable = 'no-such-python'; print(shade())",
        "import sys; sys.frozen = True; print(shade())",
        "import llvmlite.binding; llvmlite.__path__[:] = ['nowhere/llvmlite']; print(shade())",
        # A pool's workers are daemons, which `multiprocessing` allows no children of its own.
        "import multiprocessing\nif __name__ == '__main__': print(multiprocessing.get_context('spawn').Pool(1).apply(shade))",  # noqa: E501
    ],
)
def test_kernels_compile_in_any_host(tmp_path, program):
    (script := tmp_path / "host.py").write_text(SHADE + program)
    assert subprocess.check_output([sys.executable, script], text=True).strip() == "[2.0, 4.0]"


@pytest.mark.parametrize("is_killed", [False, True])
def test_no_helper_outlives_its_parent(is_killed):
    program = SHADE + "import sys; print(shade(), flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        if is_killed:
            parent.kill()
    assert children
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(children, timeout=10)[1])
