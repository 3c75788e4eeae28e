"""What can be learnt of the PTX with NVIDIA's assembler and no GPU."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from shading import shader

import batchshade as bs
from batchshade.cli import main
from batchshade.export import export
from batchshade.export.processors import GPUS, ptx_target
from batchshade.jit.codegen.abi import Signature, Storage
from batchshade.jit.codegen.gpu import emit_threads
from batchshade.jit.compile.helpers import generate
from batchshade.jit.compile.kernel import Kernel

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="NVIDIA has no ptxas for macOS")

SHADERS = sorted(path for path in (Path(__file__).parents[2] / "scenes").rglob("*") if path.suffix in (".osl", ".sl"))
ARITHMETIC = """
    float table[50], x = u * v + time;
    table[int(u)] = sqrt(x) / v + floor(x) + ceil(v) + trunc(u) + round(x) + sin(x) + pow(u, v);
    out = table[int(v)] + int(u) / int(v) + int(u) % int(v) + texture("a.tx", u, v) + noise("gabor", P);
    printf("%g", out);
    Ci = out * diffuse(N);
"""


def assembled(ptx, architecture, folder):
    """What ptxas reports."""
    ptxas = next(file for file in metadata.files("nvidia-cuda-nvcc") if file.stem == "ptxas").locate()
    (folder / "kernel.ptx").write_bytes(ptx)
    done = subprocess.run(
        [ptxas, "-v", "-arch", architecture, "kernel.ptx"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def spilled_bytes(report):
    counts = re.findall(r"(\d+) bytes spill", report)
    assert counts, report
    return sum(map(int, counts))


@pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.name)
def test_our_shaders_assemble(path, tmp_path):
    # As `shade` makes it, since export refuses the shaders that trace.
    variant = bs.Group(bs.load(path).layer()).variant(None)
    inputs = [
        Storage(f"{k}4", 0) if b.service.per_point else None
        for k, b in zip(variant.kinds, variant.bindings, strict=True)
    ]
    outputs = [Storage(f"{result.kind}4", 0) for result in variant.function.results[:-1]]
    kernel = Kernel(
        variant.function, Signature(tuple(inputs), tuple(outputs), True), 1, ptx_target("sm_75"), emit=emit_threads
    )
    ptx = generate(kernel.module.whole_text(), kernel.target, assembly=True)
    for architecture in ("sm_75", "sm_90"):
        assembled(ptx, architecture, tmp_path)


@pytest.mark.parametrize("architecture", GPUS)
def test_every_architecture_that_can_be_named_assembles(architecture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "--expr", "result = u * v;", "--target", "ptx", "--arch", architecture, "-o", "a.ptx"]) == 0
    assert "expr_0_kernel" in assembled((tmp_path / "a.ptx").read_bytes(), architecture, tmp_path)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_sixteen_unrolled_lookups_and_a_branch_do_not_spill(architecture, tmp_path):
    lookups = "".join(f'sum += (color) texture("a.tx", u + {i} * 0.01, v - {i} * 0.02);' for i in range(16))
    body = f'color sum = 0; {lookups} float gain = 1; if (u + v > 1.2) gain = noise("perlin", P); out = gain * sum;'
    ptx = export(bs.Group(shader(body, "output color out = 0").layer()), "ptx", processor=architecture).code
    assert spilled_bytes(assembled(ptx, architecture, tmp_path)) == 0


def test_arithmetic_rounds_as_on_the_cpu(tmp_path):
    """ptxas may fuse a multiply and an add that name no rounding. The other suffixes lose bits or small numbers."""
    ptx = export(bs.Group(shader(ARITHMETIC).layer()), "ptx").code
    instructions = set(re.findall(r"^\s+([a-z][\w.]+)\s", ptx.decode(), re.MULTILINE))
    assert {"mul.rn.f32", "add.rn.f32", "div.rn.f32", "sqrt.rn.f32", "atom.global.add.u64"} <= instructions
    assert not [each for each in instructions if re.search(r"^(add|sub|mul)\.f|approx|\.full|\.ftz", each)]
    assert b".extern" not in ptx
    assembled(ptx, "sm_90", tmp_path)


def test_an_array_too_large_for_a_thread_is_refused_by_line():
    group = bs.Group(shader("float big[70000];\nbig[int(u)] = v; out = big[int(v)];").layer())
    with pytest.raises(bs.CompileError, match=r"test.osl:\d.*room for 65536 numbers"):
        export(group, "ptx")
