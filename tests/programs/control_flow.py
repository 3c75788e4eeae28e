"""Random programs with nested varying control flow, each as OSL and as Python that computes one point.

The Python form shares nothing with batchshade, so it gives expected values rather than a second opinion.
"""

import contextlib
import random
import textwrap

import numpy as np

INTS, FLOATS, LONG_ARRAY = ("a", "b", "c"), ("x", "y"), 30


class ExitShaderError(Exception):
    pass


def wrap(value):
    return (value + 2**31) % 2**32 - 2**31


def quotient(a, b):
    return 0 if b == 0 else wrap(abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1))


class Generator:
    """Every method gives a pair of texts: OSL, then Python."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions, self.counters, self.names = [], [], 0

    def integer(self, depth=2):
        choice = self.random.random()
        if depth == 0 or choice < 0.3:
            name = self.random.choice([*INTS, "key", "key", "knob", str(self.random.randint(0, 9)), *self.counters])
            return name, f"s.{name}" if name in (*INTS, "key", "knob") else name
        (a, pa), (b, pb) = self.integer(depth - 1), self.integer(depth - 1)
        if choice < 0.4:
            test, python = self.condition(depth - 1)
            return f"({test} ? {a} : {b})", f"({pa} if {python} else {pb})"
        if choice < 0.5:
            name, last = self.random.choice([("few", 3), ("many", 15)])
            return f"{name}[{a} & {last}]", f"s.{name}[{pa} & {last}]"
        op = self.random.choice("++--*&^/%")
        python = {"/": f"quotient({pa}, {pb})", "%": f"(wrap({pa} - quotient({pa}, {pb}) * {pb}) if {pb} else 0)"}
        return f"({a} {op} {b})", python.get(op, f"wrap({pa} {op} {pb})")

    def real(self):
        (a, pa), (b, pb) = ((name, f"s.{name}") for name in self.random.choices([*FLOATS, "u", "time"], k=2))
        op = self.random.choice("+-*")
        return f"({a} {op} {b} * 0.75)", f"({pa} {op} {pb} * np.float32(0.75))"

    def condition(self, depth=1):
        choice = self.random.random()
        if depth and choice < 0.25:
            (a, pa), (b, pb) = self.condition(depth - 1), self.condition(depth - 1)
            op, python = self.random.choice([("&&", "and"), ("||", "or")])
            return f"({a} {op} {b})", f"({pa} {python} {pb})"
        if choice < 0.45:
            (a, pa), limit = self.real(), self.random.choice([-9, 0.25, 0.5, 9])
            return f"({a} < {limit})", f"({pa} < {limit})"
        (a, pa), op = self.integer(depth), self.random.choice(["<", "==", "!=", ">="])
        limit = self.random.randint(0, 3)
        return f"(({a} & 3) {op} {limit})", f"(({pa} & 3) {op} {limit})"

    def block(self, depth):
        statements = [self.statement(depth) for _ in range(self.random.randint(1, 3))]
        return tuple(textwrap.indent("\n".join(texts), "    ") for texts in zip(*statements, strict=True))

    def statement(self, depth):
        kinds = ["int", "int", "float", "element", "print"]
        if depth:
            kinds += ["if", "if", "else", "loop", "loop", "call", "leave", "leave"]
        kind = self.random.choice(kinds)
        (value, python), (test, python_test) = self.integer(), self.condition()
        if kind in ("int", "float"):
            name = self.random.choice(INTS if kind == "int" else FLOATS)
            value, python = (value, python) if kind == "int" else self.real()
            return f"{name} = {value};", f"s.{name} = {python}"
        if kind == "element":
            (index, python_index), (name, last) = self.integer(1), self.random.choice([("few", 3), ("many", 15)])
            return f"{name}[{index} & {last}] = {value};", f"s.{name}[{python_index} & {last}] = {python}"
        if kind == "print":
            return f'printf("%d ", {value});', f"s.text += str({python}) + ' '"
        if kind == "leave":
            word = self.random.choice(["return", "exit()", *["break", "continue"] * 3 * bool(self.counters)])
            return f"if ({test}) {word};", f"if {python_test}: {word.replace('exit()', 'raise ExitShaderError')}"
        if kind == "loop":
            return self.loop(depth)
        if kind == "call":
            counters, self.counters = self.counters, []
            body, python_body = self.block(depth - 1)
            self.counters, name = counters, f"f{len(self.functions)}"
            self.functions.append((f"void {name}() {{\n{body}\n}}", f"def {name}():\n{python_body}"))
            return f"{name}();", f"{name}()"
        body, python_body = self.block(depth - 1)
        texts = f"if ({test}) {{\n{body}\n}}", f"if {python_test}:\n{python_body}"
        if kind == "if":
            return texts
        body, python_body = self.block(depth - 1)
        return f"{texts[0]} else {{\n{body}\n}}", f"{texts[1]}\nelse:\n{python_body}"

    def loop(self, depth):
        self.names += 1
        counter, (limit, python_limit) = f"i{self.names}", self.integer(1)
        test, python_test = f"{counter} < ({limit} & 3)", f"{counter} < ({python_limit} & 3)"
        self.counters.append(counter)
        body, python_body = self.block(depth - 1)
        self.counters.pop()
        form = self.random.choice(["for", "while", "do"])
        if form == "for":
            python = f"{counter} = -1\nwhile ({counter} := {counter} + 1) < 9 and {python_test}:\n{python_body}"
            return f"for (int {counter} = 0; {test}; ++{counter}) {{\n{body}\n}}", python
        python_test = python_test if form == "while" else f"{counter} == 0 or {python_test}"
        python = f"{counter} = 0\nwhile {python_test}:\n    {counter} += 1\n{python_body}"
        braces = f"{{\n    {counter} += 1;\n{body}\n}}"
        return f"int {counter} = 0;\n" + (
            f"while ({test}) {braces}" if form == "while" else f"do {braces} while ({test});"
        ), python


class Program:
    def __init__(self, seed):
        generator = Generator(seed)
        blocks = [generator.block(3) for _ in range(2)]
        functions, body = (list(zip(*texts, strict=True)) or [(), ()] for texts in (generator.functions, blocks))
        outputs = [*(f"output int {name} = 1" for name in INTS), *(f"output float {name} = 0.5" for name in FLOATS)]
        self.source = "\n".join(
            [
                "shader generated(int key = 0 [[ int lockgeom = 0 ]], int knob = 0 [[ int lockgeom = 0 ]],",
                f"    {', '.join(outputs)}) {{",
                f"int few[4] = {{ 1, 2, 3, 4 }}, many[{LONG_ARRAY}];",
                f"for (int i = 0; i < {LONG_ARRAY}; ++i) many[i] = i;",
                *functions[0],
                *body[0],
                "}",
            ]
        )
        self.python = compile("\n".join([*functions[1], "def main():", *body[1]]), "<generated>", "exec")

    def expected(self, **inputs):
        """The outputs, and under "text" what is printed."""
        start = dict.fromkeys(INTS, 1) | dict.fromkeys(FLOATS, np.float32(0.5))
        state = type("State", (), {**inputs, **start, "few": [1, 2, 3, 4], "many": list(range(LONG_ARRAY)), "text": ""})
        scope = {**globals(), "s": state}
        exec(self.python, scope)
        with np.errstate(all="ignore"), contextlib.suppress(ExitShaderError):
            scope["main"]()
        return {name: getattr(state, name) for name in (*INTS, *FLOATS, "text")}
