import os
import signal

import pytest

import batchshade as bs

# The fuzzer runs its inputs in a forked child, under POSIX limits.
collect_ignore_glob = [] if hasattr(os, "fork") else ["*test_fuzz*"]


@pytest.fixture(params=["interp", "jit"])
def engine(request):
    return request.param


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own cache."""
    os.environ["BATCHSHADE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell's background job ignores it, and so would the processes that tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help='where engine="jit" shades: cpu, cuda or emulator')


@pytest.fixture(autouse=True)
def jit_on_the_device(request, monkeypatch):
    if (device := request.config.getoption("--device")) == "cpu":
        return
    from batchshade.jit.launch.cuda.names import device_of

    try:
        device_of(device)
    except bs.ShadeError as error:
        pytest.skip(str(error))
    if request.node.get_closest_marker("cpu_only"):
        pytest.skip("it is about the CPU's kernels")
    shade = bs.Group.shade

    def moved(self, *args, **options):
        return shade(self, *args, **options | {"device": device} if options.get("engine") == "jit" else options)

    monkeypatch.setattr(bs.Group, "shade", moved)
