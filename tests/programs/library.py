"""Random calls to the operations of the op table."""

from collections import defaultdict

from batchshade.stdlib import OPS
from batchshade.types import FLOAT, INT, STRING, Type

# With the numbers of a tame program, these give OSL's very bits.
EXACT = {"abs", "floor", "ceil", "trunc", "round", "sign", "min", "max", "step", "select", "cross", "dot", "transpose"}
EXACT |= {"Dx", "Dy", "cellnoise", "getchar", "startswith", "endswith", "substr", "stoi", "stof"}
# Statements make these, or their answer tells engines apart by design: a node's number means nothing in itself.
_LEFT_OUT = {"format", "concat", "getmessage", "dict_find", "dict_next", "dict_value", "isconstant", "pointcloud_write"}

_SPACES = ["object", "common", "shader", "nowhere"]
_BASES = ["catmull-rom", "bezier", "bspline", "hermite", "linear", "constant"]
_NOISES = ["perlin", "uperlin", "cell", "hash", "simplex", "usimplex"] * 3 + ["gabor"]
WORDS = {
    "noise": _NOISES,
    "pnoise": _NOISES,
    "spline": _BASES,
    "splineinverse": _BASES,
    "transform": _SPACES,
    "getmatrix": _SPACES,
    "transformu": ["mm", "m", "s", "frames", "object"],
    "transformc": ["rgb", "hsv", "hsl", "YIQ", "XYZ", "xyY", "sRGB"],
    "raytype": ["camera", "shadow"],
    "getattribute": ["osl:version", "shader:layername", "nothing"],
    "regex_search": ["a b", "(a)|(b)", "[0-9]+$"],
    "regex_match": ["a", "(.*) (b)?"],
    "texture": ["image", "image", "tile.<UDIM>", "missing"],
    "environment": ["image"],
    "texture3d": ["volume"],
    "gettextureinfo": ["image", "channels", "exists"],
    "pointcloud_search": ["cloud"],
    "pointcloud_get": ["cloud", "age"],
}
_FILTERING = [
    *(f'"{name}", {{float}}' for name in ("blur", "width", "sblur", "twidth", "fill")),
    *(f'"wrap", "{mode}"' for mode in ("periodic", "mirror", "clamp")),
    *(f'"interp", "{mode}"' for mode in ("closest", "linear", "cubic")),
    *['"firstchannel", {int}', '"missingcolor", {color}'],
]
_OPTIONS = {
    "texture": _FILTERING,
    "environment": _FILTERING,
    "texture3d": _FILTERING,
    "trace": ['"maxdist", {float}'],
}
_GABOR_OPTIONS = ['"bandwidth", {float}', '"impulses", {float}', '"anisotropic", {int}', '"direction", {vector}']

_SIGNATURES = defaultdict(lambda: defaultdict(list))
for _op in OPS.values():
    for _signature in () if _op.name in _LEFT_OUT else _op.signatures:
        _SIGNATURES[_signature.result][_op.name].append(_signature)


def call(expressions, result, depth):
    """None if no operation gives that type, or if no variable suits the one that was drawn."""
    names = sorted(name for name in _SIGNATURES[result] if name in EXACT or not expressions.is_tame)
    if not names:
        return None
    signature = expressions.pick(*_SIGNATURES[result][expressions.pick(*names)])
    arguments = [_argument(expressions, signature.name, each, depth) for each in signature.parameters]
    if None in arguments:
        return None
    options = _GABOR_OPTIONS if '"gabor"' in arguments else _OPTIONS.get(signature.name, [])
    if signature.rest == "options" and options:
        chosen = expressions.random.sample(options, min(len(options), expressions.pick(0, 1, 2)))
        arguments += [expressions.fill(option, 0) for option in chosen]
    # The cast chooses among the forms that differ only in their result.
    return f"({f'({result}) ' * (result != STRING)}{signature.name}({', '.join(arguments)}))"


def _argument(expressions, name, parameter, depth):
    type_ = parameter.type
    if type_.base == "any":
        type_ = Type(expressions.pick(INT, FLOAT, STRING).base, type_.length)
    if type_.is_array:
        arrays = [
            variable
            for variable, each in expressions.variables.items()
            if each.is_array and each.element == type_.element and variable not in expressions.read_only
        ]
        return expressions.pick(*arrays) if arrays else None
    if parameter.is_output:
        return expressions.place(type_, to_write=True)
    if type_ != STRING or name not in WORDS:
        return expressions.expression(type_, depth)
    first, second = (f'"{expressions.pick(*WORDS[name])}"' for _ in range(2))
    # A noise whose name varies compiles every kind of noise, which takes seconds.
    varies = expressions.chance(0.01 if "noise" in name else 0.2)
    return f"({expressions.condition(0)} ? {first} : {second})" if varies else first
