"""Damaged meshes and damaged folders of tiles. A mesh that is accepted must bake."""

import functools
import json
import tempfile
import warnings
from pathlib import Path

import fuzzing
import mutation
import numpy as np
import pytest
from mesh_samples import GLTF, HOUSE, glb, with_extreme_numbers, write_gltf
from pictures import read_image
from shading import shader

import batchshade as bs
from batchshade.errors import Location
from batchshade.runtime.journal import LogEntry
from batchshade.tiles import Tile
from batchshade.tiles.shader_files import Question, version_of
from batchshade.tiles.store import Store

TREE = GLTF | {
    "scene": 0,
    "nodes": [
        {"name": "root", "children": [1, 2], "rotation": [0, 0.6, 0, 0.8]},
        {"name": "left", "mesh": 0, "matrix": [-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]},
        {"name": "right", "mesh": 1, "children": [3]},
        {"mesh": 1},
    ],
    "meshes": [
        {"primitives": GLTF["meshes"][0]["primitives"] * 2},
        {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "mode": 5}]},
    ],
    "bufferViews": [GLTF["bufferViews"][0] | {"byteStride": 12}, *GLTF["bufferViews"][1:]],
}


@functools.cache
def group():
    return bs.Group(shader("out = N + Ng + P + dPdu + Dx(P);", "output normal out = 0").layer())


def bake(write):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        settings = {"udims": [1001, 1012], "padding": 1, "normals": "tangent", "engine": "interp", "threads": 1}
        baked = bs.bake(group(), folder, 5, mesh=write(Path(folder)), format="exr", **settings)
        assert np.isfinite(read_image(baked.files["out"][0])).all()


def bake_file(name, data):
    def write(folder):
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return folder / name

    bake(write)


TILE = Tile({"a": np.eye(2), "b": np.arange(3)}, [LogEntry("print", "hello", 0, Location("a.osl", 1), "one", "a")])


def store_in(folder):
    return Store(Path(folder), {"the job": 1}, bs.Textures(), resume=True)


@functools.cache
def stored_files():
    with tempfile.TemporaryDirectory() as folder, store_in(Path(folder, "tiles")) as store:
        store.note_files({Question("absent.tx"): version_of(Question("absent.tx"), bs.Textures())})
        store.save(0, TILE)
        store.save(1, TILE._replace(log=[]))
        return {path.name: path.read_bytes() for path in sorted(store.folder.iterdir()) if path.name != "lock"}


def with_one_file_damaged(random, _):
    files = stored_files()
    name = random.choice(list(files))
    return files | {name: mutation.mutate(random, [files[name]] * 4 + list(files.values()))}


def resume(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        with store_in(folder) as store:
            assert store.finished == {n for n in (0, 1) if files[f"{n}.tile"] == stored_files()[f"{n}.tile"]}
            if 0 in store.finished:
                assert repr(store.load(0)) == repr(TILE)


DOCUMENTS = [json.dumps(each) for each in (GLTF, TREE)]
GLTF_FILES = fuzzing.Target(DOCUMENTS, lambda text: bake(lambda folder: write_gltf(folder, text, binary=False)))
GLB_FILES = fuzzing.Target(list(map(glb, DOCUMENTS)), functools.partial(bake_file, "a.glb"))
EXTREME_MESHES = fuzzing.Target([HOUSE], functools.partial(bake_file, "a.obj"), with_extreme_numbers)
STORES = fuzzing.Target([], resume, with_one_file_damaged)


@pytest.mark.parametrize("name", ["GLTF_FILES", "GLB_FILES", "EXTREME_MESHES", "STORES"])
def test_fuzzed(name):
    fuzzing.check(globals()[name], 100)
