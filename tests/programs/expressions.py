"""Random OSL expressions of every type, over the variables in scope."""

from batchshade.types import CLOSURE, COLOR, FLOAT, INT, MATRIX, NORMAL, POINT, STRING, VECTOR, Type
from programs import library

PAIR, BUNDLE = Type("Pair"), Type("Bundle")
TRIPLES = (COLOR, POINT, VECTOR, NORMAL)
STRUCTS = {
    PAIR: {"i": INT, "p": VECTOR},
    BUNDLE: {"f": FLOAT, "s": STRING, "pair": PAIR, "list": FLOAT.array(3)},
}
_GLOBALS = {INT: ["key", "key", "knob"], FLOAT: ["u", "v", "time", "level"], POINT: ["P"], NORMAL: ["N"], VECTOR: ["I"]}
_LITERALS = {
    INT: ["0", "1", "2", "3", "7", "(-1)", "(-5)", "31"],
    FLOAT: ["0.0", "1.0", "0.5", "0.25", "2.0", "(-1.0)", "(-0.75)", "3.5"],
    STRING: ['""', '"a"', '"b"', '"a b"', '"12"', '"-0.5e1"'],
}
_EDGES = {
    INT: ["(-2147483647 - 1)", "2147483647", "32", "(-33)", "65536"],
    FLOAT: ["1e38", "(-3e38)", "1e-40", "(-0.0)", "2147483648.0", "1e9", "(3e38 * 2)", "(3e38 * 2 - 3e38 * 3)"],
    STRING: ['"é"', '"%s%"', '"(a|"'],
}


class Expressions:
    """A tame program keeps to small numbers and to what OSL defines, so OSL itself can check it."""

    def __init__(self, random, is_tame):
        self.random, self.is_tame = random, is_tame
        self.variables, self.read_only, self.functions = {}, set(), []

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def index(self, length):
        if self.chance(0.5):
            return str(self.random.randrange(length))
        index = self.expression(INT, self.pick(0, 0, 0, 1))
        return index if not self.is_tame and index[0].isalpha() and self.chance(0.4) else f"({index} & 63) % {length}"

    def place(self, wanted, *, to_write=False):
        """A variable, or a part of one, or None if none has that type."""
        names = [
            name
            for name, type_ in self.variables.items()
            if holds(type_, wanted) and not (to_write and name in self.read_only)
        ]
        return self.part(self.pick(*names), wanted) if names else None

    def part(self, text, wanted):
        type_ = self.variables[text]
        while type_ != wanted:
            if type_.is_array:
                text, type_ = f"{text}[{self.index(type_.length)}]", type_.element
            elif type_ in STRUCTS:
                field, type_ = self.pick(*(each for each in STRUCTS[type_].items() if holds(each[1], wanted)))
                text += f".{field}"
            else:
                lengths = [4, 4] if type_ == MATRIX else [3]
                text, type_ = text + "".join(f"[{self.index(length)}]" for length in lengths), FLOAT
        return text

    def literal(self, type_):
        if type_.is_array or type_ in STRUCTS:
            parts = [type_.element] * type_.length or STRUCTS[type_].values()
            return f"{{ {', '.join(map(self.literal, parts))} }}"
        if type_ in _LITERALS:
            return self.pick(*(_EDGES if not self.is_tame and self.chance(0.15) else _LITERALS)[type_])
        if type_ == CLOSURE:
            return "0"
        return f"{type_}({', '.join(self.literal(FLOAT) for _ in range(self.pick(1, type_.size)))})"

    def expression(self, type_, depth=None):
        depth = self.pick(1, 1, 2) if depth is None else depth
        if type_ == CLOSURE:
            return self.closure(depth)
        if depth == 0 or self.chance(0.15):
            return self.leaf(type_)
        depth -= 1
        if self.chance(0.15):
            return f"({self.condition(depth)} ? {self.expression(type_, depth)} : {self.expression(type_, depth)})"
        if self.chance(0.3) and (call := library.call(self, type_, depth)):
            return call
        forms = _FORMS.get(type_, _TRIPLE_FORMS) + ([] if self.is_tame else _WILD_FORMS.get(type_, []))
        return self.fill(self.pick(*forms).replace("TRIPLE", str(type_)), depth)

    def fill(self, form, depth):
        """Each `{type}` becomes an expression."""
        text, *holes = form.split("{")
        for name, _, rest in (hole.partition("}") for hole in holes):
            text += (self.condition(depth) if name == "test" else self.expression(Type(name), depth)) + rest
        return text

    def leaf(self, type_):
        if self.chance(0.35) and type_ in _GLOBALS:
            return self.pick(*_GLOBALS[type_])
        if self.chance(0.8) and (place := self.place(type_)):
            return place
        if type_ in TRIPLES and self.chance(0.7):
            return f"{type_}({self.pick('P', self.fill('{float}, {float}, {float}', 0))})"
        return self.literal(type_)

    def condition(self, depth=1):
        if depth and self.chance(0.25):
            return self.fill(self.pick("({test} && {test})", "({test} || {test})", "(!{test})"), depth - 1)
        order, equality = self.pick("<", "<=", ">", ">="), self.pick("==", "!=")
        forms = [f"((key ^ {{int}}) & 3) {order} {self.pick(1, 2)}", f"{self.pick('u', 'v')} {order} {{float}}"] * 2
        forms += [f"{{{name}}} {order} {{{name}}}" for name in ("int", "float")]
        forms += [f"{{{name}}} {equality} {{{name}}}" for name in ("int", "string", self.pick("color", "matrix"))]
        return f"({self.fill(self.pick(*forms), depth)})"

    def closure(self, depth, *, may_read=True):
        """It reads one variable at most, so that a loop cannot double it again and again."""
        if depth == 0:
            return (may_read and self.place(CLOSURE)) or self.fill(self.pick(*_CLOSURES), 0)
        first, second = self.closure(depth - 1, may_read=may_read), self.closure(depth - 1, may_read=False)
        forms = [f"({first} + {second})", f"({first} * {{float}})", f"({{color}} * {first})"] * 2
        return self.fill(self.pick(*forms, f"mix({second}, {first}, {{float}})", f"layer({first}, {second})"), 1)


