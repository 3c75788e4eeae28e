"""Kernels called from numba."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import OpenImageIO as oiio
import pytest

import batchshade as bs
from batchshade.api.compiled import CompiledGroup, flatten, set_raytype, shade, shade_range
from batchshade.api.flatten import ARGUMENTS, ENTRY_WORDS, KIND, UNDER, WEIGHT, kind_of


def tied(code, batch, **options):
    return CompiledGroup(bs.Group(bs.compile(code).layer()), batch, **options)


def test_njit_code_shades_its_points_from_arrays_that_it_changes():
    u = np.zeros(40, np.float32)
    kernel = tied('shader next(output float y = 0) { y = u + 1 + 10 * raytype("shadow"); }', bs.Batch(u=u))

    @numba.njit(nogil=True)
    def thrice(handle, u, y, points):
        waiting = 0
        for bits in (1, 1, 2):
            set_raytype(handle, bits)
            waiting += shade(handle, points)
            for point in points:
                u[point] = y[point]
        return waiting

    assert thrice(kernel.handle, u, kernel.outputs["y"], np.array([38, 3], np.int32)) == 0
    assert u.tolist() == [13 * (point in (3, 38)) for point in range(40)]


def test_a_call_loads_its_tiles_and_counts_the_points_that_printed(tmp_path):
    oiio.ImageBuf(np.full((1024, 1024, 1), 0.25, np.float16)).write(str(tmp_path / "grey.exr"))
    renderer = bs.Renderer(textures=bs.Textures(4 << 20, tmp_path))  # too small to load it all beforehand
    code = 'shader look(output float y = 0) { y = texture("grey.exr", 0.1 + u / 2, 0.5); if (u == 1) printf("end"); }'
    kernel = tied(code, bs.Batch(u=np.linspace(0, 1, 20)), renderer=renderer)
    assert shade_range(kernel.handle, 0, 20) == 1 and np.allclose(kernel.outputs["y"], 0.25)
    assert kernel.finish().printed == "end"
    assert shade_range(kernel.handle, 0, 19) == 0 and shade_range(kernel.handle, 0, 20) == 1


def test_points_outside_the_batch_are_reported():
    kernel, points = (
        tied("shader one(output float y = 0) { y = u; }", bs.Batch(u=np.ones(4))),
        np.array([1, 4], np.int32),
    )
    assert shade(kernel.handle, points) == 2 and not kernel.outputs["y"].any()
    with pytest.raises(bs.InputError, match="index 4 is out of range"):
        kernel.finish()
    assert shade_range(kernel.handle, -1, 2) == 3
    with pytest.raises(bs.InputError, match="not all in a batch of 4"):
        kernel.finish()


def test_closures_are_flattened_with_their_layers():
    code = "surface two() { Ci = u > 20 ? emission() : 2 * layer(u * phong(N, 7), diffuse(N)); }"
    kernel = tied(code, bs.Batch(u=np.arange(1, 41, dtype=np.float32), N=(0, 1, 0)))
    entries, counts = np.zeros((4, ENTRY_WORDS, 40), np.float32), np.zeros(40, np.int32)
    assert shade_range(kernel.handle, 0, 40) == 0
    assert not flatten(kernel.handle, kernel.outputs["Ci"], 0, 40, entries[:2], counts)
    assert flatten(kernel.handle, kernel.outputs["Ci"], 0, 40, entries, counts)
    for point in range(40):
        own = [entry for entry in entries[: counts[point], :, point] if entry[KIND]]
        names = ["emission"] if point >= 20 else ["phong", "layer", "diffuse"]
        assert [entry[KIND] for entry in own] == list(map(kind_of, names))
        if point < 20:
            assert [(entry[WEIGHT], entry[UNDER]) for entry in own] == [(2 * point + 2, 0), (2, 0), (2, 2)]
            assert own[0][ARGUMENTS : ARGUMENTS + 4].tolist() == [0, 1, 0, 7]


def test_the_points_may_be_freed_before_finish():
    kernel = tied(
        'shader s(output int n = 0) { n = strlen(format("%d", int(u))); printf("."); }', bs.Batch(u=[5, 50, 500.0])
    )
    points = np.array([2, 0], np.int32)
    assert shade(kernel.handle, points) == 2
    points[:] = -1
    assert kernel.finish().printed == ".." and kernel.outputs["n"].tolist() == [1, 0, 3]


def test_a_parameter_may_be_named_like_the_ray_type():
    source = bs.compile("shader s(float raytype = 0, output float x = 0) { x = raytype * u; }")
    kernel = CompiledGroup(bs.Group(source.layer(raytype=bs.Interactive(2.0))), bs.Batch(u=np.ones(2, np.float32)))
    set_raytype(kernel.handle, 1)
    assert shade_range(kernel.handle, 0, 2) == 0 and kernel.outputs["x"].tolist() == [2, 2]


def test_binding_again_takes_new_values_and_keeps_the_handle():
    group = bs.Group(bs.compile("shader s(float k = 2, output float x = 0) { x = k * u + time; }").layer())
    time = np.zeros(())
    kernel = CompiledGroup(group, bs.Batch(u=np.float32([1, 2]), time=time), params={"k": 3.0})
    handle, found = kernel.handle, []
    for params in ({"k": 5.0}, None, None):
        shade_range(handle, 0, 2)
        found.append(kernel.outputs["x"].tolist())
        time += 100
        kernel.bind(params)
    assert found == [[3, 6], [105, 110], [202, 204]]


def translation(x):
    return np.eye(4) + np.outer([0, 0, 0, 1], [x, 0, 0, 0])


@pytest.mark.parametrize(
    ("body", "array", "given", "change"),
    [
        ("x = u;", np.float16([0, 0]), lambda a: {"u": a}, 7),
        ('getattribute("a", x);', np.ma.array([1.0, 1], mask=True), lambda a: {"userdata": {"a": a}}, 7),
        ('string s; getattribute("a", s); x = stof(s);', np.array(["0", "0"]), lambda a: {"userdata": {"a": a}}, "7"),
        ('getattribute(v > 0 ? "a" : "b", x);', np.zeros(2), lambda a: {"userdata": {"a": a}, "v": [1, 2]}, 7),
        (
            'point Q = transform("object", "common", P); x = Q[0];',
            np.int32([0, 0]),
            lambda a: {"transforms": {"object": bs.Instances([translation(0), translation(7)], a)}},
            1,
        ),
    ],
    ids=["converted", "masked", "strings", "varying name", "instances"],
)
def test_arrays_that_a_kernel_cannot_read_as_they_are_are_still_read_at_every_call(body, array, given, change):
    kernel = tied(f"shader s(output float x = 0) {{ {body} }}", bs.Batch(2, **given(array)))
    assert shade_range(kernel.handle, 0, 2) == 0 and kernel.outputs["x"].tolist() == [0, 0]
    array[1] = change
    assert shade_range(kernel.handle, 0, 2) == 0 and kernel.outputs["x"].tolist() == [0, 7]


def test_an_integer_that_stops_fitting_is_refused_and_so_is_going_on_regardless():
    ids = np.array([-(2**31), 2**31 - 1, 3])
    kernel = tied('shader s(output int n = 0) { getattribute("id", n); }', bs.Batch(userdata={"id": ids}, size=3))
    ids[2] = 2**32 + 5
    assert shade(kernel.handle, np.int32([1, 0])) == 0 and kernel.outputs["n"].tolist() == [-(2**31), 2**31 - 1, 0]
    assert shade_range(kernel.handle, 0, 3) == 3
    with pytest.raises(ValueError, match="finish"):
        shade_range(kernel.handle, 0, 1)
    with pytest.raises(bs.InputError, match="4294967301"):
        kernel.finish()


def test_a_handle_that_outlives_its_group_is_refused():
    handle = tied("shader s(output float x = 0) { x = u; }", bs.Batch(u=np.ones(2))).handle
    gc.collect()
    with pytest.raises(ValueError, match="is gone"):
        shade_range(handle, 0, 2)


def test_only_the_last_calls_points_have_closures():
    kernel = tied("surface s() { Ci = u * emission(); }", bs.Batch(u=np.float32([1, 2, 3, 4])))
    entries, counts = np.zeros((1, ENTRY_WORDS, 4), np.float32), np.ones(4, np.int64)
    shade_range(kernel.handle, 0, 4)
    shade(kernel.handle, np.int32([3, 1]))
    assert flatten(kernel.handle, kernel.outputs["Ci"], 0, 4, entries, counts)
    assert counts.tolist() == [0, 1, 0, 1] and entries[0, WEIGHT].tolist() == [0, 2, 0, 4]


def test_threads_that_evict_each_others_tiles_need_no_lease():
    renderer, u = bs.Renderer(textures=bs.Textures(1 << 20)), (np.arange(1 << 14, dtype=np.float32) + 0.5) / (1 << 14)
    renderer.textures["ramp"] = np.tile(np.arange(1 << 14, dtype=np.float32), (8, 1))
    code = 'shader s(output float x = 0) { x = texture("ramp", u, 0.5, "interp", "closest"); }'

    def sweep(step):
        kernel = tied(code, bs.Batch(u=u), renderer=renderer)
        for start in [*range(0, len(u), 4096)][::step] * 3:
            assert shade_range(kernel.handle, start, start + 4096) == 0
            assert kernel.outputs["x"][start : start + 4096].tolist() == list(range(start, start + 4096))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(sweep, (1, -1)))
