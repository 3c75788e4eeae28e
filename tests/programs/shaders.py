"""Random shaders: declarations, functions and statements, one on a line."""

from contextlib import contextmanager

from batchshade.types import CLOSURE, COLOR, FLOAT, INT, MATRIX, NORMAL, POINT, STRING, VECTOR
from programs import library
from programs.expressions import BUNDLE, PAIR, STRUCTS, TRIPLES, Expressions, holds

SIMPLE = (INT, INT, FLOAT, FLOAT, FLOAT, COLOR, POINT, VECTOR, NORMAL, MATRIX, STRING, CLOSURE)
# The engines keep long arrays in memory, and short ones as separate values.
ARRAYS = (FLOAT.array(4), FLOAT.array(7), FLOAT.array(40), INT.array(5), COLOR.array(4), STRING.array(3))
AGGREGATES = (*ARRAYS, VECTOR.array(13), CLOSURE.array(2), PAIR, PAIR.array(3), BUNDLE)
_MESSAGES = {"count": INT, "amount": FLOAT, "tint": COLOR, "word": STRING}
_OBSERVATIONS = {INT: "sum ^= %s;", FLOAT: "total += %s;", STRING: 'sum += %s == "a";', CLOSURE: "Ci += %s;"}
_XML = '''"<a><b n='1'/><b n='2.5'/><c n='7 8 9'/></a>"'''


def declaration(name, type_):
    return f"{'closure color' if type_.base == 'closure' else type_.base} {name}" + f"[{type_.length}]" * type_.is_array