def holds(type_, wanted):
    if type_ == wanted:
        return True
    if type_.is_array:
        return holds(type_.element, wanted)
    if type_ in STRUCTS:
        return any(holds(field, wanted) for field in STRUCTS[type_].values())
    return wanted == FLOAT and type_.is_float_based


_FORMS = {
    INT: [
        *(f"({{int}} {op} {{int}})" for op in "+-*&|^"),
        *(f"({{int}} {op} ({{int}} & 7))" for op in ("<<", ">>", "/", "%")),
        *["(~{int})", "(-{int})", "{test}", "int(clamp({float}, -9.0, 9.0) * 4)", "strlen({string})"],
    ],
    FLOAT: [
        *(f"({{float}} {op} {{float}})" for op in "++-**"),
        *["({float} / 4)", "(-{float})", "float({int} % 9)", "clamp({float}, {float}, {float})"],
        *["Dx({float})", "Dy({float})"],
    ],
    MATRIX: ["({matrix} * {matrix})", "({float} * {matrix})", "matrix({float})", f"matrix({'{float}, ' * 15}1)"],
    STRING: ["substr(concat({string}, {string}), 0, 9)", 'format("%d", {int} % 4)', "({test} ? {string} : {string})"],
}
_TRIPLE_FORMS = [
    *(f"TRIPLE({{TRIPLE}} {op} {{{other}}})" for op in "+-*" for other in ("TRIPLE", "float")),
    *["TRIPLE({float}, {float}, {float})", "TRIPLE({color})", "(-{TRIPLE})", "TRIPLE(Dx({TRIPLE}))"],
]
_WILD_FORMS = {
    INT: [*(f"({{int}} {op} {{int}})" for op in ("/", "%", "<<", ">>")), "int({float})"],
    FLOAT: ["({float} / {float})", "float({int})", "mod({float}, {float})"],
    MATRIX: ["({matrix} / {matrix})", "(1 / {matrix})", 'matrix("object", {float})'],
    COLOR: ["({color} / {color})", 'color("hsv", {float}, {float}, {float})'],
    POINT: ['point("object", {float}, {float}, {float})', "rotate({point}, {float}, {vector})"],
    VECTOR: ["({vector} / {float})", "refract({vector}, {vector}, {float})"],
}
_CLOSURES = [
    "diffuse({normal})",
    "emission()",
    "phong(N, {float})",
    "debug({string})",
    'diffuse(N, "label", {string})',
    'microfacet("ggx", N, {vector}, {float}, 0.5, 1.5, {int})',
]
