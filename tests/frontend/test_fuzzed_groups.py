"""Damaged group text and saved groups give a clear error, or a group that shades and can be saved again."""

import dataclasses
import functools
import json
import tempfile
from pathlib import Path

import fuzzing
import mutation
import pytest

import batchshade as bs
from batchshade.frontend import group_text, saved_group

SPAN = "struct Span { float low; int n; };"
SOURCES = {
    "pattern": SPAN + """shader pattern(float scale = u, color tint = 1, string file = "", int counts[] = {0},
        matrix frame = 1, Span span = {0, 1}, output Span ends = {1, 2}, output color c = 0, output int n = 0,
        output float row[2] = {1, 2}, output string name = "n", output closure color k = 0)
        { c = tint * scale * frame[1][1] + span.low; n = counts[span.n]; name = file; k = emission(); }""",
    "relay": "shader relay(float weights[] = {1}, output float row[2] = {1, 2}) { row[0] = weights[2]; }",
    "matte": """surface matte(color base = 0, float gloss = 0 [[ int lockgeom = 0 ]], float weights[] = {1},
        closure color coat = 0) { Ci = base * gloss * weights[1] * emission() + coat; }""",
}  # fmt: skip
PROGRAMS = {name: bs.compile(text).program for name, text in SOURCES.items()}
TEXTS = (Path(__file__).parent / "samples" / "groups.txt").read_text().split("\n\n")


def find(name):
    if name not in PROGRAMS:
        raise bs.InputError(f"no shader '{name}'")
    return PROGRAMS[name]


def from_text(text):
    group = bs.Group.from_network(group_text.read(text, "fuzzed.oslgroup", find))
    group.to_text()
    return group


def from_saved(text):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="replace", suffix=".bsgroup") as file:
        print(text, file=file, flush=True)
        return bs.load(file.name)


def saved(group):
    with tempfile.TemporaryDirectory() as folder:
        group.save(file := Path(folder, "a.bsgroup"))
        return file.read_text("utf-8")


def small_saved_groups():
    first = bs.compile('shader a(float k[] = {1}, string s = "", output color c = 0) { c = k[1]; }')
    last = bs.compile("shader b(float x = 0, int n = 0, output float o = 0) { o = x * n; }")
    source = first.layer("a", k=[1, float("inf")], s="é")
    yield bs.Group(last.layer(x=source["c"][1], n=bs.Interactive(2)), name="g", width=4)
    yield bs.Group(source, last.layer("b", x=bs.Interpolated()), entry_layers=["a", "b"], lazy=False)


_ODD_VALUES = [None, True, 0, -1, 1, 2**63, 10**400, 0.5, 1e300, "", "a", "b", "nan", "c[9]", "\0", "\ud800", [], {}]


def mutate_json(random, texts):
    """Most changes keep it JSON: a member is removed, doubled, nested, or replaced by another or by an odd value."""
    if random.random() < 0.4:
        return mutation.mutate(random, texts)
    document, places = json.loads(random.choice(texts)), []
    owners = [document]
    for owner in owners:
        for key in owner if isinstance(owner, dict) else range(len(owner)):
            places.append((owner, key))
            owners += [owner[key]] * (isinstance(owner[key], dict | list) and key != "shaders")
    (owner, key), (other, other_key) = random.sample(places, 2)
    way = random.random()
    if way < 0.1:
        del owner[key]
    elif way < 0.2 and isinstance(owner, list):
        owner.append(owner[key])
    else:
        copied = json.loads(json.dumps(other[other_key]))
        owner[key] = random.choice([*[random.choice(_ODD_VALUES)] * 3, copied, [owner[key]]])
    return json.dumps(document)


def shaded(read, text):
    group = read(text)
    try:
        saved_group.read(saved(group), "again")
    except bs.Error as error:
        raise AssertionError(error) from None
    return fuzzing.shade_alike(group, ["interp"])


TEXT = fuzzing.Target(TEXTS, from_text)
SAVED = fuzzing.Target([saved(group) for group in small_saved_groups()], from_saved, mutate_json)
TEXT_SHADED, SAVED_SHADED = (dataclasses.replace(it, run=functools.partial(shaded, it.run)) for it in (TEXT, SAVED))


@pytest.mark.parametrize(("target", "shading"), [(TEXT, TEXT_SHADED), (SAVED, SAVED_SHADED)], ids=["text", "saved"])
def test_damaged_groups(target, shading):
    for sample in target.samples:
        target.run(sample)
    fuzzing.check(target, 1000)
    fuzzing.check(shading, 200)
