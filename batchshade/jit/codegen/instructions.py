"""The lane primitives in LLVM IR, on scalars or on vectors. Each matches `lanes.primitives` bit for bit."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from batchshade.jit.codegen.code import Code, Operand, element_of, i32, lanes_of, mangled, number, numbers, vector
from batchshade.lanes.primitives import INT_MIN

_PLAIN = {"add": "add", "sub": "sub", "mul": "mul", "div": "div", "and": "and", "or": "or", "xor": "xor"}
_SHIFTS = {"shl": "shl", "shr": "ashr", "ushr": "lshr"}
_FLOAT_INTRINSICS = {"abs": "fabs", "rint": "roundeven"} | {n: n for n in ("fma", "sqrt", "floor", "ceil", "trunc")}
_COMPARISONS = {
    "lt": ("olt", "slt"),
    "le": ("ole", "sle"),
    "eq": ("oeq", "eq"),
    "ne": ("une", "ne"),
    "ult": ("", "ult"),
}
_MAX_SELECTS = 12


class Instructions(Code):
    """A varying truth value is a vector of i1 where the processor has mask registers, and of sign masks elsewhere.

    LLVM would otherwise pack and unpack the bits wherever one crosses from block to block.
    """

    def type_of(self, kind: str, is_varying: bool) -> str:
        truth = "i1" if not is_varying or self.module.target.has("avx512f") else "i32"
        return vector({"f": "float", "i": "i32", "b": truth}[kind], self.module.width * is_varying)

    def constant(self, kind: str, value: Any, is_varying: bool) -> Operand:
        return number(self.type_of(kind, is_varying), -int(value) if kind == "b" else value)

    def widened(self, x: Operand) -> Operand:
        if lanes_of(x.type):
            return x
        is_truth = x.type == "i1"
        return self.splat(
            self.cast("sext", x, element_of(self.type_of("b", True))) if is_truth else self._fenced(x),
            self.module.width,
        )

    def _fenced(self, x: Operand) -> Operand:
        """LLVM makes a choice of two float constants a load from a table, and aborts if it can broadcast the first."""
        is_at_risk = x.type == "float" and x.text[0] == "%" and self.module.width > 1
        return self.intrinsic("arithmetic.fence", x) if is_at_risk else x

    def truth(self, bits: Operand) -> Operand:
        return self.cast("sext", bits, element_of(self.type_of("b", bool(lanes_of(bits.type)))))

    def bits(self, truth: Operand) -> Operand:
        return truth if element_of(truth.type) == "i1" else self.compare("slt", truth, 0)

    def any(self, truth: Operand) -> Operand:
        while element_of(truth.type) == "i32" and (lanes := lanes_of(truth.type)) > self.module.target.register_lanes:
            halves = (self.shuffle(truth, None, range(start, start + lanes // 2)) for start in (0, lanes // 2))
            truth = self.binary("or", *halves)
        bits = self.bits(truth)
        return self.call(f"llvm.vector.reduce.or.{mangled(bits.type)}", "i1", bits) if lanes_of(bits.type) else bits

    def blend(self, truth: Operand, a: Operand, b: Operand) -> Operand:
        return self.select(self.bits(truth), a, b)

    def primitive(self, op: str, args: Sequence[Operand], constants: Sequence[Any]) -> Operand:
        """All arguments have the same lanes, except that a `select` may have a uniform condition."""
        x = args[0]
        is_float = element_of(x.type) == "float"
        if op in ("div", "rem") and not is_float:
            return self._divide(op, x, args[1], constants[1])
        if op in _PLAIN:
            return self.binary("f" * is_float + _PLAIN[op], *args)
        if op in _SHIFTS:
            return self.binary(_SHIFTS[op], x, self.binary("and", args[1], 31))
        if op in _COMPARISONS:
            return self.truth(self.compare(_COMPARISONS[op][not is_float], *args))
        if op == "fma" and self.module.target.lacks_fma:
            return self._fma_through_doubles(*args)
        if is_float and op in _FLOAT_INTRINSICS:
            return self.intrinsic(_FLOAT_INTRINSICS[op], *args)
        match op:
            case "select":
                return self.blend(*args)
            case "min" | "max" if is_float:
                return self.select(self.compare("olt" if op == "min" else "ogt", *args), *args)
            case "min" | "max":
                return self.intrinsic(f"s{op}", *args)
            case "neg":
                return self.value(x.type, f"fneg {x}") if is_float else self.binary("sub", number(x.type, 0), x)
            case "abs":
                return self.intrinsic("abs", x, number("i1", 0))
            case "not":
                return self.binary("xor", x, -1)
            case "to_int":
                return self._to_int(x)
            case "to_float":
                return self.cast("sitofp", x, "float")
            case "bits" | "from_bits":
                return self.cast("bitcast", self._fenced(x), "i32" if is_float else "float")
        assert op == "from_half", op
        return self._from_half(x)

    def _divide(self, op: str, a: Operand, b: Operand, divisor: Any) -> Operand:
        if divisor not in (None, 0, -1):
            return self.binary(f"s{op}", a, b)
        # No processor divides vectors of integers, but float64 holds every quotient exactly enough.
        by_zero, by_minus_one = self.compare("eq", b, 0), self.compare("eq", b, -1)
        zero, special = number(a.type, 0), self.binary("or", by_zero, by_minus_one)
        safe = self.select(special, number(b.type, 1), b)
        wide = self.binary("fdiv", self.cast("sitofp", a, "double"), self.cast("sitofp", safe, "double"))
        quotient = self.cast("fptosi", wide, "i32")
        if op == "rem":
            return self.binary("sub", a, self.binary("mul", quotient, safe))
        return self.select(special, self.select(by_zero, zero, self.binary("sub", zero, a)), quotient)

    def _fma_through_doubles(self, *args: Operand) -> Operand:
        """As `lanes.primitives` does it: the product is exact, and the sum is rounded to an odd double.

        LLVM would call the C library for each lane, which takes a hundred times as long as the instruction.
        """
        a, b, c = (self.cast("fpext", each, "double") for each in args)
        total = self.binary("fadd", product := self.binary("fmul", a, b), c)
        part = self.binary("fsub", total, product)
        lost_of_product = self.binary("fsub", product, self.binary("fsub", total, part))
        lost = self.binary("fadd", lost_of_product, self.binary("fsub", c, part))
        bits, is_inexact = self.cast("bitcast", total, "i64"), self.compare("one", lost, 0)
        signs_differ = self.binary("lshr", self.binary("xor", bits, self.cast("bitcast", lost, "i64")), 63)
        odd = self.binary("or", self.binary("sub", bits, signs_differ), 1)
        return self.cast("fptrunc", self.cast("bitcast", self.select(is_inexact, odd, bits), "double"), "float")

    def _to_int(self, x: Operand) -> Operand:
        lanes, target = lanes_of(x.type), self.module.target
        if target.register_lanes == 8 and lanes >= 8:
            return self.by_register(lambda part: self.call("llvm.x86.avx.cvtt.ps2dq.256", "<8 x i32>", part), x)
        if target.register_lanes == 16 and lanes >= 16:
            rest = (number("<16 x i32>", 0), number("i16", -1), i32(4))
            return self.by_register(
                lambda p: self.call("llvm.x86.avx512.mask.cvttps2dq.512", "<16 x i32>", p, *rest), x
            )
        converted = self.cast("fptosi", x, "i32")
        in_range = self.compare("olt", self.intrinsic("fabs", x), 2.0**31)
        return self.select(in_range, converted, number(converted.type, INT_MIN))

    def _from_half(self, x: Operand) -> Operand:
        target = self.module.target
        if target.has("f16c") or not target.triple.startswith("x86"):
            return self.cast("fpext", self.cast("bitcast", self.cast("trunc", x, "i16"), "half"), "float")
        # LLVM would call a helper that the process may lack.
        magnitude = self.binary("shl", self.binary("and", x, 0x7FFF), 13)
        scaled = self.binary("fmul", self.cast("bitcast", magnitude, "float"), 2**112)
        special = self.binary("or", magnitude, 0x7F800000)
        bits = self.select(self.compare("sge", magnitude, 0x7C00 << 13), special, self.cast("bitcast", scaled, "i32"))
        return self.cast(
            "bitcast", self.binary("or", bits, self.binary("shl", self.binary("lshr", x, 15), 31)), "float"
        )

    def by_register(self, operation: Any, x: Operand) -> Operand:
        """Apply an instruction that takes exactly one register to a vector of several."""
        step, lanes = self.module.target.register_lanes, lanes_of(x.type)
        return self.joined([operation(self.shuffle(x, None, range(at, at + step))) for at in range(0, lanes, step)])

    def permute(self, register: Operand, indices: Operand) -> Operand:
        """On AVX2 or AVX-512: lanes of one register, by the low bits of the indices."""
        is_float = element_of(register.type) == "float"
        if lanes_of(register.type) == 16:
            return self.call(
                f"llvm.x86.avx512.permvar.s{'f' if is_float else 'i'}.512", register.type, register, indices
            )
        return self.call(f"llvm.x86.avx2.perm{'ps' if is_float else 'd'}", register.type, register, indices)

    def from_lanes(self, x: Operand, lanes: Operand) -> Operand:
        """For each lane, the value of the lane that it names."""
        step, width = self.module.target.register_lanes, lanes_of(x.type)
        if element_of(x.type) == "i1":
            return self.compare("ne", self.from_lanes(self.cast("zext", x, "i32"), lanes), 0)
        if step == 4 or not step <= width <= 2 * step:
            return self.gather(element_of(x.type), self.staged(x), lanes)
        low, *high = (
            self.by_register(functools.partial(self.permute, self.shuffle(x, None, range(at, at + step))), lanes)
            for at in range(0, width, step)
        )
        return self.select(self.compare("slt", lanes, step), low, *high) if high else low

    def store_interleaved(self, parts: Sequence[Operand], address: Operand) -> None:
        """Store x, y and z of the first lane, then of the second, and so on."""
        x, y, z = parts
        width, element = lanes_of(x.type), element_of(x.type)
        if self.module.target.register_lanes != 8 or width < 8:
            order = [lane + part * width for lane in range(width) for part in range(3)]
            self.store(
                self.shuffle(self.shuffle(x, y, range(2 * width)), self.shuffle(z, z, range(2 * width)), order), address
            )
            return
        # One permute puts each lane of a part where it ends up in its register, and blends do the rest. The order
        # is read from memory so that LLVM cannot merge these into shuffles of its own, which take twice the work.
        orders = self.module.table("i32", [3 * (place - part) % 8 for part in range(3) for place in range(8)])
        for start in range(0, width, 8):
            a, b, c = (
                self.permute(
                    self.shuffle(part, None, range(start, start + 8)),
                    self.load("<8 x i32>", self.at(orders, "i32", 8 * index), "volatile"),
                )
                for index, part in enumerate(parts)
            )
            for first in (0, 8, 16):
                ab = self.shuffle(a, b, [lane + 8 * ((first + lane) % 3 == 1) for lane in range(8)])
                abc = self.shuffle(ab, c, [lane + 8 * ((first + lane) % 3 == 2) for lane in range(8)])
                self.store(abc, self.at(address, element, 3 * start + first))

    def gather(self, element: str, base: Operand, index: Operand) -> Operand:
        pointers, lanes = self.at(base, element, index), lanes_of(index.type)
        if not lanes:
            return self.load(element, pointers)
        type_, all_on = vector(element, lanes), number(vector("i1", lanes), -1)
        name = f"llvm.masked.gather.{mangled(type_)}.{mangled(pointers.type)}"
        return self.call(name, type_, pointers, i32(4), all_on, Operand(type_, "poison"))

    def scatter(self, value: Operand, base: Operand, index: Operand) -> None:
        """With no mask, which would cost a branch for each lane before AVX-512."""
        pointers = self.at(base, element_of(value.type), index)
        name = f"llvm.masked.scatter.{mangled(value.type)}.{mangled(pointers.type)}"
        self.call(name, "void", value, pointers, i32(4), number(vector("i1", lanes_of(index.type)), -1))

    def agreed(self, index: Operand, mask: Operand) -> tuple[Operand, Operand]:
        """The greatest index of an active lane, or 0; and whether all active lanes have that one."""
        own = self.blend(mask, index, number(index.type, 0))
        most = self.call(f"llvm.vector.reduce.umax.{mangled(own.type)}", "i32", own)
        differs = self.binary("and", mask, self.truth(self.compare("ne", index, self.widened(most))))
        return most, self.binary("xor", self.any(differs), -1)

    def bounded(self, index: Operand, length: int) -> Operand:
        return self.intrinsic("umin", index, number(index.type, length - 1))

    def look_up(self, element: str, values: Sequence[Any], index: Operand, most: int) -> Operand:
        """From a constant table, in registers if it fits. The index is known to be no more than `most`."""
        index, step = (
            index if most < len(values) else self.bounded(index, len(values)),
            self.module.target.register_lanes,
        )
        words = np.array(values, np.float32 if element == "float" else np.int32).view(np.uint32)
        fits_bytes = step <= lanes_of(index.type) and len(values) <= 16 and not (words << 8).any()
        if step < 16 and fits_bytes and (shuffle := self._byte_shuffle()):
            return self.cast("bitcast", self._top_bytes(shuffle, (words >> 24).tolist(), index), element)
        if step == 4 or lanes_of(index.type) < step or len(values) > 2 * step:
            return self.gather(element, self.module.table(element, values), index)

        def permuted(start: int) -> Operand:
            table = numbers(element, [*values[start : start + step], *[0] * step][:step])
            return self.by_register(lambda part: self.permute(table, part), index)

        if len(values) <= step:
            return permuted(0)
        return self.select(self.compare("slt", index, step), permuted(0), permuted(step))

    def _byte_shuffle(self) -> str | None:
        target = self.module.target
        if target.has("avx2"):
            return "llvm.x86.avx2.pshuf.b"
        return "llvm.aarch64.neon.tbl1.v16i8" if target.triple.startswith(("aarch64", "arm64")) else None

    def _top_bytes(self, shuffle: str, top_bytes: Sequence[int], index: Operand) -> Operand:
        """Words whose other bytes are zero, as a byte index of 0x80 gives."""
        step = self.module.target.register_lanes
        table = numbers("i8", [*top_bytes, *[0] * 16][:16] * (step // 4))

        def shuffled(part: Operand) -> Operand:
            found = self.call(shuffle, table.type, table, self.value(table.type, f"bitcast {part} to {table.type}"))
            return self.value(part.type, f"bitcast {found} to {part.type}")

        return self.by_register(shuffled, self.binary("or", self.binary("shl", index, 24), 0x808080))

    def pick(self, index: Operand, choices: Sequence[Operand]) -> Operand:
        """The choices are all scalars or all vectors."""
        type_, count = choices[0].type, len(choices)
        if count <= (_MAX_SELECTS if lanes_of(index.type) else 3) or element_of(type_) == "i1":
            result = choices[-1]
            for position, choice in enumerate(choices[:-1]):
                choice, result = (self.widened(x) if lanes_of(index.type) else x for x in (choice, result))
                result = self.select(self.compare("eq", index, position), choice, result)
            return result
        memory, index = self.slot(type_, count), self.bounded(index, count)
        for position, choice in enumerate(choices):
            self.store(choice, self.at(memory, type_, position), "volatile")  # or LLVM searches them all for merges
        if not lanes_of(index.type):
            return self.load(type_, self.at(memory, type_, index))
        return self.gather(element_of(type_), memory, self.by_lane(index) if lanes_of(type_) else index)

    def by_lane(self, index: Operand) -> Operand:
        """Where each lane's element is, in memory that holds one vector for each index."""
        width = self.module.width
        return self.binary("add", self.binary("mul", index, width), numbers("i32", range(width)))
