"""The manual's example, and its calling convention followed from C."""

import re
import subprocess
from pathlib import Path

from shading import shader

import batchshade as bs
from batchshade import export as exporting
from batchshade.export import export
from batchshade.jit.codegen.target import host_target
from batchshade.jit.compile.helpers import generate
from batchshade.jit.compile.kernel import Kernel

LAUNCHER = """#include "test.h"
int32_t kernel(int64_t *block);
static void show(void *file, bs_record line) { bs_write_line((FILE *)file, line); }
int main(void) {
    float u[3] = {1, 2, 3}, out[3] = {0};
    int32_t tape[100];
    int64_t block[test_block_words], journals[3];
    const uint8_t flags[3] = {1, 0, 1};
    test_args args = test_defaults();
    args.out_out = (bs_output){out, 4};
    if (test_pack(&args, block) != BS_BAD_ARRAY) return 1;
    args.in_u = (bs_input){u, 4};
    if (test_pack(&args, block)) return 1;
    block[BS_WORD_COUNT] = 3;
    block[BS_WORD_RUNFLAGS] = (intptr_t)flags;
    block[BS_WORD_TAPE] = (intptr_t)tape;
    block[BS_WORD_TAPE_LENGTH] = 1;
    block[BS_WORD_TAPE_CAPACITY] = 100 - test_group.longest_record;
    block[BS_WORD_JOURNALS] = (intptr_t)journals;
    kernel(block);
    for (int at = 0; at < block[BS_WORD_JOURNAL_COUNT]; ++at)
        bs_each_line(&test_group, tape, (int32_t)(journals[at] >> 32), show, stdout);
    printf("%g %g %g", out[0], out[1], out[2]);
}
"""


def test_the_manuals_example_holds(device):
    page = (Path(__file__).parents[2] / "docs" / "gpu.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example.replace('"cuda"', "device"), {"device": device})


def test_the_header_for_ptx_launches_the_same_kernel_compiled_for_the_cpu(tmp_path, monkeypatch):
    kernels = []

    def for_both(function, signature, width, target, emit):
        kernels.append(Kernel(function, signature, width, emit=emit))
        return Kernel(function, signature, width, target, emit=emit)

    monkeypatch.setattr(exporting, "Kernel", for_both)
    exported = export(bs.Group(shader('out = 2 * u; if (u > 1) printf("at %g: ", u);').layer()), "ptx")
    (tmp_path / "test.o").write_bytes(generate(kernels[0].module.whole_text(), host_target()))
    (tmp_path / "test.h").write_text(exported.header)
    (tmp_path / "main.c").write_text(LAUNCHER)
    subprocess.run(["cc", "main.c", "test.o", "-lm", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout == b"at 3: 2 0 6"
