"""Kernels that stream through many plain arrays of 32-bit numbers, as a renderer's stages do.

Their gathers are loads whenever the lanes read one word, or consecutive ones, as sorted rays mostly do. They prefetch,
since they have more streams than a processor follows by itself.
"""

from __future__ import annotations

from dataclasses import dataclass

from batchshade.jit.codegen.abi import Signature, Word
from batchshade.jit.codegen.code import Operand, i32, lanes_of, numbers
from batchshade.jit.codegen.emit import Emitter
from batchshade.jit.codegen.entry import emit_kernel
from batchshade.jit.codegen.target import Target
from batchshade.lanes.graph import Function, Node, walk
from batchshade.lanes.host import Buffer

_LINE_WORDS, _AHEAD = 16, 32


@dataclass(frozen=True)
class Patterned(Buffer):
    """From lane to lane its index is likely to go up by `step`, or is sure to. Then a load does for a gather."""

    step: int = 0
    is_sure: bool = False


class _Emitter(Emitter):
    parks_lanes = False  # its gathers count on lanes being neighbours

    def body(self) -> bool:
        if self.width == 1 or self.resources.is_of_library:
            return super().body()
        code, function = self.code, self.function
        used = {arg for statement in walk(function.body) for arg in statement.args}.union(function.results)
        streams = [at for at, param in enumerate(function.params) if param in used]
        streams += range(len(function.params), (self.resources.first_buffer - Word.FIRST_INPUT) // 2)
        done = code.load("i64", self.word(Word.DONE))

        def prefetch_all() -> None:
            for stream in streams:
                self._prefetch(code.at(self.once("ptr", Word.FIRST_INPUT + 2 * stream), "i32", done))

        code.either(code.compare("eq", code.binary("and", done, _LINE_WORDS - 1), 0), prefetch_all)
        return super().body()

    def _prefetch(self, place: Operand) -> None:
        for line in range(0, self.width, _LINE_WORDS):
            self.code.prefetch(self.code.at(place, "i32", _AHEAD + line))

    def _gather(self, node: Node) -> Operand:
        code, source, index = self.code, node.data, self.operand(node.args[0])
        if not isinstance(source, Patterned) or not lanes_of(index.type):
            return super()._gather(node)
        (words, length), first, result = self._buffer(source), code.lane(index, i32(0)), code.slot(index.type)
        last = code.binary("sub", length, self.width if source.step else 1)
        place = code.at(words, "i32", code.intrinsic("umin", first, last))
        if source.step:
            self._prefetch(place)
        if source.is_sure:
            return code.load(index.type, place)
        likely = code.binary(
            "add", code.widened(first), numbers("i32", [lane * source.step for lane in range(self.width)])
        )
        code.either(
            code.any(code.truth(code.compare("ne", index, likely))),
            lambda: code.store(self._gather_at(node, index), result),
            lambda: code.store(
                code.load(index.type, place) if source.step else code.widened(code.load("i32", place)), result
            ),
        )
        return code.load(index.type, result)


def emit_streaming(function: Function, signature: Signature, target: Target, width: int) -> Emitter:
    return emit_kernel(function, signature, target, width, _Emitter)
