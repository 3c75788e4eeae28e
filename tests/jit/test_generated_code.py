"""Traps that a vectorising compiler can fall into, looked for in the code itself."""

import re
from dataclasses import replace

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.jit.codegen import sections
from batchshade.jit.codegen.target import Target
from batchshade.jit.compile.helpers import generate
from batchshade.jit.compile.kernel import Kernel
from batchshade.lanes.graph import Call, Compound, If, Node, free_values, walk
from batchshade.uniformity.analysis import Uniformity

pytestmark = pytest.mark.cpu_only

BATCH = bs.Batch(u=np.float32([0, 1]), v=np.float32([0, 1]), time=1)
HEAVY = "out += sin(u * 3) * cos(v * 5);"


def kernel_of(body, params="output float out = 0"):
    renderer = bs.Renderer()
    renderer.textures["a"] = renderer.textures["b"] = np.ones((4, 4), np.float32)
    group = bs.Group(shader(body, params).layer())
    group.shade(BATCH, engine="jit", renderer=renderer)
    (kernel,) = group.variant(None).ready.values()
    return kernel, group.variant(None).function


def mask_tests(kernel):
    return len(re.findall(r"call i1 @llvm\.vector\.reduce\.or", kernel.module.text()))


def test_a_branch_on_an_instance_value_leaves_no_trace():
    params = "int mode = 1, output float out = 0"
    branching = kernel_of(f"if (mode == 0) out = exp(u); else if (mode == 1) {{ {HEAVY} }}", params)[0]
    assert branching.module.text() == kernel_of(HEAVY, params)[0].module.text()


@pytest.mark.parametrize(
    "around", ["{}", "if (u > 0.5) {{ out = exp(u); {} }}", "for (int i = 0; i < u * 9; ++i) {{ {} }}"]
)
def test_a_branch_on_a_uniform_is_one_scalar_test_at_any_depth(around):
    plain, uniform, varying = (
        kernel_of(around.format(f"{test} {{ {HEAVY} }}"))[0] for test in ("", "if (time > 0.25)", "if (v > 0.25)")
    )
    assert len(re.findall(r"fcmp olt float 0x3fd0000000000000, %", uniform.module.text())) == 1
    assert mask_tests(plain) == mask_tests(uniform) < mask_tests(varying)


def test_lookups_in_different_textures_never_become_one_with_a_varying_texture():
    body = 'float x = texture("a", u, v), y = texture("b", v, u); out = u > 0.5 ? x : y;'
    _, function = kernel_of(body)
    inputs = dict(zip(function.params, function.bindings, strict=True))
    descriptors = {param for param, binding in inputs.items() if not binding.service.per_point}
    analysis = Uniformity(function, set(inputs) - descriptors)
    lookups = [each for each in walk(function.body) if isinstance(each, Call) and descriptors.intersection(each.args)]
    assert len({inputs[arg].args for each in lookups for arg in descriptors.intersection(each.args)}) == 2
    assert all(each.args[0] in descriptors and each.args[0] not in analysis.varying for each in lookups)


def most_alive(function):
    """Computed floats that are alive together between top-level statements."""
    alive, most = set(function.results), 0
    for statement in reversed(function.body):
        alive -= {statement, *getattr(statement, "results", ())}
        alive |= free_values(statement) if isinstance(statement, Compound) else set(statement.args)
        most = max(most, sum(node.kind == "f" and node.op not in ("const", "param") for node in alive))
    return most


def test_an_unrolled_loop_of_lookups_before_a_branch_keeps_few_values_alive():
    def function_of(count):
        lookups = "".join(
            f'last = texture("a", u + {n}.5, v); sum += last; most = max(most, last);' for n in range(count)
        )
        return kernel_of(f"float sum = 0, most = 0, last; {lookups} if (most > v) out = sum * sin(u);")[1]

    assert most_alive(function_of(16)) <= most_alive(function_of(2)) + 1


def test_work_that_one_arm_alone_needs_moves_into_it():
    _, function = kernel_of("float a = sin(u), b = exp(u); out = v > 0.5 ? a : b;")
    assert not any(isinstance(each, Call) for each in function.body)
    (branch,) = (each for each in walk(function.body) if isinstance(each, If))
    assert sum(isinstance(each, Call) for each in branch.body) == 1


def test_uniform_work_is_scalar_and_outside_the_loop_over_points():
    kernel, _ = kernel_of("out = u * sqrt(time);")
    assert kernel.module.text().index("call float @llvm.sqrt.f32") < kernel.module.text().index("br label")
    assert isinstance(kernel.function.body[0], Node) and "llvm.sqrt.v" not in kernel.module.text()


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (Target("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f,+avx2,+fma,+f16c"), r"%zmm\d+.*\{%k\d\}"),
        (Target("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma,+f16c"), r"vfmadd\w+.*%ymm"),
        (Target("aarch64-unknown-linux-gnu", "generic", "+neon"), r"fmla\s+v\d+\.4s"),
    ],
)
def test_every_instruction_set_gets_vector_code(target, expected):
    body = (
        'float t[9] = { 1, 2, 3, 4, 5, 6, 7, 8, 0 }; while (out < u) out += t[int(v)] + noise(P + u); printf("%g", v);'
    )
    kernel, function = kernel_of(body)
    assert re.search(
        expected,
        generate(
            Kernel(replace(function), kernel.signature, target=target).module.whole_text(), target, assembly=True
        ).decode(),
    )


def test_a_long_kernel_is_cut_into_functions_of_a_bounded_length():
    steps = "".join(f"out += v; if (out > {n}.5) break; if (u > 2) out = sin(out);" for n in range(400))
    long = shader(f"for (int i = 0; i < u * 3; ++i) {{ {steps} }}", "output float out = 0")
    group = bs.Group(long.layer())
    result = group.shade(bs.Batch(u=np.float32([0, 1, 1, 0.5]), v=np.float32([1, 0.25, 2, 0.25])), engine="jit")
    assert result["out"].tolist() == [0, 100.25, 2, 100.25]
    (kernel,) = group.variant(None).ready.values()
    lengths = [function.count("\n") for function in kernel.module.text().split("\ndefine ")]
    assert sum(lengths) > 2 * sections.LENGTH and max(lengths) < 1.2 * sections.LENGTH


@pytest.mark.parametrize(("use", "expected"), [("pow(u + 3, x)", [3**0.875, 4**0.875]), ("abs(x) * u", [0, 0.875])])
def test_a_choice_of_constants_that_llvm_can_settle_does_not_abort_it(use, expected):
    body = f"for (int i = 0; i <= u; ++i) {{ float x = (i & 3) < 0 ? 0.5 : 0.875; out = {use}; n += x * time < 1; }}"
    result = shader(body, "output float out = 0, output int n = 0").shade(BATCH, engine="jit")
    np.testing.assert_allclose(result["out"], expected, rtol=1e-5)
    assert result["n"].tolist() == [1, 2]
