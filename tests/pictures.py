"""Image files and the manual's examples, for the tests of baking, previews and MaterialX."""

import re
import shlex
from pathlib import Path

import numpy as np
import OpenImageIO
import pytest

from batchshade.cli import main

ROOT = Path(__file__).parents[1]


def read_image(path, level=0):
    """As stored: (height, width, channels) in the file's own type."""
    config = OpenImageIO.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    reader = OpenImageIO.ImageInput.open(str(path), config)
    pixels = reader.read_image(0, level, 0, 4, "unknown")
    reader.close()
    return pixels


def write_image(path, pixels):
    assert OpenImageIO.ImageBuf(np.ascontiguousarray(pixels, np.float32)).write(str(path))


def srgb(linear):
    """IEC 61966-2-1."""
    linear = np.asarray(linear, float)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055)


def centres(count):
    return (np.arange(count) + 0.5) / count


def run_examples(page):
    """In the current folder: writes each block that names a file, and runs those in Python and in the shell."""
    Path("granite.osl").write_bytes((ROOT / "scenes" / "shaders" / "granite.osl").read_bytes())
    blocks, names = re.findall(r"```(\w+) ?(\S*)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL), {}
    assert blocks
    for language, file, text in blocks:
        if file:
            Path(file).write_text(text)
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            for line in text.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Applies to each module that imports it."""
    monkeypatch.chdir(tmp_path)
