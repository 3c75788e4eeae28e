"""Kernels called from numba."""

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


def test_points_wait_for_a_texture_once_and_for_printing_always(tmp_path):
    oiio.ImageBuf(np.full((1024, 1024, 1), 0.25, np.float16)).write(str(tmp_path / "grey.exr"))
    renderer = bs.Renderer(textures=bs.Textures(4 << 20, tmp_path))  # too small to load it all beforehand
    code = 'shader look(output float y = 0) { y = texture("grey.exr", 0.1 + u / 2, 0.5); if (u == 1) printf("end"); }'
    kernel = tied(code, bs.Batch(u=np.linspace(0, 1, 20)), renderer=renderer)
    assert shade_range(kernel.handle, 0, 20) > 1
    assert kernel.finish().printed == "end" and np.allclose(kernel.outputs["y"], 0.25)
    assert shade_range(kernel.handle, 0, 19) == 0 and shade_range(kernel.handle, 0, 20) == 1


def test_points_outside_the_batch_wait_and_are_then_reported():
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
