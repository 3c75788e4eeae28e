"""Real Dask workers, on loopback. They run in another folder, where the client's relative names find nothing."""

import contextlib
import functools
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import cloudpickle
import dask.config
import numpy as np
import pytest
from distributed import Client, LocalCluster
from pictures import in_scratch_folder, read_image, run_examples, write_image  # noqa: F401

import batchshade as bs
from batchshade.cli import main
from batchshade.render import Tracer, load_scene, render_to_file
from batchshade.tiles.local_cluster import local_cluster
from batchshade.tiles.store import Store

# Workers cannot import this file, so its classes and functions are sent whole.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
RESTART_WITHIN = "distributed.deploy.lost-worker-timeout"
SOURCE = """shader a(output color c = 0) {
    float k = 0;
    getattribute("k", k);
    c = k * texture(format("half%d.exr", v > 0.5), u, v) + texture("set.<UDIM>.exr", 2 * u, v) + texture("array", u, v);
}"""
# Run by the tests, and as a script by a client that is to be killed. Being in no module, the class is sent whole.
JOB = """
import os, signal, sys, time
import numpy as np
import batchshade as bs

class Meddling(bs.Renderer):
    folder = os.getcwd()

    def get_attribute(self, batch, owner, name, type_):
        row = int(batch.input("v")[0][0] * 16)
        with open(f"{self.folder}/rows", "a") as file:
            print(row, file=file)
        if row == 9 and os.path.exists(f"{self.folder}/kill"):
            os.remove(f"{self.folder}/kill")
            os.kill(os.getpid(), signal.SIGKILL)
        while row >= 12 and os.path.exists(f"{self.folder}/hold"):
            time.sleep(0.01)
        return 0.5

def bake(folder, **settings):
    renderer = Meddling()
    renderer.textures["array"] = np.eye(4)
    baked = bs.bake("a.osl", folder, 16, format="exr", tile_rows=1, renderer=renderer, engine="interp", **settings)
    return baked.files["c"][0].read_bytes()

if sys.argv[0] == "-c" and __name__ == "__main__":
    bake("out", cluster=sys.argv[1])
"""


@pytest.fixture(scope="module")
def shared_client(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("workers")):
        cluster = LocalCluster(n_workers=2, **LOOPBACK)
    with dask.config.set({RESTART_WITHIN: "1 day"}), cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """Waits for the replacement of any worker that a test killed."""
    yield shared_client
    deadline = time.monotonic() + 60
    while len(shared_client.run(os.getpid, on_error="ignore")) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def bake():
    random, names = np.random.default_rng(0), {"__name__": "__main__"}
    for name in ("half0", "half1", "set.1001", "set.1002"):
        write_image(f"{name}.exr", random.random((8, 8, 3)))
    Path("a.osl").write_text(SOURCE)
    exec(JOB.partition("if sys.argv")[0], names)
    return names["bake"]


def leftovers(dask_worker):
    plugins = [name for name in dask_worker.plugins if name.startswith("batchshade")]
    return plugins + [name for name in os.listdir(dask_worker.local_directory) if name.endswith(".exr")]


def test_workers_are_sent_the_textures_and_keep_nothing(client, bake):
    assert bake("out", cluster=client) == bake("alone")
    assert not any(client.run(leftovers).values())


def test_workers_read_the_clients_xml(client):
    Path("k.xml").write_text('<k value="0.25" />')
    Path("k.osl").write_text('shader k(output float f = 0) { dict_value(dict_find("k.xml", "//k"), "value", f); }')
    (file,) = bs.bake("k.osl", "out", 2, format="exr", cluster=client).files["f"]
    assert (read_image(file) == 0.25).all()


@pytest.mark.parametrize(
    ("code", "message"),
    [('c = transformc("a", "b", color(u))', "same OpenColorIO configuration"), ('fprintf("f", "a")', "calls fprintf")],
)
def test_a_job_that_workers_would_get_wrong_is_refused(client, monkeypatch, code, message):
    monkeypatch.setenv("OCIO", "ocio://only-on-the-client")
    with pytest.raises(bs.Error, match=message):
        bs.bake(bs.compile(f"shader k(output color c = 0) {{ {code}; }}"), "out", 2, cluster=client)


