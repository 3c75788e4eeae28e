"""Arrays that are on the device already."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.jit.launch.cuda import dlpack
from batchshade.jit.launch.cuda.arrays import DeviceArray
from batchshade.jit.launch.cuda.emulator import Emulator

COUNT = 200
RANDOM = np.random.default_rng(5)
P, U, MASK = RANDOM.random((COUNT, 3), np.float32), RANDOM.random(COUNT), RANDOM.random(COUNT) < 0.5
PARAMS = "int id = 0 [[ int interpolated = 1 ]], output color out = 0"


class ByDlpack:
    """Another library's array, which notes the streams that it was asked to be ready for."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.streams = array, array.shape, array.dtype, []
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, *, stream):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


class ByInterface:
    """As numba lends one."""

    def __init__(self, array):
        self.array, self.shape, self.__cuda_array_interface__ = array, array.shape, array.__cuda_array_interface__


@pytest.fixture(scope="module")
def group():
    return bs.Group(shader("out = color(P[2], P[0] * u, id);", PARAMS).layer())


@pytest.mark.parametrize("lend", [ByDlpack, ByInterface])
@pytest.mark.parametrize("flags", [None, MASK, np.flatnonzero(MASK)], ids=["all", "mask", "indices"])
def test_resident_inputs_give_resident_outputs(device, group, lend, flags):
    def resident(array):
        return None if array is None else lend(DeviceArray.from_numpy(device, array))

    rows = DeviceArray.from_numpy(device, P[::-1].T.copy())
    backwards = replace(rows, address=rows.address + 4 * (COUNT - 1), shape=P.shape, strides=(-4, 4 * COUNT))
    batch = bs.Batch(P=lend(backwards), u=U, userdata={"id": resident(np.arange(COUNT))})
    out = group.shade(batch, resident(flags), device=device)["out"]
    wanted = group.shade(bs.Batch(P=P, u=U, userdata={"id": np.arange(COUNT)}), flags)["out"]
    np.testing.assert_array_equal(out.to_numpy(), wanted)


def test_only_the_block_is_copied_and_all_is_on_the_callers_stream(group, monkeypatch):
    device, copies = Emulator(), []
    points, u, out, mask = (ByDlpack(DeviceArray.from_numpy(device, each)) for each in (P, U, -P, MASK))
    upload = device.upload
    monkeypatch.setattr(device, "upload", lambda *args: (copies.append((args[1].size, args[2])), upload(*args)))
    monkeypatch.setattr(device, "download", None)
    assert group.shade(bs.Batch(P=points, u=u), mask, device=device, stream=77, out={"out": out})["out"] is out
    ((size, stream),) = copies
    assert size < COUNT
    assert [stream] == points.streams == out.streams == mask.streams == [77]
    monkeypatch.undo()
    wanted = group.shade(bs.Batch(P=P, u=U), MASK, out={"out": -P})["out"]
    np.testing.assert_array_equal(out.array.to_numpy(), wanted)


def test_a_point_that_runs_again_reads_its_input_and_not_its_output(device):
    u = DeviceArray.from_numpy(device, np.float32([5, 50, 500]))
    group = bs.Group(shader('out = u + strlen(format("%g", u));').layer())
    group.shade(bs.Batch(u=u), device=device, out={"out": u})
    assert u.to_numpy().tolist() == [6, 52, 503]


def test_closures_come_to_the_host_and_a_result_can_be_reused(device):
    group = bs.Group(shader("out = u; Ci = u * emission();").layer())
    batch, mask = bs.Batch(u=DeviceArray.from_numpy(device, U)), DeviceArray.from_numpy(device, MASK)
    first = group.shade(batch, mask, device=device)
    second = group.shade(batch, mask, device=device, out=first)
    assert second["out"] is first["out"]
    np.testing.assert_array_equal(second["Ci"]["emission"].point, np.flatnonzero(MASK))


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_a_capsule_describes_the_array_and_keeps_it_alive(max_version):
    device = Emulator()
    array = DeviceArray.from_numpy(device, P)
    capsule, memory = array.__dlpack__(max_version=max_version), weakref.ref(array.owner)
    tensor = dlpack.tensor_in(capsule)
    assert (tensor.data, tensor.device_type, tensor.shape[:2], tensor.bits) == (array.address, 2, [COUNT, 3], 32)
    del array
    gc.collect()
    assert memory()
    del capsule
    assert not device.allocations


def test_arrays_that_cannot_be_read_are_explained(group):
    device = Emulator()
    u = DeviceArray.from_numpy(device, U)
    cases = {
        "u holds float16": {"u": DeviceArray.from_numpy(device, U.astype(np.float16))},
        "not plain floats": {"u": DeviceArray.from_numpy(device, U.astype(np.complex64))},
        "u is not in the memory of GPU 0": {"u": DeviceArray.from_numpy(Emulator(), U)},
        "u is not aligned": {"u": ByInterface(replace(u, address=u.address + 1, shape=(9,)))},
        "has 200 points, but the batch has 7": {"size": 7, "userdata": {"id": u}},
    }
    for complaint, inputs in cases.items():
        with pytest.raises(bs.InputError, match=complaint):
            group.shade(bs.Batch(**inputs), device=device)
    with pytest.raises(bs.InputError, match=r"float32 with shape \(200, 3\), not float64"):
        group.shade(bs.Batch(u=u), device=device, out={"out": u})
    with pytest.raises(bs.InputError, match="u is in GPU memory"):
        group.shade(bs.Batch(u=u))


@pytest.mark.parametrize("library", ["torch", "cupy", "numba.cuda"])
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_the_arrays_of_other_libraries(device, group, library):
    module = pytest.importorskip(library)
    there, back = {
        "torch": (lambda a: module.as_tensor(a, device="cuda"), lambda a: module.from_dlpack(a).cpu()),
        "cupy": (lambda a: module.asarray(a), lambda a: module.from_dlpack(a).get()),
        "numba.cuda": (lambda a: module.to_device(a), lambda a: module.as_cuda_array(a).copy_to_host()),
    }[library]
    out = group.shade(bs.Batch(P=there(P), u=there(U)), there(MASK), device=device)["out"]
    np.testing.assert_array_equal(back(out), group.shade(bs.Batch(P=P, u=U), MASK)["out"])


def test_an_int64_that_does_not_fit_is_refused(device, group):
    ids = DeviceArray.from_numpy(device, np.array([1, 2**32 + 1]))
    with pytest.raises(bs.InputError, match="holds 4294967297"):
        group.shade(bs.Batch(2, userdata={"id": ids}), device=device)
