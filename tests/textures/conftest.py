"""Images on disk, and a shader around one expression."""

import functools

import numpy as np
import OpenImageIO as oiio
import pytest

import batchshade as bs
from batchshade.textures import Textures

SHADER = """shader lookup(
    string name = "" [[int interpolated = 1]], string word = "" [[int interpolated = 1]],
    float x = 0 [[int interpolated = 1]], int k = 0 [[int interpolated = 1]],
    output color C = 0, output float A = 0, output int ok = 0, output string text = "") {
%s
}"""


@functools.cache
def compiled(body):
    return bs.compile(SHADER % body)


@pytest.fixture
def textures(tmp_path):
    return Textures(search_paths=[tmp_path])


@pytest.fixture
def shade(engine, textures):
    """Runs statements, which start on line 5. The keywords are globals, or the shader's parameters as userdata."""

    def run(body, textures=textures, threads=1, **inputs):
        userdata = {key: inputs.pop(key) for key in ("name", "word", "x", "k") if key in inputs}
        batch = bs.Batch(userdata=userdata, **inputs)
        return compiled(body).shade(batch, engine=engine, renderer=bs.Renderer(textures=textures), threads=threads)

    return run


@pytest.fixture
def write(tmp_path):
    """Saves pixels as they are, or through maketx in the given mode."""

    def save(name, pixels, mode=None, **attributes):
        path, image = str(tmp_path / name), oiio.ImageBuf(np.ascontiguousarray(pixels))
        spec = image.specmod() if mode is None else oiio.ImageSpec()
        for key, value in attributes.items():
            spec.attribute(key, value)
        assert image.write(path) if mode is None else oiio.ImageBufAlgo.make_texture(mode, image, path, spec)
        return path

    return save


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def speckle(rng):
    """Random pixels: the hardest image for two filters to agree on."""

    def make(*shape, dtype=np.uint8):
        scale = np.iinfo(dtype).max + 1 if np.dtype(dtype).kind == "u" else 1
        return (rng.random(shape) * scale).astype(dtype)

    return make
