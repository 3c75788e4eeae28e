"""A light shader, as the code that a surface runs in its light loops."""

from __future__ import annotations

from batchshade.errors import InputError
from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import literal
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Constant, Node, Variable, reference
from batchshade.ir.network import Instance
from batchshade.ir.shader import Kind, Program, Symbol
from batchshade.types import POINT, STRING, VOID


def check_light(instance: Instance) -> None:
    program = instance.program
    for name in ("Cl", "Ol", "L"):
        symbol = program.parameters.get(name)
        if (symbol is None and name == "Cl") or (symbol and not symbol.type.is_triple):
            raise InputError(f"'{program.name}' is not a light: it needs an output '{name}' of three components")
    if any(setting.interactive for setting in instance.settings.values()):
        raise InputError(f"light '{instance.name}' is compiled into the surface, so its values cannot be Interactive")
    if _exits_from_a_function(program):
        raise InputError(f"light '{program.name}' cannot call exit() inside a function")


def _exits_from_a_function(program: Program) -> bool:
    end = 0
    for position, instruction in enumerate(program.code):
        if instruction.op == "functioncall":
            end = max(end, instruction.jumps[0])
        elif instruction.op == "exit" and position < end:
            return True
    return False


class Light:
    """Any shader with an output `Cl` will do. It is ambient unless it has an output `L` too."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self.parameters = {
            name: Variable(f"{instance.program.name}_{name}", instance.type_of(symbol))
            for name, symbol in instance.program.parameters.items()
            if not symbol.fields
        }
        self.is_ambient = "L" not in self.parameters
        self.size = len(instance.program.code) + len(self.parameters)

    def run(self, at: Token, position: Node) -> Node:
        """Leaves its results in `parameters`."""
        program, statements, sections = self._instance.program, list[Node](), []
        stand_ins: dict[Symbol, Node] = {}
        for name, variable in self.parameters.items():
            symbol, given = program.parameters[name], self._instance.setting(program.parameters[name]).values
            stand_ins[symbol] = target = reference(at, variable)
            if values := given or symbol.values:
                statements.append(typed.Assign(at, variable.type, target, Constant(at, variable.type, values)))
            if symbol.init and not given:
                sections.append(symbol.init)
        for symbol in program.symbols:
            # The light stands at the world's origin, whatever the "shader" space of the surface that it lights.
            if symbol.kind is Kind.CONST and (symbol.type, symbol.values) == (STRING, ("shader",)):
                stand_ins[symbol] = literal(at, "world")
            elif symbol.kind is Kind.GLOBAL and symbol.name == "P":
                stand_ins[symbol] = typed.Operation(at, POINT, "point", [literal(at, "world"), *[literal(at, 0.0)] * 3])
            elif symbol.kind is Kind.GLOBAL and symbol.name == "Ps":
                stand_ins[symbol] = position
        return typed.Series(
            at, VOID, [*statements, typed.Include(at, VOID, program, [*sections, program.main], stand_ins)]
        )
