"""Damaged image files. OpenImageIO parses them; what it makes of them must end as a value or as a line in the log."""

import re
import tempfile
from pathlib import Path

import fuzzing
import numpy as np
import OpenImageIO as oiio

import batchshade as bs

READER = bs.compile("""
shader reader(string name = "" [[ int interpolated = 1 ]], output color C = 0, output float A = 0) {
    int size[2], window[4];
    string kind;
    gettextureinfo(name, "resolution", size);
    gettextureinfo(name, "datawindow", window);
    gettextureinfo(name, "textureformat", kind);
    gettextureinfo(name, "averagealpha", A);
    C = texture(name, u, v, u * u, 0, 0, v * v, "alpha", A) + size[0] + window[3] + strlen(kind);
}""")
GROUP = bs.Group(READER.layer())


def saved(suffix, dtype, channels, mode=None):
    pixels = (np.random.default_rng(0).integers(0, 4, (18, 20, channels)) * 60).astype(dtype)
    image, settings = oiio.ImageBuf(pixels), oiio.ImageSpec()
    settings.tile_width = settings.tile_height = 16
    image.specmod().attribute("DateTime", "2000:01:01 00:00:00")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/image.{suffix}"
        assert image.write(path) if mode is None else oiio.ImageBufAlgo.make_texture(mode, image, path, settings)
        # The folder's name is noted in a texture, and the extension chooses the reader.
        data = re.sub(rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d", b"2000:01:01 00:00:00", Path(path).read_bytes())
        return data.replace(Path(folder).name.encode(), b"x" * len(Path(folder).name))


SAMPLES = [
    *((suffix, saved(suffix, np.uint8, 3)) for suffix in ("png", "jpg", "tif", "tga", "bmp")),
    *((suffix, saved(suffix, np.uint16, 4)) for suffix in ("png", "tif")),
    ("hdr", saved("hdr", np.float32, 3)),
    ("exr", saved("exr", np.float16, 4)),
    ("tx", saved("tx", np.uint8, 4, oiio.MakeTxTexture)),
    ("exr", saved("exr", np.float32, 1, oiio.MakeTxTexture)),
]


def damage(random, samples):
    suffix, data = random.choice(samples)
    return suffix, fuzzing.mutation.mutate(random, [data]), random.choice(["interp", "jit"])


def look_up(case):
    suffix, data, engine = case
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"image.{suffix}")).write_bytes(data)
        batch = bs.Batch(u=[0.01, 0.2, 0.99], v=[0.01, 0.3, 0.9], userdata={"name": str(path)})
        log = GROUP.shade(batch, engine=engine, renderer=bs.Renderer(textures=bs.Textures(1 << 24)), timeout=3).log
    assert all(str(path) in entry.text for entry in log)
    return "reported" if log else "read"


IMAGES = fuzzing.Target(SAMPLES, look_up, damage, cpu_seconds=10)


def test_a_damaged_image_is_read_or_reported():
    fuzzing.check(IMAGES, 100)
