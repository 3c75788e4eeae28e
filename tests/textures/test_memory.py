"""Textures larger than the budget, and the rules for reusing a tile's memory."""

import gc
import os
import sys
import tempfile
import threading
import weakref

import numpy as np
import OpenImageIO as oiio
import pytest

import batchshade as bs
from batchshade.errors import PieceTooLargeError
from batchshade.stdlib.texture.layout import NOT_LOADED, STRIDE, TILE_WORDS
from batchshade.textures import Textures
from batchshade.textures.pool import Pool

SMALL_BUDGET = 1 << 20
CLOSEST = 'C = texture("large.tif", u, v, "interp", "closest");'


@pytest.mark.parametrize("mode", [oiio.MakeTxTexture, None], ids=["tiled", "scanlines"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_level_larger_than_the_budget(shade, write, speckle, rng, tmp_path, mode, threads):
    pixels = speckle(700, 900, 3)
    write("large.tif", pixels, mode)
    rows, columns = np.sort(rng.integers(700, size=40_000)), rng.integers(900, size=40_000)
    textures = Textures(SMALL_BUDGET, tmp_path)
    out = shade(CLOSEST, textures, threads, u=(columns + 0.5) / 900, v=(rows + 0.5) / 700)
    np.testing.assert_allclose(out["C"], pixels[rows, columns] / 255, atol=1e-6)
    assert textures.pool.texels.nbytes <= SMALL_BUDGET < pixels.nbytes


def test_only_the_tiles_near_a_lookup_are_loaded_and_only_once(shade, textures):
    textures["large.tif"] = np.broadcast_to(np.uint8(255), (16384, 16384, 3))
    assert shade(CLOSEST, u=0.3, v=0.7)["C"].tolist() == [[1, 1, 1]]
    loads = textures.pool.loads
    shade(CLOSEST, u=0.3, v=0.7)
    assert 0 < textures.pool.loads == loads <= 16


def test_a_kernel_replays_only_until_the_tiles_are_loaded(textures, speckle):
    textures["large"] = speckle(1500, 1500, 3)
    shader = bs.compile("""shader taps(output color C = 0) {
        for (int i = 0; i < 3; ++i) C += texture("large", u + 0.3 * i, v, 0, 0, 0, 0, "wrap", "periodic"); }""")
    batch, renderer = bs.Batch.grid(16, 16), bs.Renderer(textures=textures)
    first, second = (shader.shade(batch, engine="jit", renderer=renderer, stats=True) for _ in range(2))
    assert first.stats.replays > second.stats.replays == 0
    np.testing.assert_array_equal(first["C"], second["C"])


def test_a_damaged_tile_spoils_only_its_own_points(shade, write, speckle, tmp_path):
    pixels = speckle(512, 512, 3)
    with open(write("large.tif", pixels, oiio.MakeTxTexture), "r+b") as file:
        file.seek(2000)
        file.write(bytes(4000))
    out = shade(CLOSEST, u=np.array([10.5, 400.5]) / 512, v=np.array([10.5, 400.5]) / 512)
    np.testing.assert_allclose(out["C"], [[0, 0, 0], pixels[400, 400] / 255], atol=1e-6)
    assert [entry.kind for entry in out.log] == ["error"]


def test_replaced_textures_give_their_memory_back(shade, write, speckle, tmp_path):
    textures = Textures(SMALL_BUDGET, tmp_path)
    for height in range(300, 306):
        write("large.tif", pixels := speckle(height, 300, 3))
        np.testing.assert_allclose(shade(CLOSEST, textures, u=1e-3, v=1e-3)["C"][0], pixels[0, 0] / 255, atol=1e-6)
    textures.invalidate()
    gc.collect()
    textures.pool.reserve(1, textures)
    assert textures.pool.spare == textures.pool.capacity


def open_files_in(folder):
    if sys.platform != "linux":
        pytest.skip("it needs /proc")
    paths = (os.path.realpath(f"/proc/self/fd/{each}") for each in os.listdir("/proc/self/fd"))
    return [path for path in paths if path.startswith(str(folder))]


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_decoded_levels_share_a_file_with_no_name_which_goes_with_them(shade, write, speckle, tmp_path, temporary):
    images = {f"{number}.tif": speckle(300, 301, 3) for number in range(4)}
    for name, pixels in images.items():
        write(name, pixels)
    textures, body = Textures(SMALL_BUDGET, tmp_path), 'C = texture(name, u, v, "interp", "closest");'
    out = shade(body, textures, name=np.array(list(images)), u=np.full(4, 0.999), v=0.999)
    np.testing.assert_allclose(out["C"], [pixels[-1, -1] / 255 for pixels in images.values()], atol=1e-6)
    assert len(open_files_in(temporary)) == 1 and not os.listdir(temporary)
    textures.invalidate()
    gc.collect()
    assert not open_files_in(temporary)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows commits memory that is not used")
def test_page_tables_are_in_a_file_which_goes_with_them(temporary):
    directory = Textures().pool.directory
    assert [file.stat().st_size for file in temporary.iterdir()] == [directory.nbytes]
    del directory
    gc.collect()
    assert not os.listdir(temporary)


def test_a_full_temporary_folder_stops_the_call_and_spoils_no_later_one(shade, write, speckle, tmp_path, temporary):
    resource = pytest.importorskip("resource")
    write("large.tif", pixels := speckle(300, 300, 3))
    textures, body = Textures(SMALL_BUDGET, tmp_path), CLOSEST.replace(");", ', "missingcolor", color(1));')
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    shade(body, Textures(), u=0.999, v=0.999)  # so that the kernel is not written under the limit
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (pixels.nbytes - 10, limits[1]))
        with pytest.raises(bs.ShadeError, match=f"temporary folder '{temporary}'"):
            shade(body, textures, u=0.999, v=0.999)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    np.testing.assert_allclose(shade(body, textures, u=0.999, v=0.999)["C"][0], pixels[-1, -1] / 255, atol=1e-6)


@pytest.mark.parametrize("mode", [oiio.MakeTxTexture, None], ids=["tiled", "scanlines"])
def test_a_file_that_was_read_is_closed_and_can_be_replaced(shade, write, tmp_path, mode):
    for value in (1, 2):
        os.replace(write("new.tif", np.full((70, 70, 3), value, np.float32), mode), tmp_path / "large.tif")
        assert shade(CLOSEST, u=0.5, v=0.5)["C"].tolist() == [[value] * 3]
    assert sys.platform != "linux" or not open_files_in(tmp_path)


def test_a_file_that_is_replaced_during_a_call_is_reported_rather_than_mixed(engine, write, tmp_path):
    def save(value):
        os.replace(write("new.tif", np.full((600, 600), value, np.float32), oiio.MakeTxTexture), tmp_path / "a.tif")

    class Meddler(bs.Renderer):
        def trace(self, batch, rays):
            save(2)
            return bs.Hits(True)

    save(1)
    shader = bs.compile("""shader s(output float a = 0, output float b = 0) {
        a = texture("a.tif", u, u, "interp", "closest");
        b = texture("a.tif", 0.9 * trace(point(a), I), 0.9, "interp", "closest", "fill", -1); }""")
    out = shader.shade(bs.Batch(u=[0.01]), engine=engine, renderer=Meddler(textures=Textures(SMALL_BUDGET, tmp_path)))
    assert (out["a"][0], out["b"][0]) == (1, -1) and "changed while" in out.log.errors[0].text


def test_a_call_that_read_a_texture_does_not_hold_its_batch(shade, textures):
    textures["large.tif"], u = np.ones((4, 4)), np.linspace(0, 1, 5000)
    gc.disable()
    try:
        shade(CLOSEST, u=u)
        held, u = weakref.ref(u), None
        shade(CLOSEST, u=0.5)
        assert held() is None
    finally:
        gc.enable()


class Waited(Exception):
    pass


def refuse_to_wait():
    raise Waited


def store(pool, entry):
    with pool.lease(), pool.loading():
        pool.store(entry, np.full((STRIDE, STRIDE), entry, np.int32), refuse_to_wait)


@pytest.fixture
def pool():
    """With room for two tiles."""
    return Pool(2 * 4 * TILE_WORDS)


def test_a_lease_pins_its_tiles_until_it_ends(pool):
    with pool.lease():
        store(pool, 1)
        store(pool, 2)
        with pytest.raises(PieceTooLargeError):
            store(pool, 3)
    store(pool, 3)
    assert pool.directory[1] == NOT_LOADED
    assert [pool.texels[pool.directory[entry]] for entry in (2, 3)] == [2, 3]


def test_memory_is_not_reused_while_another_thread_may_read_it(pool):
    store(pool, 1)
    store(pool, 2)
    place, entered, finished = pool.directory[1], threading.Event(), threading.Event()

    def read():
        with pool.lease():
            entered.set()
            finished.wait()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    entered.wait()
    with pytest.raises(Waited):
        store(pool, 3)
    assert pool.texels[place] == 1
    finished.set()
    reader.join()
    store(pool, 3)
    assert pool.texels[place] == 3
