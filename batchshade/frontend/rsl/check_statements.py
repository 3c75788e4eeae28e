"""Loops, with `break` and `continue` over several levels, and the statements that shine and gather light."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import UNKNOWN, compare_with_zero, literal
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Choice, Constant, Node, Operation, Series, Variable, reference
from batchshade.frontend.osl import syntax
from batchshade.frontend.osl.check import Frame
from batchshade.frontend.rsl.check_calls import Calls
from batchshade.frontend.rsl.environment import LIGHT
from batchshade.frontend.rsl.lights import Light
from batchshade.frontend.rsl.syntax import LightBlock
from batchshade.types import FLOAT, INT, POINT, STRING, VECTOR, VOID, Type

_CONE = (VECTOR, FLOAT)


@dataclass
class Loop:
    has_jump: bool = False
    # For "break" and "continue": true when an inner loop has been left in order to do that to this one.
    pending: dict[str, Variable] = field(default_factory=dict)


@dataclass
class Routine(Frame):
    open_loops: list[Loop] = field(default_factory=list)
    returned: list[Node] = field(default_factory=list)


def block(at: Token, *statements: Node) -> Node:
    return Series(at, VOID, [*statements])


def only_if(condition: Node, statement: Node) -> Node:
    return Choice(condition.at, VOID, compare_with_zero(condition), statement, block(condition.at))


def store(target: Node, value: Node) -> Node:
    return typed.Assign(target.at, target.type, target, value)


class Statements(Calls):
    _frame: Routine

    def statement(self, node: syntax.Node, expected: Type = UNKNOWN) -> Node:
        at = node.at
        if isinstance(node, syntax.If):
            condition = self._test(node.condition)
            varies = self.details.varies(condition)
            self.details.varying_conditionals += varies
            arms = self._scoped(node.if_true), self._scoped(node.if_false) if node.if_false else block(at)
            self.details.varying_conditionals -= varies
            return Choice(at, VOID, condition, *arms)
        if not isinstance(node, LightBlock):
            return super().statement(node)
        try:
            return self._looping(at, lambda: self._illuminance(node)) if at.text == "illuminance" else self._shine(node)
        except Invalid as fault:
            self.report.invalid(fault)
            return block(at)

    def _scoped(self, node: syntax.Node) -> Node:
        with self.scopes.inner():
            return self.statement(node)

    # Loops

    def _loop(self, node: syntax.Loop) -> Node:
        # A uniform counter is usual in a loop under a varying condition, and harmless.
        conditionals, self.details.varying_conditionals = self.details.varying_conditionals, 0
        loop = self._looping(node.at, lambda: Calls._loop(self, node))
        self.details.varying_conditionals = conditionals
        return loop

    def _looping(self, at: Token, check: Callable[[], Node]) -> Node:
        loops = self._frame.open_loops
        loops.append(own := Loop())
        try:
            statement = check()
        finally:
            loops.pop()
        before = [typed.Declare(at, VOID, flag, literal(at, 0)) for flag in own.pending.values()]
        after = [
            only_if(
                reference(at, flag), block(at, store(reference(at, flag), literal(at, 0)), Operation(at, VOID, op, []))
            )
            for op, flag in (loops[-1].pending.items() if loops else ())
        ]
        return block(at, *before, statement, *after)

    def _jump(self, node: syntax.Jump) -> Node:
        at, loops = node.at, self._frame.open_loops
        if at.text == "return":
            if node.value and not self.enclosing:
                raise Invalid(at, "a shader cannot return a value")
            leave = super()._jump(node)
            if isinstance(leave, typed.Return) and leave.value:
                self._frame.returned.append(leave.value)
            return leave
        count = self.expression(node.value) if node.value else literal(at, 1)
        if not (isinstance(count, Constant) and count.values[0] in range(1, len(loops) + 1)):
            raise Invalid(
                at, f"'{at.text}' needs a constant number of loops around it, and here there are {len(loops)}"
            )
        left, flags = loops[-int(count.values[0]) :], []
        for loop in left:
            loop.has_jump = True
            if loop is not left[-1]:
                flag = loop.pending.setdefault(at.text if loop is left[0] else "break", Variable("", INT))
                flags.append(store(reference(at, flag), literal(at, 1)))
        return block(at, *flags, Operation(at, VOID, "break" if flags else at.text, []))

    # Light

    def _arguments(self, node: LightBlock, forms: list[tuple[Type, ...]]) -> tuple[list[Node], list[Node]]:
        """The statements that compute the arguments once, and the variables that then hold them."""
        types = next((form for form in forms if len(form) == len(node.arguments)), None)
        if types is None:
            listed = " or ".join(f"({', '.join(map(str, form))})" for form in forms)
            raise Invalid(node.at, f"{node.at.text} takes {listed}")
        start, held = list[Node](), list[Node]()
        for argument, type in zip(node.arguments, types, strict=True):
            value, variable = (
                self.for_assignment(argument.at, self.expression(argument, type), type),
                Variable("", type),
            )
            start.append(typed.Declare(node.at, VOID, variable, value))
            held.append(reference(node.at, variable))
        return start, held

    def _shine(self, node: LightBlock) -> Node:
        at, use = node.at, self.environment.use
        if self.environment.kind != "light" and not self.enclosing:
            raise Invalid(at, f"{at.text} belongs in a light shader")
        self.environment.has_direction = True
        start, given = self._arguments(node, [(), _CONE] if at.text == "solar" else [(POINT,), (POINT, *_CONE)])
        if at.text == "illuminate":
            direction = self.operate(at, "-", use(at, "Ps"), given[0])
        else:
            direction = given[0] if given else self.operate(at, "*", use(at, "N"), literal(at, -1.0))
        body = self._scoped(node.body)
        if len(given) == 3:
            body = only_if(self.call_library(at, "_within_cone", [use(at, "L"), *given[1:]]), body)
        return block(at, *start, store(use(at, "L"), direction), body)

    def _illuminance(self, node: LightBlock) -> Node:
        """With no arguments, which only our library may give, it loops over the ambient lights."""
        at = node.at
        if self.environment.kind == "light" and not self.enclosing:
            raise Invalid(at, "illuminance cannot be used in a light shader")
        forms = [(*category, POINT, *cone) for category in ((), (STRING,)) for cone in ((), _CONE)]
        start, given = self._arguments(node, forms + [()] * at.source.is_bundled)
        category = given.pop(0) if len(given) in (2, 4) else None
        position = given[0] if given else self.environment.use(at, "P")
        size, body = self.size, self._scoped(node.body)
        if given[1:]:
            body = only_if(self.call_library(at, "_within_cone", [self.light_variable(at, "L"), *given[1:]]), body)
        lights = [(n, light) for n, light in enumerate(self.environment.lights, 1) if light.is_ambient != bool(given)]
        self.grow(at, (self.size - size) * max(len(lights) - 1, 0) + sum(light.size for _, light in lights))
        current = self.light_variable(at, LIGHT)
        turns = [(float(number), self._receive(at, light, position, category)) for number, light in lights]
        is_lit, stop = reference(at, Variable("", FLOAT)), store(current, literal(at, 0.0))
        if not self._frame.open_loops[-1].has_jump:
            # Unrolled, so that each light's constants fold into its own copy of the body.
            each = [block(at, store(current, literal(at, n)), only_if(receive, body)) for n, receive in turns]
            return block(at, *start, *each, stop)
        pick = [
            only_if(self.operate(at, "==", current, literal(at, n)), store(is_lit, receive)) for n, receive in turns
        ]
        test = self.operate(at, "<=", current, literal(at, float(len(self.environment.lights))))
        step = store(current, self.operate(at, "+", current, literal(at, 1.0)))
        turn = block(at, store(is_lit, literal(at, 0.0)), *pick, only_if(is_lit, body))
        return block(at, *start, typed.Loop(at, VOID, "for", store(current, literal(at, 1.0)), test, step, turn), stop)

    def _receive(self, at: Token, light: Light, position: Node, category: Node | None) -> Node:
        """Runs the light and sets L, Cl, Ol and the messages. Its value says whether the light is of the category."""
        results = {name: reference(at, variable) for name, variable in light.parameters.items()}
        values: dict[str, Node] = {
            name: results.get(name) or literal(at, float(name == "Ol")) for name in ("L", "Cl", "Ol")
        }
        values["L"] = self.operate(at, "*", values["L"], literal(at, -1.0))
        stores = [store(self.light_variable(at, name), value) for name, value in values.items()]
        for (name, type), message in self.environment.messages[self.light_variable(at, LIGHT).variable].items():
            is_there = name in results and results[name].type == type
            stores.append(store(reference(at, message.is_there), literal(at, float(is_there))))
            if is_there:
                stores.append(store(reference(at, message.value), results[name]))
        matches: Node = literal(at, 1.0)
        if category:
            matches = self.call_library(at, "_in_category", [results.get("__category") or literal(at, ""), category])
        return Series(at, FLOAT, [light.run(at, position), *stores, matches])
