"""Generate a checked shader's instructions, inlining every function.

An `into` argument offers storage that the node does not read. The node may leave its value there, or elsewhere.
"""

from __future__ import annotations

from batchshade.frontend.builder import Unbuildable
from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import zero
from batchshade.frontend.core.report import Report
from batchshade.frontend.core.storage import Place, Record, Storage, Value, leaves, symbol_of
from batchshade.frontend.core.typed import Node, Variable
from batchshade.ir.oso_values import zeros
from batchshade.ir.shader import Kind, Metadatum, Program, Symbol
from batchshade.types import CLOSURE, VOID, Type


def generate(shader: typed.Shader, report: Report) -> Program:
    generator = _Generator(shader.name, shader.structs, report)
    try:
        generator.shader(shader)
    except Unbuildable as limit:
        raise report.fatal(generator.at, str(limit)) from None
    return generator.builder.finish(shader.name.text, shader.kind, shader.metadata)


class _Generator(Storage):
    def shader(self, shader: typed.Shader) -> None:
        # With no recursion, one table serves all calls: a function's names are simply bound again.
        self._bound: dict[Variable, Value] = {}
        self._results: list[Value | None] = []
        for parameter in shader.parameters:
            variable = parameter.variable
            self.move_to(parameter.at)
            self._bound[variable] = self.allocate(variable.name, variable.kind, variable.type)
        for parameter in shader.parameters:
            assert parameter.initialiser
            self._default(self._bound[parameter.variable], parameter.initialiser, parameter.metadata)
        for statement in shader.statements:
            self._run(statement)

    def _default(self, parameter: Value, value: Node, metadata: tuple[Metadatum, ...]) -> None:
        """Each field of a struct is a parameter of its own, which may be given a value while the others are not."""
        symbol_of(parameter).metadata = metadata
        if isinstance(parameter, Record):
            for field, part in zip(parameter.fields.values(), self._fields_of(value), strict=True):
                self._default(field, part, metadata)
        elif (values := typed.literal_values(value)) is not None:
            parameter.values = values
        elif not _is_null(value):
            if parameter.type.base != "closure":
                parameter.values = zeros(value.type, max(value.type.size, parameter.type.size))
            self.initialising = parameter
            with self.builder.initialiser(parameter):
                self._evaluate_into(value, parameter)
            self.initialising = None

    def _fields_of(self, value: Node) -> list[Node]:
        at, length = value.at, value.type.length
        types = {name: type.array(type.length or length) for name, type in self.structs[value.type.struct].items()}
        if not isinstance(value, typed.Aggregate):
            return [typed.Field(at, type, value, name) for name, type in types.items()]
        if not length:
            return value.items + [zero(at, type) for type in [*types.values()][len(value.items) :]]
        rows = [self._fields_of(item) for item in value.items]
        return [typed.Aggregate(at, type, [row[column] for row in rows]) for column, type in enumerate(types.values())]

    # Statements

    def _run(self, node: Node) -> None:
        """Generate a statement, or an expression whose value is not wanted."""
        match node:
            case typed.Series():
                for item in node.items:
                    self._run(item)
            case typed.Declare():
                self.move_to(node.at)
                storage = self._bound[node.variable] = self._new_variable(node.variable)
                if node.initialiser:
                    self._evaluate_into(node.initialiser, storage)
            case typed.Alias():
                self._bound[node.variable] = self._evaluate(node.other)
            case typed.Include():
                stand_ins = {symbol: self._symbol(value) for symbol, value in node.stand_ins.items()}
                self.move_to(node.at)
                self.builder.include(node.program, node.sections, stand_ins)
            case typed.Assign():
                self._assign(node, keeps_before=False)
            case typed.Choice():
                self._choice(node, None)
            case typed.Operation():
                self._operation(node, self._result(node.type, None))
            case typed.Call():
                self._call(node, self._result(node.type, None))
            case typed.Loop():
                self._loop(node)
            case typed.Return():
                self._set_result(node)
                self.move_to(node.at)
                self.emit("return", ())
            case _:
                self._evaluate(node)

    def _new_variable(self, variable: Variable) -> Value:
        if variable.kind is Kind.GLOBAL:
            return self.builder.global_(variable.name)
        return self.allocate(self.builder.unique_name(variable.name), Kind.LOCAL, variable.type)

    def _loop(self, node: typed.Loop) -> None:
        self.move_to(node.at)
        with self.builder.loop(node.op) as loop:
            self._run(node.start)
            loop.next_part()
            loop.repeat_while(self._symbol(node.condition))
            self._run(node.body)
            loop.next_part()
            self._run(node.step)

    def _choice(self, node: typed.Choice, result: Value | None) -> None:
        condition = self._symbol(node.condition)
        self.move_to(node.at)
        with self.builder.branch(condition) as branch:
            self._evaluate_into(node.if_true, result)
            branch.next_part()
            self._evaluate_into(node.if_false, result)

    def _set_result(self, node: typed.Return) -> None:
        if node.value:
            self._evaluate_into(node.value, self._results[-1])

    # Expressions

    def _result(self, type: Type, into: Value | None) -> Value | None:
        return None if type == VOID else into or self.temp(type)

    def _symbol(self, node: Node) -> Symbol:
        return symbol_of(self._evaluate(node))

    def _evaluate_into(self, node: Node, into: Value | None) -> None:
        if into is None:
            self._run(node)
        elif (value := self._evaluate(node, into)) is not into:
            self.move_to(node.at)
            self.store(Place(into), value)

    def _evaluate(self, node: Node, into: Value | None = None) -> Value:
        match node:
            case typed.Reference():
                if node.variable not in self._bound:
                    self._bound[node.variable] = self._new_variable(node.variable)
                return self._bound[node.variable]
            case typed.Constant():
                return self.builder.constant(node.type, node.values)
            case typed.Field() | typed.Index():
                place = self._place(node)
                self.move_to(node.at)
                return self.load(place, into)
            case typed.Assign():
                return self._assign(node, node.yields_before)
            case typed.Series():
                for item in node.items[:-1]:
                    self._run(item)
                return self._evaluate(node.items[-1], into)
        result = into or self.temp(node.type)
        match node:
            case typed.Operation():
                self._operation(node, result)
            case typed.Call():
                self._call(node, result)
            case typed.Choice():
                self._choice(node, result)
            case typed.Logic():
                self._logic(node, symbol_of(result))
            case typed.Aggregate():
                self._aggregate(node, result)
        return result

    def _place(self, node: Node) -> Place:
        if isinstance(node, typed.Field):
            record, element, _ = self._place(node.base)
            assert isinstance(record, Record)
            return Place(record.fields[node.name], element)
        if isinstance(node, typed.Index):
            value, element, _ = self._place(node.base)
            indices = [self._symbol(index) for index in node.indices]
            return Place(value, indices[0]) if node.base.type.is_array else Place(value, element, tuple(indices))
        return Place(self._evaluate(node))

    def _assign(self, node: typed.Assign, keeps_before: bool) -> Value:
        # As in oslc, the right side of a plain assignment runs before the indices on its left.
        place = self._place(node.target) if node.before or _is_named(node.target) else None
        before = None
        if place and node.before:
            self.move_to(node.at)
            before = self._bound[node.before] = self.load(place)
            if keeps_before and place.is_whole:
                before = self.temp(node.type)
                self.store(Place(before), place.value)
        # The value may read its target, which is safe only if one last instruction computes it.
        is_direct = isinstance(node.value, typed.Operation | typed.Index) and not node.type.struct
        value = self._evaluate(node.value, place.value if place and place.is_whole and is_direct else None)
        place = place or self._place(node.target)
        self.move_to(node.at)
        self.store(place, value)
        if before and keeps_before:
            return before
        return place.value if place.is_whole else value

    def _logic(self, node: typed.Logic, result: Symbol) -> None:
        self._evaluate_into(node.left, result)
        self.move_to(node.at)
        with self.builder.branch(result) as branch:
            if node.is_and:
                self._evaluate_into(node.right, result)
            branch.next_part()
            if not node.is_and:
                self._evaluate_into(node.right, result)

    def _aggregate(self, node: typed.Aggregate, result: Value) -> None:
        if isinstance(result, Record) and not node.type.is_array:
            for item, field in zip(self._fields_of(node), result.fields.values(), strict=True):
                self._evaluate_into(item, field)
        elif (values := typed.literal_values(node)) is not None:
            self.move_to(node.at)
            self.store(Place(result), self.builder.constant(node.type, values))
        else:
            self.move_to(node.at)
            self.builder.expect(len(node.items))
            for position, item in enumerate(node.items):
                value = self._evaluate(item)
                self.move_to(item.at)
                self.store(Place(result, self.builder.literal(position)), value)

    # Calls

    def _arguments(self, nodes: list[Node], outputs: tuple[int, ...]) -> tuple[list[Value], list[tuple[Place, Value]]]:
        """The arguments' storage, and the copies of elements and components to store back after the call."""
        values, copies = [], []
        for position, node in enumerate(nodes):
            if position in outputs:
                place = self._place(node)
                self.move_to(node.at)
                values.append(self.load(place))
                copies.append((place, values[-1]))
            else:
                values.append(self._evaluate(node))
        return values, copies

    def _operation(self, node: typed.Operation, result: Value | None) -> None:
        values, copies = self._arguments(node.operands, node.outputs)
        args = [each if isinstance(each, Symbol) else _stand_in(each) for each in ([result] if result else []) + values]
        access = ["w" if position in node.outputs else "r" for position in range(len(values))]
        self.move_to(node.at)
        self.emit(node.op, args, "w" * bool(result) + "".join(access))
        for place, value in copies:
            self.store(place, value)

    def _call(self, node: typed.Call, result: Value | None) -> None:
        values, copies = self._arguments(node.arguments, node.outputs)
        self._bound.update(zip(node.body.parameters, values, strict=True))
        self.move_to(node.at)
        self._results.append(result)
        self.calls.append(node.at)
        with self.builder.function(node.name):
            for statement in node.body.statements:
                if isinstance(statement, typed.Return):
                    self._set_result(statement)
                    break
                self._run(statement)
        self.calls.pop()
        self._results.pop()
        self.move_to(node.at)
        for place, value in copies:
            self.store(place, value)


def _stand_in(record: Record) -> Symbol:
    """What an instruction is given for a struct: its own symbol, or for an array, a field of the same length."""
    return next(leaves(record)) if record.symbol.type.is_array else record.symbol


def _is_named(node: Node) -> bool:
    while isinstance(node, typed.Field):
        node = node.base
    return isinstance(node, typed.Reference)


def _is_null(node: Node) -> bool:
    """Whether it is the null closure, or an array of it: a closure parameter's default needs no code to be that."""
    if isinstance(node, typed.Aggregate):
        return all(map(_is_null, node.items))
    return isinstance(node, typed.Operation) and (node.op, node.type) == ("assign", CLOSURE)
