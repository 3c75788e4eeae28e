"""The code for AVX-512 and for four-lane processors, run on whatever this machine is."""

import re
from dataclasses import astuple

import numpy as np
import pytest
from programs import INTS, Program
from shading import shader

import batchshade as bs
from batchshade.jit.codegen.target import Target, host_target
from batchshade.jit.compile import helpers, kernel, machine_code
from batchshade.jit.compile.llvm_worker import machine_for
from batchshade.jit.launch import job

pytestmark = pytest.mark.cpu_only

TARGETS = {
    "avx512": Target("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f,+avx2,+fma,+f16c"),
    "neon": Target("aarch64-unknown-linux-gnu", "generic", "+neon"),
    "sse": Target("x86_64-unknown-linux-gnu", "x86-64-v2", ""),
}


def lane_by_lane(name, element, index, lanes, chosen):
    """A function that gives `%r` from `%x`, a lane of the table, and `%i`, the same lane of the indices."""
    vector = f"<{lanes} x {element}>"
    lines = [f"define {vector} @{name}({vector} %table, <{lanes} x {index}> %indices) {{"]
    for n in range(lanes):
        lines += [f"%i{n} = extractelement <{lanes} x {index}> %indices, i32 {n}", f"%j{n} = and {index} %i{n}, 15"]
        lines += [f"%x{n} = extractelement {vector} %table, {index} %j{n}", chosen.replace("#", str(n))]
        lines += [f"%v{n} = insertelement {vector} {f'%v{n - 1}' if n else 'poison'}, {element} %r{n}, i32 {n}"]
    return "\n".join([*lines, f"ret {vector} %v{lanes - 1}", "}"])


# What the processors' manuals say that these instructions do.
STAND_INS = {
    "x86.avx512.permvar.sf.512": ("float", "i32", 16, "%r# = freeze float %x#"),
    "x86.avx512.permvar.si.512": ("i32", "i32", 16, "%r# = freeze i32 %x#"),
    "aarch64.neon.tbl1.v16i8": ("i8", "i8", 16, "%c# = icmp ult i8 %i#, 16\n%r# = select i1 %c#, i8 %x#, i8 0"),
}
TRUNCATE = """define <16 x i32> @x86.avx512.mask.cvttps2dq.512(<16 x float> %x, <16 x i32> %a, i16 %b, i32 %c) {
    %size = call <16 x float> @llvm.copysign.v16f32(<16 x float> %x, <16 x float> splat (float 1.0))
    %fits = fcmp olt <16 x float> %size, splat (float 2147483648.0)
    %whole = fptosi <16 x float> %x to <16 x i32>
    %r = select <16 x i1> %fits, <16 x i32> %whole, <16 x i32> splat (i32 -2147483648)
    ret <16 x i32> %r
}"""


@pytest.fixture(params=TARGETS)
def other_processor(request, monkeypatch):
    target, submit = TARGETS[request.param], helpers.submit

    def for_this_machine(text, asked, **options):
        if asked != target:
            return submit(text, asked, **options)
        assert submit(text, target).result(), "LLVM can compile it for the real thing"
        text = re.sub(r"^(declare .*@llvm\.(x86|aarch64)|target triple).*", "", text, flags=re.MULTILINE)
        definitions = [TRUNCATE, *(lane_by_lane(name, *how) for name, how in STAND_INS.items())]
        text = re.sub(r"@llvm\.(x86|aarch64)", r"@\1", text) + "\n".join(definitions)
        return submit(f'target triple = "{host_target().triple}"\n{text}', host_target(), **options)

    monkeypatch.setenv("BATCHSHADE_CACHE", "off")
    # The interpreter would compile library functions in the background, and might load them after all this is undone.
    monkeypatch.setattr(job, "accelerated", None)
    monkeypatch.setattr(kernel, "host_target", lambda: target)
    monkeypatch.setattr(machine_code, "machine_for", lambda *_: machine_for(*astuple(host_target())))
    monkeypatch.setattr(helpers, "submit", for_this_machine)


@pytest.mark.parametrize("seed", range(4))
def test_generated_programs(other_processor, seed):
    program, keys = Program(seed), np.arange(-35, 35, dtype=np.int32)
    u = np.linspace(0, 1, len(keys), dtype=np.float32)
    result = bs.compile(program.source).shade(bs.Batch(u=u, userdata={"key": keys, "knob": 3}), engine="jit")
    expected = [program.expected(key=int(key), knob=3, u=x, time=np.float32(0)) for key, x in zip(keys, u, strict=True)]
    assert str(result.log) == "".join(point["text"] for point in expected)
    assert all(result[name].tolist() == [point[name] for point in expected] for name in INTS)


def test_the_library_gives_the_interpreters_bits(other_processor):
    if host_target().lacks_fma and not kernel.host_target().lacks_fma:
        pytest.skip("that code converts halves by an instruction that such an old processor lacks")
    body = """float ramp[20]; for (int i = 0; i < 20; ++i) ramp[i] = i * i;
        out = noise("perlin", P * 3) + noise("perlin", point(v, u, u) * 40) + ramp[int(u * 19)] + texture("half", u, v);
        out += wavelength_color(300 + 500 * u) + noise(P * 40, u);
        Ci = u * diffuse(N);"""
    renderer = bs.Renderer()
    renderer.textures["half"] = np.random.default_rng(0).random((8, 8, 3)).astype(np.float16)
    source, batch = shader(body, "output color out = 0"), bs.Batch.grid(200, 3)
    compiled, interpreted = (source.shade(batch, engine=engine, renderer=renderer) for engine in ("jit", "interp"))
    np.testing.assert_array_equal(compiled["out"], interpreted["out"])
    np.testing.assert_array_equal(compiled["Ci"]["diffuse"].weight, interpreted["Ci"]["diffuse"].weight)
