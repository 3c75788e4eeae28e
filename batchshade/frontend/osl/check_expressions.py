"""Resolve the names in expressions and give them types.

`expected` is the type that the context would like. It never converts anything: it is handed down so that a call can
choose among functions that differ only in their result, and it reaches exactly as far as it does in oslc.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from batchshade.errors import did_you_mean
from batchshade.frontend.core import overloads, typed
from batchshade.frontend.core.conversions import (
    SCALARS,
    UNKNOWN,
    assignable,
    binary_type,
    compare_with_zero,
    convert,
    is_null_closure,
    is_numeric,
    literal,
    stored_alike,
    wider,
    zero,
)
from batchshade.frontend.core.operators import ARITHMETIC, BINARY, COMPARISONS, UNARY
from batchshade.frontend.core.report import Invalid, Report
from batchshade.frontend.core.scopes import Names, Scopes
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Constant, Node, Operation, Variable
from batchshade.frontend.osl import syntax
from batchshade.frontend.osl.check_builtins import builtin_call
from batchshade.frontend.osl.parse_expressions import TYPE_NAMES
from batchshade.frontend.osl.syntax import Expression
from batchshade.ir.oso_values import float32, int32
from batchshade.ir.verify import size_fault
from batchshade.types import CLOSURE, COLOR, FLOAT, INT, MATRIX, STRING, UNSIZED, VOID, Type

MAX_INLINED_SIZE = 2_000_000

_TRIPLE_CONSTRUCTORS = ((FLOAT,) * 3, (STRING, *(FLOAT,) * 3))
_MATRIX_CONSTRUCTORS = ((FLOAT,) * 16, (STRING, *(FLOAT,) * 16), (STRING, FLOAT), (STRING, STRING))


def is_list(node: syntax.Node | None) -> bool:
    return isinstance(node, Expression) and node.form == "list"


class ExpressionChecker:
    def __init__(self, outermost: Names, report: Report) -> None:
        self.report = report
        self.scopes = Scopes(outermost, report)
        self.structs: typed.Structs = {}
        # The functions whose bodies are being checked, and the size so far of the innermost.
        self.enclosing: list[str] = []
        self.size = 0
        self.reserved = 0
        self._tried_lists: dict[tuple[syntax.Node, Type], Node | None] = {}
        self._forms: dict[str, Callable[[Expression, Type], Node]] = {
            "name": self._name,
            "member": self._member,
            "index": self._index,
            "call": self._call,
            "cast": self._cast,
            "list": self._list,
            "unary": self._unary,
            "binary": self._binary,
            "ternary": self._ternary,
            "comma": self._comma,
            "assign": self._assign,
            "prefix": self._assign,
            "postfix": self._assign,
        }

    def expression(self, node: syntax.Node, expected: Type = UNKNOWN) -> Node:
        self.size += 1
        if isinstance(node, Expression):
            return self._forms[node.form](node, expected)
        assert isinstance(node, syntax.Literal)
        return literal(node.at, node.value)

    def condition(self, node: syntax.Node, expected: Type = UNKNOWN) -> Node:
        value = self.expression(node, expected)
        return value if value.type == INT else compare_with_zero(value)

    def for_assignment(self, at: Token, value: Node, to: Type) -> Node:
        given = value.type
        if (to, given) == (INT, FLOAT):
            self.report.warning(at, "assigning a float to an int drops its fraction; a cast says that this is meant")
        elif to.is_array and given.is_array and to.length >= given.length and to.element.equivalent(given.element):
            return value
        elif to.is_array or not (assignable(to, given) or is_null_closure(value, to)):
            raise Invalid(at, f"cannot assign a value of type '{given}' to a '{to}'")
        return convert(value, to)

    def reserve(self, at: Token, type: Type) -> None:
        """Before making all the values of an array that the source does not spell out."""
        self.reserved += type.size
        if fault := size_fault(type, self.reserved):
            raise self.report.fatal(at, fault)

    # Variables

    def _name(self, node: Expression, expected: Type) -> Node:
        name = node.at.text
        meaning = self.scopes.find(name)
        if meaning is None:
            raise Invalid(node.at, f"'{name}' is not declared{self.scopes.suggest(name, (Variable,))}")
        if not isinstance(meaning, Variable):
            raise Invalid(
                node.at, f"'{name}' is a {'type' if isinstance(meaning, Type) else 'function'}, not a variable"
            )
        if meaning.type == UNKNOWN:
            raise Invalid(node.at)
        return typed.Reference(node.at, meaning.type, meaning)

    def _member(self, node: Expression, expected: Type) -> Node:
        return self.member(node.at, self.expression(node.operands[0]))

    def member(self, at: Token, base: Node) -> Node:
        fields = self.structs.get(base.type.struct, {})
        if at.text in fields:
            type = fields[at.text]
            if type == UNKNOWN:
                raise Invalid(at)
            return typed.Field(at, type.array(type.length or base.type.length), base, at.text)
        components = list("rgb" if base.type == COLOR else "xyz" if base.type.is_triple else "")
        if at.text in components:
            return typed.Index(at, FLOAT, base, [literal(at, components.index(at.text))])
        hint = f"; it has {', '.join(components)}" if components else did_you_mean(at.text, fields)
        raise Invalid(at, f"type '{base.type}' has no member '{at.text}'{hint}")

    def _index(self, node: Expression, expected: Type) -> Node:
        base, *indices = [self.expression(operand) for operand in node.operands]
        for index in indices:
            if index.type != INT:
                raise Invalid(index.at, f"an index must be an int, not a '{index.type}'")
        if base.type.is_array:
            base = typed.Index(node.at, base.type.element, base, [indices.pop(0)])
            if not indices:
                return base
        wanted = 2 if base.type == MATRIX else 1 if base.type.is_triple else 0
        if len(indices) != wanted:
            raise Invalid(
                node.at, f"a value of type '{base.type}' takes {('no index', 'one index', 'two indices')[wanted]}"
            )
        return typed.Index(node.at, FLOAT, base, indices)

    def _assign(self, node: Expression, expected: Type) -> Node:
        at, target = node.at, self.expression(node.operands[0])
        self._warn_if_read_only(at, target)
        if at.text == "=":
            value = self.expression(node.operands[1], target.type)
            return typed.Assign(at, target.type, target, self.for_assignment(at, value, target.type))
        if node.form == "assign":
            mark, operand = at.text[:-1], self.expression(node.operands[1], target.type)
        else:
            mark, operand = at.text[0], literal(at, 1)
        before = Variable("", target.type)
        value = self.operate(at, mark, typed.Reference(target.at, target.type, before), operand)
        value = self.for_assignment(at, value, target.type)
        return typed.Assign(at, target.type, target, value, before, yields_before=node.form == "postfix")

    def _warn_if_read_only(self, at: Token, target: Node) -> None:
        while isinstance(target, typed.Field | typed.Index):
            target = target.base
        if isinstance(target, typed.Reference) and target.variable.is_read_only:
            self.report.warning(at, f"'{target.variable.name}' is written, but is not an output")

    # Operators

    def _unary(self, node: Expression, expected: Type) -> Node:
        return self.operate_on_one(node.at, self.expression(node.operands[0], expected))

    def operate_on_one(self, at: Token, operand: Node) -> Node:
        op, type = UNARY[at.text], operand.type
        if op == "add":
            return operand
        if op == "neg" and isinstance(operand, Constant) and type in SCALARS:
            return _fold(at, "*", operand, convert(literal(at, -1), type)) or Operation(at, type, op, [operand])
        if overloaded := self._overloaded(at, op, [operand]):
            return overloaded
        if op == "not":
            return compare_with_zero(operand, "eq")
        if op == "neg" and type == CLOSURE:
            return Operation(at, type, "mul", [operand, literal(at, -1.0)])
        if type == INT or (op == "neg" and is_numeric(type)):
            return Operation(at, type, op, [operand])
        raise Invalid(at, f"'{at.text}' does not apply to a '{type}'")

    def _binary(self, node: Expression, expected: Type) -> Node:
        left, right = self.expression(node.operands[0], expected), self.expression(node.operands[1], expected)
        return _fold(node.at, node.at.text, left, right) or self.operate(node.at, node.at.text, left, right)

    def operate(self, at: Token, mark: str, left: Node, right: Node) -> Node:
        op = BINARY[mark].instruction
        if op in ("and", "or"):
            return typed.Logic(at, INT, op == "and", compare_with_zero(left), compare_with_zero(right))
        if overloaded := self._overloaded(at, op, [left, right]):
            return overloaded
        type = binary_type(op, left.type, right.type)
        if type is None:
            hint = "; mod() and fmod() take floats" if op == "mod" else ""
            raise Invalid(at, f"'{mark}' does not apply to a '{left.type}' and a '{right.type}'{hint}")
        operands = [right, left] if right.type == CLOSURE != left.type else [left, right]
        if left.type != right.type:
            operands = [convert(each, FLOAT) if each.type == INT else each for each in operands]
        return Operation(at, type, op, operands)

    def _overloaded(self, at: Token, op: str, operands: list[Node]) -> Node | None:
        functions = self.scopes.find(f"__operator__{op}__")
        if isinstance(functions, list):
            for function in functions:
                if _fit([parameter.type for parameter in function.signature.parameters], operands):
                    return self.invoke(at, functions, [*operands], function.signature.result)
        return None

    def _ternary(self, node: Expression, expected: Type) -> Node:
        condition = self.condition(node.operands[0], INT)
        if_true, if_false = self.expression(node.operands[1], expected), self.expression(node.operands[2], expected)
        a, b = if_true.type, if_false.type
        if a.is_array or not (assignable(a, b) or assignable(b, a)):
            raise Invalid(node.at, f"'?' cannot choose between a '{a}' and a '{b}'")
        type = wider(a, b)
        return typed.Choice(node.at, type, condition, convert(if_true, type), convert(if_false, type))

    def _comma(self, node: Expression, expected: Type) -> Node:
        items = [self.expression(operand, expected) for operand in node.operands]
        return typed.Series(node.at, items[-1].type, items)

    # Constructors and initialiser lists

    def _cast(self, node: Expression, expected: Type) -> Node:
        type = Type(node.at.text)
        operand = self.expression(node.operands[0], type)
        if not (assignable(type, operand.type) or (type, operand.type) == (INT, FLOAT)):
            raise Invalid(node.at, f"cannot cast a '{operand.type}' to a '{type}'")
        return _retyped(node.at, operand, type)

    def _construct(self, at: Token, type: Type, operands: list[syntax.Node]) -> Node:
        expected = (
            type if type.is_triple and len(operands) == 1 else FLOAT if type.is_triple or type == FLOAT else UNKNOWN
        )
        return self.construct(
            at, type, [self.expression(each, FLOAT if is_list(each) else expected) for each in operands]
        )

    def construct(self, at: Token, type: Type, arguments: list[Node]) -> Node:
        if is_numeric(type) and _fit([FLOAT if type == INT else type], arguments):
            return _retyped(at, arguments[0], type)
        for pattern in _TRIPLE_CONSTRUCTORS if type.is_triple else _MATRIX_CONSTRUCTORS if type == MATRIX else ():
            if _fit(list(pattern), arguments):
                arguments = [*map(convert, arguments, pattern)]
                values = [each.values[0] for each in arguments if isinstance(each, Constant)]
                if len(values) == len(arguments) == 3:
                    return Constant(at, type, tuple(values))
                return Operation(at, type, type.base, arguments)
        raise Invalid(at, f"cannot make a '{type}' from ({', '.join(str(each.type) for each in arguments)})")

    def _list(self, node: Expression, type: Type, must_be_full: bool = False) -> Node:
        at, items = node.at, node.operands
        if not (type.is_array or type.base == "struct"):
            return self._construct(at, type, items) if items else zero(at, type)
        if type.length == UNSIZED:
            type = type.array(max(len(items), 1))
        fields = [] if type.is_array else list(self.structs[type.struct].values())
        wanted = type.length or len(fields)
        if len(items) > wanted or (must_be_full and len(items) < wanted):
            raise Invalid(at, f"a '{type}' takes {wanted} values, not {len(items)}")
        types = fields or [type.element] * len(items)
        values = [self._item(item, each, must_be_full, type) for item, each in zip(items, types, strict=False)]
        return typed.Aggregate(at, type, values)

    def _item(self, item: syntax.Node, type: Type, must_be_full: bool, whole: Type) -> Node:
        if type == UNKNOWN:
            raise Invalid(item.at)
        if isinstance(item, Expression) and is_list(item):
            return self._list(item, type, must_be_full)
        value = self.expression(item, type)
        if (type, value.type) == (INT, FLOAT) and (must_be_full or not whole.is_array):
            raise Invalid(item.at, f"a '{whole}' needs an int here, not a float")
        return self.for_assignment(item.at, value, type)

    # Calls

    def _call(self, node: Expression, expected: Type) -> Node:
        at, name = node.at, node.at.text
        if name in TYPE_NAMES:
            return self._construct(at, Type(name), node.operands)
        meaning = self.scopes.find(name)
        if isinstance(meaning, Type):
            if len(node.operands) != (wanted := len(self.structs[name])):
                raise Invalid(at, f"a '{meaning}' takes {wanted} values, not {len(node.operands)}")
            return self._list(node, meaning)
        if isinstance(meaning, Variable):
            raise Invalid(at, "" if meaning.type == UNKNOWN else f"'{name}' is a variable here, not a function")
        if meaning is None and name in self.enclosing:
            raise Invalid(at, f"'{name}' cannot call itself: OSL has no recursion")
        if meaning is None:
            raise Invalid(at, f"function '{name}' is not declared{self.scopes.suggest(name, (list, Type))}")
        return self.invoke(at, meaning, [self._argument(each, expected) for each in node.operands], expected)

    def _argument(self, node: syntax.Node, expected: Type) -> overloads.Argument:
        if not (isinstance(node, Expression) and is_list(node)):
            return self.expression(node, expected)

        def as_type(type: Type) -> Node | None:
            # Remembered, or lists nested in overloaded calls would be tried exponentially often.
            if (node, type) not in self._tried_lists:
                try:
                    self._tried_lists[node, type] = self._list(node, type, must_be_full=True)
                except Invalid:
                    self._tried_lists[node, type] = None
            return self._tried_lists[node, type]

        return as_type

    def invoke(
        self, at: Token, functions: list[typed.Function], given: list[overloads.Argument], expected: Type
    ) -> Node:
        function, arguments, _ = overloads.choose(at, functions, given, expected, self.report)
        return self.apply(at, function, arguments)

    def apply(self, at: Token, function: typed.Function, arguments: list[Node]) -> Node:
        name, result, parameters, _ = function.signature
        outputs = tuple(position for position, parameter in enumerate(parameters) if parameter.is_output)
        for position, parameter in enumerate(parameters):
            argument = arguments[position]
            if parameter.is_output:
                self._warn_if_read_only(argument.at, argument)
            if parameter.type.base != "any" and not stored_alike(parameter.type, argument.type):
                if parameter.is_output:
                    raise Invalid(
                        at, f"argument {position + 1} of '{name}' is an output, so must be a '{parameter.type}'"
                    )
                arguments[position] = convert(argument, parameter.type)
        if function.is_builtin:
            return builtin_call(at, function.signature, arguments, outputs, self.report)
        if function.body is None:
            message = f"'{name}' has no body yet: a function must be defined above its calls"
            if result != VOID:
                raise Invalid(at, message)
            self.report.warning(at, f"{message}, so this one does nothing")
            return typed.Series(at, VOID, arguments)
        body = function.body()
        if result != VOID and not body.has_return:
            raise Invalid(at, f"'{name}' should return a '{result}', but has no return statement")
        self.grow(at, body.size)
        return typed.Call(at, result, name, body, arguments, outputs)

    def grow(self, at: Token, inlined: int) -> None:
        self.size += inlined
        if self.size > MAX_INLINED_SIZE:
            raise self.report.fatal(at, f"with its calls inlined, this code has over {MAX_INLINED_SIZE} terms")


def _fit(types: list[Type], nodes: list[Node]) -> bool:
    return len(types) == len(nodes) and all(map(assignable, types, [node.type for node in nodes]))


def _retyped(at: Token, node: Node, type: Type) -> Node:
    """The node as exactly this type, where `convert` would leave one triple standing for another."""
    node = convert(node, type)
    if type.is_triple and (values := typed.literal_values(node)):
        return Constant(at, type, values)
    return node if node.type == type else Operation(at, type, "assign", [node])


def _fold(at: Token, mark: str, left: Node, right: Node) -> Constant | None:
    """Arithmetic on two literals of one type gives a literal, which can be a parameter's default or metadata."""
    if not (isinstance(left, Constant) and isinstance(right, Constant) and left.type == right.type):
        return None
    _, op, apply = BINARY[mark]
    if left.type == INT or (left.type == FLOAT and op in COMPARISONS):
        return literal(at, int32(apply(left.values[0], right.values[0])))
    if left.type == FLOAT and op in ARITHMETIC and not math.isnan(value := apply(left.values[0], right.values[0])):
        return literal(at, float32(value))
    return None
