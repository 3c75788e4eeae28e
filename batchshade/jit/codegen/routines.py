"""Translates a Python function that loops over raw memory into LLVM IR.

Sorting rays or walking a tree needs stores, which the lane primitives lack. numba could compile such loops, but takes
seconds over them, and that would be most of a first render.

A routine is a small part of Python. An int has 64 bits, and a variable keeps the type of its first value. An array is
only an address, with no length or checks: `array[n:]` is the address of element n. A conditional expression computes
both of its values. Calls to other functions are inlined, and a loop over a constant is unrolled.
"""

from __future__ import annotations

import ast
import functools
import inspect
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from batchshade.jit.codegen.code import Code, Module, Operand, element_of, i64
from batchshade.jit.codegen.routine_values import BUILT_IN, Pointer, alike, converted, is_float, truth
from batchshade.jit.codegen.target import Target

# Each operator's meaning for constants, for ints and for floats. Division rounds towards zero.
_OPERATORS: dict[type, tuple[Callable[[Any, Any], Any], str, str]] = {
    ast.Add: (operator.add, "add", "fadd"),
    ast.Sub: (operator.sub, "sub", "fsub"),
    ast.Mult: (operator.mul, "mul", "fmul"),
    ast.Div: (operator.truediv, "", "fdiv"),
    ast.FloorDiv: (operator.floordiv, "sdiv", ""),
    ast.Mod: (operator.mod, "srem", ""),
    ast.BitAnd: (operator.and_, "and", ""),
    ast.BitOr: (operator.or_, "or", ""),
    ast.BitXor: (operator.xor, "xor", ""),
    ast.LShift: (operator.lshift, "shl", ""),
    ast.RShift: (operator.rshift, "ashr", ""),
    ast.Lt: (operator.lt, "slt", "olt"),
    ast.LtE: (operator.le, "sle", "ole"),
    ast.Gt: (operator.gt, "sgt", "ogt"),
    ast.GtE: (operator.ge, "sge", "oge"),
    ast.Eq: (operator.eq, "eq", "oeq"),
    ast.NotEq: (operator.ne, "ne", "une"),
}


def emit_routine(function: Callable[..., Any], target: Target) -> Module:
    """Its entry point takes an int64 for each parameter, and gives one."""
    code = Code(Module(target, 16))
    words = [Operand("i64", f"%a{at}") for at in range(function.__code__.co_argcount)]
    hints = [function.__globals__.get(getattr(each.annotation, "id", "")) for each in _syntax(function).args.args]
    args = [
        Pointer(code.cast("inttoptr", word, "ptr"), hint.__metadata__[0]) if hint else word
        for word, hint in zip(words, hints, strict=True)
    ]
    code.do(f"ret {converted(code, _Call(code, function, args).result() or 0, 'i64')}")
    code.finish(f"i64 @kernel({', '.join(map(str, words))})", code.lines)
    return code.module


@functools.cache
def _syntax(function: Callable[..., Any]) -> ast.FunctionDef:
    (definition,) = ast.parse(inspect.getsource(function)).body
    assert isinstance(definition, ast.FunctionDef)
    return definition


class _Variable:
    """Stack memory, for a name that is assigned more than once."""

    def __init__(self, code: Code, first: Any) -> None:
        self.code, self.element = code, first.element if isinstance(first, Pointer) else ""
        self.type = "ptr" if self.element else alike(code, first)[0].type
        self.slot = code.slot(self.type)

    def set(self, value: Any) -> None:
        self.code.store(value.address if self.element else converted(self.code, value, self.type), self.slot)

    def get(self) -> Any:
        value = self.code.load(self.type, self.slot)
        return Pointer(value, self.element) if self.element else value


