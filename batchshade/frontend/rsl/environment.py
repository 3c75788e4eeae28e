"""RSL's global variables, and what each becomes in a compiled shader: OSL's global, a parameter or a local."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import convert, literal
from batchshade.frontend.core.report import Report
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Node, Variable, reference
from batchshade.frontend.rsl.details import Details
from batchshade.frontend.rsl.lights import Light
from batchshade.ir.network import Instance
from batchshade.ir.shader import Kind, Metadatum
from batchshade.support.forks import cached_property
from batchshade.types import COLOR, FLOAT, GLOBALS, INT, POINT, VECTOR, VOID, Type

INTERPOLATED = (Metadatum("interpolated", INT, (1,)),)

# These are parameters. A default is a number or another global.
INPUTS: dict[str, float | str] = {"Cs": 1.0, "Os": 1.0, "s": "u", "t": "v"}
_OUTPUTS: dict[str, dict[str, float | str]] = {
    "surface": {"Ci": 0.0, "Oi": "Os"},
    "volume": {"Ci": 0.0, "Oi": 1.0},
    "light": {"Cl": 0.0, "Ol": 1.0, "L": 0.0},
    "displacement": {},
}
# The names of the last two cannot clash with a shader's: the light being looped over, and the calls of random().
LIGHT, DRAWS = "___light", "___draws"
_TYPES = GLOBALS | dict.fromkeys(("Cs", "Os", "Ci", "Oi", "Cl", "Ol"), COLOR)
_TYPES |= {"s": FLOAT, "t": FLOAT, "L": VECTOR, "E": POINT, LIGHT: FLOAT, DRAWS: FLOAT}
_UNIFORM = ("time", "dtime", "E", LIGHT, DRAWS)


class Message(NamedTuple):
    """Where a light loop leaves a parameter of the present light, for `lightsource`."""

    is_there: Variable
    value: Variable


class Environment:
    """What the checkers of a shader and of the library functions that it calls have in common."""

    def __init__(self, report: Report, lights: Callable[[], Sequence[Instance]]) -> None:
        self.report, self.details = report, Details(report)
        self.globals = {
            name: Variable(name.lstrip("_"), type, Kind.GLOBAL if GLOBALS.get(name) == type else Kind.LOCAL)
            for name, type in _TYPES.items()
        }
        # What the parameters' defaults see of the inputs. The body has a copy of each one that it changes.
        self.inputs = {name: Variable(name, _TYPES[name], Kind.PARAM) for name in INPUTS}
        self.details.varying |= {each for name, each in self.globals.items() if name not in _UNIFORM}
        self.used: set[Variable] = set()
        self.written: set[Variable] = set()
        # What is asked for, by the variable that counts a loop's lights, then by the parameter's name and type.
        self.messages = defaultdict[Variable, dict[tuple[str, Type], Message]](dict)
        self.kind = self.name = ""
        self.has_direction = False
        self._lights = lights

    @cached_property
    def lights(self) -> list[Light]:
        return [Light(instance) for instance in self._lights()]

    def use(self, at: Token, name: str) -> typed.Reference:
        self.used.add(self.globals[name])
        return reference(at, self.globals[name])

    def inside(self, at: Token, variable: Variable, parameter: Variable) -> Node:
        """The statement that gives the body its own view of an input."""
        if variable in self.written:
            return typed.Declare(at, VOID, variable, reference(at, parameter))
        return typed.Alias(at, VOID, variable, reference(at, parameter))

    def interface(self, at: Token, declared: list[typed.Declare]) -> tuple[list[typed.Declare], list[Node]]:
        """All of the parameters, and the statements that must start the shader."""
        taken = {each.variable.name for each in declared}
        before, after, start = [], [], list[Node]()
        outputs = self._outputs(declared)
        for name, variable in self.globals.items():
            default = INPUTS.get(name) or _OUTPUTS[self.kind].get(name, 0.0)
            is_used = variable in self.used or self.inputs.get(name) in self.used
            if variable.kind is Kind.GLOBAL:
                continue
            if name in outputs and name not in taken:
                variable.kind = Kind.OUTPUT
                value = self._default(at, variable, 1.0 if default in taken else default)
                after.append(typed.Declare(at, VOID, variable, value, INTERPOLATED * (self.kind == "volume")))
            elif (
                name in INPUTS and name not in taken and (is_used or (self.kind == "surface" and name in ("Cs", "Os")))
            ):
                before.append(
                    typed.Declare(at, VOID, self.inputs[name], self._default(at, variable, default), INTERPOLATED)
                )
                start.append(self.inside(at, variable, self.inputs[name]))
            elif name == "E" and is_used:
                eye = typed.Operation(at, POINT, "sub", [self.use(at, "P"), self.use(at, "I")])
                start.append(typed.Declare(at, VOID, variable, eye))
            elif is_used:
                start.append(typed.Declare(at, VOID, variable, self._default(at, variable, default)))
        return [*before, *declared, *after], start

    def _outputs(self, declared: list[typed.Declare]) -> list[str]:
        names = list(_OUTPUTS[self.kind])
        if self.kind == "light":
            return names if self.has_direction else names[:-1]
        # A layer that only computes a pattern must leave the name Ci to the surface that it feeds.
        is_pattern = any(each.variable.kind is Kind.OUTPUT for each in declared)
        return [] if is_pattern and self.written.isdisjoint(map(self.globals.get, names)) else names

    def _default(self, at: Token, variable: Variable, default: float | str) -> Node:
        if isinstance(default, str):
            return reference(at, self.inputs.get(default) or self.globals[default])
        return convert(literal(at, default), variable.type)