class Shader(Expressions):
    """`inputs` and `outputs` map parameters' names to their types."""

    def __init__(self, random, is_tame, name, inputs, outputs, statements):
        super().__init__(random, is_tame)
        self.name, self.outputs = name, outputs | {"sum": INT, "total": FLOAT}
        self.lines, self.names, self.loops, self.result = [], 0, 0, None
        for type_, fields in STRUCTS.items():
            self.say(f"struct {type_} {{ {' '.join(f'{declaration(*field)};' for field in fields.items())} }};")
        self.say(f"shader {name}(")
        for userdata in ("int key", "int knob", "float level"):
            self.say(f"{userdata} = 0 [[ int lockgeom = 0 ]],")
        for each, type_ in (inputs | self.outputs).items():
            is_computed = type_ in (INT, FLOAT, *TRIPLES) and self.chance(0.2)
            default = self.fill(f"{{{type_}}}", 0) if is_computed else self.literal(type_)
            self.say(f"{'output ' * (each in self.outputs)}{declaration(each, type_)} = {default},")
            self.variables[each] = type_
            self.read_only |= {each} & set(inputs)
        self.say(") {")
        self.body(statements)
        self.say("}")
        self.source = "\n".join(self.lines)

    def body(self, statements):
        for _ in range(self.pick(1, 2, 2)):
            self.declare()
        for _ in range(self.pick(0, 0, 0, 0, 1, 1, 2)):
            self.function()
        for _ in range(statements):
            self.statement(self.pick(0, 1, 1, 2, 2, 3))
        for _ in self.functions:
            self.call()
        for name in sorted(set(self.variables) - set(self.outputs)):
            self.observe(name)
        if self.chance(0.3):
            self.assign("Ci", CLOSURE, "+=")

    def observe(self, name):
        """Lets a variable reach an output, on some points only, so that it is not dead and its layer stays lazy."""
        type_ = self.variables[name]
        for wanted, form in _OBSERVATIONS.items():
            if holds(type_, wanted):
                guard = self.pick("", "", f"if (key & {self.pick(1, 2, 6)}) ")
                self.say(guard + form % self.part(name, wanted))

    def say(self, line):
        self.lines.append(line)

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    @contextmanager
    def scope(self, opening, closing="}"):
        outer = dict(self.variables)
        self.say(opening)
        yield
        self.say(closing)
        self.variables = outer

    def declare(self):
        name, type_ = self.fresh("x"), self.pick(*SIMPLE, *AGGREGATES)
        if type_.is_array and type_.element in (PAIR, CLOSURE):
            self.say(f"{declaration(name, type_)};")
            for place in (f"{name}[{at}]" for at in range(type_.length)):
                self.say(f"{place}.i = key; {place}.p = I;" if type_.element == PAIR else f"{place} = 0;")
        else:
            self.say(
                f"{declaration(name, type_)} = {self.expression(type_) if type_ in SIMPLE else self.literal(type_)};"
            )
        self.variables[name] = type_

    def function(self):
        name, self.result = self.fresh("f"), self.pick(None, INT, FLOAT, COLOR, STRING)
        parameters = {
            self.fresh("p"): self.pick(*SIMPLE[:-1], *self.variables.values()) for _ in range(self.pick(1, 3))
        }
        parameters = {each: type_ for each, type_ in parameters.items() if type_.base != "closure"}
        outputs = [each for each in parameters if self.chance(0.5)]
        listed = ", ".join("output " * (each in outputs) + declaration(each, parameters[each]) for each in parameters)
        with self.scope(f"{self.result or 'void'} {name}({listed}) {{"):
            self.variables |= parameters
            self.read_only |= set(parameters) - set(outputs)
            self.block(self.pick(0, 1, 2))
            self.leave("return")
            self.statement(0)
            self.say(f"return {self.expression(self.result)};" if self.result else "")
        self.functions.append((name, self.result, [(type_, each in outputs) for each, type_ in parameters.items()]))
        self.result = None

    def block(self, depth):
        for _ in range(self.pick(1, 1, 1, 2, 2)):
            self.statement(depth)

    def statement(self, depth):
        kinds = [self.store] * 6 + [self.declare, self.show, self.message, self.call, self.call]
        kinds += [] if self.is_tame else [self.rare, self.use_library, self.use_library]
        if depth and self.chance(0.55):
            self.pick(self.branch, self.branch, self.loop)(depth - 1)
        elif self.loops and self.chance(0.2):
            self.leave(self.pick("break", "continue"))
        elif self.chance(0.03):
            self.leave(self.pick("return", "exit()"))
        else:
            self.pick(*kinds)()

    def assign(self, place, type_, operator="=", value=None):
        if type_ == CLOSURE and operator == "+=":
            value = self.closure(1, may_read=not self.loops)
        value = value or self.expression(type_)
        if self.is_tame and type_.is_float_based:
            value = f"clamp({value}, {type_}(-9), {type_}(9))" if type_ != MATRIX else self.fill("matrix({float})", 0)
        self.say(f"{place} {operator} {value};")

    def store(self):
        type_ = self.pick(*SIMPLE, *self.variables.values(), *self.outputs.values())
        if not (place := self.place(type_, to_write=True)):
            self.declare()
        elif type_ in SIMPLE:
            self.assign(place, type_, "=" if type_ in (STRING, MATRIX) else self.pick("=", "+="))
        elif type_.is_array and self.chance(0.8):
            self.store()
        else:
            self.say(f"{place} = {self.place(type_)};")

    def show(self):
        type_ = self.pick(*SIMPLE)
        letter = "d" if type_ == INT else "g" if type_.is_float_based else "s"
        self.say(f'printf("{self.name} %{letter}\\n", {self.expression(type_, 1)});')

    def message(self):
        name = self.pick(*_MESSAGES)
        type_, name = _MESSAGES[name], f'"{name}"'
        if not self.is_tame and self.chance(0.2):
            name = f'({self.condition(0)} ? {name} : "{self.pick(*_MESSAGES)}")' if not self.loops else name
        if self.chance(0.5) and (place := self.place(type_, to_write=True)):
            self.say(f"getmessage({name}, {place});")
        else:
            self.say(f"setmessage({name}, {self.expression(type_, 1)});")

    def call(self):
        if not self.functions:
            return self.store()
        name, result, parameters = self.pick(*self.functions)
        arguments = [
            self.place(type_, to_write=is_output) if is_output or type_ not in SIMPLE else self.expression(type_, 1)
            for type_, is_output in parameters
        ]
        if None in arguments:
            return self.store()
        call = f"{name}({', '.join(arguments)})"
        if result and (place := self.place(result, to_write=True)):
            return self.assign(place, result, value=call)
        return self.say(f"{call};")

    def use_library(self):
        type_ = self.pick(INT, FLOAT, FLOAT, COLOR, VECTOR, POINT)
        if call := library.call(self, type_, 1):
            self.say(f"total += {call};" if type_ in (INT, FLOAT) else f"total += dot({call}, vector(1, 2, 4));")

    def rare(self):
        place, count = self.place(FLOAT, to_write=True), self.fresh("n")
        forms = ["P += {vector};", "N = {normal};", 'warning("%g", {float});']
        if place:
            query = '({test} ? "//b" : "/a/*")'
            forms += [
                f"sincos({{float}}, {place}, {self.place(FLOAT, to_write=True)});",
                f"for (int {count} = dict_find({_XML}, {query}); {count}; {count} = dict_next({count})) "
                f'dict_value({count}, "n", {place});',
            ]
        self.say(self.fill(self.pick(*forms), 1))

    def leave(self, word):
        value = f" {self.expression(self.result, 1)}" if word == "return" and self.result else ""
        self.say(f"if {self.condition()} {word}{value};")

    def branch(self, depth):
        with self.scope(f"if {self.condition()} {{"):
            self.block(depth)
        if self.chance(0.4):
            with self.scope("else {"):
                self.block(depth)

    def loop(self, depth):
        counter, limits = self.fresh("i"), ["({int} & 3)", "(key & 3)", "2", "(knob & 3)"]
        if not self.loops and depth < 2:
            limits += ["((key & 15) == 5 ? 25 : key & 1)"]
        test = f"{counter} < {self.fill(self.pick(*limits), 0)}"
        with self.scope(
            *self.pick(
                (f"for (int {counter} = 0; {test}; ++{counter}) {{", "}"),
                (f"int {counter} = 0; while ({test}) {{ {counter}++;", "}"),
                (f"int {counter} = 0; do {{ {counter} += 1;", f"}} while ({test});"),
            )
        ):
            self.variables[counter] = INT
            self.read_only.add(counter)
            self.loops += 1
            self.block(depth)
            self.loops -= 1
