"""Calls, and the functions of the library that take any number or any type of arguments."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable
from functools import reduce

from batchshade.errors import did_you_mean
from batchshade.frontend.core import typed
from batchshade.frontend.core.conversions import convert, literal
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.tokens import Token
from batchshade.frontend.core.typed import Constant, Function, Node, Series, Variable, reference
from batchshade.frontend.osl.check_builtins import conversions_in
from batchshade.frontend.osl.syntax import Expression
from batchshade.frontend.rsl.check_expressions import CHANNEL, Expressions, function_key
from batchshade.frontend.rsl.closures import SCATTERS
from batchshade.frontend.rsl.details import variable_of
from batchshade.frontend.rsl.environment import LIGHT, Message
from batchshade.support.forks import cached_property
from batchshade.types import CLOSURE, COLOR, FLOAT, INT, STRING, VECTOR, VOID, Type

# These are the same in both languages.
_OF_OSL = (
    *("radians", "degrees", "sin", "asin", "cos", "acos", "tan", "atan", "pow", "exp", "sqrt", "inversesqrt", "log"),
    *("mod", "abs", "sign", "clamp", "mix", "floor", "ceil", "round", "step", "smoothstep", "noise", "pnoise"),
    *("cellnoise", "length", "normalize", "distance", "rotate", "area", "faceforward", "reflect", "refract"),
    "determinant",
)
_EXTENSIONS = re.compile(
    r"bake|bake3d|texture3d|occlusion|indirectdiffuse|transmission|visibility|rayinfo|rayhittest|raylevel|fulltrace"
    r"|isshadowray|caustic|photonmap|subsurface|gridpattern|specularstd|wnoise|bump"
)
_LOOKUPS = ("texture", "environment", "shadow")
_LOOKUP_OPTIONS = {"fill", *(axis + name for axis in ("", "s", "t") for name in ("blur", "width"))}
_SHADOW_OPTIONS = {"bias": 0.01, "blur": 0.0, "width": 1.0, "samples": 16.0}

_Special = Callable[[Token, list[Node], Type], Node]


class Calls(Expressions):
    @cached_property
    def _specials(self) -> dict[str, _Special]:
        return {
            **dict.fromkeys(("min", "max", "concat"), self._folded),
            **dict.fromkeys(("printf", "format"), self._formatted),
            **dict.fromkeys(("texture", "environment"), self._lookup),
            **dict.fromkeys(("attribute", "option", "rendererinfo"), self._query),
            **dict.fromkeys(("surface", "atmosphere", "incident", "opposite", "displacement"), self._query),
            "lightsource": self._lightsource,
            "shadow": self._shadow,
            "filterstep": self._filterstep,
            "spline": self._spline,
            "random": self._random,
            "shadername": self._shadername,
            "arraylength": lambda at, arguments, _: convert(self.call_osl(at, at.text, arguments), FLOAT),
            "_scatters": self._scatters,
        }

    def _call(self, node: Expression, expected: Type) -> Node:
        at, name = node.at, node.at.text
        expected = expected if expected.is_triple else FLOAT
        meanings = [scope.get(function_key(name)) for scope in reversed(self.scopes.stack)]
        own = [function for meaning in meanings if isinstance(meaning, list) for function in meaning]
        is_visible = at.source.is_bundled or not name.startswith("_")
        functions = own + self.library.get(name, []) * is_visible
        if name in _OF_OSL or (at.source.is_bundled and name.startswith("osl_")):
            functions += self.osl_functions(name.removeprefix("osl_"))
        special = self._specials.get(name) if is_visible else None
        if not (functions or special):
            raise Invalid(at, self._unknown(name))
        hints = _hints(functions, len(node.operands))
        if name == "mix":
            hints[:2] = [expected] * 2
        elif name in _LOOKUPS and hints and node.operands[0].at.text == "[":
            hints[0] = CHANNEL
        arguments = [self.expression(each, hint) for each, hint in zip(node.operands, hints, strict=False)]
        if not name.startswith("osl_"):
            arguments = [convert(each, FLOAT) if each.type == INT else each for each in arguments]
        try:
            if functions:
                return self.call(at, functions, arguments, expected)
        except Invalid:
            if not special:
                raise
        assert special
        return special(at, arguments, expected)

    def _unknown(self, name: str) -> str:
        if name in self.enclosing:
            return f"'{name}' cannot call itself: RSL has no recursion"
        if _EXTENSIONS.fullmatch(name):
            return f"'{name}' is not in RISpec 3.2: it is an extension of some renderers"
        known = [each for each in (*self.library, *self._specials, *_OF_OSL) if not each.startswith("_")]
        known += [key.removesuffix("()") for scope in self.scopes.stack for key in scope if key.endswith("()")]
        return f"function '{name}' is not declared{did_you_mean(name, known)}"

    def _folded(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        if not arguments:
            raise Invalid(at, f"{at.text}() needs arguments")
        return reduce(lambda a, b: self.call_osl(at, at.text, [a, b], expected), arguments)

    def _formatted(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        if arguments and isinstance(format := arguments[0], Constant):
            for position, conversion in enumerate(conversions_in(str(format.values[0]))[: len(arguments) - 1], 1):
                if conversion[-1] in "dixXo":
                    arguments[position] = self.whole_number(arguments[position])
        return self.call_osl(at, at.text, arguments)

    def _spline(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        has_basis = bool(arguments) and arguments[0].type == STRING
        basis = self.call_library(at, "_basis", [arguments.pop(0)]) if has_basis else literal(at, "catmull-rom")
        knots = arguments[1:]
        if not (len(knots) == 1 and knots[0].type.is_array):
            if len(knots) < 4:
                raise Invalid(at, "spline() needs a value, and an array or at least four knots")
            type = next((each.type for each in knots if each.type.is_triple), FLOAT)
            items = [self.for_assignment(each.at, each, type) for each in knots]
            knots = [typed.Aggregate(at, type.array(len(items)), items)]
        return self.call_osl(at, "spline", [basis, arguments[0], *knots], expected)

    def _random(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        if arguments:
            raise Invalid(at, "random() takes no arguments")
        seed = self.call_library(at, "_uniform_seed" if self.wants_uniform else "_varying_seed", [])
        return self.call_osl(at, "hashnoise", [seed], expected)

    # Textures

    def _lookup(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        name, channel, where, options = _lookup_parts(at, arguments)
        if at.text == "texture" and not where:
            where = [self.environment.use(at, "s"), self.environment.use(at, "t")]
        if at.text == "texture" and len(where) == 8:
            where = self._quadrilateral(at, where[::2], where[1::2])
        elif at.text == "environment" and len(where) == 4:
            where = self._quadrilateral(at, where)
        if at.text == "environment":
            where = [self.call_library(at, "_pole_along_y", [each]) if each.type.is_triple else each for each in where]
        self._report_unused(at, options, _LOOKUP_OPTIONS)
        pairs = [part for key, value in options.items() if key in _LOOKUP_OPTIONS for part in (literal(at, key), value)]
        pairs += [literal(at, "firstchannel"), channel] if channel else []
        return self.call_osl(at, at.text, [name, *where, *pairs], expected)

    def _report_unused(self, at: Token, options: Iterable[str], used: Container[str]) -> None:
        for name in options:
            if name not in used:
                self.report.warning(at, f'the option "{name}" of {at.text}() has no effect here')

    def _quadrilateral(self, at: Token, *axes: list[Node]) -> list[Node]:
        """Its centre and its two extents, as OSL takes a footprint."""
        return [self.call_library(at, part, corners) for part in ("_centre", "_across", "_down") for corners in axes]

    def _shadow(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        name, _, where, options = _lookup_parts(at, arguments)
        if len(where) not in (1, 4):
            raise Invalid(at, "shadow() takes a map's name, one point or four, and options")
        position = where[0] if len(where) == 1 else self.call_library(at, "_centre", where)
        self._report_unused(at, options, [axis + key for key in _SHADOW_OPTIONS for axis in ("", "s")])
        settings = [options.get(key) or options.get(f"s{key}") or literal(at, x) for key, x in _SHADOW_OPTIONS.items()]
        return self.call_library(at, "_shadow", [name, position, *settings])

    def _filterstep(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        values, options = _split_options(arguments)
        if len(values) not in (2, 3):
            raise Invalid(at, "filterstep() takes an edge, one value or two, and options")
        self._report_unused(at, options, ["width"])
        return self.call_library(at, "_filterstep", [*values, options.get("width") or literal(at, 1.0)])

    # Messages

    def _message_parts(self, at: Token, arguments: list[Node]) -> tuple[Node, Node]:
        if len(arguments) != 2 or arguments[0].type != STRING or not variable_of(arguments[1]):
            raise Invalid(at, f"{at.text}() takes a name, and a variable for the value")
        return arguments[0], arguments[1]

    def _query(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        name, target = self._message_parts(at, arguments)
        if at.text == "displacement":
            found = self.call_osl(at, "getmessage", [self.message_name(name), target])
        else:
            owner = [] if at.text in ("attribute", "option") else [literal(at, at.text)]
            found = self.call_osl(at, "getattribute", [*owner, name, target])
        return convert(found, FLOAT)

    def message_name(self, parameter: Node) -> Node:
        """Under which a displacement shader leaves one of its outputs for later layers."""
        if isinstance(parameter, Constant):
            return literal(parameter.at, f"displacement:{parameter.values[0]}")
        return self.call_osl(parameter.at, "concat", [self.message_name(literal(parameter.at, "")), parameter])

    def _lightsource(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        name, target = self._message_parts(at, arguments)
        self._warn_if_read_only(at, target)
        current, result = self.light_variable(at, LIGHT), list[Node]([literal(at, 0.0)])
        offered = ((key, each.type) for light in self.environment.lights for key, each in light.parameters.items())
        for key, type in dict.fromkeys(offered):
            if type.equivalent(target.type) and not (isinstance(name, Constant) and name.values != (key,)):
                asked = self.environment.messages[current.variable]
                is_there, value = asked.setdefault((key, type), Message(Variable("", FLOAT), Variable("", type)))
                is_found = self.operate(at, "&&", current, reference(at, is_there))
                matches = self.operate(at, "&&", is_found, self.operate(at, "==", name, literal(at, key)))
                fetch = typed.Assign(at, target.type, target, reference(at, value))
                result.append(
                    typed.Choice(at, FLOAT, matches, Series(at, FLOAT, [fetch, literal(at, 1.0)]), result[-1])
                )
        return result[-1]

    def light_variable(self, at: Token, name: str) -> typed.Reference:
        """The library declares its own, so that calling it from a shader's light loop disturbs nothing."""
        own = self.scopes.find(name) if at.source.is_bundled else None
        return reference(at, own) if isinstance(own, Variable) and own.at else self.environment.use(at, name)

    def _shadername(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        kind = [literal(at, self.environment.kind)]
        return self.call_library(at, "_shadername", [*(arguments or kind), *kind, literal(at, self.environment.name)])

    def _scatters(self, at: Token, arguments: list[Node], expected: Type) -> Node:
        """The colour, beside the closure that stands for it in a path tracer: see `closures`."""
        value, closure, kept = Variable("", COLOR), Variable("", CLOSURE), Variable("", CLOSURE)
        statements = [
            typed.Declare(at, VOID, kept, reference(at, closure)),
            typed.Return(at, VOID, reference(at, value)),
        ]
        return typed.Call(at, COLOR, SCATTERS, typed.Body([value, closure], statements, 2, True), arguments, ())


def _hints(functions: list[Function], count: int) -> list[Type]:
    """The type to expect of each argument: a triple only where no overload takes anything else."""
    lists = [each.signature.parameters for each in functions if len(each.signature.parameters) == count]
    hints = []
    for position in range(count):
        types = {parameters[position].type for parameters in lists}
        hints.append(COLOR if types == {COLOR} else VECTOR if types and all(t.is_triple for t in types) else FLOAT)
    return hints


def _lookup_parts(at: Token, arguments: list[Node]) -> tuple[Node, Node | None, list[Node], dict[str, Node]]:
    if not arguments or arguments[0].type not in (STRING, CHANNEL):
        raise Invalid(at, f"{at.text}() needs the name of a map first")
    first = arguments[0]
    name, channel = first.items if isinstance(first, Series) and first.type == CHANNEL else (first, None)
    return name, channel, *_split_options(arguments[1:])


def _split_options(arguments: list[Node]) -> tuple[list[Node], dict[str, Node]]:
    first = next((position for position, each in enumerate(arguments) if each.type == STRING), len(arguments))
    options = {}
    for position in range(first, len(arguments), 2):
        name = arguments[position]
        if not (isinstance(name, Constant) and name.type == STRING and arguments[position + 1 :]):
            raise Invalid(name.at, "expected an option's name, in quotes, and then its value")
        options[str(name.values[0])] = arguments[position + 1]
    return arguments[:first], options
