"""A kernel in which each thread shades one point. It is the CPU's emitter at width 1, with the same block.

Threads share the block, so they claim room on the tape and in the lists atomically, and the lists are in no order.
They do not count fuel down: any negative FUEL tells them to give up. DONE is unused, and SCRATCH is RUNFLAGS.
"""

from __future__ import annotations

from collections.abc import Sequence

from batchshade.errors import CompileError
from batchshade.jit.codegen.abi import Resources, Signature, Word
from batchshade.jit.codegen.code import Code, Module, Operand, i64
from batchshade.jit.codegen.emit import Emitter
from batchshade.jit.codegen.emit_values import BLOCK
from batchshade.jit.codegen.entry import ELEMENTS, converted, varying_params
from batchshade.jit.codegen.instructions import Instructions
from batchshade.jit.codegen.target import Target
from batchshade.lanes.graph import ZERO, Ask, Function, Node, Statement, walk

THREADS_A_BLOCK = 128  # few enough that each may use the most registers that a thread can have
RUNFLAGS = Word.SCRATCH  # null, or the address of a byte for each point: 0 turns it off
_MAX_LOCAL_WORDS = 1 << 16
_MAX_SELECTS = 32
_THREAD = Operand("i64", "%thread")
_UNCHANGING = ", !invariant.load !{}"  # such a load may go through the read-only cache


def is_gpu(target: Target) -> bool:
    return target.triple.startswith("nvptx")


def gpu_target(architecture: str) -> Target:
    return Target("nvptx64-nvidia-cuda", architecture, "")


def _size_of(type_: str) -> int:
    return {"i1": 1, "i8": 1, "i32": 4, "float": 4}.get(type_, 8)


class _Instructions(Instructions):
    """Every access is aligned to its size: a GPU would take any other a byte at a time."""

    def slot(self, type_: str, count: int = 1) -> Operand:
        slot = super().slot(type_, count)
        self.slots[-1] += f", align {_size_of(type_)}"
        return slot

    def load(self, type_: str, pointer: Operand, how: str = "") -> Operand:
        return self.value(type_, f"load {how} {type_}, {pointer}, align {_size_of(type_)}")

    def store(self, value: Operand, pointer: Operand, how: str = "") -> None:
        self.do(f"store {how} {value}, {pointer}, align {_size_of(value.type)}")

    def read_only(self, type_: str, pointer: Operand) -> Operand:
        return self.value(type_, f"load {type_}, {pointer}, align {_size_of(type_)}{_UNCHANGING}")

    def gather(self, element: str, base: Operand, index: Operand) -> Operand:
        return self.read_only(element, self.at(base, element, index))

    def pick(self, index: Operand, choices: Sequence[Operand]) -> Operand:
        """A thread's stack is far slower than its registers."""
        if len(choices) > _MAX_SELECTS:
            return super().pick(index, choices)
        result = choices[-1]
        for position, choice in enumerate(choices[:-1]):
            result = self.select(self.compare("eq", index, position), choice, result)
        return result


class _Emitter(Emitter):
    """Nothing is computed ahead of its use. A thread would gain nothing by that, and hold a register meanwhile."""

    instructions = _Instructions
    code: _Instructions
    max_stack_words = _MAX_LOCAL_WORDS + 256  # with the arrays' spare elements

    def once(self, type_: str, index: int) -> Operand:
        if type_ != "ptr":
            return self.code.read_only(type_, self.word(index))
        return self.code.cast("addrspacecast", self.code.read_only("ptr addrspace(1)", self.word(index)), "ptr")

    def operand(self, node: Node, as_vector: bool = False) -> Operand:
        if node not in self.uniform_words:
            return super().operand(node, as_vector)
        return converted(
            self.code, self.once("float" if node.kind == "f" else "i32", self.uniform_words[node]), node.kind
        )

    def _is_invariant(self, statement: Statement) -> bool:
        return False

    def _split_if_long(self) -> None:
        """A thread has no use for the test, and its stores cost LLVM little."""

    def _charge(self, rounds: Operand) -> Operand:
        return self.code.load("i64", self.word(Word.FUEL), "volatile")

    def _claim(self, word: int, amount: int) -> Operand:
        return self.code.value("i64", f"atomicrmw add {self.word(word)}, i64 {amount} monotonic")

    def _local_array(self, node: Node) -> Operand:
        result = super()._local_array(node)
        if self.resources.scratch_words:
            limit = f"a GPU thread has room for {_MAX_LOCAL_WORDS} numbers"
            uses = (each for each in walk(self.function.body) if isinstance(each, Node) and each.data is node.data)
            location = max(each.origin.location for each in uses)  # the one that clears it has no line
            raise CompileError.at(location, f"{limit} in arrays that are written at run-time indices")
        return result

    def _foreign(self, ask: Ask) -> None:
        raise CompileError.at(ask.origin.location, f"'{ask.service.name}' is a cfunc, which a GPU cannot call")

    def append(self, word: int, point: Operand, result: Node) -> None:
        """Add the point to the list at this word of the block, if its handle is not 0."""
        code, handle = self.code, self.operand(result)

        def add() -> None:
            pair = code.at(self.once("ptr", word), "i64", self._claim(word + 1, 1))
            code.store(code.cast("trunc", point, "i32"), pair)
            code.store(handle, code.at(pair, "i32", 1))

        if result is not ZERO["i"]:
            code.either(code.compare("ne", handle, 0), add)


