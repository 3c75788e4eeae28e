"""Every operation that carries derivatives agrees with finite differences of its own values."""

import itertools

import numpy as np
import pytest

import batchshade as bs
from batchshade.stdlib import OPS

POINTS, STEP, KNOTS = 48, 1e-3, 7
MATRIX = "matrix(1, 0.2, 0, 0.1, -0.3, 2, 0.1, 0, 0.5, 0, 1.5, 0.2, 1, 2, 3, 1)"
SHEAR = np.array([[1, 0.5, 0, 0], [0, 2, 0, 0], [0.25, 0, 3, 0], [1, 2, 3, 1]])

NOT_DIFFERENTIABLE = {
    *("Dx", "Dy", "Dz", "filterwidth", "area", "calculatenormal"),  # would need second derivatives
    *("blackbody", "wavelength_color"),  # have none in OSL
    "hashnoise",  # continuous nowhere
    *("texture", "texture3d", "environment"),  # need data, and are checked in tests/textures
}
MODELS = ("hsv", "hsl", "YIQ", "XYZ", "xyY", "sRGB")
BASES = ("catmull-rom", "bezier", "bspline", "hermite", "linear")
# The strings to call each operation with.
STRINGS = {
    "noise": [("perlin",), ("usimplex",), ("gabor",)],
    "pnoise": [("uperlin",)],
    "spline": [(basis,) for basis in (*BASES, "constant")],
    "transform": [("sheared", "common")],
    "transformc": [pair for model in MODELS for pair in (("rgb", model), (model, "rgb"))],
    "transformu": [("cm", "in")],
}
# Operators and constructors declare no signatures, so these give the source that compiles to them.
WRITTEN_OUT = {
    "add": ["{float} + {float}", "{color} + {float}"],
    "sub": ["{float} - {float}", "{point} - {point}"],
    "mul": ["{float} * {float}", "{color} * {color}"],
    "div": ["{float} / {float}", "{color} / {color}", "{float} / {color}"],
    "neg": ["-{color}"],
    "color": ["{color}"],
    "point": ['point("sheared", {float}, {float}, {float})'],
    "vector": ['vector("sheared", {float}, {float}, {float})'],
    "normal": ['normal("sheared", {float}, {float}, {float})'],
    "transformv": ['transform("sheared", "common", {vector})', f"transform({MATRIX}, {{vector}})"],
    "transformn": ['transform("sheared", "common", {normal})', f"transform({MATRIX}, {{normal}})"],
    # As in OSL, these ignore the derivatives of the divisor and of the knots.
    "fmod": ["fmod({float}, 0.3)", "fmod({color}, color(0.2, 0.3, 0.4))"],
    "splineinverse": [f'splineinverse("{basis}", {{float}}, -0.3, 0.2, 0.3, 0.45, 0.6, 0.7, 1.2)' for basis in BASES],
}


def is_dual(type_):
    return type_.is_float_based and type_.base != "matrix"


def differentiable_signatures(op):
    """One of each shape, since all triples are alike."""
    shapes = {}
    for signature in op.signatures:
        inputs = [parameter.type for parameter in signature.parameters if not parameter.is_output]
        outputs = [signature.result, *(parameter.type for parameter in signature.parameters if parameter.is_output)]
        if any(map(is_dual, inputs)) and any(map(is_dual, outputs)):
            shapes.setdefault(tuple((t.is_float_based, t.components, t.length) for t in outputs + inputs), signature)
    return list(shapes.values())