def test_a_missing_texture_is_reported_from_the_clients_view(client, bake):
    os.remove("half1.exr")
    with pytest.raises(bs.ShadeError, match=r"a\.osl:4: error: .*half1\.exr: No such file"):
        bake("out", cluster=client)


def test_a_killed_client_is_resumed(client, bake):
    Path("hold").touch()
    with subprocess.Popen([sys.executable, "-c", JOB, client.scheduler.address]) as process:
        while process.poll() is None and len(list(Path("out").glob("*/*.tile"))) < 3:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL and os.listdir("out") == [".a.tiles"]
    finished = {path.stem for path in Path("out").glob("*/*.tile")}
    os.remove("hold")
    os.remove("rows")
    resumed = bake("out", cluster=client, resume=True)
    assert finished.isdisjoint(Path("rows").read_text().split()) and resumed == bake("alone")
    assert not any(client.run(leftovers).values())


def test_a_worker_killed_in_mid_bake_changes_nothing(client, bake):
    expected = bake("alone")
    Path("kill").touch()
    assert bake("out", cluster=client) == expected and not Path("kill").exists()


def test_a_local_worker_is_replaced_however_long_that_takes(bake):
    expected = bake("alone")
    Path("kill").touch()
    with dask.config.set({RESTART_WITHIN: "1 ms"}):
        assert bake("out", cluster="local:1") == expected and not Path("kill").exists()


class Fatal(bs.Renderer):
    def __reduce__(self):
        return os._exit, (1,)


def test_a_job_that_kills_every_worker_is_given_up_and_the_cluster_recovers(bake, monkeypatch):
    monkeypatch.setattr("batchshade.tiles.cluster._TRIES_TO_SEND", 2)
    with local_cluster("local:1") as cluster, Client(cluster, set_as_default=False) as own:
        with pytest.raises(bs.ShadeError, match="workers were lost each of the 2 times"):
            bs.bake("a.osl", "out", 16, renderer=Fatal(), cluster=own)
        assert bake("out", cluster=own) == bake("alone")


@pytest.mark.parametrize(
    ("request_name", "survived"),
    [("plugin-add", 0), ("plugin-add", 2), ("get_data", 0), ("plugin-remove", 0)],
    ids=["taking the job", "taking a texture", "handing over a tile", "tidying up"],
)
def test_a_worker_killed_between_tiles_changes_nothing(client, bake, request_name, survived):
    def doom(dask_worker):
        handler, requests = dask_worker.handlers[request_name], itertools.count()

        @functools.wraps(handler)
        def fatal(*arguments, **keywords):
            if next(requests) == survived:
                os.kill(os.getpid(), signal.SIGKILL)
            return handler(*arguments, **keywords)

        dask_worker.handlers[request_name] = fatal

    doomed = min(client.nthreads())
    client.run(doom, workers=[doomed])
    assert bake("out", cluster=client) == bake("alone")
    assert doomed not in client.run(os.getpid, on_error="ignore")
    assert not any(client.run(leftovers, on_error="ignore").values())


def test_a_worker_that_cannot_store_a_texture_leaves_the_original_alone(client, bake):
    def swap_folder(suffix, dask_worker):
        dask_worker.local_directory = dask_worker.local_directory.removesuffix("/missing") + suffix

    images = sorted(Path().glob("*.exr"))
    client.run(swap_folder, "/missing")
    try:
        with pytest.raises(bs.ShadeError, match=r"could not take the job: .*No such file"):
            bake("out", cluster=client)
    finally:
        client.run(swap_folder, "")
    assert sorted(Path().glob("*.exr")) == images


class Unloadable(bs.Renderer):
    def __reduce__(self):
        return open, ("only on the client",)


