import functools
import json
import tempfile
import warnings
from pathlib import Path

import fuzzing
import pytest
from asset_samples import CROWD, MTL, OSL_NETWORK, PREVIEW, TWO_FACES, Gltf, binary, crowd, posed
from mesh_samples import GLTF, glb

import batchshade as bs
from batchshade.assets import usd
from batchshade.assets.formats import read_materials
from batchshade.assets.usd import worker


def read_soundly(name, data, start=""):
    """USD text is read in this process, which is quicker."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), pytest.MonkeyPatch.context() as patch:
        warnings.simplefilter("ignore")
        if isinstance(data, str):
            patch.setattr(usd, "_in_worker", worker.answer)
        (file := Path(folder, name)).write_bytes(data if isinstance(data, bytes) else (start + data).encode())
        if file.suffix == ".mtl":
            (file := file.with_suffix(".obj")).write_text(f"mtllib {name}\nv 0 0 0\nf 1 1 1")
        if (asset := bs.Asset(file)).parts:
            asset.mesh().checked()
        for material in read_materials(str(file)).values():
            material()


def gltf_samples():
    use = {"index": 0, "extensions": {"KHR_texture_transform": {"rotation": 1.5, "scale": [2, 3], "texCoord": 0}}}
    names = "anisotropy", "iridescence", "sheen", "volume", "pbrSpecularGlossiness"
    look = {"name": "look", "alphaMode": "MASK", "normalTexture": use, "occlusionTexture": use | {"strength": 0.5}}
    look["extensions"] = {f"KHR_materials_{name}": {f"{name}Texture": {"index": 0}} for name in names}
    images = [{"uri": "a%20b.png"}]
    textured = Gltf(
        materials=[look], textures=[{"source": 0, "sampler": 0}], samplers=[{"wrapS": 33071}], images=images
    )
    return [each.text() for each in (posed(), crowd(), textured)]


def with_other_members(random, samples):
    """Valid JSON, in which a value of any type may stand anywhere."""
    document, places = json.loads(random.choice(samples)), []
    pending = [document]
    while pending:
        holder = pending.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ():
            places.append((holder, key))
            pending.append(holder[key])
    for holder, key in random.sample(places, random.choice([1, 1, 2, 4])):
        other, place = random.choice(places)
        odd = [None, True, "", "\0\ud800", [], {}, 0, 1, 2, 3, 4, 5, -1, 0.5, 1e15, 1e-300, 2**24, 2**31, 10**400, 5121]
        holder[key] = json.loads(json.dumps(random.choice([*odd, other[place]])))
    return json.dumps(document)


def reading(name, **options):
    return functools.partial(read_soundly, name, **options)


GLTF_TEXT = fuzzing.Target(gltf_samples(), reading("a.gltf"))
GLTF_MEMBERS = fuzzing.Target(gltf_samples(), reading("a.gltf"), with_other_members)
GLB_FILES = fuzzing.Target([glb(json.dumps(GLTF))], reading("a.glb"))
MTL_FILES = fuzzing.Target([MTL], reading("a.mtl"))
USD_TEXT = fuzzing.Target(
    [CROWD, TWO_FACES.partition("def Material")[0], PREVIEW, OSL_NETWORK], reading("a.usda", start="#usda 1.0\n")
)
USD_BINARY = fuzzing.Target([binary(CROWD + PREVIEW)], reading("a.usdc"))  # a second each, so only for tools/fuzz.py


@pytest.mark.parametrize("target", ["GLTF_TEXT", "GLTF_MEMBERS", "GLB_FILES", "MTL_FILES"])
def test_fuzzed_files(target):
    fuzzing.check(globals()[target], 200)


def test_fuzzed_usd_text():
    fuzzing.check(USD_TEXT, 100)
