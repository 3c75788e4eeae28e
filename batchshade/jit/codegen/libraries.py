"""Library functions as modules of their own."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

from batchshade.jit.codegen.abi import Resources
from batchshade.jit.codegen.code import Module, Operand
from batchshade.jit.codegen.emit_values import BLOCK
from batchshade.jit.codegen.prepare import prepare
from batchshade.jit.codegen.target import Target
from batchshade.jit.emitted_cache import emitted_once
from batchshade.lanes.graph import Function, kept_with_function

if TYPE_CHECKING:
    from batchshade.jit.codegen.emit import Emitter


class Library(NamedTuple):
    module: Module
    resources: Resources
    results: list[str]  # their types


@kept_with_function
def library_for(
    source: Function, emitter_type: type[Emitter], varies: tuple[bool, ...], target: Target, width: int
) -> Library:
    """A function that is compiled once, for these kinds of argument, and that all kernels are linked with."""

    def emit() -> Library:
        function = prepare(source, varies, is_wide=width > 1)
        emitter = emitter_type(Module(target, width), Resources(0), function, list(compress(function.params, varies)))
        code = emitter.code
        types = [code.type_of(result.kind, result in emitter.varying) for result in function.results]
        for index, (param, flag) in enumerate(zip(function.params, varies, strict=True)):
            emitter.values[param] = Operand(code.type_of(param.kind, flag), f"%a{index}")
        mask = emitter.mask = Operand(emitter.mask.type, "%mask")
        if emitter.body():
            returned = Operand(struct_of(types), "poison")
            for index, result in enumerate(function.results):
                returned = code.value(returned.type, f"insertvalue {returned}, {emitter.operand(result)}, {index}")
            code.do(f"ret {returned}")
        code.place(emitter.pause)
        code.do(f"ret {struct_of(types)} zeroinitializer")
        params = BLOCK, mask, *map(emitter.values.get, function.params), *emitter.resource_args(emitter.resources)
        code.finish(f"fastcc {struct_of(types)} @library({', '.join(map(str, params))})", emitter.before, code.lines)
        return Library(code.module.as_library(), emitter.resources, types)

    return emitted_once(source, repr((emitter_type, varies, target, width)), emit)


def struct_of(types: Sequence[str]) -> str:
    return f"{{{', '.join(types)}}}"