@pytest.mark.parametrize("workers_at_first", [1, 0])
def test_a_worker_that_cannot_load_the_job_says_why(bake, workers_at_first):
    settings = {**LOOPBACK, "processes": False, "protocol": "tcp"}
    with LocalCluster(n_workers=workers_at_first, **settings) as cluster, Client(cluster, set_as_default=False) as own:

        def join_late():
            while not cluster.scheduler.tasks:
                time.sleep(0.01)
            cluster.scale(1)

        if not workers_at_first:
            threading.Thread(target=join_late, daemon=True).start()
        with pytest.raises(bs.ShadeError, match=r"could not take the job: .*No such file.*only on the client"):
            bs.bake("a.osl", "out", 16, renderer=Unloadable(), cluster=own)


def test_a_replacement_that_cannot_load_the_job_says_why(bake):
    class GoneWithTheFirstWorker:
        def __reduce__(self):
            return os.stat, (os.path.abspath("kill"),)

    Path("kill").touch()
    bake.__globals__["Meddling"].needs = GoneWithTheFirstWorker()
    with pytest.raises(bs.ShadeError, match=r"could not take the job: .*No such file.*kill"):
        bake("out", cluster="local:1")
    assert not Path("kill").exists()


def test_a_client_that_is_closed_in_mid_bake_leaves_a_job_to_resume(client, bake, monkeypatch):
    save = Store.save
    with Client(client.scheduler.address, set_as_default=False) as own, monkeypatch.context() as patch:
        patch.setattr(Store, "save", lambda *arguments: (save(*arguments), own.close()))
        with pytest.raises(bs.ShadeError, match=r"the scheduler was lost.*can be resumed"):
            bake("out", cluster=own)
    assert bake("out", cluster=client, resume=True) == bake("alone")


def test_the_manuals_examples_run():
    run_examples("cluster.md")


SKY = 'shader sky() { Ci = texture("half0.exr", 0.5 + I[0] / 2, 0.5 + I[1] / 2) * background(); }'
SCENE = """<World><Camera eye="0, 0, 4" look_at="0, 0, 0" fov="60" />
<ShaderGroup>shader sky sky;</ShaderGroup><Background resolution="32" />
<ShaderGroup>shader matte matte;</ShaderGroup><Sphere center="0, 0, 0" radius="{}" /></World>"""
PICTURE = {"width": 12, "height": 8, "samples": 40}


@pytest.fixture
def scene(bake):
    Path("sky.osl").write_text(SKY)
    Path("matte.osl").write_text('shader matte() { Ci = texture("half1.exr", u, v) * diffuse(N); }')
    Path("scene.xml").write_text(SCENE.format(1))
    return "scene.xml"


def test_workers_render_the_same_picture_with_the_sky_tabulated_from_its_image(client, scene):
    film = render_to_file(load_scene(scene), "a.exr", cluster=client, tile_paths=500, **PICTURE)
    assert film.pixels.all() and np.array_equal(film.pixels, Tracer(load_scene(scene), **PICTURE).render().pixels)


def test_a_render_is_resumed_unless_its_scene_has_changed(scene, monkeypatch, capsys):
    command, render, starts = (
        ["render", scene, "-r", "12", "8", "-aa", "6", "--tile-paths", "800"],
        Tracer.render_as_prepared,
        [],
    )

    def failing_once(tracer, film):
        starts.append((int(film.counts.min()), film.tile.top))
        if len(starts) == 3:
            raise bs.ShadeError("a power cut")
        return render(tracer, film)

    monkeypatch.setattr(Tracer, "render_as_prepared", failing_once)
    assert main([*command, "a.exr"]) == 1 and not Path("a.exr").exists()
    Path(scene).write_text(SCENE.format(1.5))
    assert main([*command, "a.exr", "--resume"]) == 1 and "the scene changed" in capsys.readouterr().err
    Path(scene).write_text(SCENE.format(1))
    assert main([*command, "a.exr", "--resume"]) == 0
    assert starts == [(0, 0), (0, 4), (16, 0), (16, 0), (16, 4), (32, 0)]
    assert main([*command, "b.exr"]) == 0 and np.array_equal(read_image("a.exr"), read_image("b.exr"))
