"""Damaged shaders, in each language and as `.oso`, give a clear error or a program that runs alike on both engines."""

import ast
import contextlib
import dataclasses
import functools
import linecache
import math
import re
import warnings
from pathlib import Path
from types import CodeType, FunctionType
from typing import Annotated

import fuzzing
import mutation
import numpy as np
import pytest

import batchshade as bs
from batchshade import lib
from batchshade.frontend import osl
from batchshade.frontend.rsl.closures import for_path_tracing
from batchshade.ir import oso, verify
from batchshade.ir.verify_types import instruction_names, takes


def samples(name):
    return (Path(__file__).parent / "samples" / f"{name}.txt").read_text().split("\n\n")


def with_phrases(*languages):
    """Swapping one word for another seldom gives an operand of an odd type, which is what tries a checker."""
    phrases = [phrase for language in languages for phrase in PHRASES[language]]

    def mutate(random, texts):
        if random.random() < 0.65:
            return mutation.mutate(random, texts)
        text = random.choice(texts)
        for _ in range(random.choice([1, 1, 2])):
            text = mutation.replace_match(random, _OPERAND, text, lambda old: random.choice(phrases).replace("@", old))
        return text

    return mutate


_OPERAND = r'(?:(?<=[-+*/=(,\[{?:<>;!])|(?<=[-+*/=,{?:<>;n] ))(?:"[^"]*"|[\w.]+(?:\([^()]*\)|\[[^][]*\])*)(?! *["\w(])'
# By language: what to put in an operand's place, where @ stands for the operand.
PHRASES = {
    name: re.split(r";\s", listed.strip()) for name, _, listed in (it.partition(":") for it in samples("phrases"))
}


def checked(shader):
    """Later stages rely on a front end as they do on the verifier."""
    try:
        verify.verify(shader.program)
    except bs.Error as error:
        raise AssertionError(error) from None
    return shader


def from_osl(text):
    shader = checked(bs.compile(text, "fuzzed.osl"))
    if "#" in text:
        osl.preprocess_source(text)
    return shader


LAMP = bs.compile('light lamp(float power = 2; color tint = u) { illuminate(point "shader" P) Cl = Ps; }', "lamp.sl")


def from_rsl(text):
    shader = checked(bs.compile(text, "fuzzed.sl", lights=[LAMP.layer(power=3)] if "lightsource" in text else None))
    checked(for_path_tracing(bs.Group(shader.layer()).network).layers[-1])
    return shader


# Python. No damaged code runs: functions are assembled from their parts, and only the samples' own are evaluated.

NAMES = {name: getattr(lib, name) for name in lib.__all__} | {
    "lib": lib,
    "math": math,
    "np": np,
    "Annotated": Annotated,
}
NAMES |= {"RED": lib.color(1, 0, 0), "TABLE": [1, 2.5], "FRAME": np.eye(4), "SHIFT": np.ones(3)}


def evaluated_parts(node):
    if isinstance(node, ast.FunctionDef):
        return filter(None, [node.returns, *node.args.defaults, *node.args.kw_defaults])
    return filter(None, [getattr(node, "annotation", None)])


@functools.cache
def known_values():
    parts = [part for text in samples("python") for node in ast.walk(ast.parse(text)) for part in evaluated_parts(node)]
    return {text: eval(text, NAMES) for text in map(ast.unparse, parts)}


def value_of(node, is_annotation=False):
    if (text := ast.unparse(node)) in known_values():
        return known_values()[text]
    if isinstance(node, ast.Name) and node.id in NAMES:
        return NAMES[node.id]
    if is_annotation:  # the compiler would evaluate it
        raise ValueError(text)
    return ast.literal_eval(node)


@functools.lru_cache(maxsize=1)
def last_function(text):
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
        codes = [each for each in compile(tree, "<fuzzed>", "exec").co_consts if isinstance(each, CodeType)]
    codes = [each for each in codes if each.co_name != "__annotate__"]  # Python 3.14 makes these of annotations
    for node in ast.walk(tree):
        if isinstance(node, ast.AnnAssign):
            value_of(node.annotation, is_annotation=True)
    names, functions = dict(NAMES), []
    for node, code in zip([each for each in tree.body if isinstance(each, ast.FunctionDef)], codes, strict=True):
        arguments, function = node.args, FunctionType(code, names)
        function.__defaults__ = tuple(map(value_of, arguments.defaults))
        keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        function.__kwdefaults__ = {each.arg: value_of(default) for each, default in keywords if default}
        given = {each.arg: each.annotation for each in arguments.args + arguments.kwonlyargs} | {"return": node.returns}
        function.__annotations__ = {name: value_of(each, is_annotation=True) for name, each in given.items() if each}
        names[node.name] = function
        functions.append(function)
    return functions[-1]


