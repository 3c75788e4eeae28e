"""Resuming is refused if anything that the finished tiles were made from has changed."""

import os
from pathlib import Path

import numpy as np
import pytest
from pictures import in_scratch_folder, write_image  # noqa: F401
from shading import shader

import batchshade as bs
from batchshade.tiles.store import Store, digest
from batchshade.tiles.user_code import described

BODY = """dict_value(dict_find("k.xml", "//k"), "value", out);
out += texture("t.hdr", u, v) + pointcloud_search("cloud", P, 9, 9);"""
CONFIG = "ocio_profile_version: 2\nsearch_path: luts\n  to_scene_reference: !<FileTransform> {src: look.spi1d}\n"


def renderer_with(height):
    class Floor(bs.Renderer):
        def get_attribute(self, batch, owner, name, type_):
            return height if name in {"floor", "ground"} else super().get_attribute(batch, owner, name, type_)

    return Floor


def glue_with(height):
    (glue := bs.Glue()).attribute("floor")(lambda point: height)
    return glue


class Job:
    def __init__(self, engine):
        self.engine, self.options, self.renderer = engine, {}, bs.Renderer()
        self.renderer.textures["cloud"] = bs.PointCloud(np.eye(3))

    def bake(self, **settings):
        group = bs.Group(shader(BODY).layer(), **self.options)
        return bs.bake(group, "out", 2, renderer=self.renderer, engine=self.engine, tile_rows=1, name="a", **settings)


@pytest.fixture
def job(engine, monkeypatch):
    def save_and_stop(*arguments, save=Store.save):
        save(*arguments)
        raise KeyboardInterrupt

    Path("k.xml").write_text('<k value="0.1" />')
    write_image("t.hdr", np.ones((2, 2, 3)))
    Path("colors/luts").mkdir(parents=True)
    Path("colors/config.ocio").write_text(CONFIG)
    monkeypatch.setenv("OCIO", "colors/config.ocio")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "save", save_and_stop)
        (job := Job(engine)).bake()
    return job


def replace_the_texture_but_not_its_date_or_size(job):
    before = os.stat("t.hdr")
    write_image("new.hdr", np.full((2, 2, 3), 2))
    os.replace("new.hdr", "t.hdr")
    os.utime("t.hdr", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.path.getsize("t.hdr") == before.st_size


@pytest.mark.parametrize(
    ("what", "change"),
    [
        ("the XML file 'k.xml'", lambda job: Path("k.xml").write_text('<k value="0.25" />')),
        ("the texture 't.hdr'", replace_the_texture_but_not_its_date_or_size),
        ("point clouds", lambda job: job.renderer.textures.__setitem__("cloud", bs.PointCloud(np.eye(3)[:2]))),
        ("OpenColorIO", lambda job: Path("colors/config.ocio").write_text(CONFIG + "\n")),
        ("OpenColorIO", lambda job: Path("colors/luts/look.spi1d").touch()),
        ("the renderer", lambda job: setattr(job.renderer, "meters_per_unit", 0.01)),
        ("the renderer", lambda job: setattr(job.renderer, "__class__", renderer_with(1))),
        ("the glue", lambda job: job.options.update(glue=glue_with(1))),
        ("the shaders", lambda job: job.options.update(name="another")),
        ("the shaders", lambda job: job.options.update(lazy=False)),
    ],
)
def test_a_change_is_named(job, what, change):
    change(job)
    with pytest.raises(bs.InputError, match=f"cannot resume: .*{what}.* changed"):
        job.bake(resume=True)


def test_a_cloud_that_has_been_searched_has_not_changed(job):
    assert job.bake(resume=True).files["out"][0].exists()


def test_a_job_that_writes_points_is_not_resumed():
    with pytest.raises(bs.InputError, match="pointcloud_write"):
        bs.bake(shader('pointcloud_write("cloud", P);'), "out", 2, resume=True)


def test_a_changed_attribute_of_the_renderer_is_reported(job):
    job.renderer.height = 2
    assert "the renderer's attribute 'height' changed" in job.bake(resume=True).warnings[0]


def edited(text):
    exec(f"import numpy as np\nSCALE = 1\ndef helper(x): return x\n{text}", names := {"__name__": "mine"})
    return names["supply"]


@pytest.mark.parametrize(
    ("make", "before", "after"),
    [
        (renderer_with, 1, 2),
        (glue_with, 1, 2),
        (glue_with, np.zeros(3), np.ones(3)),
        (edited, "def supply(p): return p + 1", "def supply(p): return p - 1"),
        (edited, "def supply(p): return np.sin(p)", "def supply(p): return np.cos(p)"),
        (edited, "def supply(p): return SCALE", "SCALE = 2\ndef supply(p): return SCALE"),
        (edited, "def supply(p): return helper(p)", "def helper(x): return supply(x)\ndef supply(p): return helper(p)"),
        (edited, "class supply:\n  f = staticmethod(lambda: 1)", "class supply:\n  f = staticmethod(lambda: 2)"),
    ],
)
def test_code_is_compared_by_what_it_does(make, before, after):
    first, again, other = (digest(described(make(each))) for each in (before, before, after))
    assert first == again != other
