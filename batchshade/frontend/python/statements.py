"""Check Python's statements, and infer the types of variables.

An assignment outside any `if` or loop gives a name a new variable, of any type. Within one, the name keeps its
variable, whose type widens to hold every value: after `total = 0`, a loop may add colours to it.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import SCALARS, UNKNOWN, compare_with_zero, literal
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.scopes import GLOBAL_NAMES
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Constant, Node, Operation, Reference, Series, Variable, reference
from batchshade.frontend.python.calls import Calls
from batchshade.frontend.python.expressions import Frame
from batchshade.frontend.python.values import ANY_TUPLE, fit, fitted, held_by, holding, joined
from batchshade.ir.shader import Kind
from batchshade.types import CLOSURE, INT, UNSIZED, VOID, Type


@dataclass
class Body(Frame):
    # By the place of a variable's first assignment. It outlives the attempt.
    widened: dict[tuple[int, int], Type] = field(default_factory=dict)
    # A variable has been widened since code was made for it, so the function must be checked again.
    is_stale: bool = False
    locals: list[Variable] = field(default_factory=list)
    inferred: set[Variable] = field(default_factory=set)
    # The variable whose type is the function's; and in a shader, its output.
    result: Variable | None = None
    is_shader: bool = False
    nesting: int = 0


class Statements(Calls):
    frame: Body

    def block(self, nodes: list[ast.stmt]) -> list[Node]:
        return [self._statement(node) for node in nodes]

    def _nested(self, at: Token, nodes: list[ast.stmt]) -> Node:
        self.frame.nesting += 1
        statements = self.block(nodes)
        self.frame.nesting -= 1
        return Series(at, VOID, statements)

    def _statement(self, node: ast.stmt) -> Node:
        at = self.at(node)
        nothing = Series(at, VOID, [])
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                return nothing
            case ast.Expr():
                return self.expression(node.value)
            case ast.Assign():
                value = self.expression(node.value, self._expected_by(node.targets[0]))
                if len(node.targets) == 1:
                    return self._assign(node.targets[0], value)
                return holding(value, lambda held: Series(at, VOID, [self._assign(t, held) for t in node.targets]))
            case ast.AugAssign():
                return self._update(at, node)
            case ast.AnnAssign(target=ast.Name() as name):
                return self._declare(name, node)
            case ast.If():
                test = self.condition(node.test)
                return typed.Choice(at, VOID, test, self._nested(at, node.body), self._nested(at, node.orelse))
            case ast.While(orelse=[]):
                test = self.condition(node.test)
                return typed.Loop(at, VOID, "while", nothing, test, nothing, self._nested(at, node.body))
            case ast.For(orelse=[]):
                return self._for(node)
            case ast.While() | ast.For():
                raise Invalid(at, "a shader cannot use 'else' after a loop")
            case ast.Break() | ast.Continue():
                return Operation(at, VOID, type(node).__name__.lower(), [])
            case ast.Return():
                return self._return(at, node.value)
            case ast.Assert():
                message = self.expression(node.msg) if node.msg else literal(at, ast.unparse(node.test))
                report = self.call(at, "error", [literal(at, "assertion failed: %s"), message])
                return typed.Choice(at, VOID, self.condition(node.test), nothing, report)
            case ast.Global():
                self.frame.variables |= {name: self.global_(at, name) for name in node.names}
                return nothing
        raise self.refusal(node)

    def global_(self, at: Token, name: str) -> Variable:
        if not isinstance(variable := GLOBAL_NAMES.get(name), Variable):
            raise Invalid(at, f"a shader cannot change the Python global '{name}'")
        return variable

    def _for(self, node: ast.For) -> Node:
        at, counter, start = self.at(node), Variable("", INT), list[Node]()
        index, items = reference(at, counter), self.items(node.iter, start)
        start.append(typed.Declare(at, VOID, counter, literal(at, 0)))
        self.frame.nesting += 1
        advance = self._assign(node.target, items.at_index(index), may_rebind=self.frame.nesting == 1)
        self.frame.nesting -= 1
        body = Series(at, VOID, [advance, self._nested(at, node.body)])
        step = typed.Assign(at, INT, index, self.binary(at, "+", index, literal(at, 1)))
        test = compare_with_zero(self.binary(at, "<", index, items.length))
        return typed.Loop(at, VOID, "for", Series(at, VOID, start), test, step, body)

    def _return(self, at: Token, node: ast.expr | None) -> Node:
        frame = self.frame
        if node is None or (isinstance(node, ast.Constant) and node.value is None):
            value: Node = Series(at, VOID, [])
        else:
            value = self.expression(node, self._declared_type(frame.result))
        if frame.is_shader:
            leave = Operation(at, VOID, "exit", [])
            if value.type == VOID:
                return Series(at, VOID, [value, leave])
            if frame.result is None:
                raise Invalid(at, "to return a value, a shader must say its type, as in '-> color'")
            return Series(at, VOID, [self._store(at, frame.result, value), leave])
        frame.result = frame.result or self._inferred(self.at(frame.definition.tree, "the result"), value)
        return typed.Return(at, VOID, self._widening_fit(frame.result, frame.result.type, value))

    def binary(self, at: Token, mark: str, left: Node, right: Node) -> Node:
        if mark == "+" and right.type == CLOSURE and isinstance(left, Reference) and left.type in SCALARS:
            self._widening_fit(left.variable, left.type, right)  # a sum of closures that started as 0
            left = reference(at, left.variable)
        return super().binary(at, mark, left, right)

    # Assignment

    def _declared_type(self, variable: Variable | None) -> Type:
        return variable.type if variable and variable not in self.frame.inferred else UNKNOWN

    def _expected_by(self, target: ast.expr) -> Type:
        if isinstance(target, ast.Name):
            return self._declared_type(self.frame.variables.get(target.id))
        return ANY_TUPLE if isinstance(target, ast.Tuple | ast.List) else UNKNOWN

    def _declare(self, name: ast.Name, node: ast.AnnAssign) -> Node:
        at = self.at(name, name.id)
        type = self.frame.definition.annotation(ast.unparse(node.annotation), at).type
        value = self.expression(node.value, type or UNKNOWN) if node.value else None
        if type and value:
            value = fit(value, type, f"'{name.id}'")
            type = type.array(value.type.length)
        earlier = self.frame.variables.get(name.id)
        if type and earlier and earlier.type != type and (self.frame.nesting or earlier not in self.frame.inferred):
            raise Invalid(at, f"'{name.id}' is already a '{earlier.type}'")
        if type and not (earlier and earlier.type == type):
            self._add_local(Variable(name.id, type, at=at))
        return self._assign(name, value) if value else Series(at, VOID, [])

    def _assign(self, target: ast.expr, value: Node, may_rebind: bool = False) -> Node:
        at = self.at(target)
        if isinstance(target, ast.Name):
            return self.assign_name(self.at(target, target.id), value, may_rebind)
        if isinstance(target, ast.Tuple | ast.List):
            count = self.length(at, value)
            if isinstance(count, Constant) and count.values != (len(target.elts),):
                raise Invalid(at, f"cannot unpack {count.values[0]} values into {len(target.elts)} names")

            def unpack(held: Node) -> Node:
                parts = [self.item(at, held, literal(at, position)) for position in range(len(target.elts))]
                return Series(
                    at, VOID, [self._assign(*pair, may_rebind) for pair in zip(target.elts, parts, strict=True)]
                )

            return holding(value, unpack)
        return self._assign_part(target, self.expression(target), value)

    def _update(self, at: Token, node: ast.AugAssign) -> Node:
        part = place = self.expression(node.target)
        start: list[Node] = []
        while isinstance(part, typed.Index):
            # The place is read and then written, but its indices are computed once.
            part.indices = [held_by(start, index) for index in part.indices]
            part = part.base
        value = self.binary(at, self.mark(node, node.op), place, self.operand(node.value))
        if isinstance(node.target, ast.Name):
            return self._assign(node.target, value)
        return Series(at, VOID, [*start, self._assign_part(node.target, place, value)])

    def _assign_part(self, target: ast.expr, place: Node, value: Node) -> Node:
        at, root = self.at(target), place
        while isinstance(root, typed.Index):
            root = root.base
        if not isinstance(root, Reference):
            raise Invalid(
                at, f"cannot assign to '{ast.unparse(target)}': only a variable, or a part of one, can change"
            )
        if place.type == root.type.element:
            return typed.Assign(at, place.type, place, self._widening_fit(root.variable, place.type, value))
        return typed.Assign(at, place.type, place, fit(value, place.type, "a component"))

    def assign_name(self, at: Token, value: Node, may_rebind: bool = False) -> Node:
        frame = self.frame
        variable = frame.variables.get(at.text)
        # A loop that never runs must leave its variable as it was.
        if variable is None or (
            variable in frame.inferred and (not frame.nesting or (may_rebind and variable.type != value.type))
        ):
            variable = self._add_local(self._inferred(at, value))
        return self._store(at, variable, value)

    def _store(self, at: Token, variable: Variable, value: Node) -> Node:
        value = self._widening_fit(variable, variable.type, value)
        return typed.Assign(at, variable.type, reference(at, variable), value)

    def _inferred(self, at: Token, value: Node) -> Variable:
        variable = Variable(at.text, self.frame.widened.get((at.line, at.column), value.type), Kind.LOCAL, at)
        self.frame.inferred.add(variable)
        return variable

    def _add_local(self, variable: Variable) -> Variable:
        assert variable.at
        if variable.type == VOID or variable.type.length == UNSIZED:
            lack = "a value" if variable.type == VOID else "a list whose length is known when the shader is compiled"
            raise Invalid(variable.at, f"'{variable.name}' needs {lack}")
        self.frame.variables[variable.name] = variable
        self.frame.locals.append(variable)
        return variable

    def _widening_fit(self, variable: Variable, type: Type, value: Node) -> Node:
        """`type` is that of the variable, or of its elements."""
        wider = None if fitted(value, type) else joined(type, value.type)
        if wider and wider != type and variable in self.frame.inferred and variable.at:
            variable.type = self.frame.widened[variable.at.line, variable.at.column] = wider.array(variable.type.length)
            self.frame.is_stale, type = True, wider
        return fit(value, type, variable.name if variable is self.frame.result else f"'{variable.name}'")
