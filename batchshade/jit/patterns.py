"""Gathers that are plain loads whenever the lanes read one word, or consecutive ones, as sorted rays mostly do."""

from __future__ import annotations

from dataclasses import dataclass

from batchshade.jit.abi import Resources
from batchshade.jit.code import Operand, i32, lanes_of, numbers
from batchshade.jit.emit import Emitter
from batchshade.jit.entry import emit_kernel
from batchshade.jit.kernel import Kernel
from batchshade.lanes.graph import Node
from batchshade.lanes.host import Buffer


@dataclass(frozen=True)
class Patterned(Buffer):
    """From lane to lane its index is likely to go up by `step`, or is sure to. Then a load does for a gather."""

    step: int = 0
    is_sure: bool = False


class _Emitter(Emitter):
    def _gather(self, node: Node) -> Operand:
        code, source, index = self.code, node.data, self.operand(node.args[0])
        if not isinstance(source, Patterned) or not lanes_of(index.type):
            return super()._gather(node)
        at, first, result = self._buffer_word(source), code.lane(index, i32(0)), code.slot(index.type)
        last = code.binary("sub", self.once("i32", at + 1), self.width if source.step else 1)
        place = code.at(self.once("ptr", at), "i32", code.intrinsic("umin", first, last))
        if source.is_sure:
            return code.load(index.type, place)
        likely = code.binary(
            "add", code.widened(first), numbers("i32", [lane * source.step for lane in range(self.width)])
        )
        code.either(
            code.any(code.truth(code.compare("ne", index, likely))),
            lambda: code.store(Emitter._gather(self, node), result),
            lambda: code.store(
                code.load(index.type, place) if source.step else code.widened(code.load("i32", place)), result
            ),
        )
        return code.load(index.type, result)


class PatternedKernel(Kernel):
    def emit(self) -> tuple[str, Resources]:
        return emit_kernel(self.function, self.signature, self.target, self.width, _Emitter)
