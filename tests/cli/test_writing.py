"""A write is whole, or it is reported and the earlier file stays."""

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from pictures import in_scratch_folder  # noqa: F401

import batchshade as bs
from batchshade.assets.encoding import Encoding
from batchshade.assets.images import ImageWriter
from batchshade.baking.mip_maps import TextureWriter
from batchshade.cli import main
from batchshade.jit import cache
from batchshade.render import Film, Tile
from batchshade.support.drafts import replacing, write_files
from batchshade.support.files import write_text

posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's files and limits")
COMMAND = [sys.executable, "-m", "batchshade"]
NOISY = "shader noisy(output color c = 0, output float f = 0) { c = hashnoise(P); }"
FORMATS = ("png", "exr", "tif", "jpg", "tga", "bmp")


@pytest.fixture(autouse=True)
def noisy(in_scratch_folder):  # noqa: F811
    Path("noisy.osl").write_text(NOISY)


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file() and ".tiles" not in str(path)}


@contextlib.contextmanager
def disk_full_after(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def sizes_short_of(file):
    size = os.path.getsize(file)
    return 0, size // 2, size - 100, size - 1


@posix
@pytest.mark.parametrize(
    ("command", "file"),
    [
        *((f"shade -g 90 90 noisy -o f f.{each} -o c c.{each}", f"c.{each}") for each in FORMATS),
        *(
            (f"bake noisy -o . --res 70 --tile-rows 9 -q --format {each}", f"noisy_c.{each}")
            for each in ("png", "exr", "tx")
        ),
        ("shade noisy --preview a.png -g 40 40", "a.png"),
        ("compile noisy.osl -MMD", "noisy.oso"),
        ("export noisy --target llvm", "noisy.h"),
        ("stats noisy.osl -r 2 2 --json a.json --html a.html", "a.html"),
    ],
)
def test_a_full_disk_is_reported_and_leaves_all_the_earlier_files(command, file, capsys):
    assert main(command.split()) == 0
    sizes = sizes_short_of(file)
    for name in files().keys() - {"noisy.osl"}:
        Path(name).write_text("earlier")
    earlier = files()
    for size in sizes[: 3 if "stats" in command else None]:  # its times vary in length
        with disk_full_after(size):
            status = main(command.split())
        message = capsys.readouterr().err
        assert status == 1 and "File too large" in message and any(f"'{name}'" in message for name in earlier)
        assert files() == earlier


@posix
@pytest.mark.parametrize("file", ["a.png", "a.exr", "a.tif", "a.tx", "a.bmp"])
def test_no_image_passes_for_whole_wherever_the_disk_fills(file):
    def write():
        kind = TextureWriter if file == "a.tx" else ImageWriter
        with replacing(file, is_durable=False) as (draft,), kind(draft, (11, 9), 3, Encoding("uint8")) as writer:
            writer.write(np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8))

    write()
    earlier = files()
    for size in range(len(earlier[file]) - 1, 0, -7):
        with pytest.raises(bs.InputError, match=f"cannot write '{file}'"), disk_full_after(size):
            write()
    assert files() == earlier


@posix
@pytest.mark.parametrize("file", ["a.png", "a.exr", "a.jpg", "a.oso", "a.bsgroup"])
def test_a_full_disk_is_an_error_in_python(file):
    film, source = Film(Tile(0, 0, 40, 40)), bs.compile(NOISY)
    film.sums[:] = np.random.default_rng(0).random(film.sums.shape)
    saved = {"a.oso": source, "a.bsgroup": bs.Group(source.layer())}.get(file, film)
    saved.save(file)
    earlier = files()
    for size in sizes_short_of(file):
        with pytest.raises(bs.InputError, match=f"cannot write '{file}'"), disk_full_after(size):
            saved.save(file)
        assert files() == earlier


@pytest.mark.parametrize("failure", [KeyboardInterrupt, PermissionError])
@pytest.mark.parametrize("at", "abc")
def test_files_that_belong_together_are_put_back_if_one_cannot_be_renamed(monkeypatch, failure, at):
    def replace(source, target, replace=os.replace):
        if Path(target).name == at and Path(source).read_text() == "new":
            raise failure
        replace(source, target)

    write_files({"a": "earlier", "c": "earlier"})
    earlier = files()
    with monkeypatch.context() as patch, pytest.raises((KeyboardInterrupt, bs.InputError)):
        patch.setattr(os, "replace", replace)
        write_files(dict.fromkeys("abc", "new"))
    assert files() == earlier
    write_files(dict.fromkeys("abc", "new"))
    assert files() == earlier | dict.fromkeys("abc", b"new")


@posix
def test_a_link_and_permissions_are_kept():
    write_text("real", "earlier")
    assert os.stat("real").st_mode == os.stat("noisy.osl").st_mode
    os.chmod("real", 0o640)
    os.symlink("real", "link")
    write_text("link", "new")
    assert os.path.islink("link") and Path("real").read_text() == "new" and os.stat("real").st_mode & 0o777 == 0o640


@posix
def test_a_pipe_is_given_the_file():
    os.mkfifo("pipe.exr")
    received = []
    (reader := threading.Thread(target=lambda: received.append(Path("pipe.exr").read_bytes()), daemon=True)).start()
    assert main(["shade", "noisy", "-o", "c", "pipe.exr", "-o", "c", "plain.exr"]) == 0
    reader.join()
    assert received == [Path("plain.exr").read_bytes()]


@posix
def test_standard_output_is_added_to_where_it_is_a_file():
    with open("log", "wb", buffering=0) as log:
        log.write(b"before\n")
        subprocess.run([*COMMAND, "compile", "-q", "noisy.osl", "-o", "/dev/stdout"], stdout=log, check=True)
        log.write(b"after\n")
    lines = Path("log").read_text().splitlines()
    assert [*lines[:2], *lines[-2:]] == ["before", "OpenShadingLanguage 1.00", "\tend", "after"]


@posix
@pytest.mark.parametrize(("command", "unbuffered"), [("compile -E noisy.osl", "1"), ("bake --help", "")])
def test_standard_output_on_a_full_disk_is_reported(command, unbuffered):
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    with open("log", "wb") as log, disk_full_after(20):
        done = subprocess.run([*COMMAND, *command.split()], stdout=log, stderr=subprocess.PIPE, env=environment)
    assert (done.returncode, done.stderr) == (
        1,
        b"batchshade: error: cannot write to standard output: File too large\n",
    )


@posix
def test_the_kernel_cache_needs_no_room_and_no_right_to_write(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError

    monkeypatch.setenv("BATCHSHADE_CACHE", str(tmp_path))
    cache.write("key", b"code")
    with disk_full_after(5):
        cache.write("key", b"other code")
    monkeypatch.setattr(os, "utime", refuse)
    assert cache.read("key") == b"code" and os.listdir("kernels") == ["key"]