def mutate_python(random, texts):
    """What Python itself refuses never reaches us, so it is drawn again."""
    while True:
        text = with_phrases("Python")(random, texts).replace("\r", "\n")
        with contextlib.suppress(SyntaxError, ValueError, TypeError, IndexError, RecursionError, MemoryError):
            last_function(text)
            return text


def from_python(text):
    linecache.cache["<fuzzed>"] = (len(text), None, [f"{line}\n" for line in text.split("\n")], "<fuzzed>")
    with warnings.catch_warnings(action="ignore"):
        return checked(bs.shader(last_function(text)))


# .oso


def compiled_samples():
    texts = [oso.write(osl.compile_source(text).program) for text in samples("osl")]
    return [re.sub(r" ?%(?:read|write)\{.*?\}|#.*\n", "", text) for text in texts]


_DEFAULTS = {"int": "2", "float": "0.5", "color": "1 0 2", "point": "1 2 3", "matrix": "1", "string": '"a"'}
_SYMBOLS = [
    f"{kind}\t{type_}{length}\t{kind}_{type_.split()[0]}{length.strip('[]')}{'s' * bool(length)}\t{default}"
    for kind in ("param", "oparam", "local", "const")
    for type_, default in (_DEFAULTS | {"closure color": "", "struct A": ""}).items()
    for length in ("", "", "", "[2]", "[]")
    if (length != "[]" or "param" in kind) and (default or kind != "const") and (type_ != "struct A" or kind == "local")
] + ["global\tpoint\tP", "global\tfloat\tu", "global\tclosure color\tCi"] * 4
_HEADING = "OpenShadingLanguage 1.00\nshader t\nglobal float v\nlocal float i\ntemp int go"
_SURROUNDINGS = [
    ("", ""),
    ('lt go i v\nif go 3 3 %argrw{"r"}', ""),
    ('for go 1 2 3 4 %argrw{"r"}\nlt go i v', "exp i i"),
]


@functools.cache
def type_of(symbol):
    return oso.read(f"{_HEADING}\n{symbol}\ncode ___main___\nend", "").symbols[-1].type


def mutate_oso(random, texts):
    """Half of the inputs are one instruction, on any symbols that the verifier's patterns let through."""
    if random.random() < 0.5:
        return mutation.mutate(random, texts)
    op = random.choice(sorted(instruction_names()))
    for _ in range(60):
        symbols = random.choices(_SYMBOLS, k=random.choice([1, 2, 2, 3, 3, 3, 4, 4, 5, 6]))
        if takes(op, map(type_of, symbols)):
            break
    access = "".join(random.choices("rrrwW-", k=len(symbols)))
    code = " ".join([op, *(symbol.split("\t")[2] for symbol in symbols), random.choice(["", f'%argrw{{"{access}"}}'])])
    start, end = random.choice(_SURROUNDINGS)
    return "\n".join([_HEADING, *dict.fromkeys(symbols), "code ___main___", start, code, end, "end"])


def from_oso(text):
    shader = bs.Shader(oso.read(text, "fuzzed.oso"))
    oso.write(shader.program)
    return shader


OSL = fuzzing.Target(samples("osl"), from_osl, with_phrases("C", "OSL"))
RSL = fuzzing.Target(samples("rsl"), from_rsl, with_phrases("C", "RSL"))
PYTHON = fuzzing.Target(samples("python"), from_python, mutate_python)
OSO = fuzzing.Target(compiled_samples(), from_oso, mutate_oso)


def shaded(target, *engines):
    def run(text):
        shader = target.run(text)
        if sum(symbol.type.size for symbol in shader.program.symbols) > 100_000:
            return "too large to shade in the time"
        try:
            written = bs.Shader(oso.read(oso.write(shader.program), "written.oso"))
        except bs.Error as error:
            raise AssertionError(error) from None
        return fuzzing.shade_alike(bs.Group(written.layer()), engines)

    return dataclasses.replace(target, run=run, cpu_seconds=20)


OSL_SHADED, RSL_SHADED, PYTHON_SHADED, OSO_SHADED = (shaded(each, "interp") for each in (OSL, RSL, PYTHON, OSO))
OSL_JIT, RSL_JIT, PYTHON_JIT, OSO_JIT = (shaded(each, "interp", "jit") for each in (OSL, RSL, PYTHON, OSO))


@pytest.mark.parametrize("target", [OSL, RSL, PYTHON, OSO], ids=["osl", "rsl", "python", "oso"])
def test_damaged_shaders(target):
    for sample in target.samples:
        target.run(sample)
    fuzzing.check(target, 500)
    fuzzing.check(shaded(target, "interp"), 100)
    fuzzing.check(shaded(target, "interp", "jit"), 12)