def emit_threads(function: Function, signature: Signature, target: Target, width: int) -> Emitter:
    """From a prepared function. Targets differ only in how a thread learns its number."""
    module = Module(target, width)
    emitter = _Emitter(module, Resources.for_kernel(signature), function, [])
    _shade_a_point(emitter, signature)
    code, prologue = emitter.code, list[str]()
    if is_gpu(target):
        with code.writing_to(prologue):
            block, size, thread = (
                code.cast("zext", code.call(f"llvm.nvvm.read.ptx.sreg.{name}.x", "i32"), "i64")
                for name in ("ctaid", "ntid", "tid")
            )
            code.do(f"{_THREAD.text} = add {code.binary('mul', block, size)}, {thread.text}")
        code.finish(f"ptx_kernel void @kernel({BLOCK})", prologue, emitter.before, code.lines)
    else:
        code.finish(f"internal void @thread({BLOCK}, {_THREAD})", emitter.before, code.lines)
        _run_threads_in_turn(Code(module))
    return emitter


def _shade_a_point(emitter: _Emitter, signature: Signature) -> None:
    code, function, once = emitter.code, emitter.function, emitter.once
    point, varying = _point_of_thread(emitter), varying_params(function, signature)

    def address(word: int) -> Operand:
        return code.at(once("ptr", word), "i8", code.binary("mul", point, once("i64", word + 1)))

    words = iter(range(Word.FIRST_INPUT, emitter.resources.first_buffer, 2))
    for param, storage, word in zip(function.params, signature.inputs, words, strict=False):
        if param in varying:
            value = code.load(ELEMENTS[storage.dtype], address(word)) if storage else point
            emitter.values[param] = converted(code, value, param.kind)
        else:
            emitter.uniform_words[param] = word
    if emitter.body():
        for word, result in zip(words, function.results, strict=False):
            code.store(emitter.operand(result), address(word))
        emitter.append(Word.JOURNALS, point, function.results[-2])
        emitter.append(Word.QUESTIONS, point, function.results[-1])
        code.goto(emitter.pause)
    code.place(emitter.pause)
    code.do("ret void")


def _point_of_thread(emitter: _Emitter) -> Operand:
    """Threads with no point to shade leave here."""
    code, once, slot = emitter.code, emitter.once, emitter.code.slot("i64")
    code.continue_if(code.compare("slt", _THREAD, once("i64", Word.COUNT)), emitter.pause)
    code.either(
        code.compare("eq", once("i64", Word.INDICES), 0),
        lambda: code.store(code.binary("add", once("i64", Word.START), _THREAD), slot),
        lambda: code.store(code.cast("zext", code.gather("i32", once("ptr", Word.INDICES), _THREAD), "i64"), slot),
    )
    point = code.load("i64", slot)

    def leave_if_off() -> None:
        code.continue_if(code.compare("ne", code.gather("i8", once("ptr", RUNFLAGS), point), 0), emitter.pause)

    code.either(code.compare("ne", once("i64", RUNFLAGS), 0), leave_if_off)
    return point


def _run_threads_in_turn(code: Code) -> None:
    """Whole blocks, as a GPU starts them, and from the last thread down, so that nothing can count on their order."""
    last = code.binary("or", code.load("i64", code.at(BLOCK, "i64", Word.COUNT)), THREADS_A_BLOCK - 1)
    code.repeat(
        code.binary("add", last, i64(1)),
        lambda turn: code.do(f"call void @thread({BLOCK}, {code.binary('sub', last, turn)})"),
    )
    code.do("ret i32 0")
    code.finish(f"i32 @kernel({BLOCK})", code.lines)