class _Call:
    """One inlined call. A value is a Python constant, an `Operand`, a `Pointer`, or a list, which is a tuple."""

    def __init__(self, code: Code, function: Callable[..., Any], args: Sequence[Any]) -> None:
        self.code, self.globals, self.syntax = code, function.__globals__, _syntax(function)
        nodes, params = list(ast.walk(self.syntax)), [each.arg for each in self.syntax.args.args]
        counters = {each.target for each in nodes if isinstance(each, ast.For)}
        stored = (each for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store))
        self.assignments = Counter([*params, *(each.id for each in stored if each not in counters)])
        self.assignments["return"] = sum(isinstance(each, ast.Return) for each in nodes)
        self.names: dict[str, Any] = {}
        self.loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self.end = code.label()
        for name, arg in zip(params, args, strict=True):
            self._assign(ast.Name(name), arg)

    def result(self) -> Any:
        self._block(self.syntax.body)
        self._go(self.end, self.end)
        return self._value(ast.Name("return")) if "return" in self.names else None

    def _go(self, label: str, following: str = "") -> None:
        self.code.goto(label)
        self.code.place(following or self.code.label())

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        code = self.code
        match statement:
            case ast.Expr(value):
                self._value(value)
            case ast.Assign(targets, value):
                found = self._value(value)
                for target in targets:
                    self._assign(target, found)
            case ast.AugAssign(target, op, value):
                self._assign(target, self._operate(op, self._value(target), self._value(value)))
            case ast.If(test, body, otherwise):
                code.either(truth(code, self._value(test)), lambda: self._block(body), lambda: self._block(otherwise))
            case ast.While(test, body):
                self._loop(lambda: self._value(test), body, tuple)
            case ast.For(target, ast.Call(ast.Name("range"), args), body):
                self._count(target, body, *[0] * (len(args) == 1), *map(self._value, args))
            case ast.For(target, items, body):
                for item in self._value(items):
                    self._assign(target, item)
                    self._block(body)
            case ast.Continue() | ast.Break():
                self._go(self.loops[-1][isinstance(statement, ast.Break)])
            case ast.Return(value) if value:
                self._assign(ast.Name("return"), self._value(value))
                if statement is not self.syntax.body[-1]:
                    self._go(self.end)
            case _:
                raise NotImplementedError(ast.unparse(statement))

    def _count(self, target: ast.expr, body: Sequence[ast.stmt], *limits: Any) -> None:
        start, stop, step = [*limits, 1][:3]
        (counter := _Variable(self.code, i64(0))).set(start)

        def is_going() -> Any:
            self._assign(target, number := counter.get())
            return self._operate(ast.Lt() if step > 0 else ast.Gt(), number, stop)

        self._loop(is_going, body, lambda: counter.set(self._operate(ast.Add(), counter.get(), step)))

    def _loop(self, is_going: Callable[[], Any], body: Sequence[ast.stmt], step: Callable[[], object]) -> None:
        top, onward, end = self.code.label(), self.code.label(), self.code.label()
        self._go(top, top)
        self.code.continue_if(truth(self.code, is_going()), end)
        self.loops.append((onward, end))
        self._block(body)
        self.loops.pop()
        self._go(onward, onward)
        step()
        self._go(top, end)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Tuple(targets):
                for each, part in zip(targets, value, strict=True):
                    self._assign(each, part)
            case ast.Subscript(array, index):
                place = self._value(array).at(self.code, self._value(index))
                self.code.store(converted(self.code, value, place.element), place.address)
            case ast.Name(name) if self.assignments[name] > 1:
                if name not in self.names:
                    self.names[name] = _Variable(self.code, value)
                self.names[name].set(value)
            case ast.Name(name):
                self.names[name] = value

    def _value(self, expression: ast.expr) -> Any:
        code = self.code
        match expression:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                found = next(scope[name] for scope in (self.names, self.globals, BUILT_IN) if name in scope)
                return found.get() if isinstance(found, _Variable) else found
            case ast.Attribute(owner, name):
                return getattr(self._value(owner), name)
            case ast.Tuple(items):
                return list(map(self._value, items))
            case ast.Subscript(array, ast.Slice(ast.expr() as start, None, None)):
                return self._value(array).at(code, self._value(start))
            case ast.Subscript(array, index):
                items, at = self._value(array), self._value(index)
                return items.at(code, at).read(code) if isinstance(items, Pointer) else items[at]
            case ast.BinOp(left, op, right):
                return self._operate(op, self._value(left), self._value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return code.binary("xor", truth(code, self._value(operand)), -1)
            case ast.UnaryOp(ast.Invert(), operand):
                return self._operate(ast.BitXor(), self._value(operand), -1)
            case ast.UnaryOp(ast.USub(), operand):
                return self._operate(ast.Sub(), 0, self._value(operand))
            case ast.Compare(left, ops, others):
                values = list(map(self._value, [left, *others]))
                tests = map(self._operate, ops, values, values[1:])
                return functools.reduce(functools.partial(self._operate, ast.BitAnd()), tests)
            case ast.BoolOp(op, [first, *others]):
                (outcome := _Variable(code, False)).set(test := truth(code, self._value(first)))
                rest = ast.BoolOp(op, others) if len(others) > 1 else others[0]
                goes_on = test if isinstance(op, ast.And) else code.binary("xor", test, -1)
                code.either(goes_on, lambda: outcome.set(truth(code, self._value(rest))))
                return outcome.get()
            case ast.IfExp(test, chosen, other):
                return code.select(truth(code, self._value(test)), *alike(code, *map(self._value, (chosen, other))))
            case ast.Call(function, args):
                callee, values = inspect.unwrap(self._value(function)), list(map(self._value, args))
                is_primitive = hasattr(callee, "emit")
                return callee.emit(code, *values) if is_primitive else _Call(code, callee, values).result()
        raise NotImplementedError(ast.unparse(expression))

    def _operate(self, op: ast.AST, left: Any, right: Any) -> Any:
        evaluate, for_ints, for_floats = _OPERATORS[type(op)]
        if not isinstance(left, Operand) and not isinstance(right, Operand):
            return evaluate(left, right)
        a, b = alike(self.code, left, right)
        name = for_floats if is_float(a.type) else for_ints
        assert name, f"{type(op).__name__} does not apply to {element_of(a.type)}"
        return self.code.compare(name, a, b) if isinstance(op, ast.cmpop) else self.code.binary(name, a, b)