class Writer:
    """Writes a shader that puts each call's results in `value`, and their derivatives in `dx` and `dy`."""

    def __init__(self):
        self.random = np.random.default_rng(7)
        self.lines, self.labels = [], []

    def __getitem__(self, base):
        """An argument that is linear in u and v, and between 0.1 and 0.9."""
        if base in ("int", "matrix"):
            return {"int": str(KNOTS), "matrix": MATRIX}[base]
        if base != "float":
            return f"{base}({', '.join(self['float'] for _ in range(3))})"
        middle, du, dv = self.random.uniform((0.3, -0.2, -0.2), (0.7, 0.2, 0.2))
        return f"({middle:.3f} + {du:.3f} * u + {dv:.3f} * v)"

    def variable(self, type_, value):
        name = f"x{len(self.lines)}"
        self.lines.append(f"{type_.base} {name}{f'[{KNOTS}]' * type_.is_array} = {value};")
        return name

    def report(self, label, expression):
        at = len(self.labels)
        self.labels.append(label)
        self.lines.append(f"value[{at}] = {expression}; dx[{at}] = Dx(value[{at}]); dy[{at}] = Dy(value[{at}]);")

    def call(self, signature, strings):
        arguments, outputs, remaining = [], [], iter(strings)
        for parameter in signature.parameters:
            type_ = parameter.type
            if parameter.is_output:
                outputs.append(self.variable(type_, 0))
                arguments.append(outputs[-1])
            elif type_.is_array:
                rising = ", ".join(f"{self[type_.base]} * 0.2 + {0.3 * index - 0.5}" for index in range(KNOTS))
                arguments.append(self.variable(type_, f"{{ {rising} }}"))
            else:
                arguments.append(f'"{next(remaining)}"' if type_.base == "string" else self[type_.base])
        call = f"{signature.name}({', '.join(arguments)})"
        if is_dual(signature.result):
            outputs.append(self.variable(signature.result, call))
        else:
            self.lines.append(f"{call};")
        for output in outputs:
            self.report(call, output)

    def source(self):
        outputs = ", ".join(f"output color {name}[{len(self.labels)}] = {{0}}" for name in ("value", "dx", "dy"))
        return f"shader slopes({outputs}) {{ {' '.join(self.lines)} }}"


@pytest.mark.parametrize(
    "name",
    [n for n, op in OPS.items() if n in WRITTEN_OUT or (n not in NOT_DIFFERENTIABLE and differentiable_signatures(op))],
)
def test_derivatives_match_finite_differences(name):
    """One engine is enough: derivatives are settled while tracing, before either engine sees the code."""
    writer = Writer()
    for template in WRITTEN_OUT.get(name, ()):
        writer.report(template, template.format_map(writer))
    for signature in () if name in WRITTEN_OUT else differentiable_signatures(OPS[name]):
        takes_strings = any(parameter.type.base == "string" for parameter in signature.parameters)
        for strings in STRINGS[name] if takes_strings else [()]:
            writer.call(signature, strings)

    # Each point, then its neighbours on either side in u and in v. The slopes are too small to turn filtering on.
    centres = np.random.default_rng(8).uniform(-0.5, 0.5, (2, 1, POINTS))
    u, v = (centres + STEP * np.array([[0, -1, 1, 0, 0], [0, 0, 0, -1, 1]])[:, :, None]).reshape(2, -1)
    batch = bs.Batch(u=bs.Dual(u, STEP, 0), v=bs.Dual(v, 0, STEP), transforms={"sheared": SHEAR})
    result = bs.compile(writer.source()).shade(batch, engine="interp")
    assert not list(result.log)
    value, dx, dy = (result[output].reshape(5, POINTS, -1, 3) for output in ("value", "dx", "dy"))
    for (index, label), (slope, side) in itertools.product(enumerate(writer.labels), ((dx, 1), (dy, 3))):
        here, behind, ahead = (value[row, :, index] for row in (0, side, side + 1))
        expected = (ahead - behind) / 2
        tolerance = 0.01 * abs(expected) + 2e-3 * STEP * (1 + abs(here))
        is_smooth = abs(ahead - 2 * here + behind) < tolerance
        assert is_smooth.mean() > 0.5, label
        assert (abs(slope[0, :, index] - expected) <= tolerance)[is_smooth].all(), label
