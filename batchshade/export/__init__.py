"""A group's kernel as a file that a C or C++ renderer links or loads, with no Python at run time."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from batchshade.api import Group
from batchshade.errors import InputError, did_you_mean
from batchshade.export.c_text import identifier
from batchshade.export.header import Header
from batchshade.export.inputs import inputs_of, with_variability
from batchshade.export.known_answers import with_known_answers
from batchshade.export.processors import cpu_target, ptx_target
from batchshade.export.refusals import refuse_questions
from batchshade.jit.codegen.abi import Signature, Storage
from batchshade.jit.codegen.entry import emit_kernel
from batchshade.jit.codegen.gpu import emit_threads
from batchshade.jit.compile.helpers import generate
from batchshade.jit.compile.kernel import Kernel
from batchshade.runtime.batch import Batch
from batchshade.runtime.renderer import Renderer
from batchshade.support.recursion import deep_recursion

SUFFIXES = {"object": ".o", "asm": ".s", "llvm": ".ll", "ptx": ".ptx"}


class Exported(NamedTuple):
    name: str
    code: bytes
    header: str


def export(
    group: Group,
    target: str = "object",
    *,
    outputs: Iterable[str] | None = None,
    name: str | None = None,
    processor: str | None = None,
    system: str | None = None,
    uniform: Iterable[str] = (),
    varying: Iterable[str] = (),
    contiguous: bool = False,
    renderer: Renderer | None = None,
) -> Exported:
    """`name` starts each C name. `uniform` and `varying` are patterns for the names of inputs in the header.

    `contiguous` promises that every array has a stride of four bytes. `renderer` gives the inputs' defaults.
    """
    if target not in SUFFIXES:
        raise InputError(f"the target must be {', '.join(SUFFIXES)}, not '{target}'{did_you_mean(target, SUFFIXES)}")
    if name is None:
        name = re.sub(r"^(?![A-Za-z])|^(?=bs$)", "shader", identifier(group.network.layers[-1].program.name))
    elif not re.fullmatch(r"(?!bs$)[A-Za-z][A-Za-z0-9_]*", name):
        raise InputError(
            f"the name {name!r} must be a letter followed by letters, digits and underscores, and not 'bs'"
        )
    machine = ptx_target(processor) if target == "ptx" else cpu_target(processor, system)
    variant, host = group.variant(outputs), group.host(Batch(1), renderer or Renderer())
    with deep_recursion():
        function = with_known_answers(variant.function)
        refuse_questions(function)
        inputs = with_variability(inputs_of(function.bindings or (), group.network, host), uniform, varying)
        varies = {position for each in inputs if each.varies for position in each.positions.values()}
        step = int(contiguous)
        signature = Signature(
            tuple(Storage(f"{p.kind}4", step) if at in varies else None for at, p in enumerate(function.params)),
            tuple(Storage(f"{result.kind}4", step) for result in function.results[:-1]),
            has_journal=True,
        )
    width, emit = (1, emit_threads) if target == "ptx" else (variant.width, emit_kernel)
    kernel = Kernel(function, signature, width, machine, emit=emit)
    text = kernel.module.whole_text().replace("@kernel(", f"@{name}_kernel(")
    code = text.encode() if target == "llvm" else generate(text, machine, assembly=target != "object")
    header = Header(name, kernel, inputs, variant.outputs, host, contiguous).text()
    return Exported(name, code, header)
