"""What our numba code needs that numba lacks: raw addresses, and vectors of 32-bit words."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import models, register_model

_WORD, _LONG = ir.IntType(32), ir.IntType(64)


def intrinsic(function: Any) -> Any:
    return numba.extending.intrinsic(function)


def compiled(function: Any) -> Any:
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def inlined(function: Any) -> Any:
    return numba.njit(inline="always", error_model="numpy")(function)


class _Vector(numba.types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        super().__init__(f"{count} words")
        self.count = count


register_model(_Vector)(lambda manager, type_: models.PrimitiveModel(manager, type_, ir.VectorType(_WORD, type_.count)))


def _emitted(signature: Any, emit: Callable[..., Any]) -> Any:
    """`emit` takes the builder, the result's LLVM type and the arguments."""
    return signature, lambda context, code, _, args: emit(code, context.get_value_type(signature.return_type), *args)


def _pointer_to(element: Any) -> Any:
    def typed(context: Any, address: Any) -> Any:
        return _emitted(numba.types.CPointer(element)(numba.int64), lambda code, type_, at: code.inttoptr(at, type_))

    return intrinsic(typed)


longs_at, words_at = _pointer_to(numba.int64), _pointer_to(numba.int32)


@intrinsic
def call_kernel(context: Any, address: Any, block: Any) -> Any:
    def emit(code: Any, type_: Any, address: Any, block: Any) -> Any:
        return code.call(code.inttoptr(address, ir.FunctionType(type_, [_LONG]).as_pointer()), [block])

    return _emitted(numba.int32(numba.int64, numba.int64), emit)


@intrinsic
def lowest_bit(context: Any, bits: Any) -> Any:
    return _emitted(numba.int64(numba.int64), lambda code, _, bits: code.cttz(bits, ir.IntType(1)(1)))


@intrinsic
def bits_of(context: Any, number: Any) -> Any:
    return _emitted(numba.int32(numba.float32), lambda code, type_, number: code.bitcast(number, type_))


def splat(code: Any, value: Any, count: int) -> Any:
    first = code.insert_element(ir.VectorType(value.type, count)(None), value, _WORD(0))
    return code.shuffle_vector(first, first, ir.VectorType(_WORD, count)(None))


@intrinsic
def ramp(context: Any, lanes: Any, first: Any, step: Any) -> Any:
    """A vector as long as the tuple `lanes`."""

    def emit(code: Any, type_: Any, _: Any, first: Any, step: Any) -> Any:
        steps = code.mul(splat(code, step, type_.count), type_(list(range(type_.count))))
        return code.add(splat(code, first, type_.count), steps)

    return _emitted(_Vector(lanes.count)(lanes, numba.int32, numba.int32), emit)


@intrinsic
def load(context: Any, lanes: Any, address: Any) -> Any:
    def emit(code: Any, type_: Any, _: Any, address: Any) -> Any:
        return code.load(code.inttoptr(address, type_.as_pointer()), align=4)

    return _emitted(_Vector(lanes.count)(lanes, numba.int64), emit)


@intrinsic
def store(context: Any, address: Any, vector: Any) -> Any:
    def emit(code: Any, _: Any, address: Any, vector: Any) -> Any:
        code.store(vector, code.inttoptr(address, vector.type.as_pointer()), align=4)
        return address

    return _emitted(numba.int64(numba.int64, vector), emit)


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    def emit(code: Any, _: Any, address: Any) -> Any:
        pointer = code.inttoptr(address, _WORD.as_pointer())
        type_ = ir.FunctionType(ir.VoidType(), [pointer.type, _WORD, _WORD, _WORD])
        code.call(
            cgutils.get_or_insert_function(code.module, type_, "llvm.prefetch.p0"), [pointer, *map(_WORD, (0, 3, 1))]
        )
        return address

    return _emitted(numba.int64(numba.int64), emit)


@intrinsic
def product(context: Any, a: Any, b: Any) -> Any:
    """Of the floats with these bits."""

    def emit(code: Any, type_: Any, *factors: Any) -> Any:
        floats = ir.VectorType(ir.FloatType(), type_.count)
        return code.bitcast(code.fmul(*(code.bitcast(each, floats) for each in factors)), type_)

    return _emitted(a(a, b), emit)


@intrinsic
def equal(context: Any, a: Any, b: Any) -> Any:
    """A bit for each lane."""

    def emit(code: Any, type_: Any, a: Any, b: Any) -> Any:
        return code.zext(code.bitcast(code.icmp_signed("==", a, b), ir.IntType(a.type.count)), type_)

    return _emitted(numba.int64(a, b), emit)


@intrinsic
def masked(context: Any, bits: Any, vector: Any) -> Any:
    """Zero in the lanes whose bit is off."""

    def emit(code: Any, type_: Any, bits: Any, vector: Any) -> Any:
        own = code.and_(splat(code, bits, type_.count), type_([1 << lane for lane in range(type_.count)]))
        return code.select(code.icmp_signed("==", own, type_(None)), type_(None), vector)

    return _emitted(vector(numba.int32, vector), emit)
