"""What the user is told when the driver, here a mock of it, has no GPU to offer."""

import sys

import pytest

import batchshade as bs
from batchshade.jit.launch.cuda.driver import Gpu

driver = pytest.importorskip("cuda.bindings.driver")
SUCCESS = driver.CUresult.CUDA_SUCCESS


@pytest.fixture
def answers(monkeypatch):
    """By the name of a function: what it returns, or raises."""
    given = dict.fromkeys(("cuInit", "cuCtxPushCurrent", "cuCtxPopCurrent"), (SUCCESS,))
    given |= dict.fromkeys(
        ("cuDeviceGetCount", "cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuStreamCreate"), (SUCCESS, 1)
    )
    given |= {"cuDeviceGetAttribute": (SUCCESS, 9), "cuMemAlloc": (driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None)}

    def answer(name):
        if isinstance(given[name], Exception):
            raise given[name]
        return given[name]

    for name in given:
        monkeypatch.setattr(driver, name, lambda *args, name=name: answer(name))
    return given


@pytest.mark.parametrize(
    ("name", "answer", "complaint"),
    [
        ("cuInit", RuntimeError("no libcuda"), "needs NVIDIA's driver"),
        ("cuInit", (driver.CUresult.CUDA_ERROR_NO_DEVICE,), "cuInit gave CUDA_ERROR_NO_DEVICE"),
        ("cuDeviceGetCount", (SUCCESS, 0), "there is no GPU number 0"),
        ("cuDeviceGetAttribute", (SUCCESS, 6), "compute capability 6.6, and 7.5 is the least"),
        ("cuInit", (SUCCESS,), "out of memory: there is no room for 123 more bytes"),
    ],
)
def test_each_failure_is_one_clear_error(answers, name, answer, complaint):
    answers[name] = answer
    with pytest.raises(bs.ShadeError, match=complaint):
        Gpu(0).allocate(123)


def test_without_the_bindings_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(bs.ShadeError, match=r"the extra \[cuda\]"):
        Gpu(0)
