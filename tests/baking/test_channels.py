"""Every channel of an image reads back as it was written: none is taken for alpha."""

from pathlib import Path

import numpy as np
import pytest
from pictures import in_scratch_folder, srgb  # noqa: F401
from shading import shader

import batchshade as bs
from batchshade.baking.baker import FORMATS
from batchshade.cli import main

VALUES = [0.8, 0.2, 0.6, 0.4]


def source(channels):
    Path("a.osl").write_text(f"shader a(output float q[{channels}] = {{ {str(VALUES[:channels])[1:-1]} }}) {{}}")
    return "a.osl"


def read_back(file, engine):
    body = f'for (int c = 0; c < 4; c++) out[c] = texture("{Path(file).as_posix()}", u, v, "firstchannel", c);'
    lookup = shader(body, "output float out[4] = { 0, 0, 0, 0 }")
    return lookup.shade(bs.Batch(u=[0.5], v=[0.5]), engine=engine)["out"][0]


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize(("format_", "depth"), [(each, depth) for each in FORMATS for depth in FORMATS[each]])
def test_a_bake(format_, depth, channels, engine):
    (file,) = bs.bake(source(channels), "out", 8, format=format_, depth=depth).files["q"]
    np.testing.assert_allclose(read_back(file, engine)[:channels], VALUES[:channels], atol=5e-4)


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("file", ["a.png", "a.tif", "a.exr"])
def test_a_shaded_grid(file, channels, engine):
    assert main(["shade", "-g", "8", "8", source(channels), "-o", "q", file]) == 0
    expected = [*srgb(VALUES[:3]), VALUES[3]] if file == "a.png" else VALUES
    np.testing.assert_allclose(read_back(file, engine)[:channels], expected[:channels], atol=0.002)


@pytest.mark.parametrize("file", ["a.jpg", "a.gif", "a.tga"])
def test_a_format_that_would_lose_a_channel_is_refused(file, capsys):
    assert main(["shade", source(4), "-o", "q", file]) == 1 and "cannot hold 4 channels" in capsys.readouterr().err
